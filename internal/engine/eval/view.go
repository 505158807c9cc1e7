package eval

import (
	"cmp"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/engine/fetch"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// facts finds a stored measure's value in the slices.
type facts struct {
	e          *Eval
	views      views
	crossings  map[crossing]map[uint32][]uint32 // see [facts.grainsUnder]
	coarse     []*space.Hierarchy               // those of dimensions that some facts are coarser than
	coarseSums bool                             // below the grain of some facts, rates repeat and sums do not
}

// view leads from every context with the same tiers to the table that holds its cells.
type view struct {
	key      uint64
	table    *fetch.Table   // nil if no fact can be in such a context
	tiers    []*space.Tier  // the grain
	required []space.Member // the cell is empty unless these are current
	ordinals []uint32       // scratch, for each tier
	// across has the tiers that cut across the facts' grain. Each of their members has a view of its own.
	across []*space.Tier
}

type views struct {
	recent [16]*view
	all    map[uint64]*view
}

// view returns the view of a measure in the current context. A tier that is not
// nil takes the place of its hierarchy's in the grain.
func (fa *facts) view(measure *olap.Measure, finer *space.Tier) *view {
	e := fa.e
	facts := 2 * (uint64(measure.Group) + 1)
	if fa.coarseSums && grain.IsRate(measure) { // the measures of one group then differ below its grain
		facts++
	}
	key := e.signature ^ facts*0x9e3779b97f4a7c15 ^ e.space.id*0xc2b2ae3d27d4eb4f ^ e.lifted*0xd6e8feb86659fd93
	if finer != nil {
		key ^= space.Mix(finer.Signature)
	}
	v := fa.viewBy(key, func() *view { return fa.newView(measure, finer, nil, olap.Filter{}) })
	if v.across == nil {
		return v
	}
	for _, t := range v.across {
		key = space.Mix(key ^ e.cur[t.Hierarchy.Index].Key())
	}
	return fa.viewBy(key, func() *view { return fa.newView(measure, finer, v.across, olap.Filter{}) })
}

func (fa *facts) viewBy(key uint64, create func() *view) *view {
	slot := &fa.views.recent[key>>60]
	if v := *slot; v != nil && v.key == key {
		return v
	}
	v := fa.views.all[key]
	if v == nil {
		if fa.views.all == nil {
			fa.views.all = map[uint64]*view{}
		}
		v = create()
		v.key = key
		fa.views.all[key] = v
	}
	*slot = v
	return v
}

// newView makes a view of the facts that lie within a filter. Given the tiers that cut across the grain, it is for their
// current members alone.
func (fa *facts) newView(measure *olap.Measure, finer *space.Tier, across []*space.Tier, within olap.Filter) *view {
	e := fa.e
	v := &view{}
	group := measure.Group
	for _, m := range e.cur {
		t := m.Tier
		if finer != nil && finer.Hierarchy == m.Hierarchy {
			t = finer
		}
		switch reached := fa.reached(group, t); {
		case t.Stored == nil:
		case t == m.Tier && fa.cutsAcross(measure, t):
			v.across = append(v.across, t)
		case reached == t, reached != nil && fa.repeats(measure, m.Hierarchy):
			v.tiers = append(v.tiers, reached)
		case fa.repeats(measure, m.Hierarchy):
		case m.Hierarchy.HasAll:
			return &view{}
		default:
			v.required = append(v.required, e.initial.defaults[m.Hierarchy.Index])
		}
	}
	if across == nil && v.across != nil {
		return v
	}
	filter := space.And(e, e.subselected(), within)
	for _, s := range e.Selected(nil) {
		filter = space.And(e, filter, s.Filter(e))
	}
	for _, t := range across {
		filter = space.And(e, filter, fa.acrossFilter(measure, e.cur[t.Hierarchy.Index], len(across) == 1 && filter.Everything()))
	}
	filter = e.Reader.Coarsen(measure, filter)
	if filter.Nothing() {
		return &view{across: across}
	}
	v.table = fa.table(group, v.tiers, filter)
	v.ordinals = make([]uint32, len(v.tiers))
	return v
}

// repeats reports whether a measure repeats at the members of a hierarchy that its facts know nothing of.
func (fa *facts) repeats(measure *olap.Measure, h *space.Hierarchy) bool {
	rule := fa.e.Cube.RuleOf(measure)
	if fa.linkTo(measure, h) == nil {
		return rule.Unrelated
	}
	return rule.BelowGrain
}

// table sorts tiers into a grain, and returns its table.
func (fa *facts) table(group olap.GroupID, tiers []*space.Tier, filter olap.Filter) *fetch.Table {
	slices.SortFunc(tiers, func(a, b *space.Tier) int { return cmp.Compare(a.StoredID, b.StoredID) })
	grain := make([]olap.LevelID, len(tiers))
	for i, t := range tiers {
		grain[i] = t.StoredID
	}
	return fa.e.Store.Table(group, grain, filter)
}

// reached returns the deepest tier, at or above t, that a group's facts know of, or nil.
func (fa *facts) reached(group olap.GroupID, t *space.Tier) *space.Tier {
	if t.Stored == nil {
		return nil
	}
	for _, above := range slices.Backward(t.Hierarchy.Tiers[:t.Depth+1]) {
		if fa.e.Cube.Schema.Reaches(group, above.StoredID) {
			return above
		}
	}
	return nil
}

// locate fills in the current cell's ordinals, and reports whether it can have facts.
func (v *view) locate(e *Eval) bool {
	for _, m := range v.required {
		if e.cur[m.Hierarchy.Index] != m {
			return false
		}
	}
	for i, t := range v.tiers {
		m := e.cur[t.Hierarchy.Index]
		if m.Tier != t {
			m = m.AncestorAt(t)
		}
		v.ordinals[i] = m.Ordinal
	}
	return v.table != nil
}

// read returns a measure at the ordinals that were filled in.
func (v *view) read(e *Eval, measure olap.MeasureID) scalar.Value {
	value := v.table.Value(measure, v.ordinals)
	if value.IsPending() {
		e.misses++
	}
	return value
}

// stored returns a stored measure from the facts of the current cell.
func (fa *facts) stored(measure space.Member) scalar.Value {
	e := fa.e
	id := e.Cube.Measures[measure.Ordinal]
	def := &e.Cube.Schema.Measures[id]
	if def.OverTime != olap.Additive {
		if t := e.Cube.Tier(def.TimeLevel); t != nil && e.cur[t.Hierarchy.Index].Depth < t.Depth {
			return fa.overTime(id, t)
		}
	}
	if v := fa.view(def, nil); v.locate(e) {
		return v.read(e, id)
	}
	return scalar.Empty()
}

// FactFilter returns the filter that admits the facts behind the current cell.
// The second result is a calculated member that keeps it from having one, or null.
func (e *Eval) FactFilter(measure *olap.Measure) (olap.Filter, space.Member) {
	group := measure.Group
	defer e.Restore(e.Mark())
	for range len(e.made) { // an aggregate's parts may be aggregates in turn
		i := slices.IndexFunc(e.cur[1:], func(m space.Member) bool { return m.Kind == space.CalculatedTier })
		if i < 0 {
			break
		}
		m := e.cur[i+1]
		parts, ok := e.selections.partsOf(m)
		if !ok {
			return olap.Filter{}, m
		} else if parts.Len() == 0 {
			return olap.AnyOf(), space.Member{}
		}
		e.Place(e.resting(m))
		for _, standIn := range e.selections.standIns(parts) {
			e.Place(standIn)
		}
	}
	if i := slices.IndexFunc(e.cur[1:], func(m space.Member) bool { return specialCount(m) > 0 }); i >= 0 {
		return olap.Filter{}, e.cur[i+1]
	}
	if e.Lacks.Facts {
		e.subset.requireInSubset()
	}
	e.facts.coarsen(group)
	if !e.facts.view(measure, nil).locate(e) || !e.facts.enterPeriod(measure) {
		return olap.AnyOf(), space.Member{}
	}
	related := func(h *space.Hierarchy) bool {
		return h.Stored != nil && (e.facts.reached(group, h.Tiers[0]) != nil || slices.Contains(e.facts.coarse, h))
	}
	return e.Reader.Coarsen(measure, space.And(e, e.selections.filterOf(related), e.subselected())), space.Member{}
}
