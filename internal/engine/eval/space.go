package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Space is the part of the cube that a query works in: its subselects and its slicer.
type Space struct {
	id       uint64
	defaults []space.Member
	base     []space.Member // the defaults, with the slicer's members in place

	visible  olap.Filter // the members that axes may show
	totals   olap.Filter // the facts that count, unless a formula reaches outside
	subcube  olap.Filter // the members that even a formula may list
	fixed    olap.Filter // the facts that count, whatever a formula does
	slicer   olap.Filter
	measures []space.Member // the stored measures that axes may show; nil for all

	ticks []space.Set // what subselects, a role and a saved subset list of time hierarchies
	tied  bool        // some of those are tuples

	filtered []*space.Tier // those that totals, or a saved subset, has terms on
	lifts    []uint64      // by hierarchy, a bit for each that is filtered
	subset   uint64        // the bits of a saved subset, and of a role
	hidden   uint64        // those of a role
	exposed  uint64        // those of a stand-in's subset that no subselect confines to it: see [Lacks]
	multiple bool          // there is a multi-select of some kind
	warned   []bool
}

// Restriction is the way that a subselect narrows the cube.
type Restriction struct {
	NonVisual bool // totals stay whole
	Subcube   bool // formulas cannot reach outside
}

// Space returns the space that evaluation is in.
func (e *Eval) Space() *Space { return e.space }

// Enter moves to the slicer of a space, outside any formula.
func (e *Eval) Enter(s *Space) {
	e.space = s
	e.inFormula = false
	e.lifted = 0
	e.calculation = nil
	e.shifting = nil
	e.blocking = blocking{}
	e.strict = false
	e.beyond = 0
	e.rewind(wholeScript)
	for _, m := range s.base {
		if e.cur[m.Hierarchy.Index] != m {
			e.Place(m)
		}
	}
}

// within runs f at the slicer of a space. Its result depends on no context.
func (e *Eval) within(s *Space, f func()) {
	frame := e.frame
	mark := e.Mark()
	reads := e.reads
	e.Enter(s)
	f()
	e.Restore(mark)
	e.frame = frame
	e.reads = reads
}

func (e *Eval) derive(parent *Space) *Space {
	s := *parent
	e.spaces++
	s.id = e.spaces
	s.base = slices.Clone(s.base)
	s.defaults = slices.Clone(s.defaults)
	s.warned = make([]bool, len(s.base))
	return &s
}

// Restrict enters the part of a space that lies in each of some sets.
func (e *Eval) Restrict(parent *Space, sets []space.Set, how Restriction) {
	s := e.derive(parent)
	for _, set := range sets {
		for _, factor := range set.Factors() {
			e.requireStored(factor)
			if k := slices.Index(factor.Hierarchies(), e.Cube.Hierarchies[0]); k >= 0 {
				s.measures = factor.Project(e, []int{k}).Distinct(e).AppendTo(e, nil)
			}
		}
		filter := set.Filter(e)
		s.visible = space.And(e, s.visible, filter)
		if how.Subcube {
			s.subcube = space.And(e, s.subcube, filter)
		}
		switch {
		case how.NonVisual:
		case how.Subcube:
			s.fixed = space.And(e, s.fixed, filter)
		default:
			s.totals = space.And(e, s.totals, filter)
			s.tick(set)
		}
		if !how.NonVisual {
			s.exposed &^= e.subset.confinedBy(s, set)
		}
	}
	s.numberFiltered(e.Cube)
	for i, h := range e.Cube.Hierarchies {
		e.Settle(func() { s.defaults[i] = e.survivingDefault(s, h, parent.defaults[i]) })
		s.base[i] = s.defaults[i]
	}
	e.Enter(s)
}

func (e *Eval) requireStored(set space.Set) {
	if t, _, ok := set.AsRun(); ok && t.Kind != space.CalculatedTier {
		return
	}
	if m := set.Find(e, func(m space.Member) bool { return m.IsCalculated() && !m.Hierarchy.IsMeasures() }); !m.IsNull() {
		fault.At(olap.Span{}, olap.ErrUnsupported,
			"a subselect cannot hold the calculated member %s; list the stored members that it stands for",
			e.Reader.UniqueName(m))
	}
}

// tick notes the periods that a subselect lists.
func (s *Space) tick(set space.Set) {
	for _, factor := range set.Factors() {
		if slices.ContainsFunc(factor.Hierarchies(), isTimeline) {
			s.ticks = append(slices.Clip(s.ticks), factor)
			s.tied = s.tied || factor.Arity() > 1
		}
	}
}

func (s *Space) numberFiltered(cube *space.Cube) {
	s.filtered = nil
	s.lifts = nil
	s.subset = 0
	s.hidden = 0
	next := uint64(1)
	number := func(h *space.Hierarchy) uint64 {
		if s.lifts == nil {
			s.lifts = make([]uint64, len(s.base))
		}
		if s.lifts[h.Index] == 0 {
			if next == 0 {
				fault.Limit("subselects filter more than 64 hierarchies; move some to WHERE")
			}
			s.lifts[h.Index] = next
			next = next << 1
		}
		return s.lifts[h.Index]
	}
	for _, h := range cube.Hierarchies {
		if h.IsMeasures() || !h.Stored.Cut.Filtered || !h.Stored.Cut.Sliced && !isTimeline(h) && cube.Script == "" {
			continue
		}
		s.subset |= number(h)
		if !h.Stored.Cut.Sliced {
			s.hidden |= number(h)
		}
		if t := subsetTier(h); t != nil {
			s.filtered = append(s.filtered, t)
		}
	}
	for _, level := range s.totals.Levels() {
		t := cube.Tier(level)
		number(t.Hierarchy)
		s.filtered = append(s.filtered, t)
		s.multiple = true
	}
}

func (s *Space) liftBit(h *space.Hierarchy) uint64 {
	if s.lifts == nil {
		return 0
	}
	return s.lifts[h.Index]
}

// subselects reports whether a subselect filters the facts by a hierarchy.
func (s *Space) subselects(h *space.Hierarchy) bool {
	return s.subset&s.liftBit(h) == 0 ||
		slices.ContainsFunc(s.totals.Levels(), func(l olap.LevelID) bool { return h.Cube.Tier(l).Hierarchy == h })
}

// holdsAll reports whether the subselects keep all of m, as far as its own hierarchy goes.
func (s *Space) holdsAll(m space.Member) bool {
	return slices.ContainsFunc(s.totals.Products(), func(p olap.Product) bool {
		return !slices.ContainsFunc(p, func(term olap.Term) bool {
			return m.Hierarchy.Cube.Tier(term.Level).Hierarchy == m.Hierarchy && !m.Inside(term)
		})
	})
}

// survivingDefault returns a default member that the space does not exclude.
func (e *Eval) survivingDefault(s *Space, h *space.Hierarchy, m space.Member) space.Member {
	switch {
	case h.IsMeasures() && len(s.measures) > 0 && !slices.Contains(s.measures, m):
		return s.measures[0]
	case m.Stored == nil || e.Within(space.Single(m), s.visible).Len() > 0:
		return m
	}
	if roots := e.Within(h.Roots(), s.visible); roots.Len() > 0 {
		return roots.Member(0, 0)
	}
	return m
}

// EnterSlicer enters the current space with a WHERE clause.
func (e *Eval) EnterSlicer(where space.Set) {
	s := e.derive(e.space)
	var members space.Tuple
	e.Settle(func() { members = e.selections.standIns(mapFactors(where, e.selections.asSelected)) })
	if members == nil {
		s.fixed = olap.AnyOf()
	}
	for _, m := range members {
		s.base[m.Hierarchy.Index] = m
		s.multiple = s.multiple || m.Kind == space.SelectionTier || m.IsCalculated() && e.FormulaOf(m).aggregated() != nil
	}
	e.Enter(s)
	if e.Cube.Rules.Autoexists {
		s.slicer = e.selections.filterOf(func(h *space.Hierarchy) bool {
			return len(h.Dimension.Hierarchies) > 1 && slices.Contains(where.Hierarchies(), h)
		})
	}
}

// asSelected takes a slicer's member that aggregates a fixed set as that set. Its
// formula would overwrite the dimension's other hierarchies, where a set filters them.
func (se *selections) asSelected(s space.Set) space.Set {
	e := se.e
	if s.Len() != 1 {
		return s
	}
	var factors []space.Set
	for _, m := range s.Tuple(0) {
		factor := space.Single(m)
		if m.IsCalculated() && m.Hierarchy.HasRelatives() {
			mark := e.Mark()
			e.reads = 0
			e.own = 0
			parts := se.flattened(factor, 0)
			if e.reads&readsContext == 0 {
				factor = parts
			}
			e.Restore(mark)
		}
		factors = append(factors, factor)
	}
	return space.Cross(factors...)
}

// Reach says which filters cut down the sets in an expression.
type Reach uint8

// The reaches.
const (
	OnAxis     Reach = iota // the subselects, and the slicer's other hierarchies of the dimension
	InRegion                // only a subcube, and placeholders are listed too: the region of an assignment
	InValue                 // the subselects: a value inside an axis's expression
	InExisting              // as InFormula, for the list that EXISTING cuts down
	InFormula               // only a subcube
)

// OfValues returns the reach inside a value that stands where sets have this one.
func (r Reach) OfValues() Reach {
	if r == OnAxis || r == InValue {
		return InValue
	}
	return InFormula
}

// Inside returns the reach of the arguments of a call that stands where sets have this one.
func (r Reach) Inside(f *Func) Reach {
	switch {
	case r == InFormula && f.Role == Exists:
		return InExisting
	case r == InExisting && f.Role != Gathers && f.Role != Crosses:
		return InFormula
	}
	return r
}

// Visible returns the tuples of s that exist in the current space.
func (e *Eval) Visible(s space.Set, reach Reach) space.Set {
	current := e.space
	if reach != OnAxis && reach != InValue {
		return e.Within(s, current.subcube)
	}
	if current.measures != nil {
		s = mapFactors(s, func(f space.Set) space.Set {
			k := slices.Index(f.Hierarchies(), e.Cube.Hierarchies[0])
			if k < 0 {
				return f
			}
			return f.Keep(e, func(t space.Tuple) bool { return t[k].IsCalculated() || slices.Contains(current.measures, t[k]) })
		})
	}
	filter := current.visible
	if reach == OnAxis && !current.slicer.Everything() {
		filter = space.And(e, filter, e.Cube.Without(e, current.slicer, func(t *space.Tier) bool {
			return slices.Contains(s.Hierarchies(), t.Hierarchy)
		}))
	}
	return e.Within(s, filter)
}

func mapFactors(s space.Set, change func(space.Set) space.Set) space.Set {
	factors := slices.Clone(s.Factors())
	for i, f := range factors {
		factors[i] = change(f)
	}
	return space.Cross(factors...)
}

// subselected returns the subselects' filter on facts, less what formulas have lifted.
func (e *Eval) subselected() olap.Filter {
	totals := e.space.totals
	if e.lifted != 0 {
		totals = e.Cube.Without(e, totals, func(t *space.Tier) bool { return e.lifted&e.space.liftBit(t.Hierarchy) != 0 })
	}
	return space.And(e, totals, e.space.fixed)
}
