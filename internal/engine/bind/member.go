package bind

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// memberDefinition is a calculated member as a plan has it.
type memberDefinition struct {
	Scope       eval.Scope // where it was defined, which SCOPE_ISOLATION does not change
	def         *syntax.MemberDef
	calculation *calcs.Calculation // its own, or the KPI that it is a part of
	member      space.Member
	rank        eval.Rank
	shared      eval.Shared[bound[memberFormulas]]
}

type memberFormulas struct {
	body       *eval.Node
	properties map[string]*eval.Node
}

func (d *memberDefinition) text() string { return syntax.Print(d.def.Formula) }

// member is a calculated member that a statement can name.
type member struct {
	*memberDefinition
	eval.Formula
	attempt
}

// declareMember makes a member that can be named. Its formula is bound on first use.
func (b *Binder) declareMember(owner *calcs.Calculation, def *syntax.MemberDef, scope eval.Scope) *member {
	defer func(was place) { b.place = was }(b.place)
	b.place = place{scope: scope, owner: owner}
	h, parent := b.parentOf(def.Name)
	c := &space.Calculated{
		Label: olap.Label{Name: def.Name.Last().Text, Hidden: def.Hidden}, Parent: parent, Local: scope != eval.CubeScope,
	}
	if c.Name == "" {
		fault.At(def.Name.Last().Span, olap.ErrSyntax, "a calculated member needs a name in brackets, not a key")
	}
	key := strings.ToLower(c.Name)
	if slices.ContainsFunc(b.byName[key], func(other *member) bool {
		return other.Scope == scope && other.Member.Hierarchy == h && other.Member.Up() == parent
	}) {
		fault.At(def.Name.Span, olap.ErrType, "%s is defined twice; rename or drop one", def.Name)
	}
	d := &memberDefinition{def: def, Scope: scope, calculation: owner, rank: eval.Rank{Scope: scope, Pass: b.passes}}
	if scope == eval.CubeScope {
		d.rank.Position = def.Pos().Start.Offset
	}
	for _, p := range def.Properties {
		switch strings.ToUpper(p.Name) {
		case "SOLVE_ORDER":
			d.rank.SolveOrder = b.constant(p.Value).Int()
		case "SCOPE_ISOLATION":
			d.rank.Scope = eval.CubeScope
		default:
			b.label(&c.Label, p)
		}
	}
	d.member = b.e.Declare(h, c)
	m := b.addMember(d)
	b.e.Define(&m.Formula)
	return m
}

// parentOf returns the hierarchy of a calculated member, and its parent or null.
func (b *Binder) parentOf(name *syntax.Name) (*space.Hierarchy, space.Member) {
	segments := b.withoutCube(name.Segments)
	if len(segments) == 1 {
		return b.e.Cube.Hierarchies[0], space.Member{}
	}
	o := b.resolve(segments[:len(segments)-1])
	b.observeName(name, 1, o)
	h := o.hierarchy()
	switch {
	case h == nil:
		fault.At(name.Span, olap.ErrType, "%s has several hierarchies; put the member in one, such as %s",
			o.Dimension.UniqueName, o.Dimension.Hierarchies[0].UniqueName)
	case o.Type == eval.Member && (h.IsMeasures() || o.Member.IsCalculated()):
		fault.At(name.Span, olap.ErrType, "%s cannot have a member under it", b.e.Reader.UniqueName(o.Member))
	}
	return h, o.Member
}

// label applies a property that says how a definition presents itself.
func (b *Binder) label(l *olap.Label, p *syntax.Property) {
	switch strings.ToUpper(p.Name) {
	case "CAPTION", "MEMBER_CAPTION":
		l.Caption = b.constant(p.Value).String()
	case "DESCRIPTION":
		l.Description = b.constant(p.Value).String()
	case "DISPLAY_FOLDER":
		l.Folder = b.constant(p.Value).String()
	case "VISIBLE":
		l.Hidden = !b.constant(p.Value).Bool()
	}
}

// constant computes a property that is the same for all cells.
func (b *Binder) constant(x syntax.Expr) (v scalar.Value) {
	value := b.at(place{scope: b.scope, reach: eval.InFormula, owner: b.owner}, x, eval.Scalar).Expr.(eval.ScalarExpr)
	fault.Pointing(x.Pos(), func() { b.e.Settle(func() { v = value(b.e) }) })
	return v
}

func (b *Binder) bindMember(m *member) {
	b.once(&m.attempt, m.Scope, func() string { return "the formula of " + b.e.Reader.UniqueName(m.Member) }, func() {
		formulas := bindShared(b, &m.attempt, &m.shared, func() memberFormulas { return b.formulasOf(m) })
		m.Body = formulas.body
		m.Properties = formulas.properties
	})
}

func (b *Binder) formulasOf(m *member) memberFormulas {
	defer b.e.Unwind(b.e.Deepen(termStack))
	at := b.placeIn(m.Scope, eval.InFormula)
	at.owner = m.calculation
	body := b.at(at, m.def.Formula, eval.Scalar)
	properties := map[string]*eval.Node{}
	for _, p := range m.def.Properties {
		if name := cellProperty(p.Name); name != "" {
			properties[name] = b.at(at, p.Value, eval.Scalar)
		} else if !declarative(p.Name) {
			properties[strings.ToUpper(p.Name)] = b.at(at, p.Value, eval.Scalar)
		}
	}
	if properties[eval.FormatString] == nil && m.Member.Hierarchy.IsMeasures() {
		if format := b.inheritedFormat(body); format != nil {
			properties[eval.FormatString] = format
		}
	}
	return memberFormulas{body, properties}
}

// cellProperty returns the cell property that a name sets, or "".
func cellProperty(name string) string {
	if name = strings.ToUpper(name); name == "FORMAT" {
		return eval.FormatString
	} else if eval.IsCellProperty(name) {
		return name
	}
	return ""
}

// declarative reports whether a property is no expression of the member's own.
func declarative(name string) bool {
	return slices.Contains([]string{"SOLVE_ORDER", "SCOPE_ISOLATION", "CAPTION", "MEMBER_CAPTION", "DESCRIPTION", "DISPLAY_FOLDER",
		"VISIBLE", "NON_EMPTY_BEHAVIOR", "ASSOCIATED_MEASURE_GROUP"}, strings.ToUpper(name))
}

// inheritedFormat returns the format of the measure that a formula takes its own from, or nil.
func (b *Binder) inheritedFormat(body *eval.Node) *eval.Node {
	if body.Func != nil && body.Func.Counts {
		return nil
	}
	sameUnit := b.e.Cube.Rules.FormatFollowsUnit
	for m := range body.Measures(sameUnit) {
		if m.Kind == space.MeasureTier {
			if format := m.Measure().Format; format != "" || !sameUnit {
				return eval.Literal(scalar.Text(format), format)
			}
		} else if format := b.e.FormulaOf(m).Properties[eval.FormatString]; format != nil {
			return format
		}
	}
	return nil
}

// Calculated lists the calculated members of a hierarchy that AllMembers shows.
func (b *Binder) Calculated(h *space.Hierarchy) []space.Member {
	return slices.DeleteFunc(b.AllCalculated(h), func(m space.Member) bool { return m.Calculated.Hidden && b.e.Cube.Rules.HiddenUnlisted })
}

// AllCalculated lists the calculated members of a hierarchy that bind, and that
// no later one replaces.
func (b *Binder) AllCalculated(h *space.Hierarchy) []space.Member {
	var members []space.Member
	for _, m := range b.members {
		b.e.Check()
		if m.Member.Hierarchy != h {
			continue
		}
		replaced := slices.ContainsFunc(b.byName[strings.ToLower(m.Member.Calculated.Name)], func(other *member) bool {
			return other.Scope > m.Scope && other.Member.Hierarchy == h && other.Member.Up() == m.Member.Up()
		})
		if !replaced && fault.Try(m.Bind) == nil {
			members = append(members, m.Member)
		}
	}
	return members
}

// UniqueName returns the unique name that a definition of a member gives it, less any All member.
func (b *Binder) UniqueName(name *syntax.Name) string {
	defer func(was place) { b.place = was }(b.place)
	b.place = place{scope: eval.SessionScope}
	h, parent := b.parentOf(name)
	prefix := h.UniqueName
	if !parent.IsNull() && parent != h.Top() {
		prefix = b.e.Reader.UniqueName(parent)
	}
	return prefix + "." + syntax.Quote(name.Last().Text)
}
