package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

// untilSignal returns a context that a signal ends, so that the agent is stopped before we are.
func untilSignal(ctx context.Context) (context.Context, context.CancelFunc) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed stdout is then an error, not a death
	hangup := slices.DeleteFunc([]os.Signal{syscall.SIGHUP}, signal.Ignored)
	return signal.NotifyContext(ctx, append(hangup, os.Interrupt, syscall.SIGTERM)...)
}
