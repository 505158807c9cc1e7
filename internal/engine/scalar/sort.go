package scalar

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
)

// SortPositions puts positions in the order that [Comparer.Sort] gives their
// values, or with a negative sign in the opposite one. Ties keep their order.
func (c *Comparer) SortPositions(watcher *fault.Watcher, positions []int, values []Value, sign int) {
	const (
		tiny = 16  // below which inserting is quickest
		few  = 128 // below which comparing is quicker than counting
	)
	compare := func(i, j int) int {
		watcher.Check()
		return sign * c.Sort(values[i], values[j])
	}
	if len(positions) < tiny {
		slices.SortStableFunc(positions, compare)
		return
	}
	var keyed []keyedPosition
	if len(positions) >= few {
		keyed = c.withKeys(positions, values)
	}
	if keyed != nil {
		keyed = sortByKey(watcher, keyed, sign)
	} else {
		keyed = make([]keyedPosition, len(positions))
		for i, position := range positions {
			keyed[i] = keyedPosition{int64(i), position}
		}
		slices.SortFunc(keyed, func(a, b keyedPosition) int { return cmp.Or(compare(a.position, b.position), int(a.key-b.key)) })
	}
	watcher.CheckAfter(len(keyed))
	for i, k := range keyed {
		positions[i] = k.position
	}
}

// keyedPosition is a position with an integer that sorts as its value does.
type keyedPosition struct {
	key      int64
	position int
}

// withKeys returns nil unless integers can stand for all the values. Keys skip
// 0, which is where an empty value may sort.
func (c *Comparer) withKeys(positions []int, values []Value) []keyedPosition {
	const safe = 1e15 // exact numbers below it differ as floats too
	var first Value
	alike := true
	small := true
	least := int64(0)
	for _, v := range values {
		switch v.kind {
		case KindEmpty:
		case KindFloat:
			alike = false
		case KindExact:
			if first.IsEmpty() {
				first = v
			}
			alike = alike && v.scale == first.scale && v.bits > math.MinInt64 && v.bits < math.MaxInt64
			small = small && -safe < v.bits && v.bits < safe
			least = min(least, v.bits)
		default:
			return nil
		}
	}
	if !alike && !small {
		return nil
	}
	empty := least - 1
	if c.EmptyIsZero {
		empty = 0
	} else if !alike {
		empty = -infinityBits
	}
	keyed := make([]keyedPosition, len(positions))
	for i, position := range positions {
		key := empty
		switch v := values[position]; {
		case v.IsEmpty():
		case alike:
			key = v.bits + 1 + v.bits>>63
		default:
			key = floatKey(v.Float())
		}
		keyed[i] = keyedPosition{key, position}
	}
	return keyed
}

const infinityBits = 0x7ff << 52

// floatKey leaves room for an empty value just above -Inf, and at 0.
func floatKey(f float64) int64 {
	size := int64(math.Float64bits(math.Abs(f)))
	switch {
	case math.IsNaN(f):
		return infinityBits + 1
	case math.IsInf(f, 1):
		return infinityBits + 2
	case math.IsInf(f, -1):
		return -infinityBits - 1
	case f < 0:
		return -size
	}
	return size + 1
}

// sortByKey is a radix sort, from the lowest digit up to the highest in which keys differ.
func sortByKey(watcher *fault.Watcher, keyed []keyedPosition, sign int) []keyedPosition {
	const digitBits, digits = 11, 1 << 11
	watcher.CheckAfter(len(keyed))
	least := int64(math.MaxInt64)
	most := int64(math.MinInt64)
	for i := range keyed {
		if sign < 0 {
			keyed[i].key = ^keyed[i].key
		}
		least = min(least, keyed[i].key)
		most = max(most, keyed[i].key)
	}
	spare := make([]keyedPosition, len(keyed))
	for shift := 0; shift < bits.Len64(uint64(most-least)); shift += digitBits {
		watcher.CheckAfter(len(keyed))
		var starts [digits]int
		for _, k := range keyed {
			starts[uint64(k.key-least)>>shift%digits]++
		}
		total := 0
		for digit, n := range &starts {
			starts[digit] = total
			total += n
		}
		for _, k := range keyed {
			at := &starts[uint64(k.key-least)>>shift%digits]
			spare[*at] = k
			*at++
		}
		keyed, spare = spare, keyed
	}
	return keyed
}
