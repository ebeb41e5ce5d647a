// Package interrupt gives the verdict on a job whose context has ended.
package interrupt

import (
	"context"
	"errors"

	"github.com/modelpin/modelpin/engine"
)

// Verdict returns why ctx, which has ended, ended the job. A cause that is a verdict stands as it is.
func Verdict(ctx context.Context) error {
	cause := context.Cause(ctx)
	if verdict, ok := errors.AsType[*engine.Error](cause); ok {
		return verdict
	}
	if errors.Is(cause, context.DeadlineExceeded) {
		return &engine.Error{Code: engine.Timeout, Message: "the job reached its deadline, so it was stopped", Err: cause}
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return engine.Errorf(engine.Timeout, "the job ran out of time: %w", cause)
	}
	return engine.Errorf(engine.Signal, "the job was cancelled: %w", cause)
}
