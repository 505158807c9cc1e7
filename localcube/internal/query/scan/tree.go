package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// productTree tells whether any of many products admits a row, and looks at few
// of them. It cuts one level's ordinals into intervals, and has a smaller tree
// for the products that admit each.
//
// Take three products: P has the months 0 to 2 and shop 5, Q the months 2 to 3 and shop 6, and R has
// shop 9 in any month. A split by month has intervals that start at 0, 2, 3 and 4. Within them are P,
// then P and Q, then Q, then nothing. R has no term there. So a row of month 3 is tried on Q, and then on R.
type productTree struct {
	products []conditions // at a leaf, to be tried in turn

	level   int            // among the filter's levels
	starts  []uint32       // of the intervals
	within  []*productTree // for each interval; nil if no product is left
	without *productTree   // the products that have no term at the level
}

// conditions is a product's members at each of the filter's levels, or nil where it has no term.
type conditions []olap.Set

const (
	leafProducts = 2
	// treeCopies bounds how often a product is repeated, on average, in the whole tree.
	treeCopies = 64
)

// admits takes a row's member at each of the filter's levels.
func (t *productTree) admits(members []uint32) bool {
	for ; t != nil; t = t.without {
		for _, product := range t.products {
			if product.admits(members) {
				return true
			}
		}
		member := members[t.level]
		if len(t.starts) > 0 && member >= t.starts[0] && t.within[intervalOf(t.starts, member)].admits(members) {
			return true
		}
	}
	return false
}

func (c conditions) admits(members []uint32) bool {
	for i, set := range c {
		if set != nil && !set.Has(members[i]) {
			return false
		}
	}
	return true
}

// intervalOf returns the index of the last start that is not above the ordinal. The first is not.
func intervalOf(starts []uint32, ordinal uint32) int {
	at := 0
	for n := len(starts); n > 1; n -= n / 2 {
		// Arithmetic in place of a branch, which would be guessed wrong half of the time.
		at += n / 2 &^ int((int64(ordinal)-int64(starts[at+n/2]))>>63)
	}
	return at
}

func newProductTree(ctx context.Context, products []olap.Product, levels []olap.LevelID) (*productTree, error) {
	all := make([]conditions, len(products))
	ranges := 0
	err := cancel.Chunks(ctx, len(products), func(from, to int) {
		for i := from; i < to; i++ {
			all[i] = make(conditions, len(levels))
			for _, term := range products[i] {
				at, _ := slices.BinarySearch(levels, term.Level)
				all[i][at] = term.Members
				ranges += len(term.Members)
			}
		}
	})
	if err != nil {
		return nil, err
	}
	open := make([]int, len(levels))
	for i := range open {
		open[i] = i
	}
	return growTree(ctx, all, open, treeCopies*ranges)
}

// growTree splits at one of the open levels. The subtrees hold at most budget products together.
func growTree(ctx context.Context, products []conditions, open []int, budget int) (_ *productTree, err error) {
	switch {
	case len(products) == 0:
		return nil, nil
	case len(open) == 0:
		return &productTree{products: products[:1]}, nil // the way here has checked every term
	case len(products) <= leafProducts:
		return &productTree{products: products}, nil
	}
	var best split
	for _, level := range open {
		s, err := splitAt(ctx, products, level)
		if err != nil {
			return nil, err
		}
		if s.copies > 0 && s.copies <= budget && (best.copies == 0 || s.load < best.load) {
			best = s
		}
	}
	if best.copies == 0 {
		return &productTree{products: products}, nil
	}
	within, without, err := best.divide(ctx, products)
	if err != nil {
		return nil, err
	}
	open = slices.DeleteFunc(slices.Clone(open), func(level int) bool { return level == best.level })
	subtree := func(part []conditions) (*productTree, error) {
		return growTree(ctx, part, open, int(int64(budget)*int64(len(part))/int64(best.copies+len(without))))
	}
	t := &productTree{level: best.level, starts: best.starts, within: make([]*productTree, len(within))}
	for i, part := range within {
		if t.within[i], err = subtree(part); err != nil {
			return nil, err
		}
	}
	if t.without, err = subtree(without); err != nil {
		return nil, err
	}
	return t, nil
}

// split is a way to divide products.
type split struct {
	level  int
	starts []uint32
	copies int     // of products, in all intervals
	load   float64 // the products that a row is left with, on average
}

func splitAt(ctx context.Context, products []conditions, level int) (split, error) {
	s := split{level: level}
	for _, product := range products {
		if product[level] == nil {
			s.load++
		}
		for _, r := range product[level] {
			s.starts = append(s.starts, r.Lo, r.Hi)
		}
	}
	slices.Sort(s.starts)
	s.starts = slices.Compact(s.starts)
	err := cancel.Chunks(ctx, len(products), func(from, to int) {
		for _, product := range products[from:to] {
			for _, r := range product[level] {
				s.copies += intervalOf(s.starts, r.Hi) - intervalOf(s.starts, r.Lo)
			}
		}
	})
	s.load += float64(s.copies) / float64(max(1, len(s.starts)))
	return s, firstError(ctx, err)
}

func (s split) divide(ctx context.Context, products []conditions) (within [][]conditions, without []conditions, err error) {
	within = make([][]conditions, len(s.starts))
	err = cancel.Chunks(ctx, len(products), func(from, to int) {
		for _, product := range products[from:to] {
			if product[s.level] == nil {
				without = append(without, product)
			}
			for _, r := range product[s.level] {
				for i := intervalOf(s.starts, r.Lo); s.starts[i] < r.Hi; i++ {
					within[i] = append(within[i], product)
				}
			}
		}
	})
	return within, without, err
}
