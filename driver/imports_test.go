package driver_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelpin/modelpin/internal/testing/expect"
)

const module = "github.com/modelpin/modelpin"

// goIn runs the go command on what is in the module cache, and returns the distinct words that it prints.
func goIn(t *testing.T, dir string, args ...string) []string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(cmd.Environ(), "GOWORK=off", "GOPROXY=off", "GOFLAGS=-mod=mod"), t.Output()
	out, err := cmd.Output()
	expect.NoError(t, err)
	return slices.Compact(slices.Sorted(strings.FieldsSeq(string(out))))
}

func TestAnOutsideModuleCompilesInNoCommandLineQueueOrDatabase(t *testing.T) {
	t.Parallel()
	root, err := filepath.Abs("..")
	expect.NoError(t, err)
	requirements, err := os.ReadFile(filepath.Join(root, "go.mod"))
	expect.NoError(t, err)
	sums, err := os.ReadFile(filepath.Join(root, "go.sum"))
	expect.NoError(t, err)
	dir := t.TempDir()
	for name, text := range map[string]string{
		"go.mod": strings.Replace(string(requirements), module, "example.com/host", 1) +
			fmt.Sprintf("require %[1]s v0.0.0\nreplace %[1]s => %q\n", module, root),
		"go.sum":  string(sums),
		"host.go": fmt.Sprintf(`package host; import ("%[1]s/driver"; "%[1]s/engine"); var _, _ = driver.Start, engine.VerifyBoundModel`, module),
	} {
		expect.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	goIn(t, dir, "build", ".")
	expect.Equal(t, "modules compiled in", []string{
		"example.com/host", "github.com/go-json-experiment/json", module, "github.com/sourcegraph/jsonrpc2", "golang.org/x/exp", "golang.org/x/sys",
	}, goIn(t, dir, "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "."))
	standard := goIn(t, dir, "list", "-deps", ".")
	expect.Equal(t, "database/sql or net/http", false, slices.Contains(standard, "database/sql") || slices.Contains(standard, "net/http"))
	expect.Equal(t, "the engine's own", []string{module + "/engine"}, goIn(t, dir, "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", module+"/engine"))
}
