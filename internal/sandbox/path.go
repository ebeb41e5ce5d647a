package sandbox

import (
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
)

// link is a symbolic link. No part of path is a link but its last.
type link struct{ path, target string }

// resolved is a path without links, and the links that led to it. The sandbox needs both for the first path to work in it.
type resolved struct {
	path  string
	links []link
	mode  fs.FileMode
}

// resolve follows an absolute path as the kernel would.
func resolve(path string) (resolved, error) {
	const maxLinks = 40
	r := resolved{path: "/", mode: fs.ModeDir}
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(r.path, name)
		info, err := os.Lstat(next)
		if err != nil {
			return r, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			r.path, r.mode = next, info.Mode()
			continue
		}
		target, err := os.Readlink(next)
		if err != nil {
			return r, err
		}
		if r.links = append(r.links, link{next, target}); len(r.links) > maxLinks {
			return r, &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			r.path = "/"
		}
	}
	return r, nil
}

// within reports whether path is dir or lies below it. Both are clean and absolute.
func within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return found && (rest == "" || rest[0] == '/' || dir == "/")
}

// userHomes returns the folder that HOME names and the one in the user's account, without links.
func userHomes() (homes []string) {
	names := []string{os.Getenv("HOME")}
	if account, err := user.Current(); err == nil {
		names = append(names, account.HomeDir)
	}
	for _, name := range names {
		if home, err := resolve(name); err == nil && filepath.IsAbs(name) {
			homes = append(homes, home.path)
		}
	}
	return homes
}
