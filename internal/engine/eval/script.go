package eval

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/model"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

// Assignment overrides the cells of a region: a SCOPE's assignment, a cell
// calculation or a FREEZE.
type Assignment struct {
	Rank
	Region    Region
	Property  string // "" for the cells' values
	Condition *Node  // or nil
	Value     *Node  // nil for a FREEZE
	Text      func() string

	running int // how many of its cells are being computed
}

// Region is the cells that lie in each of some sets. It covers the whole of
// every hierarchy that they do not name.
type Region []*regionPart

type regionPart struct {
	set    model.Set
	index  *model.Index
	above  []*model.Index // for each hierarchy, the members above one of the set's
	on     []*model.Index // for each hierarchy, the set's members
	stored []bool         // for each hierarchy, whether any of them is not calculated
}

// And returns the part of r that lies in s.
func (r Region) And(s model.Set) Region {
	r = slices.Clone(r)
	for _, factor := range s.Factors() {
		r = append(r, &regionPart{set: factor})
	}
	return r
}

func (p *regionPart) prepare(e *Eval) {
	if p.index != nil {
		return
	}
	p.index = model.IndexOf(e, p.set)
	for k := range p.set.Arity() {
		above, on, stored := &model.Index{}, &model.Index{}, false
		for i := range p.set.Len() {
			e.Check()
			m := p.set.Member(i, k)
			on.Add(model.Tuple{m}, 0)
			stored = stored || !m.IsCalculated()
			for up := m.Up(); !m.IsCalculated() && !up.IsNull() && above.Add(model.Tuple{up}, 0); {
				up = up.Up()
			}
		}
		p.above, p.on, p.stored = append(p.above, above), append(p.on, on), append(p.stored, stored)
	}
}

// locate says how the current cell lies to the region. If it is not inside but
// adds up cells that may be, split is the member to take apart.
func (r Region) locate(e *Eval) (inside bool, split model.Member) {
	for _, p := range r {
		if p.prepare(e); p.set.Len() == 0 {
			return false, model.Member{}
		}
		cell, whole := make(model.Tuple, 0, 4), false
		var over model.Member
		for k, h := range p.set.Hierarchies() {
			m := e.implied(h)
			if m.Kind == model.SelectionTier || m.Calculated == nil && p.above[k].Has(model.Tuple{m}) {
				over = cmp.Or(over, m)
			} else if whole = !p.on[k].Has(model.Tuple{m}); whole {
				break
			}
			cell = append(cell, m)
		}
		switch {
		case !whole && p.index.Has(cell):
		case whole || over.IsNull():
			return false, model.Member{}
		default:
			split = cmp.Or(split, over)
		}
	}
	return split.IsNull(), split
}

// script is the assignments in force, and those being computed.
type script struct {
	values, properties []*Assignment // by rank
	active             []activation
	cells              map[string]bool // the keys of active
	activations        int
}

type activation struct {
	assignment *Assignment
	key        string
}

// Assign puts an assignment in force.
func (e *Eval) Assign(a *Assignment) {
	list := &e.script.properties
	if a.Property == "" {
		list, e.plain = &e.script.values, false
	}
	*list = append(*list, a)
	slices.SortStableFunc(*list, func(a, b *Assignment) int {
		return cmp.Or(cmp.Compare(a.Scope, b.Scope), cmp.Compare(a.Pass, b.Pass), cmp.Compare(a.SolveOrder, b.SolveOrder))
	})
	e.spaces++
	e.origin.id = e.spaces // what is remembered was computed without it
}

func (s *script) unwind(n int) {
	for _, a := range s.active[n:] {
		a.assignment.running--
		delete(s.cells, a.key)
	}
	s.active = s.active[:n]
}

// beats reports whether the assignment prevails over a calculated member's formula.
func (a *Assignment) beats(f *Formula) bool {
	switch {
	case f == nil:
		return true
	case !f.Member.Calculated.Total.IsNull():
		return false
	case a.Scope != f.Scope:
		return a.Scope > f.Scope
	case a.Scope == CubeScope:
		return a.Pass > f.Pass
	}
	return a.SolveOrder >= f.SolveOrder
}

// assigned returns the value that the last assignment gives the current cell.
func (e *Eval) assigned(f *Formula) (scalar.Value, bool) {
	for i, a := range slices.Backward(e.script.values) {
		if a.Pass > e.pass || !a.beats(f) {
			continue
		}
		inside, split := a.Region.locate(e)
		if inside || !split.IsNull() {
			e.reads |= readsEpoch
		}
		var v scalar.Value
		ok := false
		switch {
		case inside:
			v, ok = e.apply(i, a)
		case !split.IsNull() && a.running == 0 && f == nil:
			v, ok = e.fromParts(split)
		}
		if ok {
			return v, true
		}
	}
	return scalar.Value{}, false
}

// apply computes the current cell by an assignment. Inside its own formula the
// same cell has the value that it had before.
func (e *Eval) apply(i int, a *Assignment) (v scalar.Value, ok bool) {
	s := &e.script
	key := string(e.appendMembers(binary.AppendUvarint(nil, uint64(i)), readsContext))
	if s.cells[key] {
		return v, false
	} else if s.cells == nil {
		s.cells = map[string]bool{}
	}
	frame, active, misses := e.frame, len(s.active), e.misses
	s.cells[key], s.active = true, append(s.active, activation{a, key})
	a.running++
	s.activations++
	e.activation = s.activations
	e.descend(nil, uncountedStack)
	switch holds := a.Condition == nil || a.Condition.Expr.(ScalarExpr)(e).Bool(); {
	case e.misses != misses:
		v, ok = scalar.Pending(), true
	case a.Value == nil:
		e.pass, e.inFormula = a.Pass-1, frame.inFormula
		v, ok = e.Cell(), true
	case holds:
		e.tracer.rule(e, model.Member{}, a.Text)
		v, ok = a.Value.Expr.(ScalarExpr)(e), true
	}
	s.unwind(active)
	e.frame = frame
	return v, ok
}

// fromParts computes a total that has assigned cells under it. A measure that
// does not add up keeps its value from the facts.
func (e *Eval) fromParts(split model.Member) (scalar.Value, bool) {
	measure := e.cur[0]
	if measure.Kind != model.MeasureTier {
		return scalar.Value{}, false
	}
	h := split.Hierarchy
	combine, ok := e.combiner(measure, h.Shape())
	switch {
	case !ok:
		return scalar.Value{}, false
	case split.Kind == model.SelectionTier:
		return e.expand(split), true
	}
	e.tracer.rule(e, model.Member{}, func() string { return "its children in " + h.UniqueName + ", some of which are assigned" })
	if slices.Contains(e.operated, h) && split.HasOperatorsBelow() {
		return e.RollUpChildren(split, model.Member.Operator), true
	}
	return e.rollUp(e.existing(split.Below(), e.Cube.Rules.Autoexists), combine), true
}

// Pass returns the calculation pass that is being computed.
func (e *Eval) Pass() int {
	e.reads |= readsEpoch
	if n := len(e.script.active); n > 0 {
		return min(e.pass, e.script.active[n-1].assignment.Pass)
	}
	last := 0
	for _, a := range e.script.values {
		last = max(last, a.Pass)
	}
	return min(e.pass, last)
}

// AtPass evaluates a value with the assignments up to a pass. Pass 0 is the facts.
func (e *Eval) AtPass(pass int, value ScalarExpr) scalar.Value {
	was := e.pass
	e.pass = max(pass, 0)
	v := value(e)
	e.pass = was
	return v
}

// excludes reports whether the region is sure to miss the current cell, and any
// that differs from it in stored members of dimensions alone.
func (r Region) excludes(e *Eval) bool {
	return slices.ContainsFunc(r, func(p *regionPart) bool {
		p.prepare(e)
		for k, h := range p.set.Hierarchies() {
			switch m := e.cur[h.Index]; {
			case m.Kind == model.MeasureTier || m.IsCalculated():
				if !p.on[k].Has(model.Tuple{m}) {
					return true
				}
			case m.Kind <= model.StoredTier && !p.stored[k]:
				return true
			}
		}
		return false
	})
}
