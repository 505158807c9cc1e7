// Package fair shares a server's workers, memory and database connections among
// its users, and among the requests of each.
//
// Nobody knows in advance which request is heavy. So requests run by short turns
// (order.go says whose is next), and take memory as they grow (memory.go and
// heap.go). When something runs out, the user who has most of it gives way.
package fair

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// Limits is what a [Pool] has to share.
type Limits struct {
	Workers int   // the requests that run at one moment
	Queue   int   // the others that may be under way
	Memory  int64 // the bytes of the whole server
	Pending int64 // the [remote.Budget] for what waits on clients
}

// Pool is a [remote.Gate]. A request's user is the [remote.UserOf] its context.
type Pool struct {
	limits  Limits
	began   time.Time
	budget  remote.Budget
	heap    heap
	crowded func() bool // whether the processors have all the work that they can take

	mu        sync.Mutex // guards what follows, and every user and request
	users     []*user    // those with requests, in the order of their coming
	clock     time.Duration
	arrivals  uint64
	admitted  int // the requests that count against the queue
	running   int
	wanting   int // the requests that wait for memory
	refused   int64
	tight     bool     // the heap is nearly full
	victim    *request // the last that was stopped for its memory
	databases databases
	watching  bool // a timer will look for stalled requests
}

// user is whoever has some requests.
type user struct {
	name     string
	requests []*request // the oldest first
	placed   bool       // the requests' places are up to date
	admitted int
	used     time.Duration // of workers' time, on the scale of Pool.clock
	owed     time.Duration // to its oldest request
}

// NewPool returns a pool, which needs no closing. It calls emptyCaches when memory runs out.
func NewPool(limits Limits, emptyCaches func()) *Pool {
	return &Pool{
		limits: limits, began: time.Now(), budget: remote.Budget{Limit: limits.Pending},
		heap:    heap{limit: limits.Memory, emptyCaches: emptyCaches, measure: heapBytes},
		crowded: func() bool { return runnableGoroutines() > 2*limits.Workers },
	}
}

func (p *Pool) now() time.Duration { return time.Since(p.began) }

// Budget implements [remote.Gate].
func (p *Pool) Budget() *remote.Budget { return &p.budget }

// Admit implements [remote.Gate].
func (p *Pool) Admit(ctx context.Context, shape remote.Shape, stop context.CancelCauseFunc) (context.Context, remote.Ticket, error) {
	const memoryPerByte = 128 // of a request, once it is parsed
	r := &request{pool: p, name: remote.UserOf(ctx), kind: kind{classOf(shape.Bytes), shape.Words}, came: p.now()}
	p.mu.Lock()
	if !p.makeRoomLocked(r.name) {
		p.refused++
		p.mu.Unlock()
		return nil, nil, p.busy()
	}
	p.arrivals++
	r.arrival = p.arrivals
	p.enterLocked(ctx, r, stop)
	r.countLocked(true)
	r.wantLocked(int64(shape.Bytes) * memoryPerByte)
	r.awaitTurnAndUnlock()
	if err := ctx.Err(); err != nil {
		r.Release()
		return nil, nil, err
	}
	return turns.WithTask(memory.WithAccount(ctx, r), r), r, nil
}

// Probe reports why a light request of a new user would get no answer before
// ctx ends, or nil if it would. It takes nobody's place.
func (p *Pool) Probe(ctx context.Context) error {
	const name = "\x00probe"
	p.mu.Lock()
	full := p.fullLocked() && p.toDisplaceLocked("\x00newcomer") == nil
	p.mu.Unlock()
	if full {
		return p.busy()
	}
	r := &request{pool: p, name: name, came: p.now()}
	defer r.Release()
	return r.Resume(ctx, func(error) {})
}

func (p *Pool) busy() *olap.Error {
	return &olap.Error{Kind: olap.ErrBusy, Message: fmt.Sprintf(
		"%v: its %d workers and its queue of %d are taken; try again shortly", olap.ErrBusy, p.limits.Workers, p.limits.Queue)}
}

func (p *Pool) fullLocked() bool { return p.admitted >= p.limits.Workers+p.limits.Queue }

// makeRoomLocked reports whether there is room for a user's new request, which
// may be a light one, and so is worth another's place.
func (p *Pool) makeRoomLocked(name string) bool {
	if !p.fullLocked() {
		return true
	}
	displaced := p.toDisplaceLocked(name)
	if displaced == nil {
		return false
	}
	p.refused++
	displaced.stopLocked(p.busy())
	return true
}

// toDisplaceLocked returns the request that gives way to a user's new one, or nil.
// It is of the user who would then have the most. That user's oldest are nearest
// their end, and the newest may yet prove light, so it is one from the middle,
// of the kind of which there are most.
func (p *Pool) toDisplaceLocked(name string) *request {
	own := p.userLocked(name)
	from := own
	most := 1
	if own != nil {
		most += own.admitted
	}
	for _, u := range p.users {
		if u.admitted > most {
			from = u
			most = u.admitted
		}
	}
	if from == nil {
		return nil
	}
	var waiting, working []*request
	for _, r := range from.requests {
		switch {
		case !r.counted:
		case r.state == running || r.state == stalled || r.seated:
			working = append(working, r)
		default:
			waiting = append(waiting, r)
		}
	}
	switch {
	case len(waiting) > 0:
		alike := commonest(waiting)
		return alike[len(alike)/2]
	case from != own:
		return working[len(working)-1]
	}
	return nil
}

// commonest returns those of some requests that are of the commonest kind, or all if no two are of one.
func commonest(requests []*request) []*request {
	counts := map[kind]int{}
	most := requests[0].kind
	for _, r := range requests {
		counts[r.kind]++
	}
	for k, n := range counts {
		if n > counts[most] {
			most = k
		}
	}
	if counts[most] == 1 {
		return requests
	}
	return slices.DeleteFunc(requests, func(r *request) bool { return r.kind != most })
}

func (p *Pool) userLocked(name string) *user {
	for _, u := range p.users {
		if u.name == name {
			return u
		}
	}
	return nil
}

// enterLocked puts a request among its user's, as one that is ready to run.
func (p *Pool) enterLocked(ctx context.Context, r *request, stop context.CancelCauseFunc) {
	u := p.userLocked(r.name)
	if u == nil {
		u = &user{name: r.name, used: p.clock}
		p.users = append(p.users, u)
	}
	at, _ := slices.BinarySearchFunc(u.requests, r, func(a, b *request) int { return cmp.Compare(a.arrival, b.arrival) })
	u.requests = slices.Insert(u.requests, at, r)
	u.placed = false
	r.user = u
	r.ended = ctx.Done()
	r.stop = stop
	r.state = ready
	r.gone = make(chan struct{})
}

func (p *Pool) removeLocked(r *request) {
	u := r.user
	at := slices.Index(u.requests, r)
	u.requests = slices.Delete(u.requests, at, at+1)
	u.placed = false
	if len(u.requests) == 0 {
		p.users = without(p.users, u)
	}
	close(r.gone)
}

// Stats is the state of a pool.
type Stats struct {
	Running int   // the requests that have a worker
	Waiting int   // the others that are under way
	Refused int64 // as busy, since the start
}

// Stats returns the counts as they stand.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	stats := Stats{Running: p.running, Waiting: -p.running, Refused: p.refused}
	for _, u := range p.users {
		stats.Waiting += len(u.requests)
	}
	return stats
}
