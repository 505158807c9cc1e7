package mdxparse

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

func nameOf(segments []syntax.Segment) *syntax.Name {
	whole := olap.Span{Start: segments[0].Span.Start, End: segments[len(segments)-1].Span.End}
	return &syntax.Name{Place: syntax.Place{Span: whole}, Segments: slices.Clone(segments)}
}

func (p parser) nameOrCall() Expr {
	from := start(p.Peek())
	for p.Peek().Type == wordToken && is(p.ahead(1), "!") && p.ahead(2).Type == wordToken {
		p.Next()
		p.Next()
	}
	var room [8]syntax.Segment
	segments := append(room[:0], p.simpleSegment("a name"))
	for p.accept(".") {
		segments = append(segments, p.segment())
	}
	last := segments[len(segments)-1]
	if last.Kind != syntax.Bare || !is(p.Peek(), "(") {
		return nameOf(segments)
	}
	if len(segments) > 1 {
		return p.call(from, nameOf(segments[:len(segments)-1]), last)
	}
	if last.Is("Cast") {
		return p.cast(from)
	}
	return p.call(from, nil, last)
}

func (p parser) call(from olap.Position, receiver Expr, name syntax.Segment) Expr {
	args := p.list(")", true)
	return &syntax.Call{Place: p.since(from), Receiver: receiver, Name: name, Args: args}
}

// postfix reads the segments, methods and items that follow x.
func (p parser) postfix(x Expr) Expr {
	for {
		switch next := p.Peek(); {
		case p.accept("."):
			if s := p.segment(); s.Kind == syntax.Bare && is(p.Peek(), "(") {
				x = p.call(x.Pos().Start, x, s)
			} else {
				x = &syntax.Access{Place: p.since(x.Pos().Start), X: x, Segment: s}
			}
		// With a space before it, the parenthesis is more likely to lack a comma.
		case is(next, "(") && next.Pos.Offset == x.Pos().End.Offset && mayBeSet(x):
			x = p.call(x.Pos().Start, x, syntax.Segment{Span: span(next), Text: "Item"})
		default:
			return x
		}
	}
}

func mayBeSet(x Expr) bool {
	switch x.(type) {
	case *syntax.Number, *syntax.String, *syntax.Null:
		return false
	}
	return true
}

// segment reads what follows a dot.
func (p parser) segment() syntax.Segment {
	t := p.Peek()
	if !is(t, "&") {
		return p.simpleSegment("a name after the dot")
	}
	key := syntax.Segment{Kind: syntax.Key}
	for p.accept("&") {
		key.Keys = append(key.Keys, p.simpleSegment("a key after &").Text)
	}
	key.Span = p.since(start(t)).Span
	return key
}

// simpleSegment reads a segment that is not a key.
func (p parser) simpleSegment(what string) syntax.Segment {
	t := p.Peek()
	switch kind(t) {
	case wordToken:
		return syntax.Segment{Span: span(p.Next()), Kind: syntax.Bare, Text: t.Value}
	case bracketedToken:
		return syntax.Segment{Span: span(p.Next()), Kind: syntax.Bracketed, Text: content(t)}
	case numberToken:
		panic(&olap.Error{
			Kind: olap.ErrSyntax, Span: span(t), Suggestion: syntax.Quote(t.Value),
			Message: "a name that starts with a digit needs brackets",
		})
	}
	p.expected(what)
	return syntax.Segment{}
}
