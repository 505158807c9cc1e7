package eval

import (
	"cmp"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// Scope is where a calculation was defined.
type Scope uint8

// The scopes, from the one that yields to the one that prevails.
const (
	CubeScope Scope = iota
	SessionScope
	QueryScope
)

// Rank orders the calculations that apply to one cell.
type Rank struct {
	Scope      Scope
	Pass       int // the number of assignments before it
	SolveOrder int
	Position   int // in the cube's script, or 0; the later wins a tie
}

// Formula is the definition of a calculated member.
type Formula struct {
	Rank
	Member space.Member
	Text   func() string // the formula as MDX
	// Bind fills in Body and Properties, unless they are there already. It runs
	// at first use, so that a statement pays only for the formulas that it meets.
	Bind       func()
	Body       *Node
	Properties map[string]*Node // cell properties, by upper-case name

	failed    bool // failures has been used
	recursive bool // see [Block.calculate]
	memo      Memo[scalar.Value]
	failures  Memo[*olap.Error] // those that IsError has met
}

// Declare makes a calculated member of h. [Eval.Define] then gives it its formula.
func (e *Eval) Declare(h *space.Hierarchy, c *space.Calculated) space.Member {
	return space.NewCalculated(e.nextID(1), h, c)
}

// visualTotalOrder is the solve order that Analysis Services gives visual totals.
const visualTotalOrder = -4096

// VisualTotal makes a member that looks like total, and adds up only some parts.
func (e *Eval) VisualTotal(total space.Member, name string, parts []space.Member) space.Member {
	const formulaBytes = 640
	set := space.List(total.Hierarchy.Shape(), parts)
	e.Hold(formulaBytes + set.Bytes())
	loop := LoopOver(nil)
	m := e.Declare(total.Hierarchy, &space.Calculated{Label: olap.Label{Name: name}, Total: total, Parts: parts})
	e.Define(&Formula{
		Member: m,
		Rank:   Rank{SolveOrder: visualTotalOrder},
		Text:   func() string { return "the total of the members shown below it" },
		Body: &Node{Type: Scalar, Expr: ScalarExpr(func(e *Eval) scalar.Value {
			e.inFormula = false // the parts stay within the subselect
			return loop.Aggregate(e, set)
		})},
	})
	return m
}

// FormulaOf returns the definition of a member of a calculated tier.
func (e *Eval) FormulaOf(m space.Member) *Formula { return e.made[m.ID-e.Cube.TierCount] }

func (f *Formula) bound() *Formula {
	if f.Body == nil {
		f.Bind()
	}
	return f
}

// aggregated returns the set, if the formula is just Aggregate(set).
func (f *Formula) aggregated() *Node {
	if body := f.bound().Body; body.Is(Aggregates) && len(body.Args) == 1 && !f.Member.Hierarchy.IsMeasures() {
		return body.Args[0]
	}
	return nil
}

// prevailing returns the formula of the current calculated member that is
// computed outermost, among those that pass a test. Ties go to the earlier hierarchy.
func (ru *rules) prevailing(test func(*Formula) bool) *Formula {
	e := ru.e
	var best *Formula
	for _, m := range e.cur {
		if m.Kind == space.CalculatedTier {
			if f := e.FormulaOf(m); (test == nil || test(f)) && (best == nil || ru.outranks(f, best)) {
				best = f
			}
		}
		if e.special == 0 {
			break
		}
	}
	return best
}

func (ru *rules) outranks(f, other *Formula) bool {
	if !ru.e.Cube.Rules.ScopedSolveOrder {
		return f.SolveOrder > other.SolveOrder
	}
	if other.Member.Hierarchy.IsMeasures() && f.aggregated() != nil {
		return false
	}
	return cmp.Or(
		cmp.Compare(f.Scope, other.Scope),
		cmp.Compare(f.SolveOrder, other.SolveOrder),
		cmp.Compare(f.Position, other.Position),
	) > 0
}

// calculate returns a formula's value in the current cell.
func (ce *cellEvaluator) calculate(f *Formula) scalar.Value {
	e := ce.e
	frame := e.frame
	mark := e.Mark()
	e.tracer.rule(e, f.Member, f.Text)
	e.enter(f)
	e.calendar.enterOnlyPeriods(f.Body)
	var v scalar.Value
	if e.catching || f.failed {
		v = ce.mayFail(f)
	} else {
		v = f.memo.Get(e, f.Body.Expr.(ScalarExpr))
	}
	e.Restore(mark)
	e.frame = frame
	return v
}

// mayFail computes a formula, and remembers a failure as well as a value. A
// recursion that tests each step before it takes it would else be exponential.
func (ce *cellEvaluator) mayFail(f *Formula) scalar.Value {
	e := ce.e
	v := scalar.Pending()
	if err := f.failures.revise(e, func(known *olap.Error) (*olap.Error, bool) {
		if known != nil && e.remembers() {
			return known, false
		}
		err := e.Try(func() { v = f.memo.Get(e, f.Body.Expr.(ScalarExpr)) })
		f.failed = f.failed || err != nil
		return err, err != nil
	}); err != nil {
		fault.Throw(err)
	}
	return v
}

// enter sets the context that a formula is evaluated in.
func (e *Eval) enter(f *Formula) {
	e.begin(&f.Rank)
	e.descend(f, f.bound().Body.stack)
	e.Place(e.resting(f.Member))
}

// resting returns the member that is current in a calculated member's own
// hierarchy while its formula runs.
func (e *Eval) resting(calculated space.Member) space.Member {
	if m := e.space.defaults[calculated.Hierarchy.Index]; m != calculated {
		return m
	}
	return firstStored(calculated.Hierarchy)
}

// landmark is a formula in progress, with its cell. Meeting it again is a cycle.
// Each time the depth doubles a new one is set, which finds any cycle in time
// proportional to its length.
type landmark struct {
	formula    *Formula
	cell       space.Tuple
	horizon    int
	activation *activation
}

// descend goes one formula deeper, into an expression that takes some stack. For an assignment f is nil.
func (e *Eval) descend(f *Formula, stack int) {
	const shallow = 16
	e.Deepen(formulaStack + stack)
	e.inFormula = true
	if e.depth++; e.depth < shallow && e.depth <= e.MaxRecursion {
		return
	}
	if e.depth > e.MaxRecursion {
		fault.At(olap.Span{}, olap.ErrLimit,
			"formulas are nested more than %d deep; end the recursion sooner, or raise Max Recursion", e.MaxRecursion)
	}
	if l := e.landmark; f != nil && l != nil && l.formula == f && l.horizon == e.horizon && l.activation == e.activation &&
		slices.Equal(l.cell, e.cur) {
		e.Volatile() // whether it fails depends on what is in progress
		e.cycle = &olap.Error{
			Kind:    olap.ErrEvaluation,
			Message: "the formula of " + e.Reader.UniqueName(f.Member) + " depends on its own value in the same cell",
		}
		fault.Throw(e.cycle)
	}
	if e.depth&(e.depth-1) == 0 {
		e.landmark = &landmark{f, slices.Clone(e.cur), e.horizon, e.activation}
	}
}
