package sqldb

import (
	"context"
	"errors"
	"slices"
	"testing"
)

func countToThree(yield func(int, error) bool) {
	for n := 1; n <= 3 && yield(n, nil); {
		n++
	}
}

func TestDetachedSequenceGivesItsItemsUntilTheLoopEnds(t *testing.T) {
	for last, want := range map[int][]int{2: {1, 2}, 9: {1, 2, 3}} {
		var got []int
		for n, err := range detach(t.Context(), countToThree) {
			got = append(got, n)
			if err != nil || n == last {
				break
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestDetachedSequenceIsNotWaitedForOnceTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	wanted := make(chan bool)
	slow := func(yield func(int, error) bool) {
		yield(1, nil)
		cancel()
		<-release
		wanted <- yield(2, nil)
	}
	var errs []error
	for _, err := range detach(ctx, slow) {
		errs = append(errs, err)
	}
	close(release)
	if <-wanted {
		t.Error("an item was taken after the loop")
	}
	if len(errs) != 2 || errs[0] != nil || !errors.Is(errs[1], context.Canceled) {
		t.Errorf("got %v", errs)
	}
}

func TestPanicAroundADetachedSequenceIsTheCallers(t *testing.T) {
	for name, loop := range map[string]func(){
		"in the sequence": func() {
			for range detach(t.Context(), func(func(int, error) bool) { panic("broken") }) {
				t.Error("got an item")
			}
		},
		"in the body, as the context ends": func() {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			for range detach(ctx, countToThree) {
				cancel()
				panic("broken")
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			defer func() {
				if cause := recover(); cause != "broken" {
					t.Errorf("recovered %v", cause)
				}
			}()
			loop()
		})
	}
}
