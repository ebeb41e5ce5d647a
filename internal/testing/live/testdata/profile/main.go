// Command profile runs one sandboxed job on the agent that a profile file describes, and prints its receipt.
//
//	profile FILE MODEL
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/seller"
)

func main() {
	seller.Main()
	profile, err := agents.Load(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	job := seller.Job{Agent: profile, Model: os.Args[2], Prompt: "Do the task", Sandbox: true, Permissions: driver.PermitAll}
	receipt, _ := seller.Run(context.Background(), job) // the receipt holds the error
	if err := json.NewEncoder(os.Stdout).Encode(receipt); err != nil {
		log.Fatal(err)
	}
}
