// Package store keeps a seller node's jobs in SQLite or Postgres, and hands them to workers through
// River. Every change to a job is one transaction that holds its row.
//
// The job's row is the truth, and River only delivers tickets. A job names the one ticket that may
// start it, and the one attempt that may end it, so a repeated delivery or a stale worker changes nothing.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"
)

// patience limits each operation, so that a database that has gone silent is an error and not a hang.
const patience = 15 * time.Second

var (
	// ErrNotFound means that no job has the id.
	ErrNotFound = errors.New("no such job")
	// ErrAmbiguous means that several ids start with a prefix.
	ErrAmbiguous = errors.New("the ids of several jobs start so")
	// ErrStale means that the job has moved on from the caller's ticket or attempt.
	ErrStale = errors.New("the job has moved on")
)

// Store is an open database. It is safe for concurrent use, also by several processes.
type Store struct {
	backend
	queue  *river.Client[*sql.Tx] // only inserts
	logger *slog.Logger
}

// backend is all that differs between the two databases.
type backend struct {
	db     *sql.DB
	driver riverdriver.Driver[*sql.Tx]
	poll   time.Duration // between looks at the queue
	// announce tells River of a new ticket, where the database does not.
	announce func()

	types     *strings.Replacer // for the schema
	now       string            // SQL: the time in Unix milliseconds
	takenAt   string            // SQL: the same of river_job.attempted_at
	forUpdate string

	// alone runs f while no other node does.
	alone func(ctx context.Context, f func() error) error
	// present fails if what is written would not outlast the process.
	present func() error
	close   func() error
}

// IsURL reports whether address names a Postgres server, and not a SQLite file.
func IsURL(address string) bool {
	return strings.HasPrefix(address, "postgres://") || strings.HasPrefix(address, "postgresql://")
}

// Open opens a SQLite file, which it creates if need be, or a postgres:// URL, and brings the schema
// up to date. Its errors never show a password.
func Open(ctx context.Context, address string, logger *slog.Logger) (*Store, error) {
	open := openSQLite
	if IsURL(address) {
		open = openPostgres
	} else if strings.Contains(address, "://") || strings.Contains(address, "password=") {
		return nil, errors.New("the database is neither a file's path nor a postgres:// URL")
	}
	b, err := open(address)
	if err != nil {
		return nil, fmt.Errorf("the database cannot be opened: %w", err)
	}
	s := &Store{backend: b, logger: logger}
	if err = s.alone(ctx, func() error { return s.migrate(ctx) }); err == nil {
		s.queue, err = river.NewClient(s.driver, &river.Config{Logger: logger, FetchCooldown: river.FetchCooldownMin})
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("the database cannot be used: %w", err), s.Close())
	}
	return s, nil
}

// Close closes the database. Workers must have stopped.
func (s *Store) Close() error { return s.close() }

// txn is a transaction that keeps its first error and then does nothing, so that a change reads as
// a list of statements.
type txn struct {
	*Store
	ctx context.Context
	tx  *sql.Tx
	err error

	enqueued bool
}

// write runs f in a transaction. A nil error means that its changes are on disk.
func (s *Store) write(ctx context.Context, f func(*txn)) error { return s.transact(ctx, nil, f) }

// read runs f on one snapshot.
func (s *Store) read(ctx context.Context, f func(*txn)) error {
	return s.transact(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}, f)
}

func (s *Store) transact(ctx context.Context, options *sql.TxOptions, f func(*txn)) error {
	if err := s.present(); err != nil {
		return err
	}
	// A caller that goes away does not cut a transaction short, which would cost the connection.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	tx, err := s.db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after a commit
	t := &txn{Store: s, ctx: ctx, tx: tx}
	if f(t); t.err != nil {
		return t.err
	}
	if err := tx.Commit(); err != nil {
		return err
	}
	if t.enqueued {
		s.announce()
	}
	return s.present()
}

func (t *txn) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *txn) exec(query string, args ...any) {
	if t.err == nil {
		_, t.err = t.tx.ExecContext(t.ctx, query, args...)
	}
}

// each calls scan for every row of a query.
func (t *txn) each(scan func(*sql.Rows) error, query string, args ...any) {
	if t.err != nil {
		return
	}
	rows, err := t.tx.QueryContext(t.ctx, query, args...)
	if err != nil {
		t.err = err
		return
	}
	defer func() { _ = rows.Close() }() // Err has told of any fault
	for t.err == nil && rows.Next() {
		t.err = scan(rows)
	}
	t.fail(rows.Err())
}

// column returns the values of a query of one column.
func column[T any](t *txn, query string, args ...any) (values []T) {
	t.each(func(rows *sql.Rows) error {
		var value T
		err := rows.Scan(&value)
		values = append(values, value)
		return err
	}, query, args...)
	return values
}
