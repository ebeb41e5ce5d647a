// Command acpprobe runs an ACP coding agent on exactly the model that you name, or refuses, and says how it knows.
package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/inside"
	"github.com/modelpin/modelpin/seller"
)

func main() {
	seller.Main()
	os.Exit(execute(os.Args[1:], inside.Switches{}))
}

// execute runs a command line. Only this command's own tests pass switches.
func execute(args []string, switches inside.Switches) int {
	root := &cobra.Command{
		Use:   "acpprobe",
		Short: "Run an ACP coding agent on exactly the named model, or refuse before the prompt",
		Example: `  acpprobe run --replay claude/exact --model sonnet "Say hello"    # needs no adapter
  acpprobe probe --agent claude
  acpprobe run --agent claude --model sonnet --enforce "Say hello"`,
	}
	root.AddCommand(newRunCommand(switches), newCompareCommand(), newProbeCommand(switches), newGuardCommand(), newAgentsCommand(),
		newAuditCommand(), newReplayCommand(), newResolveCommand(), newVerifyCommand())
	return cli.Execute(context.Background(), root, args)
}
