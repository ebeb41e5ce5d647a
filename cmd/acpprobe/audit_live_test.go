//go:build live

package main

import (
	"strings"
	"testing"

	"github.com/modelpin/modelpin/internal/live"
)

func TestAnAuditSealsItselfAndPrintsItsTable(t *testing.T) {
	got := invocation{
		args: append([]string{"audit", "--agent", "codex", "--"}, live.CodexZed.Profile(t).Command...),
		env:  []string{"MODELPIN_SEALED=", "CODEX_HOME=/nowhere"}, // the adapter would not start with the latter
	}.run(t)
	const row = "subagent gpt-5.2 SWAPPED: gpt-5.3-codex held: gpt-5.2 held: gpt-5.2"
	if got.exit != 0 || !strings.Contains(strings.Join(strings.Fields(got.stdout), " "), row) {
		t.Errorf("exit %d:\n%s%s", got.exit, got.stdout, got.stderr)
	}
}
