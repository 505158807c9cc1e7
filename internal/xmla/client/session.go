package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// session is the state that statements such as CREATE MEMBER leave on the
// server. It begins with the first of them, so a client that only queries holds
// nothing there. A server may let it expire, and they are then run again.
type session struct {
	id       atomic.Pointer[string]
	changes  atomic.Int64 // counts the statements that changed it, for cache keys
	volatile atomic.Bool  // something in it reads the clock or draws random numbers

	turn    chan struct{} // a lock, for beginning a session and for history
	history []request
}

func (s *session) lock(ctx context.Context) (unlock func(), err error) {
	select {
	case s.turn <- struct{}{}:
		return func() { <-s.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// post sends r in a session, or outside any if id is nil.
func (c *Client) post(ctx context.Context, r request, id *string) (*reply, error) {
	if id != nil {
		r.header = "Session"
		r.session = *id
	}
	r.properties = slices.Concat(c.properties, r.properties)
	r.packed = c.maker == Pivotkit
	if r.maxCells == 0 {
		r.maxCells = c.options.MaxCells
	}
	if err := c.recentOutage(); err != nil {
		return nil, err
	}
	answer, err := c.link.post(ctx, &r)
	c.noteOutcome(ctx, err)
	return answer, err
}

// ask sends a request that changes nothing, and returns its result.
func (c *Client) ask(ctx context.Context, r request) (*olap.Cellset, error) {
	answer, err := c.exchange(ctx, r)
	if err != nil {
		return nil, err
	}
	return answer.result, nil
}

// exchange sends a request that changes nothing, and again in a new session if its own has expired.
func (c *Client) exchange(ctx context.Context, r request) (*reply, error) {
	r.repeatable = true
	id := c.session.id.Load()
	answer, err := c.post(ctx, r, id)
	if id != nil && errors.Is(err, soap.ErrNoSession) {
		if err = c.renew(ctx, id); err == nil {
			answer, err = c.post(ctx, r, c.session.id.Load())
		}
	}
	return answer, err
}

// change sends a statement that may leave something in the session.
func (c *Client) change(ctx context.Context, r request, replay bool) (*olap.Cellset, error) {
	unlock, err := c.session.lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	defer c.session.changes.Add(1)

	var answer *reply
	err = soap.ErrNoSession
	if id := c.session.id.Load(); id != nil {
		answer, err = c.post(ctx, r, id)
	}
	if errors.Is(err, soap.ErrNoSession) {
		if err = c.beginLocked(ctx); err == nil {
			answer, err = c.post(ctx, r, c.session.id.Load())
		}
	}
	if err != nil {
		return nil, err
	}
	if replay {
		c.session.history = append(c.session.history, r)
	}
	return answer.result, nil
}

// renew replaces an expired session, unless another call has done so.
func (c *Client) renew(ctx context.Context, expired *string) error {
	unlock, err := c.session.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if c.session.id.Load() != expired {
		return nil
	}
	return c.beginLocked(ctx)
}

// beginLocked opens a session and repeats the history in it. Queries see it
// only once that is done.
func (c *Client) beginLocked(ctx context.Context) error {
	answer, err := c.post(ctx, request{header: "BeginSession"}, nil)
	if err != nil {
		return err
	}
	if answer.session == "" {
		return errs.New(olap.ErrUnsupported, "the server has no sessions; define members and sets with WITH")
	}
	for _, r := range c.session.history {
		if _, err := c.post(ctx, r, &answer.session); err != nil {
			return fmt.Errorf("restore the expired session: %w", err)
		}
	}
	c.session.id.Store(&answer.session)
	return nil
}

// endSession is a courtesy: the server lets the session expire if this fails.
func (c *Client) endSession() {
	if id := c.session.id.Swap(nil); id != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		defer cancel()
		_, _ = c.post(ctx, request{header: "EndSession", session: *id}, nil)
	}
}
