// Package agentfile reads the files in which agents keep their settings, variables and instructions, as the agents
// themselves do. A missing file is empty. An error refuses the job: it names the file, the line and the cause, and
// quotes no value, since that may be a key.
package agentfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/modelpin/modelpin/engine"
)

const (
	// MaxSettings is the size of the largest file of settings or instructions that is read.
	MaxSettings = 1 << 20
	maxCatalog  = 32 << 20
)

// Unreadable refuses a job because of what, which is a file or a variable.
func Unreadable(what string, err error) error {
	return engine.Errorf(engine.JobInvalid, "%s cannot be read, so no agent was started: %w", what, err)
}

// Read returns a small file of the user's, without its byte-order mark and its last spaces. Its lines keep their numbers.
func Read(path string) ([]byte, error) {
	text, err := readFile(os.Stat, os.Open, path, MaxSettings)
	return plainText(path, text, err)
}

// ReadWide is like Read, for a file of Claude Code's, which also reads the UTF-16 that Windows PowerShell writes.
func ReadWide(path string) ([]byte, error) {
	text, err := readFile(os.Stat, os.Open, path, MaxSettings)
	if bytes.HasPrefix(text, []byte{0xff, 0xfe}) {
		text, err = decodeMarked(text)
	}
	return plainText(path, text, err)
}

// decodeMarked returns as UTF-8 a text in the encoding that its byte-order mark names.
func decodeMarked(text []byte) ([]byte, error) {
	text, _, err := transform.Bytes(textunicode.BOMOverride(textunicode.UTF8.NewDecoder()), text)
	return text, err
}

// ReadWhole returns a file of the user's as it is. It may be as large as an agent's list of models.
func ReadWhole(path string) ([]byte, error) {
	text, err := readFile(os.Stat, os.Open, path, maxCatalog)
	if err != nil {
		return nil, Unreadable(path, err)
	}
	return text, nil
}

// readFile returns a plain file of at most limit bytes. The functions are os's, or those of an os.Root.
func readFile(stat func(string) (fs.FileInfo, error), open func(string) (*os.File, error), path string, limit int64) ([]byte, error) {
	info, err := stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("it is not a plain file of at most %d MiB", limit>>20)
	}
	file, err := open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// plainText refuses UTF-16, which few agents read. To decode it would give a job settings that the agent alone lacks.
func plainText(source string, text []byte, err error) ([]byte, error) {
	if i := bytes.IndexByte(text, 0); i >= 0 {
		err = fmt.Errorf("line %d has a zero byte, as text in UTF-16 does; save the file as UTF-8", lineAt(text, i))
	}
	if err != nil {
		return nil, Unreadable(source, err)
	}
	return bytes.TrimRightFunc(bytes.TrimPrefix(text, []byte("\ufeff")), unicode.IsSpace), nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(offset, len(text))], []byte("\n"))
}

// ParseTOML decodes the text of the file that source names.
func ParseTOML[T any](source string, text []byte, into *T) error {
	err := toml.Unmarshal(text, into)
	if fault, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := fault.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	if err != nil {
		return Unreadable(source, err)
	}
	return nil
}
