package sqlexpr

import (
	"bytes"
	"strconv"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
)

// call compiles a function, whose name is in upper case. It has at least one argument.
func (p *parser) call(name string, arguments []node) node {
	first := arguments[0]
	switch count := len(arguments); {
	case name == "ABS" && count == 1:
		return unary(first, p.abs)
	case name == "ROUND" && count == 1:
		return func(row int) value { return p.round(first(row), integer(0)) }
	case name == "ROUND" && count == 2:
		return func(row int) value { return p.round(first(row), arguments[1](row)) }
	case name == "IIF" && count == 3:
		return p.choose([]branch{{first, arguments[1]}}, arguments[2])
	case name == "COALESCE" || name == "IFNULL":
		return coalesce(arguments)
	case name == "NULLIF" && count == 2:
		return p.nullIf(first, arguments[1])
	case name == "MIN" && count > 1: // of equal values, such as 1 and 1.0, SQLite's MIN takes the last and its MAX the first
		return p.extreme(arguments, less|equal)
	case name == "MAX" && count > 1:
		return p.extreme(arguments, greater)
	case name == "UPPER" && count == 1:
		return p.onText(first, func(text []byte) value { return p.computed(changeCase(p.scratch, text, 'a')) })
	case name == "LOWER" && count == 1:
		return p.onText(first, func(text []byte) value { return p.computed(changeCase(p.scratch, text, 'A')) })
	case name == "TRIM" && count == 1:
		return p.onText(first, func(text []byte) value { return p.text(bytes.Trim(text, " ")) })
	case name == "LENGTH" && count == 1:
		return p.onText(first, func(text []byte) value { return integer(int64(utf8.RuneCount(text))) })
	case (name == "SUBSTR" || name == "SUBSTRING") && count == 3:
		return p.substring(first, arguments[1], arguments[2])
	case name == rounding.StepFunction: // it is called only to report an error
		return func(int) value { return p.giveUp() }
	}
	return p.refuse()
}

func coalesce(arguments []node) node {
	return func(row int) value {
		for _, argument := range arguments {
			if v := argument(row); !v.isNull() {
				return v
			}
		}
		return value{}
	}
}

func (e *Expression) nullIf(left, right node) node {
	return func(row int) value {
		if v := left(row); e.compare(v, right(row)) != equal {
			return v
		}
		return value{}
	}
}

// extreme takes each argument that compares in some way with the best so far. Any NULL makes the result NULL.
func (e *Expression) extreme(arguments []node, better orders) node {
	return func(row int) value {
		best := arguments[0](row)
		for _, argument := range arguments[1:] {
			v := argument(row)
			if v.isNull() || e.compare(v, best)&better != 0 {
				best = v
			}
		}
		return best
	}
}

// computed returns the text that was appended to the scratch.
func (e *Expression) computed(longer []byte) value {
	start := len(e.scratch)
	e.scratch = longer
	return e.text(longer[start:])
}

// toText leaves reals to SQLite, whose way to print them is its own, and so text with a NUL, at which some functions stop.
func (e *Expression) toText(v value) value {
	switch {
	case v.isWhole():
		return e.computed(strconv.AppendInt(e.scratch, v.bits, 10))
	case v.isNull(), v.isText() && bytes.IndexByte(e.bytes(v), 0) < 0:
		return v
	}
	return e.giveUp()
}

// onText applies a function to a value as text, unless it is NULL.
func (e *Expression) onText(operand node, function func([]byte) value) node {
	return func(row int) value {
		if v := e.toText(operand(row)); !v.isNull() {
			return function(e.bytes(v))
		}
		return value{}
	}
}

func (e *Expression) concatenate(left, right node) node {
	return func(row int) value {
		a := e.toText(left(row))
		b := e.toText(right(row))
		if a.isNull() || b.isNull() {
			return value{}
		}
		return e.computed(append(append(e.scratch, e.bytes(a)...), e.bytes(b)...))
	}
}

// changeCase appends a text, in which the 26 letters from the first on get the other case. SQLite knows no others.
func changeCase(to, text []byte, first byte) []byte {
	for _, c := range text {
		if c-first < 26 {
			c ^= 'a' - 'A'
		}
		to = append(to, c)
	}
	return to
}

// substring knows starts from 1 on, and lengths from 0 on.
func (e *Expression) substring(operand, startOf, lengthOf node) node {
	const farthest = 1 << 30
	return func(row int) value {
		v := e.toText(operand(row))
		start := startOf(row)
		length := lengthOf(row)
		switch {
		case v.isNull() || start.isNull() || length.isNull():
			return value{}
		case !start.isWhole() || !length.isWhole() || start.bits < 1 || length.bits < 0 || max(start.bits, length.bits) > farthest:
			return e.giveUp()
		}
		text := e.bytes(v)
		text = text[sizeOfFirst(text, start.bits-1):]
		return e.text(text[:sizeOfFirst(text, length.bits)])
	}
}

// sizeOfFirst returns how many bytes the first characters of a text take.
func sizeOfFirst(text []byte, characters int64) (size int) {
	for ; characters > 0 && size < len(text); characters-- {
		_, n := utf8.DecodeRune(text[size:])
		size += n
	}
	return size
}
