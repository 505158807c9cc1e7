package sqldb

import (
	"context"
	"fmt"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/olap"
)

// grace is how long a query that nobody waits for may take to end by itself.
const grace = 100 * time.Millisecond

// A driver cancels a query by closing its connection, which would end the
// transaction. So another connection asks the server to stop just that query.

// backend names a connection to its server. A number alone might be that of someone
// else's connection, on another server behind the same address.
type backend struct {
	number int64
	proof  string // when it started, or where it comes from
}

const (
	postgresBackends = "SELECT pid, extract(epoch FROM backend_start)::text AS proof FROM pg_stat_get_activity(%s)"
	mysqlBackends    = "SELECT id, host AS proof FROM information_schema.processlist WHERE id = %s"
)

// identify leaves the backend unknown if the server will not say. It is called in
// the transaction: between two of those, a proxy may move to another backend.
func (s *session) identify(ctx context.Context, in dialect.Dialect) {
	s.identified = true
	query := fmt.Sprintf(postgresBackends, "pg_backend_pid()")
	if in == dialect.MySQL {
		query = fmt.Sprintf(mysqlBackends, "CONNECTION_ID()")
	}
	if s.conn.QueryRowContext(ctx, query).Scan(&s.backend.number, &s.backend.proof) != nil {
		s.backend = backend{}
		if in == dialect.Postgres {
			_ = s.exec(ctx, postgresRewind) // if this fails, so does the next query
		}
	}
}

// interruptAfter stops a session's query soon after ctx ends. The caller calls
// done when the query is over, and the session is then safe from it.
func (t *transaction) interruptAfter(ctx context.Context, s *session) (done func()) {
	if !s.identified && (t.exported != "" || t.database.Dialect == dialect.MySQL) {
		s.identify(t.lifetime, t.database.Dialect)
	}
	t.setRunning(s.backend)
	over := make(chan struct{})
	quiet := make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(quiet)
		select {
		case <-over:
		case <-time.After(grace):
			_ = t.interrupt(s.backend) // failing that, the query runs to its end
		}
	})
	return func() {
		t.setRunning(backend{})
		close(over)
		if !unwatch() {
			<-quiet
		}
	}
}

// setRunning notes the backend of a MySQL transaction's one query, or none.
func (t *transaction) setRunning(b backend) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running = b
}

// interruptRunning comes before the end of a MySQL transaction, whose server
// would go on with a query after its connection has closed.
func (t *transaction) interruptRunning() {
	t.mu.Lock()
	running := t.running
	t.mu.Unlock()
	_ = t.interrupt(running) // failing that, the query runs to its end
}

func (t *transaction) interrupt(b backend) error {
	if b.proof == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(t.lifetime, busyPoolWait)
	defer cancel()
	conn, err := t.database.Pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	in := t.database.Dialect
	list := postgresBackends
	stop := "SELECT pg_cancel_backend(%d)"
	if in == dialect.MySQL {
		list = mysqlBackends
		stop = "KILL QUERY %d"
	}
	proven := "SELECT 1 FROM (" + fmt.Sprintf(list, fmt.Sprint(b.number)) + ") b WHERE proof = " + in.Literal(olap.TextValue(b.proof))
	if err := conn.QueryRowContext(ctx, proven).Scan(new(int)); err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, fmt.Sprintf(stop, b.number))
	return err
}
