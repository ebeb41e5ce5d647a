package agentfile

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Folder is a job's folder, or one above it. A stranger may have written it, so no link or name leads a read out of it.
type Folder struct {
	Dir string
	up  string // the way to it from the job's folder, such as "../../"
}

// Label returns how a message names a file in f.
func (f Folder) Label(name string) string { return f.up + name }

// Has reports whether any of the names exists in f.
func (f Folder) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(f.Dir, name))
		return err == nil
	})
}

// Glob returns the names that match pattern. One that is malformed or leads out of f matches nothing.
func (f Folder) Glob(pattern string) []string {
	names, _ := fs.Glob(os.DirFS(f.Dir), pattern)
	return names
}

// Parent returns the folder above f, unless f is the root.
func (f Folder) Parent() (parent Folder, ok bool) {
	parent = Folder{filepath.Dir(f.Dir), f.up + "../"}
	return parent, filepath.IsAbs(f.Dir) && parent.Dir != f.Dir
}

// Project returns the folders in which agents look for a project's files, from the outermost down to f.
// The outermost is the root of f's Git repository, or else of the file system.
func (f Folder) Project() []Folder {
	if parent, ok := f.Parent(); ok && !f.Has(".git") {
		return append(parent.Project(), f)
	}
	return []Folder{f}
}

func (f Folder) readWhole(name string) ([]byte, error) {
	if !f.Has(name) { // a file may stand where its folder would, as Codex leaves an empty .codex behind
		return nil, nil
	}
	root, err := os.OpenRoot(f.Dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	return readFile(root.Stat, root.Open, name, MaxSettings)
}

// Read is like the function Read, for a file in f.
func (f Folder) Read(name string) ([]byte, error) {
	text, err := f.readWhole(name)
	return plainText(f.Label(name), text, err)
}

// JSON is like the function JSON, for files in f.
func (f Folder) JSON(names ...string) *Document {
	d := JSON()
	for _, name := range names {
		text, err := f.Read(name)
		d.Fail(err).Lay(f.Label(name), text)
	}
	return d
}

// Instructions returns the text of the named files, each under a heading, for an agent that is kept from reading them.
func (f Folder) Instructions(names ...string) (string, error) {
	var parts []string
	for _, name := range names {
		text, err := f.readWhole(name)
		if err == nil {
			text, err = decodeMarked(text)
		}
		if text, err = plainText(f.Label(name), text, err); err != nil {
			return "", err
		}
		if text = bytes.TrimSpace(text); len(text) > 0 {
			parts = append(parts, "The project's instructions, from "+f.Label(name)+":\n\n"+strings.ToValidUTF8(string(text), "\ufffd"))
		}
	}
	return strings.Join(parts, "\n\n"), nil
}
