// Package floatsum adds floats exactly, and rounds once at the end. A sum therefore depends neither
// on the order of the facts, nor on the cores, partitions and aggregations that they went through.
//
// Every finite float is a whole multiple of 2^-1074. That multiple is written in base 2^31, and each
// digit has an int64 sum of its own, so adding never carries. A column's values use only a few of the
// 68 possible digits, and only those are kept. Aggregations store the digits' sums, which makes the
// base a part of the file format.
//
// For example, 1 is 2^1074 of these units, and 1074 = 34*31 + 20, so it adds 2^20 to digit 34.
// Likewise 2^60 adds 2^18 to digit 36. In the sum 2^60 + 1 - 2^60, digit 36 returns to zero and
// digit 34 keeps its 2^20. The result is 1, where adding floats from left to right gives 0.
package floatsum

import (
	"math"
	"math/bits"
)

const (
	// DigitBits is the width of a digit. It leaves an int64 room for MaxAddends of them.
	DigitBits = 31
	// MaxDigits is how many digits the greatest float has.
	MaxDigits = (2046+53)/DigitBits + 1
	// MaxAddends is the most floats that one sum may have.
	MaxAddends = 1 << 32

	digitMask  = 1<<DigitBits - 1
	leastPower = -1074
)

// Digits is the digits from Lo up to, but without, Hi.
type Digits struct{ Lo, Hi uint8 }

// Len returns the number of digits.
func (d Digits) Len() int { return int(d.Hi - d.Lo) }

// Union returns the shortest range that covers both.
func (d Digits) Union(other Digits) Digits {
	switch {
	case d.Lo == d.Hi:
		return other
	case other.Lo == other.Hi:
		return d
	}
	return Digits{min(d.Lo, other.Lo), max(d.Hi, other.Hi)}
}

// split returns the size of a finite float as an odd mantissa, or 0, and the place of its lowest bit.
func split(f float64) (mantissa uint64, place int) {
	raw := math.Float64bits(f)
	mantissa = raw & (1<<52 - 1)
	if exponent := int(raw >> 52 & 0x7ff); exponent > 0 {
		mantissa |= 1 << 52
		place = exponent - 1
	}
	zeros := bits.TrailingZeros64(mantissa) & 63
	return mantissa >> zeros, place + zeros
}

// Finite reports whether f is neither infinite nor NaN.
func Finite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

// DigitsOf returns the digits that f adds to: none if it is zero or not finite.
func DigitsOf(f float64) Digits {
	if f == 0 || !Finite(f) {
		return Digits{}
	}
	mantissa, place := split(f)
	return Digits{uint8(place / DigitBits), uint8((place+bits.Len64(mantissa)-1)/DigitBits + 1)}
}

// Add adds a finite float to sums, whose first is for the digit lowest.
// It reports false if they lack a digit of it.
func Add(sums []int64, lowest int, f float64) bool {
	mantissa, place := split(f)
	if mantissa == 0 {
		return true
	}
	sign := int64(math.Float64bits(f))>>63 | 1
	shift := uint(place % DigitBits)
	digit := mantissa << shift & digitMask
	rest := mantissa >> (DigitBits - shift)
	for at := place/DigitBits - lowest; uint(at) < uint(len(sums)); at++ {
		sums[at] += sign * int64(digit)
		if rest == 0 {
			return true
		}
		digit = rest & digitMask
		rest >>= DigitBits
	}
	return false
}

// Round returns the float that is nearest to what [Add] has gathered.
func Round(sums []int64, lowest int) float64 {
	var room [MaxDigits + 2]uint32
	digits := room[:len(sums)+2]
	sign := int64(1)
	for !carry(digits, sums, sign) {
		sign = -sign
	}
	// Keep the top 64 bits, and mark in the last whether any below them is set.
	var top, sticky uint64
	power := leastPower + (lowest+len(digits))*DigitBits
	for i := len(digits) - 1; i >= 0; i-- {
		take := min(bits.LeadingZeros64(top), DigitBits)
		left := DigitBits - take
		top = top<<take | uint64(digits[i])>>left
		power -= take
		sticky |= uint64(digits[i]) & (1<<left - 1)
	}
	return float64(sign) * math.Ldexp(float64(top|min(sticky, 1)), power)
}

// carry writes sign times the sum as proper digits, and reports false if that is negative.
func carry(digits []uint32, sums []int64, sign int64) bool {
	var over int64
	for i := range digits {
		var low, high int64
		if i < len(sums) {
			low = sign * (sums[i] & digitMask)
			high = sign * (sums[i] >> DigitBits)
		}
		over += low
		digits[i] = uint32(over & digitMask)
		over = over>>DigitBits + high
	}
	return over >= 0
}
