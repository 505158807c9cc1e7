package save

import (
	"context"
	"iter"

	"github.com/pivotkit/pivotkit/olap"
)

// transfer is the snapshot that a file is written from: the origin's view, but
// for the partitions that an earlier file still has right.
type transfer struct {
	olap.Snapshot
	earlier  *matching // or nil
	kept     map[partition]bool
	moved    int64
	progress func(facts int64)
}

type partition struct {
	group olap.GroupID
	name  string
}

func (t *transfer) Facts(ctx context.Context, r olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	if t.kept[partition{r.Group, r.Partition}] {
		return t.earlier.facts(ctx, r)
	}
	return func(yield func(*olap.Slice, error) bool) {
		for chunk, err := range t.Snapshot.Facts(ctx, r) {
			if err == nil {
				t.count(chunk)
			}
			if !yield(chunk, err) {
				return
			}
		}
	}
}

func (t *transfer) count(chunk *olap.Slice) {
	t.moved += int64(chunk.Rows)
	for _, repeats := range chunk.Repeats {
		if repeats {
			t.moved--
		}
	}
	t.progress(t.moved)
}
