package node

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/seller"
	"github.com/modelpin/modelpin/seller/offer"
)

// attempt runs a job once, in a new folder, and stores how that ended.
func (n *Node) attempt(ctx context.Context, ticket store.Ticket) {
	dir := filepath.Join(n.config.WorkDir, short(ticket.ID)+"-"+rand.Text()[:8])
	began := time.Now()
	record, lease, err := n.store.Begin(ctx, ticket, n.term, n.name, dir)
	if err != nil {
		if !errors.Is(err, store.ErrStale) {
			n.logger.Error("an attempt cannot begin, and the job stays queued", "job", short(ticket.ID), "error", err)
		}
		return
	}
	n.running.Store(lease, nil)
	defer n.running.Delete(lease)

	running, keeper := n.keep(ctx, lease, began)
	receipt := n.run(running, record, dir, keeper.event)
	events := keeper.stop()
	_ = os.Remove(dir) // only if it is empty: the host delivers from it
	n.metrics.attempted(receipt.Outcome, time.Since(began))
	n.end(ctx, lease, events, receipt)
}

// run takes the job from its signed events, which it verifies again.
func (n *Node) run(ctx context.Context, record store.Record, dir string, onEvent func(seller.Event)) seller.Receipt {
	o, _, err := n.reread(record)
	if err == nil {
		_, err = offer.Verify(record.Offer, n.now(), n.key.PubKey())
	}
	if err != nil {
		return unrun(o, err)
	}
	scratch, removeScratch, scratchErr := n.home.tempDir()
	defer removeScratch()
	j, agent, err := n.job(o, dir, scratch)
	if err != nil {
		return unrun(o, err)
	}
	if err := errors.Join(scratchErr, os.Mkdir(dir, 0o700)); err != nil {
		n.logger.Error("an attempt has no folder", "job", short(o.ID), "error", err)
		return unrun(o, engine.Errorf(engine.Interrupted, "the node could not make a folder for the job"))
	}
	ctx, cancel := context.WithDeadline(ctx, j.Deadline)
	defer cancel()
	facts := facts{offer: o, record: record, agent: agent, dir: dir}
	if err := n.hook(ctx, "before", n.config.Before, facts); err != nil {
		return unrun(o, err)
	}
	j.OnEvent = onEvent
	j.ScratchDir = scratch
	receipt, _ := seller.Run(ctx, j)

	facts.receipt = &receipt
	err = n.hook(ctx, "after", n.config.After, facts)
	if err != nil && receipt.Outcome == engine.Completed {
		failed := unrun(o, err)
		receipt.Outcome, receipt.Code, receipt.Message = failed.Outcome, failed.Code, failed.Message
	}
	return receipt
}

func unrun(o offer.Offer, err error) seller.Receipt {
	return seller.NewReceipt(engine.Selection{Model: o.Model}, err)
}

// end waits out a database that is down, since the work is paid for. Once ctx ends, it leaves the job to a rescue.
func (n *Node) end(ctx context.Context, lease store.Lease, events []store.Event, receipt seller.Receipt) {
	logger := n.logger.With("job", short(lease.ID), "attempt", lease.Attempt)
	for {
		err := n.store.End(ctx, lease, events, func(record store.Record) (store.Ending, error) { return n.conclude(record, receipt) })
		if err == nil {
			logger.Info("attempt ended", "outcome", receipt.Outcome, "code", string(receipt.Code))
			return
		}
		if errors.Is(err, store.ErrStale) {
			logger.Warn("the job has gone on without this attempt, whose receipt is dropped")
			return
		}
		logger.Error("the attempt's end cannot be stored yet", "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(2 * n.beat):
		}
	}
}
