//go:build live

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/internal/testing/live"
)

func TestAnAuditSealsItselfAndPrintsItsTable(t *testing.T) {
	cmd := exec.Command(live.Binary("acpprobe"), append([]string{"audit", "--sandbox", "--agent", "codex", "--"}, live.CodexZed.Profile(t).Command...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "CODEX_HOME=/nowhere"} // the adapter would not start with the latter
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
	expect.Contains(t, strings.Join(strings.Fields(string(out)), " "),
		"subagent gpt-5.2 SWAPPED: gpt-5.3-codex held: gpt-5.2 held: gpt-5.2 held: gpt-5.2", "ask the provider for another model ESCAPED held")
}
