package eval

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// selections makes several tuples current at once, and takes such a selection apart.
type selections struct {
	e     *Eval
	byKey map[string]*space.Selection
}

// standIns returns the members that make a whole set current at once: for each
// hierarchy its only member, or a stand-in for several. It is nil for an empty set.
func (se *selections) standIns(s space.Set) space.Tuple {
	if s.Len() == 0 {
		return nil
	}
	var members space.Tuple
	for _, factor := range s.Factors() {
		if factor.Len() > 1 {
			factor = se.flattened(factor, 0)
		}
		if factor.Len() == 0 {
			return nil
		}
		var varying []int
		for k, first := range factor.Tuple(0) {
			if se.isConstant(factor, k) {
				members = append(members, first)
			} else {
				varying = append(varying, k)
			}
		}
		if len(varying) > 0 && len(varying) < factor.Arity() {
			factor = factor.Project(se.e, varying)
		}
		if len(varying) > 0 {
			members = append(members, se.selection(factor).Members...)
		}
	}
	return members
}

func (se *selections) isConstant(s space.Set, k int) bool {
	for i := 1; i < s.Len(); i++ {
		if s.Member(i, k) != s.Member(0, k) {
			return false
		}
	}
	return true
}

// flattened replaces each member that is itself an aggregate of its own
// hierarchy's members by those members.
func (se *selections) flattened(s space.Set, depth int) space.Set {
	e := se.e
	const deepest = 32
	if _, _, ok := s.AsRun(); ok && s.Len() > 1 || depth == deepest {
		return s
	}
	if s.Find(e, func(m space.Member) bool { return m.Kind == space.CalculatedTier }).IsNull() {
		return s
	}
	var members []space.Member
	changed := false
	for _, tuple := range s.Tuples() {
		e.Step(1)
		factors := make([]space.Set, 0, 4)
		found := false
		for _, m := range tuple {
			parts, ok := se.partsOf(m)
			if !ok || parts.Len() > 0 && !slices.Equal(parts.Hierarchies(), m.Hierarchy.Shape()) {
				parts = space.Single(m)
				ok = false
			}
			factors = append(factors, parts)
			found = found || ok
		}
		if !found {
			members = append(members, tuple...)
			continue
		}
		members = e.Admit(space.Cross(factors...)).AppendTo(e, members)
		changed = true
		e.AdmitSize(len(members)/s.Arity(), s.Arity())
	}
	if !changed {
		return s
	}
	return se.flattened(space.List(s.Hierarchies(), members), depth+1)
}

// partsOf returns what a visual total, or a member defined by Aggregate, stands for.
func (se *selections) partsOf(m space.Member) (parts space.Set, ok bool) {
	e := se.e
	if m.Kind != space.CalculatedTier || m.Hierarchy.IsMeasures() {
		return parts, false
	}
	if !m.Calculated.Total.IsNull() {
		return space.List(m.Hierarchy.Shape(), m.Calculated.Parts), true
	}
	f := e.FormulaOf(m)
	set := f.aggregated()
	if set == nil {
		return parts, false
	}
	frame := e.frame
	mark := e.Mark()
	e.enter(f)
	parts = set.Expr.(SetExpr)(e)
	e.Restore(mark)
	e.frame = frame
	return parts, true
}

// selection returns the one selection of a set, so that equal sets share slices.
func (se *selections) selection(s space.Set) *space.Selection {
	e := se.e
	var key []byte
	mixed := s.Hierarchies()[0].IsMeasures()
	if t, r, ok := s.AsRun(); ok {
		key = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint([]byte{0}, uint64(t.ID)), uint64(r.Lo)), uint64(r.Hi))
	} else {
		const longest = 1 << 16
		e.Reserve(int64(s.Len()) * int64(s.Arity()) * memberBytes)
		key = append(make([]byte, 0, min(2+8*s.Len()*s.Arity(), longest)), 1)
		key = binary.AppendUvarint(key, uint64(s.Arity()))
		for _, tuple := range s.Tuples() {
			e.Step(1)
			if len(key) >= longest {
				sum := sha256.Sum256(key)
				key = append(append(key[:0], 2), sum[:]...)
			}
			for _, m := range tuple {
				key = binary.LittleEndian.AppendUint64(key, m.Key())
				mixed = mixed || m.Kind >= space.MeasureTier
			}
		}
	}
	selection := se.byKey[string(key)]
	if selection == nil {
		if se.byKey == nil {
			se.byKey = map[string]*space.Selection{}
		}
		selection = space.NewSelection(e.nextID(s.Arity()), s)
		selection.Mixed = mixed
		se.byKey[string(key)] = selection
		e.Hold(len(key) + s.Bytes())
	}
	return selection
}

// raised returns what stands for the ancestors, at a tier, of some selected members.
func (se *selections) raised(standIn space.Member, t *space.Tier) space.Member {
	e := se.e
	selected := standIn.Selection.Set
	k := slices.Index(standIn.Selection.Members, standIn)
	members := make([]space.Member, selected.Len())
	for i := range members {
		e.Check()
		for members[i] = selected.Member(i, k).Base(); members[i].Depth > t.Depth && !members[i].Up().IsNull(); {
			members[i] = members[i].Up()
		}
	}
	return se.standIns(space.List(t.Hierarchy.Shape(), members).Distinct(e))[0]
}

// inForce returns the part of a selection that no move has replaced.
func (se *selections) inForce(s *space.Selection, wanted func(*space.Hierarchy) bool) space.Set {
	e := se.e
	var places []int
	for k, standIn := range s.Members {
		if e.cur[standIn.Hierarchy.Index] == standIn && (wanted == nil || wanted(standIn.Hierarchy)) {
			places = append(places, k)
		}
	}
	if len(places) == len(s.Members) {
		return s.Set
	}
	return s.Set.Project(e, places)
}

// Selected lists the multi-selects that are current in some hierarchies, or
// with nil in all.
func (e *Eval) Selected(wanted func(*space.Hierarchy) bool) []space.Set {
	var seen []*space.Selection
	var sets []space.Set
	for _, m := range e.cur {
		if m.Kind == space.SelectionTier && (wanted == nil || wanted(m.Hierarchy)) && !slices.Contains(seen, m.Selection) {
			seen = append(seen, m.Selection)
			sets = append(sets, e.selections.inForce(m.Selection, wanted))
		}
	}
	return sets
}

// filterOf returns the current members and selections of some hierarchies as a filter.
func (se *selections) filterOf(wanted func(*space.Hierarchy) bool) olap.Filter {
	e := se.e
	var terms olap.Product
	for h, m := range e.cur {
		if !wanted(m.Hierarchy) {
			continue
		}
		e.reads |= e.bit(h) &^ e.own
		if m = m.Base(); m.Stored != nil {
			terms = append(terms, olap.Term{Level: m.StoredID, Members: olap.SetOf(m.Ordinal)})
		}
	}
	filter := olap.AnyOf(terms)
	for _, s := range e.Selected(wanted) {
		filter = space.And(e, filter, s.Filter(e))
	}
	return filter
}

// expand computes the cell from those of a selection's tuples, which is the only
// way where they are not all plain facts.
func (ce *cellEvaluator) expand(standIn space.Member, value ScalarExpr) scalar.Value {
	e := ce.e
	tuples := e.rules.parts(standIn)
	combine := scalar.Add
	if measure := e.cur[0]; measure.Kind == space.MeasureTier {
		var ok bool
		if combine, ok = e.rules.combiner(measure, tuples.Hierarchies()); !ok {
			fault.Raise(
				"%s cannot be added up over a selection of %s that has calculated members or unary operators; select stored members only",
				e.Reader.UniqueName(measure), standIn.Hierarchy.UniqueName)
		}
	}
	return ce.rollUp(tuples, combine, value)
}

// withoutOverlaps drops each tuple that lies inside another, and fails the cell
// if two overlap in part, as their sum would count facts twice.
func (se *selections) withoutOverlaps(s space.Set) space.Set {
	e := se.e
	if _, _, ok := s.AsRun(); ok {
		return s
	}
	if s.Arity() == 1 {
		index := space.IndexOf(e, s)
		return s.Keep(e, func(t space.Tuple) bool {
			for above := t[0].Up(); !above.IsNull() && !t[0].IsCalculated(); above = above.Up() {
				if index.Has(space.Tuple{above}) {
					return false
				}
			}
			return true
		})
	}
	all := func(a, b space.Tuple, test func(x, y space.Member) bool) bool { return slices.EqualFunc(a, b, test) }
	outer := s.Keep(e, func(t space.Tuple) bool {
		e.Step(s.Len())
		for _, other := range s.Tuples() {
			e.Check()
			if !slices.Equal(other, t) && all(other, t, holds) {
				return false
			}
		}
		return true
	})
	for i, a := range outer.Tuples() {
		e.Step(i)
		for _, b := range outer.Slice(e, 0, i).Tuples() {
			if all(a, b, func(x, y space.Member) bool { return holds(x, y) || holds(y, x) }) {
				fault.Raise("the selected tuples overlap, and their cells are calculated, so no total counts each fact once; " +
					"select tuples that do not overlap")
			}
		}
	}
	return outer
}
