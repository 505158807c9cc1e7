package resolve

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

func (c *cubeBuilder) group(spec definition.Group) {
	if spec.From == "" {
		fail(spec.At, `this measure group needs "from": the table or file that holds its facts`)
	}
	taken := mapped(c.db.Groups, func(g Group) string { return g.Name })
	name := cmp.Or(spec.Name, spec.From)
	id := olap.GroupID(len(c.db.Groups))
	c.db.Groups = append(c.db.Groups, Group{
		Name:    freshName(taken, name, c.spec.Name+"."+name),
		Table:   c.table(spec.At, spec.From),
		BadRows: c.badRows(spec.At, withDefaults(spec.BadRows, c.spec.BadRows)),
		At:      spec.At,
	})
	g := &c.db.Groups[id]
	for _, link := range firstList(spec.Links, c.ownLinks) {
		i := pick(link.At, "cube "+c.spec.Name+" has no dimension", c.dimensionNames(c.out.Dimensions), link.Dimension)
		if g.link(c.out.Dimensions[i]) != nil {
			fail(link.At, "the facts of %s already link to %q: for a second role, add a dimension that has \"use\"", g.Name, link.Dimension)
		}
		if i < len(c.ownLinks) {
			link = inherit(link, c.ownLinks[i], c.tableOf(c.out.Dimensions[i]).Rows)
		}
		g.Links = append(g.Links, c.link(g, c.out.Dimensions[i], link))
	}
	for _, m := range spec.Measures {
		c.measures.add(m.At, m.Name)
		c.out.Measures = append(c.out.Measures, c.addMeasure(c.measure(id, m)))
	}
	g.Repeats = c.repetition(g, spec.IgnoreUnrelatedDimensions)
	c.partitions(g, spec, c.groupAggregations(g, spec.Aggregations))
}

func (c *cubeBuilder) repetition(g *Group, ignoreUnrelated *bool) olap.Repetition {
	coarse := slices.ContainsFunc(g.Links, func(l Link) bool { return l.Coarse })
	switch {
	case ignoreUnrelated != nil && *ignoreUnrelated:
		return olap.AllRepeat
	case ignoreUnrelated != nil:
		return olap.NoneRepeat
	case coarse && c.db.Dialect == olap.Microsoft:
		return olap.RatesRepeat
	}
	return olap.AsDialect
}

// inherit fills a link from its dimension's. Columns that match the dimension's
// key are of no use at another level or through another bridge.
func inherit(link, usual definition.Link, rows Rows) definition.Link {
	if rows != Calendar && (link.Level != "" || link.Bridge != nil) {
		return link
	}
	return withDefaults(link, usual)
}

func (r *resolver) addMeasure(m Measure) olap.MeasureID {
	id := olap.MeasureID(len(r.db.Measures))
	r.db.Measures = append(r.db.Measures, m)
	r.db.Groups[m.Group].Measures = append(r.db.Groups[m.Group].Measures, id)
	return id
}

func (r *resolver) link(g *Group, d olap.DimensionID, spec definition.Link) Link {
	o := r.tableOf(d)
	at := spec.At
	link := Link{Dimension: d, Key: o.Key, At: at}
	if spec.Level != "" {
		r.coarsen(&link, spec)
	}
	key := link.Key
	if spec.Bridge != nil {
		link.Bridge = r.bridge(o, link.Key, spec.Bridge)
		key = link.Bridge.Key
	}
	link.Via = scope{g.Table}.columns(at, firstList(spec.Via, columnNames(key)))
	switch {
	case o.Rows == Calendar:
		if len(link.Via) != 1 {
			fail(at, `dimension %q is a calendar, so "via" must name one date column`, spec.Dimension)
		}
		link.Via[0].Type = definition.Date
	case o.Rows == FromFacts && !slices.EqualFunc(link.Via, key, sameColumn):
		fail(at, `dimension %q is made of the facts' own columns, so it takes no "via": name its table with "from"`, spec.Dimension)
	case o.Rows == FromFacts:
		for i := range link.Via {
			link.Via[i].Type = cmp.Or(key[i].Type, link.Via[i].Type)
		}
	default:
		checkPairs(at, link.Via, key)
	}
	return link
}

// coarsen makes a link end at a level above the dimension's rows.
func (r *resolver) coarsen(link *Link, spec definition.Link) {
	o := r.tableOf(link.Dimension)
	prefix := r.db.Dimensions[link.Dimension].Name + "."
	names, refs := r.levels([]olap.DimensionID{link.Dimension})
	names = mapped(names, func(name string) string { return strings.TrimPrefix(name, prefix) })
	ref := refs[pick(spec.At, "dimension "+spec.Dimension+" has no level", names, spec.Level)]
	levels := o.Hierarchies[ref.Hierarchy].Levels[:ref.Depth+1]
	link.Coarse = true
	link.Grain = levels[ref.Depth].Attribute
	link.Key = nil
	if o.Rows == Calendar {
		return
	}
	want := len(spec.Via)
	if spec.Bridge != nil {
		want = len(spec.Bridge.Member)
	}
	for _, l := range slices.Backward(levels) {
		link.Key = addColumns(o.Attributes[l.Attribute].Key, link.Key)
		if len(link.Key) >= want && o.Rows == FromTable {
			break
		}
	}
}

func (r *resolver) bridge(o *DimensionTable, key []Column, spec *definition.Bridge) *Bridge {
	switch {
	case spec.From == "" || len(spec.Key) == 0:
		fail(spec.At, `a bridge needs "from", its table, and "key", its columns that match the facts`)
	case o.Rows != FromTable:
		fail(spec.At, `dimension %q is reached through a bridge, so it needs a table of its own: give it "from"`, o.Name)
	}
	b := &Bridge{Table: r.table(spec.At, spec.From)}
	b.Key = scope{b.Table}.columns(spec.At, spec.Key)
	b.Member = scope{b.Table}.columns(spec.At, firstList(spec.Member, columnNames(key)))
	checkPairs(spec.At, b.Member, key)
	return b
}

func (r *resolver) measure(group olap.GroupID, spec definition.Measure) Measure {
	m := Measure{At: spec.At, Measure: olap.Measure{
		Label: olap.Label{Name: spec.Name, Caption: spec.Caption, Description: spec.Description, Folder: spec.Folder, Hidden: spec.Hidden},
		Group: group, Format: spec.Format,
	}}
	var given, all []string
	var column string
	for _, way := range []struct {
		key, column string
		aggregator  olap.Aggregator
		overTime    olap.TimeRule
	}{
		{"sum", spec.Sum, olap.Sum, olap.Additive},
		{"count", spec.Count, olap.Count, olap.Additive},
		{"min", spec.Min, olap.Min, olap.Additive},
		{"max", spec.Max, olap.Max, olap.Additive},
		{"avg", spec.Avg, olap.Avg, olap.Additive},
		{"distinctCount", spec.DistinctCount, olap.DistinctCount, olap.Additive},
		{"firstChild", spec.FirstChild, olap.Sum, olap.FirstChild},
		{"lastChild", spec.LastChild, olap.Sum, olap.LastChild},
		{"firstNonEmpty", spec.FirstNonEmpty, olap.Sum, olap.FirstNonEmpty},
		{"lastNonEmpty", spec.LastNonEmpty, olap.Sum, olap.LastNonEmpty},
		{"averageOfChildren", spec.AverageOfChildren, olap.Sum, olap.AverageOfChildren},
	} {
		all = append(all, way.key)
		if way.column != "" {
			given = append(given, way.key)
			column = way.column
			m.Aggregator = way.aggregator
			m.OverTime = way.overTime
		}
	}
	g := &r.db.Groups[group]
	switch {
	case len(given) == 0:
		fail(spec.At, "measure %q must name its column with one of %s", spec.Name, strings.Join(all, ", "))
	case len(given) > 1:
		fail(spec.At, "measure %q has %s: keep one", spec.Name, strings.Join(given, " and "))
	case column != "*":
		m.Column = scope{g.Table}.column(spec.At, column, spec.Type)
	case m.Aggregator != olap.Count:
		fail(spec.At, `measure %q needs a column: only "count" takes "*"`, spec.Name)
	}
	if m.OverTime != olap.Additive {
		m.Time = r.timeLevel(g, spec)
	} else if spec.Over != "" {
		fail(spec.At, `measure %q has "over", which does not apply to %q`, spec.Name, given[0])
	}
	return m
}

// timeLevel returns the level over which a semi-additive measure picks or averages.
func (r *resolver) timeLevel(g *Group, spec definition.Measure) LevelRef {
	dims := g.dimensions()
	i := indexOf(r.dimensionNames(dims), strings.Trim(spec.Over, "[]"))
	if spec.Over == "" {
		i = slices.IndexFunc(dims, func(d olap.DimensionID) bool { return r.tableOf(d).Time })
	} else if i < 0 {
		return r.level(spec.At, g, spec.Over)
	}
	if i >= 0 {
		for h, hierarchy := range r.tableOf(dims[i]).Hierarchies {
			for depth := range slices.Backward(hierarchy.Levels) {
				if hierarchy.Parent == nil && r.db.Reaches(&g.Links[i], h, depth) {
					return LevelRef{Dimension: dims[i], Hierarchy: h, Depth: depth}
				}
			}
		}
	}
	fail(spec.At, `measure %q does not add up over time, but its facts have no time dimension: name one with "over"`, spec.Name)
	return LevelRef{}
}
