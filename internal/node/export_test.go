package node

import "time"

// Pace changes how long a lease lasts, and how often it is renewed. A back-off starts at two beats.
func (n *Node) Pace(term, beat time.Duration) {
	n.worker.Term, n.worker.Pause, n.beat = term, 2*beat, beat
}

// Clock changes the time by which offers expire.
func (n *Node) Clock(now func() time.Time) { n.now = now }
