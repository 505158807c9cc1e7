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
	"github.com/pivotkit/pivotkit/olap"
)

// Effect is what the caller knows that a statement does on the server.
type Effect uint8

// The effects.
const (
	Unknown Effect = iota
	Reads          // it may be sent twice, and its result may be kept
	Defines        // it changes the session, and is repeated in a new one if that expires
	Writes         // it is sent once, in the session
)

// Statement is MDX for the server.
type Statement struct {
	Text   string
	Params map[string]olap.Value
	Tree   syntax.Statement // nil if our parser refused the text, which the server may well take
	Effect Effect
}

// Execute sends a statement to the server as it is written.
func (c *Client) Execute(ctx context.Context, statement Statement) (*olap.Cellset, error) {
	r, err := c.statementRequest(statement)
	if err != nil {
		return nil, err
	}
	result, err := c.send(ctx, r, statement)
	if s, ok := statement.Tree.(*syntax.Select); ok && err == nil {
		result.CellProperties = nil
		for _, name := range s.CellProperties {
			result.CellProperties = append(result.CellProperties, strings.ToUpper(name.Last().Text))
		}
		if c.maker != Pivotkit {
			result.Filters = subselects(s)
		}
	}
	return result, located(err, statement.Text)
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

func (c *Client) send(ctx context.Context, r request, statement Statement) (*olap.Cellset, error) {
	switch statement.Effect {
	case Reads:
		_, timed := statement.Tree.(*syntax.Explain) // its result says how long this run took
		if c.cache.limit > 0 && !timed && !c.session.volatile.Load() && !volatile(statement.Tree) {
			return c.askCached(ctx, r)
		}
	case Defines:
		if volatile(statement.Tree) {
			c.session.volatile.Store(true)
		}
		return c.change(ctx, r, true)
	case Writes:
		defer c.ClearCache()
		return c.change(ctx, r, false)
	case Unknown:
		if c.maker == Microsoft { // it has statements that we cannot read, such as UPDATE CUBE
			words := strings.Fields(strings.ToUpper(r.statement))
			return c.change(ctx, r, len(words) > 0 && slices.Contains([]string{"CREATE", "DROP", "ALTER"}, words[0]))
		}
	}
	asked := time.Now()
	result, err := c.ask(ctx, r)
	if err == nil {
		result.Freshness.AsOf = asked
		result.Stats = olap.Stats{SliceRequests: 1}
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

func (c *Client) statementRequest(s Statement) (r request, err error) {
	r = request{statement: s.Text, params: maps.Clone(s.Params)}
	_, hasCells := s.Tree.(*syntax.Select)
	_, hasFacts := s.Tree.(*syntax.DrillThrough)
	switch {
	case hasFacts:
		r.properties = []field{{"Format", "Tabular"}}
	case hasCells, c.maker == Mondrian: // whose native format is tabular
		r.properties = selectProperties()
	}
	if c.maker == Mondrian && s.Tree != nil {
		r.params = nil
		r.statement, err = forMondrian(s.Text, s.Tree, s.Params)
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

// located completes the place of a mistake that the server found in a text.
func located(err error, text string) error {
	if e, ok := errors.AsType[*olap.Error](err); ok {
		locate(&e.Span.Start, text)
		locate(&e.Span.End, text)
	}
	return err
}

// locate works out the offset of a line and column that a server named.
func locate(p *olap.Position, text string) {
	if p.Line < 1 {
		return
	}
	line := 1
	column := 1
	for p.Offset = 0; p.Offset < len(text) && (line < p.Line || line == p.Line && column < p.Column); {
		c, size := utf8.DecodeRuneInString(text[p.Offset:])
		p.Offset += size
		column++
		if c == '\n' {
			line++
			column = 1
		}
	}
}
