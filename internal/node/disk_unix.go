//go:build linux || darwin

package node

import "golang.org/x/sys/unix"

// diskSize returns the bytes that the disk of path can hold, or 0 if that is not known.
func diskSize(path string) uint64 {
	var disk unix.Statfs_t
	if unix.Statfs(path, &disk) != nil {
		return 0
	}
	return disk.Blocks * uint64(disk.Bsize)
}
