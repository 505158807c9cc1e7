package fair

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// trialTime is how long a query on trial is safe from being stopped for another.
	trialTime = 250 * time.Millisecond
	// trialWindow is how long a query that waits may still get a trial. It keeps a
	// burst from costing the database a trial of each.
	trialWindow = time.Second
)

var errTrialOver = errors.New("another query needs the connection")

// databases bounds the requests that query source databases at once.
//
// A query there cannot be paused. So beside the places that queries keep to their
// end there are as many for trials, which go to the newest. A light query ends
// within its trial. A heavy one is stopped when another needs the place, and
// starts again once it has a place to keep.
type databases struct {
	limit int

	mu                    sync.Mutex
	waiting, kept, trials []*query // each the oldest first
}

// query is one try at a database.
type query struct {
	user    string
	mayTry  bool
	since   time.Time // of its waiting, and then of its place
	placed  chan struct{}
	stop    context.CancelCauseFunc
	stopped bool
	ripe    *time.Timer // fires when its trial may be ended
}

func (d *databases) ask(ctx context.Context, user string, run func(context.Context) error) error {
	err := d.try(ctx, &query{user: user, mayTry: true}, run)
	if errors.Is(err, errTrialOver) {
		return d.try(ctx, &query{user: user}, run)
	}
	return err
}

func (d *databases) try(ctx context.Context, q *query, run func(context.Context) error) error {
	ctx, q.stop = context.WithCancelCause(ctx)
	defer q.stop(nil)
	q.since, q.placed = time.Now(), make(chan struct{})
	d.change(func() { d.waiting = append(d.waiting, q) })
	defer d.change(func() {
		d.waiting, d.kept, d.trials = without(d.waiting, q), without(d.kept, q), without(d.trials, q)
		if q.ripe != nil {
			q.ripe.Stop()
		}
	})
	select {
	case <-q.placed:
	case <-ctx.Done():
		return ctx.Err()
	}
	err := run(ctx)
	if err != nil && errors.Is(context.Cause(ctx), errTrialOver) {
		return errTrialOver
	}
	return err
}

// change makes an edit, and then gives out the places that can be had.
func (d *databases) change(edit func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	edit()
	for len(d.kept) < d.limit && len(d.waiting) > 0 {
		d.placeLocked(neediest(d.waiting, d.kept), &d.kept)
	}
	hopeful := slices.DeleteFunc(slices.Clone(d.waiting), func(q *query) bool { return !q.mayTry || time.Since(q.since) > trialWindow })
	slices.Reverse(hopeful)
	for len(hopeful) > 0 && len(d.trials) < d.limit {
		q := neediest(hopeful, d.trials)
		hopeful = without(hopeful, q)
		d.placeLocked(q, &d.trials)
		q.ripe = time.AfterFunc(trialTime, func() { d.change(func() {}) })
	}
	if len(hopeful) > 0 {
		d.endTrialLocked(neediest(hopeful, d.trials).user)
	}
}

func (d *databases) placeLocked(q *query, places *[]*query) {
	d.waiting = without(d.waiting, q)
	*places = append(*places, q)
	q.since = time.Now()
	close(q.placed)
}

// endTrialLocked stops the longest trial that has had its time, of a user's own
// or of one who has more. It stops none while another is ending.
func (d *databases) endTrialLocked(user string) {
	if slices.ContainsFunc(d.trials, func(q *query) bool { return q.stopped }) {
		return
	}
	for _, q := range d.trials {
		if time.Since(q.since) >= trialTime && (q.user == user || count(d.trials, q.user) > count(d.trials, user)) {
			q.stopped = true
			q.stop(errTrialOver)
			return
		}
	}
}

// neediest returns the first of some queries whose user has the fewest of some places.
func neediest(queries, places []*query) *query {
	return slices.MinFunc(queries, func(a, b *query) int { return count(places, a.user) - count(places, b.user) })
}

func count(queries []*query, user string) (n int) {
	for _, q := range queries {
		if q.user == user {
			n++
		}
	}
	return n
}

func without(queries []*query, q *query) []*query {
	return slices.DeleteFunc(queries, func(other *query) bool { return other == q })
}
