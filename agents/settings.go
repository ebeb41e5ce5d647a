package agents

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
)

const (
	maxSettings = 1 << 20
	maxCatalog  = 32 << 20
)

// readFile returns a plain file of at most limit bytes. A missing file is empty.
// The functions are os's, or those of an os.Root for a file that must not lead out of a folder.
func readFile(stat func(string) (fs.FileInfo, error), open func(string) (*os.File, error), path string, limit int64) ([]byte, error) {
	info, err := stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, unreadable(path, err)
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, unreadable(path, fmt.Errorf("it is not a plain file of at most %d MiB", limit>>20))
	}
	file, err := open(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return nil, unreadable(path, err)
	}
	return text, nil
}

// readSettings returns a small file of settings without its byte-order mark and its last spaces. Its lines keep their numbers.
func readSettings(stat func(string) (fs.FileInfo, error), open func(string) (*os.File, error), path string) ([]byte, error) {
	text, err := readFile(stat, open, path, maxSettings)
	if err != nil {
		return nil, err
	}
	return plainText(path, text)
}

// plainText refuses UTF-16, which no agent reads. To decode it would give a job settings that the agent alone lacks.
func plainText(path string, text []byte) ([]byte, error) {
	if i := bytes.IndexByte(text, 0); i >= 0 {
		return nil, unreadable(path, fmt.Errorf("line %d has a zero byte, as text in UTF-16 does; save the file as UTF-8", lineAt(text, i)))
	}
	return bytes.TrimRightFunc(bytes.TrimPrefix(text, []byte("\ufeff")), unicode.IsSpace), nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

func readUserSettings(path string) ([]byte, error) { return readSettings(os.Stat, os.Open, path) }

// readCatalog returns an agent's list of models, which is larger than any settings.
func readCatalog(path string) ([]byte, error) { return readFile(os.Stat, os.Open, path, maxCatalog) }

// readFromJob returns a file in the job's folder. It reads through an os.Root, so that a link cannot lead to one of ours.
func (l *launch) readFromJob(name string) ([]byte, error) {
	root, err := os.OpenRoot(l.Dir)
	if err != nil {
		return nil, unreadable("the job's folder", err)
	}
	defer func() { _ = root.Close() }()
	if dir, _, nested := strings.Cut(name, "/"); nested {
		if info, err := root.Stat(dir); err == nil && !info.IsDir() {
			return nil, nil // Codex, for one, leaves an empty file named .codex behind
		}
	}
	return readFile(root.Stat, root.Open, name, maxSettings)
}

// readJobText is readSettings for a file in the job's folder.
func (l *launch) readJobText(name string) ([]byte, error) {
	text, err := l.readFromJob(name)
	if err != nil {
		return nil, err
	}
	return plainText(name, text)
}

// parseTOML gives an error that names the file and the line.
func parseTOML[T any](path string, text []byte, into *T) error {
	err := toml.Unmarshal(text, into)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	if err != nil {
		return unreadable(path, err)
	}
	return nil
}

func unreadable(what string, err error) error {
	return engine.Errorf(engine.JobInvalid, "%s cannot be read, so no agent was started: %w", what, err)
}

// instructions returns the text of the named files in the job's folder, which an agent leaves out along with
// that folder's settings.
func (l *launch) instructions(names ...string) (string, error) {
	var parts []string
	for _, name := range names {
		text, err := l.readFromJob(name)
		if err != nil {
			return "", err
		}
		if text, _, err = transform.Bytes(utf.BOMOverride(utf.UTF8.NewDecoder()), text); err != nil {
			return "", unreadable(name, err)
		}
		if text, err = plainText(name, text); err != nil {
			return "", err
		}
		if text = bytes.TrimSpace(text); len(text) > 0 {
			parts = append(parts, "The project's instructions, from "+name+":\n\n"+strings.ToValidUTF8(string(text), "\ufffd"))
		}
	}
	return strings.Join(parts, "\n\n"), nil
}

// cleanKey returns a key as an HTTP client sends it, without the spaces and line ends around it.
// It refuses the job if no header could carry the rest. The source says where the key was found.
func (l *launch) cleanKey(source, key string) string {
	key = strings.TrimSpace(key)
	if strings.ContainsFunc(key, unicode.IsControl) {
		l.fail(unreadable("the key in "+source, errors.New("it has a line end or another control character inside it")))
	}
	return key
}

// holdHeaders lets a job into the sandbox whose only credential is in a header of the user's own choosing.
// Outside it, the agent may have a sign-in to send as well, so such a header is not taken for the whole key.
func (l *launch) holdHeaders(provider gateway.Provider) gateway.Provider {
	if l.Sandboxed && provider.Key == "" && provider.Authorize == nil && len(provider.Secrets()) > 0 {
		provider.Authorize = func(*http.Request, []byte) error { return nil } // the gateway sends Header in any case
	}
	return provider
}
