package store

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"testing"
	"time"
)

// The local listener spells River's own notification, so an upgrade of River could silence it.
func TestATicketInSQLiteIsDeliveredWithoutPolling(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := Open(t.Context(), filepath.Join(t.TempDir(), "jobs.db"), slog.New(slog.DiscardHandler))
	must(err)
	defer s.Close()
	s.poll = time.Hour
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	tickets := make(chan Ticket, 5)
	stopped, err := s.Work(ctx, 10, func(ticket Ticket) time.Duration {
		tickets <- ticket
		return 0
	})
	must(err)
	defer func() { stop(); <-stopped }()
	for i := range cap(tickets) {
		id := fmt.Sprint(i)
		_, _, err := s.AddOffer(ctx, id, "agent", "model", Terms{}, []byte("{}"))
		must(err)
		_, _, err = s.Award(ctx, id, []byte("{}"), []byte("{}"))
		must(err)
		select {
		case <-tickets:
		case <-ctx.Done():
			t.Fatalf("ticket %d never came", i)
		}
	}
}
