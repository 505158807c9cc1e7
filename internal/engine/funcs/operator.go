package funcs

import (
	"math"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

func arithmetic() []*eval.Func {
	return []*eval.Func{
		pairwise("+", plus, adds(1), empty(eval.WhenAll()),
			doc("Adds numbers or joins texts. An empty operand is left out.", "1 + NULL", "1")),
		pairwise("-", always(scalar.Subtract), adds(-1), empty(eval.WhenAll()),
			doc("Subtracts. An empty operand is left out.", "NULL - 2", "-2")),
		pairwise("*", always(scalar.Multiply), sparse.Multiplication, empty(eval.WhenAny(0, 1)),
			doc("Multiplies. The result is empty if either operand is.", "[Units] * 1.5", "150")),
		pairwise("/", quotient, sparse.Division, empty(eval.WhenAny(0)),
			doc("Divides. Dividing by zero or by an empty value gives infinity; see Divide.", "[Revenue] / [Units]", "2")),
		infix("^", "a b", binary(pure(power)), elementwise, empty(eval.WhenAny(0)), doc("Raises to a power.", "2 ^ 10", "1024")),
		infix("||", "a b", binary(concatenate), elementwise, doc("Joins two values as text.", `"Q" || 1`, "Q1")),
		form(eval.Prefix, "-", "a", unary(scalar.Negate), elementwise, empty(eval.WhenAll()), spells, doc("Negates.", "-[Units]", "-100")),
		form(eval.Prefix, "+", "a", unary(scalar.Value.Number), elementwise, empty(eval.WhenAll()),
			doc("Returns the number.", "+[Units]", "100")),
		call("Divide", "a b otherwise?", safeQuotient, operates(safeQuotients), empty(eval.WhenAny(0)),
			doc("Divides, and gives an empty value or another result where the divisor is zero or empty.", "Divide(1, 0, -1)", "-1")),
	}
}

// pairFunc is a function of two values, neither of them pending.
type pairFunc func(e *eval.Eval, x, y scalar.Value) scalar.Value

// kernel makes of a function an operator for columns, which has quicker loops for the usual values.
type kernel func(func(x, y scalar.Value) scalar.Value) sparse.Op

// pairwise declares an operator of two values, for cells and for blocks.
func pairwise(name string, compile func(*eval.Args) pairFunc, quick kernel, traits ...trait) *eval.Func {
	f := infix(name, "a b", func(a *eval.Args) eval.ScalarExpr { return binary(compile(a))(a) }, traits...)
	f.Operator = func(a *eval.Args) eval.Operator { return combining(a, compile(a), quick) }
	return f
}

func combining(a *eval.Args, f pairFunc, quick kernel) eval.Operator {
	return func(b *eval.Block) *sparse.Column {
		e := b.Eval()
		op := quick(func(x, y scalar.Value) scalar.Value { return f(e, x, y) })
		operands := b.Operands(a.Nodes[:2]...)
		return b.Combine(op, operands[0], operands[1])
	}
}

func adds(sign int64) kernel {
	return func(f func(x, y scalar.Value) scalar.Value) sparse.Op { return sparse.Addition(f, sign) }
}

func pure(f func(x, y scalar.Value) scalar.Value) pairFunc {
	return func(_ *eval.Eval, x, y scalar.Value) scalar.Value { return f(x, y) }
}

func always(f func(x, y scalar.Value) scalar.Value) func(*eval.Args) pairFunc {
	return func(*eval.Args) pairFunc { return pure(f) }
}

func unary(op func(scalar.Value) scalar.Value) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		x := a.Scalar(0)
		return func(e *eval.Eval) scalar.Value { return op(x(e)) }
	}
}

func binary(op pairFunc) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		left := a.Scalar(0)
		right := a.Scalar(1)
		return func(e *eval.Eval) scalar.Value {
			x := left(e)
			y := right(e)
			if x.IsPending() || y.IsPending() {
				return scalar.Pending()
			}
			return op(e, x, y)
		}
	}
}

func plus(a *eval.Args) pairFunc {
	quoted := func(i int) bool {
		n := a.Nodes[i]
		return n.Func != nil && n.Func.Quotes && !n.Flagged("TYPED")
	}
	quotesLeft := quoted(0)
	quotesRight := quoted(1)
	return func(e *eval.Eval, x, y scalar.Value) scalar.Value {
		textLeft := x.Kind() == scalar.KindText
		textRight := y.Kind() == scalar.KindText
		if textLeft && (textRight || quotesRight) || textRight && quotesLeft {
			return concatenate(e, x, y)
		}
		return scalar.Add(x, y)
	}
}

func quotient(a *eval.Args) pairFunc {
	if a.Eval.Cube.Rules.EmptyIsZero {
		return pure(scalar.Divide)
	}
	return func(_ *eval.Eval, x, y scalar.Value) scalar.Value {
		if y.IsEmpty() && !x.IsEmpty() {
			return scalar.Float(math.Inf(1))
		}
		return scalar.Divide(x, y)
	}
}

func safeQuotient(a *eval.Args) eval.ScalarExpr { return binary(divideOr(a))(a) }

func safeQuotients(a *eval.Args) eval.Operator {
	if a.Has(2) && (!a.Nodes[2].Constant || a.Scalar(2)(a.Eval).Kind() == scalar.KindText) {
		return nil
	}
	return combining(a, divideOr(a), sparse.Division)
}

func divideOr(a *eval.Args) pairFunc {
	otherwise := a.ScalarOr(2, scalar.Empty())
	return func(e *eval.Eval, x, y scalar.Value) scalar.Value {
		if !x.IsEmpty() && y.Float() == 0 {
			return otherwise(e)
		}
		return scalar.Divide(x, y)
	}
}

func power(x, y scalar.Value) scalar.Value {
	if x.IsEmpty() {
		return x
	}
	return scalar.Float(math.Pow(x.Float(), y.Float()))
}

func concatenate(e *eval.Eval, x, y scalar.Value) scalar.Value {
	left := x.String()
	right := y.String()
	e.AdmitText(int64(len(left) + len(right)))
	return scalar.Text(left + right)
}

func comparisons() []*eval.Func {
	return []*eval.Func{
		comparison("=", equality(true),
			doc("Tests whether two values are equal. To compare members, use IS.", "[Units] = 100", "true")),
		comparison("<>", equality(false),
			doc("Tests whether two values differ.", "1 <> 2", "true")),
		comparison("<", ordering(func(c int) bool { return c < 0 }),
			doc("Tests whether a is less than b.", `"a" < "b"`, "true")),
		comparison("<=", ordering(func(c int) bool { return c <= 0 }),
			doc("Tests whether a is at most b.", "2 <= 2", "true")),
		comparison(">", ordering(func(c int) bool { return c > 0 }),
			doc("Tests whether a is more than b.", "2 > 2", "false")),
		comparison(">=", ordering(func(c int) bool { return c >= 0 }),
			doc("Tests whether a is at least b.", "3 >= 2", "true")),
		infix("MATCHES", "text pattern", matches(true), elementwise,
			doc("Tests whether a regular expression, in RE2 syntax, matches the whole text.", `"Paris" MATCHES "(?i)p.*"`, "true")),
		infix("NOT MATCHES", "text pattern", matches(false), elementwise,
			doc("The opposite of MATCHES.", `"Paris" NOT MATCHES "P"`, "true")),
	}
}

// comparison declares one. With a constant on its right, it comes out the same for every empty value.
func comparison(name string, compile func(*eval.Args) pairFunc, documented trait) *eval.Func {
	f := pairwise(name, compile, sparse.Comparison, documented)
	f.Requires = func(e *eval.Eval, args []*eval.Node, truth bool) *eval.Node {
		if args[1].Constant && compile(nil)(e, scalar.Empty(), args[1].Expr.(eval.ScalarExpr)(e)).Bool() != truth {
			return args[0]
		}
		return nil
	}
	return f
}

func equality(want bool) func(*eval.Args) pairFunc {
	return func(*eval.Args) pairFunc {
		return func(e *eval.Eval, x, y scalar.Value) scalar.Value {
			equal, ok := e.Comparer.Equal(x, y)
			return scalar.Bool(ok && equal == want)
		}
	}
}

func ordering(holds func(int) bool) func(*eval.Args) pairFunc {
	return func(*eval.Args) pairFunc {
		return func(e *eval.Eval, x, y scalar.Value) scalar.Value {
			order, ok := e.Comparer.Compare(x, y)
			return scalar.Bool(ok && holds(order))
		}
	}
}

func matches(want bool) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		var latest atomic.Pointer[regexp.Regexp]
		return binary(func(e *eval.Eval, text, pattern scalar.Value) scalar.Value {
			compiled := latest.Load()
			if compiled == nil || compiled.String() != pattern.String() {
				next, err := regexp.Compile(pattern.String())
				if err != nil {
					fault.Raise("the pattern of MATCHES is not valid: %v", err)
				}
				next.Longest()
				compiled = next
				latest.Store(next)
			}
			const long = 1 << 16 // matching takes the text's length times the pattern's
			var at []int
			if s := text.String(); len(s)*pattern.Bytes() < long {
				at = compiled.FindStringIndex(s)
			} else {
				at = compiled.FindReaderIndex(checkedReader{e.Watcher, strings.NewReader(s)})
			}
			return scalar.Bool((at != nil && at[1]-at[0] == len(text.String())) == want)
		})(a)
	}
}

// checkedReader lets a long match be cancelled.
type checkedReader struct {
	*fault.Watcher
	text *strings.Reader
}

func (r checkedReader) ReadRune() (rune, int, error) {
	r.Check()
	return r.text.ReadRune()
}

func logic() []*eval.Func {
	xor := func(x, y scalar.Value) scalar.Value { return scalar.Bool(x.Bool() != y.Bool()) }
	return []*eval.Func{
		infix("AND", "a b", shortCircuit(false), operates(shortCircuits(false)), decidedBy(false),
			doc("Tests whether both hold. It skips b if a does not.", "1 < 2 AND 2 < 1", "false")),
		infix("OR", "a b", shortCircuit(true), operates(shortCircuits(true)), decidedBy(true),
			doc("Tests whether either holds. It skips b if a does.", "1 < 2 OR 2 < 1", "true")),
		infix("XOR", "a b", binary(pure(xor)), elementwise, doc("Tests whether exactly one holds.", "1 < 2 XOR 2 < 3", "false")),
		form(eval.Prefix, "NOT", "a", test(func(v scalar.Value) bool { return !v.Bool() }), operates(negation), negates,
			doc("Tests whether a does not hold.", "NOT 1 = 2", "true")),
		form(eval.Postfix, "IS EMPTY", "value", test(scalar.Value.IsEmpty), operates(emptiness), testsEmpty,
			doc("The same as IsEmpty.", "([Geo].[Oslo], [Units]) IS EMPTY", "true")),
		call("IsEmpty", "value", test(scalar.Value.IsEmpty), operates(emptiness), testsEmpty,
			doc("Tests whether a value is empty. Zero is not.", "IsEmpty(0)", "false")),
	}
}

// decidedBy marks an operator that has a truth if either operand does. To have the other, its first must.
func decidedBy(decisive bool) trait {
	return func(f *eval.Func) {
		f.Requires = func(e *eval.Eval, args []*eval.Node, truth bool) *eval.Node {
			if truth == decisive {
				return nil
			}
			return args[0].Requires(e, truth)
		}
	}
}

func negates(f *eval.Func) {
	f.Requires = func(e *eval.Eval, args []*eval.Node, truth bool) *eval.Node { return args[0].Requires(e, !truth) }
}

func testsEmpty(f *eval.Func) {
	f.Requires = func(_ *eval.Eval, args []*eval.Node, truth bool) *eval.Node {
		if truth {
			return nil
		}
		return args[0]
	}
}

func negation(a *eval.Args) eval.Operator {
	not := sparse.Logic(func(x, _ bool) bool { return !x })
	return func(b *eval.Block) *sparse.Column { return b.Apply(not, b.Truths(b.Value(a.Nodes[0]))) }
}

func emptiness(a *eval.Args) eval.Operator {
	return func(b *eval.Block) *sparse.Column { return b.Apply(sparse.Test(true), b.Value(a.Nodes[0])) }
}

func test(holds func(scalar.Value) bool) func(*eval.Args) eval.ScalarExpr {
	return unary(func(v scalar.Value) scalar.Value {
		if v.IsPending() {
			return v
		}
		return scalar.Bool(holds(v))
	})
}

// shortCircuit compiles the operator that one operand of a given truth decides.
func shortCircuit(decisive bool) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		left := condition(a, 0, 1)
		right := test(scalar.Value.Bool)(&eval.Args{Nodes: a.Nodes[1:]})
		return func(e *eval.Eval) scalar.Value {
			if holds, known := left(e); !known {
				return scalar.Pending()
			} else if holds == decisive {
				return scalar.Bool(decisive)
			}
			return right(e)
		}
	}
}

func shortCircuits(decisive bool) func(*eval.Args) eval.Operator {
	either := sparse.Logic(func(x, y bool) bool { return x == decisive && x || x != decisive && y })
	return func(a *eval.Args) eval.Operator {
		right := func(b *eval.Block) *sparse.Column { return b.Truths(b.Value(a.Nodes[1])) }
		return func(b *eval.Block) *sparse.Column {
			left := conditions(b, a, 1)
			return b.Combine(either, left, b.Guarded(left, !decisive, right))
		}
	}
}

func identities() []*eval.Func {
	sameTuple := func(x, y space.Tuple) bool {
		return len(x) == len(y) && !slices.ContainsFunc(x, func(m space.Member) bool {
			return !slices.ContainsFunc(y, func(other space.Member) bool { return sameMember(m, other) })
		})
	}
	return []*eval.Func{
		infix("IS", "member1 member2", identity((*eval.Args).Member, sameMember), takesSeveral(comparesWithNull),
			doc("Tests whether two members are the same. Either may be NULL.", "[Geo].[Oslo].NextMember IS NULL", "true")),
		infix("IS", "tuple1 tuple2", identity((*eval.Args).Tuple, sameTuple),
			doc("Tests whether two tuples have the same members.",
				"([Geo].[Oslo], [Product].[Tea]) IS ([Product].[Tea], [Geo].[Oslo])", "true")),
		infix("IS", "level1 level2", identity((*eval.Args).Level, same[*space.Level]),
			doc("Tests whether two levels are the same.", "[Geo].[Oslo].Level IS [Geo].[City]", "true")),
		infix("IS", "hierarchy1 hierarchy2", identity((*eval.Args).Hierarchy, same[*space.Hierarchy]),
			doc("Tests whether two hierarchies are the same.", "[Geo].[Oslo].Hierarchy IS [Time]", "false")),
		infix("IS", "dimension1 dimension2", identity((*eval.Args).Dimension, same[*space.Dimension]),
			doc("Tests whether two dimensions are the same.", "[Geo].[Oslo].Dimension IS [Geo]", "true")),
		infix("IS", "value NULL", test(scalar.Value.IsEmpty), operates(emptiness), testsEmpty,
			doc("Tests whether a computed value is empty.", "(1 * NULL) IS NULL", "true")),
		infix("IN", "tuple set", membership(true), light,
			doc("Tests whether a set has a member or a tuple.", "[Geo].[Rome] IN [Geo].[Italy].Children", "true")),
		infix("NOT IN", "tuple set", membership(false), light,
			doc("The opposite of IN.", "[Geo].[Rome] NOT IN [Geo].[Italy].Children", "false")),
	}
}

func comparesWithNull(a *eval.Args) bool {
	return slices.ContainsFunc(a.Nodes, func(n *eval.Node) bool {
		m, constant := n.ConstantMember()
		return constant && m.IsNull()
	})
}

func same[T comparable](x, y T) bool    { return x == y }
func sameMember(x, y space.Member) bool { return x.Base() == y.Base() }

func identity[T any, E ~func(*eval.Eval) T](arg func(*eval.Args, int) E, equal func(x, y T) bool) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		left := arg(a, 0)
		right := arg(a, 1)
		return func(e *eval.Eval) scalar.Value { return scalar.Bool(equal(left(e), right(e))) }
	}
}

func membership(want bool) func(*eval.Args) eval.ScalarExpr {
	return func(a *eval.Args) eval.ScalarExpr {
		tuple := a.Tuple(0)
		find := finder(a, 1)
		return func(e *eval.Eval) scalar.Value {
			_, found := find(e, tuple(e))
			return scalar.Bool(found == want)
		}
	}
}

// finder compiles the search for a tuple's first position in a set, if it has one.
func finder(a *eval.Args, arg int) func(*eval.Eval, space.Tuple) (int, bool) {
	type indexed struct {
		set   space.Set
		index *space.Index
	}
	set, memo := a.Set(arg), &eval.Memo[indexed]{Size: func(x indexed) int { return 64 * x.set.Len() }}
	build := func(e *eval.Eval) indexed {
		s := set(e)
		if _, _, ok := s.AsRun(); ok {
			return indexed{set: s}
		}
		e.Step(s.Len())
		return indexed{s, space.IndexOf(e, s)}
	}
	return func(e *eval.Eval, t space.Tuple) (int, bool) {
		x := memo.Get(e, build)
		if len(t) != x.set.Arity() || t == nil {
			return 0, false
		}
		if tier, r, ok := x.set.AsRun(); ok {
			m := t[0].Base()
			return int(m.Ordinal - r.Lo), m.Tier == tier && r.Lo <= m.Ordinal && m.Ordinal < r.Hi
		}
		return x.index.Find(arranged(t, x.set.Hierarchies()))
	}
}

// arranged returns t with its members in the order of a shape, if it has those hierarchies.
func arranged(t space.Tuple, shape []*space.Hierarchy) space.Tuple {
	order := func(x, y space.Member) int {
		return slices.Index(shape, x.Hierarchy) - slices.Index(shape, y.Hierarchy)
	}
	if slices.IsSortedFunc(t, order) {
		return t
	}
	return slices.SortedFunc(slices.Values(t), order)
}
