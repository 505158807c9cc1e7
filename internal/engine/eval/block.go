package eval

import (
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Block is the cells that differ from the current one only in the members of some axes. Each axis's
// first member is current meanwhile, so whatever goes by tiers alone is asked once for all the cells.
type Block struct {
	sparse.Subspace
	e *Eval
	// demand says which of the cells are needed. It is nil if that is not known.
	demand *demand
	// origin is the block that this one is a part of, with no axis moved since.
	origin *Block
}

// Operator computes a value for all the cells of a block. It may fail where no cell
// does, as by [Block.GiveUp], and the value is then computed cell by cell.
type Operator func(*Block) *sparse.Column

// blocking is the part of a [frame] that blocks have.
type blocking struct {
	operators  int        // those in progress
	entered    *entrance  // the innermost formula that is being computed for a block
	foreseeing bool       // see [Block.Foresee]
	surveyed   *positions // the innermost that are being visited, or nil
	enclosing  *enclosing // the innermost iteration that has many tuples, or nil
	guessing   bool       // the current cell may not be needed: see [Eval.RequireNeeded]
}

// errGivesUp never reaches a cell: the block that it comes to goes cell by cell.
var errGivesUp = errors.New("no operator")

func giveUp(why string) { fault.Throw(&olap.Error{Kind: errGivesUp, Message: why}) }

// GiveUp fails an operator, and says why for EXPLAIN.
func (b *Block) GiveUp(why string) { giveUp(why) }

// RequireNeeded comes before work that must not be done for a cell which nobody asks for:
// reading other cells, warning, or calling the application. IIf does not compute its other branch.
func (e *Eval) RequireNeeded() {
	if e.guessing {
		giveUp("it is needed for only some cells")
	}
}

// meter accounts for the columns of a statement.
type meter struct{ *Eval }

// AdmitRows implements [sparse.Meter]. Cell by cell, the same work may need far less memory.
func (m meter) AdmitRows(rows, bytes int) {
	if rows > m.MaxTuples || m.Store.Bytes+m.remembered+2*int64(rows)*int64(bytes) > m.MaxMemory {
		giveUp("its column would be too large")
	}
	m.Reserve(int64(rows) * int64(bytes))
}

// Ints implements [sparse.Meter].
func (m meter) Ints(n int) []int64 { return m.loan.Make(n) }

// outMeter accounts for reading a finished column, which has no other way to go.
type outMeter struct{ meter }

// AdmitRows implements [sparse.Meter].
func (m outMeter) AdmitRows(rows, bytes int) {
	m.AdmitSize(rows, 0)
	m.Reserve(int64(rows) * int64(bytes))
}

// newBlock returns the block of the current cell and some axes, whose first members are current.
func (e *Eval) newBlock(axes []sparse.Axis, needed *demand) *Block {
	b := &Block{Subspace: sparse.Subspace{Meter: meter{e}, Axes: axes}, e: e, demand: needed}
	b.origin = b
	return b
}

// axisID tells a hierarchy's axis from the others, and orders them as a slice orders its levels.
func axisID(h *space.Hierarchy) int { return int(h.Tiers[0].StoredID) }

func (b *Block) hierarchy(axis int) *space.Hierarchy {
	return b.e.Cube.Tier(olap.LevelID(axis)).Hierarchy
}

// axisOf returns the axis that a hierarchy varies along, or nil.
func (b *Block) axisOf(h *space.Hierarchy) *sparse.Axis {
	if h.IsMeasures() {
		return nil
	} else if i := b.Index(axisID(h)); i >= 0 {
		return &b.Axes[i]
	}
	return nil
}

// place makes an ordinal current in a hierarchy that varies.
func (b *Block) place(h *space.Hierarchy, ordinal uint32) {
	if m := b.e.cur[h.Index]; m.Ordinal != ordinal {
		b.e.replace(space.Member{Tier: m.Tier, Ordinal: ordinal})
	}
}

// enter returns a part of the block, and makes its first members current.
func (b *Block) enter(part sparse.Subspace, needed *demand) *Block {
	for _, axis := range part.Axes {
		b.place(b.hierarchy(axis.ID), axis.Members[0].Lo)
	}
	return &Block{Subspace: part, e: b.e, demand: needed, origin: b.origin}
}

// Eval returns the evaluation that the block is a part of.
func (b *Block) Eval() *Eval { return b.e }

// Value computes an expression, or with nil the current cell: by its operator if that can, and otherwise cell by cell.
func (b *Block) Value(n *Node) *sparse.Column {
	e := b.e
	if n != nil && n.Constant {
		return sparse.Constant(n.Expr.(ScalarExpr)(e))
	}
	c, failure := b.operate(n)
	if failure == nil {
		return c
	}
	e.note(n, failure)
	if failure == e.failedCell { // going cell by cell at each level of the formulas would only find it again
		fault.Throw(failure)
	}
	value := (*Eval).Cell
	if n != nil {
		value = n.Expr.(ScalarExpr)
		defer e.Unwind(e.Deepen(n.stack))
	}
	if failure := fault.Try(func() { c = b.tabulate(value) }); failure != nil {
		if b.demand != nil && !errors.Is(failure, errGivesUp) && !errors.Is(failure, errLeadsBack) {
			e.failedCell = failure
		}
		fault.Throw(failure)
	}
	return c
}

// operate computes an expression by its operator, or returns why that cannot.
func (b *Block) operate(n *Node) (c *sparse.Column, failure *olap.Error) {
	const deepest, operatorBytes = 200, 4 << 10
	e := b.e
	operator := (*Block).Cell
	if n != nil {
		operator = n.operator
	}
	if operator == nil || e.operators == deepest {
		return nil, &olap.Error{Kind: errGivesUp}
	}
	c, failure = b.attempt(func() *sparse.Column {
		frame := e.frame
		e.operators++
		e.Deepen(operatorBytes)
		e.inFormula = e.inFormula || n.iteratesOnAxis()
		c := operator(b)
		frame.shifting = e.shifting
		e.frame = frame
		return c
	})
	if failure == nil && !c.IsPending() {
		e.note(n, nil)
	}
	return c, failure
}

// attempt returns a column, which is pending if the work has misses, or else a failure. That leaves no trace.
func (b *Block) attempt(compute func() *sparse.Column) (c *sparse.Column, failure *olap.Error) {
	e := b.e
	misses := e.misses
	reads := e.reads
	err := e.catch(func() { c = compute() })
	switch {
	case e.misses != misses:
		return sparse.Pending(), nil
	case err != nil:
		e.reads = reads
	}
	return c, err
}

// iteratesOnAxis reports whether n is a value that iterates inside an axis's expression: see [asFormula].
func (n *Node) iteratesOnAxis() bool {
	return n != nil && n.call.Reach == InValue && slices.ContainsFunc(n.Args, func(arg *Node) bool { return arg != nil && arg.Type == Set })
}

// Elementwise returns the operator of a function that needs each of its arguments, and depends on nothing else.
func (f *Func) Elementwise(a *Args) Operator {
	var operands []*Node
	standIns := *a
	standIns.Nodes = slices.Clone(a.Nodes)
	for i, n := range a.Nodes {
		if n == nil || n.Constant || n.Type == Flag {
			continue
		}
		k := len(operands)
		operands = append(operands, n)
		standIn := *n
		standIn.Expr = ScalarExpr(func(e *Eval) scalar.Value { return e.operands[k] })
		standIns.Nodes[i] = &standIn
	}
	compiled := f.Compile(&standIns).(ScalarExpr)
	standIns.Eval = nil
	return func(b *Block) *sparse.Column {
		columns := b.Operands(operands...)
		return b.CombineAll(func(values []scalar.Value) scalar.Value {
			b.e.operands = values
			return compiled(b.e)
		}, columns)
	}
}
