package fetch

import (
	"context"
	"errors"
	"testing"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/olap"
)

func TestNarrowingALongFilterEndsWithItsStatement(t *testing.T) {
	t.Parallel()
	products := make([]olap.Product, 5000)
	for i := range products {
		members := olap.SetOf(uint32(i))
		products[i] = olap.Product{{Level: 1, Members: members}, {Level: 2, Members: members}}
	}
	ctx, cancel := context.WithCancel(t.Context())
	watcher, release := fault.Watch(ctx)
	defer release()
	schema := &olap.Schema{Levels: []olap.Level{{Count: 1000}}, Measures: []olap.Measure{{}}}
	table := NewStore(watcher, schema).Table(0, []olap.LevelID{0}, olap.AnyOf(products...))
	table.Value(0, []uint32{7})
	cancel()
	err := func() (err error) {
		defer fault.Recover(&err)
		table.request()
		return nil
	}()
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
