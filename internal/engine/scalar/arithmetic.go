package scalar

import (
	"math"
	"math/bits"

	"github.com/pivotkit/pivotkit/olap"
)

var powersOfTen = [olap.MaxScale + 1]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9,
	1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// Add returns a + b, treating an empty operand as absent. Exact numbers stay
// exact while they fit 64 bits, and become floats beyond that. A number moves
// a date by that many days.
func Add(a, b Value) Value {
	if a.kind == KindExact && b.kind == KindExact {
		if x, y, scale, ok := align(a, b); ok {
			if sum := x + y; (sum > x) == (y > 0) {
				return Decimal(sum, scale)
			}
		}
	}
	switch {
	case a.IsPending() || b.IsPending():
		return Pending()
	case a.IsEmpty():
		return b
	case b.IsEmpty():
		return a
	case (a.kind == KindDate) != (b.kind == KindDate):
		return Date(Float(a.Float() + b.Float()).Time())
	}
	return Float(a.Float() + b.Float())
}

// Subtract returns a - b, treating an empty operand as absent.
func Subtract(a, b Value) Value {
	if a.kind == KindDate && b.kind == KindDate {
		return Float(float64(a.bits-b.bits) / microsPerDay)
	}
	if a.kind == KindText {
		a = a.Number()
	}
	return Add(a, Negate(b))
}

// Negate returns -v, which is empty if v is.
func Negate(v Value) Value {
	switch v = v.Number(); {
	case !v.IsPresent():
		return v
	case v.kind == KindExact && v.bits != math.MinInt64:
		return Decimal(-v.bits, v.scale)
	}
	return Float(-v.Float())
}

// Multiply returns a * b, which is empty if either is.
func Multiply(a, b Value) Value {
	switch {
	case a.IsPending() || b.IsPending():
		return Pending()
	case a.IsEmpty() || b.IsEmpty():
		return Empty()
	case a.kind == KindExact && b.kind == KindExact && a.scale+b.scale <= olap.MaxScale:
		if product, ok := times(a.bits, b.bits); ok {
			return Decimal(product, a.scale+b.scale)
		}
	}
	return Float(a.Float() * b.Float())
}

// Divide returns a / b. It is empty if a is; an empty b counts as zero, and
// dividing by zero gives an infinity or NaN.
func Divide(a, b Value) Value {
	switch {
	case a.IsPending() || b.IsPending():
		return Pending()
	case a.IsEmpty():
		return Empty()
	case a.kind == KindExact && b.kind == KindExact && a.scale == b.scale:
		return Float(float64(a.bits) / float64(b.bits))
	}
	return Float(a.Float() / b.Float())
}

// Rounding is a way to drop digits.
type Rounding uint8

// The ways to round.
const (
	HalfEven Rounding = iota
	HalfUp            // towards positive infinity
	Floor
	Truncate
)

// Round returns v with at most the given digits after the point, which may be
// negative. An exact number is rounded exactly.
func Round(v Value, digits int, mode Rounding) Value {
	v = v.Number()
	drop := int(v.scale) - digits
	switch {
	case !v.IsPresent() || v.kind == KindExact && drop <= 0:
		return v
	case v.kind == KindExact && digits >= 0:
		return Decimal(roundedQuotient(v.bits, powersOfTen[drop], mode), uint8(digits))
	}
	unit := math.Pow10(digits)
	x := v.Float() * unit
	if digits < 0 { // a tenth is inexact, and would move a half off its mark
		x = v.Float() / math.Pow10(-digits)
	}
	if digits < -308 {
		return Int(0)
	} else if !(math.Abs(x) < 1<<53) {
		return v // it has no digits to drop, or is not finite
	}
	switch mode {
	case HalfEven:
		x = math.RoundToEven(x)
	case HalfUp:
		x = math.Floor(x + 0.5)
	case Floor:
		x = math.Floor(x)
	case Truncate:
		x = math.Trunc(x)
	}
	if digits >= 0 && digits <= olap.MaxScale {
		return Decimal(int64(x), uint8(digits))
	} else if digits < 0 {
		return Float(x * math.Pow10(-digits))
	}
	return Float(x / unit)
}

func roundedQuotient(n, unit int64, mode Rounding) int64 {
	floor := n / unit
	rest := n % unit
	if mode == Truncate {
		return floor
	}
	if rest < 0 {
		floor--
		rest += unit
	}
	if mode != Floor && (2*rest > unit || 2*rest == unit && (mode == HalfUp || floor%2 != 0)) {
		return floor + 1
	}
	return floor
}

// align brings two exact numbers to one scale, if they fit there.
func align(a, b Value) (x, y int64, scale uint8, ok bool) {
	switch {
	case a.scale == b.scale:
		return a.bits, b.bits, a.scale, true
	case a.scale < b.scale:
		x, ok = times(a.bits, powersOfTen[b.scale-a.scale])
		return x, b.bits, b.scale, ok
	}
	y, ok = times(b.bits, powersOfTen[a.scale-b.scale])
	return a.bits, y, a.scale, ok
}

// times returns x * y, and whether it fits.
func times(x, y int64) (int64, bool) {
	hi, lo := bits.Mul64(uint64(max(x, -x)), uint64(max(y, -y)))
	return x * y, hi == 0 && lo <= math.MaxInt64
}
