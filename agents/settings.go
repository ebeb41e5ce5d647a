package agents

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/joho/godotenv"
	"github.com/tailscale/hujson"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
)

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

// variables returns a getenv that falls back on the user's .env file at path.
func (l *launch) variables(path string) (func(string) string, error) {
	text, err := readUserSettings(path)
	if err != nil {
		return nil, err
	}
	saved, err := godotenv.UnmarshalBytes(text)
	if err != nil {
		return nil, unreadable(path, errors.New("a line is not NAME=VALUE")) // the parser's words would quote the keys
	}
	return func(name string) string { return cmp.Or(l.getenv(name), saved[name]) }, nil
}

// instructions returns the text of the named files in the job's folder, which an agent leaves out along with
// that folder's settings. It reads through an os.Root, so that a link cannot put one of our files in the prompt.
func (l *launch) instructions(names ...string) (string, error) {
	root, err := os.OpenRoot(l.Dir)
	if err != nil {
		return "", unreadable("the job's folder", err)
	}
	defer func() { _ = root.Close() }()
	var parts []string
	for _, name := range names {
		text, err := readSettings(root.Stat, root.Open, name)
		if err != nil {
			return "", err
		}
		if len(text) > 0 {
			parts = append(parts, "The project's instructions, from "+name+":\n\n"+strings.ToValidUTF8(string(text), "\ufffd"))
		}
	}
	return strings.Join(parts, "\n\n"), nil
}

// document is an agent's settings in JSON, most of which we only pass on. After its first error, it does nothing.
type document struct {
	source string // of the latest layer, for that error
	text   []byte
	err    error
}

// readDocument lays the user's files over each other.
func readDocument(paths ...string) *document {
	d := &document{text: []byte("{}")}
	for _, path := range paths {
		if text, err := readUserSettings(path); err == nil {
			d.lay(path, text)
		} else if d.err == nil {
			d.err = err
		}
	}
	return d
}

// lay merges text, which may have comments and trailing commas, over d.
func (d *document) lay(source string, text []byte) *document {
	if d.err != nil || len(bytes.TrimSpace(text)) == 0 {
		return d
	}
	d.source = source
	plain, err := hujson.Standardize(append(text, '\n')) // a last comment needs its line's end
	switch plain = bytes.TrimSpace(plain); {
	case err != nil:
		where, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ":") // the rest may quote a key
		d.fail(errors.New("it is not valid JSON at " + where))
	case plain[0] != '{':
		d.fail(errors.New("it is not a JSON object"))
	default:
		d.text, err = frame.Merge(d.text, plain)
		d.fail(err)
	}
	return d
}

func (d *document) fail(err error) {
	if err != nil {
		d.err = unreadable(d.source, err)
	}
}

// set puts value at path in d.
func set[T any](d *document, value T, path ...string) {
	if d.err == nil {
		var err error
		d.text, err = frame.Set(d.text, path, frame.Marshal(value))
		d.fail(err)
	}
}

// decode returns the part of d that T describes.
func decode[T any](d *document) (part T, err error) {
	if d.err == nil {
		d.fail(frame.Split(d.text, &part))
	}
	return part, d.err
}

// save writes d to a scratch file, and returns its path.
func (l *launch) save(name string, d *document) (string, error) {
	if d.err != nil {
		return "", d.err
	}
	return l.writeScratch(name, d.text)
}
