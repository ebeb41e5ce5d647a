package node

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/internal/proc"
)

// watch clears up after dead nodes until ctx ends. Every node does, so none has to be the leader.
func (n *Node) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * n.beat):
		}
		n.sweep()
		if err := errors.Join(n.rescue(ctx), n.store.Reissue(ctx, n.term)); err != nil {
			n.logger.Error("lost attempts cannot be looked for", "error", err)
		}
	}
}

// rescue spares this node's own attempts, which may only be waiting to store their receipts.
func (n *Node) rescue(ctx context.Context) error {
	lapsed, err := n.store.Lapsed(ctx)
	for _, job := range lapsed {
		if _, ours := n.running.Load(store.Lease{ID: job.ID, Attempt: job.Attempts, Term: n.term}); ours {
			continue
		}
		switch failure := n.store.Rescue(ctx, job.ID, n.concludeWith(errLost)); {
		case failure == nil:
			n.metrics.rescues.Inc()
			n.logger.Warn("an attempt was lost with its node", "job", short(job.ID), "attempt", job.Attempts)
		case !errors.Is(failure, store.ErrStale):
			err = errors.Join(err, failure)
		}
	}
	return err
}

// roll returns the folder that has a file for each node that ran jobs in the work folder, and how
// the names of this machine's start.
func (n *Node) roll() (dir, machine string) {
	return filepath.Join(n.config.WorkDir, ".nodes"), n.name[:strings.LastIndexByte(n.name, ':')] + "@"
}

func (n *Node) enrol() error {
	dir, machine := n.roll()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, machine+proc.Host()), nil, 0o600)
}

// sweep kills what the agents of dead nodes have left running. It goes by the roll, since a process
// of another container's live node would look just as abandoned.
func (n *Node) sweep() {
	dir, machine := n.roll()
	entries, _ := os.ReadDir(dir) // with no roll, there is nobody to clear up after
	for _, entry := range entries {
		if host, here := strings.CutPrefix(entry.Name(), machine); here && proc.SweepHost(host) {
			_ = os.Remove(filepath.Join(dir, entry.Name())) // another node may have
		}
	}
}
