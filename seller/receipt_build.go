package seller

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/broker"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/sandbox"
	"github.com/modelpin/modelpin/internal/secret"
)

// NewReceipt returns the receipt of a job that err ended before any agent was started.
func NewReceipt(requested engine.Selection, err error) Receipt {
	receipt := Receipt{Version: receiptVersion, Requested: requested, Observed: []Observation{}, Evidence: engine.EvidenceNone}
	receipt.setVerdict(err)
	return receipt
}

// blankReceipt returns what every receipt of the job starts from.
func (r *Runner) blankReceipt() Receipt {
	receipt := NewReceipt(engine.Selection{Model: r.job.Model, Effort: r.job.Effort, Mode: r.job.Mode}, nil)
	agent := r.hello()
	receipt.Agent, receipt.OfferID = AgentInfo{string(agent.Name), string(agent.Version)}, r.job.OfferID
	return receipt
}

// finish adds the verdict and all that the gateway and the sandbox have counted since the last receipt, and masks the secrets.
func (r *Runner) finish(receipt Receipt, verdict error, secrets *secret.Set) (Receipt, error) {
	if r.gateway != nil {
		receipt.addGateway(r.gateway.Take(), r.request.Gateway.Endpoint().Keyed && !r.keyShown.Load())
	}
	if r.box != nil {
		receipt.Sandbox.Kind = sandbox.Kind
		for _, host := range r.box.Take() {
			receipt.Sandbox.Hosts = append(receipt.Sandbox.Hosts, HostCount(host))
		}
	}
	if verdict != nil {
		verdict = r.explainWith(verdict, secrets)
	}
	receipt.setVerdict(verdict)
	receipt.LeftOut = slices.Clone(receipt.LeftOut)
	for i, part := range receipt.LeftOut {
		receipt.LeftOut[i] = r.reword(part)
	}
	receipt.hide(secrets)
	return receipt, verdict
}

// explain returns a verdict that is fit to show: it holds no secret, and is worded for its reader.
func (r *Runner) explain(err error) *engine.Error { return r.explainWith(err, r.secrets) }

func (r *Runner) explainWith(err error, secrets *secret.Set) *engine.Error {
	verdict := *verdictOf(err)
	verdict.Message = strings.ToValidUTF8(r.reword(secrets.HideString(verdict.Message)), "\ufffd")
	if verdict.Outcome() == engine.Incomplete { // the code is the agent's own word
		verdict.Code = engine.Code(secrets.HideString(string(verdict.Code)))
	}
	return &verdict
}

func (r *Runner) reword(message string) string {
	if r.switches.Reword == nil {
		return message
	}
	return r.switches.Reword(message)
}

func (r *Receipt) setVerdict(err error) {
	if r.Outcome = engine.Completed; err == nil {
		return
	}
	verdict := verdictOf(err)
	r.Outcome, r.Code, r.Reason = verdict.Outcome(), verdict.Code, string(verdict.Reason)
	r.Message, r.RetryAfterMS = strings.ToValidUTF8(err.Error(), "\ufffd"), verdict.RetryAfter.Milliseconds()
	switch { // by Is, since a stop reason may spell one of these
	case verdict.Is(engine.ModelMismatch):
		r.Bound.Model = verdict.Got
	case verdict.Is(engine.EffortMismatch):
		r.Bound.Effort = verdict.Got
	case verdict.Is(engine.ModeMismatch):
		r.Bound.Mode = verdict.Got
	}
	if unknown, ok := errors.AsType[*broker.UnknownError](err); ok {
		r.Reason = string(unknown.Reason)
	}
}

func (r *Receipt) addTurn(turn driver.Turn) {
	r.Evidence, r.PromptSent, r.StopReason = turn.Evidence, turn.Sent, turn.StopReason
	r.ToolCalls, r.PermissionsDenied = turn.ToolCalls, turn.Denied
	if t := turn.Tokens; cmp.Or(t.Input, t.Output, t.Reasoning, t.CacheRead, t.CacheWrite) != nil {
		r.Usage = Usage{"agent", t.Input, t.Output, t.Reasoning, t.CacheRead, t.CacheWrite, nil}
	}
	if cost := turn.Cost; cost.Amount != nil {
		r.Usage.Cost = &Cost{*cost.Amount, cost.Currency}
	}
}

func (r *Receipt) addReports(models []string) {
	r.Observed = []Observation{}
	for _, model := range models {
		r.Observed = append(r.Observed, Observation{Source: "agent", Model: model})
	}
}

// addGateway prefers the provider's own counts to the agent's.
func (r *Receipt) addGateway(report gateway.Report, holdsKey bool) {
	r.Gateway, r.Spend = Gateway{Credentials: "passed_on", RefusedRoutes: report.RefusedRoutes}, Spend(report.Spend)
	if holdsKey {
		r.Gateway.Credentials = "withheld"
	}
	for _, count := range report.Models {
		r.Observed = append(r.Observed, Observation{"gateway", count.Model, count.Requests, count.Blocked})
	}
	if u := report.Usage; cmp.Or(u.InputTokens, u.OutputTokens) != nil {
		r.Usage = Usage{"gateway", u.InputTokens, u.OutputTokens, u.ReasoningTokens, u.CacheReadTokens, u.CacheWriteTokens, r.Usage.Cost}
	}
}

// hide masks secrets in every field that the agent had a say in. The reply, the tools and the verdict are masked already.
func (r *Receipt) hide(secrets *secret.Set) {
	r.Offered = slices.Clone(r.Offered)
	fields := []*string{&r.Agent.Name, &r.Agent.Version, &r.SessionID, &r.StopReason, &r.Bound.Model, &r.Bound.Effort, &r.Bound.Mode}
	if r.Usage.Cost != nil {
		fields = append(fields, &r.Usage.Cost.Currency)
	}
	for i := range r.Observed {
		fields = append(fields, &r.Observed[i].Model)
	}
	for i := range r.Sandbox.Hosts {
		fields = append(fields, &r.Sandbox.Hosts[i].Host)
	}
	for _, list := range [][]string{r.Offered, r.Gateway.RefusedRoutes, r.LeftOut} {
		for i := range list {
			fields = append(fields, &list[i])
		}
	}
	for _, field := range fields {
		if *field != r.Requested.Model { // a broker's model may well be in a variable that ends in _KEY
			*field = secrets.HideString(*field)
		}
	}
}
