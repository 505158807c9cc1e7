package roles

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// dropComments takes the comments out of a view's formulas, since they may speak of what is hidden.
// It leaves the lists that the view shares with its origin as they are.
func dropComments(s *olap.Schema) {
	for h := range s.Hierarchies {
		uncomment(&s.Hierarchies[h].DefaultMember)
	}
	for c := range s.Cubes {
		cube := &s.Cubes[c]
		cube.Calculated = slices.Clone(cube.Calculated)
		cube.Sets = slices.Clone(cube.Sets)
		cube.KPIs = slices.Clone(cube.KPIs)
		for i := range cube.Calculated {
			m := &cube.Calculated[i]
			uncomment(&m.Parent, &m.Formula)
			m.Properties = slices.Clone(m.Properties)
			for p := range m.Properties {
				uncomment(&m.Properties[p].MDX)
			}
		}
		for i := range cube.Sets {
			uncomment(&cube.Sets[i].Formula)
		}
		for i := range cube.KPIs {
			k := &cube.KPIs[i]
			uncomment(&k.Value, &k.Goal, &k.Status, &k.Trend, &k.Weight, &k.CurrentTime)
		}
		if statements, err := mdxparse.ParseScript(cube.Script); err == nil && mayHaveComments(cube.Script) {
			var script strings.Builder
			for _, statement := range statements {
				script.WriteString(syntax.Print(statement) + ";\n")
			}
			cube.Script = script.String()
		}
	}
}

func mayHaveComments(mdx string) bool {
	return strings.Contains(mdx, "--") || strings.Contains(mdx, "//") || strings.Contains(mdx, "/*")
}

func uncomment(formulas ...*string) {
	for _, formula := range formulas {
		if !mayHaveComments(*formula) {
			continue
		}
		if x, err := mdxparse.ParseExpr(*formula); err == nil {
			*formula = syntax.Print(x)
		}
	}
}
