package eval

import (
	"cmp"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/halt"
	"github.com/pivotkit/pivotkit/internal/engine/model"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/slicing"
	"github.com/pivotkit/pivotkit/olap"
)

// view leads from every context with the same tiers to the table that holds its cells.
type view struct {
	key      uint64
	table    *slicing.Table // nil if no fact can be in such a context
	tiers    []*model.Tier  // the grain
	required []model.Member // the cell is empty unless these are current
	ordinals []uint32       // scratch, for each tier
}

type views struct {
	recent [16]*view
	all    map[uint64]*view
}

// view returns the view of a measure group in the current context. A tier that
// is not nil takes the place of its hierarchy's in the grain.
func (e *Eval) view(group olap.GroupID, finer *model.Tier) *view {
	key := e.signature ^ (uint64(group)+1)*0x9e3779b97f4a7c15 ^ e.space.id*0xc2b2ae3d27d4eb4f ^ e.lifted*0xd6e8feb86659fd93
	if finer != nil {
		key ^= model.Mix(finer.Signature)
	}
	slot := &e.views.recent[key>>60]
	if v := *slot; v != nil && v.key == key {
		return v
	}
	v := e.views.all[key]
	if v == nil {
		if e.views.all == nil {
			e.views.all = map[uint64]*view{}
		}
		v = e.newView(group, finer)
		v.key, e.views.all[key] = key, v
	}
	*slot = v
	return v
}

func (e *Eval) newView(group olap.GroupID, finer *model.Tier) *view {
	v := &view{}
	for _, m := range e.cur {
		t := m.Tier
		if finer != nil && finer.Hierarchy == m.Hierarchy {
			t = finer
		}
		switch reached := e.reached(group, t); {
		case t.Stored == nil:
		case reached == t, reached != nil && e.Cube.Rules.IgnoreUnrelated:
			v.tiers = append(v.tiers, reached)
		case e.Cube.Rules.IgnoreUnrelated:
		case m.Hierarchy.HasAll:
			return &view{}
		default:
			v.required = append(v.required, e.origin.defaults[m.Hierarchy.Index])
		}
	}
	filter := e.subselected()
	for _, s := range e.Selected(nil) {
		filter = model.And(e, filter, s.Filter(e))
	}
	if filter = e.Reachable(group, filter); filter.Nothing() {
		return &view{}
	}
	v.table, v.ordinals = e.table(group, v.tiers, filter), make([]uint32, len(v.tiers))
	return v
}

// table sorts tiers into a grain, and returns its table.
func (e *Eval) table(group olap.GroupID, tiers []*model.Tier, filter olap.Filter) *slicing.Table {
	slices.SortFunc(tiers, func(a, b *model.Tier) int { return cmp.Compare(a.StoredID, b.StoredID) })
	grain := make([]olap.LevelID, len(tiers))
	for i, t := range tiers {
		grain[i] = t.StoredID
	}
	return e.Store.Table(group, grain, filter)
}

// reached returns the deepest tier, at or above t, that a group's facts know of, or nil.
func (e *Eval) reached(group olap.GroupID, t *model.Tier) *model.Tier {
	if t.Stored == nil {
		return nil
	}
	for _, above := range slices.Backward(t.Hierarchy.Tiers[:t.Depth+1]) {
		if e.Cube.Schema.Reaches(group, above.StoredID) {
			return above
		}
	}
	return nil
}

// Reachable rewrites a filter in the levels that a group's facts know of, by the
// dialect's rule for unrelated dimensions.
func (e *Eval) Reachable(group olap.GroupID, f olap.Filter) olap.Filter {
	schema := e.Cube.Schema
	unreached := func(t olap.Term) bool { return !schema.Reaches(group, t.Level) }
	if !slices.ContainsFunc(f.Products(), func(p olap.Product) bool { return slices.ContainsFunc(p, unreached) }) {
		return f
	}
	var products []olap.Product
	for _, p := range f.Products() {
		if e.Check(); !e.Cube.Rules.IgnoreUnrelated && slices.ContainsFunc(p, unreached) {
			continue
		}
		var terms olap.Product
		for _, term := range p {
			if t := e.reached(group, e.Cube.Tier(term.Level)); t != nil {
				terms = append(terms, olap.Term{Level: t.StoredID, Members: schema.Ancestors(term.Level, term.Members, t.StoredID)})
			}
			if unreached(term) {
				terms = append(terms, e.coarseTerms(group, term)...)
			}
		}
		products = halt.Append(e, products, terms)
	}
	return model.AnyOf(e, products)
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
func (e *Eval) stored(measure model.Member) scalar.Value {
	id := e.Cube.Measures[measure.Ordinal]
	def := &e.Cube.Schema.Measures[id]
	if def.OverTime != olap.Additive {
		if t := e.Cube.Tier(def.TimeLevel); t != nil && e.cur[t.Hierarchy.Index].Depth < t.Depth {
			return e.overTime(id, t)
		}
	}
	if v := e.view(def.Group, nil); v.locate(e) {
		return v.read(e, id)
	}
	return scalar.Empty()
}

// overTime applies a semi-additive measure's rule to the periods of the current cell.
func (e *Eval) overTime(id olap.MeasureID, t *model.Tier) scalar.Value {
	def, misses := &e.Cube.Schema.Measures[id], e.misses
	v := e.view(def.Group, t)
	column := slices.Index(v.tiers, t)
	periods := e.existing(model.Run(t, olap.Range{Hi: t.Count}), true)
	if e.misses != misses {
		return scalar.Pending()
	} else if column < 0 || periods.Len() == 0 || !v.locate(e) {
		return scalar.Empty()
	}
	total, count := scalar.Empty(), 0
	for i := range periods.Len() {
		if def.OverTime == olap.LastChild || def.OverTime == olap.LastNonEmpty {
			i = periods.Len() - 1 - i
		}
		e.Step(1)
		v.ordinals[column] = periods.Member(i, 0).Ordinal
		value := v.read(e, id)
		switch {
		case def.OverTime == olap.FirstChild || def.OverTime == olap.LastChild:
			return value
		case value.IsEmpty():
		case def.OverTime != olap.AverageOfChildren && e.misses == misses:
			return value
		default:
			total, count = scalar.Add(total, value), count+1
		}
	}
	return scalar.Divide(total, scalar.Int(count))
}

// FactFilter returns the filter that admits the facts behind the current cell.
// The second result is a calculated member that keeps it from having one, or null.
func (e *Eval) FactFilter(measure *olap.Measure) (olap.Filter, model.Member) {
	group := measure.Group
	defer e.Restore(e.Mark())
	for range len(e.made) { // an aggregate's parts may be aggregates in turn
		i := slices.IndexFunc(e.cur[1:], func(m model.Member) bool { return m.Kind == model.CalculatedTier })
		if i < 0 {
			break
		}
		m := e.cur[i+1]
		parts, ok := e.partsOf(m)
		if !ok {
			return olap.Filter{}, m
		} else if parts.Len() == 0 {
			return olap.AnyOf(), model.Member{}
		}
		e.Place(e.resting(m))
		for _, standIn := range e.standIns(parts) {
			e.Place(standIn)
		}
	}
	if i := slices.IndexFunc(e.cur[1:], func(m model.Member) bool { return specialCount(m) > 0 }); i >= 0 {
		return olap.Filter{}, e.cur[i+1]
	}
	if e.coarsen(group); !e.view(group, nil).locate(e) || !e.enterPeriod(measure) {
		return olap.AnyOf(), model.Member{}
	}
	related := func(h *model.Hierarchy) bool {
		return h.Stored != nil && (e.reached(group, h.Tiers[0]) != nil || slices.Contains(e.coarse, h))
	}
	return e.Reachable(group, model.And(e, e.filterOf(related), e.subselected())), model.Member{}
}

// enterPeriod moves to the one period that a semi-additive measure takes its
// value from, if its rule picks one. It reports false if there is none to pick.
func (e *Eval) enterPeriod(measure *olap.Measure) bool {
	rule := measure.OverTime
	if rule == olap.Additive || rule == olap.AverageOfChildren || e.Cube.Tier(measure.TimeLevel) == nil {
		return true
	}
	t := e.Cube.Tier(measure.TimeLevel)
	if e.cur[t.Hierarchy.Index].Depth >= t.Depth {
		return true
	}
	periods := e.existing(model.Run(t, olap.Range{Hi: t.Count}), true).AppendTo(e, nil)
	if rule == olap.LastChild || rule == olap.LastNonEmpty {
		slices.Reverse(periods)
	}
	return slices.ContainsFunc(periods, func(period model.Member) bool {
		e.Place(period)
		return rule == olap.FirstChild || rule == olap.LastChild || e.stored(e.cur[0]).IsPresent()
	})
}
