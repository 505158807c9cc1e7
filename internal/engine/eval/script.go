package eval

import (
	"cmp"
	"slices"
	"sort"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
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

	index   int                // among the assignments of values, in the order that they apply
	grain   string             // see [Region.grain]
	before  Memo[scalar.Value] // cells as the earlier assignments left them
	changes Memo[change]
	totals  Memo[scalar.Value]
}

// script is the assignments in force, and those being computed.
type script struct {
	values, properties []*Assignment // by rank
	freezes            []*Assignment // those among values
	lastPass           int

	everyMeasure bool                  // some assignment names no measure
	measures     map[space.Member]bool // those that the others name
	indexes      []*regionIndex        // nil until they are needed
	progress
}

// Assign puts an assignment in force.
func (e *Eval) Assign(a *Assignment) {
	s := &e.script
	if a.Property == "" {
		s.lastPass = max(s.lastPass, a.Pass)
	}
	switch {
	case a.Region.isEmpty():
	case a.Property != "":
		s.properties = insertByRank(s.properties, a)
	case a.Value != nil && a.Value.isThis(): // it would only pin the cells, as FREEZE does
	default:
		s.addValue(a)
		for i := range e.rules.ruled {
			e.rules.ruled[i] = e.rules.ruled[i] || s.touches(e.Cube.Measure(i))
		}
	}
	e.spaces++
	e.initial.id = e.spaces // what is remembered was computed without it
}

func (s *script) addValue(a *Assignment) {
	a.before.Size = valueBytes
	a.totals.Size = valueBytes
	a.grain = a.Region.grain()
	s.values = insertByRank(s.values, a)
	s.indexes = nil
	for i, each := range slices.Backward(s.values) {
		each.index = i
		if each == a {
			break
		}
	}
	if a.Value == nil {
		s.freezes = append(s.freezes, a)
	}
	measures, named := a.Region.measures()
	s.everyMeasure = s.everyMeasure || !named
	for _, m := range measures {
		if s.measures == nil {
			s.measures = map[space.Member]bool{}
		}
		s.measures[m] = true
	}
}

// insertByRank puts an assignment after all that it does not yield to.
func insertByRank(list []*Assignment, a *Assignment) []*Assignment {
	at := sort.Search(len(list), func(i int) bool {
		b := list[i]
		return cmp.Or(cmp.Compare(b.Scope, a.Scope), cmp.Compare(b.Pass, a.Pass), cmp.Compare(b.SolveOrder, a.SolveOrder)) > 0
	})
	return slices.Insert(list, at, a)
}

// touches reports whether any assignment may give values to a measure.
func (s *script) touches(measure space.Member) bool {
	return s.everyMeasure || s.measures[measure]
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

// assignments returns how many assignments count for the cells that formulas read.
func (e *Eval) assignments() int { return min(e.horizon, len(e.script.values)) }

// rewind reads cells, from here on, as the first so many assignments left them.
func (e *Eval) rewind(horizon int) {
	e.horizon = horizon
	e.activation = nil
	e.direct = false
}

// Pass returns the calculation pass that is being computed.
func (e *Eval) Pass() int {
	e.reads |= readsScript
	switch n := e.assignments(); {
	case e.activation != nil:
		return e.activation.assignment.Pass
	case e.horizon == wholeScript:
		return e.script.lastPass
	case n == 0:
		return 0
	default:
		return e.script.values[n-1].Pass
	}
}

// AtPass evaluates a value with the assignments up to a pass. Pass 0 is the facts.
func (e *Eval) AtPass(pass int, value ScalarExpr) scalar.Value {
	e.reads |= readsScript
	frame := e.frame
	later := slices.IndexFunc(e.script.values[:e.assignments()], func(a *Assignment) bool { return a.Pass > pass })
	if later >= 0 {
		e.rewind(later)
	}
	v := value(e)
	e.frame = frame
	return v
}
