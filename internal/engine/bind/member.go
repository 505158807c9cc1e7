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

// member is a calculated member that a statement can name.
type member struct {
	eval.Formula
	Scope       eval.Scope // where it was defined, which SCOPE_ISOLATION does not change
	def         *syntax.MemberDef
	calculation *calcs.Calculation // its own, or the KPI that it is a part of
	attempt
}

// attempt lets a definition be bound once, and be named while that goes on.
type attempt struct {
	binding, bound bool
	err            *olap.Error
}

// once runs bind, or fails as it did before.
func (a *attempt) once(scope eval.Scope, what func() string, bind func()) {
	if !a.bound && !a.binding {
		a.binding = true
		a.err = fault.Try(func() {
			if scope == eval.QueryScope {
				bind()
			} else {
				elsewhere(what, bind)
			}
		})
		a.binding = false
		a.bound = true
	}
	if a.err != nil {
		fault.Throw(a.err)
	}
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
	m := &member{def: def, Scope: scope, calculation: owner}
	m.Rank = eval.Rank{Scope: scope, Pass: b.passes}
	if scope == eval.CubeScope {
		m.Position = def.Pos().Start.Offset
	}
	m.Text = func() string { return syntax.Print(def.Formula) }
	m.Bind = func() {
		m.once(scope, func() string { return "the formula of " + b.e.Reader.UniqueName(m.Member) }, func() { b.bindMember(m) })
	}
	for _, p := range def.Properties {
		switch strings.ToUpper(p.Name) {
		case "SOLVE_ORDER":
			m.SolveOrder = b.constant(p.Value).Int()
		case "SCOPE_ISOLATION":
			m.Rank.Scope = eval.CubeScope
		default:
			b.label(&c.Label, p)
		}
	}
	b.e.Define(h, c, &m.Formula)
	b.members = append(b.members, m)
	b.byName[key] = append(b.byName[key], m)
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
	defer b.e.Unwind(b.e.Deepen(termStack))
	at := b.placeIn(m.Scope, eval.InFormula)
	at.owner = m.calculation
	body := b.at(at, m.def.Formula, eval.Scalar)
	m.Properties = map[string]*eval.Node{}
	for _, p := range m.def.Properties {
		if name := cellProperty(p.Name); name != "" {
			m.Properties[name] = b.at(at, p.Value, eval.Scalar)
		} else if !declarative(p.Name) {
			m.Properties[strings.ToUpper(p.Name)] = b.at(at, p.Value, eval.Scalar)
		}
	}
	if m.Properties[eval.FormatString] == nil && m.Member.Hierarchy.IsMeasures() {
		if format := b.inheritedFormat(body); format != nil {
			m.Properties[eval.FormatString] = format
		}
	}
	m.Body = body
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
