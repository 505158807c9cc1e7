package client

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Execute sends a statement to the server as it is written. It is parsed here
// only to learn whether its result may be kept, and the server may well take
// what our parser refuses.
func (c *Client) Execute(ctx context.Context, text string, params map[string]olap.Value) (*olap.Cellset, error) {
	statement, _ := mdxparse.Parse(text)
	r, err := c.statementRequest(text, statement, params)
	if err != nil {
		return nil, err
	}
	result, err := c.run(ctx, r, statement)
	if e, ok := errors.AsType[*olap.Error](err); ok {
		locate(&e.Span.Start, text)
		locate(&e.Span.End, text)
	}
	if s, ok := statement.(*syntax.Select); ok && err == nil {
		for _, name := range s.CellProperties {
			result.CellProperties = append(result.CellProperties, strings.ToUpper(name.Last().Text))
		}
		if c.maker != Pivotkit {
			result.Filters = subselects(s)
		}
	}
	return result, err
}

// subselects returns the sets of a query's subselects as they are written, since
// another maker's server does not say what they came to.
func subselects(query *syntax.Select) (sets []string) {
	for sub := query.Sub; sub != nil; sub = sub.Sub {
		for _, axis := range sub.Axes {
			sets = append(sets, syntax.Print(axis.Set))
		}
	}
	return sets
}

func (c *Client) run(ctx context.Context, r request, statement syntax.Statement) (*olap.Cellset, error) {
	switch statement.(type) {
	case *syntax.RefreshCube:
		c.ClearCache()
		if c.maker == Mondrian { // it has no such statement
			return &olap.Cellset{}, nil
		}
		return c.change(ctx, r, false)
	case *syntax.Create, *syntax.CreateSubcube, *syntax.Drop:
		if volatile(statement) {
			c.session.volatile.Store(true)
		}
		return c.change(ctx, r, true)
	case *syntax.Select, *syntax.DrillThrough:
		if c.cache.limit > 0 && !c.session.volatile.Load() && !volatile(statement) {
			return c.askCached(ctx, r)
		}
	case *syntax.Explain, *syntax.SystemSelect:
	default:
		if c.maker == Microsoft { // it has statements that we cannot read, such as UPDATE CUBE
			words := strings.Fields(strings.ToUpper(r.statement))
			return c.change(ctx, r, len(words) > 0 && slices.Contains([]string{"CREATE", "DROP", "ALTER"}, words[0]))
		}
	}
	asked := time.Now()
	result, err := c.ask(ctx, r)
	if err == nil {
		result.Freshness.AsOf, result.Stats.SliceRequests = asked, 1
	}
	return result, err
}

// Page runs a SELECT past the cache. It stops reading, with [olap.ErrLimit], a
// result that has more than maxCells tuples or cells.
func (c *Client) Page(ctx context.Context, text string, maxCells int) (*olap.Cellset, error) {
	return c.ask(ctx, request{statement: text, properties: selectProperties(), maxCells: maxCells})
}

func selectProperties() []field {
	return []field{{"Format", "Multidimensional"}, {"AxisFormat", "TupleFormat"}, {"Content", "Data"}}
}

func (c *Client) statementRequest(text string, statement syntax.Statement, params map[string]olap.Value) (r request, err error) {
	r = request{statement: text, params: maps.Clone(params)}
	switch statement.(type) {
	case *syntax.Select:
		r.properties = selectProperties()
	case *syntax.DrillThrough:
		r.properties = []field{{"Format", "Tabular"}}
	default:
		if c.maker == Mondrian { // its native format is tabular
			r.properties = selectProperties()
		}
	}
	if c.maker == Mondrian && statement != nil {
		r.params = nil
		r.statement, err = forMondrian(text, statement, params)
	}
	return r, err
}

// volatile reports whether a statement reads the clock or draws random numbers.
func volatile(statement syntax.Statement) (found bool) {
	syntax.Walk(statement, func(n syntax.Node) bool {
		var name syntax.Segment
		switch n := n.(type) {
		case *syntax.Call:
			name = n.Name
		case *syntax.Name:
			if len(n.Segments) == 1 {
				name = n.Last()
			}
		}
		found = found ||
			slices.ContainsFunc([]string{"Now", "Date", "Time", "Timer", "Rnd", "Rand", "CurrentDateMember", "CurrentDateString"}, name.Is)
		return !found
	})
	return found
}

// locate works out the offset of a line and column that a server named.
func locate(p *olap.Position, text string) {
	if p.Line < 1 {
		return
	}
	line, column := 1, 1
	for p.Offset = 0; p.Offset < len(text) && (line < p.Line || line == p.Line && column < p.Column); {
		c, size := utf8.DecodeRuneInString(text[p.Offset:])
		p.Offset, column = p.Offset+size, column+1
		if c == '\n' {
			line, column = line+1, 1
		}
	}
}
