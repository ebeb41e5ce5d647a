package node

import (
	"context"
	"errors"
	"time"

	"github.com/modelpin/modelpin/internal/node/store"
)

// watch clears up after dead nodes until ctx ends. Every node does, so none has to be the leader.
func (n *Node) watch(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * n.beat):
		}
		n.home.sweep()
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
