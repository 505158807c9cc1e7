package eval

import "github.com/pivotkit/pivotkit/internal/engine/fault"

// Go ends the whole process when a stack passes 512 MiB. No limit on a statement
// keeps it below that, since a formula's height and its recursion multiply. So
// evaluation and binding estimate their stack as they go, on the high side.
const (
	maxStack = 384 << 20

	operatorStack = 224
	callStack     = 768
	loopStack     = 4 << 10 // of a function of sets
	formulaStack  = 2 << 10 // from a reference to the formula that it comes to

	// uncountedStack is the most that a value takes without calling Deepen.
	uncountedStack = loopStack
)

// Deepen accounts for more bytes of stack, and returns what to pass to [Eval.Unwind].
func (e *Eval) Deepen(bytes int) (was int) {
	if e.stack += bytes; int64(e.stack) > min(maxStack, e.MaxMemory) {
		e.tooDeep()
	}
	return e.stack - bytes
}

func (e *Eval) tooDeep() {
	e.Reserve(int64(e.stack))
	fault.Limit("the operators and calls in progress need more than the limit of %d MB of stack; "+
		"split up a long formula, or end its recursion sooner", maxStack>>20)
}

// Unwind undoes a [Eval.Deepen].
func (e *Eval) Unwind(was int) { e.stack = was }

// Inherit makes e go on from the depth that another evaluation has reached.
func (e *Eval) Inherit(caller *Eval) {
	e.depth = caller.depth
	e.stack = caller.stack
}

// Nest runs f, which binds or runs MDX that came from a text. It unwinds what f deepens.
func (e *Eval) Nest(f func()) {
	if e.nesting >= e.MaxRecursion {
		fault.Limit("texts of MDX run one another more than %d deep; look for one that names itself, or raise Max Recursion",
			e.MaxRecursion)
	}
	defer e.Unwind(e.Deepen(formulaStack))
	e.nesting++
	defer func() { e.nesting-- }()
	f()
}

// Stack returns the bytes that n's expression takes without accounting for them.
func (n *Node) Stack() int { return n.stack }

// countStack notes the stack that a call takes with its arguments. Where that has
// grown large, the call accounts for it.
func (n *Node) countStack(takesSet bool) {
	for _, arg := range n.Args {
		if arg != nil {
			n.stack = max(n.stack, arg.stack)
		}
	}
	f := n.Func
	chained := false
	if len(n.Args) > 0 && n.Args[0] != nil && n.Args[0].Func == f {
		chained = n.Is(Unites, Subtracts) // and so computed in one loop
	}
	switch {
	case takesSet && !chained:
		n.stack += loopStack
	case f.Role == Gathers:
		n.stack += callStack / 2
	case f.Syntax == Infix:
		n.stack += operatorStack
	default:
		n.stack += callStack
	}
	// What puts sets or members together may be passed over for its arguments, so its caller accounts for it.
	if n.stack < uncountedStack || n.Is(Gathers, Unites, Subtracts) {
		return
	}
	switch expr := n.Expr.(type) {
	case ScalarExpr:
		n.Expr = deepening(expr, n.stack)
	case MemberExpr:
		n.Expr = deepening(expr, n.stack)
	case TupleExpr:
		n.Expr = deepening(expr, n.stack)
	case SetExpr:
		n.Expr = deepening(expr, n.stack)
	case LevelExpr:
		n.Expr = deepening(expr, n.stack)
	case HierarchyExpr:
		n.Expr = deepening(expr, n.stack)
	case DimensionExpr:
		n.Expr = deepening(expr, n.stack)
	}
	n.stack = operatorStack
}

func deepening[E ~func(*Eval) T, T any](expr E, bytes int) E {
	return func(e *Eval) T {
		e.Check()
		was := e.Deepen(bytes)
		result := expr(e)
		e.Unwind(was)
		return result
	}
}
