package sqlexpr

import (
	"bytes"
	"cmp"
)

// Only CASE, IIF and COALESCE promise to pass over an operand. The rest compute all
// of theirs here, so that a row is undecided wherever SQLite might report an error.

// orders is a set of the ways in which two values may compare. The empty set stands for a comparison with NULL.
type orders uint8

const (
	less orders = 1 << iota
	equal
	greater
)

func orderOf(sign int) orders { return less << (sign + 1) }

// compare leaves a number beside a text undecided, since the affinity of a column may convert either.
func (e *Expression) compare(a, b value) orders {
	isLarge := func(v value) bool { return v.isWhole() && (v.bits > mostExact || v.bits < -mostExact) }
	switch {
	case a.isNull() || b.isNull():
		return 0
	case a.isWhole() && b.isWhole():
		return orderOf(cmp.Compare(a.bits, b.bits))
	case a.isText() && b.isText():
		return orderOf(bytes.Compare(e.bytes(a), e.bytes(b)))
	case a.isText() || b.isText() || isLarge(a) || isLarge(b):
		e.giveUp()
		return 0
	}
	return orderOf(cmp.Compare(a.float(), b.float()))
}

// test is true if two values compare in one of some ways.
func (e *Expression) test(a, b value, admitted orders) value {
	order := e.compare(a, b)
	if order == 0 {
		return value{}
	}
	return truthOf(order&admitted != 0)
}

func (e *Expression) comparison(left, right node, admitted orders) node {
	return func(row int) value { return e.test(left(row), right(row), admitted) }
}

func (e *Expression) is(left, right node) node {
	return func(row int) value {
		a := left(row)
		b := right(row)
		return truthOf(a.isNull() && b.isNull() || e.compare(a, b) == equal)
	}
}

func (e *Expression) between(tested, low, high node) node {
	return func(row int) value {
		v := tested(row)
		return e.join(e.test(v, low(row), greater|equal), e.test(v, high(row), less|equal), false)
	}
}

func (e *Expression) in(tested node, list []node) node {
	return func(row int) value {
		v := tested(row)
		found := truthOf(false)
		for _, item := range list {
			found = e.join(found, e.test(v, item(row), equal), true)
		}
		return found
	}
}

// holds reports whether a value is true. NULL is not.
func (e *Expression) holds(v value) bool {
	if v.isText() {
		e.giveUp()
	}
	return v.float() != 0
}

// join is OR where one true side is decisive, and AND where one false side is.
func (e *Expression) join(a, b value, decisive bool) value {
	switch {
	case !a.isNull() && e.holds(a) == decisive, !b.isNull() && e.holds(b) == decisive:
		return truthOf(decisive)
	case a.isNull() || b.isNull():
		return value{}
	}
	return truthOf(!decisive)
}

func (e *Expression) and(left, right node) node {
	return func(row int) value { return e.join(left(row), right(row), false) }
}

func (e *Expression) or(left, right node) node {
	return func(row int) value { return e.join(left(row), right(row), true) }
}

func (e *Expression) not(operand node) node {
	return unary(operand, func(v value) value { return truthOf(!e.holds(v)) })
}

// branch is a WHEN and its THEN.
type branch struct{ condition, result node }

func (e *Expression) choose(branches []branch, otherwise node) node {
	return func(row int) value {
		for _, b := range branches {
			if e.holds(b.condition(row)) {
				return b.result(row)
			}
		}
		return otherwise(row)
	}
}
