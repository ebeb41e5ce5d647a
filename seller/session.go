package seller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/broker"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/secret"
)

// lateText is how long Session.Prompt waits for text and reports that follow an agent's result.
const lateText = 50 * time.Millisecond

// Session is a conversation with an agent that is bound to the job's model. It ends with its Runner.
type Session struct {
	runner  *Runner
	secrets *secret.Set
	output  *output
	driven  *driver.Session
	resume  string

	mu sync.Mutex
	// common holds the fields that all the session's receipts share.
	common Receipt
	menu   driver.Menu
	bound  *driver.Bound // nil until it is bound
	// The models that the agent has reported since the latest turn began, and the violation, as far as a receipt has them.
	reported  []string
	violation error
}

func (r *Runner) newSession(host *host, secrets *secret.Set, dialect driver.Dialect, resume string) *Session {
	s := &Session{runner: r, secrets: secrets, output: newOutput(host, secrets), resume: resume, common: r.blankReceipt()}
	s.common.LeftOut = dialect.LeftOut
	return s
}

// ID returns the agent's id for the session, for Job.Resume.
func (s *Session) ID() string { return s.driven.ID() }

// Prompt runs one turn, and always returns its receipt. The error is nil only if the turn completed;
// otherwise it is an *engine.Error with the receipt's code. If ctx ends, the turn is cancelled and the session goes on.
//
// The receipt also has what the gateway and the agent said since the job's last receipt, but only this turn's own
// requests and reports are evidence for it. After a violation the session takes no further prompt.
// If the agent ignores a cancel, the whole job is stopped.
func (s *Session) Prompt(ctx context.Context, prompt ...acp.Content) (Receipt, error) {
	r := s.runner
	r.busy.Lock()
	defer r.busy.Unlock()
	ctx, release := r.within(ctx)
	defer release()
	t := s.prompt(ctx, prompt)
	if t.Sent {
		select {
		case <-time.After(lateText):
		case <-ctx.Done():
		}
	}
	receipt, err := s.conclude(t)
	if t.Sent && errors.Is(t.bound.Err(), engine.SessionEnded) {
		// The turn may still be spending, and its requests would pass for those of another session's turn.
		r.stop(t.bound.Err())
	}
	return receipt, err
}

func (s *Session) options() driver.SessionOptions {
	j := s.runner.job
	return driver.SessionOptions{
		Dir: j.Dir, Resume: s.resume, MCPServers: j.MCPServers, ConfigID: j.ConfigID, AllowCommands: j.AllowCommands, Enforced: j.Enforce,
		Permissions: j.Permissions, OnPermission: j.OnPermission, OnDecision: s.output.decided, FailOnDenied: j.FailOnDenied,
		Allows: func(model string) bool { return broker.CheckAllowed(model, j.AllowedModels) == nil },
	}
}

func (s *Session) open(ctx context.Context) error {
	driven, err := s.runner.agent.NewSession(ctx, s.options())
	if err != nil {
		return err
	}
	s.opened(driven, s.runner.hello())
	s.output.host.event(Event{Type: EventSession, Text: driven.ID()})
	bound, err := s.bind(ctx, s.common.Requested)
	if err == nil {
		s.output.host.event(Event{Type: EventBound, Text: bound.Model})
	}
	return err
}

// opened notes a session that the agent has opened, and what it offers before anything is written.
func (s *Session) opened(driven *driver.Session, agent acp.Implementation) {
	menu, _ := driven.Menu() // Bind says why there is no selector, if that matters
	s.mu.Lock()
	s.driven, s.menu = driven, menu
	s.common.Agent = AgentInfo{string(agent.Name), string(agent.Version)}
	s.common.SessionID, s.common.Resumed, s.common.Offered = driven.ID(), s.resume != "", driver.Offered(menu.Model)
	s.mu.Unlock()
	r := s.runner
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions = append(r.sessions, s)
}

// bind puts the session on want, and returns what the agent read back.
func (s *Session) bind(ctx context.Context, want engine.Selection) (engine.Selection, error) {
	r := s.runner
	r.keep(s.takeUnreported()) // a new binding has a new watch
	s.mu.Lock()
	s.bound, s.reported, s.violation = nil, nil, nil
	s.common.Requested.Model, s.common.Requested.Effort = want.Model, want.Effort
	s.common.Bound = engine.Selection{Mode: s.common.Bound.Mode}
	s.mu.Unlock()

	if err := broker.CheckAllowed(want.Model, r.job.AllowedModels); want.Model != "" && err != nil {
		return engine.Selection{}, err
	}
	bound, err := s.driven.Bind(ctx, want)
	if err != nil {
		return engine.Selection{}, err
	}
	readBack := bound.Selection()
	turn, _ := bound.Judge(nil) // there has been no turn, so the verdict says nothing
	after, _ := s.driven.Menu()
	s.mu.Lock()
	s.bound, s.menu.Effort, s.common.SelfListed = bound, after.Effort, turn.SelfListed
	if s.common.Bound.Model, s.common.Bound.Effort = readBack.Model, readBack.Effort; want.Mode != "" {
		s.common.Bound.Mode = readBack.Mode
	}
	s.mu.Unlock()
	if want.Model == "" {
		return readBack, r.checkAgentsOwn(readBack.Model)
	}
	if r.gateway != nil && r.job.Model != "" {
		r.gateway.Permit(bound.Wire()) // only now is it known whether model[effort] was split
	}
	return readBack, nil
}

// checkAgentsOwn refuses the model that an agent starts on, in a job that names none, unless it is an allowed one.
func (r *Runner) checkAgentsOwn(model string) error {
	if err := broker.CheckAllowed(model, r.job.AllowedModels); err != nil {
		return err
	}
	if r.job.Enforce && len(r.job.ownModels()) > 0 && !r.command.Dialect.Wire(model).Known() {
		return wireUnknown(model)
	}
	return r.checkPrice(model)
}

// turn is a prompt that has had its answer, or was not sent, and has no receipt yet.
type turn struct {
	driver.Turn
	err                error // why it was not sent
	bound              *driver.Bound
	mode               string          // that was requested when it began
	window             *gateway.Window // nil without a gateway
	prompted, answered time.Time
}

func (s *Session) prompt(ctx context.Context, prompt []acp.Content) turn {
	s.mu.Lock()
	violation := s.violation
	s.mu.Unlock()
	if violation != nil {
		return turn{err: violation}
	}
	if err := checkPrompt(prompt); err != nil {
		return turn{err: err}
	}
	return s.runTurn(ctx, func(ctx context.Context, bound *driver.Bound) (driver.Turn, error) {
		return bound.PromptContent(ctx, prompt, s.output.update)
	})
}

// runTurn has send run a turn, while the gateway keeps that turn's requests apart from all others.
func (s *Session) runTurn(ctx context.Context, send func(context.Context, *driver.Bound) (driver.Turn, error)) turn {
	earlier := s.takeUnreported()
	s.mu.Lock()
	t := turn{bound: s.bound, mode: s.common.Requested.Mode, prompted: time.Now()}
	s.reported = nil
	s.mu.Unlock()
	ctx, window, done := s.runner.watchTurn(ctx)
	defer done()
	t.window = window
	t.Turn, t.err = send(ctx, t.bound)
	t.Reported, t.answered = earlier.models, time.Now()
	return t
}

// unreported is what the watch has seen and no receipt has yet.
type unreported struct {
	models    []string
	violation error
}

func (u *unreported) add(more unreported) {
	const maxModels = 64
	for _, model := range more.models {
		if len(u.models) < maxModels && !slices.Contains(u.models, model) {
			u.models = append(u.models, model)
		}
	}
	if u.violation == nil {
		u.violation = more.violation
	}
}

// takeUnreported returns what the watch has seen since the session's last receipt.
func (s *Session) takeUnreported() (u unreported) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bound == nil {
		return u
	}
	turn, _ := s.bound.Judge(nil) // only its reports are needed
	u.models = slices.DeleteFunc(slices.Clone(turn.Reported), func(model string) bool { return slices.Contains(s.reported, model) })
	s.reported = turn.Reported
	if err := s.bound.Err(); s.violation == nil && verdictOf(err).Outcome() != engine.Refused {
		u.violation = err
	}
	return u
}

// keep holds u for the closing receipt.
func (r *Runner) keep(u unreported) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leftover.add(u)
}
