package engine_test

import (
	"errors"
	"fmt"

	"github.com/modelpin/modelpin/engine"
)

func ExampleVerifyBoundModel() {
	err := engine.VerifyBoundModel("opus", "claude-opus-4-6")
	fmt.Println(errors.Is(err, engine.ModelMismatch))
	fmt.Println(err)
	// Output:
	// true
	// asked for "opus", but the agent bound "claude-opus-4-6"; no prompt was sent
}

func ExampleWatch() {
	requested := engine.Selection{Model: "sonnet"}
	watch, err := engine.Verify(requested, engine.Selection{Model: "sonnet"})
	if err != nil {
		fmt.Println(err)
		return
	}
	turn, wire := engine.Turn{StopReason: "end_turn", Active: true}, engine.Wire{Family: "claude-sonnet-"}
	for _, answered := range []string{"claude-sonnet-5-5", "claude-haiku-5-5"} {
		_ = watch.Reported(answered, wire)
		fmt.Println(watch.Judge(turn))
	}
	// Output:
	// reported <nil>
	// none the job runs on "claude-sonnet-*", but the agent reported that "claude-haiku-5-5" answered
}
