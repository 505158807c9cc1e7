package extract

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/valuetext"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// Recipe returns the definition of the copy, and the rows to build it from.
func (e *Extract) Recipe() (*definition.Definition, source.Tables) {
	cube := definition.Cube{Name: e.cube.Name, Caption: captionOf(e.cube.Label), Description: e.cube.Description}
	tables := source.Tables{}
	for _, d := range e.dimensions {
		name := e.tableOf(d)
		var out definition.Dimension
		out, tables[name] = e.describe(d, name)
		cube.Dimensions = append(cube.Dimensions, out)
	}
	for i, g := range e.groups {
		name := "facts" + strconv.Itoa(i)
		if out, table := e.describeGroup(g, name); len(out.Measures) > 0 {
			cube.Groups = append(cube.Groups, out)
			tables[name] = table
		}
	}
	for _, m := range e.measures {
		cube.MeasureOrder = append(cube.MeasureOrder, m.Name)
		if slices.ContainsFunc(e.cube.Dimensions[0].Hierarchies,
			func(h olap.HierarchyInfo) bool { return h.DefaultMember == m.UniqueName }) {
			cube.DefaultMeasure = m.Name
		}
		if m.Formula != "" {
			cube.Calculated = append(cube.Calculated, definition.Calculated{
				Name: m.Name, Caption: captionOf(m.Label), Description: m.Description, Folder: m.Folder,
				Hidden: m.Hidden, MDX: m.Formula, Format: m.Format,
			})
		}
	}
	for _, s := range e.sets {
		cube.Sets = append(cube.Sets, definition.Set{
			Name: s.Name, Caption: captionOf(s.Label), Description: s.Description, Folder: s.Folder, MDX: s.Formula,
		})
	}
	def := &definition.Definition{Name: e.Status.Database, Description: e.Status.Description, Cubes: []definition.Cube{cube}}
	if e.Status.Dialect == olap.Mondrian {
		def.Dialect = definition.Mondrian
	}
	return def, tables
}

func (e *Extract) tableOf(d *dimension) string {
	return "dimension" + strconv.Itoa(slices.Index(e.dimensions, d))
}

func captionOf(l olap.Label) string {
	if l.Caption == l.Name {
		return ""
	}
	return l.Caption
}

// factColumn is a column of a group's table, with the way to read it from a spooled record.
type factColumn struct {
	source.Column
	value func(record []string) (olap.Value, error)
}

func parsed(c source.Column, field int) factColumn {
	return factColumn{c, func(record []string) (olap.Value, error) {
		if record[field] == "" {
			return olap.Value{}, nil
		}
		return valuetext.Parse(c.Type, record[field])
	}}
}

func (e *Extract) describeGroup(g *group, table string) (definition.Group, source.Table) {
	out := definition.Group{Name: g.name, From: table}
	var columns []factColumn
	for i, d := range g.dimensions {
		columns = append(columns, parsed(source.Column{Name: e.tableOf(d), Type: olap.Integer}, i))
		out.Links = append(out.Links, definition.Link{Dimension: d.Name, Via: []string{e.tableOf(d)}})
	}
	for i, m := range g.measures {
		if !slices.Contains(e.measures, m) {
			continue
		}
		name := "measure" + strconv.Itoa(i)
		field := len(g.dimensions) + i
		column := parsed(m.values.column(name), field)
		measure := definition.Measure{
			Name:        m.Name,
			Caption:     captionOf(m.Label),
			Description: m.Description,
			Folder:      m.Folder,
			Hidden:      m.Hidden,
			Format:      m.Format,
		}
		switch m.Aggregator {
		case olap.Min:
			measure.Min = name
		case olap.Max:
			measure.Max = name
		case olap.DistinctCount:
			measure.DistinctCount = name
			column = g.countedColumn(m, name, field)
		default: // counts add up too
			measure.Sum = name
		}
		columns = append(columns, column)
		out.Measures = append(out.Measures, measure)
	}
	return out, g.table(columns)
}

// countedColumn holds the number of the member that a fact counts as.
func (g *group) countedColumn(m *measure, name string, field int) factColumn {
	d := m.counted.dimension
	rowField := slices.Index(g.dimensions, d)
	position := slices.Index(d.hierarchies, m.counted)
	return factColumn{source.Column{Name: name, Type: olap.Integer}, func(record []string) (olap.Value, error) {
		row, err := strconv.Atoi(record[rowField])
		if err != nil || record[field] != "1" {
			return olap.Value{}, err
		}
		return olap.IntValue(int64(d.rows[row][position].at(m.depth).number)), nil
	}}
}

func (g *group) table(columns []factColumn) (table source.Table) {
	for _, c := range columns {
		table.Columns = append(table.Columns, c.Column)
	}
	table.Rows = func(yield func([]any, error) bool) {
		row := make([]any, len(columns))
		for record, err := range g.facts.records() {
			for i := 0; i < len(columns) && err == nil; i++ {
				row[i], err = columns[i].value(record)
			}
			if !yield(row, err) || err != nil {
				return
			}
		}
	}
	return table
}

// hierarchyName returns a hierarchy's name without its dimension's, which Mondrian puts before it.
func (h *hierarchy) hierarchyName() string {
	return cmp.Or(strings.TrimPrefix(h.Name, h.dimension.Name+"."), h.Name)
}
