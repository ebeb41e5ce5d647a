package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/modelpin/modelpin/internal/inside"
	"github.com/modelpin/modelpin/internal/testing/scripted"
	"github.com/modelpin/modelpin/seller"
)

// runTests is replaced where the tests run real adapters, and so must be sealed.
var runTests = func(m *testing.M) {
	testscript.Main(m, map[string]func(){"acpprobe": main, "agent": scriptedAgent})
}

// The first arguments that make this test program something else. Only here can guard 1 be turned off.
const (
	asAcpprobe  = "as-acpprobe"
	asUnguarded = "as-acpprobe-without-guard-1"
	asDying     = "as-dying-replay"
)

func TestMain(m *testing.M) {
	seller.Main()
	scripted.Main()
	run := func(switches inside.Switches, args []string) {
		switches.Provider = "stand-in"
		syscall.Exit(execute(args, switches)) // os.Exit waits a second under the race detector
	}
	switch args := append(os.Args[1:], ""); args[0] {
	case asAcpprobe, asUnguarded:
		run(inside.Switches{NoMembership: args[0] == asUnguarded}, os.Args[2:])
	case "replay": // as --replay starts this program
		run(inside.Switches{}, os.Args[1:])
	case asDying:
		replayAndDie(args[1], args[2])
	}
	runTests(m)
}

// scriptedAgent is the command "agent [SCRIPT]" of the transcripts in testdata.
func scriptedAgent() {
	os.Args = []string{os.Args[0], "scripted-agent", append(os.Args, "{}")[1]}
	scripted.Main()
}

func self(t testing.TB) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// invocation is one run of acpprobe, as a process of its own.
type invocation struct {
	args      []string
	env       []string
	dir       string
	unguarded bool
	interrupt bool // send SIGINT at the first text; needs --events
}

type result struct {
	exit           int
	stdout, stderr string
}

func (in invocation) run(t testing.TB) result {
	t.Helper()
	role := asAcpprobe
	if in.unguarded {
		role = asUnguarded
	}
	cmd := exec.Command(self(t), append([]string{role}, in.args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Env, cmd.Dir, cmd.Stderr = append(os.Environ(), in.env...), in.dir, &stderr
	pipe, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewReader(io.TeeReader(pipe, &stdout))
	for err == nil {
		var line []byte
		if line, err = lines.ReadBytes('\n'); in.interrupt && bytes.HasPrefix(line, []byte(`{"type":"text"`)) {
			in.interrupt, err = false, cmd.Process.Signal(os.Interrupt)
		}
	}
	_ = cmd.Wait() // the status is in ProcessState
	return result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// receipt returns the last line of stdout.
func (r result) receipt(t testing.TB) (receipt seller.Receipt) {
	t.Helper()
	out := bytes.TrimSpace([]byte(r.stdout))
	line := out[bytes.LastIndexByte(out, '\n')+1:]
	if err := json.Unmarshal(line, &receipt); err != nil {
		t.Fatalf("exit %d with no receipt: %v\nstdout: %s\nstderr: %s", r.exit, err, r.stdout, r.stderr)
	}
	checkSchema(t, line)
	return receipt
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

const root = "../.."

// readmeLine returns the README's first line that starts so.
func readmeLine(t *testing.T, start string) string {
	t.Helper()
	for line := range strings.Lines(string(read(t, filepath.Join(root, "README.md")))) {
		if strings.HasPrefix(line, start) {
			return strings.TrimSpace(line)
		}
	}
	t.Fatalf("no line of the README starts with %q", start)
	return ""
}
