package scan_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scantest"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// cancelling ends a context when the first blob is read.
type cancelling struct {
	scan.Store
	cancel context.CancelFunc
	reads  atomic.Int64
}

func (c *cancelling) Blob(ctx context.Context, id int64, buf []byte) ([]byte, error) {
	c.reads.Add(1)
	c.cancel()
	return c.Store.Blob(ctx, id, buf)
}

func TestACancelledScanStartsNoFurtherSegment(t *testing.T) {
	const columns = 8
	w := scantest.Star(6 * segment.MaxRows)
	w.DB.Cache = nil
	w.DB.Workers = 1
	for _, r := range starRequests[1:] {
		ctx, cancel := context.WithCancel(t.Context())
		store := &cancelling{Store: w, cancel: cancel}
		w.DB.Store = store
		_, _, err := w.DB.Read(ctx, []olap.Request{r.Request})
		cancel()
		if !errors.Is(err, context.Canceled) || store.reads.Load() > columns {
			t.Errorf("%s: got %v after %d blobs", r.name, err, store.reads.Load())
		}
	}
}

func TestACancelledScanGivesNoHalfAnswer(t *testing.T) {
	w := scantest.Star(20_000)
	w.DB.Workers = 1
	all := of(scantest.Lines, scantest.Amount, scantest.Buyers, scantest.Weight, scantest.Dearest)
	var rolling []olap.Request
	for month := range uint32(16) {
		rolling = append(rolling, olap.Request{Measures: all, Filter: where(between(scantest.Month, month, month+12))})
	}
	for _, requests := range [][]olap.Request{
		{{Measures: all, Grain: by(scantest.Day, scantest.Item, scantest.Shop)}},
		{{Measures: all, Grain: by(scantest.Month, scantest.Item)}},
		{{Measures: of(scantest.Dearest), Grain: by(scantest.Item)}},
		rolling,
	} {
		olaptest.CancelEverywhere(t, func(ctx context.Context) ([]*olap.Slice, error) {
			answers, _, err := w.DB.Read(ctx, requests)
			return answers, err
		})
	}
	olaptest.CancelEverywhere(t, func(ctx context.Context) ([]*olap.Slice, error) {
		answer, err := w.DB.ReadAs(ctx, olap.Request{Measures: all, Grain: by(scantest.Item, scantest.Buyer)}, scan.Sorted, 0)
		return []*olap.Slice{answer}, err
	})
}
