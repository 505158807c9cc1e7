package olap

import (
	"cmp"
	"iter"
	"math"
	"slices"
)

// None stands where there is no member: see [Hierarchy].
const None = math.MaxUint32

// Range is the ordinals from Lo up to, but without, Hi.
type Range struct {
	Lo uint32 `json:"Lo"`
	Hi uint32 `json:"Hi"`
}

// Len returns the number of ordinals in r.
func (r Range) Len() int { return int(r.Hi) - int(r.Lo) }

// Set is some members of one level, as ascending ranges that are not empty and
// do not touch. Its methods never change it.
type Set []Range

// SetOf returns the set of the given ordinals, which may come in any order.
func SetOf(ordinals ...uint32) Set {
	if !slices.IsSorted(ordinals) {
		ordinals = slices.Sorted(slices.Values(ordinals))
	}
	var s Set
	for _, o := range ordinals {
		s = s.extend(Range{o, o + 1})
	}
	return s
}

// SetOfRanges returns the union of ranges, which may overlap and come in any order.
func SetOfRanges(ranges ...Range) Set {
	byStart := func(a, b Range) int { return cmp.Compare(a.Lo, b.Lo) }
	if !slices.IsSortedFunc(ranges, byStart) {
		ranges = slices.SortedFunc(slices.Values(ranges), byStart)
	}
	var s Set
	for _, r := range ranges {
		s = s.extend(r)
	}
	return s
}

// extend adds a range that starts no earlier than the last one, in place.
func (s Set) extend(r Range) Set {
	switch last := len(s) - 1; {
	case r.Lo >= r.Hi:
	case last >= 0 && r.Lo <= s[last].Hi:
		s[last].Hi = max(s[last].Hi, r.Hi)
	default:
		s = append(s, r)
	}
	return s
}

// Len returns the number of members in s.
func (s Set) Len() int {
	n := 0
	for _, r := range s {
		n += r.Len()
	}
	return n
}

// All yields the members in ascending order.
func (s Set) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for _, r := range s {
			for o := r.Lo; o < r.Hi; o++ {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// Has reports whether s holds the ordinal.
func (s Set) Has(ordinal uint32) bool {
	i := s.firstPast(ordinal)
	return i < len(s) && s[i].Lo <= ordinal
}

// Overlaps reports whether s holds any ordinal of r.
func (s Set) Overlaps(r Range) bool {
	i := s.firstPast(r.Lo)
	return r.Lo < r.Hi && i < len(s) && s[i].Lo < r.Hi
}

// Covers reports whether s holds every member of t.
func (s Set) Covers(t Set) bool {
	for _, r := range t {
		if i := s.firstPast(r.Lo); i == len(s) || s[i].Lo > r.Lo || s[i].Hi < r.Hi {
			return false
		}
	}
	return true
}

// firstPast returns the index of the first range that ends after ordinal.
func (s Set) firstPast(ordinal uint32) int {
	lo := 0
	hi := len(s)
	for lo < hi {
		if mid := int(uint(lo+hi) >> 1); s[mid].Hi <= ordinal {
			lo = mid + 1
		} else {
			hi = mid
		}
	}
	return lo
}

// Union returns the members that are in s or in t.
func (s Set) Union(t Set) Set {
	var u Set
	for len(s) > 0 || len(t) > 0 {
		if len(s) == 0 || len(t) > 0 && t[0].Lo < s[0].Lo {
			s, t = t, s
		}
		u = u.extend(s[0])
		s = s[1:]
	}
	return u
}

// Intersect returns the members that are in both s and t.
func (s Set) Intersect(t Set) Set {
	var both Set
	for len(s) > 0 && len(t) > 0 {
		both = both.extend(Range{max(s[0].Lo, t[0].Lo), min(s[0].Hi, t[0].Hi)})
		if s[0].Hi < t[0].Hi {
			s = s[1:]
		} else {
			t = t[1:]
		}
	}
	return both
}

// Minus returns the members of s that are not in t.
func (s Set) Minus(t Set) Set {
	var gaps Set
	from := uint32(0)
	for _, r := range t {
		gaps = gaps.extend(Range{from, r.Lo})
		from = r.Hi
	}
	return s.Intersect(gaps.extend(Range{from, None}))
}
