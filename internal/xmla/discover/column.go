package discover

import (
	"cmp"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// The XML Schema types of columns.
const (
	stringType  = "xsd:string"
	booleanType = "xsd:boolean"
	dateType    = "xsd:dateTime"
	shortType   = "xsd:short"
	intType     = "xsd:int"
	ushortType  = "xsd:unsignedShort"
	uintType    = "xsd:unsignedInt"
	ulongType   = "xsd:unsignedLong"
	uuidType    = "uuid"
)

func typed(name, xsdType string, value func(*object) olap.Value) column {
	return column{Column{Name: name, Type: xsdType}, value}
}

func text(name string, value func(*object) string) column {
	return typed(name, stringType, func(o *object) olap.Value { return olap.TextValue(value(o)) })
}

// optional is a column of text that is null in place of "".
func optional(name string, value func(*object) string) column {
	return typed(name, stringType, func(o *object) olap.Value { return textOrNull(value(o)) })
}

func textOrNull(s string) olap.Value {
	if s == "" {
		return olap.Value{}
	}
	return olap.TextValue(s)
}

func number[N int | int64](name, xsdType string, value func(*object) N) column {
	return typed(name, xsdType, func(o *object) olap.Value { return olap.IntValue(int64(value(o))) })
}

func flag(name string, value func(*object) bool) column {
	return typed(name, booleanType, func(o *object) olap.Value { return olap.BoolValue(value(o)) })
}

func fixed(name, xsdType string, v olap.Value) column {
	return typed(name, xsdType, func(*object) olap.Value { return v })
}

func null(name, xsdType string) column { return fixed(name, xsdType, olap.Value{}) }

func constant(name, xsdType string, n int64) column { return fixed(name, xsdType, olap.IntValue(n)) }

func always(name string, b bool) column { return fixed(name, booleanType, olap.BoolValue(b)) }

// updated is the time of the database's version, in UTC.
func updated(name string) column {
	return typed(name, dateType, func(o *object) olap.Value {
		if o.database.Updated.IsZero() {
			return olap.Value{}
		}
		return olap.DateValue(o.database.Updated.UTC().Truncate(time.Millisecond))
	})
}

// listed returns the columns of a rowset that is a plain list, from their names
// and types in turn.
func listed(namesAndTypes ...string) (columns []column) {
	for pair := range slices.Chunk(namesAndTypes, 2) {
		i := len(columns)
		columns = append(columns, typed(pair[0], pair[1], func(o *object) olap.Value { return o.fields[i] }))
	}
	return columns
}

// inCube puts the columns that name an object's cube before its own.
func inCube(columns ...column) []column {
	return append([]column{
		text("CATALOG_NAME", catalogName),
		null("SCHEMA_NAME", stringType),
		text("CUBE_NAME", func(o *object) string { return o.cube.Name }),
	}, columns...)
}

// byCube puts the restrictions that choose a cube before a rowset's own.
func byCube(restrictions ...string) []string {
	return append([]string{"CATALOG_NAME", "SCHEMA_NAME", "CUBE_NAME"}, restrictions...)
}

func catalogName(o *object) string   { return o.database.Name }
func name(o *object) string          { return o.named.Name }
func uniqueName(o *object) string    { return o.named.UniqueName }
func caption(o *object) string       { return cmp.Or(o.named.Caption, o.named.Name) }
func description(o *object) string   { return o.named.Description }
func folder(o *object) string        { return o.named.Folder }
func visible(o *object) bool         { return !o.named.Hidden }
func ordinal(o *object) int          { return o.ordinal }
func dimensionName(o *object) string { return o.dimension.UniqueName }
func hierarchyName(o *object) string { return o.hierarchy.UniqueName }
