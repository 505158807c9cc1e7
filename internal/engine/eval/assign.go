package eval

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// An assignment's formula reads other cells as the whole script leaves them. THIS
// is the exception, and so is any reference that leads back to the cell being
// assigned: those are read as the earlier assignments left them. Take
//
//	SCOPE([Month].Members); THIS = CurrentMember.Parent / 3; END SCOPE
//
// To compute February, the formula reads Q1. That adds up the assigned months, and
// February is one of them. So the reading of Q1 is given up, by a failure of the
// kind errLeadsBack, and is done again without this assignment and the later ones.

// errLeadsBack never reaches a cell: [cellEvaluator.referenced] takes it in.
var errLeadsBack = errors.New("a reference leads back to the cell being assigned")

// activation is an assignment that is being computed for a cell.
type activation struct {
	assignment *Assignment
	cell       space.Tuple // see [cellEvaluator.impliedCell]
	id         int
	// chain is the id of the outermost activation that leads to this one by
	// references alone. No reference leads back to another chain.
	chain   int
	key     string
	outer   *activation // the one before it in the chain, or nil
	block   *Block      // if it is for all the cells of one, of which cell is the first
	inBlock bool        // it, or one before it in the chain, is
	shadows *activation // the one that had its key, or nil
}

// number tells an activation from all others, and from none.
func (a *activation) number() int {
	if a == nil {
		return 0
	}
	return a.id
}

// progress is the activations of a statement.
type progress struct {
	active  []*activation
	byKey   map[string]*activation
	started int
	ledTo   *activation // where the errLeadsBack in flight is going
}

func (p *progress) unwind(n int) {
	for _, a := range slices.Backward(p.active[n:]) {
		if a.shadows == nil {
			delete(p.byKey, a.key)
		} else {
			p.byKey[a.key] = a.shadows
		}
	}
	p.active = p.active[:n]
}

// impliedCell returns the current members with all that they imply, which is the
// same through whichever hierarchies a cell was reached.
func (ce *cellEvaluator) impliedCell() space.Tuple {
	e := ce.e
	cell := make(space.Tuple, len(e.cur))
	for i, h := range e.Cube.Hierarchies {
		cell[i] = e.implied(h)
	}
	return cell
}

func cellKey(chain int, cell space.Tuple) string {
	key := binary.AppendUvarint(make([]byte, 0, 64), uint64(chain))
	for _, m := range cell {
		if m.Kind != space.TopTier {
			key = binary.LittleEndian.AppendUint64(key, m.Key())
		}
	}
	return string(key)
}

// newActivation makes an assignment the innermost one that is being computed.
func (e *Eval) newActivation(a *Assignment, cell space.Tuple) *activation {
	p := &e.script.progress
	p.started++
	own := &activation{assignment: a, cell: cell, id: p.started, chain: p.started, outer: e.activation}
	if own.outer != nil {
		own.chain = own.outer.chain
		own.inBlock = own.outer.inBlock
	}
	e.activation = own
	e.direct = true
	return own
}

// activate notes that the current cell is being computed by an assignment.
func (ce *cellEvaluator) activate(a *Assignment) {
	e := ce.e
	p := &e.script.progress
	for active := e.activation; active != nil && active.inBlock; active = active.outer {
		if active.block != nil && active.assignment == a {
			e.leadBack(active)
		}
	}
	own := e.newActivation(a, ce.impliedCell())
	own.key = cellKey(own.chain, own.cell)
	own.shadows = p.byKey[own.key]
	for same := own.shadows; same != nil; same = same.shadows {
		if same.assignment == a {
			e.leadBack(same)
		}
	}
	if p.byKey == nil {
		p.byKey = map[string]*activation{}
	}
	p.byKey[own.key] = own
	p.active = append(p.active, own)
}

func (e *Eval) leadBack(to *activation) {
	e.script.ledTo = to
	fault.Throw(&olap.Error{Kind: errLeadsBack})
}

// leadBackFromTotal gives up a total of an assignment's cells if one of them is being computed.
func (ce *cellEvaluator) leadBackFromTotal(a *Assignment) {
	e := ce.e
	var total space.Tuple
	for active := e.activation; active != nil; active = active.outer {
		if active.assignment != a {
			continue
		}
		if total == nil {
			total = ce.impliedCell()
		}
		if active.block != nil || slices.EqualFunc(total, active.cell, holds) {
			e.leadBack(active)
		}
	}
}

// holds reports whether a member is another, or lies above it.
func holds(above, m space.Member) bool {
	switch {
	case above == m:
		return true
	case m.Kind == space.SelectionTier:
		return above.Kind == space.TopTier
	}
	return !m.IsCalculated() && above.Contains(m)
}

// apply computes the current cell by an assignment, and reports whether its condition holds.
func (ce *cellEvaluator) apply(a *Assignment) (v scalar.Value, holds bool) {
	e := ce.e
	if a.Value == nil {
		return ce.earlier(a), true
	}
	e.subset.requireUnmerged()
	frame := e.frame
	active := len(e.script.active)
	misses := e.misses
	mark := e.Mark()
	e.subset.tighten(a)
	e.calendar.enterOnlyPeriods(a.Value)
	ce.activate(a)
	e.begin(&a.Rank)
	e.descend(nil, uncountedStack)
	holds = a.Condition == nil || a.Condition.Expr.(ScalarExpr)(e).Bool()
	switch {
	case e.misses != misses:
		v = scalar.Pending()
		holds = true
	case holds:
		e.tracer.rule(e, space.Member{}, a.Text)
		v = a.Value.Expr.(ScalarExpr)(e)
	}
	e.script.unwind(active)
	e.Restore(mark)
	e.frame = frame
	return v, holds
}

// This returns the current cell: in an assignment's formula, as the earlier assignments left it.
func (e *Eval) This() scalar.Value {
	if !e.direct {
		return e.Cell()
	}
	return e.byCell.earlier(e.activation.assignment)
}

// earlier returns the current cell as the script stood before an assignment.
func (ce *cellEvaluator) earlier(a *Assignment) scalar.Value {
	e := ce.e
	frame := e.frame
	reads := e.reads
	e.rewind(a.index)
	e.Deepen(formulaStack)
	v := a.before.Get(e, (*Eval).Cell)
	e.frame = frame
	e.reads = reads | e.reads&^readsScript // it is the same however far the script has got since
	return v
}

// scripted is [Eval.Cell] the long way, by all the assignments that count.
func (ce *cellEvaluator) scripted() scalar.Value {
	e := ce.e
	if e.direct {
		return ce.referenced()
	}
	if e.script.touches(e.cur[0]) {
		e.reads |= readsScript
		if active := ce.activeHere(); active != nil {
			e.leadBack(active)
		}
	}
	return ce.valueBy(e.assignments())
}

// activeHere returns the activation that is computing the current cell, or nil.
func (ce *cellEvaluator) activeHere() *activation {
	e := ce.e
	if e.activation == nil {
		return nil
	} else if active := e.activation.overlapping(e, nil); active != nil {
		return active
	}
	return e.script.byKey[cellKey(e.activation.chain, ce.impliedCell())]
}

// referenced computes a cell that an assignment's formula reads.
func (ce *cellEvaluator) referenced() scalar.Value {
	e := ce.e
	caller := e.activation
	if caller.block == nil && e.cur[0] == caller.cell[0] && ce.activeHere() == caller {
		return ce.earlier(caller.assignment)
	}
	e.direct = false
	v := scalar.Pending()
	err := e.catch(func() { v = ce.scripted() })
	e.direct = true
	switch {
	case err == nil:
		return v
	case !errors.Is(err, errLeadsBack) || e.script.ledTo != caller || caller.block != nil:
		fault.Throw(err)
	}
	return ce.earlier(caller.assignment)
}
