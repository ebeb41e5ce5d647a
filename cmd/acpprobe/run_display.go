package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/term"
	"github.com/modelpin/modelpin/seller"
)

// display is one of run's three ways to show a job. reply and event may be nil.
type display struct {
	reply io.Writer
	event func(seller.Event)
	end   func(seller.Receipt) error
}

// display returns the one that the flags ask for. halt stops a job whose events nobody reads.
func (f *runFlags) display(halt func(error)) *display {
	printReceipt := func(receipt seller.Receipt) error { return term.LongJSON(os.Stdout, receipt, len(receipt.Text)) }
	switch {
	case f.json:
		return &display{end: printReceipt}
	case f.events:
		return &display{end: printReceipt, event: func(event seller.Event) {
			if err := term.LongJSON(os.Stdout, event, len(event.Text)); err != nil {
				halt(engine.Errorf(engine.OutputFailed, "the job's events cannot be written: %w", err))
			}
		}}
	}
	screen := term.NewScreen(os.Stdout, os.Stderr)
	return &display{
		reply: screen,
		event: func(event seller.Event) { narrate(screen, event) },
		end: func(receipt seller.Receipt) error {
			screen.End(verdict(receipt))
			return nil
		},
	}
}

func narrate(screen *term.Screen, event seller.Event) {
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

// verdict is a receipt in a few lines, for a person.
func verdict(r seller.Receipt) string {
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
