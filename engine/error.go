package engine

import (
	"errors"
	"fmt"
	"time"
)

// Error is any verdict against a job. errors.Is matches it to its Code.
type Error struct {
	Code   Code
	Reason Reason // which cause, where the gateway saw it
	// RetryAfter is how long the provider asked to be left alone, if it failed the turn and said so.
	RetryAfter time.Duration
	Message    string // cause, consequence and remedy, for a person
	// Requested and Got are the two values that were compared, where there were two.
	Requested, Got string
	Offered        []string // what could have been requested instead
	Err            error    // the cause, if it has a type of its own

	stopReason bool // Code is the agent's word, and may spell any of ours
}

// Errorf returns an Error with a formatted message. As with fmt.Errorf, %w keeps the cause.
func Errorf(code Code, format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Code: code, Message: err.Error(), Err: errors.Unwrap(err)}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the cause.
func (e *Error) Unwrap() error { return e.Err }

// Is reports whether target is e's Code.
func (e *Error) Is(target error) bool {
	code, ok := target.(Code)
	return ok && code == e.Code && !e.stopReason
}

// Outcome returns the outcome of a job that ends with e.
func (e *Error) Outcome() Outcome {
	if e.stopReason {
		return Incomplete
	}
	return e.Code.outcome()
}

// differs is the verdict on two values that should have been one. The format takes both.
func differs(code Code, format, requested, got string) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, requested, got), Requested: requested, Got: got}
}
