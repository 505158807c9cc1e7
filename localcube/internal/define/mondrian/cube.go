package mondrian

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/definition"
)

// cubeReader reads one <Cube> or <VirtualCube>.
type cubeReader struct {
	*reader
	definition.Cube
	ordinals map[string]int // the MEMBER_ORDINAL of measures that have one
}

func (r *reader) cube(e *element) definition.Cube {
	c := &cubeReader{reader: r, ordinals: map[string]int{}, Cube: definition.Cube{
		Name: r.need(e, "name"), Caption: e.get("caption"), Description: e.get("description"), Hidden: e.is("visible", "false"),
		DefaultMeasure: e.get("defaultMeasure"), At: e.at,
	}}
	e.accept("cache")
	if e.tag == "Cube" {
		c.stored(e)
	} else {
		c.virtual(e)
	}
	for _, member := range e.all("CalculatedMember") {
		c.Calculated = append(c.Calculated, c.calculated(member))
	}
	c.Sets = r.sets(e)
	c.orderMeasures()
	return c.Cube
}

func (c *cubeReader) stored(e *element) {
	relation := e.one("Table", "View", "InlineTable")
	if relation == nil {
		c.fail(e, "<Cube> needs a <Table> or a <View> of facts")
		return
	}
	facts := c.table(relation)
	c.From = c.nameOf(facts)
	for _, d := range e.all("Dimension", "DimensionUsage") {
		if d.tag == "Dimension" {
			c.Dimensions = append(c.Dimensions, c.dimension(d, &facts))
		} else {
			c.Dimensions = append(c.Dimensions, c.usage(d))
		}
	}
	for _, m := range e.all("Measure") {
		c.Measures = append(c.Measures, c.measure(m, facts))
	}
	// Mondrian gives every cube a count of its facts, and formulas may rely on it.
	const factCount = "Fact Count"
	if !slices.ContainsFunc(c.Measures, func(m definition.Measure) bool { return m.Count != "" || strings.EqualFold(m.Name, factCount) }) {
		c.Measures = append(c.Measures, definition.Measure{Name: factCount, Count: "*", Hidden: true, At: e.at})
	}
}

// use reads what a use of a shared dimension may say for itself.
func (c *cubeReader) use(e *element, source string) definition.Dimension {
	d := definition.Dimension{
		Name: cmp.Or(e.get("name"), source), Caption: e.get("caption"), Description: e.get("description"),
		Hidden: e.is("visible", "false"), At: e.at,
	}
	if d.Name != source {
		d.Use = source
	}
	e.accept("highCardinality", "usagePrefix")
	return d
}

func (c *cubeReader) usage(e *element) definition.Dimension {
	d := c.use(e, c.need(e, "source"))
	d.Level = e.get("level")
	switch shared := c.shared(e.get("source")); {
	case shared == nil:
		d.Use = e.get("source") // resolving it names the nearest
	case shared.From == "":
		e.accept("foreignKey")
	case d.Level != "":
		d.Via = []string{c.need(e, "foreignKey")}
	default:
		d.Via = c.via(e, e.get("foreignKey"), shared.From == c.From, shared.Key)
	}
	return d
}

func (r *reader) shared(name string) *definition.Dimension {
	for i := range r.def.Dimensions {
		if strings.EqualFold(r.def.Dimensions[i].Name, name) {
			return &r.def.Dimensions[i]
		}
	}
	return nil
}

func (c *cubeReader) measure(e *element, facts table) definition.Measure {
	m := definition.Measure{
		Name: c.need(e, "name"), Caption: e.get("caption"), Description: e.get("description"), Hidden: e.is("visible", "false"),
		Format: e.get("formatString"), At: e.at,
	}
	column := e.get("column")
	if expression := e.one("MeasureExpression"); expression != nil {
		column = c.computed(facts, expression, m.Name)
	}
	field := choose(c.reader, e, "aggregator", map[string]*string{
		"sum": &m.Sum, "count": &m.Count, "min": &m.Min, "max": &m.Max, "avg": &m.Avg,
		"distinct-count": &m.DistinctCount, "distinct count": &m.DistinctCount,
	})
	if column == "" && field != &m.Count {
		c.fail(e, "<Measure> needs the attribute column, or a <MeasureExpression>")
	} else if field != nil {
		*field = cmp.Or(column, "*")
	}
	e.accept("datatype")
	traits := definition.Calculated{Name: m.Name, Format: m.Format, Caption: m.Caption}
	c.properties(e, &traits)
	m.Format = traits.Format
	m.Caption = traits.Caption
	m.Folder = traits.Folder
	for _, name := range slices.Sorted(maps.Keys(traits.Properties)) {
		c.warn(e, "the property %s of the stored measure %q is not supported, and is left out", name, m.Name)
	}
	return m
}

func (c *cubeReader) virtual(e *element) {
	for _, usage := range e.one("CubeUsages").all("CubeUsage") {
		cube := usage.get("cubeName")
		if usage.is("ignoreUnrelatedDimensions", "true") {
			c.warn(usage,
				"ignoreUnrelatedDimensions is not supported: in cube %s the measures of %s are empty under dimensions that they lack; "+
					"ValidMeasure gives their totals", c.Name, cube)
		}
	}
	for _, d := range e.all("VirtualCubeDimension") {
		name := c.need(d, "name")
		c.DimensionOrder = append(c.DimensionOrder, name)
		if cube := d.get("cubeName"); cube != "" {
			include := c.includeOf(d, cube)
			include.Dimensions = append(include.Dimensions, name)
		} else {
			c.Dimensions = append(c.Dimensions, c.use(d, name))
		}
	}
	var order []string
	for _, m := range e.all("VirtualCubeMeasure") {
		path := split(c.need(m, "name"))
		name := path[len(path)-1]
		include := c.includeOf(m, c.need(m, "cubeName"))
		if len(path) > 1 && !strings.EqualFold(path[0], "Measures") {
			c.warn(m, "%s is left out of cube %s: it is not a measure", m.get("name"), c.Name)
			continue
		}
		include.Measures = append(include.Measures, name)
		if m.is("visible", "false") {
			include.Hide = append(include.Hide, name)
		}
		if !c.isCalculated(include.Cube, name) {
			order = append(order, name)
		}
	}
	c.MeasureOrder = order
	if len(order) > 0 {
		c.DefaultMeasure = cmp.Or(c.DefaultMeasure, order[0])
	}
	c.Include = slices.DeleteFunc(c.Include, func(i definition.Include) bool { return len(i.Measures)+len(i.Dimensions) == 0 })
}

func (r *reader) cubeNamed(name string) *definition.Cube {
	for i := range r.def.Cubes {
		if strings.EqualFold(r.def.Cubes[i].Name, name) {
			return &r.def.Cubes[i]
		}
	}
	return nil
}

func (r *reader) isCalculated(cube, measure string) bool {
	c := r.cubeNamed(cube)
	return c != nil && slices.ContainsFunc(c.Calculated, func(m definition.Calculated) bool { return strings.EqualFold(m.Name, measure) })
}

func (c *cubeReader) includeOf(e *element, cube string) *definition.Include {
	i := slices.IndexFunc(c.Include, func(include definition.Include) bool { return include.Cube == cube })
	if i < 0 {
		i = len(c.Include)
		c.Include = append(c.Include, definition.Include{Cube: cube, At: e.at})
	}
	return &c.Include[i]
}

func (r *reader) formula(e *element) string {
	formula := cmp.Or(e.get("formula"), e.one("Formula").content())
	if formula == "" {
		r.fail(e, "<%s> needs the attribute formula, or a <Formula>", e.tag)
	}
	return formula
}

func (r *reader) sets(e *element) []definition.Set {
	var sets []definition.Set
	for _, s := range e.all("NamedSet") {
		sets = append(sets, definition.Set{
			Name: r.need(s, "name"), Caption: s.get("caption"), Description: s.get("description"), MDX: r.formula(s), At: s.at,
		})
	}
	return sets
}

func (c *cubeReader) calculated(e *element) definition.Calculated {
	m := definition.Calculated{
		Name: c.need(e, "name"), Caption: e.get("caption"), Description: e.get("description"), Hidden: e.is("visible", "false"),
		MDX: c.formula(e), Format: e.get("formatString"), At: e.at,
	}
	switch parent := cmp.Or(e.get("parent"), e.get("hierarchy"), e.get("dimension")); {
	case parent == "" || strings.EqualFold(strings.Trim(parent, "[]"), "Measures"):
	case strings.HasPrefix(parent, "["):
		m.Parent = parent
	default:
		m.Parent = syntax.Quote(parent)
	}
	c.properties(e, &m)
	return m
}

func (c *cubeReader) properties(e *element, m *definition.Calculated) {
	for _, p := range e.all("CalculatedMemberProperty") {
		name := c.need(p, "name")
		value := p.get("value")
		expression := p.get("expression")
		number, err := strconv.Atoi(cmp.Or(value, expression))
		switch known := strings.ToUpper(name); {
		case known == "SOLVE_ORDER" && err == nil:
			m.SolveOrder = number
		case known == "MEMBER_ORDINAL" && err == nil && m.Parent == "":
			c.ordinals[m.Name] = number
		case known == "FORMAT_STRING" && expression == "":
			m.Format = value
		case known == "DISPLAY_FOLDER" && expression == "":
			m.Folder = value
		case (known == "CAPTION" || known == "MEMBER_CAPTION") && expression == "":
			m.Caption = value
		case known == "DATATYPE": // values carry their own
		default:
			if m.Properties == nil {
				m.Properties = map[string]string{}
			}
			m.Properties[name] = cmp.Or(expression, syntax.QuoteString(value))
		}
	}
}

// orderMeasures applies MEMBER_ORDINAL. A measure without one has its place for it.
func (c *cubeReader) orderMeasures() {
	if len(c.ordinals) == 0 {
		return
	}
	names := c.MeasureOrder
	for _, m := range c.Measures {
		names = append(names, m.Name)
	}
	for _, m := range c.Calculated {
		if m.Parent == "" {
			names = append(names, m.Name)
		}
	}
	for i, name := range names {
		if _, ok := c.ordinals[name]; !ok {
			c.ordinals[name] = i
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(c.ordinals[a], c.ordinals[b]) })
	c.MeasureOrder = names
}
