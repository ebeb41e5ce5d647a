//go:build unix

package node_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/internal/testing/expect"
	"github.com/modelpin/modelpin/internal/testing/nodetest"
)

// BenchmarkNode runs the scripted agent, as a process for each job, on a node with its real pace and three slots.
func BenchmarkNode(b *testing.B) {
	for _, kind := range nodetest.Stores {
		for _, stored := range []int{1_000, 10_000} {
			b.Run(fmt.Sprintf("%s/stored=%d", kind.Name, stored), func(b *testing.B) {
				s := newShop(b, kind.New(b))
				s.term, s.script.Log = 0, ""
				sample := deal(hello)
				job := s.open().await(s.sell(sample))
				s.close()
				fill(b, s.config.DB, stored, sample, job)
				s.open().offer(deal(hello))
				b.Run("throughput", s.throughput)
				b.Run("award-to-prompt", s.latency)
			})
		}
	}
}

// fill takes copies of a real job through all of its changes in the store.
func fill(b *testing.B, address string, count int, d nodetest.Deal, job done) {
	db, err := store.Open(b.Context(), address, slog.New(slog.DiscardHandler))
	expect.NoError(b, err)
	defer db.Close()
	for i := range count {
		id := fmt.Sprintf("%016x%048x", uint64(i)*0x9e3779b97f4a7c15, i) // scattered, as hashes are
		_, _, err := db.AddOffer(b.Context(), id, job.Agent, job.Model, job.Terms, d.Offer)
		expect.NoError(b, err)
		_, _, err = db.Award(b.Context(), id, d.Award, d.Claim)
		expect.NoError(b, err)
	}
	ctx, stop := context.WithCancel(b.Context())
	ended := make(chan error, count)
	stopped, err := db.Work(ctx, 8, func(ticket store.Ticket) time.Duration {
		_, lease, err := db.Begin(ctx, ticket, store.Start{Worker: store.Worker{Name: job.History[0].Node, Term: time.Hour}, Dir: job.History[0].Dir})
		if err == nil {
			err = db.End(ctx, lease, store.Progress{Events: job.events, Account: &job.History[0].Account}, func(store.Record) (store.Ending, error) {
				return store.Ending{Verdict: job.Verdict, Answer: job.Answer}, nil
			})
		}
		ended <- err
		return 0
	})
	expect.NoError(b, err)
	defer func() { stop(); <-stopped }()
	for range count {
		expect.NoError(b, <-ended)
	}
}

// throughput times jobs from the first offer to the last receipt. The buyer's signing is left out.
func (s *shop) throughput(b *testing.B) {
	deals := make([]nodetest.Deal, b.N)
	for i := range deals {
		deals[i] = deal(hello)
	}
	spent := processorTime(b)
	for _, d := range deals {
		s.sell(d)
	}
	s.await(deals[b.N-1]) // before the checks take their share of the processor
	b.ReportMetric((processorTime(b)-spent).Seconds()*1000/float64(b.N), "cpu-ms/job")
	var last time.Time
	jobs := make([]done, b.N)
	for i, d := range deals {
		jobs[i] = s.await(d)
		equal(b, "the outcome", engine.Completed, jobs[i].Outcome)
		if jobs[i].DoneAt.After(last) {
			last = jobs[i].DoneAt
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N)/last.Sub(jobs[0].OfferedAt).Seconds(), "jobs/s")
}

// processorTime is that of the node and its client, without the agents' or a database server's.
func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	expect.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// latency times an idle node, from before the award is posted until the agent has the prompt.
func (s *shop) latency(b *testing.B) {
	var took []time.Duration
	for i := range b.N {
		mark := filepath.Join(b.TempDir(), "prompted")
		d := deal(step{NotePID: mark}, hello)
		s.offer(d)
		<-time.After(time.Duration(i*7%50) * time.Millisecond) // so that awards fall all over the queue's polling period
		posted := time.Now()
		_, err := s.Award(b.Context(), d.Award, d.Claim)
		expect.NoError(b, err)
		equal(b, "the outcome", engine.Completed, s.await(d).Outcome)
		info, err := os.Stat(mark)
		expect.NoError(b, err)
		took = append(took, info.ModTime().Sub(posted))
	}
	slices.Sort(took)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
}
