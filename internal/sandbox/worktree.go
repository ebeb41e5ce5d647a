package sandbox

import (
	"path/filepath"
	"strings"
)

// hiddenRepository returns the repository of which the job's folder is a git worktree, if the view lacks it. It is not
// shown unasked, since it holds every other branch, and settings and hooks that act outside the sandbox.
//
// A task can write any path into the folder's .git, so the repository counts only if it names the folder in turn.
func (v *view) hiddenRepository() string {
	ours, err := resolve(v.dir + "/.git")
	if err != nil {
		return ""
	}
	record := pathIn(ours.path, "gitdir: ") // REPOSITORY/worktrees/NAME
	if record == "" || v.showsHost(record) || pathIn(record+"/gitdir", "") != ours.path {
		return ""
	}
	return pathIn(record+"/commondir", "")
}

// pathIn returns the path that a file of git's holds after prefix, without links, or "".
func pathIn(name, prefix string) string {
	text, _ := firstBytes(name, 4096)
	path, ok := strings.CutPrefix(strings.TrimSpace(string(text)), prefix)
	if !filepath.IsAbs(path) {
		path = filepath.Dir(name) + "/" + path
	}
	if r, err := resolve(path); ok && len(text) > 0 && err == nil {
		return r.path
	}
	return ""
}
