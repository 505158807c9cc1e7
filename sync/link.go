package sync

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// The heartbeats of silence after which each side gives the other up. A server
// is the more patient, since it only loses some memory by waiting.
const clientPatience, serverPatience = 4, 15

// link is one connection of a client, with the calls that are open on it.
type link struct {
	socket   *websocket.Conn
	name     string
	welcome  wire.Welcome
	maxReply int64

	// These are guarded by client.mu.
	kept    []string      // the versions that the server keeps for it
	latency time.Duration // the quickest of its handshake and its checks

	// A call holds a place in one of these until the server has ended it.
	places, checkPlace chan struct{}
	resending          chan struct{} // held by the first of the calls that wait to be sent again
	room               chan struct{} // tells that one that the server should have room now
	queued             chan struct{} // wakes the writer
	dead               chan struct{} // closed once the client has heard of the failure

	mu        sync.Mutex // guards what follows
	lastID    uint64
	calls     map[uint64]*call
	crowdings uint64 // how often a call has made over [wire.FewCalls] open
	queue     [][]byte
	err       error
}

func newLink(socket *websocket.Conn, name string, welcome wire.Welcome, maxReply int64) *link {
	return &link{
		socket: socket, name: name, welcome: welcome, maxReply: maxReply, calls: map[uint64]*call{},
		places: make(chan struct{}, wire.MaxCalls), checkPlace: make(chan struct{}, 1),
		resending: make(chan struct{}, 1), room: make(chan struct{}, 1),
		queued: make(chan struct{}, 1), dead: make(chan struct{}),
	}
}

// run carries frames until the link fails or ctx ends. It tells of the failure
// before any call does.
func (l *link) run(ctx context.Context, lost func(error)) {
	var writer sync.WaitGroup
	writer.Go(l.write)
	stop := context.AfterFunc(ctx, func() { l.fail(errClosed) })
	l.lose(l.read())
	stop()
	lost(l.failure())
	close(l.dead)
	writer.Wait()
}

// fail ends the link. The first reason stands.
func (l *link) fail(why error) {
	l.mu.Lock()
	if l.err == nil {
		l.err = why
	}
	l.mu.Unlock()
	l.socket.NetConn().Close()
}

func (l *link) lose(cause error) {
	var timeout net.Error
	var closed *websocket.CloseError
	switch {
	case errors.As(cause, &timeout) && timeout.Timeout():
		cause = fmt.Errorf("it was silent for %v", l.patience())
	case errors.As(cause, &closed) && closed.Text != "":
		cause = errors.New(closed.Text)
	}
	l.fail(fmt.Errorf("%w: lost the connection to %s: %w", olap.ErrOffline, l.name, cause))
}

func (l *link) failure() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

func (l *link) patience() time.Duration {
	return clientPatience * min(max(l.welcome.Heartbeat, time.Millisecond), time.Minute)
}

func (l *link) read() error {
	heard := func() error { return l.socket.SetReadDeadline(time.Now().Add(l.patience())) }
	pong := l.socket.PingHandler()
	l.socket.SetPingHandler(func(data string) error { return errors.Join(pong(data), heard()) })
	for {
		if err := heard(); err != nil {
			return err
		}
		frame, err := readFrame(l.socket)
		if err != nil {
			return err
		}
		if err := l.deliver(frame); err != nil {
			return err
		}
	}
}

// deliver never blocks, so a caller that is slow holds up no other.
func (l *link) deliver(frame wire.Frame) error {
	ends := frame.Kind == wire.KindResult || frame.Kind == wire.KindFailure
	l.mu.Lock()
	c := l.calls[frame.Call]
	if ends {
		delete(l.calls, frame.Call)
	}
	l.mu.Unlock()
	if c == nil || !ends && frame.Kind != wire.KindPart && frame.Kind != wire.KindChunk {
		return fmt.Errorf("%w: an unexpected frame of kind %d", wire.ErrMalformed, frame.Kind)
	}
	if ends {
		<-c.place
	}
	if ends && c.place == l.places && (frame.Kind == wire.KindResult || len(l.places) < wire.FewCalls) {
		select {
		case l.room <- struct{}{}:
		default:
		}
	}
	return c.receive(frame)
}

// send never blocks. What it queues is bounded by the number of open calls.
func (l *link) send(frame wire.Frame) {
	data := frame.Bytes()
	l.mu.Lock()
	if l.err == nil {
		l.queue = append(l.queue, data)
	}
	l.mu.Unlock()
	select {
	case l.queued <- struct{}{}:
	default:
	}
}

func (l *link) write() {
	for {
		select {
		case <-l.dead:
			return
		case <-l.queued:
		}
		l.mu.Lock()
		queue := l.queue
		l.queue = nil
		l.mu.Unlock()
		for _, data := range queue {
			if err := l.socket.WriteMessage(websocket.BinaryMessage, data); err != nil {
				l.lose(err)
				return
			}
		}
	}
}

// decode reads a reply. A server that sends a wrong one is not trusted further.
func (l *link) decode(ctx context.Context, frame wire.Frame, into wire.Message, verify func() error) error {
	err := wire.Decode(ctx, frame.Body, into)
	if err == nil && verify != nil {
		err = verify()
	}
	if err != nil && ctx.Err() == nil {
		return l.reject(err)
	}
	return ctx.Err()
}

func (l *link) reject(fault error) error {
	l.lose(fmt.Errorf("it sent a faulty reply: %w", fault))
	<-l.dead
	return l.failure()
}
