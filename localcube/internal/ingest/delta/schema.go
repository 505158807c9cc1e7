package delta

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// Column is a column of a table. A field of a struct is "parent.field", and
// arrays, maps and variants are left out, as in a Parquet file.
type Column struct {
	Name  string
	Type  olap.Type
	Scale int // of a Decimal
}

var types = map[string]olap.Type{
	"string": olap.Text, "binary": olap.Text, "boolean": olap.Boolean,
	"long": olap.Integer, "integer": olap.Integer, "short": olap.Integer, "byte": olap.Integer,
	"float": olap.Float, "double": olap.Float,
	"date": olap.Date, "timestamp": olap.Date, "timestamp_ntz": olap.Date,
}

// columnsOf reads a schema, or any type within it that is no plain name.
func columnsOf(schema string) (columns []Column, err error) {
	var parent struct {
		Fields []struct {
			Name string
			Type json.RawMessage
		}
	}
	if err := json.Unmarshal([]byte(schema), &parent); err != nil {
		return nil, fmt.Errorf("its schema is damaged: %w", err)
	}
	for _, field := range parent.Fields {
		var name string
		if json.Unmarshal(field.Type, &name) == nil {
			if c := plainColumn(field.Name, name); c.Type != olap.Empty {
				columns = append(columns, c)
			}
			continue
		}
		inner, err := columnsOf(string(field.Type))
		if err != nil {
			return nil, err
		}
		for _, c := range inner {
			c.Name = field.Name + "." + c.Name
			columns = append(columns, c)
		}
	}
	return columns, nil
}

func plainColumn(name, typeName string) Column {
	var precision, scale int
	if _, err := fmt.Sscanf(typeName, "decimal(%d,%d)", &precision, &scale); err == nil {
		return Column{Name: name, Type: olap.Decimal, Scale: scale}
	}
	return Column{Name: name, Type: types[typeName]}
}

func (c Column) isNamed(name string) bool { return strings.EqualFold(c.Name, name) }

// partitionValue finds the column's among a file's values, and gives it its type.
func (c Column) partitionValue(values map[string]string) (olap.Value, error) {
	for name, text := range values {
		if !c.isNamed(name) || text == "" {
			continue
		}
		v, ok := parse(text, c.Type)
		if !ok {
			return v, fmt.Errorf("the partition value %q does not fit the column %s", text, c.Name)
		}
		return v, nil
	}
	return olap.Value{}, nil
}

func parse(text string, as olap.Type) (olap.Value, bool) {
	switch as {
	case olap.Integer:
		n, err := strconv.ParseInt(text, 10, 64)
		return olap.IntValue(n), err == nil
	case olap.Decimal:
		return typing.Exact(text), true
	case olap.Float:
		f, err := strconv.ParseFloat(text, 64)
		if math.IsNaN(f) {
			return olap.Value{}, true
		}
		return olap.FloatValue(f), err == nil
	case olap.Boolean:
		return olap.BoolValue(text == "true"), text == "true" || text == "false"
	case olap.Date:
		for _, layout := range []string{time.DateOnly, time.DateTime, time.RFC3339} {
			if t, err := time.Parse(layout, text); err == nil {
				return olap.DateValue(t.UTC()), true
			}
		}
		return olap.Value{}, false
	}
	return olap.TextValue(text), true
}
