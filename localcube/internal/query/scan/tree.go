package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// tree tells whether any of many products admits a row, and looks at few of
// them. It cuts one level's ordinals into intervals, and has a smaller tree
// for the products that admit each.
type tree struct {
	products []conditions // at a leaf, to be tried in turn

	level   int      // among the filter's levels
	starts  []uint32 // of the intervals
	within  []*tree  // for each interval; nil if no product is left
	without *tree    // the products that have no term at the level
}

// conditions is a product's members at each of the filter's levels, or nil where it has no term.
type conditions []olap.Set

const (
	leafProducts = 2
	// treeCopies bounds how often a product is repeated, on average, in the whole tree.
	treeCopies = 64
)

// admits takes a row's member at each of the filter's levels.
func (t *tree) admits(members []uint32) bool {
	for ; t != nil; t = t.without {
		for _, product := range t.products {
			if product.admits(members) {
				return true
			}
		}
		if i := intervalOf(t.starts, members[t.level]); i >= 0 && t.within[i].admits(members) {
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

// intervalOf returns the last start that is not above the ordinal, or -1.
func intervalOf(starts []uint32, ordinal uint32) int {
	if len(starts) == 0 || ordinal < starts[0] {
		return -1
	}
	at := 0
	for n := len(starts); n > 1; n -= n / 2 {
		// Arithmetic in place of a branch, which would be guessed wrong half of the time.
		at += n / 2 &^ int((int64(ordinal)-int64(starts[at+n/2]))>>63)
	}
	return at
}

func growTree(ctx context.Context, products []olap.Product, levels []olap.LevelID) (*tree, error) {
	all := make([]conditions, len(products))
	ranges := 0
	for i, product := range products {
		all[i] = make(conditions, len(levels))
		for _, term := range product {
			at, _ := slices.BinarySearch(levels, term.Level)
			all[i][at] = term.Members
			ranges += len(term.Members)
		}
	}
	open := make([]int, len(levels))
	for i := range open {
		open[i] = i
	}
	t := grow(ctx, all, open, treeCopies*ranges)
	return t, ctx.Err()
}

// grow cuts at one of the open levels. The subtrees hold at most budget products together.
func grow(ctx context.Context, products []conditions, open []int, budget int) *tree {
	if len(products) == 0 || ctx.Err() != nil {
		return nil
	}
	if len(open) == 0 {
		return &tree{products: products[:1]} // the way here has checked every term
	}
	if len(products) <= leafProducts {
		return &tree{products: products}
	}
	var best cut
	for _, level := range open {
		if ctx.Err() != nil {
			return nil
		}
		if c := cutAt(products, level); c.copies > 0 && c.copies <= budget && (best.copies == 0 || c.load < best.load) {
			best = c
		}
	}
	if best.copies == 0 {
		return &tree{products: products}
	}
	within, without := best.deal(products)
	open = slices.DeleteFunc(slices.Clone(open), func(level int) bool { return level == best.level })
	share := func(part []conditions) int {
		return int(int64(budget) * int64(len(part)) / int64(best.copies+len(without)))
	}
	t := &tree{level: best.level, starts: best.starts, within: make([]*tree, len(within))}
	for i, part := range within {
		t.within[i] = grow(ctx, part, open, share(part))
	}
	t.without = grow(ctx, without, open, share(without))
	return t
}

// cut is a way to divide products.
type cut struct {
	level  int
	starts []uint32
	copies int     // of products, in all intervals
	load   float64 // the products that a row is left with, on average
}

func cutAt(products []conditions, level int) cut {
	c := cut{level: level}
	for _, product := range products {
		if product[level] == nil {
			c.load++
		}
		for _, r := range product[level] {
			c.starts = append(c.starts, r.Lo, r.Hi)
		}
	}
	slices.Sort(c.starts)
	c.starts = slices.Compact(c.starts)
	for _, product := range products {
		for _, r := range product[level] {
			c.copies += intervalOf(c.starts, r.Hi) - intervalOf(c.starts, r.Lo)
		}
	}
	c.load += float64(c.copies) / float64(max(1, len(c.starts)))
	return c
}

func (c cut) deal(products []conditions) (within [][]conditions, without []conditions) {
	within = make([][]conditions, len(c.starts))
	for _, product := range products {
		if product[c.level] == nil {
			without = append(without, product)
		}
		for _, r := range product[c.level] {
			for i := intervalOf(c.starts, r.Lo); c.starts[i] < r.Hi; i++ {
				within[i] = append(within[i], product)
			}
		}
	}
	return within, without
}
