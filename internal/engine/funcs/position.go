package funcs

import (
	"math"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

func positions() []*eval.Func {
	const cities = "[Geo].[City].Members"
	return []*eval.Func{
		call("Head", "set count?", head, light,
			doc("Gives the first tuples of a set, or the first one.", "Head("+cities+", 2)", "{Lyon, Paris}")),
		call("Tail", "set count?", tail, light, doc("Gives the last tuples of a set, or the last one.", "Tail("+cities+")", "{Oslo}")),
		call("Subset", "set start count?", subset, light,
			doc("Gives the tuples from a position on. The first is at 0.", "Subset("+cities+", 1, 2)", "{Paris, Milan}")),
		method("Item", "tuple index", tupleItem, shaped(itemShape),
			doc("Gives a tuple's member at a position. The first is at 0.", "([Geo].[Paris], [Product].[Tea]).Item(1)", "Tea")),
		method("Item", "set index more...", setItem, light,
			doc("Gives the tuple at a position, where the first is at 0, or the one whose members have these names.",
				cities+".Item(2)", "Milan")),
		method("Current", "set", current, light,
			doc("Gives the tuple that an iteration over a named set or an alias has reached.",
				"Filter("+cities+` AS c, c.Current.Name = "Rome")`, "{Rome}")),
		method("CurrentOrdinal", "set", currentOrdinal, light,
			doc("Gives the position that an iteration over a named set or an alias has reached.",
				"Filter("+cities+" AS c, c.CurrentOrdinal = 2)", "{Paris}")),
	}
}

// window returns a part of a set, which may be a crossjoin too large to write out.
func window(e *eval.Eval, s space.Set, lo, hi int) space.Set {
	e.AdmitSize(max(0, min(hi, s.Len())-max(lo, 0)), s.Arity())
	return s.Slice(e, lo, hi)
}

func head(a *eval.Args) eval.SetExpr {
	set := a.Lazy(0)
	count := a.Int(1, 1)
	return func(e *eval.Eval) space.Set { return window(e, set(e), 0, count(e)) }
}

func tail(a *eval.Args) eval.SetExpr {
	set := a.Lazy(0)
	count := a.Int(1, 1)
	return func(e *eval.Eval) space.Set {
		s := set(e)
		return window(e, s, s.Len()-max(0, count(e)), s.Len())
	}
}

func subset(a *eval.Args) eval.SetExpr {
	set := a.Lazy(0)
	start := a.Int(1, 0)
	count := a.Int(2, math.MaxInt32)
	return func(e *eval.Eval) space.Set {
		s := set(e)
		lo := start(e)
		if lo < 0 {
			return space.EmptySet(s.Hierarchies())
		}
		return window(e, s, lo, lo+count(e))
	}
}

func setItem(a *eval.Args) eval.TupleExpr {
	set := a.Lazy(0)
	keys := each(a, 1, a.Scalar)
	return func(e *eval.Eval) space.Tuple {
		s := set(e)
		first := keys[0](e)
		if first.Kind() != scalar.KindText && len(keys) == 1 {
			if i := first.Int(); i >= 0 && i < s.Len() && !first.IsPending() {
				return s.Tuple(i)
			}
			return nil
		}
		names := make([]string, len(keys))
		for k, key := range keys {
			names[k] = key(e).String()
		}
		return namedItem(e, e.Admit(s), names)
	}
}

func namedItem(e *eval.Eval, s space.Set, names []string) space.Tuple {
	if len(names) == 1 && strings.HasPrefix(names[0], "(") {
		var t space.Tuple
		e.Nest(func() {
			n := e.Host.Compile(names[0], eval.Tuple)
			e.Deepen(n.Stack())
			t = n.Expr.(eval.TupleExpr)(e)
		})
		if t == nil || len(t) != s.Arity() || !space.IndexOf(e, s).Has(arranged(t, s.Hierarchies())) {
			return nil
		}
		return arranged(t, s.Hierarchies())
	}
	if s.Len() > 0 && len(names) != s.Arity() {
		fault.Raise("Item needs a name for each hierarchy of %s, and has %d", space.DescribeShape(s.Hierarchies()), len(names))
	}
next:
	for i, t := range s.Tuples() {
		e.Step(1)
		for k, name := range names {
			if !strings.EqualFold(e.Reader.Name(t[k]), name) &&
				(!strings.HasPrefix(name, "[") || !strings.EqualFold(e.Reader.UniqueName(t[k]), name)) {
				continue next
			}
		}
		return s.Tuple(i)
	}
	return nil
}

func itemShape(a *eval.Args) []*space.Hierarchy {
	shape := a.Shape(0)
	if len(shape) == 1 {
		return shape
	} else if !a.Nodes[1].Constant {
		return nil
	}
	if i := a.Scalar(1)(a.Eval).Int(); i >= 0 && i < len(shape) {
		return shape[i].Shape()
	}
	return nil
}

func tupleItem(a *eval.Args) eval.MemberExpr {
	tuple := a.Tuple(0)
	index := a.Int(1, 0)
	return func(e *eval.Eval) space.Member {
		if t, i := tuple(e), index(e); i >= 0 && i < len(t) {
			return t[i]
		}
		return space.Member{}
	}
}

func cursorOf(a *eval.Args) *eval.Cursor {
	cursor := a.Nodes[0].Cursor
	if cursor == nil {
		a.Refuse("only a named set or an alias has a current tuple; write the set as (set AS name) where it is iterated, and use that name")
	}
	a.Eval.Host.Watch(cursor)
	return cursor
}

func current(a *eval.Args) eval.TupleExpr {
	cursor := cursorOf(a)
	return func(e *eval.Eval) space.Tuple {
		t, _ := cursor.At(e)
		return t
	}
}

func currentOrdinal(a *eval.Args) eval.ScalarExpr {
	cursor := cursorOf(a)
	return func(e *eval.Eval) scalar.Value {
		t, i := cursor.At(e)
		if t != nil && e.Cube.Rules.OrdinalFromOne {
			i++
		}
		return scalar.Int(i)
	}
}
