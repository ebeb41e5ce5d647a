package driver

import (
	"sync"

	"github.com/modelpin/modelpin/acp"
)

// Session is an open session that cannot prompt: Bind it.
type Session struct {
	*link
	id      string
	options SessionOptions

	// mu guards the rest, and all that changes in the session's Bound. Results and updates take it
	// on the reading goroutine, so the state follows the order of the wire.
	mu        sync.Mutex
	state     acp.SessionState
	bound     *Bound // the one that is being watched
	titled    bool
	moded     bool // the dialect's mode has been written: a later Bind leaves the mode as it finds it
	toolKinds map[string]string
}

// ID returns the agent's id for the session, by which it can be resumed.
func (s *Session) ID() string { return s.id }

// Observe takes the session's next update. An Agent calls it for its own sessions.
func (s *Session) Observe(update *acp.Update) {
	s.mu.Lock()
	switch update.Kind {
	case acp.UpdateOptions:
		s.state.Options = update.Options
	case acp.UpdateToolCall, acp.UpdateToolChange:
		s.noteTool(update.Tool)
	}
	var deliver func(*acp.Update)
	if s.bound != nil {
		deliver = s.bound.observe(update)
	}
	s.mu.Unlock()
	if deliver != nil {
		deliver(update)
	}
}

func (s *Session) snapshot() acp.SessionState {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}
