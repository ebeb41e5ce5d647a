package gateway

import (
	"slices"
	"strings"
	"sync"

	"github.com/modelpin/modelpin/engine"
)

// These stand in a report where a name would.
const (
	unreadableModel = "(unreadable)"
	otherNames      = "(others)" // all that came after the first maxNames
)

// Report is what a gateway has seen. Lists are in the order of first sight.
type Report struct {
	Traffic       engine.Traffic
	Models        []Count
	Usage         Usage
	RefusedRoutes []string

	totals totals
}

// Count is the model requests that named one model. Requests were forwarded, and Blocked were not.
type Count struct {
	Model             string
	Requests, Blocked int
}

// totals only ever grow, so that two of them can be subtracted.
type totals struct {
	arrived, served int
	models, routes  []Count
	failures        int
	failure         string // of the latest request for the job's model
	violations      []error
	tokens          [usageFields]int64
	countings       [usageFields]int
}

// Since returns the part of r that came after earlier, a report of the same gateway.
func (r Report) Since(earlier Report) Report {
	now, then := r.totals, earlier.totals
	now.arrived -= then.arrived
	now.served -= then.served
	now.models, now.routes = countsSince(now.models, then.models), countsSince(now.routes, then.routes)
	if now.failures -= then.failures; now.failures == 0 {
		now.failure = ""
	}
	now.violations = now.violations[min(len(then.violations), len(now.violations)):]
	for i := range usageFields {
		now.tokens[i] -= then.tokens[i]
		now.countings[i] -= then.countings[i]
	}
	return now.report()
}

func countsSince(now, then []Count) (since []Count) {
	for i, count := range now {
		if i < len(then) {
			count.Requests -= then[i].Requests
			count.Blocked -= then[i].Blocked
		}
		if count.Requests+count.Blocked > 0 {
			since = append(since, count)
		}
	}
	return since
}

func (t totals) report() Report {
	t.models, t.routes = slices.Clone(t.models), slices.Clone(t.routes)
	r := Report{
		Traffic: engine.Traffic{Arrived: t.arrived, Served: t.served, UpstreamFailure: t.failure},
		Models:  slices.Clone(t.models), totals: t,
	}
	for _, count := range t.models {
		if count.Blocked > 0 {
			r.Traffic.Blocked = append(r.Traffic.Blocked, count.Model)
		}
	}
	for _, count := range t.routes {
		r.RefusedRoutes = append(r.RefusedRoutes, count.Model)
	}
	if len(t.violations) > 0 {
		r.Traffic.Violation = t.violations[0]
	}
	for i, field := range r.Usage.fields() {
		if t.countings[i] > 0 {
			*field = new(t.tokens[i])
		}
	}
	return r
}

// ledger keeps a running gateway's totals.
type ledger struct {
	mu     sync.Mutex
	totals totals
}

func (l *ledger) update(change func(*totals)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.totals)
}

func (l *ledger) report() (r Report) {
	l.update(func(t *totals) { r = t.report() })
	return r
}

// arrive counts a model request that was not blocked. Its model is empty if it was never read.
func (l *ledger) arrive(model string) {
	l.update(func(t *totals) {
		if t.arrived++; model != "" {
			row(&t.models, model).Requests++
		}
	})
}

func (l *ledger) block(model string) {
	l.update(func(t *totals) {
		t.arrived++
		row(&t.models, clip(model)).Blocked++
	})
}

func (l *ledger) refuseRoute(name string) {
	l.update(func(t *totals) { row(&t.routes, name).Blocked++ })
}

func (l *ledger) serve() { l.update(func(t *totals) { t.served, t.failure = t.served+1, "" }) }

func (l *ledger) fail(reason string) {
	l.update(func(t *totals) { t.failures, t.failure = t.failures+1, reason })
}

func (l *ledger) violate(err error) {
	l.update(func(t *totals) {
		if len(t.violations) >= maxNames {
			err = t.violations[0] // costs two words, and still tells Since that there was another
		}
		t.violations = append(t.violations, err)
	})
}

func (l *ledger) count(field int, tokens int64) {
	l.update(func(t *totals) {
		t.tokens[field] += tokens
		t.countings[field]++
	})
}

// row finds or adds the count of name.
func row(counts *[]Count, name string) *Count {
	i := slices.IndexFunc(*counts, func(count Count) bool { return count.Model == name })
	if i < 0 && len(*counts) >= maxNames && name != otherNames {
		return row(counts, otherNames)
	}
	if i < 0 {
		i, *counts = len(*counts), append(*counts, Count{Model: name})
	}
	return &(*counts)[i]
}

// clip makes a peer's text fit for a report. What it changes can no longer pass for a permitted name.
func clip(text string) string {
	if len(text) > maxName {
		text = text[:maxName] + "…"
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
