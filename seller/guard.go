package seller

import (
	"cmp"
	"context"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/guard"
	"github.com/modelpin/modelpin/internal/inside"
)

// Guard runs a job whose frames another ACP client writes: it serves that client on in and out, as its agent.
// Each session is bound, watched and judged as one of [Runner.Open] is. The client chooses the prompts, the
// sessions and the permissions, so the Job's fields for those have no effect, nor have Output, OnEvent and OnUpdate.
//
// onReceipt, which may be nil, gets the receipt of each prompt and of each refused session, one at a time, and last
// a closing receipt if anything is in no other. If it returns an error, no further turn runs.
//
// Guard returns when either side goes away or ctx ends, and leaves no process of the agent behind.
// The error is nil if it was the client that went. A read of in may be left pending.
func Guard(ctx context.Context, job Job, in io.Reader, out io.Writer, onReceipt func(Receipt) error) error {
	if !job.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, job.Deadline)
		defer cancel()
	}
	job.AllowCommands, job.Resume, job.FailOnDenied, job.OnEvent = true, "", false, nil
	job.Permissions = driver.PermitAll // the client decides, so the profile must take no tool away
	g := &guarded{onReceipt: onReceipt}
	err := guard.Run(ctx, func(ctx context.Context) guard.Job {
		g.Runner = newRunner(ctx, job)
		return g
	}, in, out)
	closing, _ := g.Close()
	if closing.Closing = true; closing.holdsNews(g.violationTold.Load()) {
		if unwritten := g.record(closing); err == nil && unwritten != nil {
			return g.explain(unwritten)
		}
	}
	return err
}

// holdsNews reports whether a closing receipt says anything that the earlier ones do not.
func (r Receipt) holdsNews(violationTold bool) bool {
	return r.Outcome == engine.Violated && !violationTold || r.Usage != Usage{} || r.Spend.USD > 0 ||
		len(r.Observed)+len(r.Gateway.RefusedRoutes)+len(r.Sandbox.Hosts) > 0
}

// guarded is a Runner as the guard uses it.
type guarded struct {
	*Runner
	onReceipt     func(Receipt) error
	receipts      sync.Mutex
	violationTold atomic.Bool // a receipt has the violation that stopped the whole job
}

func (g *guarded) Context() context.Context { return g.ctx }

func (g *guarded) Explain(err error) *engine.Error { return g.explain(err) }

func (g *guarded) Settings() guard.Settings {
	return guard.Settings{
		Pinned:   engine.Selection{Model: g.job.Model, Effort: g.job.Effort, Mode: g.job.Mode},
		Enforced: g.job.Enforce, EffortInModel: g.command.Dialect.EffortInModel, StepTimeout: g.job.StartTimeout, Logger: g.logger,
	}
}

func (g *guarded) Start() (inside.Process, error) {
	if g.job.Model == "" && (g.job.Enforce || g.job.WireModel != "") {
		return nil, engine.Errorf(engine.JobInvalid, "the gateway and Job.WireModel hold for every session of the agent, so they need Job.Model")
	}
	if err := g.prepare(); err != nil {
		return nil, err
	}
	return g.startProcess(g.command.Args, g.command.Dir, g.command.Env)
}

func (g *guarded) NewSession(opening guard.Opening) (guard.Session, []byte, error) {
	dialect, err := g.dialectIn(cmp.Or(opening.Dir, g.job.Dir))
	secrets := g.secrets.Clone()
	addServerSecrets(secrets, opening.Servers)
	s := g.newSession(newHost(g.Runner, Job{}), secrets, dialect, opening.Resume)
	s.common.Requested, s.common.Resumed = opening.Want, opening.Resume != ""
	s.common.Agent = AgentInfo{string(opening.Hello.AgentInfo.Name), string(opening.Hello.AgentInfo.Version)}
	if err == nil && len(dialect.LeftOut) > 0 {
		g.logger.Warn(g.reword(leftOutNotice(dialect.LeftOut)))
	}
	return guardedSession{g, s, opening.Hello}, dialect.SessionMeta, err
}

// dialectIn returns the dialect for a session in dir, whose hardening may hold that folder's instructions and rules.
func (g *guarded) dialectIn(dir string) (driver.Dialect, error) {
	if err := g.checkInSandbox(dir); err != nil || g.command.Dialect.SessionMeta == nil {
		return g.command.Dialect, err
	}
	request := g.request
	if request.Dir = dir; request.Gateway != nil {
		request.Gateway = new(*request.Gateway) // planning writes to it
	}
	command, err := g.job.Agent.Plan(request)
	return command.Dialect, err
}

// record hands a receipt to the host. If that fails, it stops the job and says why.
func (g *guarded) record(receipt Receipt) error {
	if receipt.Outcome == engine.Violated && g.ctx.Err() != nil {
		g.violationTold.Store(true)
	}
	if g.onReceipt == nil {
		return nil
	}
	g.receipts.Lock()
	defer g.receipts.Unlock()
	if err := g.onReceipt(receipt); err != nil {
		err = engine.Errorf(engine.OutputFailed, "a receipt cannot be written, so no more turns are run: %w", err)
		g.stop(err)
		return err
	}
	return nil
}

// guardedSession is a Session as the guard uses it.
type guardedSession struct {
	job *guarded
	*Session
	hello acp.InitializeResult
}

func (s guardedSession) Attach(peer driver.Peer, result []byte) (*driver.Session, error) {
	proxy := driver.Proxy{Peer: peer, Hello: s.hello, Dialect: s.job.command.Dialect, StepTimeout: s.job.job.StartTimeout}
	driven, err := proxy.Attach(result, s.options())
	if err == nil {
		s.opened(driven, s.hello.AgentInfo)
	}
	return driven, err
}

func (s guardedSession) Bind(ctx context.Context, want engine.Selection) (engine.Selection, error) {
	return s.bind(ctx, want)
}

func (s guardedSession) Requested() engine.Selection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.common.Requested
}

func (s guardedSession) ModeWritten(requested, readBack string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.common.Requested.Mode, s.common.Bound.Mode = requested, readBack
}

func (s guardedSession) Relay(ctx context.Context, params any, answered func()) guard.Verdict {
	// Between turns an agent may replay its history, so only a turn's own text is kept.
	var over atomic.Bool
	t := s.runTurn(ctx, func(ctx context.Context, bound *driver.Bound) (driver.Turn, error) {
		return bound.Relay(ctx, params, func(update *acp.Update) {
			if s.job.onReceipt != nil && !over.Load() {
				s.output.update(update)
			}
		})
	})
	answered()
	over.Store(true)
	if verdict := verdictOf(t.err); !t.Sent && verdict.Outcome() == engine.Violated && s.job.ctx.Err() == nil {
		t.err = engine.Errorf(verdict.Code, "%w, so no prompt was sent; choose the model again to bind it anew", t.err)
	}
	return s.verdict(s.conclude(t))
}

func (s guardedSession) Refuse(err error) guard.Verdict {
	return s.verdict(s.concludeUnprompted(err, nil))
}

func (s guardedSession) verdict(receipt Receipt, err error) guard.Verdict {
	if unwritten := s.job.record(receipt); unwritten != nil && receipt.PromptSent && receipt.Outcome != engine.Violated {
		err = s.job.explain(unwritten)
	}
	verdict := guard.Verdict{Sent: receipt.PromptSent, Unconfirmed: s.job.job.Enforce && receipt.Evidence != engine.EvidenceEnforced ||
		receipt.SelfListed && receipt.Evidence == engine.EvidenceBound}
	if err != nil {
		verdict.Err = verdictOf(err)
	}
	return verdict
}

func (s guardedSession) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.bound == nil {
		return nil
	}
	return s.bound.Err()
}

func (s guardedSession) Close() {
	r := s.runner
	r.keep(s.takeUnreported())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions = slices.DeleteFunc(r.sessions, func(other *Session) bool { return other == s.Session })
}
