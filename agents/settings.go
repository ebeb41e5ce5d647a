package agents

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/proc"
)

func (r Request) getenv(name string) string { return proc.Getenv(r.Env, name) }

func (p *Plan) setenv(name, value string) {
	p.unsetenv(name)
	p.Env = append(p.Env, name+"="+value)
}

func (p *Plan) unsetenv(names ...string) {
	p.Env = slices.DeleteFunc(p.Env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

const maxSettings = 1 << 20

// readSettings returns a small text file without its byte-order mark. A missing file is empty.
// The functions are os's, or those of an os.Root for a file that must not lead out of a folder.
func readSettings(stat func(string) (fs.FileInfo, error), open func(string) (*os.File, error), path string) ([]byte, error) {
	info, err := stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, unreadable(path, err)
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettings {
		return nil, unreadable(path, errors.New("it is not a plain file of at most 1 MiB"))
	}
	file, err := open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxSettings))
	if err != nil {
		return nil, unreadable(path, err)
	}
	return bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff"))), nil
}

func readUserSettings(path string) ([]byte, error) { return readSettings(os.Stat, os.Open, path) }

func unreadable(what string, err error) error {
	return engine.Errorf(engine.JobInvalid, "%s cannot be read, so no agent was started: %w", what, err)
}
