package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// regionIndex finds the assignments that may reach a cell by its member of one hierarchy, which may be [Measures].
type regionIndex struct {
	hierarchy *space.Hierarchy
	// always has the assignments that do not name the hierarchy, or name too much of it to list.
	always bitset.Set
	// byMember has the others under each member that their regions have, or that lies above one.
	byMember map[*space.Tier]map[uint32]listing
}

// listing is some assignments. Many are a set, since each cell under a member near the top would otherwise go through them all.
type listing struct {
	few  []uint32
	many bitset.Set
}

// with returns the listing with one more of so many assignments, which ascend.
func (l listing) with(assignment uint32, all int) listing {
	const bitsPerEntry = 32
	if l.many != nil {
		l.many.Add(assignment)
		return l
	}
	l.few = append(l.few, assignment)
	if len(l.few)*bitsPerEntry <= max(all, 4*bitsPerEntry) {
		return l
	}
	many := bitset.New(all)
	l.addTo(many)
	return listing{many: many}
}

func (l listing) endsWith(assignment uint32) bool {
	return l.many != nil && l.many.Has(assignment) || len(l.few) > 0 && l.few[len(l.few)-1] == assignment
}

func (l listing) addTo(all bitset.Set) {
	all.Union(l.many)
	for _, assignment := range l.few {
		all.Add(assignment)
	}
}

// indexRegions makes an index for each hierarchy that some region names few members of.
func (s *script) indexRegions(e *Eval) {
	const few = 256
	s.indexes = []*regionIndex{}
	for i, a := range s.values {
		for _, side := range a.Region {
			for k, h := range side.Set.Hierarchies() {
				if side.Set.Len() <= few || h.IsMeasures() {
					s.indexOf(h).add(e, uint32(i), len(s.values), side.Set, k)
				}
			}
		}
	}
}

func (s *script) indexOf(h *space.Hierarchy) *regionIndex {
	at := slices.IndexFunc(s.indexes, func(x *regionIndex) bool { return x.hierarchy == h })
	if at >= 0 {
		return s.indexes[at]
	}
	x := &regionIndex{hierarchy: h, always: bitset.New(len(s.values)), byMember: map[*space.Tier]map[uint32]listing{}}
	x.always.AddRange(0, len(s.values))
	s.indexes = append(s.indexes, x)
	return x
}

// add lists one of so many assignments under the k-th members of a set.
func (x *regionIndex) add(e *Eval, assignment uint32, all int, set space.Set, k int) {
	x.always.Remove(assignment)
	for i := range set.Len() {
		e.Check()
		for m := set.Member(i, k).Base(); !m.IsNull(); m = m.Up() {
			if x.byMember[m.Tier] == nil {
				x.byMember[m.Tier] = map[uint32]listing{}
			}
			listed := x.byMember[m.Tier][m.Ordinal]
			if listed.endsWith(assignment) {
				break
			}
			x.byMember[m.Tier][m.Ordinal] = listed.with(assignment, all)
		}
	}
}

// first returns the first so many assignments.
func (s *script) first(limit int) bitset.Set {
	all := bitset.New(limit)
	all.AddRange(0, limit)
	return all
}

// near returns those of the first so many assignments that may reach the current cell or, unless that is nil, a block.
func (s *script) near(e *Eval, b *Block, limit int) bitset.Set {
	const few = 4 // below which it is quicker to ask each
	near := s.first(limit)
	if limit < few || e.Exhaustive {
		return near
	} else if s.indexes == nil {
		s.indexRegions(e)
	}
	reaching := bitset.New(len(s.values))
	for _, x := range s.indexes {
		if !x.tells(e, b) {
			continue
		}
		copy(reaching, x.always)
		x.addReaching(e, b, reaching)
		for i := range near {
			near[i] &= reaching[i]
		}
	}
	return near
}

// tells reports whether the context pins down the hierarchy's members without a look at each cell.
func (x *regionIndex) tells(e *Eval, b *Block) bool {
	h := x.hierarchy
	return !slices.ContainsFunc(h.Dimension.Hierarchies, func(g *space.Hierarchy) bool {
		return e.cur[g.Index].Kind == space.SelectionTier || b != nil && b.axisOf(g) != nil && b.isImplied(h)
	})
}

func (x *regionIndex) addReaching(e *Eval, b *Block, reaching bitset.Set) {
	m := e.implied(x.hierarchy).Base()
	listed := x.byMember[m.Tier]
	if b == nil || b.axisOf(x.hierarchy) == nil {
		listed[m.Ordinal].addTo(reaching)
		return
	}
	members := b.axisOf(x.hierarchy).Members
	if members.Len() < len(listed) {
		for ordinal := range members.All() {
			listed[ordinal].addTo(reaching)
		}
		return
	}
	for ordinal, assignments := range listed {
		if members.Has(ordinal) {
			assignments.addTo(reaching)
		}
	}
}
