package scalar

import (
	"cmp"
	"math"
	"strings"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"
)

// Comparer compares values by the rules of a dialect. It is not safe for
// concurrent use.
type Comparer struct {
	// EmptyIsZero makes an empty value compare as 0 or "", and sort just below
	// 0. Otherwise it fails every comparison, and sorts below every finite number.
	EmptyIsZero bool
	// IgnoreCase makes texts compare as a dictionary orders them. Otherwise
	// comparisons go by code point.
	IgnoreCase bool

	collator *collate.Collator
}

// Compare orders two operands of a comparison operator. It reports false where
// no comparison holds, as with NaN.
func (c *Comparer) Compare(a, b Value) (order int, comparable bool) {
	if a.kind == KindExact && b.kind == KindExact {
		if x, y, _, ok := align(a, b); ok {
			return cmp.Compare(x, y), true
		}
	}
	if (a.IsEmpty() || b.IsEmpty()) && !c.EmptyIsZero {
		return 0, false
	}
	if isText(a) && isText(b) {
		return c.Texts(a.String(), b.String()), true
	}
	if a.kind == KindDate && b.kind == KindText || a.kind == KindText && b.kind == KindDate {
		return a.Time().Compare(b.Time()), true
	}
	if isNaN(a) || isNaN(b) {
		return 0, false
	}
	return Numbers(a, b), true
}

// Equal reports whether a = b holds. It is quicker than Compare on texts.
func (c *Comparer) Equal(a, b Value) (equal, comparable bool) {
	if a.kind == KindText && b.kind == KindText {
		return *a.text == *b.text || c.IgnoreCase && strings.EqualFold(*a.text, *b.text), true
	}
	order, comparable := c.Compare(a, b)
	return order == 0, comparable
}

// Texts orders two strings as the comparison operators do.
func (c *Comparer) Texts(a, b string) int {
	if !c.IgnoreCase {
		return strings.Compare(a, b)
	}
	if c.collator == nil {
		c.collator = collate.New(language.Und, collate.IgnoreCase)
	}
	return c.collator.CompareString(a, b)
}

// Sort orders any two values for sorting: numbers first, then texts, whose
// letter case plays no part.
func (c *Comparer) Sort(a, b Value) int {
	switch {
	case a.kind == b.kind && a.kind == KindExact && a.scale == b.scale:
		return cmp.Compare(a.bits, b.bits)
	case a.kind == KindText && b.kind == KindText:
		if c.IgnoreCase {
			return c.Texts(*a.text, *b.text)
		}
		return strings.Compare(strings.ToLower(*a.text), strings.ToLower(*b.text))
	}
	if order := cmp.Compare(c.band(a), c.band(b)); order != 0 || a.IsEmpty() || isNaN(a) {
		return order
	}
	return Numbers(a, b)
}

// band places a value coarsely: -infinity, negative numbers, the others, NaN,
// +infinity and texts, with empty before or after the negative numbers.
func (c *Comparer) band(v Value) int {
	switch {
	case v.kind == KindText:
		return 7
	case v.IsEmpty() && c.EmptyIsZero:
		return 3
	case v.IsEmpty():
		return 1
	}
	switch f := v.Float(); {
	case math.IsInf(f, -1):
		return 0
	case f < 0:
		return 2
	case math.IsNaN(f):
		return 5
	case math.IsInf(f, 1):
		return 6
	}
	return 4
}

// Numbers orders two values as numbers, exactly if both are exact.
func Numbers(a, b Value) int {
	if a.kind == b.kind && (a.kind == KindExact || a.kind == KindDate) {
		if x, y, _, ok := align(a, b); ok {
			return cmp.Compare(x, y)
		}
	}
	return cmp.Compare(a.Float(), b.Float())
}

// Least returns the smaller of two values, skipping an empty one.
func Least(a, b Value) Value { return extreme(a, b, -1) }

// Greatest returns the larger of two values, skipping an empty one.
func Greatest(a, b Value) Value { return extreme(a, b, 1) }

func extreme(a, b Value, sign int) Value {
	switch {
	case a.IsPending() || b.IsEmpty():
		return a
	case !a.IsPresent() || !b.IsPresent():
		return b
	case a.kind == KindText && b.kind == KindText:
		if strings.Compare(*b.text, *a.text) == sign {
			return b
		}
	case Numbers(b, a) == sign:
		return b
	}
	return a
}

func isText(v Value) bool { return v.kind == KindText || v.kind == KindEmpty }

func isNaN(v Value) bool { return v.kind == KindFloat && math.IsNaN(v.Float()) }

// Same reports whether two values are one: both empty, equal numbers, or equal values of another kind.
func Same(a, b Value) bool {
	if a.kind == KindExact && b.kind == KindExact {
		x, y, _, ok := align(a, b)
		return ok && x == y
	}
	switch {
	case a.IsNumber() && b.IsNumber():
		x := a.Float()
		y := b.Float()
		return x == y || math.IsNaN(x) && math.IsNaN(y)
	case a.kind == KindText && b.kind == KindText:
		return *a.text == *b.text
	}
	return a.kind == b.kind && a.bits == b.bits
}
