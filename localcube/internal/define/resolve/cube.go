package resolve

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// cubeBuilder gathers one cube's objects, and keeps their names apart.
type cubeBuilder struct {
	*resolver
	spec                       *definition.Cube
	out                        *olap.Cube
	dimensions, measures, sets namespace
	ownLinks                   []definition.Link // to each dimension that the cube itself lists
}

func (r *resolver) cube(i int) *olap.Cube {
	spec := &r.def.Cubes[i]
	out := &r.db.Cubes[i]
	switch r.progress[i] {
	case resolved:
		return out
	case resolving:
		fail(spec.At, "cube %q includes itself, directly or through another", spec.Name)
	case waiting:
		r.progress[i] = resolving
	}
	out.Label = olap.Label{Name: spec.Name, Caption: spec.Caption, Description: spec.Description, Hidden: spec.Hidden}
	c := &cubeBuilder{
		resolver: r, spec: spec, out: out,
		dimensions: namespace{kind: "dimension"}, measures: namespace{kind: "measure"}, sets: namespace{kind: "set"},
	}
	c.ownDimensions()
	for _, include := range spec.Include {
		c.include(include)
	}
	c.groups()
	c.calculations()
	c.completeIncludes()
	c.arrange()
	r.progress[i] = resolved
	return out
}

func (c *cubeBuilder) ownDimensions() {
	for _, d := range c.spec.Dimensions {
		d.Name = cmp.Or(d.Name, d.Use)
		c.dimensions.add(d.At, d.Name)
		id, link := c.dimension(c.spec, &d)
		c.out.Dimensions = append(c.out.Dimensions, id)
		c.ownLinks = append(c.ownLinks, link)
	}
}

func (c *cubeBuilder) groups() {
	s := c.spec
	switch {
	case s.From != "":
		c.group(definition.Group{
			Name: s.Name, From: s.From, Measures: s.Measures, Partitions: s.Partitions, At: s.At,
			IgnoreUnrelatedDimensions: s.IgnoreUnrelatedDimensions,
		})
	case len(s.Measures) > 0 || len(s.Groups)+len(s.Include) == 0:
		fail(s.At, `cube %q needs "from": the table or file that holds its facts`, s.Name)
	case s.IgnoreUnrelatedDimensions != nil:
		fail(s.At, `cube %q has no "from", so "ignoreUnrelatedDimensions" belongs on one of its groups`, s.Name)
	case !reflect.ValueOf(s.Partitions).IsZero():
		fail(s.At, `cube %q has no "from", so "partitions" belongs on one of its groups`, s.Name)
	}
	for _, g := range s.Groups {
		c.group(g)
	}
}

func (c *cubeBuilder) calculations() {
	for _, m := range c.spec.Calculated {
		c.addCalculated(m.At, calculated(m))
	}
	for _, s := range c.spec.Sets {
		c.sets.add(s.At, s.Name)
		checkFormula(s.At, "set", s.Name, s.MDX)
		c.out.Sets = append(c.out.Sets, olap.NamedSet{
			Label:   olap.Label{Name: s.Name, Caption: s.Caption, Description: s.Description, Folder: s.Folder, Hidden: s.Hidden},
			Formula: s.MDX,
		})
	}
	kpis := namespace{kind: "KPI"}
	for _, k := range c.out.KPIs {
		kpis.add(c.spec.At, k.Name)
	}
	for _, k := range c.spec.KPIs {
		kpis.add(k.At, k.Name)
		c.out.KPIs = append(c.out.KPIs, kpi(k))
	}
	if _, err := mdxparse.ParseScript(c.spec.Script); err != nil && strings.TrimSpace(c.spec.Script) != "" {
		failSyntax(c.spec.At, "the script of cube "+c.spec.Name, c.spec.Script, err)
	}
	c.addScript(c.spec.Script)
}

func (c *cubeBuilder) addScript(script string) {
	switch {
	case strings.TrimSpace(script) == "":
	case c.out.Script == "":
		c.out.Script = script
	case strings.HasSuffix(strings.TrimSpace(c.out.Script), ";"):
		c.out.Script += "\n" + script
	default:
		c.out.Script += "\n;\n" + script
	}
}

func (c *cubeBuilder) addCalculated(at definition.Place, m olap.CalculatedMember) {
	if m.Parent == "" {
		c.measures.add(at, m.Name)
	} else if slices.ContainsFunc(c.out.Calculated, func(o olap.CalculatedMember) bool {
		return strings.EqualFold(o.Name, m.Name) && strings.EqualFold(o.Parent, m.Parent)
	}) {
		fail(at, "%s already has a calculated member called %q", m.Parent, m.Name)
	}
	c.out.Calculated = append(c.out.Calculated, m)
}

func checkFormula(at definition.Place, kind, name, mdx string) {
	switch {
	case name == "":
		fail(at, `this %s has no "name"`, kind)
	case strings.TrimSpace(mdx) == "":
		fail(at, `%s %q has no "mdx"`, kind, name)
	}
	checkExpr(at, "the formula of "+name, mdx)
}

func calculated(m definition.Calculated) olap.CalculatedMember {
	checkFormula(m.At, "calculated member", m.Name, m.MDX)
	out := olap.CalculatedMember{
		Label:  olap.Label{Name: m.Name, Caption: m.Caption, Description: m.Description, Folder: m.Folder, Hidden: m.Hidden},
		Parent: m.Parent, Formula: m.MDX, Format: m.Format, SolveOrder: m.SolveOrder,
	}
	if parent, ok := checkExpr(m.At, "the parent of "+m.Name, m.Parent).(*syntax.Name); ok &&
		len(parent.Segments) == 1 && strings.EqualFold(parent.Last().Text, "Measures") {
		out.Parent = ""
	}
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		checkFormula(m.At, "property", name, m.Properties[name])
		out.Properties = append(out.Properties, olap.Formula{Name: name, MDX: m.Properties[name]})
	}
	return out
}

func kpi(k definition.KPI) olap.KPI {
	if k.Value == "" {
		fail(k.At, `KPI %q has no "value"`, k.Name)
	}
	for _, mdx := range []string{k.Value, k.Goal, k.Status, k.Trend, k.Weight, k.CurrentTime} {
		checkExpr(k.At, "a formula of KPI "+k.Name, mdx)
	}
	return olap.KPI{
		Label: olap.Label{Name: k.Name, Caption: k.Caption, Description: k.Description, Folder: k.Folder, Hidden: k.Hidden},
		Value: k.Value, Goal: k.Goal, Status: k.Status, Trend: k.Trend, Weight: k.Weight, CurrentTime: k.CurrentTime,
		StatusGraphic: k.StatusGraphic, TrendGraphic: k.TrendGraphic,
	}
}

// measureNames lists a cube's stored measures, then its calculated ones, then
// those that its script creates.
func (r *resolver) measureNames(cube *olap.Cube) []string {
	names := mapped(cube.Measures, func(m olap.MeasureID) string { return r.db.Measures[m].Name })
	for _, m := range cube.Calculated {
		if m.Parent == "" {
			names = append(names, m.Name)
		}
	}
	script, _ := mdxparse.ParseScript(cube.Script) // checked when it was added
	for _, statement := range script {
		if create, ok := statement.(*syntax.Create); ok {
			for _, d := range create.Definitions {
				if member, ok := d.(*syntax.MemberDef); ok {
					names = append(names, member.Name.Last().Text)
				}
			}
		}
	}
	return names
}

// pickMeasure returns a measure's name as the cube spells it. It may be given
// as "Amount" or as "[Measures].[Amount]".
func (r *resolver) pickMeasure(at definition.Place, cube *olap.Cube, name string) string {
	names := r.measureNames(cube)
	if indexOf(names, name) < 0 && strings.HasPrefix(name, "[") {
		path := segments(at, name)
		name = path[len(path)-1]
	}
	return names[pick(at, "cube "+cube.Name+" has no measure", names, name)]
}

// arrange applies the cube's orders and its default measure.
func (c *cubeBuilder) arrange() {
	s := c.spec
	out := c.out
	if len(out.Measures) == 0 {
		fail(s.At, `cube %q has no measures: list at least one, such as {name: Rows, count: "*"}`, s.Name)
	}
	if s.DefaultMeasure != "" {
		out.DefaultMeasure = c.pickMeasure(s.At, out, s.DefaultMeasure)
	}
	for _, name := range s.MeasureOrder {
		if name = c.pickMeasure(s.At, out, name); !slices.Contains(out.MeasureOrder, name) {
			out.MeasureOrder = append(out.MeasureOrder, name)
		}
	}
	var first []olap.DimensionID
	for _, name := range s.DimensionOrder {
		i := pick(s.At, "cube "+s.Name+" has no further dimension", c.dimensionNames(out.Dimensions), name)
		first = append(first, out.Dimensions[i])
		out.Dimensions = slices.Delete(out.Dimensions, i, i+1)
	}
	out.Dimensions = append(first, out.Dimensions...)
}
