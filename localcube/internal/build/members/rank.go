package members

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// ranking gives each row the place of its value among the distinct ones of a
// column: nulls first, and text by collation. It stands in for the column
// wherever only order and equality matter.
type ranking struct {
	of    []uint32
	count int
}

// order is some columns that rows are sorted by, in turn.
type order []ranking

func (o order) compare(a, b int) int {
	for _, r := range o {
		if by := cmp.Compare(r.of[a], r.of[b]); by != 0 {
			return by
		}
	}
	return 0
}

func (t *Table) order(ctx context.Context, columns []resolve.Column) (o order, err error) {
	for i, name := range columns {
		if slices.Contains(columns[:i], name) {
			continue
		}
		if _, known := t.ranks[name]; !known {
			c, err := t.column(name).Load(ctx)
			if err != nil {
				return nil, err
			}
			if t.ranks[name], err = rank(ctx, c); err != nil {
				return nil, err
			}
		}
		o = append(o, t.ranks[name])
	}
	return o, nil
}

// item is a row, and eight bytes of its sort key.
type item struct {
	word uint64
	row  uint32
}

func rank(ctx context.Context, c *rowset.Column) (ranking, error) {
	if ascends(c) {
		return ranking{vector.Sequence(0, c.Len()), c.Len()}, ctx.Err()
	}
	groups, err := rowset.Rows{c}.Group(ctx)
	if err != nil {
		return ranking{}, err
	}
	items := make([]item, len(groups.First))
	for i, row := range groups.First {
		items[i].row = row
	}
	words := func(row uint32, _ int) (uint64, bool) {
		if c.IsNull(int(row)) {
			return 0, false
		}
		return uint64(c.Ints[row]) ^ 1<<63, false
	}
	if c.Type == olap.Text {
		if words, err = sortKeys(ctx, c, groups); err != nil {
			return ranking{}, err
		}
	}
	if err := sortByWords(ctx, items, 0, words, c); err != nil {
		return ranking{}, err
	}
	places := groups.First
	for place := range items {
		places[groups.Of[items[place].row]] = uint32(place)
	}
	if err := ctx.Err(); err != nil {
		return ranking{}, err
	}
	for row := range groups.Of {
		groups.Of[row] = places[groups.Of[row]]
	}
	return ranking{groups.Of, len(items)}, nil
}

// ascends reports whether a column is of numbers or dates, each greater than the one before, as keys often are.
func ascends(c *rowset.Column) bool {
	for row := 1; row < len(c.Ints); row++ {
		if c.Ints[row] <= c.Ints[row-1] {
			return false
		}
	}
	return c.Type != olap.Text && c.Nulls == nil
}

// keyWords returns eight bytes of a row's sort key, from an offset on and padded
// with zeros, and whether more follow.
type keyWords func(row uint32, offset int) (word uint64, more bool)

// sortByWords sorts rows whose keys agree up to an offset. Comparing words that
// lie beside each other is several times as fast as comparing whole keys.
func sortByWords(ctx context.Context, items []item, offset int, words keyWords, c *rowset.Column) error {
	for more := true; more; offset += 8 {
		var differ bool
		more = false
		err := cancel.Chunks(ctx, len(items), func(from, to int) {
			for i := from; i < to; i++ {
				word, longer := words(items[i].row, offset)
				items[i].word = word
				more = more || longer
				differ = differ || word != items[0].word
			}
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if !differ {
			continue
		}
		err = cancel.Sort(ctx, items, func(a, b item) int { return cmp.Compare(a.word, b.word) })
		for from, to := 0, 0; err == nil && from < len(items); from = to {
			for to < len(items) && items[to].word == items[from].word {
				to++
			}
			if to-from > 1 {
				err = sortByWords(ctx, items[from:to], offset+8, words, c)
			}
		}
		return err
	}
	return cancel.Sort(ctx, items, func(a, b item) int { return c.Compare(int(a.row), int(b.row)) })
}
