package store

import (
	"context"
	"time"
)

// Ending is what becomes of a job whose attempt, or whose wait, is over.
// Without a receipt, it is queued for another attempt.
type Ending struct {
	Verdict
	Answer
}

// Decide is called with a job's row held, so what it sees cannot change. It must not use the Store.
type Decide func(Record) (Ending, error)

// Lease is a worker's hold on one attempt.
type Lease struct {
	ID      string
	Attempt int
	Term    time.Duration // for which Begin and Renew keep Rescue away
}

// Begin starts the attempt that a ticket stands for, in dir on the named node.
func (s *Store) Begin(ctx context.Context, ticket Ticket, term time.Duration, node, dir string) (record Record, lease Lease, err error) {
	err = s.write(ctx, func(t *txn) {
		r := t.lock(ticket.ID)
		if r.State != Queued || r.ticket != ticket.number {
			t.fail(ErrStale)
		}
		r.State, r.Attempts, r.Prompted = Running, r.Attempts+1, false
		t.exec("UPDATE acpseller_jobs SET state = 'running', attempts = $2, prompted = FALSE, lease_until = "+t.now+" + $3 WHERE seq = $1",
			r.seq, r.Attempts, term.Milliseconds())
		t.exec("INSERT INTO acpseller_attempts (job, attempt, node, dir, started_at) VALUES ($1, $2, $3, $4, "+t.now+")",
			r.seq, r.Attempts, node, []byte(dir))
		record, lease = t.record(r), Lease{r.ID, r.Attempts, term}
	})
	return record, lease, err
}

// Progress is what an attempt has done since it last said so.
type Progress struct {
	Events   []Event // of which Type and Text count
	Prompted bool    // the prompt is about to go, or has gone
}

// Renew extends a lease and stores progress. It reports whether the job has been cancelled.
func (s *Store) Renew(ctx context.Context, lease Lease, progress Progress) (cancelled bool, err error) {
	err = s.write(ctx, func(t *txn) {
		r := t.held(lease)
		cancelled = r.Cancelled
		t.exec("UPDATE acpseller_jobs SET lease_until = "+t.now+" + $2, prompted = $3 WHERE seq = $1",
			r.seq, lease.Term.Milliseconds(), r.Prompted || progress.Prompted)
		t.addEvents(r, progress.Events)
	})
	return cancelled, err
}

// End stores an attempt's last events, and ends it as decide says.
func (s *Store) End(ctx context.Context, lease Lease, events []Event, decide Decide) error {
	return s.write(ctx, func(t *txn) {
		r := t.held(lease)
		t.addEvents(r, events)
		t.conclude(r, decide)
	})
}

// Lapsed returns the running jobs whose leases have run out.
func (s *Store) Lapsed(ctx context.Context) (jobs []Summary, err error) {
	err = s.read(ctx, func(t *txn) {
		for _, r := range t.rows("WHERE state = 'running' AND lease_until < " + t.now) {
			jobs = append(jobs, r.Summary)
		}
	})
	return jobs, err
}

// Rescue ends a job's attempt as decide says, if its lease has still run out.
func (s *Store) Rescue(ctx context.Context, id string, decide Decide) error {
	return s.write(ctx, func(t *txn) {
		r := t.lock(id)
		if len(t.rows("WHERE seq = $1 AND state = 'running' AND lease_until < "+t.now, r.seq)) == 0 {
			t.fail(ErrStale)
		}
		t.conclude(r, decide)
	})
}

func (t *txn) held(lease Lease) row {
	r := t.lock(lease.ID)
	if r.State != Running || r.Attempts != lease.Attempt {
		t.fail(ErrStale)
	}
	return r
}

func (t *txn) addEvents(r row, events []Event) {
	for _, event := range events {
		t.exec("INSERT INTO acpseller_events (job, attempt, type, text) VALUES ($1, $2, $3, $4)", r.seq, r.Attempts, event.Type, []byte(event.Text))
	}
}

func (t *txn) conclude(r row, decide Decide) {
	record := t.record(r)
	if t.err != nil {
		return
	}
	ending, err := decide(record)
	t.fail(err)
	outcome, code := string(ending.Outcome), []byte(ending.Code)
	if r.State == Running {
		t.exec("UPDATE acpseller_attempts SET ended_at = "+t.now+", outcome = $3, code = $4 WHERE job = $1 AND attempt = $2",
			r.seq, r.Attempts, outcome, code)
	}
	if ending.Receipt == nil {
		t.addEvents(r, []Event{{Type: "retry", Text: string(ending.Code)}})
		t.enqueue(r)
		return
	}
	t.dropTicket(r)
	t.addDocument(r, "receipt", ending.Receipt)
	if ending.Reply != nil {
		t.addDocument(r, "reply", ending.Reply)
	}
	t.exec("UPDATE acpseller_jobs SET state = 'done', ticket = 0, outcome = $2, code = $3, done_at = "+t.now+" WHERE seq = $1", r.seq, outcome, code)
}
