package engine

import (
	"cmp"
	"slices"
	"strings"
	"unsafe"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/fetch"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// factColumn is a measure, or something of the member that a fact has in a level.
type factColumn struct {
	olap.Column
	measure space.Member
	tiers   []*space.Tier // several for a parent-child hierarchy, whose facts lie at any depth
	read    func(space.Member) olap.Value
}

func (q *query) drillThrough(statement *syntax.DrillThrough) *olap.Cellset {
	for i, set := range q.axes {
		if set.Len() != 1 {
			fault.At(q.written[i].Span, olap.ErrType, "DRILLTHROUGH needs a single cell, and %s has %d tuples; "+
				"leave one on each axis, or put the set in WHERE", axisName(i), set.Len())
		}
		for _, m := range set.Tuple(0) {
			q.Place(m)
		}
	}
	return q.facts(statement)
}

// facts lists the facts behind the current cell.
func (q *query) facts(statement *syntax.DrillThrough) *olap.Cellset {
	q.requireFacts()
	measure := q.Current(q.Cube.Hierarchies[0])
	if measure.Kind != space.MeasureTier {
		fault.At(olap.Span{}, olap.ErrUnsupported, "%s is calculated, so it has no facts of its own; "+
			"drill through a measure that it is computed from", q.Reader.UniqueName(measure))
	}
	request := olap.FactRequest{Group: measure.Measure().Group}
	var blocker space.Member
	q.Settle(func() { request.Filter, blocker = q.FactFilter(measure.Measure()) })
	if !blocker.IsNull() {
		fault.At(olap.Span{}, olap.ErrUnsupported, "%s is calculated, so it has no facts of its own; "+
			"drill through a member that it is computed from", q.Reader.UniqueName(blocker))
	}
	columns := q.factColumns(request.Group, statement.Return)
	table := &olap.Table{}
	for _, column := range columns {
		table.Columns = append(table.Columns, column.Column)
		if column.tiers == nil {
			request.Measures = append(request.Measures, column.measure.MeasureID())
		}
		for _, t := range column.tiers {
			request.Levels = append(request.Levels, t.StoredID)
		}
	}
	request.Measures = slices.Compact(slices.Sorted(slices.Values(request.Measures)))
	request.Levels = slices.Compact(slices.Sorted(slices.Values(request.Levels)))
	skip := max(0, statement.FirstRowset-1)
	bound := MaxRows(statement.MaxRows)
	request.Limit = int64(skip) + int64(bound.ToFetch())
	var warning string
	table.Rows, warning = bound.Cut(q.factRows(request, columns, skip))
	if warning != "" {
		q.Warn("%s", warning)
	}
	filters := newDescriber(q.run).filters(append(slices.Clip(q.restrictions), q.cellRestrictions()...))
	result := q.call.result()
	result.Table = table
	result.Filters = filters
	return result
}

func (q *query) factRows(request olap.FactRequest, columns []factColumn, skip int) (rows [][]olap.Value) {
	if len(request.Filter.Products()) == 0 {
		return nil
	}
	for chunk, err := range q.call.snap.Facts(q.Context(), request) {
		if err != nil {
			fault.Abort(err)
		}
		cells := (len(rows) + chunk.Rows) * len(columns)
		if limit := q.call.session.options.Limits.Cells; cells > limit {
			fault.Limit("the result has more than %d cells; lower MAXROWS, or raise Max Cells", limit)
		}
		q.Reserve(int64(cells) * int64(unsafe.Sizeof(olap.Value{})))
		for i, level := range request.Levels {
			for _, ordinal := range chunk.Members[i] {
				if ordinal != olap.None {
					q.Reader.Want(q.Cube.Tier(level), olap.NameField, olap.Range{Lo: ordinal, Hi: ordinal + 1})
				}
			}
		}
		for i := min(skip, chunk.Rows); i < chunk.Rows; i++ {
			q.Check()
			row := make([]olap.Value, len(columns))
			for k := range columns {
				row[k] = columns[k].value(request, chunk, i)
			}
			rows = append(rows, row)
		}
		skip = max(0, skip-chunk.Rows)
	}
	return rows
}

func (c *factColumn) value(request olap.FactRequest, chunk *olap.Slice, row int) olap.Value {
	for _, t := range slices.Backward(c.tiers) {
		if ordinal := chunk.Members[slices.Index(request.Levels, t.StoredID)][row]; ordinal != olap.None {
			m := space.Member{Tier: t, Ordinal: ordinal}
			if m.IsData() {
				m = m.Up()
			}
			return c.read(m)
		}
	}
	if c.tiers != nil {
		return olap.Value{}
	}
	values := &chunk.Values[slices.Index(request.Measures, c.measure.MeasureID())]
	switch {
	case values.IsEmpty(row) || chunk.Repeats != nil && chunk.Repeats[row]: // a repeated fact shows its values once
		return olap.Value{}
	case values.Texts != nil:
		return olap.TextValue(values.Texts[row])
	}
	return fetch.ValueAt(c.measure.Measure(), values, row).Export()
}

func (q *query) factColumns(group olap.GroupID, returned []syntax.Expr) (columns []factColumn) {
	for _, x := range returned {
		columns = append(columns, q.returned(group, x))
	}
	if returned != nil {
		return columns
	}
	schema := q.Cube.Schema
	for _, link := range schema.Groups[group].Links {
		var attributes []int
		for _, h := range q.Cube.Hierarchies {
			if h.Dimension.Stored != &schema.Dimensions[link.Dimension] || link.ManyToMany || h.Hidden {
				continue
			}
			for _, t := range h.Tiers {
				if schema.Reaches(group, t.StoredID) && !slices.Contains(attributes, t.Stored.Attribute) &&
					(t.Depth == 0 || !h.Stored.ParentChild) {
					attributes = append(attributes, t.Stored.Attribute)
					columns = append(columns, q.levelColumn(t.Level, ""))
				}
			}
		}
	}
	for i := range q.Cube.Measures {
		if m := q.Cube.Measure(i); m.Measure().Group == group && !m.Measure().Hidden {
			columns = append(columns, measureColumn(m))
		}
	}
	return columns
}

func measureColumn(m space.Member) factColumn {
	return factColumn{Column: olap.Column{Name: m.Measure().Name, Type: m.Measure().Type}, measure: m}
}

// levelColumn shows the members of a level by a function of RETURN, or with "" by name.
func (q *query) levelColumn(l *space.Level, function string) factColumn {
	column := factColumn{Column: olap.Column{Name: l.UniqueName, Type: olap.Text}, tiers: l.Tiers}
	if l.Hierarchy.Stored.ParentChild {
		column.Name = l.Hierarchy.UniqueName
		column.tiers = l.Hierarchy.Tiers
	}
	text := q.Reader.Name
	switch strings.ToUpper(function) {
	case "KEY":
		column.Type = olap.Empty
		column.read = q.Reader.Key
	case "MEMBERVALUE":
		column.Type = olap.Empty
		column.read = q.Reader.Value
	case "UNIQUENAME":
		text = q.Reader.UniqueName
	case "CAPTION":
		text = q.Reader.Caption
	}
	if column.read == nil {
		column.read = func(m space.Member) olap.Value { return olap.TextValue(text(m)) }
	}
	if function != "" {
		column.Name = function + "(" + column.Name + ")"
	}
	return column
}

// returned binds a column of RETURN, such as [$Store].[City] or Key([Store].[City]).
func (q *query) returned(group olap.GroupID, x syntax.Expr) factColumn {
	function := ""
	span := x.Pos()
	if call, ok := x.(*syntax.Call); ok && call.Receiver == nil && len(call.Args) == 1 &&
		slices.ContainsFunc([]string{"Key", "MemberValue", "Name", "UniqueName", "Caption"}, call.Name.Is) {
		function = call.Name.Text
		x = call.Args[0]
	}
	written, ok := x.(*syntax.Name)
	if !ok {
		fault.At(span, olap.ErrType,
			"RETURN takes measures and levels; a level may be inside Key, Name, UniqueName, Caption or MemberValue")
	}
	name := &syntax.Name{Place: written.Place, Segments: slices.Clone(written.Segments)}
	first := &name.Segments[0]
	if dimension, marked := strings.CutPrefix(first.Text, "$"); marked {
		first.Text = dimension
	} else if len(name.Segments) == 2 && strings.EqualFold(first.Text, q.Cube.Schema.Groups[group].Name) {
		first.Text = "Measures"
	}
	object := q.binder.Resolve(name)
	level := object.Level
	h := object.Hierarchy
	if object.Type == eval.Hierarchy || object.Type == eval.Dimension {
		h = cmp.Or(h, object.Dimension.Main(), object.Dimension.Hierarchies[0])
		level = h.Levels[len(h.Levels)-1]
	}
	switch m := object.Member; {
	case !m.IsNull() && m.Kind == space.MeasureTier && m.Measure().Group == group:
		return measureColumn(m)
	case level == nil || level.Tiers[0].Stored == nil || !q.Cube.Schema.Reaches(group, level.Tiers[0].StoredID):
		fault.At(span, olap.ErrType, "%s is no measure or level of the facts of %s",
			syntax.Print(written), syntax.Quote(q.Cube.Schema.Groups[group].Name))
	}
	return q.levelColumn(level, function)
}
