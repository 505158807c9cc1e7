package provider

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/olap"
)

// Conn is a session with one database: what CREATE MEMBER, CREATE SET and
// CREATE SUBCUBE define lasts until it is closed. It is safe for concurrent use.
type Conn struct {
	db       *database
	session  *engine.Session
	files    run.Files
	primary  backend
	fallback *standIn // the offline file, or nil
	journal  *journal // nil unless the two have a session each

	lifetime context.Context // ends when Close begins
	end      context.CancelFunc
	work     sync.WaitGroup // calls and subscriptions
	mu       sync.Mutex     // orders work.Add before the end of lifetime
}

// backend answers for one session: our evaluator, or a server that takes statements whole.
type backend interface {
	run.Backend
	Why(ctx context.Context, s *run.Statement, cell int) (*olap.Derivation, error)
	DrillThrough(ctx context.Context, s *run.Statement, cell, maxRows int) (*Cellset, error)
	// lastHeard reports whether the server is known to be out of reach, and if so
	// when what the cache has of it was last known to be current.
	lastHeard(context.Context) (at time.Time, away bool)
}

// newConn starts a session, which takes over db.
func newConn(db *database) *Conn {
	c := &Conn{db: db, session: engine.NewSession(db.config.engineOptions())}
	c.lifetime, c.end = context.WithCancel(context.Background())
	c.files = run.Files{
		Path: db.path, Rows: db.rows, KeepExisting: db.config.UseExistingFile,
		Build: db.buildFromStatements, Rebuild: db.rebuild, Save: c.createGlobalCube,
	}
	if db.xmla != nil {
		c.primary = &foreign{db.xmla}
	} else {
		c.primary = newEvaluator(db.main, &db.config, c.session)
	}
	if db.offline != nil {
		c.fallback = &standIn{evaluator: newEvaluator(db.offline, &db.config, c.session)}
		c.fallback.StandIn = true
	}
	if db.offline != nil && db.xmla != nil {
		c.journal = &journal{server: c.primary, file: c.fallback, missed: map[backend][]*run.Statement{}}
	}
	return c
}

// Close cancels the calls in progress, waits for them and releases the
// connection. A second Close does nothing.
func (c *Conn) Close() error {
	c.mu.Lock()
	closed := c.lifetime.Err() != nil
	c.end()
	c.mu.Unlock()
	if closed {
		return nil
	}
	c.work.Wait()
	return c.db.release()
}

var errClosed = fmt.Errorf("the connection is %w", olap.ErrClosed)

// enter adds to the work that Close waits for.
func (c *Conn) enter() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lifetime.Err() != nil {
		return errClosed
	}
	c.work.Add(1)
	return nil
}

// call runs one call of the API: on the offline file if the server is away,
// within the timeout, until Close, and with no panic let out.
func call[T any](ctx context.Context, c *Conn, do func(context.Context, backend) (T, error)) (result T, err error) {
	if err := c.enter(); err != nil {
		return result, err
	}
	defer c.work.Done()
	defer contain(&err)
	if err := ctx.Err(); err != nil {
		return result, err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.lifetime, func() { cancel(errClosed) })()
	if timeout := c.db.config.Timeout; timeout > 0 {
		var stop context.CancelFunc
		ctx, stop = context.WithTimeoutCause(ctx, timeout, timeoutError(timeout))
		defer stop()
	}

	result, err = withFallback(ctx, c, do)
	if cause := context.Cause(ctx); err != nil && (errors.Is(cause, olap.ErrClosed) || errors.Is(cause, olap.ErrLimit)) {
		err = cause
	}
	return result, err
}

// timeoutError is both a deadline and a limit.
type timeoutError time.Duration

func (t timeoutError) Error() string {
	return fmt.Sprintf("stopped after %v, the connection's Timeout", time.Duration(t))
}

func (timeoutError) Unwrap() []error { return []error{context.DeadlineExceeded, olap.ErrLimit} }

// contain, when deferred, turns a panic into an error.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error: %v", cause)
	}
}
