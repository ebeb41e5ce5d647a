package cli

import (
	"fmt"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/seller"
)

// The exit codes.
const (
	ExitFailed     = 1
	ExitUsage      = 2
	ExitRefused    = 3
	ExitViolated   = 4
	ExitIncomplete = 5
	ExitAuth       = 6
	ExitTimeout    = 124
	ExitSignal     = 130
)

// ExitHelp lists the exit codes.
const ExitHelp = `Exit codes: 0 completed, 1 failed, 2 usage error, 3 refused (no prompt was sent),
4 violated (the agent left the model), 5 incomplete, 6 sign-in needed, 124 timeout, 130 signal.`

// ExitError ends the command with Code, after printing Err if there is one.
type ExitError struct {
	Code int
	Err  error
}

func (e *ExitError) Error() string { return fmt.Sprintf("exit %d: %v", e.Code, e.Err) }

// Failure ends the command with exit code 1, unless err is nil.
func Failure(err error) error {
	if err == nil {
		return nil
	}
	return &ExitError{ExitFailed, err}
}

// ExitFor ends the command with the exit code of receipt's verdict. unwritten says why something that
// the user asked for was not written, if so; that is no success, but it hides no worse verdict.
func ExitFor(receipt seller.Receipt, unwritten error) error {
	code := ExitFailed
	switch outcome := receipt.Outcome; {
	case outcome == engine.Completed:
		return Failure(unwritten)
	case outcome == engine.Refused:
		code = ExitRefused
	case outcome == engine.Violated:
		code = ExitViolated
	case outcome == engine.Incomplete:
		code = ExitIncomplete
	case receipt.Code == engine.AuthRequired:
		code = ExitAuth
	case receipt.Code == engine.Timeout:
		code = ExitTimeout
	case receipt.Code == engine.Signal:
		code = ExitSignal
	}
	return &ExitError{code, unwritten}
}
