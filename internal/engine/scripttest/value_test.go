package scripttest

import (
	"math"
	"strconv"
)

// value is what a cell holds. The zero value is empty.
type value struct {
	kind kind
	n    float64
}

// kind is a value's. Of two operands, the later in this order decides the result's.
type kind int

const (
	empty kind = iota
	number
	word
	failed
	hidden // it needs what a role hides
)

func num(n float64) value { return value{number, n} }

func (v value) String() string {
	if v.kind == number {
		return strconv.FormatFloat(v.n, 'g', 12, 64)
	}
	return []string{"empty", "", "a text", "an error", "an error, for what is hidden"}[v.kind]
}

func (v value) equals(w value) bool {
	return v.kind == w.kind && math.Abs(v.n-w.n) <= 1e-9*max(1, math.Abs(v.n))
}

func (v value) isError() bool { return v.kind >= failed }

func operate(a, b value, n float64) value {
	switch k := max(a.kind, b.kind); k {
	case number:
		return num(n)
	case word:
		return value{kind: failed}
	default:
		return value{kind: k}
	}
}

func plus(a, b value) value  { return operate(a, b, a.n+b.n) }
func minus(a, b value) value { return operate(a, b, a.n-b.n) }

func times(a, b value) value {
	if product := operate(a, b, a.n*b.n); product.isError() || a.kind != empty && b.kind != empty {
		return product
	}
	return value{}
}

// extreme returns the greater of two values, or with a sign of -1 the lesser.
func extreme(a, b value, sign float64) value {
	if a.kind == number && b.kind == number && sign*a.n > sign*b.n || a.kind > b.kind {
		return a
	}
	return b
}
