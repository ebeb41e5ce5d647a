package main

import (
	"testing"

	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/testing/expect"
)

func TestASandboxSettingThatCannotWorkIsAUsageErrorThatNamesIt(t *testing.T) {
	home, dir := t.TempDir(), t.TempDir()
	for _, c := range []struct{ flag, value, cause string }{
		{"--mount", dir + "/missing", "does not exist"},
		{"--mount-rw", dir + "/missing", "does not exist"},
		{"--allow-host", "https://example.org", "is not a host"},
		{"--cwd", "/", "the whole file system"},
		{"--cwd", home, "your home"},
		{"--sandbox-home", home, "your home"},
	} {
		for _, command := range [][]string{{"run", "Hello"}, {"probe"}, {"guard"}} {
			if command[0] == "guard" && c.flag == "--cwd" {
				continue // its folder is the current one
			}
			args := append(command, "--sandbox", "--model", "beta", c.flag, c.value, "--", "false")
			got := invocation{args: args, env: []string{"HOME=" + home}, dir: dir}.run(t)
			expect.Equal(t, command[0]+" "+c.flag+": exit", cli.ExitUsage, got.exit)
			expect.Contains(t, got.stderr, c.flag, c.value, c.cause)
		}
	}
}
