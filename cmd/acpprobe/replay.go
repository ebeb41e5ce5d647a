package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/fixtures"
	"github.com/modelpin/modelpin/internal/cli"
)

func newReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay NAME|FILE",
		Short: "Be a recorded agent, on stdin and stdout",
		Long: `Be the agent of a recording, for any ACP client. A client that sends another method, configId or
value than the recording has gets an error that says how it departed. Further arguments are ignored,
since a profile may add those of the real agent.

The built-in recordings, all of real adapters with a stand-in provider:
  ` + strings.Join(fixtures.Names(), "\n  "),
		Example: `  acpprobe run --agent claude --model sonnet --record job.jsonl "Say hello"
  acpprobe run --agent claude --model sonnet "Say hello" -- acpprobe replay job.jsonl`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(fixtures.Names(), cobra.ShellCompDirectiveDefault),
		RunE: func(_ *cobra.Command, args []string) error {
			file, _, err := openRecording(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			return cli.Failure(fixtures.Replay(file, os.Stdin, os.Stdout))
		},
	}
	cmd.Flags().SetInterspersed(false)
	return cmd
}
