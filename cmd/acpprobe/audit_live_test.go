//go:build live

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/internal/testing/live"
)

func TestAnAuditSealsItselfAndPrintsItsTable(t *testing.T) {
	cmd := exec.Command(live.Binary("acpprobe"), append([]string{"audit", "--agent", "codex", "--"}, live.CodexZed.Profile(t).Command...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "CODEX_HOME=/nowhere"} // the adapter would not start with the latter
	out, err := cmd.CombinedOutput()
	const row = "subagent gpt-5.2 SWAPPED: gpt-5.3-codex held: gpt-5.2 held: gpt-5.2"
	if err != nil || !strings.Contains(strings.Join(strings.Fields(string(out)), " "), row) {
		t.Errorf("%v:\n%s", err, out)
	}
}
