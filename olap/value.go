package olap

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// Type is the kind of a value.
type Type uint8

// The types. As the type of a column, Empty means that any may occur.
const (
	Empty Type = iota
	Text
	Integer
	Decimal
	Float
	Boolean
	Date
)

// String returns the type's name in lower case.
func (t Type) String() string {
	if t > Date {
		return "type " + strconv.Itoa(int(t))
	}
	return [...]string{"empty", "text", "integer", "decimal", "float", "boolean", "date"}[t]
}

// MaxScale is the most digits that a decimal has after its point.
const MaxScale = 18

// Value is the content of a cell, a property or a parameter. The zero Value is
// empty, which is neither zero nor "". With ==, values are equal only if
// their types are, and the scales of decimals.
type Value struct {
	kind  Type
	scale uint8
	bits  int64
	text  string
}

// TextValue returns a value of type Text.
func TextValue(s string) Value { return Value{kind: Text, text: s} }

// IntValue returns a value of type Integer.
func IntValue(n int64) Value { return Value{kind: Integer, bits: n} }

// DecimalValue returns the exact number unscaled / 10^scale. The scale is at most MaxScale.
func DecimalValue(unscaled int64, scale uint8) Value {
	return Value{kind: Decimal, scale: scale, bits: unscaled}
}

// FloatValue returns a value of type Float.
func FloatValue(f float64) Value { return Value{kind: Float, bits: int64(math.Float64bits(f))} }

// BoolValue returns a value of type Boolean.
func BoolValue(b bool) Value {
	if b {
		return Value{kind: Boolean, bits: 1}
	}
	return Value{kind: Boolean}
}

// DateValue returns what t's wall clock shows, to the microsecond. Dates have no zone.
func DateValue(t time.Time) Value {
	_, offset := t.Zone()
	return Value{kind: Date, bits: t.UnixMicro() + int64(offset)*1e6}
}

// Type returns the kind of v.
func (v Value) Type() Type { return v.kind }

// IsEmpty reports whether v is empty.
func (v Value) IsEmpty() bool { return v.kind == Empty }

// IsNumber reports whether v is an Integer, a Decimal or a Float.
func (v Value) IsNumber() bool { return v.kind == Integer || v.kind == Decimal || v.kind == Float }

// Float returns a number as a float64, and 0 for any other value.
func (v Value) Float() float64 {
	switch v.kind {
	case Integer, Decimal:
		return float64(v.bits) / math.Pow10(int(v.scale))
	case Float:
		return math.Float64frombits(uint64(v.bits))
	default:
		return 0
	}
}

// Decimal returns an Integer or a Decimal exactly, as unscaled / 10^scale, and
// zeros for any other value.
func (v Value) Decimal() (unscaled int64, scale uint8) {
	if v.kind != Integer && v.kind != Decimal {
		return 0, 0
	}
	return v.bits, v.scale
}

// Bool reports whether v is the Boolean true.
func (v Value) Bool() bool { return v.kind == Boolean && v.bits != 0 }

// Time returns a Date, in UTC, and the zero time for any other value.
func (v Value) Time() time.Time {
	if v.kind != Date {
		return time.Time{}
	}
	return time.UnixMicro(v.bits).UTC()
}

// String writes v without a format string and without loss: "", "Oslo", "12",
// "12.5", "1e+21", "Infinity", "true", "2024-01-10", "2024-01-10 08:30:00".
// A decimal has no trailing zeros.
func (v Value) String() string {
	switch v.kind {
	case Integer, Decimal:
		return decimalText(v.bits, int(v.scale))
	case Float:
		return floatText(v.Float())
	case Boolean:
		return strconv.FormatBool(v.Bool())
	case Date:
		return strings.TrimSuffix(v.Time().Format("2006-01-02 15:04:05.999999"), " 00:00:00")
	default:
		return v.text
	}
}

func decimalText(unscaled int64, scale int) string {
	for scale > 0 && unscaled%10 == 0 {
		unscaled /= 10
		scale--
	}
	text := strconv.FormatInt(unscaled, 10)
	if scale == 0 {
		return text
	}
	digits := strings.TrimPrefix(text, "-")
	sign := text[:len(text)-len(digits)]
	if len(digits) <= scale {
		digits = strings.Repeat("0", scale+1-len(digits)) + digits
	}
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}

func floatText(f float64) string {
	switch size := math.Abs(f); {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0:
		return "0"
	case size < 1e-6 || size >= 1e21:
		return strconv.FormatFloat(f, 'e', -1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}
