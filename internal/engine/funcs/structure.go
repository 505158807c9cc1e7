package funcs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

func structure() []*eval.Func {
	return []*eval.Func{
		method("Level", "member", shownLevel, doc("Gives a member's level.", "[Geo].[Rome].Level", "[Geo].[City]")),
		method("Hierarchy", "member", hierarchyOfMember, doc("Gives a member's hierarchy.", "[Geo].[Rome].Hierarchy", "[Geo]")),
		method("Hierarchy", "level", hierarchyOfLevel, doc("Gives a level's hierarchy.", "[Geo].[City].Hierarchy", "[Geo]")),
		method("Dimension", "member", dimensionOf(hierarchyOfMember),
			doc("Gives a member's dimension.", "[Geo].[Rome].Dimension", "[Geo]")),
		method("Dimension", "level", dimensionOf(hierarchyOfLevel), doc("Gives a level's dimension.", "[Geo].[City].Dimension", "[Geo]")),
		method("Dimension", "hierarchy", dimensionOf(ownHierarchy), doc("Gives a hierarchy's dimension.", "[Geo].Dimension", "[Geo]")),
		method("Levels", "hierarchy index", levelAt,
			doc("Gives a hierarchy's level by its name or by its position. The first is at 0.", "[Geo].Levels(1)", "[Geo].[Country]")),
		method("Levels", "hierarchy", ownHierarchy, returns(eval.LevelList),
			doc("Gives a hierarchy's levels, to be counted.", "[Time].Levels.Count", "4")),
		call("Levels", "name", compiled[eval.LevelExpr](eval.Level), shapeless,
			doc("Gives the level that a text names.", `Levels("[Geo].[City]")`, "[Geo].[City]")),
		call("Dimensions", "index", hierarchyAt, shapeless,
			doc("Gives a hierarchy of the cube by its name or by its position. [Measures] is at 0.", "Dimensions(1)", "[Geo]")),
		call("Dimensions", "", func(*eval.Args) eval.HierarchyExpr { return measuresHierarchy }, returns(eval.HierarchyList),
			doc("Gives the cube's hierarchies, to be counted.", "Dimensions.Count", "5")),
		method("Count", "levels", levelCount, doc("Counts a hierarchy's levels, with the All level.", "[Geo].Levels.Count", "3")),
		method("Count", "dimensions", hierarchyCount, doc("Counts the cube's hierarchies, with [Measures].", "Dimensions.Count", "5")),
		method("Ordinal", "level", levelLabel(func(l *space.Level) scalar.Value { return scalar.Int(l.Number) }),
			doc("Gives a level's position. The first is at 0.", "[Geo].[City].Ordinal", "2")),
	}
}

func ownHierarchy(a *eval.Args) eval.HierarchyExpr { return a.Hierarchy(0) }

func levelCount(a *eval.Args) eval.ScalarExpr {
	hierarchy := a.Hierarchy(0)
	return func(e *eval.Eval) scalar.Value {
		h := hierarchy(e)
		a.Guard(e).Levels(h)
		return scalar.Int(len(h.Levels))
	}
}

func hierarchyCount(a *eval.Args) eval.ScalarExpr {
	return func(e *eval.Eval) scalar.Value {
		a.Guard(e).Hierarchies()
		return scalar.Int(len(e.Cube.Hierarchies))
	}
}

func levelOf(a *eval.Args) eval.LevelExpr {
	member := a.Member(0)
	return func(e *eval.Eval) *space.Level {
		if m := member(e); !m.IsNull() {
			return m.Level
		}
		return nil
	}
}

// shownLevel is levelOf, but where the null member has a name it also has the first level.
func shownLevel(a *eval.Args) eval.LevelExpr {
	level := levelOf(a)
	shape := a.Shape(0)
	if a.Eval.Cube.Rules.NamelessNull || shape == nil {
		return level
	}
	return func(e *eval.Eval) *space.Level { return cmp.Or(level(e), shape[0].Levels[0]) }
}

func hierarchyOfMember(a *eval.Args) eval.HierarchyExpr { return hierarchyOf(a, levelOf(a)) }
func hierarchyOfLevel(a *eval.Args) eval.HierarchyExpr  { return hierarchyOf(a, a.Level(0)) }

func hierarchyOf(a *eval.Args, level eval.LevelExpr) eval.HierarchyExpr {
	if shape := a.Shape(0); shape != nil {
		return func(*eval.Eval) *space.Hierarchy { return shape[0] }
	}
	return func(e *eval.Eval) *space.Hierarchy {
		l := level(e)
		if l == nil {
			fault.Raise("the null member has no hierarchy; test for it with IS NULL")
		}
		return l.Hierarchy
	}
}

func dimensionOf(compile func(*eval.Args) eval.HierarchyExpr) func(*eval.Args) eval.DimensionExpr {
	return func(a *eval.Args) eval.DimensionExpr {
		hierarchy := compile(a)
		return func(e *eval.Eval) *space.Dimension { return hierarchy(e).Dimension }
	}
}

func levelAt(a *eval.Args) eval.LevelExpr {
	hierarchy := a.Hierarchy(0)
	index := a.Scalar(1)
	return func(e *eval.Eval) *space.Level {
		h := hierarchy(e)
		v := index(e)
		i := slices.IndexFunc(h.Levels, func(l *space.Level) bool {
			if v.Kind() == scalar.KindText {
				return strings.EqualFold(l.Name, v.String()) || strings.EqualFold(l.UniqueName, v.String())
			}
			return l.Number == v.Int()
		})
		if i < 0 {
			a.Guard(e).Levels(h)
			fault.Raise("%s has no level %s; its levels are numbered from 0 to %d", h.UniqueName, v.String(), len(h.Levels)-1)
		}
		return h.Levels[i]
	}
}

func hierarchyAt(a *eval.Args) eval.HierarchyExpr {
	index := a.Scalar(0)
	named := compiled[eval.HierarchyExpr](eval.Hierarchy)(a)
	return func(e *eval.Eval) *space.Hierarchy {
		v := index(e)
		all := e.Cube.Hierarchies
		if v.Kind() == scalar.KindText {
			if i := slices.IndexFunc(all, func(h *space.Hierarchy) bool { return strings.EqualFold(h.Name, v.String()) }); i >= 0 {
				return all[i]
			}
			return named(e)
		}
		if v.Int() != 0 { // the measures are always first
			a.Guard(e).Hierarchies()
		}
		if v.Int() < 0 || v.Int() >= len(all) {
			fault.Raise("the cube has no hierarchy %d; they are numbered from 0 to %d", v.Int(), len(all)-1)
		}
		return all[v.Int()]
	}
}
