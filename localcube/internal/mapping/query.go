package mapping

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// floatScale is the decimal places of a float column that is declared a decimal.
const floatScale = 4

// Table is a table of a model in its source.
type Table struct {
	Source *input.Source
	Spec   *resolve.Table
	Keyed  bool // see [input.Query]
}

// Query returns the query for some fields of the table's rows.
func (t Table) Query(fields ...input.Field) input.Query {
	table := input.Table{Name: t.Spec.From, Alias: t.Spec.Name, Options: t.Spec.Read, SQL: t.sql(t.Spec.SQL, t.Spec.Dialects)}
	if table.SQL != "" {
		table.Name = t.Spec.Name
	} else if t.Spec.Schema != "" && t.Source.DB() != nil {
		table.Name = t.Spec.Schema + "." + table.Name
	}
	return input.Query{Table: table, Fields: fields, Where: t.Spec.Where, Keyed: t.Keyed}
}

func (t Table) sql(general string, dialects map[string]string) string {
	return cmp.Or(dialects[t.Source.Dialect()], general)
}

// Field returns the field that reads a column as it is declared, or else as fallback.
func (t Table) Field(c resolve.Column, fallback input.Kind) input.Field {
	field := input.Field{Column: c.Name, As: fallback}
	for _, described := range t.Spec.Columns {
		if strings.EqualFold(described.Name, c.Name) {
			c.Type = cmp.Or(c.Type, definition.Type(strings.ToLower(string(described.Type))))
			if field.SQL = t.sql(described.SQL, described.Dialects); field.SQL != "" {
				field.Column = ""
			}
		}
	}
	switch c.Type {
	case definition.Text:
		field.As = input.Text
	case definition.Integer:
		field.As = input.Integer
	case definition.Decimal, definition.Number:
		field.As = input.Number
	case definition.Float:
		field.As = input.Float
	case definition.Boolean:
		field.As = input.Boolean
	case definition.Date:
		field.As = input.Timestamp
	}
	return field
}

// Fields returns the fields that read the table's facts in a layout: those of
// each key in turn, and then one for each value. Keys has the known keys of each
// key column that leads to a table; other fields have the source's own types.
func (t Table) Fields(ctx context.Context, l *Layout, keys []rowset.Rows) ([]input.Field, error) {
	var fields []input.Field
	for i, key := range l.Keys {
		for part, c := range key.Columns {
			field := t.Field(c, input.Any)
			switch key.Rows {
			case resolve.Calendar:
				field.As = input.Day
			case resolve.FromTable:
				field = likeKeys(field, keys[i][part])
			case resolve.FromFacts:
			}
			fields = append(fields, field)
		}
	}
	for _, v := range l.Values {
		field, err := t.valueField(ctx, v)
		if err != nil {
			return nil, err
		}
		fields = append(fields, field)
	}
	return fields, nil
}

// Columns returns [Table.Fields] for a caller that has no use for their types.
func (t Table) Columns(l *Layout) (fields []input.Field) {
	for _, key := range l.Keys {
		for _, c := range key.Columns {
			fields = append(fields, t.Field(c, input.Any))
		}
	}
	for _, v := range l.Values {
		fields = append(fields, t.Field(v.Column, input.Any))
	}
	return fields
}

// Has reports whether the table can give some fields.
func (t Table) Has(ctx context.Context, fields ...input.Field) bool {
	_, err := t.Kinds(ctx, fields...)
	return err == nil
}

// likeKeys drops the time of day where no key has one.
func likeKeys(field input.Field, keys *rowset.Column) input.Field {
	field = as(field, keys.Kind)
	if keys.Type == olap.Date && !slices.ContainsFunc(keys.Ints, func(micros int64) bool { return micros%typing.Day != 0 }) {
		field.As = input.Day
	}
	return field
}

func (t Table) valueField(ctx context.Context, v Value) (input.Field, error) {
	field := t.Field(v.Column, input.Any)
	if v.Use >= Identity {
		return field, nil
	}
	if field.As == input.Text || field.As == input.Boolean || field.As == input.Timestamp && v.Use == Amount {
		return field, fmt.Errorf("column %s is declared as %s, and only numbers add up", v.Column.Name, v.Column.Type)
	}
	if v.Use == Amount && field.As == input.Any {
		field.As = input.Number
	}
	if field.As != input.Any && v.Column.Type != definition.Decimal {
		return field, nil
	}
	kinds, err := t.Kinds(ctx, field)
	switch {
	case err != nil:
		return field, err
	case v.Column.Type == definition.Decimal && kinds[0].Type == olap.Float:
		field.As = input.Decimal
		field.Scale = floatScale
	case v.Column.Type == definition.Decimal:
		field.As = input.Decimal
		field.Scale = kinds[0].Scale
	case kinds[0].Type != olap.Date:
		field.As = input.Number
	}
	return field, nil
}

// Kinds returns the types that some fields come in.
func (t Table) Kinds(ctx context.Context, fields ...input.Field) ([]rowset.Kind, error) {
	rows, err := t.Source.Read(ctx, t.Query(fields...))
	if err != nil {
		return nil, err
	}
	return KindsOf(rows.Columns), nil
}

// KindsOf returns the types of some columns.
func KindsOf(columns []source.Column) []rowset.Kind {
	kinds := make([]rowset.Kind, len(columns))
	for i, c := range columns {
		kinds[i].Type = c.Type
		if c.Type == olap.Decimal {
			kinds[i].Scale = c.Scale
		}
	}
	return kinds
}

// As makes the layout's fields be read as the stored kinds, and returns them.
func (l *Layout) As(fields []input.Field, kinds []rowset.Kind) []input.Field {
	for i, kind := range kinds {
		if value := i - (len(kinds) - len(l.Values)); value < 0 || l.Values[value].Use != Presence {
			fields[i] = as(fields[i], kind)
		}
	}
	return fields
}

func as(field input.Field, kind rowset.Kind) input.Field {
	if field.As != input.Day {
		field.As = input.KindFor(kind.Type)
		field.Scale = kind.Scale
	}
	return field
}
