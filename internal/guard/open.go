package guard

import (
	"bytes"
	"errors"
	"time"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/interrupt"
	"github.com/modelpin/modelpin/internal/job"
)

// errPassedOn says that the client has had the agent's own answer.
var errPassedOn = errors.New("passed on")

// open serves session/new, load, resume and fork. The client sees the result only once the session is bound.
func (g *guard) open(r request) {
	account := job.Account{
		Launch: g.launch, Agent: g.hello.AgentInfo, Started: time.Now(),
		Requested: engine.Selection{Model: g.Spec.Model, Effort: g.Effort, Mode: g.Mode},
		Resumed:   r.method == acp.MethodLoadSession || r.method == acp.MethodResumeSession,
	}
	line, servers, err := g.harden(r)
	s := &session{}
	if err == nil && account.Resumed {
		s, err = g.reopen(r.session, &account)
	}
	if err != nil {
		g.refuse(r.call, err)
		return
	}
	account.Launch = g.launch.WithServers(servers)
	var opened []byte
	wait := g.send(r.call, line, func(f frame.Frame) error {
		if f.Error != nil {
			g.answer(r.call, f.Line)
			return errPassedOn
		}
		opened = bytes.Clone(f.Line)
		return g.attach(s, r.call, f.Result, &account)
	})
	g.occupy(s, func() {
		switch err := wait(g.work); {
		case err == nil:
			g.bindOpened(s, r.call, opened, account)
		case errors.Is(err, errPassedOn):
		case g.work.Err() != nil:
			g.refuseSession(r.call, account, interrupt.Verdict(g.work))
		default:
			g.refuseSession(r.call, account, err)
		}
	})
}

// reopen returns the session that is to be loaded. One that is open already keeps the client's pin.
func (g *guard) reopen(id string, account *job.Account) (*session, error) {
	s := g.sessions[id]
	switch {
	case id == "":
		return nil, engine.Errorf(engine.JobInvalid, "the request names no one session, so it was not passed on")
	case s == nil:
		s = &session{id: id, refusal: notOpen(id)}
		g.sessions[id] = s
	case s.turn != nil:
		return nil, engine.Errorf(engine.JobInvalid, "the session's turn is still running, so it cannot be loaded again")
	case s.driven != nil:
		account.Requested = s.account.Requested
	}
	return s, nil
}

// attach runs at the result, so that the driver gets every later update. The lock is held.
func (g *guard) attach(s *session, c *call, result []byte, account *job.Account) error {
	proxy := driver.Proxy{Peer: peer{g, s}, Hello: g.hello, Dialect: g.launch.Command.Dialect, StepTimeout: g.stepTimeout()}
	driven, err := proxy.Attach(result, driver.SessionOptions{Resume: s.id, ConfigID: g.ConfigID, Enforced: g.Spec.Enforce})
	if err != nil {
		s.bound, s.refusal = nil, err
		return err
	}
	if other := g.sessions[driven.ID()]; other != nil && other != s && (other.driven != nil || other.busy > 0) {
		// The agent may have reset the first one, and nothing would say so.
		err = broken("a new session", errors.New("it has the id of one that is open already"))
		other.bound, other.refusal = nil, err
		return err
	}
	s.id, s.driven, s.bound, s.refusal = driven.ID(), driven, nil, notOpen(driven.ID())
	account.Agent = g.hello.AgentInfo
	account.Opened(driven)
	_, _ = s.menu() // notes the selector; Bind says why there is none
	s.account, g.sessions[s.id], c.slot = *account, s, g.toClient.reserve(s.id)
	return nil
}

func (g *guard) bindOpened(s *session, c *call, opened []byte, account job.Account) {
	b, err := g.bind(s, c.slot, account.Requested)
	if err == nil {
		if opened, err = b.show(opened); err == nil {
			g.locked(func() { g.answer(c, opened) })
			return
		}
		err = broken("the opening of a session", err)
	}
	g.locked(func() {
		s.bound, s.refusal = nil, err
		if !account.Resumed { // the client never learns its id
			g.forget(s.id)
			g.closeSession(s.id)
		}
	})
	g.refuseSession(c, account, err)
}

func (g *guard) refuseSession(c *call, account job.Account, err error) {
	account.Err = err
	line := g.conclude(c.id, account, nil)
	g.locked(func() { g.answer(c, line) })
}

// closeSession does not wait: an answer to an id of ours that nobody awaits is dropped.
func (g *guard) closeSession(id string) {
	if g.hello.Capabilities.Session.Close {
		g.toAgent.Send(frame.Request(g.ownID(), acp.MethodCloseSession, acp.SessionRequest{SessionID: id}))
	}
}
