package node

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/modelpin/modelpin/engine"
)

// diskFilled is the code of a job that left no room for any other.
const diskFilled engine.Code = "disk_filled"

// filledDisk reports whether the disk is full, and the attempt's own folder holds more than a quarter of it.
func (a *attempt) filledDisk() bool {
	if a.node.home.checkRoom() == nil {
		return false
	}
	var size uint64
	_ = filepath.WalkDir(a.dir, func(_ string, entry fs.DirEntry, err error) error { // what cannot be read is not counted
		if err == nil {
			if info, err := entry.Info(); err == nil {
				size += uint64(info.Size())
			}
		}
		return nil
	})
	disk := diskSize(a.dir)
	return disk > 0 && size > disk/4
}

// removeFolder removes a folder that a task has had, with what the task made read-only. It follows no link.
func removeFolder(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return os.RemoveAll(dir)
	}
	_ = os.Chmod(dir, 0o700) // the last line reports all that matters
	if root, err := os.OpenRoot(dir); err == nil {
		_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
			if err == nil && entry.IsDir() {
				_ = root.Chmod(path, 0o700)
			}
			return nil
		})
		_ = root.Close()
	}
	return os.RemoveAll(dir)
}

func folderPrefix(id string) string { return short(id) + "-" }
