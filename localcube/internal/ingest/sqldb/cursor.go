package sqldb

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/spool"
	"github.com/pivotkit/pivotkit/olap"
)

// cursor is the open result of a statement. Every read of a database goes through one.
type cursor struct {
	dialect     dialect.Dialect
	transaction *transaction // or nil
	session     *session     // of that
	read        atomic.Int64 // rows
	stop        context.CancelFunc
	unwatch     func() // ends the transaction's watch for a cancellation

	mu       sync.Mutex // not held while the reader uses a row
	rows     *sql.Rows  // nil once they have ended
	prepared *sql.Stmt
	kinds    []Kind
	backlog  *spool.Spool  // the rest of the rows, once they have been set aside
	replay   *spool.Reader // of that
	err      error         // what they ended with
}

// run starts a statement, which may hold a user's SQL. Some drivers would run
// several. It may be slow to notice the end of ctx, so callers detach it.
func (d *DB) run(ctx context.Context, statement string) (*cursor, error) {
	if strings.Contains(statement, ";") &&
		slices.ContainsFunc(d.Dialect.Tokens(statement), func(t dialect.Token) bool { return t.Text == ";" }) {
		return nil, fmt.Errorf(`%w: SQL here is one query or expression, so nothing may follow a ";"`, olap.ErrUnsupported)
	}
	a, err := d.access(ctx)
	if err != nil {
		return nil, err
	}
	c := &cursor{dialect: d.Dialect, transaction: a.transaction}
	if a.transaction != nil {
		if c.session, err = a.take(ctx); err != nil {
			return nil, err
		}
	}
	ctx, c.stop = context.WithCancel(ctx)
	switch {
	case a.transaction == nil:
		err = c.start(ctx, d.Pool, statement)
	case d.Dialect == dialect.SQLite: // whose transaction outlasts a cancelled query
		unwatch := context.AfterFunc(a.lifetime, c.stop)
		c.unwatch = func() { unwatch() }
		err = c.start(ctx, c.session.querier(), statement)
	default:
		c.unwatch = a.interruptAfter(ctx, c.session)
		if err = cmp.Or(ctx.Err(), c.session.use(a.lifetime, a.schema)); err == nil {
			err = c.start(a.lifetime, c.session.querier(), statement)
		}
	}
	if err != nil {
		return nil, c.finish(err, false)
	}
	return c, nil
}

//nolint:rowserrcheck // whoever reads the rows checks them
func (c *cursor) start(ctx context.Context, on querier, statement string) (err error) {
	if c.dialect != dialect.MySQL {
		c.rows, err = on.QueryContext(ctx, statement)
		return err
	}
	// Only a prepared statement's rows come in binary. As text, a FLOAT has 6 digits.
	if c.prepared, err = on.PrepareContext(ctx, statement); err == nil {
		c.rows, err = c.prepared.QueryContext(ctx)
	}
	return err
}

// finish lets go of the statement and its connection, and returns why its result
// cannot be trusted, if anything says so.
func (c *cursor) finish(cause error, gaveRows bool) error {
	c.stop() // or closing would first read all the rest
	if c.rows != nil {
		_ = c.rows.Close() // their error is the cause
	}
	if c.unwatch != nil {
		c.unwatch()
	}
	if c.prepared != nil {
		_ = c.prepared.Close() // a broken connection shows in the next query
	}
	c.rows = nil
	c.err = cause
	if cause != nil && c.dialect == dialect.MySQL && strings.HasPrefix(cause.Error(), "Error 1412") {
		c.err = fmt.Errorf("a table was truncated or replaced during the read, so its %w; try again", olap.ErrVersionGone)
	}
	if t := c.transaction; t != nil {
		c.err = cmp.Or(c.err, t.settle(c.session, gaveRows && cause == nil))
		t.giveBack(c.session, c)
	}
	return c.err
}

// close abandons the rows that were not read. In a transaction, a server's are
// read and dropped in the background, until it has stopped the query: the driver
// could stop it only by closing the connection. The snapshot's end bounds that.
func (c *cursor) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.backlog != nil {
		_ = c.backlog.Close() // it holds nothing to keep
	}
	switch {
	case c.rows == nil:
	case c.transaction == nil || c.dialect == dialect.SQLite:
		_ = c.finish(nil, false) // nobody is left to tell
	default:
		c.stop()
		go c.drain()
	}
}

func (c *cursor) drain() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.rows == nil {
		return
	}
	for c.rows.Next() {
		c.read.Add(1)
	}
	_ = c.finish(c.rows.Err(), true) // the transaction remembers what spoils it
}

// row is the room for one row of a cursor.
type row struct {
	values []olap.Value
	cells  []any
}

func (c *cursor) newRow() row {
	r := row{make([]olap.Value, len(c.kinds)), make([]any, len(c.kinds))}
	for i, kind := range c.kinds {
		r.cells[i] = cell{kind, &r.values[i]}
	}
	return r
}

// next fills in a row, and reports whether there was one.
func (c *cursor) next(into row) (bool, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.backlog == nil {
		return c.fetch(into), c.err
	}
	more, err := c.replay.Next(context.Background()) // the backlog has ended, so nothing is waited for
	if !more {
		return false, cmp.Or(err, c.err)
	}
	c.replay.Row(into.values)
	return true, nil
}

// fetch finishes the cursor when it has no row to give.
func (c *cursor) fetch(into row) bool {
	if !c.rows.Next() {
		_ = c.finish(c.rows.Err(), true) // kept in err
		return false
	}
	if err := c.rows.Scan(into.cells...); err != nil {
		_ = c.finish(err, false) // likewise
		return false
	}
	c.read.Add(1)
	return true
}

// setAside moves the rest of the rows to a backlog, if their reader is busy elsewhere,
// and reports whether that has freed the connection.
func (c *cursor) setAside() bool {
	if !c.mu.TryLock() {
		return false
	}
	defer c.mu.Unlock()
	if c.rows == nil {
		return false
	}
	c.backlog = spool.New()
	c.replay = c.backlog.Reader()
	defer c.backlog.End(nil)
	for r := c.newRow(); c.fetch(r); {
		if err := c.backlog.Add(r.values); err != nil {
			_ = c.finish(err, false) // kept in err
			break
		}
	}
	return true
}

// Query yields the rows of a statement, in slices that it reuses. A result
// that breaks off ends with an error.
func (d *DB) Query(ctx context.Context, statement string) iter.Seq2[[]olap.Value, error] {
	return promptly(ctx, d, func(yield func([]olap.Value, error) bool) {
		if err := d.eachRow(ctx, statement, yield); err != nil {
			yield(nil, d.Explain(err))
		}
	})
}

// promptly makes a query end as soon as ctx does: see [detach].
func promptly[T any](ctx context.Context, d *DB, items iter.Seq2[T, error]) iter.Seq2[T, error] {
	if d.temporary {
		return items
	}
	return detach(ctx, items)
}

func (d *DB) eachRow(ctx context.Context, statement string, yield func([]olap.Value, error) bool) error {
	c, err := d.run(ctx, statement)
	if err != nil {
		return err
	}
	defer c.close()
	types, err := c.rows.ColumnTypes()
	if err != nil {
		return err
	}
	for _, t := range types {
		c.kinds = append(c.kinds, KindOf(d.Dialect, t))
	}
	if c.transaction != nil {
		c.transaction.watch(c)
	}
	// Reading one row ahead lets a caller that takes only the last row, such as a
	// count, hear what is found wrong at the end.
	this := c.newRow()
	ahead := c.newRow()
	more, err := c.next(this)
	for more {
		if more, err = c.next(ahead); err != nil || !yield(this.values, nil) {
			break
		}
		this, ahead = ahead, this
	}
	return err
}

// inspect passes the driver's own result of a statement about tables, which is short.
func inspect[T any](ctx context.Context, d *DB, statement string, read func(*sql.Rows) (T, error)) (result T, err error) {
	once := func(yield func(T, error) bool) {
		var got T
		c, err := d.run(ctx, statement)
		if err == nil {
			got, err = read(c.rows)
			for c.rows.Next() { // a driver may report a failure only here
				c.read.Add(1)
			}
			err = c.finish(cmp.Or(c.rows.Err(), err), false)
		}
		yield(got, err)
	}
	for result, err = range promptly(ctx, d, once) {
		if err != nil {
			break
		}
	}
	return result, err
}
