package agents_test

import (
	"fmt"

	"github.com/modelpin/modelpin/agents"
)

// A profile goes in a seller.Job. Its command may be replaced, or put behind a launcher.
func Example() {
	profile, _ := agents.ByName("qwen")
	profile.Command = append([]string{"nice"}, profile.Command...)
	fmt.Println(profile.Command, profile.Evidence)
	// Output: [nice qwen --acp] bound
}

// Plan gives a client of package driver the command to start.
func ExampleProfile_Plan() {
	command, err := agents.Claude().Plan(agents.Request{Model: "claude-opus-5-5", Env: []string{}}) // a nil Env is this process's
	fmt.Println(command.Args, command.Env, err)
	fmt.Println(command.Dialect.Wire("sonnet[1m]"))
	// Output:
	// [claude-agent-acp] [ANTHROPIC_CUSTOM_MODEL_OPTION=claude-opus-5-5] <nil>
	// claude-sonnet-*
}
