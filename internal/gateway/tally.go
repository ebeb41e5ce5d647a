package gateway

import (
	"cmp"
	"sync"
	"time"
)

// tally is all that a gateway remembers of its requests. One lock guards it and its windows.
type tally struct {
	mu        sync.Mutex
	arrivals  int       // model requests so far, which also numbers them
	windows   []*Window // those that have not ended
	report    Report    // since the last Take
	violation error
	retries   retries
	unretried string // the failure of a request for the job's model that no other has followed yet
}

// Take returns what the gateway has seen since the last call, so that everything is in exactly one report.
// A request is counted when it is forwarded, and its tokens and cost when its response ends. After Close, none is open.
func (g *Gateway) Take() Report {
	t := &g.tally
	t.mu.Lock()
	report := t.report
	t.report = Report{}
	t.mu.Unlock()
	if report.Spend == (Spend{}) { // a job that has prices shows them even if it spent nothing
		wires, _ := g.state()
		report.add(Report{cost: g.meter.Nothing(wires)})
	}
	return report
}

func (t *tally) add(more Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.report.add(more)
}

func (t *tally) violate(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.violation = cmp.Or(t.violation, err)
}

func (t *tally) violated() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.violation
}

func (t *tally) noteAnswer() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.retries = retries{}
}

// noteFailure reports whether the agent must be stopped from trying again.
func (t *tally) noteFailure(f failure, own bool, size int, arrived time.Time) (stop bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if own {
		t.unretried = f.clause
	}
	return t.retries.fail(size, arrived, time.Now())
}

// takeRetry returns the failure that a request for the job's model is the first to follow, if there is one.
func (t *tally) takeRetry() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	failure := t.unretried
	t.unretried = ""
	return failure
}
