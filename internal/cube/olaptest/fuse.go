package olaptest

import (
	"context"
	"errors"
	"reflect"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

// fuse is a context that ends when it has been looked at some number of times.
type fuse struct {
	context.Context
	left atomic.Int64
	blow context.CancelFunc
}

func (f *fuse) Err() error {
	if f.left.Add(-1) < 0 {
		f.blow()
	}
	return f.Context.Err()
}

// CancelEverywhere cancels some work at one look at its context after another.
// Each run must give the context's error, or else the slices of an undisturbed one.
func CancelEverywhere(t *testing.T, work func(context.Context) ([]*olap.Slice, error)) {
	t.Helper()
	want, err := work(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	for looks, blown := int64(0), true; blown; looks++ {
		f := &fuse{}
		f.Context, f.blow = context.WithCancel(t.Context())
		f.left.Store(looks)
		got, err := work(f)
		f.blow()
		if !errors.Is(err, context.Canceled) && (err != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("cancelled at look %d, it gives other slices, or %v", looks, err)
		}
		blown = f.left.Load() < 0
	}
}
