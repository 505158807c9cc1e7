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

// Problem is a calculation of a cube that does not bind.
type Problem struct {
	Calculation *calcs.Calculation
	Err         *olap.Error
}

// Load defines a cube's own calculations. A member, a set or a KPI that does not
// bind is left out. An assignment or a default member that does not bind fails
// the statement, since the numbers would be wrong without it.
func (b *Binder) Load(list []*calcs.Calculation) {
	b.load(list, false, func(p Problem) {
		if p.Calculation.Kind == calcs.Assignment || p.Calculation.Kind == calcs.DefaultMember {
			elsewhere(func() string { return "the cube's definition" }, func() { fault.Throw(p.Err) })
		}
	})
}

// Check is Load that binds everything, and lists what fails. If it is strict, so
// does a region or a default member that names a member which is gone.
func (b *Binder) Check(list []*calcs.Calculation, strict bool) (problems []Problem) {
	report := func(p Problem) { problems = append(problems, p) }
	b.load(list, strict, report)
	for _, m := range b.members {
		if m.calculation.Kind != calcs.KPI {
			guard(m.calculation, report, m.Bind)
		}
	}
	for _, set := range b.setOrder {
		guard(set.calculation, report, func() { b.bindSet(set) })
	}
	for _, k := range b.kpis {
		guard(k.calculation, report, func() {
			for _, part := range k.calculation.Parts {
				b.kpiPart(k, part.Name)
			}
		})
	}
	return problems
}

func guard(c *calcs.Calculation, report func(Problem), f func()) {
	if err := fault.Try(f); err != nil {
		report(Problem{c, err})
	}
}

func (b *Binder) load(list []*calcs.Calculation, strict bool, report func(Problem)) {
	var assignments []assignment
	var defaults []*calcs.Calculation
	for _, c := range list {
		switch {
		case c.Err != nil:
			report(Problem{c, c.Err})
		case c.Kind == calcs.DefaultMember:
			b.Foresee(c.Parts[0].Formula)
			defaults = append(defaults, c)
		default:
			guard(c, report, func() { assignments = append(assignments, b.declare(c, eval.CubeScope)...) })
		}
	}
	if m := b.measure(syntax.Segment{Text: b.e.Cube.DefaultMeasure}); !m.IsNull() {
		b.e.SetDefault(m)
	} else if len(b.e.Cube.Measures) == 0 {
		for _, m := range b.Calculated(b.e.Cube.Hierarchies[0]) {
			b.e.SetDefault(m)
			break
		}
	}
	for _, c := range defaults {
		guard(c, report, func() { b.setDefault(c, strict) })
	}
	for _, a := range assignments {
		guard(a.calculation, report, func() { b.assign(a, strict) })
	}
}

func (b *Binder) setDefault(c *calcs.Calculation, strict bool) {
	h := b.e.Cube.Hierarchy(olap.HierarchyID(c.Index))
	elsewhere(func() string { return "the default member of " + h.UniqueName }, func() {
		var m space.Member
		at := place{ignoreMissing: !strict, reach: eval.InRegion, owner: c}
		member := b.at(at, c.Parts[0].Formula, eval.Member).Expr.(eval.MemberExpr)
		b.e.Settle(func() { m = member(b.e) })
		switch {
		case m.IsNull():
			b.e.Warn("the default member of %s is not there, so %s stands in for it",
				h.UniqueName, b.e.Reader.UniqueName(b.e.CurrentTuple()[h.Index]))
		case m.Hierarchy != h:
			fault.At(olap.Span{}, olap.ErrType, "%s is a member of another hierarchy", b.e.Reader.UniqueName(m))
		default:
			b.e.SetDefault(m)
		}
	})
}

// kpi is a KPI of the cube, with a measure for each of its values.
type kpi struct {
	calculation *calcs.Calculation
	measures    map[string]space.Member // by part
	currentTime *eval.Node              // once it is bound
}

// declareKPI gives each part a measure: the one that its formula names, or a hidden one.
func (b *Binder) declareKPI(c *calcs.Calculation) {
	k := &kpi{calculation: c, measures: map[string]space.Member{}}
	for _, part := range c.Parts {
		if part.Name == calcs.CurrentTime {
			continue
		}
		name, ok := part.Formula.(*syntax.Name)
		if ok && len(name.Segments) == 2 && strings.EqualFold(name.Segments[0].Text, "Measures") {
			if measure := b.measure(name.Last()); !measure.IsNull() {
				k.measures[part.Name] = measure
				b.observe(c, calcs.Use{Object: b.ObjectOf(measure), Name: name, Segments: len(name.Segments)})
				continue
			}
		}
		def := &syntax.MemberDef{Name: calcs.Named(c.Name + " " + part.Name), Hidden: true, Formula: part.Formula}
		k.measures[part.Name] = b.declareMember(c, def, eval.CubeScope).Member
	}
	b.kpis = append(b.kpis, k)
}

// KPI returns the member that computes a part of a KPI, or null if it has no such part.
func (b *Binder) KPI(name, part string) space.Member {
	var names []string
	for _, k := range b.kpis {
		if strings.EqualFold(k.calculation.Name, name) {
			b.observe(b.owner, calcs.Use{Object: calcs.Object{Kind: calcs.CalculatedObject, Calculation: k.calculation}})
			return b.kpiPart(k, part)
		}
		names = append(names, k.calculation.Name)
	}
	unknown(olap.Span{}, "there is no KPI "+syntax.QuoteString(name), name, slices.Values(names), syntax.QuoteString)
	return space.Member{}
}

func (b *Binder) kpiPart(k *kpi, part string) (m space.Member) {
	c := k.calculation
	if last := len(c.Parts) - 1; part == calcs.CurrentTime && last >= 0 && c.Parts[last].Name == part {
		b.keepPrivate()
		if k.currentTime == nil {
			at := place{scope: eval.QueryScope, reach: eval.InFormula, owner: c}
			elsewhere(func() string { return "the KPI " + syntax.Quote(c.Name) }, func() {
				k.currentTime = b.at(at, c.Parts[last].Formula, eval.Member).Single("KPICurrentTimeMember")
			})
		}
		return k.currentTime.Expr.(eval.MemberExpr)(b.e)
	}
	m = k.measures[part]
	if m.IsCalculated() {
		b.mentionMember(m)
	}
	return m
}

// KPIs describes the KPIs that bind, with the unique name of each part's member.
func (b *Binder) KPIs() (described []olap.KPI) {
	for _, k := range b.kpis {
		own := b.e.Cube.KPIs[k.calculation.Index]
		err := fault.Try(func() {
			for _, part := range k.calculation.Parts {
				if m := b.kpiPart(k, part.Name); !m.IsNull() {
					*calcs.KPIFormula(&own, part.Name) = b.e.Reader.UniqueName(m)
				}
			}
		})
		if err == nil {
			described = append(described, own)
		}
	}
	return described
}
