// Command acpprobe runs an ACP coding agent on exactly the model that you name, or refuses, and says how it knows.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/internal/build"
	"github.com/modelpin/modelpin/internal/term"
)

func main() { os.Exit(execute(context.Background(), os.Args[1:])) }

// execute runs a command line and returns its exit code. A subcommand ends with an exitError;
// any other error is one of usage.
func execute(ctx context.Context, args []string) int {
	root := &cobra.Command{
		Use:   "acpprobe",
		Short: "Run an ACP coding agent on exactly the named model, or refuse before the prompt",
		Example: `  acpprobe run --replay claude/exact --model sonnet "Say hello"    # needs no adapter
  acpprobe probe --agent claude
  acpprobe run --agent claude --model sonnet --enforce "Say hello"`,
		Version:           build.Version(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return refuseEmptyFlags(cmd.Flags()) },
	}
	root.AddCommand(newRunCommand(), newProbeCommand(), newGuardCommand(), newAgentsCommand(),
		newAuditCommand(), newReplayCommand(), newResolveCommand(), newVerifyCommand())
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[*exitError](err)
	if !ok {
		fmt.Fprintf(os.Stderr, "acpprobe: %s\nRun '%s --help' for usage.\n", term.Clean(err.Error()), cmd.CommandPath())
		return exitUsage
	}
	if exit.err != nil {
		fmt.Fprintln(os.Stderr, "acpprobe:", term.Clean(exit.err.Error()))
	}
	return exit.code
}
