package fair

import (
	"math"
	"runtime/metrics"
	"slices"
	"time"
)

// A free worker goes to the user who has used the least time. A user who comes
// starts level with the others, so being idle saves nothing up.
//
// Among that user's requests, three quarters of the time go to the one with the
// lowest score, which is
//
//	(the time that it has had + 1 ms) × its place, counting from the newest as 1
//
// The first factor favours what may be light. The second keeps a burst from
// standing in the way: by time alone, a request of 5 ms would wait until each of
// 1,000 others had had 5 ms, and all of those would have taken memory.
//
// Say Ann has sent A, B and C, in that order, and now sends L, which needs 3 ms:
//
//	request  has had  place  score
//	A        40 ms    4      164
//	B         0 ms    3        3
//	C         9 ms    2       20
//	L         0 ms    1        1
//
// L runs for 1 ms, scores 2, runs again and scores 3. It wins the tie, as the
// newer, and ends. Had it been heavy, B would have been next, and in time each
// would have had a share in inverse proportion to its place.
//
// A burst mostly comes from one program, whose requests are alike. So places are
// counted among sizes, then among the wordings of a size, and then among the
// requests of a wording, and the three are multiplied. Had 500 requests of one
// other size or wording come just after L, their places would be 1 to 500, and
// that of L only 2. A burst of one wording may have many sizes, so places are also
// counted with the wordings first, and a request has the lower of its two.
//
// Even so each of the 500 would have a first turn before L ends, and a first turn
// may be long, as it takes memory. So a score also has a handicap: the time that
// newer requests of its size or its wording have had, up to half a second. Once
// one of a burst has proved heavier than L, the rest wait for L.
//
// The other quarter goes to the oldest request, so each one ends, however many
// come after it.
const (
	shortestTurn = time.Millisecond
	longestTurn  = 10 * time.Millisecond
	mostHandicap = 500 * time.Millisecond
	oldestShare  = 4 // the oldest request gets one part in so many
	// stallTime is how long past its turn a request may keep a worker that it does not seem to use.
	stallTime = 50 * time.Millisecond
)

// While the heap is nearly full, the time goes to the request that has had the
// most, and so is likely to free the most soonest. Only one that may be light goes
// before it: one in the first few places, that is new and has had little time.
const (
	lightPlaces = 4
	lightAge    = time.Second
	lightTime   = 100 * time.Millisecond
)

// turn is one stretch of a worker's time.
type turn struct {
	payer    *request // whose turn it is: the one that runs, or one that waits for it
	user     *user    // the payer's
	asOldest bool
	began    time.Duration
	length   time.Duration
	takenUp  bool // the request has had a core since it was given the turn
}

// dispatchLocked gives out the workers that are free.
func (p *Pool) dispatchLocked() {
	for p.running < p.limits.Workers {
		var next turn
		for _, u := range p.users {
			if next.payer != nil && u.used >= next.user.used {
				continue
			}
			if t := p.nextLocked(u); t.payer != nil {
				next = t
			}
		}
		if next.payer == nil {
			return
		}
		p.startTurnLocked(next)
	}
	if !p.watching {
		p.watching = true
		time.AfterFunc(stallTime/2, p.dropStalled)
	}
}

// nextLocked returns the turn that a user would take. It has no payer if none of the requests can run.
func (p *Pool) nextLocked(u *user) turn {
	var oldest, best, furthest *request
	var bestScore time.Duration
	now := p.now()
	u.placeRequests()
	var bursts burstTimes
	for _, r := range slices.Backward(u.requests) {
		handicap := bursts.next(r)
		if r.runner() == nil {
			continue
		}
		oldest = r
		if furthest == nil || r.served >= furthest.served {
			furthest = r
		}
		if p.tight && (r.place > lightPlaces || now-r.came > lightAge || r.served > lightTime) {
			continue
		}
		if score := (r.served+shortestTurn)*time.Duration(r.place) + handicap; best == nil || score < bestScore {
			best = r
			bestScore = score
		}
	}
	if p.tight && (best == nil || u.owed > 0) {
		return turn{payer: furthest, user: u, asOldest: true}
	}
	if best == nil || u.owed > 0 {
		return turn{payer: oldest, user: u, asOldest: true}
	}
	return turn{payer: best, user: u}
}

// burstTimes adds up the time that requests have had, by size and by wording.
type burstTimes struct {
	bySize  map[sizeClass]time.Duration
	byWords map[uint64]time.Duration
}

// next returns the handicap of a request that is older than all so far.
func (b *burstTimes) next(r *request) time.Duration {
	handicap := min(max(b.bySize[r.kind.size], b.byWords[r.kind.words]), mostHandicap)
	if r.served == 0 {
		return handicap
	}
	if b.bySize == nil {
		b.bySize = map[sizeClass]time.Duration{}
		b.byWords = map[uint64]time.Duration{}
	}
	b.bySize[r.kind.size] += r.served
	b.byWords[r.kind.words] += r.served
	return handicap
}

// placeRequests works out the place of each of a user's requests, if any has come or gone.
func (u *user) placeRequests() {
	if u.placed {
		return
	}
	var bySize places[sizeClass]
	var byWords places[uint64]
	for _, r := range slices.Backward(u.requests) {
		r.place = min(bySize.next(r.kind.size, r.kind), byWords.next(r.kind.words, r.kind))
	}
	u.placed = true
}

// places counts requests among families, then among the kinds of a family, and then within a kind.
type places[F comparable] struct {
	families map[F]*group
	kinds    map[kind]*group
}

type group struct{ place, members int }

// next returns the place of a request that is older than all so far.
func (p *places[F]) next(family F, k kind) int {
	if p.kinds == nil {
		p.families = map[F]*group{}
		p.kinds = map[kind]*group{}
	}
	if p.families[family] == nil {
		p.families[family] = &group{place: len(p.families) + 1}
	}
	if p.kinds[k] == nil {
		p.kinds[k] = &group{place: p.families[family].add()}
	}
	return p.kinds[k].add()
}

// add returns the place of one more member.
func (g *group) add() int {
	g.members++
	return g.place * g.members
}

// kind is the same for requests that are alike.
type kind struct {
	size  sizeClass
	words uint64
}

// sizeClass is the same for requests whose sizes differ by no more than a few hundredths.
type sizeClass int

func classOf(bytes int) sizeClass {
	const perDoubling = 32
	return sizeClass(perDoubling * math.Log2(float64(bytes+1)))
}

// runner returns the request that would use this one's turn, or nil.
func (r *request) runner() *request {
	if r.state == suspended && r.awaited != nil {
		r = r.awaited
	}
	if r.state != ready || r.wanted > 0 {
		return nil
	}
	return r
}

func (p *Pool) startTurnLocked(t turn) {
	r := t.payer.runner()
	t.began = p.now()
	t.length = min(max(t.payer.served/4, shortestTurn), longestTurn)
	p.clock = max(p.clock, t.user.used)
	p.running++
	r.state = running
	r.turn = t
	r.due.Store(int64(t.began + t.length))
	r.wakeLocked()
}

func (p *Pool) endTurnLocked(r *request) {
	t := r.turn
	u := r.turn.user
	elapsed := p.now() - t.began
	p.running--
	t.payer.served += elapsed
	// A user with too few requests to use a fair share saves up no more than a turn.
	u.used = max(u.used, p.clock-longestTurn) + elapsed
	if t.asOldest {
		u.owed = max(u.owed-(oldestShare-1)*elapsed, -oldestShare*longestTurn)
	} else {
		u.owed = min(u.owed+elapsed, oldestShare*longestTurn)
	}
}

// dropStalled takes the workers from requests that are long past their turn while
// the processors have room. Such a request waits for a disk, a network or a lock,
// and the holder of that lock may itself be waiting for a worker.
func (p *Pool) dropStalled() {
	crowded := p.crowded()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watching = false
	late := p.now() - stallTime
	for _, u := range p.users {
		for _, r := range u.requests {
			if !crowded && r.state == running && time.Duration(r.due.Load()) < late {
				r.moveLocked(stalled)
			}
		}
	}
	p.dispatchLocked()
}

// runnableGoroutines returns how many wait for a processor.
func runnableGoroutines() int {
	sample := []metrics.Sample{{Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}
