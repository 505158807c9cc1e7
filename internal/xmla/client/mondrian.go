package client

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// forMondrian drops a closing semicolon, which Mondrian refuses, and writes
// parameters in as literals, since it ignores XMLA's.
func forMondrian(text string, statement syntax.Statement, params map[string]olap.Value) (string, error) {
	if len(parametersOf(statement)) == 0 {
		return strings.TrimRight(text, "; \t\r\n"), nil
	}
	// Printing takes formulas out of their quotes, where a literal could end them.
	text = syntax.Print(statement)
	statement, err := mdxparse.Parse(text)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	done := 0
	for _, p := range parametersOf(statement) {
		written, err := literal(p.Name, params)
		if err != nil {
			return "", err
		}
		b.WriteString(text[done:p.Span.Start.Offset] + written)
		done = p.Span.End.Offset
	}
	return b.String() + text[done:], nil
}

func parametersOf(statement syntax.Statement) (found []*syntax.Parameter) {
	syntax.Walk(statement, func(n syntax.Node) bool {
		if p, ok := n.(*syntax.Parameter); ok {
			found = append(found, p)
		}
		return true
	})
	slices.SortFunc(found, func(a, b *syntax.Parameter) int { return cmp.Compare(a.Span.Start.Offset, b.Span.Start.Offset) })
	return found
}

func literal(name string, params map[string]olap.Value) (string, error) {
	for given, v := range params {
		if !strings.EqualFold(given, name) {
			continue
		}
		switch date := v.Time(); {
		case v.IsEmpty():
			return "NULL", nil
		case v.Type() == olap.Text:
			return syntax.QuoteString(v.String()), nil
		case v.Type() == olap.Boolean && v.Bool():
			return "(1 = 1)", nil
		case v.Type() == olap.Boolean:
			return "(1 = 0)", nil
		case v.Type() == olap.Date && date.Equal(date.Truncate(24*time.Hour)):
			return fmt.Sprintf("DateSerial(%d, %d, %d)", date.Year(), date.Month(), date.Day()), nil
		case v.IsNumber() && !math.IsInf(v.Float(), 0) && !math.IsNaN(v.Float()):
			return "(" + v.String() + ")", nil
		}
		return "", errs.New(olap.ErrUnsupported, "Mondrian has no way to write %s, the value of @%s", v, name)
	}
	return "", errs.New(olap.ErrUnknownName, "the parameter @%s has no value", name)
}
