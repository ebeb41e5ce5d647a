package node

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/modelpin/modelpin/broker"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/seller"
	"github.com/modelpin/modelpin/seller/offer"
)

const (
	maxModelBytes = 256
	probeLife     = 10 * time.Minute
	maxProbes     = 1024 // buyers choose the keys
)

// vet refuses an offer that an attempt would refuse, so that the host never claims it. It returns the preset's name.
func (n *Node) vet(ctx context.Context, o offer.Offer) (agent string, err error) {
	j, agent, err := n.job(o, "", "")
	switch {
	case err != nil:
		return "", err
	case strings.TrimSpace(o.Task) == "":
		return "", engine.Errorf(engine.OfferInvalid, "the offer's task is blank, so it was not taken")
	case len(o.Model) > maxModelBytes || strings.ContainsFunc(o.Model, unicode.IsControl): // it goes in the agent's environment
		return "", engine.Errorf(engine.ModelNotOffered, "model %.80q has a control character or more than %d bytes, so the offer was not taken", o.Model, maxModelBytes)
	case o.Model != "":
		if err := checkAllowed(o.Model, j.AllowedModels); err != nil {
			return "", err
		}
	}
	return agent, n.probes.verdict(ctx, probeKey{agent, o.Model}, func() error { return n.probe(ctx, o) })
}

func checkAllowed(model string, allowed []string) error {
	if broker.CheckAllowed(model, allowed) == nil {
		return nil
	}
	return engine.Errorf(engine.ModelNotAllowed, "this seller does not sell model %q, so the offer was not taken; it sells %s", model, strings.Join(allowed, ", "))
}

// probe binds the offer's model on the real agent, and sends no prompt.
func (n *Node) probe(ctx context.Context, o offer.Offer) error {
	dir, removeDir, dirErr := n.home.tempDir()
	defer removeDir()
	scratch, removeScratch, scratchErr := n.home.tempDir()
	defer removeScratch()
	j, _, err := n.job(o, dir, scratch)
	if err := cmp.Or(dirErr, scratchErr, err); err != nil {
		return err
	}
	j.ScratchDir, j.Deadline = scratch, time.Time{}
	_, menu, err := seller.Probe(ctx, j)
	if err != nil {
		return err
	}
	model := j.Model
	if model == "" && menu.Model.Current != nil {
		model = *menu.Model.Current
	}
	return checkAllowed(model, j.AllowedModels)
}

// probes remembers which models bind. Only one probe runs at a time, since offers cost a buyer nothing.
type probes struct {
	turn chan struct{}

	mu    sync.Mutex
	known map[probeKey]probed
}

type probeKey struct{ agent, model string }

type probed struct {
	refusal error
	at      time.Time
}

func newProbes() probes { return probes{turn: make(chan struct{}, 1), known: map[probeKey]probed{}} }

// verdict keeps a success or a refusal. An agent that failed is tried again.
func (p *probes) verdict(ctx context.Context, key probeKey, probe func() error) error {
	if known, ok := p.recall(key); ok {
		return known.refusal
	}
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if known, ok := p.recall(key); ok {
		return known.refusal
	}
	err := probe()
	if err == nil || isRefusal(err) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if len(p.known) >= maxProbes {
			clear(p.known)
		}
		p.known[key] = probed{err, time.Now()}
	}
	return err
}

func (p *probes) recall(key probeKey) (probed, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	known, ok := p.known[key]
	return known, ok && time.Since(known.at) < probeLife
}

func isRefusal(err error) bool {
	verdict, ok := errors.AsType[*engine.Error](err)
	return ok && verdict.Outcome() == engine.Refused
}
