package typing

import (
	"database/sql/driver"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// Value returns what the result of [Format.Parse] or [Format.Convert] stands for.
func (f *Format) Value(bits int64) olap.Value {
	if f.Type == olap.Float {
		return olap.FloatValue(math.Float64frombits(uint64(bits)))
	}
	return vector.Value(f.Type, f.Scale, bits)
}

// Apply gives a single value the type of the format, and reports whether it has it.
func (f *Format) Apply(v olap.Value) (olap.Value, bool) {
	if v.IsEmpty() {
		return v, true
	}
	if f.Type == olap.Text {
		return olap.TextValue(v.String()), true
	}
	var bits int64
	var ok bool
	if v.Type() == olap.Text {
		bits, ok = f.Parse([]byte(strings.TrimSpace(v.String())))
	} else {
		bits, ok = f.Convert(v)
	}
	return f.Value(bits), ok
}

// Date returns the date of some Unix microseconds.
func Date(micros int64) olap.Value { return vector.Value(olap.Date, 0, micros) }

// widestDeclared is the most decimal places that are taken on a database's
// word. Wider types are catch-alls, and their values tell more.
const widestDeclared = 6

// DecimalColumn returns the type of a column that declares so many decimal
// places, which is Empty where its values are to decide.
func DecimalColumn(scale int) source.Column {
	if scale < 1 || scale > widestDeclared {
		return source.Column{}
	}
	return source.Column{Type: olap.Decimal, Scale: uint8(scale)}
}

// GoValue converts what an application or a driver gives.
func GoValue(v any) (olap.Value, error) {
	switch v := v.(type) {
	case nil:
		return olap.Value{}, nil
	case int64:
		return olap.IntValue(v), nil
	case int:
		return olap.IntValue(int64(v)), nil
	case int32:
		return olap.IntValue(int64(v)), nil
	case int16:
		return olap.IntValue(int64(v)), nil
	case uint32:
		return olap.IntValue(int64(v)), nil
	case uint16:
		return olap.IntValue(int64(v)), nil
	case uint8:
		return olap.IntValue(int64(v)), nil
	case float64:
		return olap.FloatValue(v), nil
	case float32:
		return olap.FloatValue(Widen(v)), nil
	case string:
		return olap.TextValue(v), nil
	case []byte:
		return olap.TextValue(string(v)), nil
	case bool:
		return olap.BoolValue(v), nil
	case time.Time:
		return olap.DateValue(v), nil
	case olap.Value:
		return v, nil
	}
	switch r := reflect.ValueOf(v); {
	case r.CanUint() && r.Uint() > math.MaxInt64:
		return olap.TextValue(strconv.FormatUint(r.Uint(), 10)), nil
	case r.Kind() == reflect.Pointer && !r.IsNil() && !r.Type().Implements(reflect.TypeFor[driver.Valuer]()):
		return GoValue(r.Elem().Interface())
	}
	plain, err := driver.DefaultParameterConverter.ConvertValue(v)
	if err != nil {
		return olap.Value{}, err
	}
	if !driver.IsValue(plain) || reflect.TypeOf(plain) == reflect.TypeOf(v) {
		return olap.Value{}, fmt.Errorf("a %T cannot be read", v)
	}
	return GoValue(plain)
}

// Widen returns the float64 that is spelled as f is, so that 1.1 stays 1.1.
func Widen(f float32) float64 {
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'g', -1, 32), 64)
	return wide
}
