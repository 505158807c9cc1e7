package subset

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/olap"
)

// restName is the name of every rest. Navigation skips rests, so it seldom shows.
const restName = "(hidden)"

// tier relates the members of one of the view's levels to the origin's.
//
// Where totals include hidden members, a parent's last child is a rest: one
// placeholder that holds the facts of all of its hidden children. Children
// then add up to their parent, which caches and the evaluator rely on. A rest
// has a rest as its only child, but in a parent-child tree, where it has none.
type tier struct {
	from       olap.LevelID
	above      *tier
	level      olap.Level // as the view has it
	properties []int      // the origin's index, for each of the view's

	// The others are unset where whole is set: every member shows, under its own ordinal.
	whole   bool
	shown   olap.Set // in the origin's ordinals
	hidden  olap.Set // those that the rests which begin at this level hold
	origin  []uint32 // by the view's ordinal; olap.None for a rest
	kept    []uint32 // origin without the rests
	own     []uint32 // the view's ordinal for each of kept
	rests   []rest
	holders []uint32 // by the origin's ordinal: see [tier.holder]
}

// rest is a placeholder for the hidden members among some siblings.
type rest struct {
	ordinal  uint32
	begins   *tier
	siblings olap.Range // in the origin's ordinals, at that tier
}

// newTiers numbers the visible members of a hierarchy's first levels.
func newTiers(s *olap.Schema, h olap.HierarchyID, visible []olap.Set, withRests bool) []*tier {
	levels := s.Hierarchies[h].Levels[:len(visible)]
	whole := slices.EqualFunc(visible, EveryMember(s, levels), slices.Equal)
	tiers := make([]*tier, len(levels))
	var above *tier
	for depth, l := range levels {
		t := &tier{from: l, above: above, level: s.Levels[l], whole: whole}
		if !whole {
			t.number(s, visible[depth], withRests)
		}
		tiers[depth] = t
		above = t
	}
	above.level.FirstChild = nil
	return tiers
}

func (t *tier) number(s *olap.Schema, visible olap.Set, withRests bool) {
	from := &s.Levels[t.from]
	reachable := olap.SetOfRanges(olap.Range{Hi: from.Count})
	if t.above != nil {
		reachable = s.Descendants(t.above.from, t.above.shown, t.from)
	}
	t.shown = visible.Intersect(reachable)
	if withRests {
		t.hidden = reachable.Minus(t.shown)
	}
	// An inner member must have its data member, even where that one's facts are hidden.
	idle := reachable.Intersect(from.DataMembers).Minus(t.shown)
	t.kept = slices.Collect(t.shown.Union(idle).All())
	if t.above == nil {
		t.addSiblings(olap.Range{Hi: from.Count})
	} else {
		t.addChildren(s)
	}
	t.describe(from, idle)
	t.findHolders(s)
}

func (t *tier) addChildren(s *olap.Schema) {
	parents := &s.Levels[t.above.from]
	restsAbove := t.above.rests
	first := make([]uint32, 0, len(t.above.origin)+1)
	for _, parent := range t.above.origin {
		first = append(first, uint32(len(t.origin)))
		if parent != olap.None {
			t.addSiblings(parents.Children(parent))
			continue
		}
		if !s.Hierarchies[parents.Hierarchy].ParentChild {
			t.addRest(restsAbove[0])
		}
		restsAbove = restsAbove[1:]
	}
	t.above.level.FirstChild = append(first, uint32(len(t.origin)))
}

func (t *tier) addSiblings(siblings olap.Range) {
	for next := len(t.own); next < len(t.kept) && t.kept[next] < siblings.Hi; next++ {
		t.own = append(t.own, uint32(len(t.origin)))
		t.origin = append(t.origin, t.kept[next])
	}
	if t.hidden.Overlaps(siblings) {
		t.addRest(rest{begins: t, siblings: siblings})
	}
}

func (t *tier) addRest(r rest) {
	r.ordinal = uint32(len(t.origin))
	t.rests = append(t.rests, r)
	t.origin = append(t.origin, olap.None)
}

func (t *tier) describe(from *olap.Level, idle olap.Set) {
	l := &t.level
	l.Count = uint32(len(t.origin))
	l.DataMembers = t.ownSet(from.DataMembers)
	l.Unknown = t.ownSet(from.Unknown)
	l.Namesakes = t.ownSet(from.Namesakes)
	l.Placeholders = t.ownSet(from.Placeholders.Union(idle)).Union(t.restSet())
	if from.Operators != "" {
		operators := slices.Repeat([]byte{'+'}, len(t.origin))
		for i, member := range t.kept {
			operators[t.own[i]] = from.Operators[member]
		}
		l.Operators = string(operators)
	}
}

func (t *tier) restSet() olap.Set {
	rests := make([]uint32, len(t.rests))
	for i, r := range t.rests {
		rests[i] = r.ordinal
	}
	return olap.SetOf(rests...)
}

func (t *tier) keepProperties(kept map[olap.LevelID][]int) {
	all := t.level.Properties
	t.level.Properties = nil
	for i, p := range all {
		if indexes, loses := kept[t.from]; !loses || slices.Contains(indexes, i) {
			t.level.Properties = append(t.level.Properties, p)
			t.properties = append(t.properties, i)
		}
	}
}

// withhold notes the members that lack a value of the properties that stay: in
// the origin already, or from here on. Each list is by the origin's property, or nil.
func (t *tier) withhold(lists ...[]olap.Set) {
	withheld := make([]olap.Set, len(t.properties))
	for _, list := range lists {
		for i, property := range t.properties {
			if property < len(list) {
				withheld[i] = withheld[i].Union(t.ownSet(list[property]))
			}
		}
	}
	t.level.Omissions.Withheld = nil
	if slices.ContainsFunc(withheld, func(members olap.Set) bool { return len(members) > 0 }) {
		t.level.Omissions.Withheld = withheld
	}
}

// withheld returns the members that have no value for one of the view's fields.
func (t *tier) withheld(f olap.Field) olap.Set {
	property, ok := f.Property()
	if !ok || len(t.level.Omissions.Withheld) == 0 {
		return nil
	}
	return t.level.Omissions.Withheld[property]
}

// ownSet returns the view's ordinals for those of some members that it has.
func (t *tier) ownSet(members olap.Set) olap.Set {
	if t.whole {
		return members
	}
	var own []uint32
	for _, r := range members {
		lo, _ := slices.BinarySearch(t.kept, r.Lo)
		hi, _ := slices.BinarySearch(t.kept, r.Hi)
		own = append(own, t.own[lo:hi]...)
	}
	return olap.SetOf(own...)
}

// originSet returns the origin's ordinals for some members, but for rests.
func (t *tier) originSet(members olap.Set) olap.Set {
	if t.whole {
		return members
	}
	var ranges []olap.Range
	for _, r := range members {
		lo, _ := slices.BinarySearch(t.own, r.Lo)
		if hi, _ := slices.BinarySearch(t.own, r.Hi); lo < hi {
			ranges = append(ranges, olap.Range{Lo: t.kept[lo], Hi: t.kept[hi-1] + 1})
		}
	}
	return olap.SetOfRanges(ranges...)
}

// under returns the origin's filter for the facts under some of the view's members.
func (t *tier) under(members olap.Set) olap.Filter {
	own := t.originSet(members)
	if !t.whole {
		own = own.Intersect(t.shown)
	}
	products := []olap.Product{{{Level: t.from, Members: own}}}
	siblings := map[*tier][]olap.Range{}
	for _, r := range t.rests {
		if members.Has(r.ordinal) {
			siblings[r.begins] = append(siblings[r.begins], r.siblings)
		}
	}
	for begins, ranges := range siblings {
		products = append(products, olap.Product{{Level: begins.from, Members: begins.hidden.Intersect(olap.SetOfRanges(ranges...))}})
	}
	return olap.AnyOf(products...)
}

// holder returns the view's member that holds the facts of one of the origin's:
// itself, a rest, or None.
func (t *tier) holder(member uint32) uint32 {
	if t.whole || member == olap.None {
		return member
	}
	return t.holders[member]
}

func (t *tier) findHolders(s *olap.Schema) {
	count := int(s.Levels[t.from].Count)
	if t.above == nil {
		t.holders = slices.Repeat([]uint32{t.restOf(0)}, count)
	} else {
		t.holders = survey.Parents(&s.Levels[t.above.from])
		for member, parent := range t.holders {
			t.holders[member] = t.restOf(t.above.holder(parent))
		}
	}
	for i, member := range t.kept {
		if !t.hidden.Has(member) {
			t.holders[member] = t.own[i]
		}
	}
}

// restOf returns the rest among a member's children, or None. At the top the parent is 0.
func (t *tier) restOf(parent uint32) uint32 {
	if parent == olap.None {
		return olap.None
	}
	children := olap.Range{Hi: t.level.Count}
	if t.above != nil {
		children = t.above.level.Children(parent)
	}
	if children.Len() == 0 || t.origin[children.Hi-1] != olap.None {
		return olap.None
	}
	return children.Hi - 1
}

// hasRests reports whether there is a rest at this tier or above.
func (t *tier) hasRests() bool { return t != nil && (len(t.rests) > 0 || t.above.hasRests()) }
