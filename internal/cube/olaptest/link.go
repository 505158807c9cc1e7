package olaptest

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Link is a loopback proxy that stands for a network: slow, silent or broken.
type Link struct {
	// Silent makes it swallow everything and keep its connections open.
	Silent atomic.Bool
	// Down makes it hang up on new connections.
	Down atomic.Bool

	listener net.Listener
	work     sync.WaitGroup

	mu    sync.Mutex
	conns map[net.Conn]bool
}

// NewLink returns a link to a server's address, which adds a time to each round
// trip. It is closed when the test ends.
func NewLink(t testing.TB, server string, roundTrip time.Duration) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &Link{listener: listener, conns: map[net.Conn]bool{}}
	accepting := make(chan struct{})
	go func() {
		defer close(accepting)
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			l.connect(near, server, roundTrip/2)
		}
	}()
	t.Cleanup(func() {
		listener.Close()
		<-accepting
		l.Cut()
		l.work.Wait()
	})
	return l
}

// URL returns the WebSocket URL that leads through the link.
func (l *Link) URL() string { return "ws://" + l.listener.Addr().String() + "/sync" }

// Cut breaks the connections that are open.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for conn := range l.conns {
		conn.Close()
	}
	clear(l.conns)
}

func (l *Link) connect(near net.Conn, server string, delay time.Duration) {
	if l.Down.Load() {
		near.Close()
		return
	}
	far, err := net.Dial("tcp", server)
	if err != nil {
		near.Close()
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.conns[near] = true
	l.conns[far] = true
	l.carry(near, far, delay)
	l.carry(far, near, delay)
}

func (l *Link) carry(from, to net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 1024)
	l.work.Go(func() {
		defer close(packets)
		buffer := make([]byte, 32<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if !l.Silent.Load() {
				packets <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
			}
		}
	})
	l.work.Go(func() {
		defer to.Close()
		for p := range packets {
			time.Sleep(time.Until(p.due))
			if _, err := to.Write(p.data); err != nil {
				from.Close()
			}
		}
	})
}

// Eventually waits for something that other goroutines bring about, and ends
// the test if it does not come in a time that no loaded machine should need.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain until " + what)
		}
	}
}
