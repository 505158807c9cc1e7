package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/olap"
)

// A filter is a union of products, and a product has a set of members for each of some levels.
// Each join first rejects the entries that no product admits. For one product, that is all.
//
// Take "Oslo in February, or Lyon in March". The joins admit two shops and two months, which lets in
// Oslo in March as well. So each entry also gets a mask of the products that admit it: 01 for Oslo and
// February, 10 for Lyon and March. A row passes if the AND of its masks is not zero. Beyond 64 products,
// and across a bridge, a [productTree] is asked about each row.

// rejected marks, in lookups, the entries that the filter does not admit.
const rejected = 1 << 31

// maskProducts is the most products that fit a mask.
const maskProducts = 64

// residual is the part of a filter that depends on several joins at once. It
// has either masks or a tree.
type residual struct {
	masks  [][]uint64 // for each join and entry, the products that admit it; nil if all do
	tree   *productTree
	levels []joinedLevel // what the tree asks of a row
}

// joinedLevel leads from the entries of a join to the members of a level.
type joinedLevel struct {
	join     int
	ordinals []uint32
}

// applyFilter rejects the entries of each join that no product admits, and
// leaves what more a row must satisfy in the residual.
func (p *plan) applyFilter(ctx context.Context) error {
	products := p.filter.Products()
	levels := p.filter.Levels()
	for _, level := range levels {
		if members, bounded := rollup.Projection(products, level); bounded {
			j := p.joins[p.joinOf(level)]
			j.keep(j.ordinals[level], members, p.db.Schema.Levels[level].Count)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	switch {
	case len(products) <= 1:
	case len(products) <= maskProducts && !p.bridged():
		p.maskFilter(products, levels)
	default:
		if err := p.treeFilter(ctx, products, levels); err != nil {
			return err
		}
	}
	for _, level := range p.grain {
		j := p.joins[p.joinOf(level)]
		if !p.keepAbsent {
			j.rejectAbsent(j.ordinals[level])
		}
	}
	for _, j := range p.joins {
		j.countAdmitted()
	}
	return nil
}

// listAdmitted gives a join a set of admitted entries, unless it has one.
func (j *join) listAdmitted() {
	if j.admitted == nil {
		j.admitted = bitset.New(j.size)
		j.admitted.AddRange(0, j.size)
	}
}

// keep rejects the entries whose ordinal is not among some members of a level that has count.
func (j *join) keep(ordinals []uint32, members olap.Set, count uint32) {
	j.listAdmitted()
	isMember := make([]uint8, count+1) // the last stands for None and Absent
	for _, r := range members {
		column.Fill(isMember[min(r.Lo, count):min(r.Hi, count)], 1)
	}
	for w := range j.admitted {
		var word uint64
		for _, ordinal := range slices.Backward(ordinals[w*64 : min(w*64+64, j.size)]) {
			word = word<<1 + uint64(isMember[min(ordinal, count)])
		}
		j.admitted[w] &= word
	}
}

// rejectIf rejects the unwanted among the entries from one up to another.
func (j *join) rejectIf(from, to int, unwanted func(entry int) bool) {
	j.listAdmitted()
	for entry := from; entry < to; entry++ {
		if j.admitted.Has(uint32(entry)) && unwanted(entry) {
			j.admitted.Remove(uint32(entry))
		}
	}
}

// rejectAbsent rejects the entries that have no member of a level.
func (j *join) rejectAbsent(ordinals []uint32) {
	if j.admitted == nil && !slices.Contains(ordinals, Absent) {
		return
	}
	j.listAdmitted()
	for entry := range j.admitted.All() {
		if ordinals[entry] == Absent {
			j.admitted.Remove(entry)
		}
	}
}

// countAdmitted works out the selectivity, and drops a set of admitted entries that has all.
func (j *join) countAdmitted() {
	if j.admitted == nil {
		return
	}
	if n := j.admitted.Len(); n < j.size {
		j.selectivity = float64(n) / float64(j.size)
		return
	}
	j.admitted = nil
}

func (p *plan) maskFilter(products []olap.Product, levels []olap.LevelID) {
	all := ^uint64(0) >> (maskProducts - len(products))
	masks := make([][]uint64, len(p.joins))
	for _, level := range levels {
		at := p.joinOf(level)
		if masks[at] == nil {
			masks[at] = make([]uint64, p.joins[at].size)
			column.Fill(masks[at], all)
		}
		count := p.db.Schema.Levels[level].Count
		byMember := memberMasks(products, level, count)
		for i, ordinal := range p.joins[at].ordinals[level] {
			masks[at][i] &= byMember[min(ordinal, count)]
		}
	}
	deciding := 0 // the joins that have an entry which some products admit, and others do not
	for at, j := range p.joins {
		if masks[at] == nil {
			continue
		}
		j.rejectIf(0, j.size, func(entry int) bool { return masks[at][entry] == 0 })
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

// memberMasks returns the products that admit each member of a level, and lastly those that admit no member.
// It marks where each product's ranges start and end, and then takes a running XOR.
func memberMasks(products []olap.Product, level olap.LevelID, count uint32) []uint64 {
	masks := make([]uint64, count+1)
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
	tree, err := newProductTree(ctx, products, levels)
	if err != nil {
		return err
	}
	r := &residual{tree: tree}
	for _, level := range levels {
		at := p.joinOf(level)
		r.levels = append(r.levels, joinedLevel{at, p.joins[at].ordinals[level]})
	}
	only := r.levels[0].join
	if slices.ContainsFunc(r.levels, func(l joinedLevel) bool { return l.join != only }) {
		p.residual = r
		return nil
	}
	// With one join, the tree is asked about each entry in place of each row.
	entries := make([]uint32, len(p.joins))
	members := make([]uint32, len(levels))
	return cancel.Chunks(ctx, p.joins[only].size, func(from, to int) {
		p.joins[only].rejectIf(from, to, func(entry int) bool {
			entries[only] = uint32(entry)
			return !r.admits(entries, members)
		})
	})
}

// admits asks the tree about a row that has the given entry on each join.
func (r *residual) admits(entries, scratch []uint32) bool {
	for i, l := range r.levels {
		scratch[i] = l.ordinals[entries[l.join]]
	}
	return r.tree.admits(scratch)
}
