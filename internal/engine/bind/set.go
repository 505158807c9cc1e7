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

// setDefinition is a named set as a plan has it.
type setDefinition struct {
	olap.Label
	quoted      string
	scope       eval.Scope
	def         *syntax.SetDef
	calculation *calcs.Calculation
	static      bool
	incomplete  bool // a saved subset lacks some of its members
	cursor      eval.Cursor
	shared      eval.Shared[bound[setFormula]]
}

type setFormula struct {
	node    *eval.Node
	periods bool // it navigates from the current period
	lists   bool // it is static, and only lists members
}

// namedSet is a set that a statement can name.
type namedSet struct {
	*setDefinition
	number  int
	set     eval.NamedSet
	periods bool
	attempt
}

func (b *Binder) declareSet(c *calcs.Calculation, def *syntax.SetDef, scope eval.Scope) {
	if len(def.Name.Segments) > 2 || len(def.Name.Segments) == 2 && scope == eval.QueryScope {
		fault.At(def.Name.Span, olap.ErrSyntax, "the name of a set has one part, as in %s", def.Name.Last())
	}
	s := &setDefinition{Label: olap.Label{Name: def.Name.Last().Text, Hidden: def.Hidden}, scope: scope, def: def, calculation: c}
	s.quoted = syntax.Quote(s.Name)
	s.static = !def.Dynamic && (scope == eval.SessionScope || scope == eval.CubeScope && b.e.Cube.Rules.StaticCubeSets)
	if slices.ContainsFunc(b.sets[strings.ToLower(s.Name)], func(other *namedSet) bool { return other.scope == scope }) {
		fault.At(def.Name.Span, olap.ErrType, "the set %s is defined twice; rename or drop one", s.quoted)
	}
	for _, p := range def.Properties {
		b.label(&s.Label, p)
		s.incomplete = s.incomplete || strings.EqualFold(p.Name, calcs.Incomplete)
	}
	b.addSet(s)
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
	b.once(&s.attempt, s.scope, func() string { return "the set " + s.quoted }, func() {
		formula := bindShared(b, &s.attempt, &s.shared, func() setFormula { return b.formulaOf(s) })
		s.set.Node = formula.node
		s.periods = formula.periods
		if formula.lists && !s.private {
			s.set.Computed = s.keepTuples
		}
	})
}

func (b *Binder) formulaOf(s *namedSet) (f setFormula) {
	defer b.e.Unwind(b.e.Deepen(termStack))
	at := b.placeIn(s.scope, eval.OnAxis)
	at.owner = s.calculation
	// its members may have gone since
	at.ignoreMissing = at.ignoreMissing || s.scope == eval.SessionScope && s.static && !b.e.Lacks.Facts
	f.node = b.at(at, s.def.Formula, eval.Set)
	f.periods = !s.static && f.node.ListsPeriods()
	if f.periods { // as in a formula, they are reached from the selected ones and may lie outside those
		at.reach = eval.InFormula
		f.node = b.at(at, s.def.Formula, eval.Set)
	}
	f.lists = s.static && !slices.ContainsFunc(f.node.Parts(), func(part *eval.Node) bool { return !part.Constant })
	return f
}

// keepTuples puts the tuples of a set that only lists members in place of its formula, which is far larger and slower.
func (d *setDefinition) keepTuples(tuples space.Set) {
	listed := d.shared.Get()
	node := &eval.Node{Type: eval.Set, Shape: listed.formulas.node.Shape, Expr: eval.SetExpr(func(*eval.Eval) space.Set { return tuples })}
	d.shared.Set(&bound[setFormula]{setFormula{node: node}, listed.mentions})
}

func (b *Binder) setTerm(span olap.Span, s *namedSet) *term {
	number := s.number
	name := s.quoted
	fault.Pointing(span, func() { b.mention(func(b *Binder) { b.bindSet(b.setOrder[number]) }) })
	get := func(e *eval.Eval) space.Set { return e.Host.NamedSet(number).Get(e) }
	n := &eval.Node{Type: eval.Set, Expr: eval.SetExpr(get), Text: name, Cursor: &s.cursor, Named: s.set.Node}
	if s.set.Node != nil {
		n.Shape = s.set.Node.Shape
	}
	return &term{span: span, kind: eval.Set, make: func() *eval.Node {
		if s.static || s.periods {
			n.Expr = eval.Visible(get, b.reach)
		}
		if s.incomplete && (b.reach == eval.InFormula || b.e.Lacks.Facts && b.reach != eval.InRegion) {
			n.Expr = eval.SetExpr(func(*eval.Eval) space.Set {
				fault.Missing("the formula needs all of the set %s, and the saved subset leaves out some of its members", name)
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
