package space

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// TierKind says what the members of a [Tier] are.
type TierKind uint8

// The kinds of tier.
const (
	TopTier        TierKind = iota // the one member above all others
	StoredTier                     // an olap.Level
	MeasureTier                    // the stored measures
	CalculatedTier                 // one calculated member
	SelectionTier                  // one stand-in for several members, as a slicer set makes
)

// Tier is members that are alike: those at one depth of a hierarchy, or a
// single member that a statement or a script made.
type Tier struct {
	ID        uint32 // unique among the tiers that one statement sees
	Kind      TierKind
	Count     uint32
	Depth     int // the index in Hierarchy.Tiers; -1 for the top
	Hierarchy *Hierarchy
	Level     *Level
	// Signature is a well-mixed function of ID, or 0 where the tier does not
	// affect which slice a cell is read from. A cell's signatures XOR to a key.
	Signature uint64

	Stored     *olap.Level // of a StoredTier
	StoredID   olap.LevelID
	Calculated *Calculated // of a CalculatedTier
	Selection  *Selection  // of a SelectionTier

	above, below *Tier
}

func newTier(id uint32, h *Hierarchy, kind TierKind, count uint32) *Tier {
	t := &Tier{ID: id, Kind: kind, Count: count, Hierarchy: h}
	if kind == StoredTier || kind == SelectionTier {
		t.Signature = Mix(uint64(id))
	}
	return t
}

// Mix scrambles x one-to-one, with the finalizer of SplitMix64.
func Mix(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Member is a member of a hierarchy. The zero Member is the null member.
type Member struct {
	*Tier
	Ordinal uint32
}

// Calculated is what the model knows of a calculated member.
type Calculated struct {
	olap.Label
	Parent Member // null if it has none
	Local  bool   // a statement defines it, and not the cube
	// Total is the stored member that this one replaces in VisualTotals, and
	// Parts the members that it adds up.
	Total Member
	Parts []Member
}

// Selection is several tuples that are current at once.
type Selection struct {
	Set Set
	// Members has the stand-in for each hierarchy of the set. One that a
	// formula replaces frees that hierarchy from the selection.
	Members []Member
	// Mixed says that the set has measures or calculated members, so that no
	// filter on facts can stand for it.
	Mixed bool
}

// NewCalculated makes a calculated member of h.
func NewCalculated(id uint32, h *Hierarchy, c *Calculated) Member {
	t := newTier(id, h, CalculatedTier, 1)
	t.Calculated = c
	t.Level = h.Levels[0]
	switch {
	case !c.Total.IsNull():
		t.Level = c.Total.Level
		t.Depth = c.Total.Depth
	case !c.Parent.IsNull():
		t.Level = h.Levels[min(c.Parent.Level.Number+1, len(h.Levels)-1)]
		t.Depth = c.Parent.Depth + 1
	case h.HasAll:
		t.Depth = -1
	}
	return Member{Tier: t}
}

// NewSelection makes the selection of a set. Its stand-ins take IDs from firstID on.
func NewSelection(firstID uint32, set Set) *Selection {
	s := &Selection{Set: set}
	for i, h := range set.Hierarchies() {
		t := newTier(firstID+uint32(i), h, SelectionTier, 1)
		t.Selection = s
		t.Level = h.Levels[0]
		t.Depth = -1
		s.Members = append(s.Members, Member{Tier: t})
	}
	return s
}

// IsNull reports whether m is the null member.
func (m Member) IsNull() bool { return m.Tier == nil }

// Base returns the stored member that a visual total stands for, and any other
// member as it is. Members are the same in MDX if their bases are equal.
func (m Member) Base() Member {
	if m.Tier != nil && m.Calculated != nil && !m.Calculated.Total.IsNull() {
		return m.Calculated.Total
	}
	return m
}

// IsCalculated reports whether a formula defines m.
func (m Member) IsCalculated() bool { return !m.IsNull() && m.Base().Kind == CalculatedTier }

// IsPlaceholder reports whether navigation skips m.
func (m Member) IsPlaceholder() bool {
	return m.Stored != nil && len(m.Stored.Placeholders) > 0 && m.Stored.Placeholders.Has(m.Ordinal)
}

// IsData reports whether m holds the own facts of its parent.
func (m Member) IsData() bool { return m.Stored != nil && m.Stored.DataMembers.Has(m.Ordinal) }

// MeasureID returns the identity of a stored measure.
func (m Member) MeasureID() olap.MeasureID { return m.Hierarchy.Cube.Measures[m.Ordinal] }

// Measure returns the definition of a stored measure.
func (m Member) Measure() *olap.Measure { return &m.Hierarchy.Cube.Schema.Measures[m.MeasureID()] }

// Operator returns how m counts towards its parent: one of + - * / ~.
func (m Member) Operator() byte {
	if m.Stored == nil || m.Stored.Operators == "" {
		return '+'
	}
	return m.Stored.Operators[m.Ordinal]
}

// HasOperatorsBelow reports whether any member under m has one of some unary
// operators. A factor or a divisor that a role or a saved copy lacks counts too.
func (m Member) HasOperatorsBelow(operators string) bool {
	for t := m.Tier; t != nil; t = t.below {
		if t.Stored == nil {
			continue
		}
		r := m.Under(t)
		if t.Stored.Omissions.Unreckoned.Overlaps(r) {
			return true
		}
		if t != m.Tier && t.Stored.Operators != "" && strings.ContainsAny(t.Stored.Operators[r.Lo:r.Hi], operators) {
			return true
		}
	}
	return false
}

// HasFactors reports whether a child of m multiplies or divides, be it one that a role or a saved copy lacks.
func (m Member) HasFactors() bool {
	if m.Stored != nil && m.Stored.Omissions.Unreckoned.Has(m.Ordinal) {
		return true
	} else if m.below == nil || m.below.Stored.Operators == "" {
		return false
	}
	children := m.Under(m.below)
	return strings.ContainsAny(m.below.Stored.Operators[children.Lo:children.Hi], "*/")
}

// HasOperators reports whether any level of h has unary operators.
func (h *Hierarchy) HasOperators() bool {
	return slices.ContainsFunc(h.Tiers, func(t *Tier) bool { return t.Stored != nil && t.Stored.Operators != "" })
}

// IsIdle reports whether m is a data member whose facts a role or a saved subset leaves out.
func (m Member) IsIdle() bool { return m.Stored != nil && m.Stored.Omissions.Idle.Has(m.Ordinal) }

// Lacks reports whether a role or a saved subset leaves out members of t.
func (t *Tier) Lacks() bool {
	return t.Stored != nil && (len(t.Stored.Omissions.Gaps) > 0 || t.Stored.Omissions.Untold)
}
