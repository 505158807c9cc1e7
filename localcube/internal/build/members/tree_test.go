package members

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// fuse is a context that ends once it has been asked so many times.
type fuse struct {
	context.Context //nolint:containedctx // it is one
	left            int
}

func (f *fuse) Err() error {
	if f.left--; f.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestBuildEndsCleanlyWhereverItIsCancelled(t *testing.T) {
	id := []resolve.Column{{Name: "id"}}
	name := []resolve.Column{{Name: "name"}}
	boss := resolve.Column{Name: "boss"}
	dimension := &resolve.DimensionTable{
		Key: id, Attributes: []resolve.Attribute{{Key: id, Sort: id}, {Key: name, Sort: name}},
		Hierarchies: []resolve.Hierarchy{
			{Levels: []resolve.Level{{Attribute: 1}, {Attribute: 0}}},
			{Levels: []resolve.Level{{Attribute: 0}}, Parent: &resolve.Parent{Column: boss}},
		},
	}
	const count = 17_000 // more than is done between two looks at the context
	rows := rowset.New([]rowset.Kind{{Type: olap.Integer}, {Type: olap.Text}, {Type: olap.Integer}})
	for i := range int64(count) {
		rows[0].AddInt(i)
		rows[1].AddText(fmt.Append(nil, "n", i%50))
		rows[2].AddInt(i / 200)
	}
	for looks := 0; ; looks++ {
		ctx := &fuse{t.Context(), looks}
		trees, err := Build(ctx, NewTable(dimension, olap.Microsoft, spill.InMemory(rows)), definition.Stop)
		if ctx.left >= 0 && err == nil && trees.Hierarchies[0][1].Shape.Count == count {
			return
		} else if !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled after %d looks, it gave %v", looks, err)
		}
	}
}
