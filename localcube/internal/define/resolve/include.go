package resolve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

func (c *cubeBuilder) included(include definition.Include) *olap.Cube {
	names := mapped(c.def.Cubes, func(c definition.Cube) string { return c.Name })
	return c.cube(pick(include.At, "there is no cube", names, include.Cube))
}

func isWhole(include definition.Include) bool {
	return len(include.Measures)+len(include.Dimensions)+len(include.Sets) == 0
}

// include brings in what an entry asks for. What that needs in turn waits for
// completeIncludes, when every name that the cube asks for is known.
func (c *cubeBuilder) include(include definition.Include) {
	at := include.At
	from := c.included(include)
	if isWhole(include) {
		c.includeWhole(include, from)
		return
	}
	for _, name := range include.Dimensions {
		c.includeDimension(at, from.Dimensions[pick(at, "cube "+from.Name+" has no dimension", c.dimensionNames(from.Dimensions), name)])
	}
	hide := mapped(include.Hide, func(name string) string { return c.pickMeasure(at, from, name) })
	for _, name := range include.Measures {
		name = c.pickMeasure(at, from, name)
		if !c.includeMeasure(at, from, name, slices.Contains(hide, name)) {
			fail(at, "measure %q is made by the script of cube %s: include that cube whole", name, from.Name)
		}
	}
	for _, name := range include.Sets {
		set := from.Sets[pick(at, "cube "+from.Name+" has no set", mapped(from.Sets, func(s olap.NamedSet) string { return s.Name }), name)]
		c.sets.add(at, set.Name)
		c.out.Sets = append(c.out.Sets, set)
	}
	if from.Script != "" && len(include.Measures) > 0 {
		c.db.Warnings = append(c.db.Warnings, fmt.Sprintf(
			"cube %s includes a part of cube %s, so it leaves out that cube's script and any values that it assigns",
			c.spec.Name, from.Name))
	}
}

func (c *cubeBuilder) includeWhole(include definition.Include, from *olap.Cube) {
	at := include.At
	for _, d := range from.Dimensions {
		c.includeDimension(at, d)
	}
	hide := mapped(include.Hide, func(name string) string { return c.pickMeasure(at, from, name) })
	for _, name := range c.measureNames(from) {
		c.includeMeasure(at, from, name, slices.Contains(hide, name))
	}
	for _, m := range from.Calculated {
		if m.Parent != "" {
			c.addCalculated(at, m)
		}
	}
	for _, set := range from.Sets {
		c.sets.add(at, set.Name)
	}
	c.out.Sets = append(c.out.Sets, from.Sets...)
	c.out.KPIs = append(c.out.KPIs, from.KPIs...)
	c.addScript(from.Script)
}

func (c *cubeBuilder) includeDimension(at definition.Place, d olap.DimensionID) {
	name := c.db.Dimensions[d].Name
	switch i := indexOf(c.dimensionNames(c.out.Dimensions), name); {
	case i < 0:
		c.dimensions.add(at, name)
		c.out.Dimensions = append(c.out.Dimensions, d)
	case c.db.Dimensions[c.out.Dimensions[i]].DimensionTable != c.db.Dimensions[d].DimensionTable:
		fail(at, `cube %s would have two different dimensions called %q: define it once, under the top-level "dimensions"`,
			c.spec.Name, name)
	}
}

// includeMeasure reports whether from has a stored or calculated measure of that name.
func (c *cubeBuilder) includeMeasure(at definition.Place, from *olap.Cube, name string, hide bool) bool {
	for _, id := range from.Measures {
		if m := c.db.Measures[id]; m.Name == name {
			if hide && !m.Hidden { // hiding is a trait of the measure, so this cube needs its own
				m.Hidden = true
				id = c.addMeasure(m)
			}
			c.measures.add(at, name)
			c.out.Measures = append(c.out.Measures, id)
			return true
		}
	}
	for _, m := range from.Calculated {
		if m.Parent == "" && m.Name == name {
			m.Hidden = m.Hidden || hide
			c.addCalculated(at, m)
			return true
		}
	}
	return false
}

func (c *cubeBuilder) completeIncludes() {
	for _, include := range c.spec.Include {
		if isWhole(include) {
			continue
		}
		from := c.included(include)
		seen := map[string]bool{}
		for _, name := range include.Measures {
			c.includeInputs(include.At, from, syntax.Quote(c.pickMeasure(include.At, from, name)), seen)
		}
		for _, name := range include.Sets {
			c.includeInputs(include.At, from, syntax.Quote(name), seen)
		}
	}
	for _, id := range c.out.Measures {
		c.relate(id)
	}
}

// includeInputs brings in, hidden, the measures, calculated members and sets of
// from that a formula mentions, and those that they mention.
func (c *cubeBuilder) includeInputs(at definition.Place, from *olap.Cube, formula string, seen map[string]bool) {
	for _, name := range mentions(checkExpr(at, "a formula", formula)) {
		if seen[strings.ToLower(name)] {
			continue
		}
		seen[strings.ToLower(name)] = true
		if names := c.measureNames(from); indexOf(names, name) >= 0 && !c.measures.has(name) {
			c.includeMeasure(at, from, names[indexOf(names, name)], true)
		}
		for _, m := range from.Calculated {
			if !strings.EqualFold(m.Name, name) {
				continue
			}
			same := func(o olap.CalculatedMember) bool { return o.Name == m.Name && o.Parent == m.Parent }
			m.Hidden = true
			if m.Parent != "" && !slices.ContainsFunc(c.out.Calculated, same) {
				c.addCalculated(at, m)
			}
			c.includeInputs(at, from, m.Formula, seen)
			for _, p := range m.Properties {
				c.includeInputs(at, from, p.MDX, seen)
			}
		}
		for _, set := range from.Sets {
			if !strings.EqualFold(set.Name, name) {
				continue
			}
			set.Hidden = true
			if !c.sets.has(name) {
				c.sets.add(at, set.Name)
				c.out.Sets = append(c.out.Sets, set)
			}
			c.includeInputs(at, from, set.Formula, seen)
		}
	}
}

// mentions lists the segments of every name in a formula.
func mentions(formula syntax.Expr) []string {
	var names []string
	syntax.Walk(formula, func(n syntax.Node) bool {
		if name, ok := n.(*syntax.Name); ok {
			names = append(names, mapped(name.Segments, func(s syntax.Segment) string { return s.Text })...)
		}
		return true
	})
	return names
}

// relate links a measure's facts to each dimension of the cube that differs
// only in presentation from one that they reach.
func (c *cubeBuilder) relate(id olap.MeasureID) {
	m := &c.db.Measures[id]
	g := &c.db.Groups[m.Group]
	for _, d := range c.out.Dimensions {
		want := &c.db.Dimensions[d]
		twin := slices.IndexFunc(g.Links, func(l Link) bool {
			return strings.EqualFold(c.db.Dimensions[l.Dimension].Name, want.Name)
		})
		switch {
		case twin < 0 || g.link(d) != nil:
		case c.db.Dimensions[g.Links[twin].Dimension].DimensionTable == want.DimensionTable:
			link := g.Links[twin]
			link.Dimension = d
			g.Links = append(g.Links, link)
		default:
			warning := fmt.Sprintf(
				"in cube %s, the measures of %s are unrelated to the dimension %s: theirs of that name is defined differently",
				c.spec.Name, g.Name, want.Name)
			if !slices.Contains(c.db.Warnings, warning) {
				c.db.Warnings = append(c.db.Warnings, warning)
			}
		}
	}
	if m.OverTime != olap.Additive && !slices.Contains(c.out.Dimensions, m.Time.Dimension) {
		fail(c.spec.At, "measure %q does not add up over time, so cube %s must include its dimension %q from the same cube",
			m.Name, c.spec.Name, c.db.Dimensions[m.Time.Dimension].Name)
	}
}
