package alloc

import (
	"context"
	"errors"
	"testing"
)

func TestOnlyLargeArraysMeetTheGuard(t *testing.T) {
	refusal := errors.New("too much")
	ctx := WithGuard(t.Context(), func(bytes int64, allocate func()) error {
		if bytes != large {
			return refusal
		}
		allocate()
		return nil
	})
	for capacity, want := range map[int]error{10: nil, large / 8: nil, large: refusal} {
		made, err := Make[int64](ctx, 3, capacity)
		if !errors.Is(err, want) || err == nil && (len(made) != 3 || cap(made) != capacity) {
			t.Errorf("for %d items: %d of %d, and %v", capacity, len(made), cap(made), err)
		}
	}
}

func TestMakeReturnsWhenItsContextEnds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	ctx = WithGuard(ctx, func(int64, func()) error {
		cancel()
		<-t.Context().Done()
		return nil
	})
	if _, err := Make[byte](ctx, large, large); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
