package sqldb

import (
	"context"
	"database/sql"
	"fmt"
	"sync"

	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/olap"
)

// Snapshot is one state of each database that is read through it, however many
// locations name that database. The state is that of the first read. It is safe
// for concurrent use.
type Snapshot struct {
	lifetime context.Context
	end      context.CancelFunc
	turn     chan struct{} // held to begin a transaction

	mu     sync.Mutex
	byPool map[*sql.DB]access
}

// access is how a pool of connections reads a snapshot.
type access struct {
	*transaction        // nil where the database has no snapshots
	schema       string // the MySQL database to use, if the transaction is another pool's
}

var errSnapshotClosed = fmt.Errorf("the snapshot of the database is %w", olap.ErrClosed)

// NewSnapshot returns a snapshot that has yet to read anything. The caller closes it.
func NewSnapshot() *Snapshot {
	s := &Snapshot{turn: make(chan struct{}, 1), byPool: map[*sql.DB]access{}}
	s.lifetime, s.end = context.WithCancel(context.Background())
	return s
}

// Close ends the transactions, and stops the queries that still run in them.
func (s *Snapshot) Close() error {
	for _, t := range s.transactions(dialect.MySQL) {
		t.interruptRunning()
	}
	s.mu.Lock()
	s.end()
	begun := s.byPool
	s.byPool = nil
	s.mu.Unlock()
	for _, a := range begun {
		if a.transaction != nil {
			a.close()
		}
	}
	return nil
}

// ReadAt makes all queries read through a snapshot. It comes before any other
// use of the database. Without it, a query reads the snapshot of its context's
// [scope.Scope], or else the database as it then is.
func (d *DB) ReadAt(snapshot *Snapshot) { d.snapshot = snapshot }

// HasSnapshots reports whether the queries of one [Snapshot] see one state of the database.
func (d *DB) HasSnapshots() bool { return !d.temporary && d.Dialect != dialect.Trino }

type snapshotKey struct{}

// access returns the transaction that a query is to run in, which may be none.
func (d *DB) access(ctx context.Context) (access, error) {
	statement := scope.Of(ctx)
	switch {
	case !d.HasSnapshots():
	case d.snapshot != nil:
		return d.snapshot.access(ctx, d)
	case statement != nil:
		return scope.Value(statement, snapshotKey{}, NewSnapshot).access(ctx, d)
	}
	return access{}, nil
}

func (s *Snapshot) access(ctx context.Context, d *DB) (access, error) {
	if a, ok := s.find(d); ok {
		return a, nil
	}
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return access{}, ctx.Err()
	}
	if a, ok := s.find(d); ok {
		return a, nil
	}
	if s.lifetime.Err() != nil {
		return access{}, errSnapshotClosed
	}
	a, err := begin(ctx, s.lifetime, d, s.transactions(d.Dialect))
	if err != nil {
		return access{}, err
	}
	return a, s.add(d, a)
}

func (s *Snapshot) find(d *DB) (access, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, ok := s.byPool[d.Pool]
	return a, ok
}

// transactions lists those that have begun in a dialect.
func (s *Snapshot) transactions(in dialect.Dialect) (begun []*transaction) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, a := range s.byPool {
		if a.transaction != nil && a.database.Dialect == in {
			begun = append(begun, a.transaction)
		}
	}
	return begun
}

func (s *Snapshot) add(d *DB, a access) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetime.Err() == nil {
		s.byPool[d.Pool] = a
		return nil
	}
	if a.transaction != nil {
		a.close()
	}
	return errSnapshotClosed
}
