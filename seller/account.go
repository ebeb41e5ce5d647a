package seller

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/modelpin/modelpin/broker"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/job"
	"github.com/modelpin/modelpin/internal/secret"
)

// NewReceipt returns the receipt of a job that err ended before any agent was started.
func NewReceipt(requested engine.Selection, err error) Receipt {
	return ReceiptOf(job.Account{Requested: requested, Err: err})
}

// ReceiptOf is for modelpin's own commands: no other module can make its argument.
func ReceiptOf(a job.Account) Receipt {
	r := Receipt{
		Version: receiptVersion, Outcome: engine.Completed, OfferID: a.OfferID,
		Agent:     AgentInfo{string(a.Agent.Name), string(a.Agent.Version)},
		SessionID: a.SessionID, Resumed: a.Resumed,
		Requested: a.Requested, Bound: a.Bound, Offered: a.Offered, SelfListed: a.Turn.SelfListed,
		Observed: []Observation{}, Evidence: cmp.Or(a.Turn.Evidence, engine.EvidenceNone), PromptSent: a.Turn.Sent,
		StopReason: a.Turn.StopReason, ToolCalls: a.Turn.ToolCalls, PermissionsDenied: a.Turn.Denied,
		Timings: Timings{TotalMS: between(a.Started, a.Ended)},
	}
	if a.Err != nil {
		r.fail(a.Err)
	}
	for _, model := range a.Turn.Reported {
		r.Observed = append(r.Observed, Observation{Source: "agent", Model: model})
	}
	if a.Turn.Sent {
		r.Text, r.TextTruncated, r.TextSHA256 = a.Reply.Text()
		r.Timings.StartMS, r.Timings.TurnMS = between(a.Started, a.Prompted), between(a.Prompted, a.Answered)
	}
	if t := a.Turn.Tokens; cmp.Or(t.Input, t.Output, t.Reasoning, t.CacheRead, t.CacheWrite) != nil {
		r.Usage = Usage{"agent", t.Input, t.Output, t.Reasoning, t.CacheRead, t.CacheWrite, nil}
	}
	if a.Gateway != nil {
		r.addGateway(*a.Gateway, a.Launch.Credentials)
	}
	if cost := a.Turn.Cost; cost.Amount != nil {
		r.Usage.Cost = &Cost{*cost.Amount, cost.Currency}
	}
	if a.Launch != nil {
		r.hide(a.Launch.Secrets)
	}
	r.Message = strings.ToValidUTF8(r.Message, "\ufffd")
	return r
}

// hide masks secrets in every field that the agent had a say in. The reply is masked already.
func (r *Receipt) hide(secrets *secret.Set) {
	r.Offered, r.Gateway.RefusedRoutes = slices.Clone(r.Offered), slices.Clone(r.Gateway.RefusedRoutes)
	fields := []*string{&r.Message, &r.Agent.Name, &r.Agent.Version, &r.SessionID, &r.StopReason, &r.Bound.Model, &r.Bound.Effort, &r.Bound.Mode}
	if r.Outcome == engine.Incomplete {
		fields = append(fields, (*string)(&r.Code))
	}
	if r.Usage.Cost != nil {
		fields = append(fields, &r.Usage.Cost.Currency)
	}
	for i := range r.Observed {
		fields = append(fields, &r.Observed[i].Model)
	}
	for _, list := range [][]string{r.Offered, r.Gateway.RefusedRoutes} {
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

func (r *Receipt) fail(err error) {
	r.Outcome, r.Code, r.Message = engine.Failed, engine.AgentError, err.Error()
	if verdict, ok := errors.AsType[*engine.Error](err); ok {
		r.Outcome, r.Code = verdict.Outcome(), verdict.Code
		switch { // by Is, since a stop reason may spell one of these
		case verdict.Is(engine.ModelMismatch):
			r.Bound.Model = verdict.Got
		case verdict.Is(engine.EffortMismatch):
			r.Bound.Effort = verdict.Got
		case verdict.Is(engine.ModeMismatch):
			r.Bound.Mode = verdict.Got
		}
	}
	if unknown, ok := errors.AsType[*broker.UnknownError](err); ok {
		r.Reason = string(unknown.Reason)
	}
}

// addGateway prefers the provider's own counts to the agent's.
func (r *Receipt) addGateway(report gateway.Report, credentials string) {
	r.Gateway = Gateway{Credentials: credentials, RefusedRoutes: report.RefusedRoutes}
	for _, count := range report.Models {
		r.Observed = append(r.Observed, Observation{"gateway", count.Model, count.Requests, count.Blocked})
	}
	if u := report.Usage; cmp.Or(u.InputTokens, u.OutputTokens) != nil {
		r.Usage = Usage{"gateway", u.InputTokens, u.OutputTokens, u.ReasoningTokens, u.CacheReadTokens, u.CacheWriteTokens, nil}
	}
}

func between(from, to time.Time) *int64 {
	if from.IsZero() || to.IsZero() {
		return nil
	}
	return new(to.Sub(from).Milliseconds())
}
