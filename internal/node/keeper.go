package node

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/seller"
)

// The most progress that is kept of one attempt. The receipt has the reply.
const (
	maxEvents     = 1000
	maxEventBytes = 1 << 20
)

// keeper holds an attempt's lease and stores its progress. It halts the attempt when the job is
// cancelled, and when the lease runs out, since another node may then start the next.
type keeper struct {
	*Node
	lease store.Lease
	halt  context.CancelCauseFunc
	lapse *time.Timer
	quit  chan struct{}
	beats sync.WaitGroup

	storing sync.Mutex // keeps events in order

	mu           sync.Mutex
	pending      []store.Event
	text         []byte // follows pending
	count, bytes int
}

// keep returns the context of an attempt whose lease was asked for at began.
func (n *Node) keep(ctx context.Context, lease store.Lease, began time.Time) (context.Context, *keeper) {
	ctx, halt := context.WithCancelCause(ctx)
	k := &keeper{Node: n, lease: lease, halt: halt, quit: make(chan struct{})}
	k.lapse = time.AfterFunc(lease.Term-time.Since(began), func() { halt(errLost) })
	k.beats.Go(func() {
		for {
			select {
			case <-k.quit:
				return
			case <-time.After(n.beat):
				k.renew(false)
			}
		}
	})
	return ctx, k
}

// stop returns the events that are not stored yet.
func (k *keeper) stop() []store.Event {
	close(k.quit)
	k.beats.Wait()
	k.lapse.Stop()
	k.halt(nil)
	return k.take()
}

// event is the job's OnEvent. No prompt goes before the database knows that it will, and that the job is still ours.
func (k *keeper) event(event seller.Event) {
	k.add(event)
	if event.Type == seller.EventBound && !k.renew(true) {
		k.halt(errLost)
	}
}

func (k *keeper) add(event seller.Event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	full := func() bool { return k.count > maxEvents || k.bytes > maxEventBytes }
	if full() {
		return
	}
	if k.bytes += len(event.Text); event.Type != seller.EventText || len(k.text) == 0 {
		k.count++
	}
	switch {
	case full():
		k.push(store.Event{Type: "truncated"})
	case event.Type == seller.EventText:
		k.text = append(k.text, event.Text...)
	default:
		k.push(store.Event{Type: string(event.Type), Text: event.Text})
	}
}

// push ends the run of text, and adds events after it.
func (k *keeper) push(events ...store.Event) {
	if len(k.text) > 0 {
		k.pending, k.text = append(k.pending, store.Event{Type: string(seller.EventText), Text: string(k.text)}), nil
	}
	k.pending = append(k.pending, events...)
}

func (k *keeper) take() (events []store.Event) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.push()
	events, k.pending = k.pending, nil
	return events
}

func (k *keeper) renew(prompted bool) (ok bool) {
	k.storing.Lock()
	defer k.storing.Unlock()
	asked, events := time.Now(), k.take()
	cancelled, err := k.store.Renew(context.Background(), k.lease, store.Progress{Events: events, Prompted: prompted})
	switch {
	case errors.Is(err, store.ErrStale):
		k.halt(errLost)
	case err != nil:
		k.logger.Warn("a lease cannot be renewed", "job", short(k.lease.ID), "error", err)
		k.mu.Lock()
		defer k.mu.Unlock()
		k.pending = append(events, k.pending...)
	case cancelled:
		k.halt(errCancelled)
	default:
		k.lapse.Reset(k.lease.Term - time.Since(asked))
	}
	return err == nil
}
