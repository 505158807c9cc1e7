package eval

import (
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// hits collects positions in a crossjoin, in any order and with duplicates. A large
// crossjoin is cut into equal stretches, so that hits which are spread over it lie in many small arrays.
type hits struct {
	e         *Eval
	set       space.Set
	stretches [][]int // position p is in stretch p>>shift
	shift     int
	count     int
	tidy      int // the count when duplicates were last removed
}

func newHits(e *Eval, s space.Set) *hits {
	const shortest, most = 16, 6 // as powers of two: the length of a stretch, and their number
	shift := max(shortest, bits.Len(uint(s.Len()))-most)
	return &hits{e: e, set: s, stretches: make([][]int, s.Len()>>shift+1), shift: shift}
}

func (h *hits) add(position int) {
	h.e.Step(1)
	stretch := &h.stretches[position>>h.shift]
	*stretch = append(*stretch, position)
	h.count++
	if h.count > h.tidy+h.e.MaxTuples/2 {
		h.compact()
	}
}

// addProduct adds every combination of a position from each strand.
func (h *hits) addProduct(block []*strand, choices [][]int, base int) {
	if len(block) == 0 {
		h.add(base)
		return
	}
	for _, position := range choices[0] {
		h.addProduct(block[1:], choices[1:], base+position*block[0].stride)
	}
}

func (h *hits) addBlock(block []*strand) {
	choices := make([][]int, len(block))
	size := 1
	for j, s := range block {
		choices[j] = s.all(h.e)
		size *= len(choices[j])
	}
	h.e.AdmitSize(size, len(block))
	h.addProduct(block, choices, 0)
}

// addRows adds the tuples of a block that have one of some rows, within a box. The rows have a member for each of the probe's tiers.
func (h *hits) addRows(block []*strand, p *probe, box []olap.Set, rows int, members [][]uint32) {
	finders := make([]finder, len(block))
	choices := make([][]int, len(block))
	for j := range block {
		finders[j] = p.finder(h.e, block, j, members)
	}
	var checked []int
	for i := range p.tiers {
		if j, _ := p.source(block, i); j < 0 {
			checked = append(checked, i)
		}
	}
	h.e.Step(rows)
rows:
	for row := range rows {
		h.e.Check()
		for _, i := range checked {
			if !box[i].Has(members[i][row]) {
				continue rows
			}
		}
		for j, find := range finders {
			if choices[j] = find(row); len(choices[j]) == 0 {
				continue rows
			}
		}
		h.addProduct(block, choices, 0)
	}
}

// compact sorts the positions, and removes duplicates.
func (h *hits) compact() {
	h.count = 0
	for i, positions := range h.stretches {
		if !slices.IsSorted(positions) {
			h.e.AbortOn(cancel.SortOrdered(h.e.Context(), positions))
		}
		h.e.CheckAfter(len(positions))
		h.stretches[i] = slices.Compact(positions)
		h.count += len(h.stretches[i])
	}
	h.tidy = h.count
	h.e.AdmitSize(h.count, 1)
}

// positions returns those that were hit, in order.
func (h *hits) positions() []int {
	h.compact()
	return slices.Concat(h.stretches...)
}

// of returns those of a set's tuples that were hit. Nil stands for all.
func (h *hits) of(s space.Set) space.Set {
	if h == nil {
		return s
	}
	return h.pick()
}

// pick returns the tuples that were hit, in the order of their set.
func (h *hits) pick() space.Set {
	h.compact()
	if h.count == h.set.Len() {
		return h.set
	}
	h.e.AdmitSize(h.count, h.set.Arity())
	return h.set.Pick(h.e, h.stretches...)
}
