package eval

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// relatives knows how the hierarchies of one dimension bear on each other.
type relatives struct {
	e        *Eval
	mappings map[[2]*space.Tier][]uint32 // see [Eval.Related]
}

// release takes away the constraints that a formula's move to m overrides.
func (re *relatives) release(m space.Member) {
	e := re.e
	h := m.Hierarchy
	if e.space.lifts != nil {
		e.subset.lift(e.space.lifts[h.Index])
	}
	if !h.HasRelatives() {
		return
	}
	if m = representative(m); m.Kind == space.CalculatedTier {
		return
	}
	e.subset.requireRelations(h)
	for _, g := range h.Dimension.Hierarchies {
		if g == h {
			continue
		}
		if bit := e.space.liftBit(g); bit != 0 && slices.ContainsFunc(e.space.filtered, func(t *space.Tier) bool {
			return t.Hierarchy == g && overwrites(m, t)
		}) {
			e.subset.lift(bit)
		}
		was := representative(e.cur[g.Index])
		kept := was
		for kept.Stored != nil && overwrites(m, kept.Tier) {
			kept = kept.Up()
		}
		if kept == was {
			continue
		}
		e.reads |= e.bit(g.Index) &^ e.own
		if standIn := e.cur[g.Index]; standIn.Kind == space.SelectionTier {
			kept = e.selections.raised(standIn, kept.Tier)
		}
		e.replace(kept)
	}
}

// restate moves to a tuple and the current members of some more hierarchies,
// which stay inside the subselects.
func (re *relatives) restate(hierarchies []*space.Hierarchy, tuple space.Tuple) {
	e := re.e
	members := make([]space.Member, 0, 4)
	lifted := e.lifted
	for _, h := range hierarchies {
		e.subset.requireKnownMember(h)
		e.subset.requireRelations(h)
		if m := e.implied(h); m.Kind == space.StoredTier {
			members = append(members, m)
		}
	}
	for _, m := range members {
		re.release(m)
	}
	e.lifted = lifted
	e.overwrite(tuple)
	for _, m := range members {
		e.Place(m)
	}
}

// representative returns a stored member that is like m, if there is one.
func representative(m space.Member) space.Member {
	if m.Kind == space.SelectionTier {
		return m.Selection.Set.Member(0, slices.Index(m.Selection.Members, m)).Base()
	}
	return m.Base()
}

// overwrites reports whether a move to m resets an attribute of its dimension.
func overwrites(m space.Member, attribute *space.Tier) bool {
	h := m.Hierarchy
	return grain.Overwrites(h.Cube.Schema, h.Stored, m.Depth, attribute.Stored.Attribute)
}

// implied returns the member of h that the context pins down: the one that is
// set, or a deeper one that follows from another hierarchy of the dimension.
func (e *Eval) implied(h *space.Hierarchy) space.Member {
	e.reads |= e.bit(h.Index) &^ e.own
	return e.relatives.impliedUnder(e.cur[h.Index])
}

// impliedUnder returns the deepest member, at or under m, that follows from the other hierarchies of its dimension.
func (re *relatives) impliedUnder(m space.Member) space.Member {
	e := re.e
	h := m.Hierarchy
	if !h.HasRelatives() || m.Kind > space.StoredTier || h.Stored.ParentChild {
		return m
	}
	for _, g := range h.Dimension.Hierarchies {
		e.reads |= e.bit(g.Index) &^ e.own
		from := e.cur[g.Index].Base()
		if g == h || from.Stored == nil || g.Stored.ParentChild {
			continue
		}
		if deepest := settled(from.Tier, h); deepest != nil && deepest.Depth > m.Depth {
			if found := e.Related(from, deepest); m.Contains(found) {
				m = found
			}
		}
	}
	return m
}

// settled returns the deepest tier of h in which a member of another tier has one relative, or nil.
func settled(from *space.Tier, h *space.Hierarchy) (deepest *space.Tier) {
	for _, t := range h.Tiers {
		if !settles(from, t) {
			break
		}
		deepest = t
	}
	return deepest
}

// settles reports whether the rows under each member of a tier agree on another's attribute.
func settles(from, t *space.Tier) bool {
	return slices.ContainsFunc(from.Hierarchy.Tiers[:from.Depth+1], func(above *space.Tier) bool {
		return t.Hierarchy.Dimension.Determines(above.Stored.Attribute, t.Stored.Attribute)
	})
}

// Related returns the member of t that the rows under m lie under. The two are
// in different hierarchies of one dimension.
func (e *Eval) Related(m space.Member, t *space.Tier) space.Member {
	key := [2]*space.Tier{m.Tier, t}
	mapping, ok := e.relatives.mappings[key]
	if !ok {
		own, theirs := e.relatives.pairs(m.Tier, t)
		mapping = slices.Repeat([]uint32{olap.None}, int(m.Count))
		for row, ordinal := range own {
			if ordinal != olap.None {
				mapping[ordinal] = theirs[row]
			}
		}
		if e.relatives.mappings == nil {
			e.relatives.mappings = map[[2]*space.Tier][]uint32{}
		}
		e.relatives.mappings[key] = mapping
	}
	if mapping[m.Ordinal] == olap.None {
		return space.Member{}
	}
	return space.Member{Tier: t, Ordinal: mapping[m.Ordinal]}
}

// pairs returns, as two columns, the members of two tiers of a dimension that share a row.
func (re *relatives) pairs(a, b *space.Tier) (ofA, ofB []uint32) {
	e := re.e
	levels := []olap.LevelID{min(a.StoredID, b.StoredID), max(a.StoredID, b.StoredID)}
	pairs := e.Reader.Read(e.Cube, olap.Batch{Slices: []olap.Request{{Group: olap.NoGroup, Grain: levels}}}).Slices[0]
	if pairs.Rows == 0 {
		return nil, nil
	}
	at := slices.Index(levels, a.StoredID)
	return pairs.Members[at], pairs.Members[1-at]
}

// AttributeOf returns the member that m has in an attribute that follows from
// its own. It is null if no such attribute has the name.
func (e *Eval) AttributeOf(m space.Member, name string) space.Member {
	if m = m.Base(); m.Stored == nil || !e.Cube.Rules.Autoexists {
		return space.Member{}
	}
	for _, h := range slices.Concat(m.Hierarchy.Shape(), m.Hierarchy.Dimension.Hierarchies) {
		for _, t := range h.Tiers {
			switch {
			case h.Stored.ParentChild || !strings.EqualFold(t.Level.Name, name) || !settles(m.Tier, t):
			case h != m.Hierarchy && lacksOwnRow(m):
				return space.Member{}
			case h != m.Hierarchy:
				return e.Related(m.DataMember(), t) // a parent's other rows are its descendants'
			case t.Depth <= m.Depth:
				return m.AncestorAt(t)
			}
		}
	}
	return space.Member{}
}
