package engine

import (
	"fmt"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// plan is the table that EXPLAIN returns.
type plan struct {
	olap.Table
	*query
	formulas []space.Member // the calculated members that are met, and not yet listed
	met      map[space.Member]bool
}

// explain runs a query, and returns its bound tree, how each part of that was computed, and its slice requests.
func (c *call) explain(statement *syntax.Explain) *olap.Cellset {
	c.settings.Explains = true
	p := &plan{query: c.query(selectOf(statement.Statement)), met: map[space.Member]bool{}}
	p.Columns = []olap.Column{{Name: "Plan", Type: olap.Text}, {Name: "Rows", Type: olap.Integer},
		{Name: "Answered by", Type: olap.Text}, {Name: "Rows read", Type: olap.Integer}, {Name: "ms", Type: olap.Decimal}}
	cells := p.cellset().Cells
	for i, axis := range p.Axes {
		title := axisName(i)
		if p.written[i].NonEmpty {
			title += ", NON EMPTY"
		}
		p.add(0, title, olap.IntValue(int64(p.axes[i].Len())))
		p.tree(1, axis.Node)
	}
	if p.where != nil {
		p.add(0, "WHERE", olap.IntValue(int64(p.slicer.Len())))
		p.tree(1, p.where)
	}
	p.add(0, "CELLS", olap.IntValue(int64(len(cells))), p.way(nil))
	for _, a := range p.Assignments() {
		if a.Value != nil && p.Usage(a.Value) != (eval.Usage{}) {
			p.add(0, "ASSIGNMENT "+a.Text())
			p.tree(1, a.Condition)
			p.tree(1, a.Value)
		}
	}
	for ; len(p.formulas) > 0; p.formulas = p.formulas[1:] { // a formula may bring up more
		if body := p.FormulaOf(p.formulas[0]).Body; body != nil {
			p.add(0, "MEMBER "+p.Reader.UniqueName(p.formulas[0]))
			p.tree(1, body)
		}
	}
	for _, r := range c.runs {
		p.requests(r)
	}
	result := c.result()
	result.Table = &p.Table
	return result
}

func (p *plan) add(depth int, text string, rest ...olap.Value) {
	const deepest = 100 // levels; indenting a long chain in full would take quadratic space
	p.Check()
	row := make([]olap.Value, len(p.Columns))
	row[0] = olap.TextValue(strings.Repeat("  ", min(depth, deepest)) + text)
	copy(row[1:], rest)
	p.Rows = append(p.Rows, row)
}

func (p *plan) tree(depth int, n *eval.Node) {
	if n == nil {
		return
	}
	if n.Is(eval.Gathers) && len(n.Args) == 1 {
		p.tree(depth, n.Args[0])
		return
	}
	if m, ok := n.ConstantMember(); ok && m.IsCalculated() && !p.met[m] {
		p.met[m] = true
		p.formulas = append(p.formulas, m)
	}
	p.add(depth, p.DescribeNode(n), olap.Value{}, p.way(n))
	for _, arg := range n.Args {
		p.tree(depth+1, arg)
	}
}

// way says how an expression, or with nil the query's cells, was computed. It is empty if no block needed it.
func (p *plan) way(n *eval.Node) olap.Value {
	u := p.Usage(n)
	way := "cell by cell"
	switch {
	case u == eval.Usage{}:
		return olap.Value{}
	case !u.FellBack:
		return olap.TextValue("blocks")
	case u.Operated:
		way = "blocks, and cell by cell"
	}
	if u.Why != "" {
		way += ": " + u.Why
	}
	return olap.TextValue(way)
}

func (p *plan) requests(r *run) {
	for i, fetched := range r.Store.Log {
		request := fetched.Request
		origin := fetched.Origin
		of := "a dimension's rows"
		if request.Group != olap.NoGroup {
			of = r.Cube.Schema.Groups[request.Group].Name
		}
		title := fmt.Sprintf("SLICE %d of %s, in batch %d", i+1, of, fetched.Batch)
		milliseconds := olap.DecimalValue(origin.Elapsed.Microseconds(), 3)
		p.add(0, title, olap.IntValue(int64(fetched.Rows)), olap.TextValue(origin.Where), olap.IntValue(origin.RowsRead), milliseconds)
		var measures, grain []string
		for _, id := range request.Measures {
			measures = append(measures, syntax.Quote(r.Cube.Schema.Measures[id].Name))
		}
		for _, id := range request.Grain {
			grain = append(grain, r.Cube.Tier(id).Level.UniqueName)
		}
		p.addDetail("measures ", strings.Join(measures, ", "))
		p.addDetail("by ", strings.Join(grain, ", "))
		p.addDetail("where ", r.DescribeFilter(request.Filter))
	}
}

func (p *plan) addDetail(label, text string) {
	if text != "" {
		p.add(1, label+text)
	}
}
