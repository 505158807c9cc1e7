package sparse

import (
	"math"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

// The loops here serve the operators that most formulas are made of. They take the usual
// rows without a call, and leave the others to the operator's function, which defines it.

// Truth returns the operator that tells whether its first operand counts as true.
func Truth() Op {
	return Op{Concurrent: true, Logical: true, Func: func(v, _ scalar.Value) scalar.Value { return scalar.Bool(v.Bool()) }, test: truths}
}

func truths(out []bool, a, _ chunk) {
	for i, tag := range a.tags {
		if tag == scalar.BoolTag || tag == scalar.EmptyTag {
			out[i] = bit(tag == scalar.BoolTag)&a.bits[i] != 0
		} else {
			out[i] = a.at(i).Bool()
		}
	}
}

// Test returns the operator of a test that tells empty values from the others, and no more.
func Test(ifEmpty bool) Op {
	op := Op{Concurrent: true, Logical: true, test: arePresent}
	op.Func = func(v, _ scalar.Value) scalar.Value { return scalar.Bool(v.IsEmpty() == ifEmpty) }
	if ifEmpty {
		op.test = areEmpty
	}
	return op
}

func areEmpty(out []bool, a, _ chunk) {
	for i, tag := range a.tags[:len(out)] {
		out[i] = tag == scalar.EmptyTag
	}
}

func arePresent(out []bool, a, _ chunk) {
	for i, tag := range a.tags[:len(out)] {
		out[i] = tag != scalar.EmptyTag
	}
}

// Logic returns the operator of a function of two truth values. Its operands must be columns of those, or empty.
func Logic(holds func(a, b bool) bool) Op {
	table := &truthTable{holds(false, false), holds(false, true), holds(true, false), holds(true, true)}
	return Op{
		Concurrent: true, Logical: true, table: table,
		Func: func(a, b scalar.Value) scalar.Value { return scalar.Bool(holds(a.Bool(), b.Bool())) },
	}
}

// truthTable has the outcome for a and b at 2a + b.
type truthTable [4]bool

func (t *truthTable) apply(out, a, b []bool) {
	a = a[:len(out)]
	b = b[:len(out)]
	for i := range out {
		out[i] = t[(2*bit(a[i])+bit(b[i]))&3]
	}
}

// Comparison returns the operator of a function that, for two numbers, depends only on which is larger.
func Comparison(f func(a, b scalar.Value) scalar.Value) Op {
	less := f(scalar.Int(0), scalar.Int(1)).Bool()
	equal := f(scalar.Int(0), scalar.Int(0)).Bool()
	greater := f(scalar.Int(1), scalar.Int(0)).Bool()
	outcomes := [4]bool{equal, less, greater}
	return Op{Concurrent: true, Logical: true, Func: f, test: func(out []bool, a, b chunk) {
		var scales scales
		for i := range out {
			x := a.bits[i]
			y := b.bits[i]
			if a.tags[i] != scales.a || b.tags[i] != scales.b {
				scales = scalesOf(a.tags[i], b.tags[i])
			}
			if !scales.fit(x, y) {
				out[i] = f(a.at(i), b.at(i)).Bool()
				continue
			}
			x *= scales.timesA
			y *= scales.timesB
			out[i] = outcomes[(bit(x < y)+2*bit(x > y))&3]
		}
	}}
}

// scales says how exact numbers of two tags are brought to one scale.
type scales struct {
	a, b           scalar.Tag
	timesA, timesB int64
	bound          int64 // numbers nearer to 0 than this are sure to fit; it is 0 unless both tags are exact
}

func scalesOf(a, b scalar.Tag) scales {
	s := scales{a: a, b: b}
	if a.Kind() == scalar.KindExact && b.Kind() == scalar.KindExact {
		s.timesA = int64(math.Pow10(int(max(a, b) - a)))
		s.timesB = int64(math.Pow10(int(max(a, b) - b)))
		s.bound = math.MaxInt64 / 2 / max(s.timesA, s.timesB)
	}
	return s
}

func (s *scales) fit(x, y int64) bool { return -s.bound < min(x, y) && max(x, y) < s.bound }

// Addition returns the operator of a function that adds exact numbers or, with the sign -1, subtracts them.
func Addition(f func(a, b scalar.Value) scalar.Value, sign int64) Op {
	return Op{Concurrent: true, Func: f, compute: func(out, a, b chunk) {
		var scales scales
		for i := range out.tags {
			if a.tags[i] != scales.a || b.tags[i] != scales.b {
				scales = scalesOf(a.tags[i], b.tags[i])
			}
			if scales.fit(a.bits[i], b.bits[i]) {
				out.tags[i] = max(scales.a, scales.b)
				out.bits[i] = a.bits[i]*scales.timesA + sign*b.bits[i]*scales.timesB
			} else {
				out.tags[i], out.bits[i] = f(a.at(i), b.at(i)).Split()
			}
		}
	}}
}

// Division returns the operator of a function that divides exact numbers of one scale as [scalar.Divide] does, unless by 0.
// It is empty with its dividend.
func Division(f func(a, b scalar.Value) scalar.Value) Op {
	emptyDividend := func(i int, v scalar.Value) bool { return i == 0 && v.IsEmpty() }
	return Op{Concurrent: true, Func: f, decides: emptyDividend, compute: func(out, a, b chunk) {
		for i, tag := range a.tags {
			if tag == b.tags[i] && tag.Kind() == scalar.KindExact && b.bits[i] != 0 {
				out.tags[i], out.bits[i] = scalar.Float(float64(a.bits[i]) / float64(b.bits[i])).Split()
			} else {
				out.tags[i], out.bits[i] = f(a.at(i), b.at(i)).Split()
			}
		}
	}}
}

// Multiplication returns the operator of a function that multiplies exact numbers, and is empty with either.
func Multiplication(f func(a, b scalar.Value) scalar.Value) Op {
	emptyFactor := func(_ int, v scalar.Value) bool { return v.IsEmpty() }
	return Op{Concurrent: true, Func: f, decides: emptyFactor, compute: func(out, a, b chunk) {
		var lastA, lastB, tag scalar.Tag // the tags of the last product that was exact
		exact := false
		for i := range out.tags {
			x := a.bits[i]
			y := b.bits[i]
			if exact && a.tags[i] == lastA && b.tags[i] == lastB && x == int64(int32(x)) && y == int64(int32(y)) {
				out.tags[i] = tag
				out.bits[i] = x * y
				continue
			}
			out.tags[i], out.bits[i] = f(a.at(i), b.at(i)).Split()
			if out.tags[i].Kind() == scalar.KindExact {
				lastA = a.tags[i]
				lastB = b.tags[i]
				tag = out.tags[i]
				exact = true
			}
		}
	}}
}

func coalesce(out, a, b chunk) {
	for i, tag := range a.tags {
		bits := a.bits[i]
		otherTag := b.tags[i]
		otherBits := b.bits[i]
		if tag == scalar.EmptyTag {
			tag = otherTag
			bits = otherBits
		}
		out.tags[i] = tag
		out.bits[i] = bits
	}
}

// mask copies the tags of the rows whose truth value is the wanted one.
func mask(out, tags []scalar.Tag, truths []bool, wanted bool) {
	out = out[:len(tags)]
	truths = truths[:len(tags)]
	for i, tag := range tags {
		out[i] = tag & -scalar.Tag(bit(truths[i])^bit(wanted)^1)
	}
}
