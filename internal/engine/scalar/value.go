// Package scalar is the values that formulas compute with, and their arithmetic.
package scalar

import (
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/valuetext"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/olap"
)

// Kind says what a [Value] holds.
type Kind uint8

// The kinds. Empty, not yet loaded and zero are three different things.
const (
	KindEmpty Kind = iota
	KindPending
	KindExact // an integer or a decimal
	KindFloat
	KindBool
	KindDate
	KindText
)

// Value is a scalar. The zero Value is empty. It is small enough to travel in
// registers, which is why its text lies behind a pointer.
type Value struct {
	kind  Kind
	scale uint8
	bits  int64
	text  *string
}

// Empty returns the value of a cell that has no facts.
func Empty() Value { return Value{} }

// Pending returns the value of a cell whose slice has yet to be fetched.
func Pending() Value { return Value{kind: KindPending} }

// Int returns an exact integer.
func Int[N int | int64](n N) Value { return Value{kind: KindExact, bits: int64(n)} }

// Decimal returns the exact number unscaled / 10^scale.
func Decimal(unscaled int64, scale uint8) Value {
	return Value{kind: KindExact, scale: scale, bits: unscaled}
}

// Float returns a floating-point number.
func Float(f float64) Value { return Value{kind: KindFloat, bits: int64(math.Float64bits(f))} }

// Text returns a string.
func Text(s string) Value { return Value{kind: KindText, text: &s} }

// Date returns the date and time that t shows in UTC.
func Date(t time.Time) Value { return Value{kind: KindDate, bits: t.UnixMicro()} }

// Bool returns a logical value.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, bits: 1}
	}
	return Value{kind: KindBool}
}

// Kind returns what v holds.
func (v Value) Kind() Kind { return v.kind }

// IsEmpty reports whether v is known to be empty.
func (v Value) IsEmpty() bool { return v.kind == KindEmpty }

// IsPending reports whether v is not known yet.
func (v Value) IsPending() bool { return v.kind == KindPending }

// IsPresent reports whether v is known, and not empty.
func (v Value) IsPresent() bool { return v.kind > KindPending }

// IsNumber reports whether v is an exact or a floating-point number.
func (v Value) IsNumber() bool { return v.kind == KindExact || v.kind == KindFloat }

// Bytes returns the memory that v's text takes, if it has one.
func (v Value) Bytes() int {
	if v.kind != KindText {
		return 0
	}
	return len(*v.text)
}

// Of converts a value from outside the engine.
func Of(v olap.Value) Value {
	switch v.Type() {
	case olap.Integer, olap.Decimal:
		return Decimal(v.Decimal())
	case olap.Float:
		return Float(v.Float())
	case olap.Boolean:
		return Bool(v.Bool())
	case olap.Date:
		return Date(v.Time())
	case olap.Text:
		return Text(v.String())
	default:
		return Empty()
	}
}

// Export converts v for a result.
func (v Value) Export() olap.Value {
	switch v.kind {
	case KindExact:
		if v.scale == 0 {
			return olap.IntValue(v.bits)
		}
		return olap.DecimalValue(v.bits, v.scale)
	case KindFloat:
		return olap.FloatValue(v.Float())
	case KindBool:
		return olap.BoolValue(v.bits != 0)
	case KindDate:
		return olap.DateValue(v.Time())
	case KindText:
		return olap.TextValue(*v.text)
	default:
		return olap.Value{}
	}
}

// ParseNumber reads a numeric literal, exactly if it has no exponent and fits.
func ParseNumber(text string) (Value, bool) {
	if exact, err := valuetext.Parse(olap.Decimal, text); err == nil {
		return Of(exact), true
	}
	f, err := strconv.ParseFloat(text, 64)
	return Float(f), err == nil && !strings.ContainsAny(text, "_xXnN") // Go also reads hex, NaN and Inf
}

// Dates convert to and from numbers as in VBA: days since 30 December 1899.
const (
	microsPerDay = 86400e6
	unixEpochDay = 25569
)

// Float converts v to a number. Empty is 0 and true is 1; text that is no
// number fails the cell.
func (v Value) Float() float64 {
	if v.kind == KindExact {
		return float64(v.bits) / float64(powersOfTen[v.scale])
	}
	return v.inexact()
}

func (v Value) inexact() float64 {
	switch v.kind {
	case KindFloat:
		return math.Float64frombits(uint64(v.bits))
	case KindDate:
		return float64(v.bits)/microsPerDay + unixEpochDay
	case KindText:
		return v.Number().Float()
	default:
		return float64(v.bits)
	}
}

// Number converts v to a number, keeping it exact, empty or pending if it is.
func (v Value) Number() Value {
	switch v.kind {
	case KindBool:
		return Int(v.bits)
	case KindDate:
		return Float(v.Float())
	case KindText:
		n, ok := ParseNumber(strings.TrimSpace(*v.text))
		if !ok {
			fault.At(olap.Span{}, olap.ErrType, "the text %q is not a number", *v.text)
		}
		return n
	default:
		return v
	}
}

// Int converts v to a whole number, dropping its fraction. It saturates at a
// size that is beyond any set and still safe to add.
func (v Value) Int() int {
	const most = math.MaxInt >> 2
	f := v.Float()
	if math.IsNaN(f) {
		return 0
	}
	return int(max(-most, min(f, most)))
}

// Bool converts v to a truth value: any number but 0 is true, and empty is false.
func (v Value) Bool() bool {
	if v.kind == KindText {
		if b, err := strconv.ParseBool(strings.ToLower(strings.TrimSpace(*v.text))); err == nil {
			return b
		}
	}
	if v.kind == KindBool {
		return v.bits != 0
	}
	return v.Float() != 0
}

// String converts v to text. Empty is "".
func (v Value) String() string {
	if v.kind == KindText {
		return *v.text
	}
	return v.Export().String()
}

// Time converts v to a date. Text that is no date fails the cell.
func (v Value) Time() time.Time {
	switch v.kind {
	case KindDate:
		return time.UnixMicro(v.bits).UTC()
	case KindText:
		t, ok := ParseDate(*v.text)
		if !ok {
			fault.At(olap.Span{}, olap.ErrType, "the text %q is not a date; write it like 2024-01-31", *v.text)
		}
		return t
	}
	const lastDay = 2958466 // 1 January 10000
	days := v.Float()
	if !(math.Abs(days) < lastDay) {
		fault.Raise("the number %v is outside the range of dates", v)
	}
	return time.UnixMilli(int64(math.Round((days - unixEpochDay) * microsPerDay / 1e3))).UTC()
}

var clockLayouts = []string{"15:04:05", "15:04", "3:04:05 PM", "3:04 PM", "3:04:05PM", "3:04PM"}

var dateLayouts = sync.OnceValue(func() []string {
	days := []string{"2006-1-2", "2006/1/2", "1/2/2006", "January 2, 2006", "Jan 2, 2006", "2 January 2006",
		"2 Jan 2006", "2-Jan-2006", "January 2006", "Jan 2006"}
	layouts := append([]string{"2006-01-02T15:04:05"}, days...)
	for _, day := range days {
		for _, clock := range clockLayouts {
			layouts = append(layouts, day+" "+clock)
		}
	}
	return layouts
})

// ParseDate reads a date, a time of day or both, as VBA does in the en-US locale.
func ParseDate(text string) (time.Time, bool) {
	text = strings.ToUpper(strings.TrimSpace(text))
	for _, layout := range dateLayouts() {
		if t, err := time.Parse(layout, text); err == nil {
			return t, true
		}
	}
	for _, clock := range clockLayouts {
		if t, err := time.Parse(time.DateOnly+" "+clock, "1899-12-30 "+text); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}
