package eval

import (
	"errors"

	"github.com/pivotkit/pivotkit/olap"
)

// Usage says how an expression was computed for the blocks of a statement. Both ways may have been taken.
type Usage struct {
	Operated bool   // its operator computed some
	FellBack bool   // some went cell by cell
	Why      string // for the first of those, if it has an operator
}

// Usage returns that of an expression or, with nil, of the cells that are read by no reference. It needs [Settings.Explains].
func (e *Eval) Usage(n *Node) Usage { return e.usage[n] }

// Assignments lists those of values, in the order that they apply.
func (e *Eval) Assignments() []*Assignment { return e.script.values }

// note records that a block was computed by an expression's operator, or why it was not.
func (e *Eval) note(n *Node, failure *olap.Error) {
	if !e.Explains || e.foreseeing {
		return
	}
	u := e.usage[n]
	switch {
	case failure == nil:
		u.Operated = true
	case u.FellBack:
	case errors.Is(failure, errGivesUp):
		u.Why = failure.Message
	case errors.Is(failure, errLeadsBack):
		u.Why = "an assignment may read its own cells"
	default:
		u.Why = "a cell may fail: " + failure.Message
	}
	u.FellBack = u.FellBack || failure != nil
	if e.usage == nil {
		e.usage = map[*Node]Usage{}
	}
	e.usage[n] = u
}
