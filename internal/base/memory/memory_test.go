package memory

import (
	"context"
	"errors"
	"testing"
)

const megabyte = 1 << 20

var errRefused = errors.New("too much")

// limited is an account of ten megabytes.
type limited struct{ bytes int64 }

func (l *limited) Reserve(_ context.Context, bytes int64) error {
	if l.bytes+bytes > 10*megabyte {
		return errRefused
	}
	l.bytes += bytes
	return nil
}

func (l *limited) Refund(bytes int64) { l.bytes -= bytes }

func TestAStepGivesBackOnlyWhatItWasGiven(t *testing.T) {
	var account limited
	request := WithAccount(t.Context(), &account)
	outer, refundOuter := Temporary(request)
	inner, refundInner := Temporary(outer)
	err := errors.Join(Reserve(request, megabyte), Reserve(outer, 2*megabyte), Reserve(inner, 4*megabyte), Reserve(inner, Smallest-1))
	if err != nil || account.bytes != 7*megabyte {
		t.Fatalf("the account has %d bytes: %v", account.bytes, err)
	}
	if err := Reserve(inner, 4*megabyte); !errors.Is(err, errRefused) {
		t.Errorf("past the limit, got %v", err)
	}
	refundInner()
	if account.bytes != 3*megabyte {
		t.Errorf("the inner step leaves %d bytes", account.bytes)
	}
	refundOuter()
	if account.bytes != megabyte {
		t.Errorf("the outer step leaves %d bytes", account.bytes)
	}
}

func TestWithoutAnAccountOnlyAnEndedContextRefuses(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if err := Reserve(ctx, 1<<50); err != nil {
		t.Error(err)
	}
	cancel()
	if err := Reserve(ctx, megabyte); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
