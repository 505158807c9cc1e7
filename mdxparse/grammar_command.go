package mdxparse

import (
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

var (
	commandGrammar = sync.OnceValue(build[commandRule])
	scriptGrammar  = sync.OnceValue(build[scriptRule])
)

type commandRule struct {
	Tokens  []lexer.Token
	Create  *creationRule `parser:"  'CREATE' ('SESSION' @@ | @@)"`
	Kind    *objectRule   `parser:"| 'DROP' @@"`
	Names   []nameLeaf    `parser:"  @@ (',' @@)*"`
	Refresh nameLeaf      `parser:"| 'REFRESH' 'CUBE' @@"`
	Explain *queryRule    `parser:"| 'EXPLAIN' ('PLAN' 'FOR')? @@"`
	Query   *queryRule    `parser:"| @@"`
}

func (r *commandRule) tree() Statement {
	at := place(r.Tokens)
	switch {
	case r.Create != nil:
		return r.Create.tree(at)
	case r.Kind != nil:
		kind := syntax.ObjectKind(strings.Join(upper(r.Kind.Words), " "))
		return &syntax.Drop{Place: at, Kind: kind, Names: each(r.Names, nameLeaf.tree)}
	case r.Explain != nil:
		return &syntax.Explain{Place: at, Statement: r.Explain.tree()}
	case r.Query != nil:
		return r.Query.tree()
	}
	return &syntax.RefreshCube{Place: at, Cube: r.Refresh.name}
}

type objectRule struct {
	Words []string `parser:"'CALCULATED' @'MEMBER' | @('MEMBER' | 'SET' | 'SUBCUBE' | 'CELL' 'CALCULATION')"`
}

type creationRule struct {
	Cube        nameLeaf          `parser:"  'SUBCUBE' @@"`
	Subcube     *subcubeRule      `parser:"  'AS' @@"`
	Definitions []*definitionRule `parser:"| @@ @@*"`
}

func (r *creationRule) tree(at syntax.Place) Statement {
	if r.Subcube != nil {
		s := r.Subcube.Select.tree()
		s.NonVisual = r.Subcube.NonVisual
		return &syntax.CreateSubcube{Place: at, Cube: r.Cube.name, Select: s}
	}
	return &syntax.Create{Place: at, Definitions: each(r.Definitions, (*definitionRule).tree)}
}

type subcubeRule struct {
	NonVisual bool        `parser:"(@'NON' 'VISUAL')?"`
	Select    *selectRule `parser:"('(' @@ ')' | @@)"`
}

type queryRule struct {
	Tokens       []lexer.Token
	DrillThrough bool        `parser:"(@'DRILLTHROUGH'"`
	MaxRows      countLeaf   `parser:" ('MAXROWS' @@)?"`
	FirstRowset  countLeaf   `parser:" ('FIRSTROWSET' @@)?"`
	Drilled      *selectRule `parser:" (@@ | '(' @@ ')')"`
	Return       []exprLeaf  `parser:" ('RETURN' @@ (',' @@)*)?)"`
	Select       *selectRule `parser:"| @@"`
}

func (r *queryRule) tree() Statement {
	if !r.DrillThrough {
		return r.Select.tree()
	}
	return &syntax.DrillThrough{
		Place: place(r.Tokens), MaxRows: r.MaxRows.n, FirstRowset: r.FirstRowset.n,
		Select: r.Drilled.tree(), Return: each(r.Return, exprLeaf.tree),
	}
}

type scriptRule struct {
	Tokens    []lexer.Token
	Calculate bool            `parser:"  @'CALCULATE'"`
	Freeze    bool            `parser:"| @'FREEZE'"`
	Frozen    []exprLeaf      `parser:"  ('(' (@@ (',' @@)*)? ')' | @@)?"`
	Scope     []exprLeaf      `parser:"| 'SCOPE' ('(' @@ (',' @@)* ')' | @@) Terminator Terminator*"`
	Body      []statementLeaf `parser:"  (@@ Terminator Terminator*)* 'END' 'SCOPE'"`
	Condition exprLeaf        `parser:"| 'IF' @@"`
	Then      *assignRule     `parser:"  'THEN' @@ 'END' 'IF'"`
	Assign    *assignRule     `parser:"| @@"`
}

func (r *scriptRule) tree() Statement {
	at := place(r.Tokens)
	switch {
	case r.Calculate:
		return &syntax.Calculate{Place: at}
	case r.Freeze:
		return &syntax.Freeze{Place: at, Subcube: each(r.Frozen, exprLeaf.tree)}
	case r.Scope != nil:
		return &syntax.Scope{Place: at, Subcube: each(r.Scope, exprLeaf.tree), Body: each(r.Body, statementLeaf.tree)}
	case r.Then != nil:
		return &syntax.If{Place: at, Condition: r.Condition.expr, Then: r.Then.tree()}
	}
	return r.Assign.tree()
}

type assignRule struct {
	Tokens []lexer.Token
	Target targetLeaf `parser:"@@"`
	Value  exprLeaf   `parser:"'=' @@"`
}

func (r *assignRule) tree() *syntax.Assign {
	a := &syntax.Assign{Place: place(r.Tokens), Target: r.Target.expr, Value: r.Value.expr}
	call, ok := a.Target.(*syntax.Call)
	if !ok || call.Receiver != nil {
		return a
	}
	switch property := strings.ToUpper(call.Name.Text); property {
	case "FORMAT_STRING", "LANGUAGE", "BACK_COLOR", "FORE_COLOR", "FONT_NAME", "FONT_SIZE", "FONT_FLAGS", "NON_EMPTY_BEHAVIOR":
		for _, arg := range call.Args {
			if arg == nil {
				fail(call.Span, "an argument of %s is missing", property)
			}
		}
		a.Property = property
		a.Target = &syntax.Tuple{Place: call.Place, Items: call.Args}
		if len(call.Args) == 1 {
			a.Target = call.Args[0]
		}
	}
	return a
}

// targetLeaf is an expression that stops at an equals sign.
type targetLeaf struct{ expr Expr }

func (l *targetLeaf) Parse(tokens *lexer.PeekingLexer) error {
	if !startsOperand(tokens.Peek()) {
		return participle.NextMatch
	}
	l.expr = parser{tokens}.above(syntax.CompareLevel)
	return nil
}
