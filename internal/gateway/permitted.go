package gateway

import (
	"slices"
	"strconv"
	"strings"

	"github.com/modelpin/modelpin/engine"
)

// permitted is the wires that a request may go by. None permits every model.
type permitted []engine.Wire

func (p permitted) permits(model string) bool {
	return len(p) == 0 || slices.ContainsFunc(p, func(wire engine.Wire) bool { return wire.Permits(model) })
}

// find returns the wire that judges the response to a permitted request for model, and whether that model
// is the job's own and not merely allowed beside it.
func (p permitted) find(model string) (_ engine.Wire, own bool) {
	if i := slices.IndexFunc(p, func(wire engine.Wire) bool { return wire.Pins(model) }); i >= 0 {
		return p[i], true
	}
	if i := slices.IndexFunc(p, func(wire engine.Wire) bool { return wire.Permits(model) }); i >= 0 {
		return p[i], !p[i].Known()
	}
	return engine.Wire{}, true
}

// String names the pinned models for a message.
func (p permitted) String() string {
	names := make([]string, len(p))
	for i, wire := range p {
		names[i] = strconv.Quote(wire.String())
	}
	return strings.Join(names, " or ")
}
