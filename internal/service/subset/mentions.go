package subset

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
)

// mention is a name in a formula that binding does not look up, as it is in a
// string or is looked up for each cell.
type mention struct {
	text string // in lower case
	form form
}

// form is the way that a name is mentioned.
type form uint8

const (
	wholeString form = iota // "Paris", which may be any other text too
	inPath                  // "[Geo].[Paris]"
	asKey                   // "[Geo].&[75056]"
	asProperty              // Properties("Salary"), or CurrentMember.Salary
)

var bracketed = regexp.MustCompile(`(&?)\[((?:[^\[\]]|\]\])+)\]`)

// mentionsIn lists those in some formulas, of which binding has found some uses.
func mentionsIn(uses []calcs.Use, formulas ...syntax.Node) (mentions []mention) {
	add := func(text string, f form) { mentions = append(mentions, mention{strings.ToLower(text), f}) }
	addSegments := func(segments ...syntax.Segment) {
		for _, s := range segments {
			add(s.Text, asProperty)
			if s.Kind == syntax.Bracketed {
				add(s.Text, inPath)
			}
		}
	}
	for _, use := range uses {
		if use.Name != nil && use.Segments < len(use.Name.Segments) {
			addSegments(use.Name.Segments[use.Segments:]...)
		}
	}
	for _, formula := range formulas {
		results := resultsOf(formula)
		syntax.Walk(formula, func(node syntax.Node) bool {
			switch n := node.(type) {
			case *syntax.Access:
				addSegments(n.Segment)
			case *syntax.Call:
				if name, ok := firstString(n); ok && n.Name.Is("Properties") {
					add(name, asProperty)
				}
			case *syntax.String:
				if !slices.Contains(results, node) {
					add(n.Value, wholeString)
				}
				mentions = append(mentions, pathsIn(n.Value)...)
			}
			return true
		})
	}
	return mentions
}

func firstString(call *syntax.Call) (string, bool) {
	if len(call.Args) == 0 {
		return "", false
	}
	text, ok := call.Args[0].(*syntax.String)
	if !ok {
		return "", false
	}
	return text.Value, true
}

// resultsOf lists the parts of a formula that may be its value. A string there is meant to be shown.
func resultsOf(formula syntax.Node) (results []syntax.Node) {
	switch n := formula.(type) {
	case *syntax.Call:
		if n.Name.Is("IIf") && len(n.Args) == 3 {
			return slices.Concat(resultsOf(n.Args[1]), resultsOf(n.Args[2]))
		}
	case *syntax.Case:
		for _, branch := range n.Whens {
			results = append(results, resultsOf(branch.Then)...)
		}
		return append(results, resultsOf(n.Else)...)
	}
	return []syntax.Node{formula}
}

// pathsIn lists the names in a text that is MDX, or a piece of it.
func pathsIn(text string) (mentions []mention) {
	text = strings.ToLower(text)
	for _, match := range bracketed.FindAllStringSubmatch(text, -1) {
		m := mention{strings.ReplaceAll(match[2], "]]", "]"), inPath}
		if match[1] != "" {
			m.form = asKey
		}
		mentions = append(mentions, m)
	}
	x, err := mdxparse.ParseExpr(text)
	if err != nil {
		return mentions
	}
	syntax.Walk(x, func(node syntax.Node) bool {
		if name, ok := node.(*syntax.Name); ok && len(name.Segments) > 1 {
			for _, s := range name.Segments {
				if s.Kind == syntax.Bare {
					mentions = append(mentions, mention{s.Text, inPath})
				}
			}
		}
		return true
	})
	return mentions
}

// formulasOf lists those of a calculation, but for the cells that it assigns.
func formulasOf(calc *calcs.Calculation) (formulas []syntax.Node) {
	var properties []*syntax.Property
	switch def := calc.Definition.(type) {
	case *syntax.MemberDef:
		formulas = append(formulas, def.Formula)
		properties = def.Properties
	case *syntax.SetDef:
		formulas = append(formulas, def.Formula)
		properties = def.Properties
	case *syntax.CellDef:
		formulas = append(formulas, def.Formula)
		properties = def.Properties
	}
	for _, p := range properties {
		// A caption or a format string is no formula. A cell calculation's condition may be one in quotes.
		if _, constant := p.Value.(*syntax.String); !constant || strings.EqualFold(p.Name, "CONDITION") {
			formulas = append(formulas, p.Value)
		}
	}
	switch s := calc.Statement.(type) {
	case *syntax.Assign:
		formulas = append(formulas, s.Value)
	case *syntax.If:
		formulas = append(formulas, s.Condition, s.Then.Value)
	}
	for _, part := range calc.Parts {
		formulas = append(formulas, part.Formula)
	}
	return formulas
}
