package bind

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/model"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// assignment is a statement of a script, or a cell calculation, that waits for
// every member to be declared.
type assignment struct {
	eval.Rank
	region           []mdxparse.Expr
	property         string
	condition, value mdxparse.Expr // or nil
	source           mdxparse.Node
}

// collect declares what some statements define, and lists their assignments.
// What may fail goes through guard, with its definition or nil.
func (b *Binder) collect(statements []mdxparse.Statement, region []mdxparse.Expr, guard func(mdxparse.Definition, func())) []assignment {
	var found []assignment
	add := func(a assignment) {
		b.passes++
		a.Pass, a.region = b.passes, slices.Concat(region, a.region)
		found = append(found, a)
	}
	for _, statement := range statements {
		switch s := statement.(type) {
		case *mdxparse.Calculate:
		case *mdxparse.Create:
			for _, def := range s.Definitions {
				guard(def, func() { found = append(found, b.declare(def, eval.CubeScope)...) })
			}
		case *mdxparse.Scope:
			found = append(found, b.collect(s.Body, slices.Concat(region, s.Subcube), guard)...)
		case *mdxparse.Assign:
			add(assignment{region: []mdxparse.Expr{s.Target}, property: s.Property, value: s.Value, source: s})
		case *mdxparse.If:
			add(assignment{region: []mdxparse.Expr{s.Then.Target}, property: s.Then.Property, condition: s.Condition, value: s.Then.Value, source: s})
		case *mdxparse.Freeze:
			add(assignment{region: s.Subcube, source: s})
		default:
			guard(nil, func() {
				fault.At(s.Pos(), olap.ErrUnsupported, "a cube's script may hold only CALCULATE, CREATE, SCOPE, FREEZE, IF and assignments")
			})
		}
	}
	return found
}

// definitionName returns the last segment of the name that a definition gives, or "".
func definitionName(def mdxparse.Definition) string {
	switch def := def.(type) {
	case *mdxparse.MemberDef:
		return def.Name.Last().Text
	case *mdxparse.SetDef:
		return def.Name.Last().Text
	case *mdxparse.CellDef:
		return def.Name.Last().Text
	}
	return ""
}

func (b *Binder) declare(def mdxparse.Definition, scope eval.Scope) []assignment {
	b.e.Check()
	switch def := def.(type) {
	case *mdxparse.MemberDef:
		b.declareMember(def, scope)
	case *mdxparse.SetDef:
		b.declareSet(def, scope)
	case *mdxparse.CellDef:
		return b.cellCalculation(def, scope)
	}
	return nil
}

func (b *Binder) cellCalculation(def *mdxparse.CellDef, scope eval.Scope) []assignment {
	a := assignment{Rank: eval.Rank{Scope: scope, Pass: b.passes + 1}, region: []mdxparse.Expr{def.Region}, value: def.Formula, source: def.Formula}
	var styles []*mdxparse.Property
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
		a.property, a.value = cellProperty(p.Name), p.Value
		all = append(all, a)
	}
	return all
}

// assign puts an assignment in force. Unless it is strict, its region may name
// members that are gone.
func (b *Binder) assign(a assignment, strict bool) {
	bound := &eval.Assignment{Rank: a.Rank, Property: a.property, Text: func() string { return mdxparse.Print(a.source) }}
	if a.property != "" && !eval.IsCellProperty(a.property) {
		fault.At(a.source.Pos(), olap.ErrUnknownName, "%s is no cell property that can be assigned", a.property)
	}
	at := b.placeIn(a.Scope, eval.InFormula)
	if a.condition != nil {
		bound.Condition = b.at(at, a.condition, eval.Scalar)
	}
	if a.value != nil {
		bound.Value = b.at(at, a.value, eval.Scalar)
	}
	at.ignoreMissing = at.ignoreMissing || !strict
	for _, x := range regionParts(a.region) {
		set := b.at(at, x, eval.Set).Expr.(eval.SetExpr)
		var members model.Set
		fault.Pointing(x.Pos(), func() { b.e.Settle(func() { members = set(b.e) }) })
		for _, factor := range members.Factors() {
			bound.Region = bound.Region.And(b.e.Admit(factor))
		}
	}
	b.e.Assign(bound)
}

// regionParts takes tuples apart, and drops THIS.
func regionParts(region []mdxparse.Expr) []mdxparse.Expr {
	var parts []mdxparse.Expr
	for _, x := range region {
		if tuple, ok := x.(*mdxparse.Tuple); ok {
			parts = append(parts, regionParts(tuple.Items)...)
		} else if name, ok := x.(*mdxparse.Name); !ok || len(name.Segments) > 1 || !name.Last().Is("THIS") {
			parts = append(parts, x)
		}
	}
	return parts
}

// Define adds the definitions of a connection or a query. A query's are bound
// at once, so that a mistake in one is reported even if nothing uses it.
func (b *Binder) Define(defs []mdxparse.Definition, scope eval.Scope) {
	members, sets := len(b.members), len(b.setOrder)
	guard := func(f func()) { f() }
	if scope != eval.QueryScope {
		guard = func(f func()) { elsewhere(func() string { return "what this connection has created" }, f) }
	}
	var assignments []assignment
	for _, def := range defs {
		if _, ok := def.(*mdxparse.MemberDef); ok && scope != eval.QueryScope {
			_ = fault.Try(func() { b.declare(def, scope) }) // its parent may have gone since, and then so has the member
			continue
		}
		guard(func() { assignments = append(assignments, b.declare(def, scope)...) })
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
