package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/internal/audit"
	"github.com/modelpin/modelpin/internal/cli"
)

func TestAnAuditExitsByWhatHappenedBehindTheGateway(t *testing.T) {
	for want, verdicts := range map[int][]audit.Verdict{
		0:                {audit.Held, audit.Stopped},
		cli.ExitFailed:   {audit.Held, audit.NotRun},
		cli.ExitViolated: {audit.NotRun, audit.Swapped},
	} {
		var report audit.Report
		for _, verdict := range verdicts {
			swapped := audit.Trial{Verdict: audit.Swapped}
			report.Rows = append(report.Rows, audit.Row{Bare: swapped, Hardened: swapped, Enforced: audit.Trial{Verdict: verdict}})
		}
		got := 0
		if exit, ok := errors.AsType[*cli.ExitError](auditVerdict(report)); ok {
			got = exit.Code
		}
		if got != want {
			t.Errorf("%v: exit %d, want %d", verdicts, got, want)
		}
	}
}

func TestAnAuditOfNoKnownAdapterIsAUsageError(t *testing.T) {
	for args, want := range map[string]string{
		"audit":                      "claude, codex, gemini, opencode, qwen",
		"audit --agent generic -- x": "swaps are known",
		"audit --agent claude x":     "goes after --",
	} {
		if got := (invocation{args: strings.Fields(args)}).run(t); got.exit != cli.ExitUsage || !strings.Contains(got.stderr, want) {
			t.Errorf("%s: exit %d, %s", args, got.exit, got.stderr)
		}
	}
}
