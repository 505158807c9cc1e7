package mdxparse

import (
	"strings"
	"sync"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

var cubeGrammar = sync.OnceValue(build[cubeFileRule])

type cubeFileRule struct {
	Tokens []lexer.Token
	Insert *insertRule `parser:"@@"`
	Cube   *cubeRule   `parser:"| 'CREATE' (@@"`
	Global *globalRule `parser:"          | @@)"`
}

func (r *cubeFileRule) tree() Statement {
	at := place(r.Tokens)
	switch {
	case r.Insert != nil:
		return r.Insert.tree(at)
	case r.Cube != nil:
		return r.Cube.tree(at)
	default:
		return r.Global.tree(at)
	}
}

type insertRule struct {
	Cube    identifierLeaf `parser:"'INSERT' 'INTO' @@"`
	Targets []nameLeaf     `parser:"'(' @@ (',' @@)* ')'"`
	Options []string       `parser:"('OPTIONS' (@Word (',' @Word)* | '(' @Word (',' @Word)* ')'))?"`
	Bind    refusedLeaf    `parser:"@@?"`
	SQL     string         `parser:"@SQL"`
}

func (r *insertRule) tree(at syntax.Place) *syntax.InsertInto {
	return &syntax.InsertInto{
		Place: at, Cube: r.Cube.text(), Targets: each(r.Targets, nameLeaf.tree), Options: upper(r.Options),
		SQL: strings.TrimSpace(r.SQL),
	}
}

type cubeRule struct {
	Name  identifierLeaf  `parser:"'CUBE' @@"`
	Items []*cubeItemRule `parser:"'(' @@ (',' @@)* ')'"`
}

type cubeItemRule struct {
	Tokens    []lexer.Token
	Dimension *dimensionRule `parser:"  'DIMENSION' @@"`
	Hierarchy *hierarchyRule `parser:"| 'HIERARCHY' @@"`
	Level     *levelRule     `parser:"| 'LEVEL' @@"`
	Property  identifierLeaf `parser:"| 'PROPERTY' @@"`
	Measure   *measureRule   `parser:"| 'MEASURE' @@"`
	Command   statementLeaf  `parser:"| 'COMMAND' '(' @@ ')'"`
}

type dimensionRule struct {
	Name      identifierLeaf `parser:"@@"`
	Type      []string       `parser:"( 'TYPE' @Word"`
	Structure []string       `parser:"| 'DIMENSION_STRUCTURE' @Word"`
	Options   []string       `parser:"| 'OPTIONS' '(' @Word (',' @Word)* ')'"`
	Hidden    bool           `parser:"| @'HIDDEN')*"`
}

type hierarchyRule struct {
	Name   identifierLeaf `parser:"@@"`
	Hidden bool           `parser:"@'HIDDEN'?"`
}

type levelRule struct {
	Name       identifierLeaf   `parser:"@@"`
	Type       []string         `parser:"( 'TYPE' @Word"`
	FormatName stringLeaf       `parser:"| 'FORMAT_NAME' @@"`
	FormatKey  stringLeaf       `parser:"| 'FORMAT_KEY' @@"`
	Options    []string         `parser:"| 'OPTIONS' '(' @Word (',' @Word)* ')'"`
	Properties []identifierLeaf `parser:"| 'PROPERTY' @@"`
	Hidden     bool             `parser:"| @'HIDDEN')*"`
}

type measureRule struct {
	Name     identifierLeaf `parser:"@@"`
	Function []string       `parser:"'FUNCTION' @('DISTINCT' 'COUNT' | Word)"`
	Format   stringLeaf     `parser:"( 'FORMAT' @@"`
	Type     []string       `parser:"| 'TYPE' @Word"`
	Hidden   bool           `parser:"| @'HIDDEN')*"`
}

// single returns the value of a clause that may be given once.
func single(values []string, at syntax.Place, clause string) string {
	if len(values) > 1 {
		fail(at.Span, "%s is given twice", clause)
	}
	return strings.ToUpper(strings.Join(values, ""))
}

func (r *cubeRule) tree(at syntax.Place) *syntax.CreateCube {
	c := cubeNester{cube: &syntax.CreateCube{Place: at, Name: r.Name.text()}}
	for _, item := range r.Items {
		c.add(item, place(item.Tokens))
	}
	return c.cube
}

// cubeNester hangs each item of the flat list under the latest one above it.
type cubeNester struct {
	cube      *syntax.CreateCube
	dimension *syntax.CubeDimension
	hierarchy *syntax.CubeHierarchy
	level     *syntax.CubeLevel
}

func (c *cubeNester) add(item *cubeItemRule, at syntax.Place) {
	switch {
	case item.Dimension != nil:
		d := item.Dimension
		*c = cubeNester{cube: c.cube, dimension: &syntax.CubeDimension{
			Place: at, Name: d.Name.text(), Type: single(d.Type, at, "TYPE"),
			Structure: single(d.Structure, at, "DIMENSION_STRUCTURE"), Options: upper(d.Options), Hidden: d.Hidden,
		}}
		c.cube.Dimensions = append(c.cube.Dimensions, c.dimension)
	case item.Hierarchy != nil:
		c.addHierarchy(&syntax.CubeHierarchy{Place: at, Name: item.Hierarchy.Name.text(), Hidden: item.Hierarchy.Hidden})
	case item.Level != nil:
		c.addLevel(item.Level, at)
	case item.Measure != nil:
		m := item.Measure
		c.cube.Measures = append(c.cube.Measures, &syntax.CubeMeasure{
			Place: at, Name: m.Name.text(), Function: strings.Join(upper(m.Function), " "),
			Format: m.Format.text, Type: single(m.Type, at, "TYPE"), Hidden: m.Hidden,
		})
	case item.Command.statement != nil:
		c.cube.Commands = append(c.cube.Commands, item.Command.statement)
	case c.level == nil:
		fail(at.Span, "a PROPERTY must follow its LEVEL")
	default:
		c.level.Properties = append(c.level.Properties, item.Property.text())
	}
}

func (c *cubeNester) addHierarchy(h *syntax.CubeHierarchy) {
	if c.dimension == nil {
		fail(h.Span, "a DIMENSION must come before its hierarchies and levels")
	}
	c.hierarchy = h
	c.level = nil
	c.dimension.Hierarchies = append(c.dimension.Hierarchies, h)
}

func (c *cubeNester) addLevel(l *levelRule, at syntax.Place) {
	if c.hierarchy == nil {
		c.addHierarchy(&syntax.CubeHierarchy{Place: at})
	}
	c.level = &syntax.CubeLevel{
		Place: at, Name: l.Name.text(), Type: single(l.Type, at, "TYPE"), FormatName: l.FormatName.text, FormatKey: l.FormatKey.text,
		Options: upper(l.Options), Hidden: l.Hidden, Properties: each(l.Properties, identifierLeaf.text),
	}
	c.hierarchy.Levels = append(c.hierarchy.Levels, c.level)
}
