package roles

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// ruling is a role's rule for a cube. It holds for that cube's objects, there
// and in the cubes that include them.
type ruling struct {
	olap.CubeRule
	cube         *olap.Cube
	calculations func() map[string]bool // the cube's, by [identity]
}

// rulingsOn returns a role's ruling for a cube, and then those for the cubes that it includes.
func rulingsOn(s *olap.Schema, cube *olap.Cube, role olap.Role) ([]*ruling, error) {
	own, ruled := ruleFor(role, cube.Name)
	if !ruled {
		own.Deny = !role.AllCubes || has(role.Except, cube.Name)
	}
	rulings := []*ruling{newRuling(s, cube, own)}
	for _, name := range own.Includes {
		included := slices.IndexFunc(s.Cubes, func(c olap.Cube) bool { return strings.EqualFold(c.Name, name) })
		if included < 0 {
			return nil, fmt.Errorf("role %s, cube %s: %w", role.Name, cube.Name, faulty("it includes a cube that does not exist"))
		}
		if rule, ruled := ruleFor(role, name); ruled {
			rulings = append(rulings, newRuling(s, &s.Cubes[included], rule))
		}
	}
	return rulings, nil
}

func ruleFor(role olap.Role, cube string) (olap.CubeRule, bool) {
	for _, rule := range slices.Backward(role.Cubes) {
		if strings.EqualFold(rule.Cube, cube) {
			return rule, true
		}
	}
	return olap.CubeRule{}, false
}

func newRuling(s *olap.Schema, cube *olap.Cube, rule olap.CubeRule) *ruling {
	return &ruling{CubeRule: rule, cube: cube, calculations: sync.OnceValue(func() map[string]bool {
		calculations := map[string]bool{}
		for _, calc := range calcs.List(s, cube) {
			calculations[identity(calc)] = true
		}
		return calculations
	})}
}

// identity returns a text that a calculation keeps when another cube includes it.
func identity(calc *calcs.Calculation) string {
	text := fmt.Sprintf("%s %q", calc.Kind, calc.Name)
	switch def := calc.Definition.(type) {
	case *syntax.MemberDef:
		text += syntax.Print(def.Formula)
	case *syntax.SetDef:
		text += syntax.Print(def.Formula)
	}
	return text
}

func (r *ruling) restricts() bool {
	return r.Deny || r.OnlyMeasures != nil || len(r.DenyMeasures)+len(r.Hierarchies) > 0
}

// hasMeasure reports whether a measure is one of the cube's. A cube that hides one that it includes has a copy.
func (r *ruling) hasMeasure(s *olap.Schema, m olap.MeasureID) bool {
	return slices.ContainsFunc(r.cube.Measures, func(own olap.MeasureID) bool {
		return s.Measures[own].Group == s.Measures[m].Group && s.Measures[own].Name == s.Measures[m].Name
	})
}

// hasDimension reports whether a dimension is one of the cube's, or differs from one only in presentation.
func (r *ruling) hasDimension(s *olap.Schema, d olap.DimensionID) bool {
	return slices.ContainsFunc(r.cube.Dimensions, func(own olap.DimensionID) bool {
		return s.Dimensions[own].Origin == s.Dimensions[d].Origin && strings.EqualFold(s.Dimensions[own].Name, s.Dimensions[d].Name)
	})
}

// hierarchies returns those that a rule names: in its own cube, whose facts link
// to them, and as another cube presents them.
func (r *ruling) hierarchies(s *olap.Schema, other *olap.Cube, rule olap.HierarchyRule) (named []olap.HierarchyID) {
	for _, d := range slices.Concat(r.cube.Dimensions, other.Dimensions) {
		if !strings.EqualFold(s.Dimensions[d].Name, rule.Dimension) || !r.hasDimension(s, d) {
			continue
		}
		for _, h := range s.Dimensions[d].Hierarchies {
			if (rule.Hierarchy == "" || strings.EqualFold(s.Hierarchies[h].Name, rule.Hierarchy)) && !slices.Contains(named, h) {
				named = append(named, h)
			}
		}
	}
	return named
}

func (r *ruling) deniesName(measure string) bool {
	return r.OnlyMeasures != nil && !has(r.OnlyMeasures, measure) || has(r.DenyMeasures, measure)
}

func (r *ruling) hidesMeasure(s *olap.Schema, m olap.MeasureID) bool {
	return r.hasMeasure(s, m) && (r.Deny || r.deniesName(s.Measures[m].Name))
}

func (r *ruling) hidesCalculation(calc *calcs.Calculation, isMeasure bool) bool {
	return (r.Deny || isMeasure && r.deniesName(calc.Name)) && r.calculations()[identity(calc)]
}
