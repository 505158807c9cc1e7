package calcs

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Write leaves a cube only the members, sets, KPIs and assignments in a list,
// which [List] gave for it, and which may have been edited since. The script
// loses its comments. The slices that the cube had do not change.
func Write(cube *olap.Cube, list []*Calculation) {
	from := *cube
	cube.Calculated = nil
	cube.Sets = nil
	cube.KPIs = nil
	var script strings.Builder
	for _, c := range list {
		switch {
		case c.Scripted:
			script.WriteString(syntax.Print(c.statement()) + ";\n")
		case c.Kind == Member:
			cube.Calculated = append(cube.Calculated, c.member(from.Calculated[c.Index]))
		case c.Kind == Set:
			set := from.Sets[c.Index]
			set.Formula = text(set.Formula, c.Definition.(*syntax.SetDef).Formula)
			cube.Sets = append(cube.Sets, set)
		case c.Kind == KPI:
			kpi := from.KPIs[c.Index]
			for _, part := range c.Parts {
				formula := KPIFormula(&kpi, part.Name)
				*formula = text(*formula, part.Formula)
			}
			cube.KPIs = append(cube.KPIs, kpi)
		}
	}
	cube.Script = script.String()
}

// text returns a formula as MDX: as it was written, unless it has been edited since.
func text(written string, formula syntax.Expr) string {
	printed := syntax.Print(formula)
	if was, err := mdxparse.ParseExpr(written); err == nil && syntax.Print(was) == printed {
		return written
	}
	return printed
}

func (c *Calculation) statement() syntax.Statement {
	if c.Definition != nil {
		return &syntax.Create{Definitions: []syntax.Definition{c.Definition}}
	}
	statement := c.Statement
	for scope := c.Scope; scope != nil; scope = scope.Outer {
		statement = &syntax.Scope{Subcube: scope.Subcube, Body: []syntax.Statement{statement}}
	}
	return statement
}

func (c *Calculation) member(m olap.CalculatedMember) olap.CalculatedMember {
	def := c.Definition.(*syntax.MemberDef)
	if m.Parent != "" {
		m.Parent = text(m.Parent, &syntax.Name{Segments: def.Name.Segments[:len(def.Name.Segments)-1]})
	}
	m.Formula = text(m.Formula, def.Formula)
	m.Properties = slices.Clone(m.Properties)
	own := def.Properties[len(def.Properties)-len(m.Properties):]
	for i := range m.Properties {
		m.Properties[i].MDX = text(m.Properties[i].MDX, own[i].Value)
	}
	return m
}
