package fair

import (
	"context"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/turns"
)

// state is where a request stands with the workers.
type state uint8

const (
	released  state = iota // it is not in the pool
	ready                  // it waits for a worker, and perhaps for memory first
	running                // it has a worker
	stalled                // it lost its worker for not yielding, and goes on until it does
	suspended              // it waits for something else, and needs no worker until it resumes
)

// never is the end of a turn that yielding does not end.
const never = math.MaxInt64

// request is a [turns.Task], a [memory.Account] and a [remote.Ticket].
type request struct {
	pool    *Pool
	name    string // of its user
	arrival uint64 // its place among all requests, by age
	came    time.Duration
	kind    kind
	due     atomic.Int64 // when, by Pool.now, Yield has to look further

	// The rest is guarded by the pool's mutex.
	user    *user
	ended   <-chan struct{} // that of its context
	stop    context.CancelCauseFunc
	gone    chan struct{} // closed when it is released
	counted bool          // against the queue
	stopped time.Time     // when the pool stopped it, if it has

	state       state
	place       int           // among its user's requests, for its score
	served      time.Duration // the length of its turns so far
	turn        turn          // the present one, or the last
	woken       chan struct{} // if any goroutine waits for a turn; closed to start it
	suspensions int           // the calls of Suspend that have not yet resumed
	awaited     *request      // who gets its turns while it is suspended, or nil

	held   int64 // bytes
	wanted int64 // more bytes, which it waits for
	seated bool  // it may grow without asking

	connected bool // to a source database
	hasRead   bool // a query of it has run to its end
}

// Yield implements [turns.Task].
func (r *request) Yield() {
	p := r.pool
	if p.now() < time.Duration(r.due.Load()) {
		return
	}
	p.mu.Lock()
	r.takeUpTurnLocked()
	if p.now() >= time.Duration(r.due.Load()) { // or another of its goroutines has got it a new turn
		r.pauseLocked()
	}
	alone := p.running == 0 && p.admitted <= 1
	// To step aside is to wait for a core again, which a request that may be light is spared.
	light := r.place <= lightPlaces && r.served < lightTime
	r.awaitDispatchAndUnlock()
	if !alone && !light {
		runtime.Gosched() // for the goroutines that read and write sockets
	}
	r.takeUpTurn()
}

// takeUpTurn starts the clock of a turn that the request has been given. With more
// workers than cores, the wait for a core can outlast a turn. Counted from the
// dispatch, a scan of 10 ms got one block done in each turn, and was charged 800 ms.
func (r *request) takeUpTurn() {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.takeUpTurnLocked()
}

func (r *request) takeUpTurnLocked() {
	if r.state != running || r.turn.takenUp {
		return
	}
	r.turn.takenUp = true
	r.turn.began = r.pool.now()
	r.due.Store(int64(r.turn.began + r.turn.length))
}

// pauseLocked has a request that is at work wait for a worker.
func (r *request) pauseLocked() {
	if r.state == running || r.state == stalled {
		r.moveLocked(ready)
	}
}

// moveLocked ends the request's turn, if it has one, and leaves it in some other state.
func (r *request) moveLocked(to state) {
	if r.state == running {
		r.pool.endTurnLocked(r)
	}
	r.state = to
	if to == ready || to == stalled {
		r.due.Store(0)
	} else {
		r.due.Store(never)
		r.wakeLocked()
	}
}

func (r *request) wakeLocked() {
	if r.woken != nil {
		close(r.woken)
		r.woken = nil
	}
}

// awaitTurnAndUnlock returns once the request is no longer waiting, or has ended.
func (r *request) awaitTurnAndUnlock() {
	r.awaitDispatchAndUnlock()
	r.takeUpTurn()
}

// awaitDispatchAndUnlock is awaitTurnAndUnlock for a caller that takes up the turn itself.
func (r *request) awaitDispatchAndUnlock() {
	p := r.pool
	p.dispatchLocked()
	if r.state != ready {
		p.mu.Unlock()
		return
	}
	if r.woken == nil {
		r.woken = make(chan struct{})
	}
	woken := r.woken
	ended := r.ended
	p.mu.Unlock()
	select {
	case <-woken:
	case <-ended:
	}
}

// Suspend implements [turns.Task].
func (r *request) Suspend(awaited turns.Task) (resume func()) {
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.state == released {
		return func() {}
	}
	r.suspensions++
	r.awaited, _ = awaited.(*request)
	r.moveLocked(suspended)
	if r.awaited != nil {
		p.grantMemoryLocked()
		p.placeQueriesLocked()
	}
	p.dispatchLocked()
	return func() {
		p.mu.Lock()
		r.suspensions--
		if r.suspensions == 0 && r.state == suspended {
			r.awaited = nil
			r.moveLocked(ready)
		}
		r.awaitTurnAndUnlock()
	}
}

// Release implements [remote.Ticket].
func (r *request) Release() {
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if r.state == released {
		return
	}
	r.moveLocked(released)
	r.countLocked(false)
	r.freeMemoryLocked()
	p.databases.disconnect(r)
	p.removeLocked(r)
	p.placeQueriesLocked()
	p.grantMemoryLocked()
	p.dispatchLocked()
}

// Resume implements [remote.Ticket].
func (r *request) Resume(ctx context.Context, stop context.CancelCauseFunc) error {
	r.pool.mu.Lock()
	r.pool.enterLocked(ctx, r, stop)
	r.due.Store(0)
	r.awaitTurnAndUnlock()
	return ctx.Err()
}

func (r *request) countLocked(counted bool) {
	if counted == r.counted {
		return
	}
	change := -1
	if counted {
		change = 1
	}
	r.counted = counted
	r.user.admitted += change
	r.pool.admitted += change
}

// stopLocked ends a request's work. Its place in the queue is free at once.
func (r *request) stopLocked(why error) {
	r.countLocked(false)
	r.stopped = time.Now()
	r.stop(why)
}
