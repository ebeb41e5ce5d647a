package node

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/modelpin/modelpin/internal/proc"
)

// home is a node's folder of temporary files. Its name tells later nodes whose processes to look for:
// by their environment alone, those of a live node in a container would look abandoned too.
type home struct {
	parent  string
	machine string // how the names of this machine's homes start
}

func (h home) path() string { return filepath.Join(h.parent, h.machine+proc.Host()) }

func (h home) make() error { return os.MkdirAll(h.path(), 0o700) }

// tempDir makes the home again if the operator has cleared out the work folder.
func (h home) tempDir() (dir string, remove func(), err error) {
	if err = h.make(); err == nil {
		dir, err = os.MkdirTemp(h.path(), "")
	}
	return dir, func() { _ = os.RemoveAll(dir) }, err // what is left goes with the home
}

// sweep kills what the agents of dead nodes have left running, and removes those nodes' homes.
func (h home) sweep() {
	entries, _ := os.ReadDir(h.parent) // without it, there is nobody to clear up after
	for _, entry := range entries {
		if host, here := strings.CutPrefix(entry.Name(), h.machine); here && proc.SweepHost(host) {
			_ = os.RemoveAll(filepath.Join(h.parent, entry.Name())) // the next sweep tries again
		}
	}
}
