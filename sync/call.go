package sync

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/sync/internal/wire"
)

// call is a request that a client has sent.
type call struct {
	link      *link
	id        uint64
	place     chan struct{}
	frames    chan wire.Frame // whole ones; it has room for all that the server may send
	parts     []byte          // the reader's alone
	abandoned atomic.Bool
}

// start sends a request. The caller abandons the call when it is through with it.
func (l *link) start(ctx context.Context, kind wire.Kind, request wire.Message) (*call, error) {
	body := wire.Append(nil, request)
	if limit := l.welcome.MaxRequestBytes; int64(len(body)) > limit {
		return nil, fmt.Errorf("%w: the request has %d bytes, and the server takes at most %d", olap.ErrLimit, len(body), limit)
	}
	c := &call{link: l, place: l.places, frames: make(chan wire.Frame, wire.Window+1)}
	if kind == wire.KindCheck {
		c.place = l.checkPlace
	}
	select {
	case c.place <- struct{}{}:
	case <-l.dead:
		return nil, l.failure()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	l.mu.Lock()
	l.lastID++
	c.id = l.lastID
	l.calls[c.id] = c
	l.mu.Unlock()
	l.send(wire.Frame{Kind: kind, Call: c.id, Body: body})
	return c, nil
}

// abandon stops the server's work, if that has not ended.
func (c *call) abandon() {
	c.link.mu.Lock()
	open := c.link.calls[c.id] != nil
	c.link.mu.Unlock()
	if !c.abandoned.Swap(true) && open {
		c.link.send(wire.Frame{Kind: wire.KindCancel, Call: c.id})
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
		tooLarge := fmt.Errorf("%w: the reply has more than the client's limit of %d bytes; ask for less, or raise Max Query Memory", olap.ErrLimit, limit)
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
func (c *call) next(ctx context.Context) (frame wire.Frame, err error) {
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
