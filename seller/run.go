package seller

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/modelpin/modelpin/broker"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/interrupt"
	"github.com/modelpin/modelpin/internal/job"
	"github.com/modelpin/modelpin/internal/proc"
)

// Run runs a job to its end, and leaves no process of its agent behind. It always returns a receipt.
// The error is nil only if the job completed; otherwise it is an *engine.Error with the receipt's code.
// Any number of jobs may run at once.
func Run(ctx context.Context, j Job) (Receipt, error) {
	if !j.Deadline.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, j.Deadline)
		defer cancel()
	}
	ctx, halt := context.WithCancelCause(ctx)
	defer halt(nil)

	account := job.Account{OfferID: j.OfferID, Started: time.Now()}
	account.Err = run(ctx, halt, j, &account)
	account.Ended = time.Now()
	receipt := ReceiptOf(account)
	if account.Launch != nil {
		account.Launch.Logger.Info("job ended", "outcome", receipt.Outcome, "code", string(receipt.Code),
			"model", receipt.Requested.Model, "evidence", receipt.Evidence)
	}
	if verdict, ok := errors.AsType[*engine.Error](account.Err); ok {
		hidden := *verdict
		hidden.Code, hidden.Message = receipt.Code, receipt.Message
		return receipt, &hidden
	}
	return receipt, account.Err
}

// run is the job's story. It fills account as far as it gets.
func run(ctx context.Context, halt func(error), j Job, account *job.Account) (err error) {
	account.Requested = engine.Selection{Model: j.Model, Effort: j.Effort, Mode: j.Mode}
	if strings.TrimSpace(j.Prompt) == "" || !utf8.ValidString(j.Prompt) {
		return engine.Errorf(engine.JobInvalid, "the prompt is empty or not UTF-8 text, so no agent was started")
	}
	if j.Model, err = j.resolveModel(ctx); err != nil {
		return err
	}
	account.Requested.Model = j.Model

	launch, err := job.Prepare(ctx, j.spec(halt))
	account.Launch = launch
	defer launch.Close()
	if err != nil {
		return err
	}
	out := newOutput(j, launch.Secrets, halt)
	account.Reply, launch.Command.Idle = out.reply, out.flush

	out.event(EventStarting, cmp.Or(j.Agent.Name, "generic"))
	agent, err := launch.Start(ctx)
	if err != nil {
		return err
	}
	account.Agent = agent.Info()

	bound, err := j.bind(ctx, agent, account, out)
	if err != nil {
		_ = agent.Close(ctx) // the refusal came first
		account.Gateway = launch.Report()
		return launch.Blame(err)
	}

	before := launch.Report()
	account.Prompted = time.Now()
	turn, err := bound.Prompt(ctx, j.Prompt, out.update)
	account.Answered = time.Now()

	// Text, reports and model requests can all come after the result, so judge when nothing is left.
	lastFrames := agent.Close(ctx)
	launch.Close()
	written := out.end()
	if account.Judge(bound, before); !turn.Sent {
		return err
	}
	return cmp.Or(j.leftAllowed(account), account.Err, lastFrames, written)
}

// leftAllowed judges a job that named no model, and so has no pin, by the models that the agent switched it to.
func (j Job) leftAllowed(account *job.Account) error {
	for _, model := range account.Turn.Reported {
		if j.Model == "" && slices.Contains(account.Offered, model) && broker.CheckAllowed(model, j.AllowedModels) != nil {
			return engine.Errorf(engine.ModelChanged, "the agent switched to %q, which is not among the allowed models; "+
				"name a model to have such a turn cancelled at once", model)
		}
	}
	return nil
}

func (j Job) bind(ctx context.Context, agent *driver.Agent, account *job.Account, out *output) (*driver.Bound, error) {
	session, err := agent.NewSession(ctx, driver.SessionOptions{
		Dir: j.Dir, Resume: j.Resume, MCPServers: j.MCPServers, Permissions: j.Permissions,
		ConfigID: j.ConfigID, AllowCommands: j.AllowCommands, Enforced: j.Enforce,
	})
	if err != nil {
		return nil, err
	}
	account.Opened(session)
	account.Resumed = j.Resume != ""
	out.event(EventSession, session.ID())

	bound, err := session.Bind(ctx, account.Requested)
	if err != nil {
		return nil, err
	}
	account.Bound = bound.Selection()
	if j.Model == "" {
		err = broker.CheckAllowed(account.Bound.Model, j.AllowedModels)
	} else if gateway := account.Launch.Gateway; gateway != nil {
		gateway.Permit(bound.Wire()) // only now is it known whether model[effort] was split
	}
	if err == nil {
		out.event(EventBound, account.Bound.Model)
	}
	return bound, err
}

// resolveModel returns the model to bind, which for a resumed session may come from its transcript.
func (j Job) resolveModel(ctx context.Context) (string, error) {
	if j.Model == "" && j.Resume == "" {
		return "", nil
	}
	env := j.spec(nil).Environment()
	request := broker.Request{
		Model: j.Model, Catalog: j.Catalog, Allowed: j.AllowedModels,
		Getenv: func(name string) string { return proc.Getenv(env, name) },
	}
	if j.Model == "" {
		var err error
		if request.Transcript, err = broker.FindTranscript(request.Getenv, j.Dir, j.Resume); err != nil {
			return "", err
		}
	}
	model, err := broker.Resolve(ctx, request)
	if err != nil && ctx.Err() != nil {
		err = interrupt.Verdict(ctx)
	}
	return cmp.Or(model, j.Model), err
}

func (j Job) spec(onViolation func(error)) job.Spec {
	return job.Spec{
		Agent: j.Agent, Model: j.Model, Dir: j.Dir, ScratchDir: j.ScratchDir, Env: j.Env, MCPServers: j.MCPServers,
		AllowCommands: j.AllowCommands, TrustJobSettings: j.TrustJobSettings, StartTimeout: j.StartTimeout,
		Enforce: j.Enforce, Upstream: j.Upstream, WireModel: j.WireModel, AllowModels: j.OtherWireModels,
		ServedAs: j.ServedAs, Catalog: j.Catalog, OnViolation: onViolation, Logger: j.Logger,
	}
}
