package cache_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
)

func TestALightRequestDoesNotWaitForTheSlowBatchThatIncludesIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, cache.Options{})
		r.source.Before = func(_ context.Context, b olap.Batch) error {
			if len(b.Slices) > 1 {
				time.Sleep(time.Hour)
			}
			time.Sleep(time.Millisecond)
			return nil
		}
		snap := olaptest.Pin(t, r)
		light := r.request(of("Units", "City"))
		var slow, others sync.WaitGroup
		defer slow.Wait()
		slow.Go(func() { olaptest.Check(t, r.db, snap, batch(light, r.request(of("Units", "Year")))) })
		synctest.Wait()
		start := time.Now()
		for range 5 {
			others.Go(func() { olaptest.Check(t, r.db, snap, batch(light)) })
		}
		others.Wait()
		if took, reads := time.Since(start), r.source.Reads.Load(); took > time.Second || reads != 2 {
			t.Errorf("five equal ones took %v, with %d reads in all", took, reads)
		}
	})
}
