package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// The pause between attempts to reconnect doubles from the first to the longest.
const firstPause, longestPause = 100 * time.Millisecond, 5 * time.Second

// state is a version as the client knows it. Only its freshness changes.
type state struct {
	version   *olap.Version
	schema    *olap.Schema
	shape     string
	freshness olap.Freshness
}

// checks is the record of asking for the server's version.
type checks struct {
	begun, ended int64 // each counts from 1; one that its caller gave up never ends
	outcome      error // of the last that ended
	waiting      int   // the calls that may be about to pin what the server last named
	notBefore    time.Time
}

// ping checks at every period, and with back-off while that fails.
func (c *client) ping() {
	backOff := firstPause
	for {
		pause := c.options.PingPeriod
		lost := c.lost
		if c.Online() {
			backOff = firstPause
		} else {
			// The jitter keeps a restarted server's clients from coming back at once.
			pause = backOff/2 + rand.N(backOff/2)
			backOff = min(2*backOff, longestPause)
			lost = nil
		}
		select {
		case <-c.lifetime.Done():
			return
		case <-lost:
			continue
		case <-time.After(pause):
		}
		_ = c.check(c.lifetime) // subscribers hear of a failure
	}
}

// check learns a version that was current at some time after the call. Callers
// that queue behind one check share the next.
func (c *client) check(ctx context.Context) error {
	c.mu.Lock()
	arrival := c.checks.begun
	c.mu.Unlock()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	c.mu.Lock()
	own := statementOf(ctx) // whose check begins its transaction
	if c.checks.ended > arrival && own == nil {
		defer c.mu.Unlock()
		return c.checks.outcome
	}
	c.checks.begun++
	c.checks.waiting++
	link := c.link
	known := c.current
	c.mu.Unlock()

	start := time.Now()
	link, err := c.relink(ctx, link)
	var next *state
	asked := time.Now()
	if err == nil {
		next, err = ask(ctx, link, known)
	}
	took := time.Since(asked)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checks.waiting--
	switch {
	case c.lifetime.Err() != nil:
		return errClosed
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case err == nil:
		err = link.failure() // if it broke just now, nobody else will say so
	}
	err = c.standingLocked(err)
	c.checks.ended = c.checks.begun
	c.checks.outcome = err
	c.checks.notBefore = time.Time{}
	if err != nil {
		// Without pings it is queries that wait, so slow failures are spaced out.
		c.checks.notBefore = time.Now().Add(min(4*time.Since(start), time.Minute))
		c.goOfflineLocked(err)
		return err
	}
	link.latency = min(link.latency, took)
	c.adoptLocked(next)
	if own != nil {
		own.checked = c.current
	}
	return nil
}

// relink returns the given link if it still works, or else a new one.
func (c *client) relink(ctx context.Context, old *link) (*link, error) {
	if old != nil && old.failure() == nil {
		return old, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.lifetime, cancel)()
	start := time.Now()
	link, err := c.address.dial(ctx, &c.options)
	if err != nil {
		return nil, markUnreadable(err)
	}
	link.latency = time.Since(start)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lifetime.Err() != nil {
		return nil, errors.Join(errClosed, link.socket.Close())
	}
	c.link = link
	c.loops.Go(func() { link.run(c.lifetime, func(why error) { c.lose(link, why) }) })
	return link, nil
}

func (c *client) lose(link *link, why error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == link && c.lifetime.Err() == nil {
		c.goOfflineLocked(why)
	}
}

// ask returns a new state, which shares with the known one what is unchanged.
func ask(ctx context.Context, link *link, known *state) (*state, error) {
	var request wire.Check
	var next state
	if known != nil {
		request = wire.Check{Version: known.version.ID, Shape: known.shape}
		next = state{version: known.version, schema: known.schema, shape: known.shape}
	}
	call, err := link.start(ctx, wire.KindCheck, &request)
	if err != nil {
		return nil, err
	}
	defer call.abandon()
	var reply wire.State
	var lacking error
	err = call.result(ctx, &reply, func() error {
		if lacking = reply.CheckReadable("the database at " + link.name); lacking != nil {
			return nil // it may seem faulty only for that
		}
		return next.update(&reply)
	})
	return &next, markUnreadable(cmp.Or(err, lacking))
}

// unreadable is the error of a server, or of its current version, that the client or the server itself is too old for.
type unreadable struct{ error }

func markUnreadable(err error) error {
	if errors.Is(err, olap.ErrUnsupported) {
		return unreadable{err}
	}
	return err
}

func (u unreadable) Unwrap() error { return u.error }

// isRefusal tells a server's answer from the want of one. After a refusal, the last known version does not stand in.
func isRefusal(err error) bool {
	return errors.Is(err, olap.ErrDenied) || errors.As(err, new(unreadable))
}

func (s *state) update(reply *wire.State) error {
	s.freshness = reply.Freshness
	if !s.freshness.Offline && s.freshness.Covers == "" {
		s.freshness.AsOf = time.Now()
	}
	if reply.Version == nil && s.version != nil {
		return nil
	}
	if reply.Version == nil {
		return errors.New("it names no version")
	}
	if shape := wire.Shape(reply.Version); shape != s.shape {
		if reply.Schema == nil {
			return errors.New("it has no schema")
		}
		if err := check.Schema(reply.Schema); err != nil {
			return err
		}
		s.schema = reply.Schema
		s.shape = shape
	}
	s.version = reply.Version
	return check.Version(s.schema, s.version)
}

func (c *client) adoptLocked(next *state) {
	changed := c.current == nil || c.current.version.ID != next.version.ID
	if changed {
		c.current = next
	}
	c.current.freshness = next.freshness
	if !slices.Contains(c.link.kept, next.version.ID) {
		c.link.kept = append(c.link.kept, next.version.ID)
	}
	if c.offline != nil {
		c.offline = nil
		c.tellLocked(remote.Online)
	}
	if changed {
		c.tellLocked(remote.DataChanged)
	}
	c.releaseLocked()
}

// standingLocked returns the error to report for a failure. A server that was found unreadable
// stays so until it answers again: the last known version is out of date wherever the server goes.
func (c *client) standingLocked(failure error) error {
	if failure != nil && !isRefusal(failure) && errors.As(c.offline, new(unreadable)) {
		return c.offline
	}
	return failure
}

func (c *client) goOfflineLocked(why error) {
	why = c.standingLocked(why)
	if !errors.Is(why, olap.ErrOffline) && !isRefusal(why) {
		why = fmt.Errorf("%w: %w", olap.ErrOffline, why)
	}
	wasOnline := c.offline == nil
	c.offline = why
	if wasOnline {
		c.tellLocked(remote.Offline)
		select {
		case c.lost <- struct{}{}:
		default:
		}
	}
}

// releaseLocked lets the server drop the versions that nobody here reads. It
// stays silent during a check, whose version is not in the list yet.
func (c *client) releaseLocked() {
	unused := func(id string) bool { return c.readers[id] == 0 && (!c.pings() || id != c.current.version.ID) }
	if c.checks.waiting > 0 || !slices.ContainsFunc(c.link.kept, unused) {
		return
	}
	c.link.kept = slices.Sorted(maps.Keys(c.readers))
	if id := c.current.version.ID; c.pings() && c.readers[id] == 0 {
		c.link.kept = append(c.link.kept, id)
	}
	c.link.send(wire.Frame{Kind: wire.KindKeep, Body: wire.Append(nil, &wire.Keep{Versions: c.link.kept})})
}
