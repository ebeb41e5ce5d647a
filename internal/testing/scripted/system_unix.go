//go:build unix

package scripted

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"syscall"
)

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Survivors returns how many pids the steps Spawn and NotePID wrote to a file, and those that still run.
func Survivors(pidFile string) (noted int, alive []int) {
	text, _ := os.ReadFile(pidFile)
	for field := range strings.FieldsSeq(string(text)) {
		noted++
		pid, _ := strconv.Atoi(field)
		stat, _ := os.ReadFile("/proc/" + field + "/stat")
		if syscall.Kill(pid, 0) == nil && !bytes.Contains(stat, []byte(") Z ")) {
			alive = append(alive, pid)
		}
	}
	return noted, alive
}
