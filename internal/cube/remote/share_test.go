package remote_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

func TestPlacesEndUpEvenlyShared(t *testing.T) {
	places := &remote.Places{Limit: 5}
	evicted := map[string]int{}
	take := func(user string, tries int) (got int) {
		for range tries {
			if places.Take(user, func() { evicted[user]++ }) != nil {
				got++
			}
		}
		return got
	}
	got := []int{take("ann", 9), take("bob", 9), take("ann", 9), take("cy", 9)}
	if !slices.Equal(got, []int{5, 2, 0, 1}) || evicted["ann"] != 3 || evicted["bob"] != 0 {
		t.Errorf("they get %v, and lose %v", got, evicted)
	}
}

func TestTheBudgetTakesFromWhoHoldsMost(t *testing.T) {
	for _, unit := range []int64{10 << 10, 1 << 20} { // in the reserve, and beyond it
		budget := &remote.Budget{Limit: 10 * unit}
		if unit < 1<<20 {
			budget.Limit *= 4
		}
		var evicted []int64
		hold := func(user string, units int64) error {
			h := &remote.Holding{Budget: budget, User: user, Evict: func(error) { evicted = append(evicted, units) }}
			return h.Add(units * unit)
		}
		if err := errors.Join(hold("ann", 3), hold("ann", 6), hold("ann", 2)); err != nil {
			t.Errorf("a lone user gets %v", err)
		}
		if err := hold("ann", 1); !errors.Is(err, olap.ErrBusy) {
			t.Errorf("past the limit she gets %v", err)
		}
		if err := hold("bob", 12); !errors.Is(err, olap.ErrBusy) || len(evicted) > 0 {
			t.Errorf("one who wants more than she has gets %v, and costs her %v", err, evicted)
		}
		if err := hold("bob", 4); err != nil || !slices.Equal(evicted, []int64{6}) {
			t.Errorf("one who wants less gets %v, and costs her %v", err, evicted)
		}
	}
}

func TestTurnsGoRoundTheUsers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns remote.Turns
		var order []string
		var waiters sync.WaitGroup
		done, _ := turns.Take(t.Context(), "ann")
		gone, leave := context.WithCancel(t.Context())
		for _, user := range strings.Fields("ann ann ann gone bob cy bob") {
			ctx := t.Context()
			if user == "gone" {
				ctx = gone
			}
			waiters.Go(func() {
				if done, err := turns.Take(ctx, user); err == nil {
					order = append(order, user)
					done()
				}
			})
			synctest.Wait()
		}
		leave()
		synctest.Wait()
		done()
		waiters.Wait()
		if got := strings.Join(order, " "); got != "bob cy ann bob ann ann" {
			t.Errorf("the order is %s", got)
		}
	})
}
