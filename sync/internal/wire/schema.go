package wire

import (
	"crypto/sha256"

	"github.com/pivotkit/pivotkit/olap"
)

// Shape returns bytes that are equal for versions with the same schema.
func Shape(v *olap.Version) string {
	var c coder
	shape(&c, v)
	sum := sha256.Sum256(c.data)
	return string(sum[:16])
}

func shape(c *coder, v *olap.Version) {
	text(c, &v.Database)
	unsigned(c, &v.Schema)
	list(c, &v.Dimensions, unsigned)
}

func version(c *coder, v *olap.Version) {
	text(c, &v.ID)
	instant(c, &v.Time)
	shape(c, v)
	list(c, &v.Partitions, func(c *coder, group *[]olap.Partition) {
		list(c, group, func(c *coder, p *olap.Partition) {
			text(c, &p.Name)
			unsigned(c, &p.Stamp)
			signed(c, &p.Rows)
			product(c, &p.Bounds)
			flags(c, &p.Volatile, &p.InDatabase, &p.RowsHidden)
		})
	})
}

// schema has no place for the roles.
func schema(c *coder, s *olap.Schema) {
	texts(c, &s.Name, &s.Description)
	unsigned(c, &s.Dialect)
	list(c, &s.Dimensions, dimension)
	list(c, &s.Hierarchies, hierarchy)
	list(c, &s.Levels, level)
	list(c, &s.Groups, group)
	list(c, &s.Measures, measure)
	list(c, &s.Cubes, cube)
}

func label(c *coder, l *olap.Label) {
	texts(c, &l.Name, &l.Caption, &l.Description, &l.Folder)
	flags(c, &l.Hidden)
}

func dimension(c *coder, d *olap.Dimension) {
	label(c, &d.Label)
	text(c, &d.Origin)
	flags(c, &d.Time)
	list(c, &d.Attributes, func(c *coder, a *olap.Attribute) {
		text(c, &a.Name)
		list(c, &a.Determines, signed)
		flags(c, &a.Anchored)
	})
	list(c, &d.Hierarchies, signed)
}

func hierarchy(c *coder, h *olap.Hierarchy) {
	label(c, &h.Label)
	signed(c, &h.Dimension)
	list(c, &h.Levels, signed)
	texts(c, &h.AllName, &h.AllLevelName, &h.DefaultMember)
	flags(c, &h.Attribute, &h.ParentChild, &h.Cut.Sliced, &h.Cut.Filtered, &h.Cut.Shortened, &h.Cut.Topless)
}

func level(c *coder, l *olap.Level) {
	label(c, &l.Label)
	signed(c, &l.Hierarchy)
	signed(c, &l.Attribute)
	unsigned(c, &l.Period)
	unsigned(c, &l.Count)
	list(c, &l.KeyTypes, unsigned)
	flags(c, &l.Captions)
	list(c, &l.Properties, func(c *coder, p *olap.Property) {
		label(c, &p.Label)
		unsigned(c, &p.Type)
	})
	deltas(c, &l.FirstChild)
	for _, members := range []*olap.Set{&l.Placeholders, &l.DataMembers, &l.Unknown, &l.Namesakes} {
		set(c, members)
	}
	text(c, &l.Operators)
	omissions(c, &l.Omissions)
}

func omissions(c *coder, o *olap.Omissions) {
	list(c, &o.Gaps, func(c *coder, g *olap.Gap) {
		for _, n := range []*uint32{&g.Member, &g.Before, &g.After, &g.Elder, &g.Younger} {
			unsigned(c, n)
		}
	})
	flags(c, &o.Untold)
	for _, members := range []*olap.Set{&o.Selected, &o.Partial, &o.Merged, &o.Idle, &o.Unreckoned} {
		set(c, members)
	}
	list(c, &o.Withheld, set)
}

func group(c *coder, g *olap.MeasureGroup) {
	text(c, &g.Name)
	list(c, &g.Links, func(c *coder, l *olap.Link) {
		signed(c, &l.Dimension)
		list(c, &l.Levels, signed)
		flags(c, &l.ManyToMany)
	})
	unsigned(c, &g.Repeats)
}

func measure(c *coder, m *olap.Measure) {
	label(c, &m.Label)
	signed(c, &m.Group)
	unsigned(c, &m.Aggregator)
	unsigned(c, &m.Type)
	unsigned(c, &m.Scale)
	text(c, &m.Format)
	unsigned(c, &m.OverTime)
	signed(c, &m.TimeLevel)
}

func cube(c *coder, cube *olap.Cube) {
	label(c, &cube.Label)
	list(c, &cube.Dimensions, signed)
	list(c, &cube.Measures, signed)
	list(c, &cube.MeasureOrder, text)
	text(c, &cube.DefaultMeasure)
	list(c, &cube.Calculated, func(c *coder, m *olap.CalculatedMember) {
		label(c, &m.Label)
		texts(c, &m.Parent, &m.Formula, &m.Format)
		signed(c, &m.SolveOrder)
		list(c, &m.Properties, func(c *coder, f *olap.Formula) { texts(c, &f.Name, &f.MDX) })
	})
	list(c, &cube.Sets, func(c *coder, s *olap.NamedSet) {
		label(c, &s.Label)
		text(c, &s.Formula)
	})
	list(c, &cube.KPIs, func(c *coder, k *olap.KPI) {
		label(c, &k.Label)
		texts(c, &k.Value, &k.Goal, &k.Status, &k.Trend, &k.Weight, &k.CurrentTime, &k.StatusGraphic, &k.TrendGraphic)
	})
	text(c, &cube.Script)
}
