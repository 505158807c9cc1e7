package funcs

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
)

func currentDateMember(a *eval.Args) eval.MemberExpr {
	hierarchy := a.Hierarchy(0)
	layout := a.Text(1)
	nearest := map[string]int{"BEFORE": -1, "AFTER": 1}[a.Flag(2)]
	return func(e *eval.Eval) space.Member {
		h := hierarchy(e)
		text := today(e, layout(e))
		x, _ := mdxparse.ParseExpr(text)
		name, ok := x.(*syntax.Name)
		if !ok {
			fault.Raise("the format of CurrentDateMember gives %q, which is no member's name", text)
		}
		path := slices.DeleteFunc(slices.Clone(name.Segments), func(s syntax.Segment) bool {
			return strings.EqualFold(s.Text, h.Name) || strings.EqualFold(s.Text, h.Dimension.Name) ||
				h.HasAll && strings.EqualFold(s.Text, h.Stored.AllName)
		})
		if len(path) == 0 {
			return space.Member{}
		}
		if exact := a.Guard(e).Found(nearestBelow(e, h.Top(), path, 0), h); !exact.IsNull() || nearest == 0 {
			return exact
		}
		return nearestBelow(e, h.Top(), path, nearest)
	}
}

// nearestBelow follows a path of names down from m. Where a name is missing it
// takes the nearest member in a direction, or with 0 gives up.
func nearestBelow(e *eval.Eval, m space.Member, path []syntax.Segment, direction int) space.Member {
	if len(path) == 0 {
		return m
	}
	children := m.Children().AppendTo(e, nil)
	if direction < 0 {
		slices.Reverse(children)
	}
	for _, child := range children {
		switch order := e.Comparer.Sort(numberOrText(e.Reader.Name(child)), numberOrText(path[0].Text)); {
		case order == 0:
			if found := nearestBelow(e, child, path[1:], direction); !found.IsNull() {
				return found
			}
		case order*direction > 0:
			for range path[1:] {
				child = end(child.Children(), direction < 0)
			}
			return child
		}
	}
	return space.Member{}
}

func numberOrText(name string) scalar.Value {
	if v, ok := scalar.ParseNumber(name); ok {
		return v
	}
	return scalar.Text(name)
}
