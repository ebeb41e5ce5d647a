// Package inside carries the switches that only this module may throw. They travel in a context,
// under a key that no other module can name, and no flag, variable or file sets those that weaken a guard.
package inside

import (
	"context"

	"github.com/modelpin/modelpin/internal/recording"
)

// Switches change how a job runs. The zero value changes nothing.
type Switches struct {
	// NoMembership turns guard 1 off, to record what an agent does with a value that it does not offer.
	NoMembership bool
	// NoHardening and NoWatch show what a swap does when nothing stops it.
	NoHardening, NoWatch bool
	// NoReadBack lets an agent that reads nothing back run without the gateway, to the same end.
	NoReadBack bool
	// Recorder gets the job's frames.
	Recorder *recording.Writer
	// Provider is what a recording's header says of who answered the agent.
	Provider string
	// Replay stands in for the profile's present settings, so that an old recording still replays.
	Replay *recording.Settings
}

type key struct{}

// With returns a context that carries switches.
func With(ctx context.Context, switches Switches) context.Context {
	return context.WithValue(ctx, key{}, switches)
}

// From returns the switches in ctx.
func From(ctx context.Context) Switches {
	switches, _ := ctx.Value(key{}).(Switches)
	return switches
}
