// Command acpprobe runs an ACP coding agent on exactly the model that you name, or refuses, and says how it knows.
package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/internal/cli"
)

func main() { os.Exit(execute(context.Background(), os.Args[1:])) }

func execute(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:   "acpprobe",
		Short: "Run an ACP coding agent on exactly the named model, or refuse before the prompt",
		Example: `  acpprobe run --replay claude/exact --model sonnet "Say hello"    # needs no adapter
  acpprobe probe --agent claude
  acpprobe run --agent claude --model sonnet --enforce "Say hello"`,
	}
	root.AddCommand(newRunCommand(), newProbeCommand(), newGuardCommand(), newAgentsCommand(),
		newAuditCommand(), newReplayCommand(), newResolveCommand(), newVerifyCommand())
	return cli.Execute(ctx, root, args)
}
