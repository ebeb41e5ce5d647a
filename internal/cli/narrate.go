package cli

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/term"
	"github.com/modelpin/modelpin/seller"
)

// Narrate shows a step of a job, unless it is a part of the reply.
func Narrate(screen *term.Screen, event seller.Event) {
	switch event.Type {
	case seller.EventStarting:
		screen.Await("starting " + strings.Replace(event.Text, "generic", "the agent", 1))
	case seller.EventSession:
		screen.Note("session " + event.Text)
		screen.Await("binding the model")
	case seller.EventBound:
		if event.Text != "" {
			screen.Note("bound " + event.Text)
		}
		screen.Await("waiting for the reply")
	case seller.EventTool, seller.EventNotice:
		screen.Note(string(event.Type) + ": " + event.Text)
	}
}

// Verdict is a receipt in a few lines, for a person.
func Verdict(r seller.Receipt) string {
	if r.Outcome != engine.Completed {
		return fmt.Sprintf("%s (%s): %s", r.Outcome, term.Line(string(r.Code)), r.Message)
	}
	head := "completed on " + cmp.Or(r.Bound.Model, r.Requested.Model, "the agent's own model")
	if r.Bound.Effort != "" {
		head += " at effort " + r.Bound.Effort
	}
	facts := []string{head, "evidence: " + string(r.Evidence)}
	for _, seen := range r.Observed {
		switch {
		case seen.Source == "agent":
			facts = append(facts, "the agent reported "+seen.Model)
		case seen.Blocked > 0:
			facts = append(facts, fmt.Sprintf("the gateway blocked %d for %s", seen.Blocked, seen.Model))
		default:
			facts = append(facts, fmt.Sprintf("the gateway passed %d for %s", seen.Requests, seen.Model))
		}
	}
	if u := r.Usage; u.InputTokens != nil && u.OutputTokens != nil {
		facts = append(facts, fmt.Sprintf("tokens: %d in, %d out", *u.InputTokens, *u.OutputTokens))
	}
	if r.PermissionsDenied > 0 {
		facts = append(facts, fmt.Sprintf("tool requests denied: %d (see --permissions)", r.PermissionsDenied))
	}
	return term.Line(strings.Join(facts, "; "))
}
