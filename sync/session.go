package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// session is the server's side of one connection.
type session struct {
	handler   *Handler
	socket    *websocket.Conn
	host      remote.Host
	databases []string
	pins      pins
	scopes    scopes
	end       context.CancelCauseFunc
	work      sync.WaitGroup
	turn      chan struct{} // held to write a frame; it goes round in order
	idle      chan struct{} // told when the last open call ends

	mu    sync.Mutex // guards what follows
	jobs  map[uint64]*job
	check uint64 // the number of the last Check that was not counted as a call
	busy  int    // the jobs whose goroutine has not ended
}

func newSession(h *Handler, socket *websocket.Conn, access Access) *session {
	return &session{
		handler: h, socket: socket, host: hostOf(access.Source), databases: access.Databases, pins: pins{source: access.Source},
		scopes: scopes{thinkers: &h.thinkers},
		turn:   make(chan struct{}, 1), idle: make(chan struct{}, 1), jobs: map[uint64]*job{},
	}
}

func (s *session) run(ctx context.Context) {
	ctx, s.end = context.WithCancelCause(ctx)
	options := &s.handler.options
	welcome := wire.Welcome{Databases: s.databases, Heartbeat: options.Heartbeat, MaxRequestBytes: options.MaxRequestBytes}
	s.write(wire.Frame{Kind: wire.KindWelcome, Body: wire.Append(nil, &welcome)})
	s.work.Go(func() { s.tend(ctx) })
	s.end(s.read(ctx))
	s.work.Wait()
	s.scopes.close()
	s.pins.keep(nil)
}

// tend shows life until the session ends, and then hangs up.
func (s *session) tend(ctx context.Context) {
	defer context.AfterFunc(s.handler.lifetime, func() { s.end(errShuttingDown) })()
	// A client that does not read would hold up a ping, and then the farewell.
	const farewell = time.Second
	gone := make(chan struct{})
	defer close(gone)
	s.work.Go(func() {
		<-ctx.Done()
		select {
		case <-gone:
		case <-time.After(farewell):
			s.socket.NetConn().Close()
		}
	})
	beat := time.NewTicker(s.handler.options.Heartbeat)
	defer beat.Stop()
	for draining := s.handler.draining.Done(); ctx.Err() == nil; {
		select {
		case <-beat.C:
			s.control(websocket.PingMessage, nil)
		case <-draining:
			draining = nil
		case <-s.idle:
		case <-ctx.Done():
		}
		s.mu.Lock()
		if draining == nil && s.busy == 0 {
			s.end(errShuttingDown)
		}
		s.mu.Unlock()
	}
	const mostBytes = 120 // of a control frame
	var reason *olap.Error
	if errors.As(context.Cause(ctx), &reason) && len(reason.Message) <= mostBytes {
		s.control(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseGoingAway, reason.Message))
	}
	s.socket.Close()
}

// control sends a frame that may be left out: a broken socket shows elsewhere.
func (s *session) control(kind int, data []byte) {
	_ = s.socket.WriteControl(kind, data, time.Now().Add(s.handler.patience()))
}

func (s *session) read(ctx context.Context) error {
	heard := func(string) error { return s.socket.SetReadDeadline(time.Now().Add(s.handler.patience())) }
	s.socket.SetPongHandler(heard)
	s.socket.SetReadLimit(wire.MaxHeader + s.handler.options.MaxRequestBytes)
	for {
		if err := heard(""); err != nil {
			return err
		}
		err := s.receive(ctx)
		if errors.Is(err, wire.ErrMalformed) {
			return &olap.Error{Kind: olap.ErrBadRequest, Message: err.Error()}
		} else if err != nil {
			return err
		}
	}
}

// receive reads a frame. If there is no room for its body, its call is to fail.
func (s *session) receive(ctx context.Context) error {
	_, message, err := s.socket.NextReader() // which skips what is left of the last
	if err != nil {
		return err
	}
	j := &job{session: s, held: remote.Holding{Budget: s.host.Budget(), User: remote.UserOf(ctx), Evict: s.end}}
	data, err := j.held.ReadAll(message)
	if errors.Is(err, olap.ErrBusy) {
		j.held.Release()
		j.refusal = err
		data = slices.Clone(data[:wire.MaxHeader])
		err = nil
	}
	if err == nil {
		j.request, err = wire.ParseFrame(data)
	}
	if err == nil {
		err = s.accept(ctx, j)
	}
	switch {
	case errors.Is(err, olap.ErrBusy):
		// No goroutine is spent on it, so a client that does not read holds up only itself.
		j.refusal = err
		j.cancel = func(error) {}
		j.run(ctx)
		return nil
	case j.cancel == nil: // it is no call
		j.held.Release()
	}
	return err
}

// accept acts on a frame without waiting for anything, so that a Cancel is never held up.
func (s *session) accept(ctx context.Context, arrived *job) error {
	frame := arrived.request
	if frame.Kind == wire.KindDone {
		s.scopes.end(frame.Call)
		return nil
	}
	if frame.Kind == wire.KindKeep {
		var keep wire.Keep
		err := wire.Decode(ctx, frame.Body, &keep)
		s.pins.keep(keep.Versions)
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch j := s.jobs[frame.Call]; {
	case frame.Kind == wire.KindCancel && j != nil:
		j.cancel(nil)
	case frame.Kind == wire.KindNext && j != nil:
		select {
		case <-j.unused:
		default:
		}
	case frame.Kind == wire.KindCancel, frame.Kind == wire.KindNext: // it crossed the call's end
	case j != nil || len(s.jobs) > wire.MaxCalls:
		return fmt.Errorf("%w: a call's number is in use, or more than %d calls are open", wire.ErrMalformed, wire.MaxCalls)
	default:
		j = arrived
		if err := s.makeRoomLocked(j); err != nil {
			return err
		}
		j.unused = make(chan struct{}, wire.Window)
		ctx, leave, err := s.scopes.enter(ctx, frame)
		if err != nil {
			j.refusal = err
		}
		ctx, j.cancel = context.WithCancelCause(ctx)
		s.jobs[frame.Call] = j
		s.busy++
		s.work.Go(func() {
			defer s.rest()
			defer leave()
			j.run(ctx)
		})
	}
	return nil
}

// makeRoomLocked lets a call in, or refuses it as busy. Those beyond the first few
// count against the host's budget. With no budget nothing would bound them.
func (s *session) makeRoomLocked(j *job) error {
	const callBytes = 16 << 10 // about what its goroutine takes
	calls := len(s.jobs)
	if s.jobs[s.check] != nil {
		calls--
	} else if j.request.Kind == wire.KindCheck {
		s.check = j.request.Call
		return nil
	}
	switch {
	case calls < wire.FewCalls:
		return nil
	case j.held.Budget == nil:
		return fmt.Errorf("%w: the connection has reached its limit of %d open calls", olap.ErrBusy, wire.FewCalls)
	}
	j.floor = callBytes
	return j.held.Add(callBytes)
}

func (s *session) rest() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy--; s.busy == 0 && s.handler.draining.Err() != nil {
		select {
		case s.idle <- struct{}{}:
		default:
		}
	}
}

// write sends a frame in its turn, and ends the session if that fails. A call
// stays open until its last frame's turn, so a client that does not read cannot
// pile up replies.
func (s *session) write(frame wire.Frame) {
	s.turn <- struct{}{}
	defer func() { <-s.turn }()
	if frame.Kind == wire.KindResult || frame.Kind == wire.KindFailure {
		s.mu.Lock()
		delete(s.jobs, frame.Call)
		s.mu.Unlock()
	}
	err := s.socket.SetWriteDeadline(time.Now().Add(s.handler.patience()))
	if err == nil {
		err = s.socket.WriteMessage(websocket.BinaryMessage, frame.Bytes())
	}
	if err != nil {
		s.end(err)
	}
}
