//go:build unix && !live && !record

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/modelpin/modelpin/internal/inside"
	"github.com/modelpin/modelpin/internal/standin"
)

func TestTheREADMEsFirstCommandCompletes(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("sh", "-c", readmeLine(t, "go run "))
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), standin.Greeting) || !strings.Contains(string(out), "completed on sonnet") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestTheREADMEsGoCompiles(t *testing.T) {
	t.Parallel()
	code := regexp.MustCompile("(?s)```go\n(.*?)```").FindSubmatch(read(t, filepath.Join(root, "README.md")))[1]
	file := filepath.Join(t.TempDir(), "embed.go")
	source := fmt.Sprintf("package embed\nimport (\"context\"; \"errors\"; \"fmt\"; %[1]sagents\"; %[1]sengine\"; %[1]sseller\")\n"+
		"func _(ctx context.Context, dir, task string) {\n%s}\n", `"github.com/modelpin/modelpin/`, code)
	if err := os.WriteFile(file, []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", "build", file).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md")) // the pattern is well formed
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(string(read(t, page)), -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			text, err := os.ReadFile(target)
			heading := regexp.MustCompile(`(?im)^#+ ` + strings.ReplaceAll(link[2], "-", `\W+`) + `$`)
			if err != nil || link[2] != "" && !heading.Match(text) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}

func TestTheManualNamesEveryFlagOfRun(t *testing.T) {
	manual := string(read(t, filepath.Join(root, "docs", "cli.md")))
	newRunCommand(inside.Switches{}).Flags().VisitAll(func(flag *pflag.Flag) {
		if !regexp.MustCompile("`--" + flag.Name + "[ `]").MatchString(manual) {
			t.Errorf("it lacks --%s", flag.Name)
		}
	})
}
