// Package guard stands between any ACP client and its agent, and puts the driver's guards on every session.
//
// One goroutine reads each side, and one more runs each binding and each turn. They share one lock,
// and none blocks while it holds it.
package guard

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/interrupt"
	"github.com/modelpin/modelpin/internal/job"
	"github.com/modelpin/modelpin/internal/proc"
	"github.com/modelpin/modelpin/seller"
)

// leavingGrace is how long a client that has closed its end may take to read our last frames.
const leavingGrace = 3 * time.Second

var errClientLeft = engine.Errorf(engine.Signal, "the client went away")

// Config says which agent to run, and what to bind in each of its sessions.
type Config struct {
	Spec                   job.Spec
	Effort, Mode, ConfigID string
	// OnReceipt, if set, gets the receipt of each turn and of each refused session, one at a time.
	OnReceipt func(seller.Receipt) error
}

type guard struct {
	Config
	launch  *job.Launch
	toAgent *frame.Outbox
	// work ends when nothing more may be bound or prompted. halt ends it, and end the connection too.
	work      context.Context
	halt, end context.CancelCauseFunc
	agentDone chan struct{}
	agentErr  error // set before agentDone is closed
	tasks     sync.WaitGroup
	receipts  sync.Mutex
	ownPrefix string // of the ids of our own calls, which no client can guess

	mu       sync.Mutex
	ended    error
	toClient ordered
	hello    acp.InitializeResult
	sessions map[string]*session
	calls    map[string]*call
	lastCall int
	asks     map[string]*ask
}

// Run serves the client on in and out until either side goes away or ctx ends, and leaves no process
// of the agent behind. The error is nil if it was the client that went. A read of in may be left pending.
func Run(ctx context.Context, config Config, in io.Reader, out io.Writer) error {
	wanted, leave := context.WithCancelCause(ctx)
	defer leave(nil)
	life, end := context.WithCancelCause(wanted)
	defer end(nil)
	work, halt := context.WithCancelCause(life)
	defer halt(nil)

	config.Spec.AllowCommands, config.Spec.OnViolation = true, halt
	g := &guard{
		Config: config, work: work, halt: halt, end: end, agentDone: make(chan struct{}), ownPrefix: `"modelpin-` + rand.Text() + "-",
		sessions: map[string]*session{}, calls: map[string]*call{}, asks: map[string]*ask{},
	}
	g.toClient.out = frame.NewOutbox(clientWriter{out, leave})
	defer context.AfterFunc(wanted, func() { time.AfterFunc(leavingGrace, g.toClient.out.Close) })()
	defer g.toClient.out.Wait(0)

	process, err := g.start(ctx)
	defer g.launch.Close()
	if err != nil {
		g.refuseFirstRequest(wanted, in, err)
		return g.hidden(err)
	}
	go g.readAgent(process)
	go func() { leave(g.readClient(in)) }()
	<-life.Done()

	cause := interrupt.Verdict(life)
	g.finish(process, cause)
	if errors.Is(cause, errClientLeft) {
		return nil
	}
	return g.hidden(cause)
}

func (g *guard) start(ctx context.Context) (_ *proc.Process, err error) {
	if g.launch, err = job.Prepare(ctx, g.Spec); err != nil {
		return nil, err
	}
	command := g.launch.Command
	process, err := proc.StartAgent(command.Args, command.Dir, command.Env)
	if err != nil {
		return nil, g.launch.WithRemedy(err)
	}
	g.toAgent = frame.NewOutbox(process)
	return process, nil
}

// finish cancels what is running, ends the agent's tree, and leaves no request of the client's unanswered.
func (g *guard) finish(process *proc.Process, cause error) {
	g.locked(func() { g.ended = cause })
	g.tasks.Wait()
	g.waitForAgent(0, time.Second, g.toAgent.Close)
	process.Stop()
	<-g.agentDone
	process.Close()
	g.locked(func() {
		for _, c := range g.calls {
			if !c.answered {
				g.refuse(c, cause)
			}
		}
	})
}

// waitForAgent waits until the agent has at most backlog bytes left to read, and calls stuck if that takes past limit.
func (g *guard) waitForAgent(backlog int, limit time.Duration, stuck func()) {
	defer time.AfterFunc(limit, stuck).Stop()
	g.toAgent.Wait(backlog)
}

func (g *guard) stepTimeout() time.Duration { return cmp.Or(g.Spec.StartTimeout, 2*time.Minute) }

func (g *guard) locked(do func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	do()
}

// clientWriter takes a failed write for the client's going.
type clientWriter struct {
	io.Writer
	leave func(error)
}

func (w clientWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	if err != nil {
		w.leave(errClientLeft)
	}
	return n, err
}
