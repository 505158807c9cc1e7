package fair

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/turns"
)

// A request that is paused keeps its memory, so not all may grow. One may hold
//
//   - a little, always, which is what lets a light one through;
//   - a quarter of what is left of its user's part of an eighth of the memory;
//   - more only in one of a few seats, which it keeps to its end. Seats go to the
//     user who has the fewest, and then to the oldest request.
//
// Otherwise it waits, with no worker. Those in seats never wait, so all get their turn.
//
// A user with no seat does not wait behind one who has several, but gets a spare.
// If the heap then overflows, [Pool.stopLargest] picks from the one who has more.
const (
	littlePart = 2048 // of the memory
	leastBytes = 512 << 10
	sharedPart = 8
	mostSeats  = 4
)

// StatementMemory returns the most that a request in a seat should hold.
func (l Limits) StatementMemory() int64 { return l.Memory / 2 / int64(l.seats()) }

func (l Limits) seats() int    { return min(l.Workers, mostSeats) }
func (l Limits) little() int64 { return max(l.Memory/littlePart, leastBytes) }

// Reserve implements [memory.Account]. The request first waits for its share, and then for room in the heap.
func (r *request) Reserve(ctx context.Context, bytes int64) error {
	if bytes > r.pool.limits.Memory {
		return errMemory
	}
	r.awaitShare(bytes, turns.TaskOf(ctx) != nil)
	if err := ctx.Err(); err != nil || bytes < largeReservation {
		return err
	}
	return r.awaitRoom(ctx, bytes)
}

// awaitShare adds bytes to the request's account. One that may not wait, as it
// holds a lock that others need, gets them at once.
func (r *request) awaitShare(bytes int64, mayWait bool) {
	r.pool.mu.Lock()
	switch {
	case r.state == released:
	case mayWait:
		r.wantLocked(bytes)
	default:
		r.held += bytes
	}
	if r.wanted == 0 || !mayWait {
		r.pool.dispatchLocked() // others may have got what they were waiting for
		r.pool.mu.Unlock()
		return
	}
	r.pauseLocked()
	r.awaitTurnAndUnlock()
}

// Refund implements [memory.Account].
func (r *request) Refund(bytes int64) {
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	r.held = max(r.held-bytes, 0)
	p.grantMemoryLocked()
	p.dispatchLocked()
}

// wantLocked gives a request more bytes if it may have them, and otherwise notes that it waits.
func (r *request) wantLocked(bytes int64) {
	p := r.pool
	if bytes == 0 || r.seated || r.held+r.wanted+bytes <= p.limits.little() {
		r.held += bytes
		return
	}
	if r.wanted == 0 {
		p.wanting++
	}
	r.wanted += bytes
	p.grantMemoryLocked()
}

func (r *request) grantLocked() {
	r.held += r.wanted
	r.wanted = 0
	r.pool.wanting--
}

func (r *request) freeMemoryLocked() {
	if r.wanted > 0 {
		r.grantLocked()
	}
	r.held = 0
	r.seated = false
}

// grantMemoryLocked lets all requests have the memory that they wait for and may have.
func (p *Pool) grantMemoryLocked() {
	if p.wanting == 0 {
		return
	}
	for _, u := range p.users {
		p.grantShareLocked(u)
	}
	for p.wanting > 0 && p.grantSeatLocked() {
	}
}

func (p *Pool) grantShareLocked(u *user) {
	shared := func(r *request) int64 {
		if r.seated || r.held <= p.limits.little() {
			return 0
		}
		return r.held
	}
	left := p.limits.Memory / sharedPart / int64(len(p.users))
	for _, r := range u.requests {
		left -= shared(r)
		// One in a seat must not wait for one that waits for its seat.
		if r.seated && r.awaited != nil && r.awaited.wanted > 0 {
			r.awaited.grantLocked()
		}
	}
	for _, r := range slices.Backward(u.requests) {
		if r.wanted > 0 && r.held+r.wanted <= (left+shared(r))/4 {
			left += shared(r)
			r.grantLocked()
			left -= shared(r)
		}
	}
}

// grantSeatLocked reports whether there was a seat for the request that is next.
func (p *Pool) grantSeatLocked() bool {
	var next *request
	var taken, fewest int
	var held int64
	var greedy bool // some user has more than one seat's worth
	for _, u := range p.users {
		first, seats, bytes := u.seating()
		taken += seats
		held += bytes
		greedy = greedy || seats > 1 || bytes > p.limits.StatementMemory()
		if first != nil && (next == nil || seats < fewest || seats == fewest && first.arrival < next.arrival) {
			next = first
			fewest = seats
		}
	}
	free := taken == 0 || taken < p.limits.seats() && held+next.held+next.wanted <= p.limits.Memory/2
	spare := fewest == 0 && greedy && taken < 2*p.limits.seats()
	if !free && !spare {
		return false
	}
	next.seated = true
	next.grantLocked()
	return true
}

// seating returns a user's oldest request that waits for memory, or nil, and the
// number and the bytes of those in seats.
func (u *user) seating() (first *request, seats int, bytes int64) {
	for _, r := range u.requests {
		if r.seated {
			seats++
			bytes += r.held
		} else if first == nil && r.wanted > 0 {
			first = r
		}
	}
	return first, seats, bytes
}

// setTight says whether the heap is nearly full. While it is, requests are finished
// rather than begun, since each takes some memory that it does not tell of.
func (p *Pool) setTight(tight bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tight = tight
}

// stopLargest stops the largest request of the user who holds most. It returns
// that, or nil if there is none, and a channel that is closed when it has ended.
// For a second it returns the same one again, unless that has ended.
func (p *Pool) stopLargest(why error) (victim *request, gone <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if v := p.victim; v != nil && v.state != released && time.Since(v.stopped) < time.Second {
		return v, v.gone
	}
	r, total := p.largestLocked(func(r *request) int64 { return r.held })
	if total < p.limits.Memory/16 {
		// The memory is not what requests told of, so go by who has had the time to take it.
		r, _ = p.largestLocked(func(r *request) int64 { return int64(r.served) + 1 })
	}
	if r == nil {
		return nil, nil
	}
	p.victim = r
	r.stopLocked(why)
	return r, r.gone
}

// largestLocked returns, by some measure, the largest request of the user with
// the greatest total, and that total. It passes over those that have been stopped.
func (p *Pool) largestLocked(measure func(*request) int64) (largest *request, most int64) {
	for _, u := range p.users {
		going := slices.DeleteFunc(slices.Clone(u.requests), func(r *request) bool { return !r.stopped.IsZero() })
		var total int64
		for _, r := range going {
			total += measure(r)
		}
		if total > most {
			most = total
			largest = slices.MaxFunc(going, func(a, b *request) int { return cmp.Compare(measure(a), measure(b)) })
		}
	}
	return largest, most
}
