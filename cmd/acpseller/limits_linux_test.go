//go:build live

package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/internal/testing/nodetest"
	"github.com/modelpin/modelpin/internal/testing/scripted"
)

// get asks for path, and reads no more than the answer's first byte.
func (f fleet) get(s *server, path string) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.URL, "http://"))
	f.must(err)
	f.Cleanup(func() { _ = conn.Close() })
	f.must(conn.(*net.TCPConn).SetReadBuffer(4 << 10))
	fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", path, s.Token)
	_, err = conn.Read(make([]byte, 1))
	f.must(err)
}

func (f fleet) procFile(s *server, name string) string {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", s.cmd.Process.Pid, name))
	f.must(err)
	return string(text)
}

func TestClientsThatNeverReadALongJobTakeLittleMemoryAndAreDropped(t *testing.T) {
	t.Parallel()
	f := newFleet(t, nodetest.SQLite(t))
	s, d := f.start(f.command()), deal(scripted.Step{Fill: 64 << 10, Repeat: 64})
	f.must(f.sell(s, d))
	_, err := s.Follow(t.Context(), d.ID, func(store.Event) {})
	f.must(err)
	descriptors := func() int {
		open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", s.cmd.Process.Pid))
		f.must(err)
		return len(open)
	}
	before := descriptors()
	for i := range 50 {
		f.get(s, "/v1/jobs/"+d.ID+[]string{"", "/events"}[i%2])
	}
	job, err := s.Job(t.Context(), d.ID)
	if f.must(err); len(job.Receipt) < 4<<20 {
		t.Errorf("a client that reads got a receipt of %d bytes", len(job.Receipt))
	}
	nodetest.Until(t, "they are dropped", func() bool { return descriptors() < before+10 })
	peak, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(f.procFile(s, "status"))[1])
	if f.must(err); peak > 256<<10 {
		t.Errorf("the node took %d MiB", peak>>10)
	}
	t.Logf("the node took %d MiB", peak>>10)
}

func TestATaskThatFillsTheDiskFailsAndHoldsNoOther(t *testing.T) {
	t.Parallel()
	f := newFleet(t, nodetest.SQLite(t))
	s := f.start(serveCommand(scripted.Script{TurnFromPrompt: true}, "--db", f.db, "--work-dir", f.smallDisk()+"/work", "--slots", "1"))
	greedy, honest := f.held(), deal()
	f.must(errors.Join(f.sell(s, greedy), f.sell(s, honest)))
	f.awaitPrompts(1)
	job, err := s.Job(t.Context(), greedy.ID)
	f.must(err)
	if err := os.WriteFile(job.History[0].Dir+"/output", make([]byte, 5<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk is not full: %v", err)
	}
	f.release()
	for id, want := range map[string]engine.Code{greedy.ID: "disk_filled", honest.ID: ""} {
		if job, err := s.Follow(t.Context(), id, func(store.Event) {}); err != nil || job.Code != want || job.Attempts != 1 {
			t.Errorf("a job ended with %+v (%v), want the code %q", job.History, err, want)
		}
	}
}

// BenchmarkFollowers reports the share of a core that a node takes while 100 clients follow jobs that do nothing.
func BenchmarkFollowers(b *testing.B) {
	for _, kind := range nodetest.Stores {
		b.Run(kind.Name, func(b *testing.B) {
			f := newFleet(b, kind.New(b))
			s := f.start(f.command())
			for range 100 {
				d := deal()
				_, err := s.Offer(b.Context(), d.Offer)
				f.must(err)
				f.get(s, "/v1/jobs/"+d.ID+"/events")
			}
			hundredths := func() (sum float64) {
				for _, field := range strings.Fields(f.procFile(s, "stat"))[13:15] { // user and system time
					ticks, err := strconv.ParseFloat(field, 64)
					f.must(err)
					sum += ticks
				}
				return sum
			}
			before := hundredths()
			for b.Loop() {
				<-time.After(time.Second)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((hundredths()-before)/b.Elapsed().Seconds(), "%-of-a-core")
		})
	}
}
