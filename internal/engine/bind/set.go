package bind

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// namedSet is a set that a statement can name.
type namedSet struct {
	olap.Label
	set         eval.NamedSet
	scope       eval.Scope
	def         *syntax.SetDef
	calculation *calcs.Calculation
	periods     bool // it navigates from the current period
	incomplete  bool // a saved subset lacks some of its members
	attempt
}

func (b *Binder) declareSet(c *calcs.Calculation, def *syntax.SetDef, scope eval.Scope) {
	if len(def.Name.Segments) > 2 || len(def.Name.Segments) == 2 && scope == eval.QueryScope {
		fault.At(def.Name.Span, olap.ErrSyntax, "the name of a set has one part, as in %s", def.Name.Last())
	}
	s := &namedSet{Label: olap.Label{Name: def.Name.Last().Text, Hidden: def.Hidden}, scope: scope, def: def, calculation: c}
	s.set.Name = syntax.Quote(s.Name)
	s.set.Static = !def.Dynamic && (scope == eval.SessionScope || scope == eval.CubeScope && b.e.Cube.Rules.StaticCubeSets)
	key := strings.ToLower(s.Name)
	if slices.ContainsFunc(b.sets[key], func(other *namedSet) bool { return other.scope == scope }) {
		fault.At(def.Name.Span, olap.ErrType, "the set %s is defined twice; rename or drop one", s.set.Name)
	}
	for _, p := range def.Properties {
		b.label(&s.Label, p)
		s.incomplete = s.incomplete || strings.EqualFold(p.Name, calcs.Incomplete)
	}
	if b.sets == nil {
		b.sets = map[string][]*namedSet{}
	}
	b.sets[key] = append(b.sets[key], s)
	b.setOrder = append(b.setOrder, s)
}

func (b *Binder) findSet(name string) *namedSet {
	for _, s := range slices.Backward(b.sets[strings.ToLower(name)]) {
		if s.scope <= b.scope {
			return s
		}
	}
	return nil
}

func (b *Binder) bindSet(s *namedSet) {
	s.once(s.scope, func() string { return "the set " + s.set.Name }, func() {
		defer b.e.Unwind(b.e.Deepen(termStack))
		at := b.placeIn(s.scope, eval.OnAxis)
		at.owner = s.calculation
		// its members may have gone since
		at.ignoreMissing = at.ignoreMissing || s.scope == eval.SessionScope && s.set.Static && !b.e.Lacks.Facts
		s.set.Node = b.at(at, s.def.Formula, eval.Set)
		s.periods = !s.set.Static && s.set.Node.ListsPeriods()
		if s.periods { // as in a formula, they are reached from the selected ones and may lie outside those
			at.reach = eval.InFormula
			s.set.Node = b.at(at, s.def.Formula, eval.Set)
		}
	})
}

func (b *Binder) setTerm(span olap.Span, s *namedSet) *term {
	fault.Pointing(span, func() { b.bindSet(s) })
	n := &eval.Node{Type: eval.Set, Expr: eval.SetExpr(s.set.Get), Text: s.set.Name, Cursor: &s.set.Cursor, Named: s.set.Node}
	if s.set.Node != nil {
		n.Shape = s.set.Node.Shape
	}
	return &term{span: span, kind: eval.Set, make: func() *eval.Node {
		if s.set.Static || s.periods {
			n.Expr = eval.Visible(s.set.Get, b.reach)
		}
		if s.incomplete && (b.reach == eval.InFormula || b.e.Lacks.Facts && b.reach != eval.InRegion) {
			n.Expr = eval.SetExpr(func(*eval.Eval) space.Set {
				fault.Missing("the formula needs all of the set %s, and the saved subset leaves out some of its members", s.set.Name)
				return space.Set{}
			})
		}
		return n
	}}
}

// Sets describes the named sets that bind.
func (b *Binder) Sets() []olap.SetInfo {
	var infos []olap.SetInfo
	for _, s := range b.setOrder {
		same := b.sets[strings.ToLower(s.Name)]
		if s != same[len(same)-1] || fault.Try(func() { b.bindSet(s) }) != nil {
			continue
		}
		info := olap.SetInfo{NamedSet: olap.NamedSet{Label: s.Label, Formula: syntax.Print(s.def.Formula)}}
		for _, h := range s.set.Node.Shape {
			info.Hierarchies = append(info.Hierarchies, h.UniqueName)
		}
		infos = append(infos, info)
	}
	return infos
}
