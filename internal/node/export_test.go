package node

import "time"

// Pace changes how long a lease lasts, and how often it is renewed.
func (n *Node) Pace(term, beat time.Duration) { n.term, n.beat = term, beat }

// Clock changes the time by which offers expire.
func (n *Node) Clock(now func() time.Time) { n.now = now }
