package scan

import (
	"math"
	"math/bits"
)

// Floats are summed exactly, and rounded once. Every finite float is a whole
// multiple of 2^-1074; that multiple is cut into digits, and each digit has an
// integer sum of its own. The result therefore depends neither on the order of
// the facts, nor on the cores, partitions and aggregations that they went through.
const (
	digitBits    = 31 // leaves an int64 room for maxExactRows addends
	digitMask    = 1<<digitBits - 1
	maxDigits    = (2046+53)/digitBits + 1
	leastPower   = -1074
	maxExactRows = 1 << 32
)

// digitRange is the digits from lo up to, but without, hi.
type digitRange struct{ lo, hi uint8 }

func (r digitRange) union(s digitRange) digitRange {
	switch {
	case r.lo == r.hi:
		return s
	case s.lo == s.hi:
		return r
	}
	return digitRange{min(r.lo, s.lo), max(r.hi, s.hi)}
}

// split returns the size of a finite float as an odd mantissa, or 0, and the place of its lowest bit.
func split(f float64) (mantissa uint64, place int) {
	raw := math.Float64bits(f)
	mantissa = raw & (1<<52 - 1)
	if exponent := int(raw >> 52 & 0x7ff); exponent > 0 {
		mantissa, place = mantissa|1<<52, exponent-1
	}
	zeros := bits.TrailingZeros64(mantissa) & 63
	return mantissa >> zeros, place + zeros
}

func finite(f float64) bool { return math.Abs(f) <= math.MaxFloat64 }

func digitsOf(f float64) digitRange {
	if f == 0 || !finite(f) {
		return digitRange{}
	}
	mantissa, place := split(f)
	return digitRange{uint8(place / digitBits), uint8((place+bits.Len64(mantissa)-1)/digitBits + 1)}
}

// addFloat adds a finite float to sums, whose first is for the digit lowest.
// It reports false if they lack a digit of it.
func addFloat(sums []int64, lowest int, f float64) bool {
	mantissa, place := split(f)
	if mantissa == 0 {
		return true
	}
	sign := int64(math.Float64bits(f))>>63 | 1
	at, shift := place/digitBits-lowest, uint(place%digitBits)
	digit, rest := mantissa<<shift&digitMask, mantissa>>(digitBits-shift)
	for ; uint(at) < uint(len(sums)); at++ {
		sums[at] += sign * int64(digit)
		if rest == 0 {
			return true
		}
		digit, rest = rest&digitMask, rest>>digitBits
	}
	return false
}

// roundSum returns the float that is nearest to what addFloat has gathered.
func roundSum(sums []int64, lowest int) float64 {
	var room [maxDigits + 2]uint32
	digits, sign := room[:len(sums)+2], int64(1)
	for !carry(digits, sums, sign) {
		sign = -sign
	}
	// Keep the top 64 bits, and mark in the last whether any below them is set.
	var top, sticky uint64
	power := leastPower + (lowest+len(digits))*digitBits
	for i := len(digits) - 1; i >= 0; i-- {
		take := min(bits.LeadingZeros64(top), digitBits)
		left := digitBits - take
		top, power = top<<take|uint64(digits[i])>>left, power-take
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
			low, high = sign*(sums[i]&digitMask), sign*(sums[i]>>digitBits)
		}
		over += low
		digits[i], over = uint32(over&digitMask), over>>digitBits+high
	}
	return over >= 0
}

// joinHalves returns high<<32 + low, where low is unsigned, and whether that fits.
func joinHalves(low, high int64) (int64, bool) {
	high += int64(uint64(low) >> 32)
	return high<<32 | low&math.MaxUint32, high == int64(int32(high))
}
