package sync

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// call is a request that a client has sent.
type call struct {
	link      *link
	request   wire.Frame // with no number
	place     chan struct{}
	frames    chan wire.Frame // whole ones; it has room for all that the server may send
	parts     []byte          // the reader's alone
	abandoned atomic.Bool
	answered  bool // the caller has had a frame

	// These change, under link.mu, when the request is sent again.
	id        uint64
	crowdings uint64 // the link's, before it was sent
}

// start sends a request. The caller abandons the call when it is through with it.
func (l *link) start(ctx context.Context, kind wire.Kind, request wire.Message) (*call, error) {
	body := wire.Append(nil, request)
	if limit := l.welcome.MaxRequestBytes; int64(len(body)) > limit {
		return nil, fmt.Errorf("%w: the request has %d bytes, and the server takes at most %d", olap.ErrLimit, len(body), limit)
	}
	statement, err := l.statementOf(ctx)
	if err != nil {
		return nil, err
	}
	c := &call{
		link:    l,
		request: wire.Frame{Kind: kind, Statement: statement, Body: body},
		place:   l.places,
		frames:  make(chan wire.Frame, wire.Window+1),
	}
	if kind == wire.KindCheck {
		c.place = l.checkPlace
	}
	if err := c.send(ctx); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *call) send(ctx context.Context) error {
	l := c.link
	if err := l.take(ctx, c.place); err != nil {
		return err
	}
	l.mu.Lock()
	l.lastID++
	c.id = l.lastID
	c.crowdings = l.crowdings
	if len(l.places) > wire.FewCalls {
		l.crowdings++
	}
	l.calls[c.id] = c
	l.mu.Unlock()
	l.send(wire.Frame{Kind: c.request.Kind, Call: c.id, Statement: c.request.Statement, Body: c.request.Body})
	return nil
}

// take waits to put an entry in some places.
func (l *link) take(ctx context.Context, places chan struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	case <-l.dead:
		return l.failure()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// crowdedOut reports whether a call may have failed for the link's other calls.
//
// Calls go out at once, however many are open, since any may be a light one that
// the server can answer in between. Those that it has no room for then wait here.
func (c *call) crowdedOut(failure error) bool {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	return errors.Is(failure, olap.ErrBusy) && !c.answered && c.request.Kind != wire.KindCheck && c.link.crowdings != c.crowdings
}

// resend sends a request again once another call has made room. Such calls go in order.
func (c *call) resend(ctx context.Context) error {
	l := c.link
	if err := l.take(ctx, l.resending); err != nil {
		return err
	}
	defer func() { <-l.resending }()
	if len(l.places) >= wire.FewCalls {
		select {
		case <-l.room:
		case <-l.dead:
			return l.failure()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return c.send(ctx)
}

// abandon stops the server's work, if that has not ended.
func (c *call) abandon() {
	c.link.mu.Lock()
	id := c.id
	open := c.link.calls[id] != nil
	c.link.mu.Unlock()
	if !c.abandoned.Swap(true) && open {
		c.link.send(wire.Frame{Kind: wire.KindCancel, Call: id})
	}
}

// receive puts a reply together from its parts.
func (c *call) receive(frame wire.Frame) error {
	switch limit := c.link.maxReply; {
	case c.abandoned.Load():
		c.parts = nil
		return nil
	case int64(len(c.parts)+len(frame.Body)) > limit:
		c.abandon()
		tooLarge := fmt.Errorf("%w: the reply has more than the client's limit of %d bytes; ask for less, or raise Max Query Memory",
			olap.ErrLimit, limit)
		frame = wire.Frame{Kind: wire.KindFailure, Body: wire.Append(nil, wire.FailureOf(tooLarge))}
	case frame.Kind == wire.KindPart:
		c.parts = append(c.parts, frame.Body...)
		return nil
	case c.parts != nil:
		frame.Body = append(c.parts, frame.Body...)
	}
	c.parts = nil
	select {
	case c.frames <- frame:
		return nil
	default:
		return fmt.Errorf("%w: more chunks than were asked for", wire.ErrMalformed)
	}
}

// next waits for a chunk or the result.
func (c *call) next(ctx context.Context) (wire.Frame, error) {
	frame, err := c.await(ctx)
	for err != nil && c.crowdedOut(err) {
		if err := c.resend(ctx); err != nil {
			return frame, err
		}
		frame, err = c.await(ctx)
	}
	c.answered = true
	return frame, err
}

func (c *call) await(ctx context.Context) (frame wire.Frame, err error) {
	select {
	case frame = <-c.frames:
	case <-ctx.Done():
	case <-c.link.dead:
		select {
		case frame = <-c.frames:
		default:
			return frame, c.link.failure()
		}
	}
	if frame.Kind != wire.KindFailure || ctx.Err() != nil {
		return frame, ctx.Err()
	}
	failure := &olap.Error{}
	if err := c.link.decode(ctx, frame, (*wire.Failure)(failure), nil); err != nil {
		return frame, err
	}
	return frame, failure
}

// result waits for the only reply of a call.
func (c *call) result(ctx context.Context, into wire.Message, verify func() error) error {
	frame, err := c.next(ctx)
	switch {
	case err != nil:
		return err
	case frame.Kind != wire.KindResult:
		return c.link.reject(errors.New("it is a chunk of facts"))
	}
	return c.link.decode(ctx, frame, into, verify)
}
