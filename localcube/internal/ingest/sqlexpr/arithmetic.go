package sqlexpr

import (
	"math"
	"math/bits"
)

// unary applies a function to a value, unless that is NULL.
func unary(operand node, function func(value) value) node {
	return func(row int) value {
		if v := operand(row); !v.isNull() {
			return function(v)
		}
		return value{}
	}
}

// inReals returns the result of an operator that integers could not give, from that of the operands as reals.
func (e *Expression) inReals(a, b value, result float64) value {
	switch {
	case a.isNull() || b.isNull():
		return value{}
	case a.isText() || b.isText() || math.IsInf(result, 0) || math.IsNaN(result):
		return e.giveUp()
	}
	return realOf(result)
}

// As in SQLite, a sum, difference or product of integers that overflows is computed again in reals.

func (e *Expression) add(left, right node) node {
	return func(row int) value {
		a := left(row)
		b := right(row)
		if sum := a.bits + b.bits; a.isWhole() && b.isWhole() && (sum^a.bits)&(sum^b.bits) >= 0 {
			return integer(sum)
		}
		return e.inReals(a, b, a.float()+b.float())
	}
}

func (e *Expression) subtract(left, right node) node {
	return func(row int) value {
		a := left(row)
		b := right(row)
		if difference := a.bits - b.bits; a.isWhole() && b.isWhole() && (a.bits^b.bits)&(a.bits^difference) >= 0 {
			return integer(difference)
		}
		return e.inReals(a, b, a.float()-b.float())
	}
}

func (e *Expression) multiply(left, right node) node {
	return func(row int) value {
		a := left(row)
		b := right(row)
		if a.isWhole() && b.isWhole() && productFits(a.bits, b.bits) {
			return integer(a.bits * b.bits)
		}
		return e.inReals(a, b, a.float()*b.float())
	}
}

// productFits reports whether the high half of the signed product is only the sign of the low half.
func productFits(a, b int64) bool {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(high)-(a>>63)&b-(b>>63)&a == int64(low)>>63
}

func (e *Expression) divide(left, right node) node {
	return func(row int) value {
		a := left(row)
		b := right(row)
		switch {
		case !b.isText() && b.float() == 0:
			return value{}
		case a.isWhole() && b.isWhole() && (a.bits != math.MinInt64 || b.bits != -1):
			return integer(a.bits / b.bits)
		}
		return e.inReals(a, b, a.float()/b.float())
	}
}

// remainder makes both sides whole, and gives a real if either was one.
func (e *Expression) remainder(left, right node) node {
	return func(row int) value {
		a := left(row)
		b := right(row)
		if a.isNull() || b.isNull() {
			return value{}
		}
		dividend := e.toInteger(a).bits
		divisor := e.toInteger(b).bits
		switch {
		case divisor == 0:
			return value{}
		case a.isWhole() && b.isWhole():
			return integer(dividend % divisor)
		}
		return realOf(float64(dividend % divisor))
	}
}

// mostExact is the size up to which a real holds every integer.
const mostExact = 1 << 53

func (e *Expression) toInteger(v value) value {
	switch {
	case v.isWhole():
		return v
	case v.isText() || math.Abs(v.float()) > mostExact:
		return e.giveUp()
	}
	return integer(int64(v.float()))
}

func (e *Expression) toReal(v value) value {
	if v.isText() {
		return e.giveUp()
	}
	return realOf(v.float())
}

func (e *Expression) abs(v value) value {
	switch {
	case v.isText() || v == integer(math.MinInt64):
		return e.giveUp()
	case v.isWhole():
		return integer(max(v.bits, -v.bits))
	}
	return realOf(math.Abs(v.float()))
}

// round gives the real nearest to a decimal of some places. SQLite prints the number and reads it again, so a
// number that is all but half-way depends on how many digits it prints, and is left to it. So is the sign of a zero.
func (e *Expression) round(v, places value) value {
	const (
		mostPlaces = 15
		noise      = 4e-15 // of a number that is printed with 16 digits, and to spare
	)
	switch {
	case v.isNull() || places.isNull():
		return value{}
	case v.isText() || !places.isWhole() || places.bits < 0 || places.bits > mostPlaces:
		return e.giveUp()
	}
	power := math.Pow10(int(places.bits))
	scaled := float64(math.Abs(v.float()) * power)
	whole := math.Round(scaled)
	toHalf := 0.5 - math.Abs(whole-scaled)
	isHalf := toHalf == 0 && places.bits == 0
	if scaled*noise >= 0.5 || toHalf <= scaled*noise && !isHalf || whole == 0 && math.Signbit(v.float()) {
		return e.giveUp()
	}
	return realOf(math.Copysign(whole/power, v.float()))
}
