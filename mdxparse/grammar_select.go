package mdxparse

import (
	"sync"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

var (
	selectGrammar = sync.OnceValue(build[selectRule])
	systemGrammar = sync.OnceValue(build[systemRule])
)

type selectRule struct {
	Tokens         []lexer.Token
	With           []*definitionRule `parser:"('WITH' @@ @@*)? 'SELECT'"`
	Star           bool              `parser:"(@'*' |"`
	Axes           []*axisRule       `parser:" @@ (',' @@)*)?"`
	From           *sourceRule       `parser:"'FROM' @@"`
	Where          exprLeaf          `parser:"('WHERE' @@)?"`
	CellProperties []nameLeaf        `parser:"(('CELL' 'PROPERTIES' | 'PROPERTIES') @@ (',' @@)*)?"`
}

func (r *selectRule) tree() *syntax.Select {
	s := &syntax.Select{
		Place: place(r.Tokens), With: each(r.With, (*definitionRule).inQuery), Star: r.Star,
		Axes: each(r.Axes, (*axisRule).tree), Cube: r.From.Cube.name, Where: r.Where.expr,
		CellProperties: each(r.CellProperties, nameLeaf.tree),
	}
	if r.From.Sub != nil {
		s.Sub = r.From.Sub.tree()
		s.Sub.NonVisual = r.From.NonVisual
	}
	return s
}

type sourceRule struct {
	Cube      nameLeaf    `parser:"@@ |"`
	NonVisual bool        `parser:"(@'NON' 'VISUAL' '(' | '(')"`
	Sub       *selectRule `parser:"@@ ')'"`
}

// axisRule takes HAVING on either side of the properties, as both are in use.
type axisRule struct {
	Tokens     []lexer.Token
	NonEmpty   bool       `parser:"(@'NON' 'EMPTY'"`
	Set        exprLeaf   `parser:"@@ | @@)"`
	Having     []exprLeaf `parser:"('HAVING' @@)?"`
	Properties []nameLeaf `parser:"(('DIMENSION' 'PROPERTIES' | 'PROPERTIES') @@ (',' @@)*"`
	HavingLast []exprLeaf `parser:"('HAVING' @@)?)?"`
	Axis       axisLeaf   `parser:"'ON' @@"`
}

func (r *axisRule) tree() *syntax.Axis {
	a := &syntax.Axis{
		Place:      place(r.Tokens),
		NonEmpty:   r.NonEmpty,
		Set:        r.Set.expr,
		Properties: each(r.Properties, nameLeaf.tree),
		Number:     r.Axis.n,
	}
	for _, having := range append(r.Having, r.HavingLast...) {
		if a.Having != nil {
			fail(having.expr.Pos(), "an axis takes one HAVING; join the conditions with AND")
		}
		a.Having = having.expr
	}
	return a
}

type definitionRule struct {
	Tokens     []lexer.Token
	Modifiers  []string        `parser:"@('HIDDEN' | 'CALCULATED' | 'STATIC' | 'DYNAMIC')*"`
	Member     nameLeaf        `parser:"('MEMBER' @@"`
	Set        nameLeaf        `parser:"| 'SET' @@"`
	Cell       nameLeaf        `parser:"| 'CELL' 'CALCULATION' @@"`
	Region     regionLeaf      `parser:"  'FOR' @@"`
	CacheCube  nameLeaf        `parser:"| 'CACHE' ('FOR' @@)?)"`
	Formula    formulaLeaf     `parser:"'AS' @@"`
	Properties []*propertyRule `parser:"(',' @@)*"`
}

func (r *definitionRule) inQuery() syntax.Definition {
	if cube := r.CacheCube.name; cube != nil {
		fail(cube.Span, "WITH CACHE names no cube; it is for the query's own")
	}
	return r.tree()
}

func (r *definitionRule) tree() syntax.Definition {
	at := place(r.Tokens)
	properties := each(r.Properties, (*propertyRule).tree)
	var hidden, dynamic bool
	for _, modifier := range upper(r.Modifiers) {
		hidden = hidden || modifier == "HIDDEN"
		dynamic = dynamic || modifier == "DYNAMIC"
	}
	switch {
	case r.Member.name != nil:
		return &syntax.MemberDef{Place: at, Name: r.Member.name, Hidden: hidden, Formula: r.Formula.expr, Properties: properties}
	case r.Set.name != nil:
		return &syntax.SetDef{
			Place: at, Name: r.Set.name, Hidden: hidden, Dynamic: dynamic, Formula: r.Formula.expr, Properties: properties,
		}
	case r.Cell.name != nil:
		return &syntax.CellDef{Place: at, Name: r.Cell.name, Region: r.Region.expr, Formula: r.Formula.expr, Properties: properties}
	case len(properties) > 0:
		fail(properties[0].Span, "a cache has no properties")
	}
	return &syntax.CacheDef{Place: at, Cube: r.CacheCube.name, Region: r.Formula.expr}
}

type propertyRule struct {
	Tokens []lexer.Token
	Name   identifierLeaf `parser:"@@"`
	Value  formulaLeaf    `parser:"'=' @@"`
}

func (r *propertyRule) tree() *syntax.Property {
	return &syntax.Property{Place: place(r.Tokens), Name: r.Name.text(), Value: r.Value.expr}
}

type systemRule struct {
	Tokens   []lexer.Token
	Distinct bool           `parser:"'SELECT' @'DISTINCT'?"`
	Top      *countLeaf     `parser:"('TOP' @@)?"`
	Columns  []exprLeaf     `parser:"(@@ (',' @@)* | '*')"`
	Schema   identifierLeaf `parser:"'FROM' @@"`
	Table    identifierLeaf `parser:"'.' @@"`
	Where    exprLeaf       `parser:"('WHERE' @@)?"`
	OrderBy  []*orderRule   `parser:"('ORDER' 'BY' @@ (',' @@)*)?"`
}

func (r *systemRule) tree() *syntax.SystemSelect {
	s := &syntax.SystemSelect{
		Place: place(r.Tokens), Distinct: r.Distinct, Columns: each(r.Columns, exprLeaf.tree),
		Table: r.Table.segment, Where: r.Where.expr, OrderBy: each(r.OrderBy, (*orderRule).tree),
	}
	if r.Top != nil {
		s.Top = &r.Top.n
	}
	for _, column := range s.Columns {
		if alias, ok := column.(*syntax.Alias); ok {
			column = alias.X
		}
		if _, ok := column.(*syntax.Name); !ok {
			fail(column.Pos(), "a query of $SYSTEM selects columns by name, or *")
		}
	}
	return s
}

type orderRule struct {
	Column     nameLeaf `parser:"@@"`
	Descending bool     `parser:"('ASC' | @'DESC')?"`
}

func (r *orderRule) tree() syntax.OrderKey {
	return syntax.OrderKey{Column: r.Column.name, Descending: r.Descending}
}
