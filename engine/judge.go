package engine

import (
	"errors"
	"fmt"
	"strings"
)

// Evidence grades how a receipt knows which model ran.
type Evidence string

// The grades, weakest first.
const (
	EvidenceNone     Evidence = "none"     // no model was requested, or none stayed bound
	EvidenceBound    Evidence = "bound"    // guards 1 and 2 passed, and guard 3 saw nothing else
	EvidenceReported Evidence = "reported" // also, the agent named the model that answered, and it matched
	EvidenceEnforced Evidence = "enforced" // the gateway served the job's model, and no forbidden one
)

// Turn is what is known of a turn once its stream has drained.
type Turn struct {
	Err             error  // why the prompt has no result, if it has none
	StopReason      string // the result's
	Active          bool   // there was message text or a tool call
	ProviderFailure string // the agent's sign that its provider failed, whatever the stop reason
	SelfListed      bool   // the model is offered only because we listed it, so membership proves nothing
	Gateway         *Traffic
}

// Judge gives the turn's evidence and its verdict, which is nil if it completed.
func (w *Watch) Judge(turn Turn) (Evidence, error) {
	if w.violation != nil {
		return EvidenceNone, w.violation
	}
	traffic := turn.Gateway
	if traffic != nil && traffic.Violation != nil {
		return EvidenceNone, traffic.Violation
	}
	evidence, err := w.grade(traffic), turn.ending()
	if traffic != nil {
		err = w.judgeTraffic(*traffic, err)
	}
	if err == nil && w.pinned.Model != "" && (evidence == EvidenceNone || turn.SelfListed && evidence == EvidenceBound) {
		err = Errorf(ModelUnconfirmed, "the agent offered no proof that it has %q, and nothing named the model "+
			"that answered; run with --enforce", w.pinned.Model)
	}
	return evidence, err
}

func (w *Watch) grade(traffic *Traffic) Evidence {
	switch {
	case w.pinned.Model == "":
		return EvidenceNone
	case traffic != nil && traffic.Served > 0:
		return EvidenceEnforced
	case !w.readBack:
		return EvidenceNone
	case w.confirmed:
		return EvidenceReported
	default:
		return EvidenceBound
	}
}

// ending is the verdict on how the turn ended, models aside.
func (t Turn) ending() error {
	switch {
	case t.Err != nil:
		return t.Err
	case t.StopReason != "end_turn":
		return &Error{Code: Code(t.StopReason), stopReason: true,
			Message: fmt.Sprintf("the agent stopped before the end of its turn, with reason %q", t.StopReason)}
	case t.ProviderFailure != "":
		return Errorf(ProviderError, "the agent ended its turn as if done, but its provider failed: %s", t.ProviderFailure)
	case !t.Active:
		return Errorf(EmptyTurn, "the agent ended its turn with no message and no tool call")
	}
	return nil
}

// judgeTraffic revises ending, the verdict so far, by what the gateway saw.
func (w *Watch) judgeTraffic(t Traffic, ending error) error {
	verdict, _ := errors.AsType[*Error](ending)
	failed := ending != nil && (verdict == nil || verdict.Outcome() == Failed)
	unserved := w.pinned.Model != "" && t.Served == 0
	switch {
	case t.UpstreamFailure != "" && (ending == nil || failed || unserved):
		// The provider's own error explains the turn, whatever else was blocked on the way.
		if ending == nil || errors.Is(ending, EmptyTurn) {
			return Errorf(ProviderError, "the agent ended its turn as if done, but its provider failed: %s", t.UpstreamFailure)
		}
		return ending
	case len(t.Blocked) > 0 && (failed || unserved):
		return &Error{Code: ModelBlocked, Requested: w.pinned.Model, Got: t.Blocked[0], Message: fmt.Sprintf(
			"the gateway blocked the agent's requests for %s, and the turn did not complete on %q; "+
				"--allow-model permits another model, and --wire-model respells this one", quoted(t.Blocked), w.pinned.Model)}
	case ending != nil:
		return ending
	case t.Arrived == 0:
		return Errorf(GatewayBypassed, "the turn ended with no request at the gateway, so the agent's answer came from somewhere else")
	case unserved:
		return Errorf(ModelUnconfirmed, "the gateway served no request for %q in this turn", w.pinned.Model)
	}
	return nil
}

func quoted(values []string) string {
	parts := make([]string, len(values))
	for i, value := range values {
		parts[i] = fmt.Sprintf("%q", value)
	}
	return strings.Join(parts, ", ")
}
