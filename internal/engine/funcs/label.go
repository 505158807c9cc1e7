package funcs

import (
	"cmp"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

func labels() []*eval.Func {
	typed := func(read func(*space.Reader, space.Member) olap.Value) func(*eval.Args) eval.ScalarExpr {
		return memberValue(func(e *eval.Eval, m space.Member) scalar.Value { return scalar.Of(read(e.Reader, m)) })
	}
	all := []*eval.Func{
		method("Name", "member", memberName((*space.Reader).Name, false), doc("Gives a member's name.", "[Geo].[Rome].Name", "Rome")),
		method("Caption", "member", memberName((*space.Reader).Caption, false),
			doc("Gives what a member shows as.", "[Geo].[Rome].Caption", "Rome")),
		method("UniqueName", "member", memberName((*space.Reader).UniqueName, true),
			doc("Gives the MDX that names a member.", "[Geo].[Rome].UniqueName", "[Geo].[Italy].[Rome]")),
		method("MemberValue", "member", typed((*space.Reader).Value),
			doc("Gives the value that a member stands for, in its own type. A day's is a date.", "[Time].[2024].MemberValue + 1", "2025")),
		method("OrderKey", "member", typed((*space.Reader).Key),
			doc("Gives a member's key, to sort by.", "[Time].[2024].OrderKey", "2024")),
		method("Properties", "member name TYPED?", property, quotes,
			doc("Gives a property of a member, in its own type. An attribute that follows from the member's is one too: "+
				"its name, or with TYPED its key.",
				`[Geo].[Rome].Properties("Code")`, "ROM")),
	}
	for _, part := range []struct {
		name, about, level, others string
		read                       func(olap.Label, string) string
	}{
		{"Name", "Gives the name of a ", "City", "Geo", func(l olap.Label, _ string) string { return l.Name }},
		{"Caption", "Gives the caption of a ", "City", "Geo", func(l olap.Label, _ string) string { return cmp.Or(l.Caption, l.Name) }},
		{"UniqueName", "Gives the MDX that names a ", "[Geo].[City]", "[Geo]", func(_ olap.Label, unique string) string { return unique }},
	} {
		all = append(all,
			method(part.name, "level", levelLabel(func(l *space.Level) scalar.Value {
				return scalar.Text(part.read(l.Label, l.UniqueName))
			}),
				doc(part.about+"level.", "[Geo].[City]."+part.name, part.level)),
			method(part.name, "hierarchy", func(a *eval.Args) eval.ScalarExpr {
				hierarchy := a.Hierarchy(0)
				return func(e *eval.Eval) scalar.Value {
					h := hierarchy(e)
					return scalar.Text(part.read(h.Label, h.UniqueName))
				}
			}, doc(part.about+"hierarchy.", "[Geo].[City].Hierarchy."+part.name, part.others)),
			method(part.name, "dimension", func(a *eval.Args) eval.ScalarExpr {
				dimension := a.Dimension(0)
				return func(e *eval.Eval) scalar.Value {
					d := dimension(e)
					return scalar.Text(part.read(d.Label, d.UniqueName))
				}
			}, doc(part.about+"dimension.", "[Geo]."+part.name, part.others)))
	}
	return all
}

func levelLabel(read func(*space.Level) scalar.Value) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		level := a.Level(0)
		return func(e *eval.Eval) scalar.Value {
			if l := level(e); l != nil {
				return read(l)
			}
			return scalar.Empty()
		}
	}
}

// memberValue compiles something of the first argument. For the null member it is empty.
func memberValue(read func(*eval.Eval, space.Member) scalar.Value) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		member := a.Member(0)
		return func(e *eval.Eval) scalar.Value {
			if m := member(e); !m.IsNull() {
				return read(e, m)
			}
			return scalar.Empty()
		}
	}
}

func memberName(read func(*space.Reader, space.Member) string, unique bool) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		member := a.Member(0)
		ofNull := scalar.Empty()
		if !a.Eval.Cube.Rules.NamelessNull {
			ofNull = scalar.Text("#null")
			if unique && a.Shape(0) != nil {
				ofNull = scalar.Text(a.Shape(0)[0].UniqueName + ".[#null]")
			}
		}
		return func(e *eval.Eval) scalar.Value {
			if m := member(e); !m.IsNull() {
				return scalar.Text(read(e.Reader, m))
			}
			return ofNull
		}
	}
}

func property(a *eval.Args) eval.ScalarExpr {
	name := a.Text(1)
	if a.Nodes[1].Constant {
		a.Eval.Host.Expect(name(a.Eval))
	}
	return memberValue(func(e *eval.Eval, m space.Member) scalar.Value {
		wanted := name(e)
		if m.IsCalculated() {
			if v, ok := e.FormulaProperty(m, strings.ToUpper(wanted)); ok {
				return v
			}
		}
		a.Guard(e).Property(m, wanted)
		v, ok := e.Reader.Property(m, wanted)
		if v.IsEmpty() {
			e.RequireProperty(m, wanted)
		}
		if ok {
			return scalar.Of(v)
		}
		switch related := e.AttributeOf(m, wanted); {
		case !related.IsNull() && a.Flagged("TYPED"):
			return scalar.Of(e.Reader.Key(related))
		case !related.IsNull():
			return scalar.Text(e.Reader.Name(related))
		}
		a.Guard(e).NoProperty(m, wanted)
		if _, known := m.Hierarchy.Dimension.HasProperty(wanted); !known || !e.Cube.Rules.AbsentIsEmpty {
			fault.Raise("%s has no property %q", e.Reader.UniqueName(m), wanted)
		}
		return scalar.Empty()
	})(a)
}
