package sqldb

import (
	"context"
	"sync"
	"time"
)

const (
	// mostSessions bounds the connections of one transaction.
	mostSessions = 64
	// stalled is how long a cursor may stand still while another query waits for its connection.
	stalled = time.Second
	// endTimeout is how long a server has to end a transaction, before its connection is closed.
	endTimeout = 5 * time.Second
)

// transaction is the connections that see one state of a database. A query has
// one to itself. If none is free and no more can join, queries take turns.
type transaction struct {
	database *DB             // the one that began it
	lifetime context.Context // that of its snapshot
	idle     chan *session

	// identity and exported name PostgreSQL's database and snapshot.
	identity, exported string
	// commitWatcher is an SQLite connection outside the transaction, or nil.
	commitWatcher   *commitWatcher
	hasDateFunction bool

	mu       sync.Mutex
	join     func(context.Context) (*session, error) // nil if no more can
	sessions int
	cursors  map[*cursor]bool
	running  backend // see setRunning
	spoiled  error   // why its reads no longer agree, or nil
}

func newTransaction(lifetime context.Context, d *DB, first *session) *transaction {
	t := &transaction{database: d, lifetime: lifetime, idle: make(chan *session, mostSessions), sessions: 1, cursors: map[*cursor]bool{}}
	t.idle <- first
	return t
}

// take returns a free session, for the caller to give back.
//
// A caller may hold one cursor open while it waits here for another query, as a
// loop over facts does that reads a slice. So a cursor that stands still has the
// rest of its rows set aside, which frees its session.
func (t *transaction) take(ctx context.Context) (*session, error) {
	select {
	case s := <-t.idle:
		return s, nil
	default:
	}
	if s := t.grow(ctx); s != nil {
		return s, nil
	}
	tick := time.NewTicker(stalled)
	defer tick.Stop()
	seen := t.progress()
	for {
		select {
		case s := <-t.idle:
			return s, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-t.lifetime.Done():
			return nil, errSnapshotClosed
		case <-tick.C:
		}
		now := t.progress()
		for c, rows := range now {
			if before, ok := seen[c]; ok && before == rows && c.setAside() {
				break
			}
		}
		seen = now
	}
}

// grow returns one more session, or nil. After one failure it does not try again.
func (t *transaction) grow(ctx context.Context) *session {
	t.mu.Lock()
	join := t.join
	if join == nil || t.sessions == mostSessions {
		t.mu.Unlock()
		return nil
	}
	t.sessions++
	t.mu.Unlock()
	s, err := join(ctx)
	if err == nil {
		return s
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sessions--
	if ctx.Err() == nil {
		t.join = nil
	}
	return nil
}

// progress returns how many rows each open cursor has read.
func (t *transaction) progress() map[*cursor]int64 {
	t.mu.Lock()
	defer t.mu.Unlock()
	rows := map[*cursor]int64{}
	for c := range t.cursors {
		rows[c] = c.read.Load()
	}
	return rows
}

func (t *transaction) watch(c *cursor) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cursors[c] = true
}

// giveBack frees the session of a cursor, which is nil if the query failed.
func (t *transaction) giveBack(s *session, c *cursor) {
	t.mu.Lock()
	delete(t.cursors, c)
	closed := t.lifetime.Err() != nil
	if !closed {
		t.idle <- s
	}
	t.mu.Unlock()
	if closed {
		s.close()
	}
}

// spoil notes an error, if it is one, and returns the first that was noted.
func (t *transaction) spoil(err error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spoiled == nil {
		t.spoiled = err
	}
	return t.spoiled
}

// close follows the end of the lifetime. It waits for no query: a session that
// is in use closes when it is given back.
func (t *transaction) close() {
	var free []*session
	t.mu.Lock()
	for more := true; more; {
		select {
		case s := <-t.idle:
			free = append(free, s)
		default:
			more = false
		}
	}
	t.mu.Unlock()
	for _, s := range free {
		s.close()
	}
	if t.commitWatcher != nil {
		t.commitWatcher.close()
	}
}
