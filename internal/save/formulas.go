package save

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/failure"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// needs gathers the names that some formulas mention, directly or through a cube's calculations.
type needs struct {
	cube  *olap.Cube
	names map[string]bool
}

// newNeeds starts with what the cube's script mentions, since that may assign any cell.
func newNeeds(cube *olap.Cube) *needs {
	n := &needs{cube: cube, names: map[string]bool{}}
	script, _ := mdxparse.ParseScript(cube.Script) // one that does not parse is left out, and named
	for _, statement := range script {
		n.add(statement)
	}
	return n
}

func (n *needs) has(name string) bool { return n.names[strings.ToLower(name)] }

func (n *needs) addFormula(mdx string) {
	if formula, err := mdxparse.ParseExpr(mdx); err == nil {
		n.add(formula)
	}
}

func (n *needs) add(node mdxparse.Node) {
	mdxparse.Walk(node, func(node mdxparse.Node) bool {
		if name, ok := node.(*mdxparse.Name); ok {
			for _, segment := range name.Segments {
				n.addName(segment.Text)
			}
		}
		return true
	})
}

func (n *needs) addName(name string) {
	if n.has(name) {
		return
	}
	n.names[strings.ToLower(name)] = true
	for _, m := range n.cube.Calculated {
		if strings.EqualFold(m.Name, name) {
			n.addFormula(m.Formula)
			for _, p := range m.Properties {
				n.addFormula(p.MDX)
			}
		}
	}
	for _, set := range n.cube.Sets {
		if strings.EqualFold(set.Name, name) {
			n.addFormula(set.Formula)
		}
	}
}

// trial is a view of one cube under a schema whose formulas are being tried.
type trial struct {
	olap.Snapshot
	schema *olap.Schema
}

func (t trial) Schema() *olap.Schema { return t.schema }

func newTrial(view olap.Snapshot, change func(*olap.Schema, *olap.Cube)) trial {
	s := *view.Schema()
	s.Hierarchies, s.Cubes = slices.Clone(s.Hierarchies), slices.Clone(s.Cubes)
	change(&s, &s.Cubes[0])
	return trial{view, &s}
}

func withoutCalculations(cube *olap.Cube) {
	cube.Calculated, cube.Sets, cube.KPIs, cube.Script, cube.DefaultMeasure, cube.MeasureOrder = nil, nil, nil, "", "", nil
}

// cause returns an error's message without its place in a formula or its
// suggestion, neither of which helps someone who has not written the formula.
func cause(err error) string {
	if mistake, ok := errors.AsType[*olap.Error](err); ok {
		return mistake.Message
	}
	return err.Error()
}

// dropLostDefaults forgets the default members that the view does not have.
func (s *shaper) dropLostDefaults(ctx context.Context, view olap.Snapshot) error {
	bare := newTrial(view, func(schema *olap.Schema, cube *olap.Cube) {
		withoutCalculations(cube)
		for h := range schema.Hierarchies {
			schema.Hierarchies[h].DefaultMember = ""
		}
	})
	for h := range s.Schema.Hierarchies {
		hierarchy := &s.Schema.Hierarchies[h]
		if s.Depths[h] == 0 || hierarchy.DefaultMember == "" || s.namesCalculation(hierarchy.DefaultMember) {
			continue
		}
		member, err := mdxparse.ParseExpr(hierarchy.DefaultMember)
		if err == nil {
			_, err = engine.NewSession(engine.Options{}).Filter(ctx, bare, bare.schema.Cubes[0].Name, []mdxparse.Expr{member})
		}
		if failure.IsMistake(err) {
			s.warnf("the default member of %s is not saved: %s", s.hierarchyName(olap.HierarchyID(h)), cause(err))
			hierarchy.DefaultMember = ""
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (s *shaper) namesCalculation(mdx string) bool {
	mentioned := newNeeds(&olap.Cube{})
	mentioned.addFormula(mdx)
	return slices.ContainsFunc(s.Schema.Cubes[0].Calculated, func(m olap.CalculatedMember) bool { return mentioned.has(m.Name) })
}

// dropLostCalculations leaves out the calculations that refer to what the view
// does not have, and those that refer to them.
func (s *shaper) dropLostCalculations(ctx context.Context, view olap.Snapshot) error {
	cube := &s.Schema.Cubes[0]
	for {
		problems, err := s.problems(ctx, view, cube.Script)
		if err != nil {
			return err
		}
		if s.dropCalculations(cube, problems) {
			continue
		}
		if len(problems) > 0 && cube.Script != "" {
			before := cube.Script
			if err := s.dropLostStatements(ctx, view, cube); err != nil {
				return err
			}
			if cube.Script != before {
				continue
			}
		}
		if len(problems) > 0 {
			return problems[0].Err
		}
		s.forgetLostMeasures(cube)
		return nil
	}
}

func (s *shaper) problems(ctx context.Context, view olap.Snapshot, script string) ([]engine.Problem, error) {
	cube := &s.Schema.Cubes[0]
	return engine.CheckPart(ctx, newTrial(view, func(_ *olap.Schema, tried *olap.Cube) {
		withoutCalculations(tried)
		tried.Calculated, tried.Sets, tried.KPIs, tried.Script = cube.Calculated, cube.Sets, cube.KPIs, script
	}), s.whole, s.wholeCube)
}

// dropCalculations reports whether some of the problems are with a cube's members, sets or KPIs.
func (s *shaper) dropCalculations(cube *olap.Cube, problems []engine.Problem) (dropped bool) {
	engine.Weed(cube, func(entry engine.Entry) bool {
		at := slices.IndexFunc(problems, func(p engine.Problem) bool { return p.Entry == entry })
		if at >= 0 {
			s.warnf("the %s %s is not saved: %s", entry.List, mdxparse.Quote(problems[at].Name), cause(problems[at].Err))
			dropped = true
		}
		return at >= 0
	})
	return dropped
}

// dropLostStatements keeps each statement of the script that adds no problem to those before it.
func (s *shaper) dropLostStatements(ctx context.Context, view olap.Snapshot, cube *olap.Cube) error {
	statements, err := mdxparse.ParseScript(cube.Script)
	if err != nil {
		return err
	}
	cube.Script = ""
	known, err := s.problems(ctx, view, "")
	if err != nil {
		return err
	}
	for _, statement := range statements {
		text := mdxparse.Print(statement)
		problems, err := s.problems(ctx, view, cube.Script+text+";\n")
		if err != nil {
			return err
		}
		added := slices.IndexFunc(problems, func(p engine.Problem) bool {
			return !slices.ContainsFunc(known, func(k engine.Problem) bool { return k.Name == p.Name && k.Entry == p.Entry })
		})
		if added >= 0 {
			s.warnf("the script's statement %.80q is not saved, nor any value that it assigns: %s", strings.Join(strings.Fields(text), " "), cause(problems[added].Err))
			continue
		}
		cube.Script, known = cube.Script+text+";\n", problems
	}
	return nil
}

// forgetLostMeasures takes the measures that are gone out of the cube's order and default.
func (s *shaper) forgetLostMeasures(cube *olap.Cube) {
	inScript := newNeeds(&olap.Cube{Script: cube.Script})
	lost := func(name string) bool {
		return !inScript.has(name) &&
			!slices.ContainsFunc(cube.Measures, func(m olap.MeasureID) bool { return strings.EqualFold(s.Schema.Measures[m].Name, name) }) &&
			!slices.ContainsFunc(cube.Calculated, func(m olap.CalculatedMember) bool { return m.Parent == "" && strings.EqualFold(m.Name, name) })
	}
	cube.MeasureOrder = slices.DeleteFunc(slices.Clone(cube.MeasureOrder), lost)
	if lost(cube.DefaultMeasure) {
		cube.DefaultMeasure = ""
	}
}
