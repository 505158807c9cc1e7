package bind

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/model"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Stored is the calculations of a cube, parsed. Statements share it.
type Stored struct {
	statements []mdxparse.Statement
	entries    map[mdxparse.Definition]Entry
	defaults   map[*model.Hierarchy]mdxparse.Expr
	problems   []Problem
}

// List is one of the lists in which a cube has its calculations.
type List string

// The lists, by what each holds. Scripted is the definitions of a script's
// CREATE statements, outside any SCOPE.
const (
	Calculated List = "calculated member"
	Sets       List = "set"
	KPIs       List = "KPI"
	Scripted   List = "definition"
)

// Entry is a place in a list. A name would not do: members of two hierarchies,
// a set and a KPI may all have the same.
type Entry struct {
	List  List
	Index int
}

// Problem is a stored calculation that does not bind.
type Problem struct {
	culprit
	Err *olap.Error
}

type culprit struct {
	Name  string // of a member, a set or a KPI; "" for the script
	Entry Entry
}

func (s *Stored) culprit(def mdxparse.Definition) culprit {
	return culprit{definitionName(def), s.entries[def]}
}

// Parse reads the calculations of a cube.
func Parse(cube *model.Cube) *Stored {
	s := &Stored{entries: map[mdxparse.Definition]Entry{}, defaults: map[*model.Hierarchy]mdxparse.Expr{}}
	define := func(name string, entry Entry, parse func() mdxparse.Definition) {
		if err := fault.Try(func() {
			def := parse()
			s.statements, s.entries[def] = append(s.statements, &mdxparse.Create{Definitions: []mdxparse.Definition{def}}), entry
		}); err != nil {
			s.problems = append(s.problems, Problem{culprit{name, entry}, err})
		}
	}
	for i, c := range cube.Calculated {
		define(c.Name, Entry{Calculated, i}, func() mdxparse.Definition { return memberDef(c) })
	}
	for i, set := range cube.Sets {
		define(set.Name, Entry{Sets, i}, func() mdxparse.Definition {
			return &mdxparse.SetDef{Name: named(set.Name), Hidden: set.Hidden, Formula: parseExpr(set.Formula), Properties: labelProperties(set.Label)}
		})
	}
	script, err := mdxparse.ParseScript(cube.Script)
	if s.statements = append(s.statements, script...); err != nil {
		s.problems = append(s.problems, Problem{Err: asError(err)})
	}
	next := Entry{List: Scripted}
	for _, statement := range script {
		if create, ok := statement.(*mdxparse.Create); ok {
			for _, def := range create.Definitions {
				s.entries[def] = next
				next.Index++
			}
		}
	}
	for _, h := range cube.Hierarchies[1:] {
		if text := h.Stored.DefaultMember; text != "" {
			if err := fault.Try(func() { s.defaults[h] = parseExpr(text) }); err != nil {
				s.problems = append(s.problems, Problem{Err: err})
			}
		}
	}
	return s
}

func asError(err error) *olap.Error {
	located := &olap.Error{Kind: olap.ErrSyntax, Message: err.Error()}
	errors.As(err, &located)
	return located
}

func parseExpr(text string) mdxparse.Expr {
	x, err := mdxparse.ParseExpr(text)
	if err != nil {
		fault.Throw(asError(err))
	}
	return x
}

func named(name string) *mdxparse.Name {
	return &mdxparse.Name{Segments: []mdxparse.Segment{{Kind: mdxparse.Bracketed, Text: name}}}
}

func memberDef(c olap.CalculatedMember) *mdxparse.MemberDef {
	name, ok := parseExpr(cmp.Or(c.Parent, "[Measures]") + "." + mdxparse.Quote(c.Name)).(*mdxparse.Name)
	if !ok {
		fault.At(olap.Span{}, olap.ErrSyntax, "the parent %s is not the name of a hierarchy or a member", c.Parent)
	}
	def := &mdxparse.MemberDef{Name: name, Hidden: c.Hidden, Formula: parseExpr(c.Formula), Properties: labelProperties(c.Label)}
	if c.Format != "" {
		def.Properties = append(def.Properties, &mdxparse.Property{Name: eval.FormatString, Value: &mdxparse.String{Value: c.Format}})
	}
	if c.SolveOrder != 0 {
		def.Properties = append(def.Properties, &mdxparse.Property{Name: "SOLVE_ORDER", Value: parseExpr(strconv.Itoa(c.SolveOrder))})
	}
	for _, p := range c.Properties {
		def.Properties = append(def.Properties, &mdxparse.Property{Name: p.Name, Value: parseExpr(p.MDX)})
	}
	return def
}

func labelProperties(l olap.Label) (properties []*mdxparse.Property) {
	for _, p := range [][2]string{{"CAPTION", l.Caption}, {"DESCRIPTION", l.Description}, {"DISPLAY_FOLDER", l.Folder}} {
		if p[1] != "" {
			properties = append(properties, &mdxparse.Property{Name: p[0], Value: &mdxparse.String{Value: p[1]}})
		}
	}
	return properties
}

// Load defines a cube's own calculations. A member or a set that does not bind
// is left out, as one is that reads a measure hidden by a role. A script that
// does not bind fails the statement, since the numbers would be wrong without it.
func (b *Binder) Load(s *Stored) {
	b.load(s, false, func(p Problem) {
		if p.Name == "" {
			elsewhere(func() string { return "the cube's definition" }, func() { fault.Throw(p.Err) })
		}
	})
}

// Check is Load that binds everything, and lists what fails.
func (b *Binder) Check(s *Stored) (problems []Problem) {
	report := func(p Problem) { problems = append(problems, p) }
	try := func(c culprit, f func()) {
		if err := fault.Try(f); err != nil {
			report(Problem{c, err})
		}
	}
	b.load(s, true, report)
	for _, m := range b.members {
		if !m.ofKPI {
			try(s.culprit(m.def), m.Bind)
		}
	}
	for _, set := range b.setOrder {
		try(s.culprit(set.def), func() { b.bindSet(set) })
	}
	for i, kpi := range b.e.Cube.KPIs {
		try(culprit{kpi.Name, Entry{KPIs, i}}, func() {
			for part, formula := range kpiParts(&kpi) {
				if *formula != "" {
					b.KPI(kpi.Name, part)
				}
			}
		})
	}
	return problems
}

func (b *Binder) load(s *Stored, strict bool, report func(Problem)) {
	guard := func(c culprit, f func()) {
		if err := fault.Try(f); err != nil {
			report(Problem{c, err})
		}
	}
	for _, p := range s.problems {
		report(p)
	}
	for _, x := range s.defaults {
		b.Foresee(x)
	}
	assignments := b.collect(s.statements, nil, func(def mdxparse.Definition, f func()) { guard(s.culprit(def), f) })
	for i, kpi := range b.e.Cube.KPIs {
		guard(culprit{kpi.Name, Entry{KPIs, i}}, func() { b.declareKPI(&kpi) })
	}
	if m := b.measure(mdxparse.Segment{Text: b.e.Cube.DefaultMeasure}); !m.IsNull() {
		b.e.SetDefault(m)
	} else if len(b.e.Cube.Measures) == 0 {
		for _, m := range b.Calculated(b.e.Cube.Hierarchies[0]) {
			b.e.SetDefault(m)
			break
		}
	}
	for _, h := range b.e.Cube.Hierarchies {
		if x := s.defaults[h]; x != nil {
			guard(culprit{}, func() {
				elsewhere(func() string { return "the default member of " + h.UniqueName }, func() { b.setDefault(h, x, strict) })
			})
		}
	}
	for _, a := range assignments {
		guard(culprit{}, func() { b.assign(a, strict) })
	}
}

func (b *Binder) setDefault(h *model.Hierarchy, x mdxparse.Expr, strict bool) {
	var m model.Member
	member := b.at(place{ignoreMissing: !strict, reach: eval.InFormula}, x, eval.Member).Expr.(eval.MemberExpr)
	switch b.e.Settle(func() { m = member(b.e) }); {
	case m.IsNull():
		b.e.Warn("the default member of %s is not there, so %s stands in for it", h.UniqueName, b.e.Reader.UniqueName(b.e.CurrentTuple()[h.Index]))
	case m.Hierarchy != h:
		fault.At(olap.Span{}, olap.ErrType, "%s is a member of another hierarchy", b.e.Reader.UniqueName(m))
	default:
		b.e.SetDefault(m)
	}
}

const currentTime = "CurrentTimeMember"

// kpiParts yields each part of a KPI, with its formula.
func kpiParts(k *olap.KPI) func(yield func(string, *string) bool) {
	return func(yield func(string, *string) bool) {
		_ = yield("Value", &k.Value) && yield("Goal", &k.Goal) && yield("Status", &k.Status) &&
			yield("Trend", &k.Trend) && yield("Weight", &k.Weight) && yield(currentTime, &k.CurrentTime)
	}
}

// declareKPI gives each part a measure: the one that its formula names, or a hidden one.
func (b *Binder) declareKPI(k *olap.KPI) {
	if b.kpis == nil {
		b.kpis = map[[2]string]model.Member{}
	}
	for part, formula := range kpiParts(k) {
		if *formula == "" || part == currentTime {
			continue
		}
		x, measure := parseExpr(*formula), model.Member{}
		if name, ok := x.(*mdxparse.Name); ok && len(name.Segments) == 2 && strings.EqualFold(name.Segments[0].Text, "Measures") {
			measure = b.measure(name.Last())
		}
		if measure.IsNull() {
			m := b.declareMember(&mdxparse.MemberDef{Name: named(k.Name + " " + part), Hidden: true, Formula: x}, eval.CubeScope)
			measure, m.ofKPI = m.Member, true
		}
		b.kpis[[2]string{strings.ToLower(k.Name), part}] = measure
	}
}

// KPIs describes the KPIs that bind, with the unique name of each part's member.
func (b *Binder) KPIs() (kpis []olap.KPI) {
	for _, kpi := range b.e.Cube.KPIs {
		err := fault.Try(func() {
			for part, formula := range kpiParts(&kpi) {
				if m := b.KPI(kpi.Name, part); !m.IsNull() {
					*formula = b.e.Reader.UniqueName(m)
				}
			}
		})
		if err == nil {
			kpis = append(kpis, kpi)
		}
	}
	return kpis
}
