package bind

import (
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// assignment is a statement of a script, or a cell calculation, that waits for
// every member to be declared.
type assignment struct {
	eval.Rank
	calculation      *calcs.Calculation
	target           []syntax.Expr
	property         string
	condition, value syntax.Expr // or nil
	source           syntax.Node
}

// declare makes what a calculation defines known by name, and lists its assignments.
func (b *Binder) declare(c *calcs.Calculation, scope eval.Scope) []assignment {
	b.e.Check()
	switch def := c.Definition.(type) {
	case *syntax.MemberDef:
		b.declareMember(c, def, scope)
	case *syntax.SetDef:
		b.declareSet(c, def, scope)
	case *syntax.CellDef:
		return b.cellCalculation(c, def, scope)
	default:
		if c.Kind == calcs.Assignment {
			return []assignment{b.statement(c)}
		}
		b.declareKPI(c)
	}
	return nil
}

// statement returns the assignment of a script's statement, which has a pass of its own.
func (b *Binder) statement(c *calcs.Calculation) assignment {
	b.passes++
	a := assignment{Rank: eval.Rank{Pass: b.passes}, calculation: c, source: c.Statement}
	assign, _ := c.Statement.(*syntax.Assign)
	switch s := c.Statement.(type) {
	case *syntax.Freeze:
		a.target = s.Subcube
		return a
	case *syntax.If:
		a.condition = s.Condition
		assign = s.Then
	}
	a.target = []syntax.Expr{assign.Target}
	a.property = assign.Property
	a.value = assign.Value
	return a
}

func (b *Binder) cellCalculation(c *calcs.Calculation, def *syntax.CellDef, scope eval.Scope) []assignment {
	a := assignment{
		Rank: eval.Rank{Scope: scope, Pass: b.passes + 1}, calculation: c, target: []syntax.Expr{def.Region},
		value: def.Formula, source: def.Formula,
	}
	var styles []*syntax.Property
	for _, p := range def.Properties {
		switch name := strings.ToUpper(p.Name); {
		case name == "CONDITION":
			a.condition = p.Value
		case name == "SOLVE_ORDER":
			a.SolveOrder = b.constant(p.Value).Int()
		case name == "CALCULATION_PASS_NUMBER":
			a.Pass = b.passes + max(b.constant(p.Value).Int(), 1)
		case name == "CALCULATION_PASS_DEPTH" && b.constant(p.Value).Int() > 1:
			fault.At(p.Span, olap.ErrUnsupported, "CALCULATION_PASS_DEPTH above 1 is not supported; write one calculation for each pass")
		case name == "DISABLED" && b.constant(p.Value).Bool():
			return nil
		case cellProperty(name) != "":
			styles = append(styles, p)
		}
	}
	if scope == eval.CubeScope {
		b.passes = a.Pass
	}
	all := []assignment{a}
	for _, p := range styles {
		a.property = cellProperty(p.Name)
		a.value = p.Value
		all = append(all, a)
	}
	return all
}

// assign puts an assignment in force. Unless it is strict, its region may name
// members that are gone.
func (b *Binder) assign(a assignment, strict bool) {
	bound := &eval.Assignment{Rank: a.Rank, Property: a.property, Text: func() string { return syntax.Print(a.source) }}
	if a.property != "" && !eval.IsCellProperty(a.property) {
		fault.At(a.source.Pos(), olap.ErrUnknownName, "%s is no cell property that can be assigned", a.property)
	}
	at := b.placeIn(a.Scope, eval.InFormula)
	at.owner = a.calculation
	if a.condition != nil {
		bound.Condition = b.at(at, a.condition, eval.Scalar)
	}
	if a.value != nil {
		bound.Value = b.at(at, a.value, eval.Scalar)
	}
	at.ignoreMissing = at.ignoreMissing || !strict
	nest := b.nest
	if a.value == nil {
		nest = b.nestFreeze
	}
	sides := nest(b.regionOf(a.calculation.Scope, at), b.sides(a.target, at))
	for _, s := range sides {
		bound.Region = append(bound.Region, s.Side)
	}
	b.observeRegion(a.calculation, sides)
	b.e.Assign(bound)
}

// Define adds the definitions of a connection or a query. A query's are bound
// at once, so that a mistake in one is reported even if nothing uses it.
func (b *Binder) Define(defs []syntax.Definition, scope eval.Scope) {
	members := len(b.members)
	sets := len(b.setOrder)
	guard := func(f func()) { f() }
	if scope != eval.QueryScope {
		guard = func(f func()) { elsewhere(func() string { return "what this connection has created" }, f) }
	}
	var assignments []assignment
	for _, def := range defs {
		switch c := calcs.Defining(def); {
		case c == nil:
		case c.Kind == calcs.Member && scope != eval.QueryScope:
			_ = fault.Try(func() { b.declare(c, scope) }) // its parent may have gone since, and then so has the member
		default:
			guard(func() { assignments = append(assignments, b.declare(c, scope)...) })
		}
	}
	if scope == eval.QueryScope {
		for _, m := range b.members[members:] {
			m.Bind()
		}
		for _, s := range b.setOrder[sets:] {
			b.bindSet(s)
		}
	}
	for _, a := range assignments {
		guard(func() { b.assign(a, scope == eval.QueryScope) })
	}
}
