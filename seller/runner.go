package seller

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/exp/slog"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/agents"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/inside"
	"github.com/modelpin/modelpin/internal/sandbox"
	"github.com/modelpin/modelpin/internal/secret"
)

// Runner owns a running job: its sandbox, its gateway, its agent's processes and its temporary files.
// Its methods, and those of its sessions, are safe for concurrent use. They run one at a time, since the
// gateway could not tell the requests of two turns apart.
type Runner struct {
	job      Job
	switches inside.Switches
	started  time.Time
	secrets  *secret.Set
	logger   *slog.Logger // hides the secrets, and is never nil
	host     *host

	// ctx ends when nothing more may be bound or prompted: at the deadline, at a violation or a limit, or on Close.
	ctx  context.Context
	stop context.CancelCauseFunc

	// These are set while the job starts.
	request agents.Request
	command driver.Command
	scratch string
	gateway *gateway.Gateway // nil unless the job is enforced
	box     *sandbox.Box     // nil unless it is sandboxed
	agent   *driver.Agent    // nil where a guarded client speaks to the agent

	busy     sync.Mutex // held by Open, by Prompt and while the job shuts down
	shutOnce sync.Once
	keyShown atomic.Bool // a guarded client has handed the agent a key that the gateway holds
	closing  func() (Receipt, error)

	mu         sync.Mutex
	sessions   []*Session
	latest     *Session                                    // the one that Open was last asked for
	outside    *gateway.Window                             // the requests since the last turn
	turns      map[*gateway.Window]context.CancelCauseFunc // those that are running behind the gateway
	failure    error                                       // why the job did not start, or the latest session did not open
	leftover   unreported                                  // of sessions that are gone
	lastFrames error                                       // why the agent's last frames could not be read
	prompted   bool                                        // a prompt has been sent
	timed      bool                                        // a receipt has counted the time that the start took
}

// Start starts a job's agent, with the gateway and the sandbox that the job asks for, and shakes hands with it.
// It uses neither Job.Prompt nor Job.Attachments. When ctx ends, so does the job.
//
// The Runner is never nil. After an error nothing of it is running, and Close returns the receipt of that error.
func Start(ctx context.Context, job Job) (*Runner, error) {
	r := newRunner(ctx, job)
	if err := r.start(); err != nil {
		_, err = r.Close()
		return r, err
	}
	context.AfterFunc(r.ctx, r.shutDown) // an agent can spend between turns too
	return r, nil
}

func newRunner(ctx context.Context, job Job) *Runner {
	job.Enforce = job.Enforce || job.Sandbox || job.BudgetUSD != 0 || job.MaxRequests != 0 || job.BeforeRequest != nil
	r := &Runner{job: job, switches: inside.Of(job.Agent), started: time.Now(), secrets: &secret.Set{}}
	r.logger, r.turns = r.secrets.Logger(job.Logger), map[*gateway.Window]context.CancelCauseFunc{}
	release := func() {}
	if !job.Deadline.IsZero() {
		ctx, release = context.WithDeadline(ctx, job.Deadline)
	}
	r.ctx, r.stop = context.WithCancelCause(ctx)
	r.host = newHost(r, job)
	r.closing = sync.OnceValues(func() (Receipt, error) {
		defer release()
		defer r.stop(engine.Errorf(engine.SessionEnded, "the job has been closed, so no prompt was sent"))
		return r.closingReceipt()
	})
	return r
}

func (r *Runner) start() error {
	err := r.prepare()
	if err == nil {
		r.host.event(Event{Type: EventStarting, Text: cmp.Or(r.job.Agent.Name, "generic")})
		if leftOut := r.command.Dialect.LeftOut; len(leftOut) > 0 {
			r.host.event(Event{Type: EventNotice, Text: leftOutNotice(leftOut)})
		}
		switches := r.switches
		switches.Start, r.command.Idle = r.startProcess, r.host.flush
		r.agent, err = driver.Start(r.ctx, inside.New(r.command, switches))
	}
	r.failure = err
	return err
}

// startProcess starts the agent's command, in the sandbox if the job has one.
func (r *Runner) startProcess(args []string, dir string, env []string) (process inside.Process, err error) {
	if r.job.Sandbox {
		process, err = r.startInSandbox(args, env)
	} else {
		process, err = r.switches.StartAgent(args, dir, env)
	}
	if errors.Is(err, engine.AgentNotFound) && r.job.Agent.Install != "" {
		err = engine.Errorf(engine.AgentNotFound, "%w; install it with: %s", err, r.job.Agent.Install)
	}
	return process, err
}

// Open opens a session, and returns it only once it is bound to the job's model, effort and mode.
// The first session goes on with Job.Resume, if that is set. Any other is new.
func (r *Runner) Open(ctx context.Context) (*Session, error) {
	r.busy.Lock()
	defer r.busy.Unlock()
	if r.agent == nil {
		_, err := r.closing()
		return nil, err
	}
	ctx, release := r.within(ctx)
	defer release()
	resume := ""
	if r.latest == nil {
		resume = r.job.Resume
	}
	s := r.newSession(r.host, r.secrets, r.command.Dialect, resume)
	err := s.open(ctx)
	r.mu.Lock()
	r.latest, r.failure = s, err
	r.mu.Unlock()
	if err != nil {
		return nil, r.explain(r.judgeUnprompted(err))
	}
	return s, nil
}

// Close ends the job, and cancels a turn that is still running. When it returns, no process, listener or
// temporary file of the job is left. It may be called again, and then returns the same.
//
// The closing receipt has whatever no turn's receipt has: the requests, reports and text that came after the
// last turn. Its verdict, which is also the error, is a violation that still stands, or else why the job did not
// start or its latest session did not open.
func (r *Runner) Close() (Receipt, error) {
	if r.busy.TryLock() {
		r.busy.Unlock()
	} else {
		r.stop(engine.Errorf(engine.Signal, "the job was closed, so it was stopped"))
	}
	r.shutDown()
	return r.closing()
}

// shutDown waits for a running turn, then ends all that the job has started.
func (r *Runner) shutDown() {
	r.shutOnce.Do(func() {
		r.busy.Lock()
		defer r.busy.Unlock()
		if r.agent != nil {
			err := r.agent.Close(r.ctx)
			r.mu.Lock()
			r.lastFrames = err
			r.mu.Unlock()
		}
		if r.box != nil {
			r.box.Close()
		}
		if r.gateway != nil {
			r.gateway.Close()
		}
		r.removeScratch()
	})
}

// within returns a context that ends with the job, and with ctx.
func (r *Runner) within(ctx context.Context) (context.Context, func()) {
	both, cancel := context.WithCancelCause(r.ctx)
	if ctx.Err() != nil {
		cancel(context.Cause(ctx))
	}
	unlink := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	return both, func() {
		unlink()
		cancel(nil)
	}
}

func (r *Runner) hello() acp.Implementation {
	if r.agent == nil {
		return acp.Implementation{}
	}
	return r.agent.Info()
}
