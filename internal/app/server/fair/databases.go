package fair

import (
	"context"
	"errors"
	"slices"
	"time"
)

// A query of a source database cannot be paused. So beside the places that queries
// keep to their end, one for each worker, there are as many for trials, which go
// to the newest. A light query ends within its trial. A heavy one is stopped when
// another needs the place, and starts again once it has a place to keep.
//
// From its first query that is not stopped to its end, a request has a connection, for
// its transaction. So such requests are bounded too: in all, for one user, and for one burst.
const (
	// trialTime is how long a query on trial is safe from being stopped for another.
	trialTime = 250 * time.Millisecond
	// trialWindow is how long a query that waits may still get a trial. It keeps a
	// burst from costing the database a trial of each.
	trialWindow = time.Second
	// leastConnections is about half of what PostgreSQL allows by default.
	leastConnections = 48
)

var errTrialOver = errors.New("another query needs the place")

// databases is the use of source databases. The pool's mutex guards it.
type databases struct {
	waiting, kept, trials []*query // each the oldest first
	connected             []*request
}

// query is one try at a database.
type query struct {
	request    *request
	mayTry     bool
	since      time.Time // of its waiting, and then of its place
	placed     chan struct{}
	stop       context.CancelCauseFunc
	stopped    bool
	trialTimer *time.Timer // fires when its trial may be ended
}

// Query implements [turns.Task].
func (r *request) Query(ctx context.Context, run func(context.Context) error) error {
	defer r.Suspend(nil)()
	err := r.pool.try(ctx, &query{request: r, mayTry: true}, run)
	if errors.Is(err, errTrialOver) {
		return r.pool.try(ctx, &query{request: r}, run)
	}
	return err
}

func (p *Pool) try(ctx context.Context, q *query, run func(context.Context) error) (err error) {
	d := &p.databases
	ctx, q.stop = context.WithCancelCause(ctx)
	defer q.stop(nil)
	q.since = time.Now()
	q.placed = make(chan struct{})
	p.changeQueries(func() { d.waiting = append(d.waiting, q) })
	defer p.changeQueries(func() {
		d.waiting = without(d.waiting, q)
		d.kept = without(d.kept, q)
		d.trials = without(d.trials, q)
		if q.trialTimer != nil {
			q.trialTimer.Stop()
		}
		d.settle(q.request, errors.Is(err, errTrialOver))
	})
	select {
	case <-q.placed:
	case <-ctx.Done():
		return ctx.Err()
	}
	err = run(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errTrialOver) {
		return errTrialOver
	}
	return err
}

func (p *Pool) changeQueries(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	p.placeQueriesLocked()
}

// placeQueriesLocked gives out the places that can be had.
func (p *Pool) placeQueriesLocked() {
	d := &p.databases
	for len(d.waiting) > 0 {
		able := p.ableLocked()
		if len(able) > 0 && len(d.kept) < p.limits.Workers {
			d.place(neediest(able, d.kept), &d.kept)
			continue
		}
		candidates := slices.DeleteFunc(able, func(q *query) bool { return !q.mayTry || time.Since(q.since) > trialWindow })
		if len(candidates) == 0 {
			return
		}
		slices.Reverse(candidates)
		q := neediest(candidates, d.trials)
		if len(d.trials) == p.limits.Workers {
			d.endTrial(q.request.name)
			return
		}
		d.place(q, &d.trials)
		q.trialTimer = time.AfterFunc(trialTime, func() { p.changeQueries(func() {}) })
	}
}

// ableLocked returns the waiting queries whose requests have a connection, and
// then those that may get one.
func (p *Pool) ableLocked() []*query {
	type burst struct {
		user string
		size sizeClass
	}
	d := &p.databases
	left := max(leastConnections, 4*p.limits.Workers) - len(d.connected)
	byUser := map[string]int{}
	byBurst := map[burst]int{}
	for _, r := range d.connected {
		byUser[r.name]++
		byBurst[burst{r.name, r.kind.size}]++
	}
	// Connected requests may wait for a seat or a fetch, so whoever has one of those must not wait for them.
	isAwaited := map[*request]bool{}
	for _, u := range p.users {
		for _, r := range u.requests {
			if r.awaited != nil && (r.connected || r.seated) {
				isAwaited[r.awaited] = true
			}
		}
	}
	var first, then []*query
	for _, q := range d.waiting {
		switch r := q.request; {
		case r.connected:
			first = append(first, q)
		case r.seated, isAwaited[r], byUser[r.name] < left && byBurst[burst{r.name, r.kind.size}] < 3*p.limits.Workers:
			then = append(then, q)
		}
	}
	return append(first, then...)
}

func (d *databases) place(q *query, places *[]*query) {
	d.waiting = without(d.waiting, q)
	*places = append(*places, q)
	if r := q.request; !r.connected && r.state != released {
		r.connected = true
		d.connected = append(d.connected, r)
	}
	q.since = time.Now()
	close(q.placed)
}

// settle follows a try. A request whose only query lost its trial has read nothing,
// and so has closed its transaction.
func (d *databases) settle(r *request, stopped bool) {
	r.hasRead = r.hasRead || !stopped
	isOwn := func(q *query) bool { return q.request == r }
	if !r.hasRead && !slices.ContainsFunc(d.kept, isOwn) && !slices.ContainsFunc(d.trials, isOwn) {
		d.disconnect(r)
	}
}

func (d *databases) disconnect(r *request) {
	if r.connected {
		r.connected = false
		d.connected = without(d.connected, r)
	}
}

// endTrial stops the longest trial that has had its time, of a user's own or of
// one who has more. It stops none while another is ending.
func (d *databases) endTrial(user string) {
	if slices.ContainsFunc(d.trials, func(q *query) bool { return q.stopped }) {
		return
	}
	for _, q := range d.trials {
		theirs := q.request.name
		if time.Since(q.since) >= trialTime && (theirs == user || count(d.trials, theirs) > count(d.trials, user)) {
			q.stopped = true
			q.stop(errTrialOver)
			return
		}
	}
}

// neediest returns the first of some queries whose user has the fewest of some places.
func neediest(queries, places []*query) *query {
	return slices.MinFunc(queries, func(a, b *query) int { return count(places, a.request.name) - count(places, b.request.name) })
}

func count(queries []*query, user string) (n int) {
	for _, q := range queries {
		if q.request.name == user {
			n++
		}
	}
	return n
}

func without[T comparable](items []T, item T) []T {
	return slices.DeleteFunc(items, func(other T) bool { return other == item })
}
