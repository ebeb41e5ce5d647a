package store

import (
	"context"
	"database/sql"
	"math"
	"time"

	"github.com/modelpin/modelpin/engine"
)

// Get returns the job whose id is prefix, or starts with it. The prefix must be hex.
func (s *Store) Get(ctx context.Context, prefix string) (job Job, err error) {
	err = s.read(ctx, func(t *txn) { job = t.job(t.find(prefix)) })
	return job, err
}

func (t *txn) job(r row) Job {
	job := Job{Summary: r.Summary}
	if r.Attempts > 0 {
		t.each(func(rows *sql.Rows) error {
			var a Attempt
			err := rows.Scan(&a.Number, &a.Node, &a.Dir, (*millis)(&a.StartedAt), (*millis)(&a.EndedAt), &a.Outcome, (*code)(&a.Code))
			job.History = append(job.History, a)
			return err
		}, "SELECT attempt, node, dir, started_at, ended_at, outcome, code FROM acpseller_attempts WHERE job = $1 ORDER BY attempt", r.seq)
	}
	if r.State == Done {
		job.Answer = Answer{t.document(r, "receipt"), t.document(r, "reply")}
	}
	return job
}

// Record returns the job of exactly that id, with its signed events.
func (s *Store) Record(ctx context.Context, id string) (record Record, err error) {
	err = s.read(ctx, func(t *txn) { record = t.record(t.one(t.rows("WHERE id = $1", id))) })
	return record, err
}

// Query picks a page of jobs.
type Query struct {
	State   State          // empty means all
	Outcome engine.Outcome // empty means all
	Since   time.Time      // of the job's last step: its end, else its award, else its offer
	Before  int64          // the Next of the page before, or 0
	Limit   int
}

// Page is a run of jobs, newest first.
type Page struct {
	Jobs []Summary `json:"jobs"`
	Next int64     `json:"next,omitzero"` // 0 on the last page
}

// List returns a page of jobs.
func (s *Store) List(ctx context.Context, q Query) (page Page, err error) {
	if q.Before == 0 {
		q.Before = math.MaxInt64
	}
	where, args := "WHERE seq < $1", []any{q.Before, q.Limit + 1}
	if q.State != "" {
		where, args = where+" AND state = $3", append(args, string(q.State))
	}
	err = s.read(ctx, func(t *txn) {
		found := t.rows(where+" ORDER BY seq DESC LIMIT $2", args...)
		if len(found) > q.Limit {
			found, page.Next = found[:q.Limit], found[q.Limit-1].seq
		}
		for _, r := range found {
			page.Jobs = append(page.Jobs, r.Summary)
		}
	})
	return page, err
}

// Count returns how many jobs are in a state.
func (s *Store) Count(ctx context.Context, state State) (count int, err error) {
	err = s.read(ctx, func(t *txn) {
		t.each(func(rows *sql.Rows) error { return rows.Scan(&count) }, "SELECT count(*) FROM acpseller_jobs WHERE state = $1", string(state))
	})
	return count, err
}

// Events returns a job as Get finds it, and all of its events since the one numbered after.
// If the job is done, there will be no more.
func (s *Store) Events(ctx context.Context, prefix string, after int64) (job Summary, events []Event, err error) {
	err = s.read(ctx, func(t *txn) {
		r := t.find(prefix)
		job = r.Summary
		t.each(func(rows *sql.Rows) error {
			var e Event
			var text []byte
			err := rows.Scan(&e.Seq, &e.Attempt, &e.Type, &text)
			e.Text = string(text)
			events = append(events, e)
			return err
		}, "SELECT seq, attempt, type, text FROM acpseller_events WHERE job = $1 AND seq > $2 ORDER BY seq", r.seq, after)
	})
	return job, events, err
}
