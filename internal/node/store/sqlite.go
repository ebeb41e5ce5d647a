package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // the driver named "sqlite"
)

// With synchronous(FULL) a commit survives a power cut, and not only a crash.
const sqliteOptions = "mode=rw&_txlock=immediate&_pragma=busy_timeout(10000)&_pragma=journal_mode(WAL)" +
	"&_pragma=synchronous(FULL)&_pragma=foreign_keys(ON)"

func openSQLite(path string) (backend, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return backend{}, err
	}
	// SQLite would let every user read the buyers' tasks.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return backend{}, err
	}
	opened, err := os.Stat(path)
	if err != nil {
		return backend{}, err
	}
	if !opened.Mode().IsRegular() {
		return backend{}, fmt.Errorf("%s is not a file", path)
	}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: sqliteOptions}
	db, err := sql.Open("sqlite", address.String())
	if err != nil {
		return backend{}, err
	}
	db.SetMaxOpenConns(1)
	driver := bell{riversqlite.New(db), make(chan struct{}, 1)}
	return backend{
		db: db, driver: driver, announce: driver.ring, poll: time.Second,
		types:   strings.NewReplacer("{serial}", "INTEGER PRIMARY KEY AUTOINCREMENT", "{id}", "TEXT", "{bytes}", "BLOB"),
		now:     "CAST(unixepoch('subsec') * 1000 AS INTEGER)",
		takenAt: "unixepoch(river_job.attempted_at, 'subsec') * 1000",
		alone:   func(_ context.Context, f func() error) error { return f() },
		// SQLite goes on committing to a file that has been deleted.
		present: func() error {
			if found, err := os.Stat(path); err != nil || !os.SameFile(opened, found) {
				return fmt.Errorf("%s was removed or replaced while it was open", path)
			}
			return nil
		},
		close: db.Close,
	}, nil
}
