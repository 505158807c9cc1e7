package rollup

import (
	"bytes"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// SameFilter reports whether two filters have the same terms. Others may still admit the same facts.
func SameFilter(f, g olap.Filter) bool { return bytes.Equal(f.AppendKey(nil), g.AppendKey(nil)) }

// And is [olap.Filter.And] for a request's filter, which may have so many products that this takes seconds.
// It fails if ctx ends first.
func And(ctx context.Context, f, g olap.Filter) (olap.Filter, error) {
	if f.Everything() || g.Everything() {
		return f.And(g), nil
	}
	ours := f.Products()
	theirs := g.Products()
	var pairs []olap.Product
	err := cancel.Chunks(ctx, len(ours)*len(theirs), func(from, to int) {
		for i := from; i < to; i++ {
			if p, q := ours[i/len(theirs)], theirs[i%len(theirs)]; !exclusive(p, q) {
				pairs = append(pairs, slices.Concat(p, q))
			}
		}
	})
	if err != nil {
		return olap.Filter{}, err
	}
	return olap.AnyOfContext(ctx, pairs...)
}

// exclusive reports whether two products have no member in common at some level.
// Most pairs of two long filters are such, and keeping them all would fill the memory.
func exclusive(p, q olap.Product) bool {
	return slices.ContainsFunc(p, func(t olap.Term) bool {
		short := t.Members
		long, ok := q.On(t.Level)
		if len(short) > len(long) {
			short, long = long, short
		}
		return ok && !slices.ContainsFunc(short, long.Overlaps)
	})
}

// Projection returns the members that any product admits at a level, if all have a term there.
func Projection(products []olap.Product, level olap.LevelID) (olap.Set, bool) {
	if len(products) == 1 {
		return products[0].On(level)
	}
	var ranges []olap.Range
	for _, product := range products {
		members, ok := product.On(level)
		if !ok {
			return nil, false
		}
		ranges = append(ranges, members...)
	}
	return olap.SetOfRanges(ranges...), true
}

// Apart reports whether no row of a dimension can meet both terms.
func Apart(s *olap.Schema, upper, lower olap.Term) bool {
	if s.Levels[upper.Level].Hierarchy != s.Levels[lower.Level].Hierarchy {
		return false
	}
	if s.Depth(upper.Level) > s.Depth(lower.Level) {
		upper, lower = lower, upper
	}
	return !slices.ContainsFunc(lower.Members, s.Descendants(upper.Level, upper.Members, lower.Level).Overlaps)
}
