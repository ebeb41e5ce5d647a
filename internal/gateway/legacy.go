package gateway

import "github.com/modelpin/modelpin/engine"

type legacyReport struct {
	Traffic engine.Traffic
	window  *Window
	since   *Report
}

// Report returns what the gateway has seen so far. Watch and Take replace it.
func (g *Gateway) Report() Report {
	traffic, window := g.whole.Traffic(), g.Watch()
	g.tally.mu.Lock()
	defer g.tally.mu.Unlock()
	report := g.tally.legacy[0].Plus(Report{})
	report.legacyReport = legacyReport{traffic, window, new(Report)}
	g.tally.legacy = append(g.tally.legacy, report.since)
	return report
}

// Since returns the part of r that came after earlier.
func (r Report) Since(earlier Report) Report {
	traffic := earlier.window.Traffic()
	earlier.window.tally.mu.Lock()
	defer earlier.window.tally.mu.Unlock()
	report := earlier.since.Plus(Report{})
	report.Traffic = traffic
	return report
}
