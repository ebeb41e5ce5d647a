package clouds_test

import (
	"fmt"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/agents/clouds"
	"github.com/modelpin/modelpin/seller"
)

func ExampleWith() {
	job := seller.Job{
		Agent: clouds.With(agents.Claude()), Model: "eu.anthropic.claude-opus-5-5", Enforce: true, Prompt: "Say hello",
		Env: []string{"CLAUDE_CODE_USE_BEDROCK=1", "AWS_REGION=eu-west-1", "AWS_PROFILE=seller"},
	}
	fmt.Println(job.Agent.Name) // seller.Run takes it from here
	// Output: claude
}
