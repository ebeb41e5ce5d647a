package job

import (
	"time"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
)

// Account is all that is known of a job, or of one turn of a guarded session: the makings of a receipt.
// What the job did not get as far as is zero.
type Account struct {
	Launch    *Launch
	Requested engine.Selection
	OfferID   string

	Agent     acp.Implementation
	SessionID string
	Resumed   bool
	Offered   []string
	Bound     engine.Selection

	Turn    driver.Turn
	Reply   *Reply
	Gateway *gateway.Report

	Started, Prompted, Answered, Ended time.Time

	Err error // the verdict; nil if the job completed
}

// Opened notes a session that is about to be bound.
func (a *Account) Opened(session *driver.Session) {
	menu, _ := session.Menu() // Bind says why there is none, if that matters
	a.SessionID, a.Offered = session.ID(), driver.Offered(menu.Model)
}

// Judge notes the verdict on bound's latest turn. before is the gateway's report from when that began.
func (a *Account) Judge(bound *driver.Bound, before *gateway.Report) {
	var traffic *engine.Traffic
	if a.Gateway = a.Launch.Report(); a.Gateway != nil {
		share := a.Gateway.Since(*before).Traffic
		share.Violation = a.Gateway.Traffic.Violation // one before the prompt counts too
		traffic = &share
	}
	a.Turn, a.Err = bound.Judge(traffic)
}
