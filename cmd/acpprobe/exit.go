package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/seller"
)

const (
	exitFailed     = 1
	exitUsage      = 2
	exitRefused    = 3
	exitViolated   = 4
	exitIncomplete = 5
	exitAuth       = 6
	exitTimeout    = 124
	exitSignal     = 130
)

const exitHelp = `Exit codes: 0 completed, 1 failed, 2 usage error, 3 refused (no prompt was sent),
4 violated (the agent left the model), 5 incomplete, 6 sign-in needed, 124 timeout, 130 signal.`

// exitError ends the command with code, after printing err if there is one.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit %d: %v", e.code, e.err) }

// failure ends the command with exit code 1, unless err is nil.
func failure(err error) error {
	if err == nil {
		return nil
	}
	return &exitError{exitFailed, err}
}

// exitFor ends the command with the exit code of receipt's verdict. unwritten says why something that
// the user asked for was not written, if so; that is no success, but it hides no worse verdict.
func exitFor(receipt seller.Receipt, unwritten error) error {
	code := exitFailed
	switch outcome := receipt.Outcome; {
	case outcome == engine.Completed:
		return failure(unwritten)
	case outcome == engine.Refused:
		code = exitRefused
	case outcome == engine.Violated:
		code = exitViolated
	case outcome == engine.Incomplete:
		code = exitIncomplete
	case receipt.Code == engine.AuthRequired:
		code = exitAuth
	case receipt.Code == engine.Timeout:
		code = exitTimeout
	case receipt.Code == engine.Signal:
		code = exitSignal
	}
	return &exitError{code, unwritten}
}

// untilSignal returns a context that a signal ends, so that the agent is stopped before we are.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed stdout is then an error, not a death
	hangup := slices.DeleteFunc([]os.Signal{syscall.SIGHUP}, signal.Ignored)
	return signal.NotifyContext(ctx, append(hangup, os.Interrupt, syscall.SIGTERM)...)
}
