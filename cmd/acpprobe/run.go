package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/proc"
	"github.com/modelpin/modelpin/internal/userfile"
	"github.com/modelpin/modelpin/seller"
)

// maxPrompt leaves room in a frame for a prompt's escapes.
const maxPrompt = 32 << 20

type runFlags struct {
	jobFlags
	recordings recordingFlags
	offers     offerFlags

	promptFile, output string
	json, events       bool
}

func newRunCommand() *cobra.Command {
	f := &runFlags{}
	cmd := &cobra.Command{
		Use:   "run [flags] [PROMPT] [-- COMMAND ARG...]",
		Short: "Run one job on exactly the named model, and give a receipt",
		Long: `Start the agent, bind the model, and send the prompt only if the agent offers that model and reads
exactly it back. The reply goes to stdout, and progress and the verdict to stderr.

` + cli.ExitHelp,
		Example: `  acpprobe run --replay claude/exact --model sonnet "Say hello"
  acpprobe run --agent claude --model sonnet --enforce --json "Say hello"
  acpprobe run --agent codex --model gpt-5.5 --effort low --permissions all --prompt-file task.md
  acpprobe run --model my-model "Say hello" -- ./my-agent --acp
  acpprobe run --offer offer.json --sign-key seller.key --json > receipt.json`,
		DisableFlagsInUseLine: true,
		RunE:                  f.run,
	}
	f.add(cmd)
	f.addSession(cmd)
	flags, j := cmd.Flags(), &f.job
	flags.StringVar(&f.promptFile, "prompt-file", "", "read the prompt from `FILE`; - is stdin")
	flags.TextVar(&j.Permissions, "permissions", driver.PermitRead, "which tools may run, as a `POLICY`: deny, read (also search and think) or all")
	flags.BoolVar(&j.AllowCommands, "allow-commands", false, "let the agent run a prompt that starts with / as a command")
	flags.BoolVar(&f.json, "json", false, "print the receipt on stdout, and nothing else")
	flags.BoolVar(&f.events, "events", false, "print progress as JSON lines, the last of which is the receipt")
	flags.StringVar(&f.output, "output", "", "also write the whole reply to `FILE`")
	flags.StringVar(&j.Resume, "resume", "", "go on with the session of this `ID`; with no --model, on the one that it ran on")
	flags.Var((*idList)(&j.AllowedModels), "allowed-models", "refuse any model but these: `A,B`")
	f.recordings.add(cmd)
	f.offers.add(cmd)
	cmd.MarkFlagsMutuallyExclusive("json", "events")
	cli.CompleteWith(cmd, "permissions", []string{"deny", "read", "all"})
	return cmd
}

func (f *runFlags) run(cmd *cobra.Command, args []string) error {
	refused, err := f.prepare(cmd, args)
	if err != nil {
		return err
	}
	ctx, halt := context.WithCancelCause(cmd.Context())
	defer halt(nil)
	show := f.display(halt)
	if refused != nil {
		return f.conclude(show, *refused, nil)
	}
	output, err := openOutput(f.output, 0o666)
	if err != nil {
		return cli.InFlag("output", err)
	}
	ctx, recorded, err := f.recordings.start(ctx)
	if err != nil {
		return cmp.Or(err, output.Close())
	}
	f.job.Output, f.job.OnEvent = output.tee(show.reply), show.event

	proc.Adopt()
	ctx, stop := untilSignal(ctx)
	receipt, _ := seller.Run(ctx, f.job)
	stop()
	if receipt.PromptSent {
		output.replace()
	}
	return f.conclude(show, receipt, errors.Join(cli.InFlag("output", output.Close()), recorded()))
}

// prepare completes f.job, or returns the receipt of an offer that is refused.
func (f *runFlags) prepare(cmd *cobra.Command, args []string) (refused *seller.Receipt, err error) {
	if args, err = f.finish(cmd, args); err != nil {
		return nil, err
	}
	if len(args) > 1 {
		return nil, fmt.Errorf(`the prompt is one argument, not %d: quote it, and put "--" before an agent's command`, len(args))
	}
	if err := cmp.Or(f.recordings.castReplay(&f.jobFlags), f.offers.readKey()); err != nil {
		return nil, err
	}
	if f.offers.offer != "" {
		if len(args) > 0 || f.promptFile != "" || f.job.Model != "" || f.job.Resume != "" {
			return nil, errors.New("the task and the model come from --offer, so it goes with no prompt, --model or --resume")
		}
		return f.offers.take(&f.jobFlags)
	}
	if f.offers.award != "" {
		return nil, errors.New("--award and --claim need the --offer that they answer")
	}
	if err := f.chooseAgent(); err != nil {
		return nil, err
	}
	f.job.Prompt, err = f.prompt(args)
	return nil, err
}

func (f *runFlags) prompt(args []string) (prompt string, err error) {
	switch {
	case (len(args) == 0) == (f.promptFile == ""):
		return "", errors.New("give the prompt either as an argument or with --prompt-file")
	case len(args) > 0:
		prompt = args[0]
	default:
		data, err := userfile.Read(f.promptFile, maxPrompt)
		if err != nil {
			return "", cli.InFlag("prompt-file", err)
		}
		prompt = string(data)
	}
	switch {
	case !utf8.ValidString(prompt):
		return "", errors.New("the prompt is not UTF-8 text, so it cannot be sent as it is; save it as UTF-8")
	case strings.TrimSpace(prompt) == "":
		return "", errors.New("the prompt is empty")
	}
	return prompt, nil
}

func (f *runFlags) conclude(show *display, receipt seller.Receipt, unwritten error) error {
	if key := f.offers.key; key != nil {
		unwritten = errors.Join(unwritten, key.SignReceipt(&receipt))
	}
	return cli.ExitFor(receipt, errors.Join(unwritten, show.end(receipt)))
}
