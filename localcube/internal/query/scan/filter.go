package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/olap"
)

// residual is the part of a filter that depends on several axes at once. It
// has either masks or a tree.
type residual struct {
	masks [][]uint64 // for each axis and entry, the products that admit it; nil if all do
	tree  *tree
	tests []test // what the tree asks of a row
}

// test is a level of the filter, on its axis.
type test struct {
	axis     int
	ordinals []uint32
}

// maskProducts is the most products that fit a mask.
const maskProducts = 64

// applyFilter rejects the entries of each axis that no product admits, and
// leaves what more a row must satisfy in the residual.
func (p *plan) applyFilter(ctx context.Context) error {
	_, err := cancel.Aside(ctx, rollup.Work(p.filter.Products()), func() (struct{}, error) { return struct{}{}, p.judgeEntries(ctx) })
	return err
}

func (p *plan) judgeEntries(ctx context.Context) (err error) {
	products, levels := p.filter.Products(), p.filter.Levels()
	for _, level := range levels {
		if members, bounded := rollup.Projection(products, level); bounded && ctx.Err() == nil {
			a := p.axes[p.axisOf(level)]
			a.keep(a.ordinals[level], members, int(p.db.Schema.Levels[level].Count))
		}
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case len(products) <= 1:
	case len(products) <= maskProducts && !p.bridged():
		p.maskFilter(products, levels)
	default:
		err = p.treeFilter(ctx, products, levels)
	}
	for _, level := range p.grain {
		if a := p.axes[p.axisOf(level)]; !p.strays && slices.Contains(a.ordinals[level], Absent) {
			a.rejectIf(func(entry int) bool { return a.ordinals[level][entry] == Absent })
		}
	}
	for _, a := range p.axes {
		a.summarise()
	}
	return err
}

func (p *plan) bridged() bool {
	return slices.ContainsFunc(p.axes, func(a *axis) bool { return a.bridge != nil })
}

// keep rejects the entries whose ordinal is not among the members.
func (a *axis) keep(ordinals []uint32, members olap.Set, count int) {
	if a.verdicts == nil {
		a.verdicts = make([]uint32, a.size)
	}
	set, verdicts := bitsetOf(members, count), a.verdicts[:len(ordinals)]
	set = append(set, 0) // for None and Absent
	for i, ordinal := range ordinals {
		ordinal = min(ordinal, uint32(count))
		verdicts[i] |= uint32(^set[ordinal/64]>>(ordinal%64)) << 31
	}
}

func (a *axis) rejectIf(unwanted func(entry int) bool) {
	if a.verdicts == nil {
		a.verdicts = make([]uint32, a.size)
	}
	for i, verdict := range a.verdicts {
		if verdict == 0 && unwanted(i) {
			a.verdicts[i] = rejected
		}
	}
}

func (a *axis) summarise() {
	if a.verdicts == nil {
		return
	}
	a.admits = newBitset(a.size)
	for w := range a.admits {
		var word uint64
		for i, verdict := range a.verdicts[w*64 : min(w*64+64, a.size)] {
			word |= uint64(^verdict>>31) << (i & 63)
		}
		a.admits[w] = word
	}
	if n := a.admits.count(0, a.size); n == a.size {
		a.verdicts, a.admits = nil, nil
	} else {
		a.share = float64(n) / float64(a.size)
	}
}

func (p *plan) maskFilter(products []olap.Product, levels []olap.LevelID) {
	all := ^uint64(0) >> (maskProducts - len(products))
	masks := make([][]uint64, len(p.axes))
	for _, level := range levels {
		at := p.axisOf(level)
		if masks[at] == nil {
			masks[at] = make([]uint64, p.axes[at].size)
			column.Fill(masks[at], all)
		}
		count := p.db.Schema.Levels[level].Count
		byMember := memberMasks(products, level, count)
		for i, ordinal := range p.axes[at].ordinals[level] {
			masks[at][i] &= byMember[min(ordinal, count)]
		}
	}
	deciding := 0
	for at, a := range p.axes {
		if masks[at] == nil {
			continue
		}
		a.rejectIf(func(entry int) bool { return masks[at][entry] == 0 })
		if slices.ContainsFunc(masks[at], func(mask uint64) bool { return mask != 0 && mask != all }) {
			deciding++
		} else {
			masks[at] = nil
		}
	}
	if deciding > 1 {
		p.residual = &residual{masks: masks}
	}
}

// memberMasks returns the products that admit each member of a level, and lastly no member.
func memberMasks(products []olap.Product, level olap.LevelID, count uint32) []uint64 {
	masks := make([]uint64, count+1) // at first, the products that change their mind there
	for i, product := range products {
		members, ok := product.On(level)
		if !ok {
			masks[0] ^= 1 << i
		}
		for _, r := range members {
			masks[min(r.Lo, count)] ^= 1 << i
			masks[min(r.Hi, count)] ^= 1 << i
		}
	}
	for i := range count {
		masks[i+1] ^= masks[i]
	}
	return masks
}

func (p *plan) treeFilter(ctx context.Context, products []olap.Product, levels []olap.LevelID) error {
	tree, err := growTree(ctx, products, levels)
	if err != nil {
		return err
	}
	r := &residual{tree: tree}
	for _, level := range levels {
		at := p.axisOf(level)
		r.tests = append(r.tests, test{at, p.axes[at].ordinals[level]})
	}
	only := r.tests[0].axis
	if slices.ContainsFunc(r.tests, func(t test) bool { return t.axis != only }) {
		p.residual = r
		return nil
	}
	entries := make([]uint32, len(p.axes))
	members := make([]uint32, len(levels))
	p.axes[only].rejectIf(func(entry int) bool {
		if entry%narrowSpan == 0 {
			err = ctx.Err()
		}
		entries[only] = uint32(entry)
		return err != nil || !r.admits(entries, members)
	})
	return err
}

// admits asks the tree about a row that has the given entry on each axis.
func (r *residual) admits(entries, scratch []uint32) bool {
	for i, t := range r.tests {
		scratch[i] = t.ordinals[entries[t.axis]]
	}
	return r.tree.admits(scratch)
}
