// Package node is a seller node: it takes signed offers and awards over HTTP, runs each awarded job
// to one final receipt, and loses none to a crash. Relays, payment and git stay with its host.
package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/seller/offer"
)

// leaseTerm is how long an attempt may be silent before it counts as lost.
const leaseTerm = 10 * time.Second

// Node is a seller node with its database open.
type Node struct {
	config  Config
	key     *offer.Key // may be nil
	name    string
	home    home
	logger  *slog.Logger
	store   *store.Store
	metrics *metrics
	probes  probes

	now  func() time.Time // by which offers expire
	term time.Duration    // of a lease
	beat time.Duration    // between renewals, and between looks for lost attempts

	draining chan struct{} // closed once no more jobs are taken
	running  sync.Map      // the store.Lease of each attempt in hand
}

// Open opens the database of a config that has passed Check. Key may be nil.
func Open(ctx context.Context, config Config, key *offer.Key, logger *slog.Logger) (*Node, error) {
	machine, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	n := &Node{
		config: config, key: key, name: fmt.Sprintf("%s:%d", machine, os.Getpid()), logger: logger,
		home:   home{filepath.Join(config.WorkDir, ".nodes"), machine + "@"},
		probes: newProbes(), now: time.Now, term: leaseTerm, beat: leaseTerm / 20, draining: make(chan struct{}),
	}
	if n.store, err = store.Open(ctx, config.DB, slog.New(newQuiet(logger))); err != nil {
		return nil, err
	}
	if err := n.home.make(); err != nil {
		return nil, errors.Join(fmt.Errorf("the folder for jobs cannot be used: %w", err), n.Close())
	}
	n.metrics = newMetrics(n)
	return n, nil
}

// Close closes the database, once Serve has returned.
func (n *Node) Close() error { return n.store.Close() }

// Serve answers on listener and runs jobs until ctx ends. Running jobs then have the grace period,
// or until hurry ends; those still running go back in the queue.
func (n *Node) Serve(ctx, hurry context.Context, listener net.Listener) error {
	defer func() { _ = listener.Close() }() // the server has closed it, unless that never started
	n.home.sweep()
	ctx, drain := context.WithCancel(ctx)
	defer drain()
	jobs, interrupt := context.WithCancelCause(context.WithoutCancel(ctx))
	defer interrupt(nil)
	stopped, err := n.store.Work(ctx, n.config.Slots, func(ticket store.Ticket) {
		if ctx.Err() == nil {
			n.attempt(jobs, ticket)
		}
	})
	if errors.Is(err, context.Canceled) { // stopped as it started
		return nil
	} else if err != nil {
		return fmt.Errorf("the queue cannot start: %w", err)
	}
	requests, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	server := &http.Server{
		Handler: n.handler(), BaseContext: func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(n.logger.Handler(), slog.LevelWarn),
	}
	var background sync.WaitGroup
	var serveErr error
	background.Go(func() {
		defer drain()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			serveErr = err
		}
	})
	background.Go(func() { n.watch(ctx) })
	n.announce(listener.Addr())

	<-ctx.Done()
	close(n.draining)
	n.logger.Info("stopping: no more jobs are taken", "grace", n.config.Grace.Duration)
	select {
	case <-stopped:
	case <-hurry.Done():
	case <-time.After(n.config.Grace.Duration):
	}
	interrupt(engine.Errorf(engine.Interrupted, "the node was stopped before the job had finished"))
	<-stopped

	hangUp()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if server.Shutdown(last) != nil {
		_ = server.Close() // on a client that has stalled
	}
	background.Wait()
	return serveErr
}

func (n *Node) announce(address net.Addr) {
	for _, agent := range n.config.Agents {
		n.logger.Info("selling", "agent", agent.Name, "profile", cmp.Or(agent.Profile, agent.Name))
		if len(agent.Launcher) == 0 {
			n.logger.Warn("this agent has no launcher, so a buyer's task runs as this user and can read the node's keys; "+
				"give it one in the config, such as bubblewrap", "agent", agent.Name, "permissions", n.config.Permissions.Permissions)
		}
	}
	if n.config.Token == "" {
		n.logger.Warn(TokenVariable + " is not set, so any process on this machine can use the node, a buyer's task included")
	}
	n.logger.Info("listening", "url", "http://"+address.String(), "slots", n.config.Slots,
		"enforce", n.config.Enforce, "seller", cmp.Or(n.key.PubKey(), "(no key: receipts are not signed)"))
}

// short is an id as people see it.
func short(id string) string { return id[:min(len(id), 12)] }
