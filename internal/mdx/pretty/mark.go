package pretty

import (
	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

func (d *document) markScript(script []syntax.Statement) {
	d.markSpacing()
	whole := d.group(0, len(d.tokens)-1)
	whole.broken = true
	for _, statement := range script {
		d.breakBefore(d.first(statement), whole, 0)
		d.tokens[d.first(statement)].blank = true
		chained := map[syntax.Node]bool{}
		syntax.Walk(statement, func(n syntax.Node) bool { return d.mark(n, chained) })
	}
	d.markLists()
	for i, t := range d.tokens {
		if t.Kind == lex.EOF || t.Kind == lex.Terminator && t.Text != ";" {
			d.breakBefore(i, whole, 0)
		}
	}
}

func (d *document) markSpacing() {
	for i := range d.tokens {
		t := &d.tokens[i]
		if t.Kind == lex.Keyword {
			d.upper(i, i)
		}
		if i == 0 {
			continue
		}
		switch before := d.tokens[i-1]; {
		case before.Is(","):
		case before.Is("("), before.Is("{"), before.Is("."), before.Is("&"), before.Is("!"),
			t.Is(")"), t.Is("}"), t.Is("."), t.Is("&"), t.Is("!"), t.Is(","), t.Is(";"):
			t.glued = true
		case t.Is("(") && before.Kind == lex.Word && before.End() == t.Start:
			t.glued = true
		}
	}
}

// markLists lets each list in parentheses or braces have an item a line.
func (d *document) markLists() {
	var open []*group
	for i, t := range d.tokens {
		switch {
		case t.Is("("), t.Is("{"):
			open = append(open, d.group(i, i))
			fallthrough
		case t.Is(",") && len(open) > 0:
			if next := &d.tokens[i+1]; next.breaks == nil && !next.Is(",") && !next.Is(")") && !next.Is("}") {
				d.breakBefore(i+1, open[len(open)-1], 1)
			}
		case t.Is(")"), t.Is("}"):
			g := open[len(open)-1]
			g.last = i
			open = open[:len(open)-1]
			if before := d.tokens[i-1]; !before.Is("(") && !before.Is("{") {
				d.breakBefore(i, g, 0)
			}
		}
	}
}

// mark adds the breaks of one node, and reports whether its parts have tokens of their own.
func (d *document) mark(node syntax.Node, chained map[syntax.Node]bool) bool {
	first := d.first(node)
	last := d.last(node)
	if first > last || d.tokens[first].Start != node.Pos().Start.Offset {
		return false // inside a formula that is kept as it is
	}
	switch n := node.(type) {
	case *syntax.Binary:
		if !chained[n] {
			d.markChain(n, chained)
		}
	case *syntax.Unary:
		switch n.Op {
		case syntax.IsEmpty:
			d.upper(last, last)
		case syntax.Minus, syntax.Plus:
			d.tokens[first+1].glued = !d.tokens[first+1].Is("-")
		default:
		}
	case *syntax.Call:
		open := d.at(n.Name.Span.Start.Offset)
		if !d.tokens[open].Is("(") {
			open++
		}
		d.tokens[open].glued = true
	case *syntax.Case:
		d.markCase(n, d.group(first, last))
	case *syntax.Axis:
		d.markAxis(n, d.group(first, last))
	case *syntax.MemberDef:
		d.markDefinition(n, n.Name, n.Formula, n.Properties)
	case *syntax.SetDef:
		d.markDefinition(n, n.Name, n.Formula, n.Properties)
	case *syntax.CellDef:
		d.markDefinition(n, n.Name, n.Formula, n.Properties)
	case syntax.Statement:
		d.markStatement(n, first, last)
	}
	return true
}

// markChain breaks a + b - c before each operator, or before none.
func (d *document) markChain(top *syntax.Binary, chained map[syntax.Node]bool) {
	g := d.group(d.first(top), d.last(top))
	g.hangs = top.Op == syntax.And || top.Op == syntax.Or || family(top.Op) == syntax.Plus || family(top.Op) == syntax.Times
	for b, ok := top, true; ok && family(b.Op) == family(top.Op); b, ok = b.Left.(*syntax.Binary) {
		chained[b] = true
		d.breakBefore(d.last(b.Left)+1, g, 1)
	}
}

func family(op syntax.Operator) syntax.Operator {
	switch op {
	case syntax.Minus, syntax.Concat:
		return syntax.Plus
	case syntax.Divide:
		return syntax.Times
	default:
		return op
	}
}

func (d *document) markCase(c *syntax.Case, g *group) {
	g.broken = len(c.Whens) > 1
	for _, branch := range c.Whens {
		when := d.first(branch.When) - 1
		d.breakBefore(when, g, 1)
		d.breakBefore(d.first(branch.Then)-1, d.group(when, d.last(branch.Then)), 1)
	}
	if c.Else != nil {
		d.breakBefore(d.first(c.Else)-1, g, 1)
	}
	d.breakBefore(g.last, g, 0)
}

func (d *document) markAxis(a *syntax.Axis, g *group) {
	d.upper(d.first(a), d.first(a.Set)-1)
	d.upper(d.keywordBefore(g.last, "ON"), g.last)
	if a.Having != nil {
		d.breakBefore(d.keywordBefore(d.first(a.Having), "HAVING"), g, 1)
	}
	d.markProperties(a.Properties, "DIMENSION", g, 1)
}

func (d *document) markProperties(names []*syntax.Name, keyword string, g *group, indent int) {
	if len(names) == 0 {
		return
	}
	first := d.keywordBefore(d.first(names[0]), "PROPERTIES")
	if d.tokens[first-1].Is(keyword) && d.tokens[first-2].Text != "." {
		first = d.keywordBefore(first, keyword)
	}
	d.breakBefore(first, g, indent)
	list := d.group(first, d.last(names[len(names)-1]))
	for _, name := range names {
		d.breakBefore(d.first(name), list, 1)
	}
}

func (d *document) markDefinition(n syntax.Node, name *syntax.Name, formula syntax.Expr, properties []*syntax.Property) {
	d.upper(d.first(n), d.first(name)-1)
	g := d.group(d.first(n), d.last(n))
	d.breakBefore(d.keywordBefore(d.first(formula), "AS")+1, g, 1)
	for _, property := range properties {
		d.breakBefore(d.first(property), g, 1)
	}
}

func (d *document) markStatement(statement syntax.Statement, first, last int) {
	g := d.group(first, last)
	g.broken = true
	if _, assignment := statement.(*syntax.Assign); !assignment {
		d.upper(first, first)
	}
	switch s := statement.(type) {
	case *syntax.Select:
		d.markSelect(s, g)
	case *syntax.DrillThrough:
		d.upper(first, d.first(s.Select))
		d.breakBefore(d.first(s.Select), g, 0)
		if len(s.Return) > 0 {
			keyword := d.keywordBefore(d.first(s.Return[0]), "RETURN")
			d.breakBefore(keyword, g, 0)
			list := d.group(keyword, last)
			for _, column := range s.Return {
				d.breakBefore(d.first(column), list, 1)
			}
		}
	case *syntax.Explain:
		d.upper(first, d.first(s.Statement))
		d.breakBefore(d.first(s.Statement), g, 0)
	case *syntax.Create:
		d.upper(first, d.first(s.Definitions[0]))
		if len(s.Definitions) > 1 {
			for _, definition := range s.Definitions {
				d.breakBefore(d.first(definition), g, 1)
			}
		}
	case *syntax.CreateSubcube:
		d.upper(first, first+1)
		d.breakBefore(d.first(s.Select), g, 1)
	case *syntax.Scope:
		for _, inner := range s.Body {
			d.breakBefore(d.first(inner), g, 1)
		}
		d.upper(last, last)
		d.breakBefore(last-1, g, 0)
	case *syntax.If:
		g.broken = false
		d.upper(last, last)
		d.breakBefore(d.first(s.Then), g, 1)
		d.breakBefore(last-1, g, 0)
	case *syntax.Drop:
		d.upper(first, d.first(s.Names[0])-1)
	case *syntax.RefreshCube, *syntax.CreateCube, *syntax.CreateGlobalCube:
		d.upper(first, first+1)
	case *syntax.InsertInto:
		d.upper(first, first+1)
		d.breakBefore(last, g, 0)
	}
}

func (d *document) markSelect(s *syntax.Select, g *group) {
	var source syntax.Node = s.Cube
	if s.Sub != nil {
		source = s.Sub
		d.breakBefore(d.first(s.Sub), g, 1)
	}
	from := d.keywordBefore(d.first(source), "FROM")
	d.upper(from, d.first(source)-1)
	afterSelect := from
	if len(s.Axes) > 0 {
		afterSelect = d.first(s.Axes[0])
		d.breakBefore(from, g, 0)
	}
	for _, definition := range s.With {
		d.breakBefore(d.first(definition), g, 1)
	}
	if len(s.With) > 0 {
		d.breakBefore(d.keywordBefore(afterSelect, "SELECT"), g, 0)
	}
	for _, axis := range s.Axes {
		d.breakBefore(d.first(axis), g, 1)
	}
	if s.Where != nil {
		d.breakBefore(d.first(s.Where)-1, g, 0)
	}
	d.markProperties(s.CellProperties, "CELL", g, 0)
}
