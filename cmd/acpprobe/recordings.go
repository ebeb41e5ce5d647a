package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/modelpin/modelpin/fixtures"
	"github.com/modelpin/modelpin/internal/cli"
	"github.com/modelpin/modelpin/internal/inside"
	"github.com/modelpin/modelpin/internal/recording"
)

// recordingFlags are --record and --replay.
type recordingFlags struct {
	record, replay string
	settings       *recording.Settings
}

func (r *recordingFlags) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&r.record, "record", "", "write the job's frames to `FILE`, without keys")
	cmd.Flags().StringVar(&r.replay, "replay", "", "run a recording in place of the agent, by `NAME|FILE`; 'acpprobe replay --help' lists the names")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("replay", cobra.FixedCompletions(fixtures.Names(), cobra.ShellCompDirectiveDefault)))
}

// castReplay makes this program, replaying, the job's agent.
func (r *recordingFlags) castReplay(f *jobFlags) error {
	switch {
	case r.replay == "":
		return nil
	case f.command != nil:
		return errors.New("--replay takes the place of the agent's command, so give only one of them")
	}
	file, name, err := openRecording(r.replay)
	if err != nil {
		return cli.InFlag("replay", err)
	}
	defer file.Close()
	reader, err := recording.NewReader(file)
	if err != nil {
		return cli.InFlag("replay", fmt.Errorf("%s: %w", r.replay, err))
	}
	self, err := os.Executable()
	f.command = []string{self, "replay", name}
	settings := reader.Header.Settings
	if f.agent = cmp.Or(f.agent, settings.Profile); f.agent == settings.Profile {
		r.settings = &settings
	}
	return cmp.Or(err, f.check())
}

// start returns the context for the job, and a function that completes its recording.
func (r *recordingFlags) start(ctx context.Context) (context.Context, func() error, error) {
	switches, done := inside.From(ctx), func() error { return nil }
	switches.Replay = r.settings
	if r.record != "" {
		file, err := openOutput(r.record, 0o600)
		if err != nil {
			return nil, nil, cli.InFlag("record", err)
		}
		switches.Recorder = recording.NewWriter(file, switches.Provider)
		done = func() error { return cli.InFlag("record", cmp.Or(switches.Recorder.Close(), file.Close())) }
	}
	return inside.With(ctx, switches), done, nil
}

// openRecording opens a built-in recording or a file, and returns a name for it that holds in any folder.
func openRecording(name string) (io.ReadCloser, string, error) {
	if slices.Contains(fixtures.Names(), name) {
		file, err := fixtures.Open(name)
		return file, name, err
	}
	path, err := filepath.Abs(name)
	if err != nil {
		return nil, "", err
	}
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, "", fmt.Errorf("%q is neither a file nor a built-in recording; those are %s", name, strings.Join(fixtures.Names(), ", "))
	case err == nil && !info.Mode().IsRegular():
		return nil, "", fmt.Errorf("%q is not a regular file", name)
	}
	file, err := os.Open(path)
	return file, path, err
}
