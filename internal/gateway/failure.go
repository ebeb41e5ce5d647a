package gateway

import (
	"time"

	"github.com/modelpin/modelpin/engine"
)

// failure is why a request got no whole answer.
type failure struct {
	reason     engine.Reason
	clause     string
	retryAfter time.Duration
}
