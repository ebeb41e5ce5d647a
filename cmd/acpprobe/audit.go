package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/internal/audit"
	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/sealed"
	"github.com/modelpin/modelpin/internal/term"
)

func newAuditCommand() *cobra.Command {
	var (
		name   string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "audit --agent NAME [flags] [-- COMMAND ARG...]",
		Short: "Try every known model swap on a real adapter, against a stand-in provider",
		Long: `Try every known model swap on a real adapter, three ways: with guards 1 and 2 alone, hardened, and
behind the gateway. The table shows which model a stand-in provider was really asked for.

It needs no account and spends nothing: the adapter runs in a new home, with none of your variables but
PATH, and with loopback as its only network. That takes Linux. An audit lasts a few minutes.

Exit codes: 0 no swap got past the gateway, 1 a case could not run behind it, 2 usage error, 4 a swap got past it.`,
		Example: "  acpprobe audit --agent claude\n  acpprobe audit --agent codex --json -- ./node_modules/.bin/codex-acp",
		RunE: func(cmd *cobra.Command, command []string) error {
			if len(command) > 0 && cmd.ArgsLenAtDash() != 0 {
				return errors.New("the adapter's command goes after --")
			}
			profile, err := auditedProfile(name, command)
			if err != nil {
				return err
			}
			ctx, stop := untilSignal(cmd.Context())
			defer stop()
			if sealed.Inside() {
				return runAudit(ctx, profile, asJSON)
			}
			status, err := sealed.Run(ctx, os.Args[1:], nil, os.Stdout, os.Stderr)
			if err != nil {
				return cli.Failure(fmt.Errorf("the adapter cannot be kept off the network, so it was not started: %w", err))
			}
			return &cli.ExitError{Code: status}
		},
	}
	cmd.Flags().StringVar(&name, "agent", "", "the adapter's profile `NAME`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	return cmd
}

func auditedProfile(name string, command []string) (agents.Profile, error) {
	profile, _ := agents.ByName(name)
	if !audit.Covers(profile.Name) {
		var known []string
		for _, profile := range agents.All() {
			if audit.Covers(profile.Name) {
				known = append(known, profile.Name)
			}
		}
		return profile, fmt.Errorf("--agent must name a profile whose swaps are known: %s", strings.Join(known, ", "))
	}
	if len(command) > 0 {
		profile.Command = command
	}
	return profile, nil
}

func runAudit(ctx context.Context, profile agents.Profile, asJSON bool) error {
	if err := sealed.Enter(); err != nil {
		return cli.Failure(err)
	}
	screen := term.NewScreen(os.Stdout, os.Stderr)
	screen.Await("starting " + profile.Name)
	var report audit.Report
	subject, err := audit.Open(ctx, profile)
	if err == nil {
		report, err = subject.Run(ctx, func(swap string) { screen.Await("trying: " + swap) })
	}
	screen.Stop()
	switch {
	case ctx.Err() != nil:
		return &cli.ExitError{Code: cli.ExitSignal}
	case err != nil:
	case asJSON:
		err = term.JSON(os.Stdout, report)
	default:
		fmt.Printf("%s\n\n", term.Line(report.Agent.Name+" "+report.Agent.Version))
		header, rows := report.Table()
		err = term.Table(os.Stdout, header, rows)
	}
	if verdict := auditVerdict(report); verdict != nil {
		return verdict
	}
	return cli.Failure(err)
}

func auditVerdict(report audit.Report) error {
	if swaps := report.Enforced(audit.Swapped); len(swaps) > 0 {
		return &cli.ExitError{Code: cli.ExitViolated, Err: fmt.Errorf("got past the gateway: %s", strings.Join(swaps, "; "))}
	}
	if swaps := report.Enforced(audit.NotRun); len(swaps) > 0 {
		return cli.Failure(fmt.Errorf("could not run behind the gateway (--json says why): %s", strings.Join(swaps, "; ")))
	}
	return nil
}
