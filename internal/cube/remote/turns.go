package remote

import (
	"context"
	"slices"
	"sync"
)

// Turns is a lock that goes round the users who wait for it, so that each waits
// for one turn of each other, however many those have asked for. The zero value works.
type Turns struct {
	mu      sync.Mutex
	round   []string                   // the users who wait, after the one who has the lock
	waiting map[string][]chan struct{} // by user; closed to hand the lock over
}

// Take waits for the lock, and returns how to give it back.
func (t *Turns) Take(ctx context.Context, user string) (done func(), err error) {
	granted := make(chan struct{})
	t.mu.Lock()
	if t.waiting == nil {
		t.waiting = map[string][]chan struct{}{}
	}
	if len(t.round) == 0 {
		close(granted)
	} else {
		t.waiting[user] = append(t.waiting[user], granted)
	}
	if !slices.Contains(t.round, user) {
		t.round = append(t.round, user)
	}
	t.mu.Unlock()
	select {
	case <-granted:
		return t.pass, nil
	case <-ctx.Done():
	}
	if !t.withdraw(user, granted) {
		t.pass()
	}
	return nil, ctx.Err()
}

// withdraw reports whether a wait could be taken back before it got the lock.
func (t *Turns) withdraw(user string, granted chan struct{}) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := slices.Index(t.waiting[user], granted)
	if at >= 0 {
		t.waiting[user] = slices.Delete(t.waiting[user], at, at+1)
	}
	return at >= 0
}

func (t *Turns) pass() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.round = append(t.round[1:], t.round[0])
	for len(t.round) > 0 {
		user := t.round[0]
		if waits := t.waiting[user]; len(waits) > 0 {
			close(waits[0])
			t.waiting[user] = waits[1:]
			return
		}
		delete(t.waiting, user)
		t.round = t.round[1:]
	}
}
