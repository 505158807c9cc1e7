package mdxparse

import (
	"strings"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

type globalRule struct {
	Name    identifierLeaf    `parser:"'GLOBAL' 'CUBE' @@"`
	Storage stringLeaf        `parser:"'STORAGE' @@"`
	From    identifierLeaf    `parser:"'FROM' @@"`
	Parts   []*globalPartRule `parser:"'(' @@ (',' @@)* ')'"`
}

func (r *globalRule) tree(at syntax.Place) *syntax.CreateGlobalCube {
	c := &syntax.CreateGlobalCube{Place: at, Name: r.Name.text(), Storage: r.Storage.text, From: r.From.text()}
	for _, part := range r.Parts {
		if part.Dimension != nil {
			c.Dimensions = append(c.Dimensions, part.Dimension.tree(place(part.Tokens)))
			continue
		}
		c.Measures = append(c.Measures, &syntax.GlobalMeasure{
			Place: place(part.Tokens), Name: part.Measure.name, Hidden: part.Hidden, As: part.As.text(),
		})
	}
	return c
}

type globalPartRule struct {
	Tokens    []lexer.Token
	Measure   nameLeaf             `parser:"  'MEASURE' @@"`
	Hidden    bool                 `parser:"  @'HIDDEN'?"`
	As        identifierLeaf       `parser:"  ('AS' @@)?"`
	Dimension *globalDimensionRule `parser:"| 'DIMENSION' @@"`
}

type globalDimensionRule struct {
	Name    nameLeaf          `parser:"@@"`
	Hidden  bool              `parser:"@'HIDDEN'?"`
	As      identifierLeaf    `parser:"('AS' @@)?"`
	Refused refusedLeaf       `parser:"@@?"`
	Items   []*globalItemRule `parser:"('(' @@ (',' @@)* ')')?"`
}

func (r *globalDimensionRule) tree(at syntax.Place) *syntax.GlobalDimension {
	d := &syntax.GlobalDimension{Place: at, Name: r.Name.name, Hidden: r.Hidden, As: r.As.text()}
	for _, item := range r.Items {
		switch {
		case item.Level.name != nil:
			d.Levels = append(d.Levels, &syntax.GlobalLevel{
				Place: place(item.Tokens), Name: item.Level.name, As: item.As.text(),
				Properties: each(item.Properties, identifierLeaf.text), NoProperties: item.NoProperties,
			})
		case item.Member.name != nil:
			d.Members = append(d.Members, item.Member.name)
		default:
			d.DefaultMember = item.Default.expr
		}
	}
	return d
}

type globalItemRule struct {
	Tokens       []lexer.Token
	Level        nameLeaf         `parser:"  'LEVEL' @@"`
	Grouping     refusedLeaf      `parser:"  @@?"`
	As           identifierLeaf   `parser:"  ('AS' @@)?"`
	Properties   []identifierLeaf `parser:"  ('(' 'PROPERTY' @@ (',' 'PROPERTY' @@)* ')'"`
	NoProperties bool             `parser:"  | @'NO_PROPERTIES')?"`
	Default      formulaLeaf      `parser:"| 'DEFAULT_MEMBER' 'AS' @@"`
	Member       nameLeaf         `parser:"| 'MEMBER' @@"`
	Group        refusedLeaf      `parser:"| @@"`
}

// refusedLeaf matches nothing, but names a clause that no cube file can follow.
type refusedLeaf struct{}

func (*refusedLeaf) Parse(tokens *lexer.PeekingLexer) error {
	switch t := tokens.Peek(); strings.ToUpper(t.Value) {
	case "NOT_RELATED_TO_FACTS", "FROM":
		unsupported(t, "NOT_RELATED_TO_FACTS and FROM are not supported: a dimension relates to the facts as it does in its cube")
	case "GROUP", "GROUPING":
		unsupported(t, "a global cube cannot have groups of its own: add them as calculated members with Aggregate")
	case "BIND":
		unsupported(t, "BIND is not supported: targets take the columns of the SELECT in order")
	}
	return participle.NextMatch
}
