package guard

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/interrupt"
	"github.com/modelpin/modelpin/internal/job"
)

// turn is a prompt of the client's that has had no answer yet. The lock guards it.
type turn struct {
	request
	gone      func() // says that the prompt has been sent, or never will be
	answer    []byte // the agent's
	reply     *job.Reply
	cancelled bool     // by us
	after     []func() // what has been put off until it ends
}

// prompt hands the client's frame to the driver, which alone can send it. The lock is held.
func (g *guard) prompt(r request) {
	s := g.sessions[r.session]
	switch {
	case s == nil:
		g.refusePrompt(r.call, job.Account{Launch: g.launch}, notOpen(r.session))
		return
	case s.turn != nil:
		g.refusePrompt(r.call, s.account, engine.Errorf(engine.JobInvalid, "the session's last turn is still running, so no prompt was sent"))
		return
	case s.bound == nil:
		g.refusePrompt(r.call, s.account, s.refusal)
		return
	}
	gone := make(chan struct{})
	t := &turn{request: r, gone: sync.OnceFunc(func() { close(gone) })}
	bound, account := s.bound, s.account
	s.turn = t
	g.tasks.Go(func() { g.runTurn(s, t, bound, account) })
	g.mu.Unlock()
	<-gone // or the client's next frame, which may be its cancel, would overtake the prompt
	g.mu.Lock()
}

// refusePrompt leaves a receipt, as every prompt does. The lock is held.
func (g *guard) refusePrompt(c *call, account job.Account, err error) {
	account.Started, account.Err = time.Now(), err
	g.tasks.Go(func() {
		line := g.conclude(c.id, account, nil)
		g.locked(func() { g.answer(c, line) })
	})
}

func (g *guard) runTurn(s *session, t *turn, bound *driver.Bound, account job.Account) {
	ctx, release := g.untilAnswered(t)
	defer release()
	account.Reply = job.NewReply(account.Launch.Secrets, nil)
	if g.OnReceipt != nil {
		g.locked(func() { t.reply = account.Reply })
	}
	before := g.launch.Report()
	account.Started = time.Now()
	account.Prompted = account.Started
	relayed, err := bound.Relay(ctx, t, t.gather)
	account.Answered = time.Now()
	t.gone()

	var answer []byte
	g.locked(func() { answer, t.take, t.reply = t.answer, nil, nil })
	account.Reply.End()
	if account.Judge(bound, before); !relayed.Sent {
		account.Err = notSent(err)
	}
	if before != nil {
		account.Gateway = new(account.Gateway.Since(*before))
	}
	line := g.conclude(t.id, account, answer)
	g.locked(func() {
		s.turn = nil
		g.answer(t.call, line)
		for _, do := range t.after {
			do()
		}
	})
	if relayed.Sent && answer == nil && account.Err != nil {
		g.end(account.Err) // it has ignored our cancel, and may still be spending
	}
}

// untilAnswered returns a context that ends with our work, unless the agent's answer came first:
// an agent that answers and exits has finished its turn.
func (g *guard) untilAnswered(t *turn) (context.Context, func() bool) {
	if g.work.Err() != nil {
		return g.work, func() bool { return false }
	}
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(g.work))
	return ctx, context.AfterFunc(g.work, func() {
		g.locked(func() {
			if t.answer == nil {
				cancel(context.Cause(g.work))
			}
		})
	})
}

// sendPrompt is the driver's sending of the prompt. The lock is held.
func (g *guard) sendPrompt(t *turn, onResult func([]byte) error) (wait func(context.Context) error) {
	defer t.gone()
	line := t.line
	t.line, t.params = nil, nil // they may be large, and belong to the client's reader
	return g.send(t.call, line, func(f frame.Frame) error {
		t.answer, t.slot = bytes.Clone(f.Line), g.toClient.reserve(t.session)
		err := result(f, onResult)
		if g.work.Err() != nil { // too late to complete the turn
			return interrupt.Verdict(g.work)
		}
		return err
	})
}

// gather runs with the lock held.
func (t *turn) gather(update *acp.Update) {
	if t.reply != nil && update.Kind == acp.UpdateMessage {
		t.reply.Add(update.Text)
	}
}

// notSent adds the remedy to a violation that came between turns.
func notSent(err error) error {
	for _, code := range []engine.Code{engine.ModelChanged, engine.EffortChanged} {
		if errors.Is(err, code) {
			return engine.Errorf(code, "%w, so no prompt was sent; choose the model again to bind it anew", err)
		}
	}
	return err
}
