package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// Adopt makes every orphan of this process's descendants its child, and every child a part of the
// next tree to end. It is for a command that runs one agent at a time and nothing else: no process
// can then get away, and a tree that left nothing behind costs no scan. It does nothing in a process
// that began with children, such as those of a shell's process substitution, which are not ours to end.
func Adopt() {
	adopting.Store(!reapOrphans() && unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) == nil)
}

// reapOrphans collects the adopted children that have died, and reports whether any is left.
func reapOrphans() bool {
	for {
		pid, err := syscall.Wait4(-1, nil, syscall.WNOHANG, nil)
		if pid <= 0 {
			return err != syscall.ECHILD
		}
	}
}

func list() []entry {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer closeAll(dir)
	names, _ := dir.Readdirnames(0)
	var entries []entry
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			if e, alive := inspect(pid); alive {
				entries = append(entries, e)
			}
		}
	}
	return entries
}

func inspect(pid int) (e entry, alive bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The command's name, in brackets, may hold anything. The fields after it are in proc_pid_stat(5).
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 20 {
		return entry{}, false
	}
	e.pid = pid
	e.parent, _ = strconv.Atoi(string(fields[1]))
	e.group, _ = strconv.Atoi(string(fields[2]))
	e.started, _ = strconv.ParseUint(string(fields[19]), 10, 64)
	// A process whose first thread has ended shows as a zombie while the others run on.
	dead := (fields[0][0] == 'Z' || fields[0][0] == 'X') && string(fields[17]) == "1"
	return e, !dead
}

func environ(pid int) []byte {
	environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return environ
}
