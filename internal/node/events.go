package node

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/modelpin/modelpin/internal/node/store"
	"github.com/modelpin/modelpin/internal/term"
)

const keepAlive = 15 * time.Second

// getEvents streams a job's progress from the database, so any node can tell of any job.
// A stream that ends without "done" is to be taken up again with Last-Event-ID.
func (n *Node) getEvents(w http.ResponseWriter, r *http.Request) error {
	id, err := jobID(r)
	if err != nil {
		return err
	}
	ctx := r.Context()
	after, _ := strconv.ParseInt(r.Header.Get("Last-Event-ID"), 10, 64) // without one, from the start
	job, events, err := n.store.Events(ctx, id, after)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	var told store.Summary
	for spoke, last := time.Now(), false; ; {
		for _, event := range events {
			after = event.Seq
			fmt.Fprintf(w, "id: %d\n", after)
			send(w, "progress", event)
		}
		switch {
		case job.State == store.Done:
			if whole, err := n.store.Get(ctx, job.ID); err == nil {
				send(w, "done", whole)
			}
			return nil
		case job.State != told.State || job.Attempts != told.Attempts:
			told = job
			send(w, "state", job)
		case time.Since(spoke) > keepAlive:
			spoke = time.Now()
			_, _ = io.WriteString(w, ":\n\n") // Flush reports it
		}
		if last || http.NewResponseController(w).Flush() != nil {
			return nil //nolint:nilerr // the client has gone
		}
		select {
		case <-ctx.Done(): // a stopping node still tells of the jobs that it finished
			last = true
		case <-time.After(n.beat / 5):
		}
		if job, events, err = n.store.Events(ctx, job.ID, after); err != nil {
			return nil //nolint:nilerr // it is too late for a status
		}
	}
}

func send[T any](w io.Writer, name string, data T) {
	fmt.Fprintf(w, "event: %s\ndata: ", name)
	_ = term.JSON(w, data) // Flush reports it
	fmt.Fprintln(w)
}
