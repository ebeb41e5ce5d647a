package store

import (
	"context"
	"database/sql"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
)

// bell is a River driver whose listener hears of the tickets of this process. SQLite announces nothing,
// and polling it often enough to start a job promptly keeps an idle node busy.
type bell struct {
	riverdriver.Driver[*sql.Tx]
	rung chan struct{}
}

func (b bell) ring() {
	select {
	case b.rung <- struct{}{}:
	default: // it has not been heard yet
	}
}

func (b bell) GetListener(params *riverdriver.GetListenenerParams) riverdriver.Listener {
	return bellListener{b.Driver.GetListener(params), b.rung}
}

type bellListener struct {
	riverdriver.Listener
	rung <-chan struct{}
}

func (l bellListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case <-l.rung:
		return &riverdriver.Notification{Topic: "river_insert", Payload: `{"queue":"` + river.QueueDefault + `"}`}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
