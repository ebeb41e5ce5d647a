//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// pipeIsSpent reports whether a pipe is empty and has no writer left, as a parent that has nothing to say leaves it.
func pipeIsSpent(pipe *os.File) bool {
	state := []unix.PollFd{{Fd: int32(pipe.Fd()), Events: unix.POLLIN}}
	_, err := unix.Poll(state, 0)
	return err == nil && state[0].Revents == unix.POLLHUP
}
