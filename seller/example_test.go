package seller_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/testing/scripted"
	"github.com/modelpin/modelpin/seller"
)

func ExampleRun() {
	// A scripted agent stands in for a real profile, such as agents.Claude().
	job := seller.Job{Agent: agents.Generic(scripted.Command(scripted.Script{})...), Model: "beta", Prompt: "Say hello"}
	receipt, err := seller.Run(context.Background(), job)
	fmt.Println(receipt.Outcome, receipt.Bound.Model, receipt.Evidence, receipt.Text, err)

	job.Model = "gamma"
	receipt, err = seller.Run(context.Background(), job)
	fmt.Println(receipt.Outcome, receipt.PromptSent, errors.Is(err, engine.ModelNotOffered))
	// Output:
	// completed beta bound hello <nil>
	// refused false true
}
