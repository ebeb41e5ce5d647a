package driver_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/scripted"
)

func Example() {
	ctx := context.Background()
	// A scripted agent stands in for a real command, such as []string{"codex-acp"}.
	agent, err := driver.Start(ctx, driver.Command{Args: scripted.Command(scripted.Script{})})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = agent.Close(ctx) }()
	session, err := agent.NewSession(ctx, driver.SessionOptions{})
	if err != nil {
		log.Fatal(err)
	}

	_, err = session.Bind(ctx, engine.Selection{Model: "gamma"})
	fmt.Println(err)

	bound, err := session.Bind(ctx, engine.Selection{Model: "beta"})
	if err != nil {
		log.Fatal(err)
	}
	turn, err := bound.Prompt(ctx, "Say hello", func(update *acp.Update) { fmt.Printf("%s\n", update.Text) })
	fmt.Println(turn.StopReason, turn.Evidence, err)
	// Output:
	// model "gamma" is not offered by scripted 1.0, so no prompt was sent; it offers alpha, beta
	// hello
	// end_turn bound <nil>
}
