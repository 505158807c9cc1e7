package soap

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/valuetext"
	"github.com/pivotkit/pivotkit/olap"
)

const dateLayout = "2006-01-02T15:04:05.999999"

// TypeName returns the XML Schema type that holds every value of t, or "" for
// [olap.Empty].
func TypeName(t olap.Type) string {
	return [...]string{
		olap.Empty: "", olap.Text: "xsd:string", olap.Integer: "xsd:long", olap.Decimal: "xsd:decimal",
		olap.Float: "xsd:double", olap.Boolean: "xsd:boolean", olap.Date: "xsd:dateTime",
	}[t]
}

// TypeOf returns the type of the values of an XML Schema type. It is
// [olap.Empty] where the values may have any.
func TypeOf(name string) olap.Type {
	switch name[strings.IndexByte(name, ':')+1:] {
	case "", "anyType":
		return olap.Empty
	case "byte", "short", "int", "long", "integer", "positiveInteger", "nonNegativeInteger",
		"unsignedByte", "unsignedShort", "unsignedInt", "unsignedLong":
		return olap.Integer
	case "decimal":
		return olap.Decimal
	case "double", "float":
		return olap.Float
	case "boolean":
		return olap.Boolean
	case "dateTime", "date":
		return olap.Date
	default:
		return olap.Text
	}
}

// FormatValue returns v's XML Schema type and its text there. A decimal keeps
// all the places of its scale.
func FormatValue(v olap.Value) (typeName, text string) {
	typeName = TypeName(v.Type())
	text = v.String()
	switch n, scale := v.Decimal(); {
	case v.Type() == olap.Integer && math.MinInt32 <= n && n <= math.MaxInt32:
		typeName = "xsd:int"
	case v.Type() == olap.Decimal && scale > 0:
		whole, fraction, _ := strings.Cut(text, ".")
		text = whole + "." + fraction + strings.Repeat("0", int(scale)-len(fraction))
	case v.Type() == olap.Float:
		text = strings.Replace(text, "Infinity", "INF", 1)
	case v.Type() == olap.Date:
		text = v.Time().Format(dateLayout)
	}
	return typeName, text
}

// ParseValue reads the text of a value of type t. An integer or a decimal that
// does not fit 64 bits becomes the nearest float.
func ParseValue(t olap.Type, text string) (olap.Value, error) {
	if t == olap.Text || t == olap.Empty {
		return olap.TextValue(text), nil
	}
	text = strings.TrimSpace(text)
	if text == "" {
		return olap.Value{}, nil
	}
	if t == olap.Date {
		return parseDate(text)
	}
	v, err := valuetext.Parse(t, text)
	if err != nil && t != olap.Boolean {
		var f float64
		f, err = strconv.ParseFloat(text, 64)
		v = olap.FloatValue(f)
	}
	if err != nil {
		return olap.Value{}, fmt.Errorf("%q is not a valid %s", text, t)
	}
	return v, nil
}

func parseDate(text string) (olap.Value, error) {
	for _, layout := range []string{dateLayout, time.RFC3339, time.DateOnly, time.DateTime} {
		if date, err := time.Parse(layout, text); err == nil {
			return olap.DateValue(date), nil
		}
	}
	return olap.Value{}, fmt.Errorf("%q is not a valid date", text)
}

// Typed returns the value of e, by its xsi:type or else as a value of type t.
func (e *Element) Typed(t olap.Type) (olap.Value, error) {
	if e == nil || e.Attr("nil") == "true" || e.Attr("nil") == "1" {
		return olap.Value{}, nil
	}
	if own := TypeOf(e.Attr("type")); own != olap.Empty {
		t = own
	}
	return ParseValue(t, e.Text)
}
