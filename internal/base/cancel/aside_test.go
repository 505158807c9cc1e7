package cancel

import (
	"context"
	"errors"
	"testing"
)

func TestStepAsideIsNotWaitedForOnceTheContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	defer close(release)
	n, err := Aside(ctx, Brief, func() (int, error) {
		cancel()
		<-release
		return 7, nil
	})
	if n != 0 || !errors.Is(err, context.Canceled) {
		t.Errorf("got %d and %v", n, err)
	}
}

func TestStepAsideGivesItsResultOrItsPanic(t *testing.T) {
	if n, err := Aside(t.Context(), Brief, func() (int, error) { return 7, nil }); n != 7 || err != nil {
		t.Errorf("got %d and %v", n, err)
	}
	defer func() {
		if cause := recover(); cause != "broken" {
			t.Errorf("recovered %v", cause)
		}
	}()
	_, err := Aside(t.Context(), Brief, func() (int, error) { panic("broken") })
	t.Errorf("it returned %v", err)
}
