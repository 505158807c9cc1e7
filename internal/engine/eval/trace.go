package eval

import (
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// A derivation lists this many levels of inputs, and this many inputs of a cell.
const (
	tracedDepth  = 4
	tracedInputs = 12
)

// tracer records the cells that go into one cell. Its methods accept nil.
type tracer struct {
	open []*tracedCell // the first holds the result as its input
}

type tracedCell struct {
	olap.Derivation
	skipped bool
}

// Derive explains the current cell.
func (e *Eval) Derive() *olap.Derivation {
	var root *tracedCell
	defer func() { e.tracer = nil }()
	e.Settle(func() {
		root = &tracedCell{}
		e.tracer = &tracer{open: []*tracedCell{root}}
		if err := e.Try(func() { e.Cell() }); err != nil {
			root.Inputs[0].Cell.Err = err
		}
	})
	return &root.Inputs[0]
}

func (t *tracer) top() *tracedCell { return t.open[len(t.open)-1] }

// recording reports whether the cells read from here on will be listed or counted.
func (t *tracer) recording() bool { return t != nil && !t.top().skipped && len(t.open) <= tracedDepth }

func (t *tracer) cell(e *Eval, compute ScalarExpr) scalar.Value {
	c := &tracedCell{skipped: !t.recording() || len(t.top().Inputs) == tracedInputs}
	if !c.skipped {
		e.describe(&c.Derivation)
	}
	t.open = append(t.open, c)
	v := compute(e)
	if !c.skipped {
		e.tracer = nil
		c.Cell.Value = v.Export()
		_ = e.Try(func() { c.Cell.Style = e.Style() }) // a failing format leaves the bare value
		e.tracer = t
	}
	t.close()
	return v
}

func (t *tracer) close() {
	c := t.top()
	t.open = t.open[:len(t.open)-1]
	parent := t.top()
	if c.skipped {
		parent.Omitted++
		return
	}
	for _, other := range parent.Inputs {
		if strings.Join(other.Tuple, ",") == strings.Join(c.Tuple, ",") && other.Cell.Value == c.Cell.Value {
			return
		}
	}
	parent.Inputs = append(parent.Inputs, c.Derivation)
}

// depth returns the number of cells that are open.
func (t *tracer) depth() int {
	if t == nil {
		return 0
	}
	return len(t.open)
}

// unwind closes the cells that a failure has left open.
func (t *tracer) unwind(depth int) {
	for t.depth() > depth {
		t.close()
	}
}

// rule notes what computes the innermost cell: a calculated member, or with null something else.
func (t *tracer) rule(e *Eval, m space.Member, formula func() string) {
	if t == nil || t.top().skipped {
		return
	}
	c := t.top()
	c.Rule = "a calculation of the cube"
	c.Formula = formula()
	if !m.IsNull() {
		c.Rule = e.Reader.UniqueName(m)
	}
}

func (e *Eval) describe(d *olap.Derivation) {
	for _, m := range e.cur {
		if m.Kind != space.TopTier && m.Kind != space.SelectionTier {
			d.Tuple = append(d.Tuple, e.Reader.UniqueName(m))
		}
	}
	if measure := e.cur[0]; measure.Kind == space.MeasureTier {
		def := measure.Measure()
		d.Rule = [...]string{"sum", "count", "minimum", "maximum", "average", "distinct count"}[def.Aggregator] + " of the facts" +
			[...]string{"", " of the first period", " of the last period", " of the first period that has any",
				" of the last period that has any", ", averaged over the periods"}[def.OverTime]
	}
	for _, s := range e.Selected(nil) {
		d.Filters = append(d.Filters, e.DescribeFilter(s.Filter(e)))
	}
	if f := e.subselected(); !f.Everything() {
		d.Filters = append(d.Filters, "subselect: "+e.DescribeFilter(f))
	}
}
