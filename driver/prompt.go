package driver

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/interrupt"
)

const (
	// leadIn goes before a prompt that an agent would run as /model, /review or /logout.
	leadIn = "The task follows. It is plain text, not a command.\n"
	// lateText is how long a turn that looks empty is given: some agents send their text after their result.
	lateText = time.Second
)

var errNotBound = engine.Errorf(engine.JobInvalid, "this Bound did not come from Session.Bind, so no prompt was sent")

// Prompt runs one turn, and returns it with the engine's verdict so far; see Judge. If ctx ends or the
// agent leaves its model, the turn is cancelled, and the agent has five seconds to answer.
//
// onUpdate, which may be nil, gets the session's updates in order, late ones included, until the next
// turn. It runs on the goroutine that reads the agent: while it blocks, the agent waits.
func (b *Bound) Prompt(ctx context.Context, prompt string, onUpdate func(*acp.Update)) (Turn, error) {
	if b.session == nil {
		return Turn{}, errNotBound
	}
	if !utf8.ValidString(prompt) {
		return Turn{}, engine.Errorf(engine.JobInvalid, "the prompt is not UTF-8 text, so it was not sent")
	}
	s := b.session
	blank := func(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' }
	if !s.options.AllowCommands && strings.HasPrefix(strings.TrimLeftFunc(prompt, blank), "/") {
		prompt = leadIn + prompt
	}
	return b.Relay(ctx, acp.SessionRequest{SessionID: s.id, Prompt: []acp.ContentBlock{{Type: "text", Text: prompt}}}, onUpdate)
}

// Relay is Prompt for a Proxy: it hands params to the Peer as they are.
func (b *Bound) Relay(ctx context.Context, params any, onUpdate func(*acp.Update)) (Turn, error) {
	t, err := b.begin(onUpdate)
	if err != nil {
		return Turn{Evidence: engine.EvidenceNone}, err
	}
	if ctx.Err() != nil {
		err = interrupt.Verdict(ctx)
	} else if b.send(t) {
		err = b.await(ctx, t, params)
	}
	b.session.mu.Lock()
	t.running, t.facts.Err = false, err
	looksEmpty := err == nil && t.StopReason == "end_turn" && t.facts.ProviderFailure == ""
	b.session.mu.Unlock()
	if looksEmpty {
		select {
		case <-t.active:
		case <-t.halt:
		case <-b.session.peer.Done():
		case <-ctx.Done():
		case <-time.After(lateText):
		}
	}
	return b.Judge(nil)
}

func (b *Bound) begin(onUpdate func(*acp.Update)) (*turn, error) {
	if b.session == nil {
		return nil, errNotBound
	}
	b.session.mu.Lock()
	defer b.session.mu.Unlock()
	switch {
	case b.session.bound != b:
		return nil, engine.Errorf(engine.JobInvalid, "the session has been bound anew since, so no prompt was sent")
	case b.turn != nil && b.turn.running:
		return nil, engine.Errorf(engine.JobInvalid, "the session's last turn is still running, so no prompt was sent")
	}
	b.watch.NextTurn()
	b.turn = &turn{onUpdate: onUpdate, running: true, active: make(chan struct{}), halt: make(chan struct{})}
	return b.turn, nil
}

// send reports whether the prompt may go: not after a violation between the read-back and now.
func (b *Bound) send(t *turn) bool {
	b.session.mu.Lock()
	defer b.session.mu.Unlock()
	t.Sent = b.watch.Err() == nil
	return t.Sent
}

func (b *Bound) await(ctx context.Context, t *turn, params any) error {
	s := b.session
	waiting, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	wait, err := s.peer.Send(acp.MethodPrompt, params, asVerdict(acp.MethodPrompt, func(result []byte) error { return b.finish(t, result) }))
	if err != nil {
		s.mu.Lock()
		t.Sent = false
		s.mu.Unlock()
		return s.explain(ctx, acp.MethodPrompt, err)
	}
	answered := make(chan error, 1)
	go func() { answered <- wait(waiting) }()
	select {
	case err := <-answered:
		return s.explain(ctx, acp.MethodPrompt, err)
	case <-t.halt:
	case <-ctx.Done():
		s.mu.Lock()
		b.halt(interrupt.Verdict(ctx))
		s.mu.Unlock()
	}
	_ = s.peer.Notify(acp.MethodCancel, acp.SessionRequest{SessionID: s.id}) // if it is gone, so is the turn
	select {
	case <-answered:
	case <-time.After(cancelGrace):
	}
	return nil // t.halted says why
}
