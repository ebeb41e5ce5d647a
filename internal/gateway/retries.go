package gateway

import "time"

const (
	// maxHastyFailures is above what agents try before they give up by themselves: Codex, the most, tries 30 times.
	maxHastyFailures = 40
	// backOff is the pause before a retry that shows an agent to be waiting for its provider.
	backOff = 2 * time.Second
)

// retries tells an agent that keeps asking a failing provider from one that backs off. It looks at the
// requests that have failed since the last answer, and knows a repeated request by its size.
type retries struct {
	hasty  int
	failed map[int]time.Time // when a request of each size last failed
	lastAt time.Time
}

// fail notes a request that arrived and then failed, and reports whether the agent must be stopped.
func (r *retries) fail(size int, arrived, now time.Time) (stop bool) {
	before, repeated := r.failed[size]
	// A request that was already on its way when another failed is no retry of it.
	if !arrived.Before(r.lastAt) && (!repeated || arrived.Sub(before) < backOff) {
		r.hasty++
	}
	if r.failed == nil || len(r.failed) > 4*maxHastyFailures {
		r.failed = map[int]time.Time{}
	}
	r.failed[size] = now
	if !arrived.Before(r.lastAt) {
		r.lastAt = now
	}
	return r.hasty >= maxHastyFailures
}
