// Package ddl turns CREATE CUBE and INSERT INTO into a definition: one table,
// the result of the SELECT, whose columns are named after their targets.
package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/olap"
)

// table is what messages call the result of the SELECT.
const table = "inserted"

// Definition returns the cube that two statements describe over a source.
func Definition(create *syntax.CreateCube, insert *syntax.InsertInto, location string) (*definition.Definition, error) {
	if !strings.EqualFold(create.Name, insert.Cube) {
		return nil, &olap.Error{
			Kind: olap.ErrUnknownName, Span: insert.Pos(), Suggestion: syntax.Quote(create.Name),
			Message: "no cube " + syntax.Quote(insert.Cube) + " was created",
		}
	}
	bound, err := bind(create, insert.Targets)
	if err != nil {
		return nil, err
	}
	kind, isDatabase := input.KindOf(location)
	query, err := renamed(kind, insert, bound.columns)
	if err != nil {
		return nil, err
	}
	b := &builder{binding: bound}
	cube, err := b.cube(create)
	if err != nil {
		return nil, err
	}
	if cube.Partitions.Storage, err = storage(insert, isDatabase); err != nil {
		return nil, err
	}
	return &definition.Definition{
		Name: create.Name, Source: location, Warnings: b.warnings,
		Tables: []definition.Table{{Name: table, SQL: query}}, Cubes: []definition.Cube{cube},
	}, nil
}

func refuse(kind error, at syntax.Node, format string, args ...any) error {
	return &olap.Error{Kind: kind, Span: at.Pos(), Message: fmt.Sprintf(format, args...)}
}

// place says where in CREATE CUBE a part is. It is no span, since the statement
// that is being run is INSERT INTO.
func place(part syntax.Node) definition.Place {
	return definition.Place{File: "CREATE CUBE", Line: part.Pos().Start.Line}
}

func mistake(part syntax.Node, format string, args ...any) error {
	return &definition.Error{At: place(part), Message: fmt.Sprintf(format, args...)}
}

func storage(insert *syntax.InsertInto, isDatabase bool) (definition.Storage, error) {
	has := func(option string) bool { return slices.Contains(insert.Options, option) }
	for _, option := range insert.Options {
		if !slices.Contains([]string{"DEFER_DATA", "ATTEMPT_DEFER", "PASSTHROUGH", "ATTEMPT_ANALYSIS"}, option) {
			return "", refuse(olap.ErrBadRequest, insert,
				"there is no option %s: use DEFER_DATA, ATTEMPT_DEFER, PASSTHROUGH or ATTEMPT_ANALYSIS", option)
		}
	}
	switch {
	case has("DEFER_DATA") && has("PASSTHROUGH"):
		return "", refuse(olap.ErrBadRequest, insert, "DEFER_DATA and PASSTHROUGH do not go together: keep one")
	case has("DEFER_DATA") && !isDatabase:
		return "", refuse(olap.ErrBadRequest, insert,
			"DEFER_DATA leaves the facts in a database, and Source_DSN names files: leave it out, or use ATTEMPT_DEFER")
	case has("DEFER_DATA"), has("ATTEMPT_DEFER") && isDatabase && !has("PASSTHROUGH"):
		return definition.ROLAP, nil
	}
	return "", nil
}

type builder struct {
	*binding
	warnings []string
}

func (b *builder) cube(create *syntax.CreateCube) (definition.Cube, error) {
	cube := definition.Cube{Name: create.Name, From: table, At: place(create)}
	for _, d := range create.Dimensions {
		dimension, err := b.dimension(d)
		if err != nil {
			return cube, err
		}
		cube.Dimensions = append(cube.Dimensions, dimension)
	}
	for _, m := range create.Measures {
		measure, err := b.measure(m)
		if err != nil {
			return cube, err
		}
		cube.Measures = append(cube.Measures, measure)
	}
	for _, command := range create.Commands {
		cube.Script += syntax.Print(command) + ";\n"
	}
	return cube, nil
}

func (b *builder) measure(m *syntax.CubeMeasure) (definition.Measure, error) {
	out := definition.Measure{Name: m.Name, Format: m.Format, Hidden: m.Hidden, At: place(m)}
	column := b.of[slot{part: m}]
	switch m.Function {
	case "SUM":
		out.Sum = column
	case "MIN":
		out.Min = column
	case "MAX":
		out.Max = column
	case "AVG", "AVERAGE":
		out.Avg = column
	case "DISTINCT COUNT", "DISTINCT_COUNT", "DISTINCTCOUNT":
		out.DistinctCount = column
	case "COUNT":
		out.Count = cmp.Or(column, "*")
		return out, nil
	default:
		return out, mistake(m, "there is no FUNCTION %s: use SUM, MIN, MAX, COUNT, AVG or DISTINCT COUNT", m.Function)
	}
	if column == "" {
		return out, mistake(m, "measure %s has no column: add Measures.%[1]s to the targets of INSERT INTO", syntax.Quote(m.Name))
	}
	return out, nil
}

func (b *builder) dimension(d *syntax.CubeDimension) (definition.Dimension, error) {
	out := definition.Dimension{Name: d.Name, Hidden: d.Hidden, Time: d.Type == "TIME", At: place(d)}
	if d.Structure != "" && d.Structure != "REGULAR" {
		return out, mistake(d, "DIMENSION_STRUCTURE %s is not supported: describe such a dimension in a YAML definition", d.Structure)
	}
	out.Date = cmp.Or(b.of[slot{part: d, role: key}], b.of[slot{part: d, role: name}])
	for _, h := range d.Hierarchies {
		hierarchy := definition.Hierarchy{Name: h.Name, Hidden: h.Hidden, NoAll: true, At: place(h)}
		for i, l := range h.Levels {
			if l.Type == "ALL" {
				if i > 0 {
					return out, mistake(l, "the level of TYPE ALL must be the first of its hierarchy")
				}
				hierarchy.All = l.Name
				hierarchy.NoAll = false
				continue
			}
			level, err := b.level(d, l, out.Date != "")
			if err != nil {
				return out, err
			}
			hierarchy.Levels = append(hierarchy.Levels, level)
		}
		out.Hierarchies = append(out.Hierarchies, hierarchy)
	}
	return out, nil
}

func (b *builder) level(d *syntax.CubeDimension, l *syntax.CubeLevel, ofCalendar bool) (definition.Level, error) {
	out := definition.Level{Name: l.Name, Hidden: l.Hidden, At: place(l)}
	title := syntax.Quote(d.Name) + "." + syntax.Quote(l.Name)
	for _, option := range l.Options {
		if !slices.Contains([]string{"SORTBYKEY", "SORTBYNAME", "UNIQUE", "UNIQUE_NAME", "UNIQUE_KEY", "NOTRELATEDTOFACTTABLE"}, option) {
			return out, mistake(l, "a level has no option %s: use SORTBYKEY, SORTBYNAME, UNIQUE, UNIQUE_NAME or UNIQUE_KEY", option)
		}
	}
	if l.FormatName != "" || l.FormatKey != "" {
		b.warnings = append(b.warnings,
			"level "+title+": FORMAT_NAME and FORMAT_KEY are ignored; select the names that you want, and bind them with .NAME")
	}
	if l.Type != "REGULAR" { // resolving the definition judges the period
		out.Period = definition.Period(strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(l.Type), "_", ""), "s"))
	}
	keys := b.of[slot{part: l, role: key}]
	names := b.of[slot{part: l, role: name}]
	switch out.Column = cmp.Or(keys, names); {
	case ofCalendar && out.Column != "":
		return out, mistake(l, "level %s follows from the date that its dimension is given, so it takes no column of its own", title)
	case !ofCalendar && out.Column == "":
		return out, mistake(l, "level %s has no column: add it to the targets of INSERT INTO", title)
	case keys != "" && names != "":
		out.Label = names
		if slices.Contains(l.Options, "SORTBYKEY") {
			out.Sort = keys
		} else if slices.Contains(l.Options, "SORTBYNAME") {
			out.Sort = names
		}
	}
	for _, p := range l.Properties {
		column := b.of[slot{part: l, property: p}]
		if column == "" {
			return out, mistake(l, "property %s.%s has no column: add it to the targets of INSERT INTO", title, syntax.Quote(p))
		}
		out.Properties = append(out.Properties, definition.Property{Name: p, Column: column, At: place(l)})
	}
	return out, nil
}
