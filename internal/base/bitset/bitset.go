// Package bitset keeps a set of small numbers as an array of bits.
package bitset

import (
	"iter"
	"math/bits"
)

// Set has the number i if bit i%64 of word i/64 is set. Loops over rows may
// index the words directly. The zero value is empty, and has room for nothing.
type Set []uint64

// New returns an empty set with room for the numbers below n.
func New(n int) Set { return make(Set, (n+63)/64) }

// Has reports whether the set has a number, for which it has room.
func (s Set) Has(i uint32) bool { return s[i/64]>>(i%64)&1 != 0 }

// Add adds a number, for which the set has room.
func (s Set) Add(i uint32) { s[i/64] |= 1 << (i % 64) }

// Remove takes out a number, for which the set has room.
func (s Set) Remove(i uint32) { s[i/64] &^= 1 << (i % 64) }

// AddRange adds the numbers from lo up to hi, for which the set has room.
func (s Set) AddRange(lo, hi int) {
	for ; lo < hi; lo = nextWord(lo) {
		s[lo/64] |= maskFrom(lo, hi)
	}
}

// With adds some numbers, and makes room for them as append does.
func (s Set) With(numbers ...uint32) Set {
	last := ^uint64(0)
	for _, number := range numbers {
		if uint64(number) == last { // in a run, each store would wait for the one before
			continue
		}
		if int(number/64) >= len(s) {
			s = s.grown(int(number/64) + 1)
		}
		s.Add(number)
		last = uint64(number)
	}
	return s
}

// Union adds the numbers of another set, and makes room for them as append does.
func (s Set) Union(other Set) Set {
	s = s.grown(len(other))
	for i, word := range other {
		s[i] |= word
	}
	return s
}

func (s Set) grown(words int) Set { return append(s, make(Set, max(0, words-len(s)))...) }

// Len returns how many numbers the set has.
func (s Set) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// Count returns how many numbers the set has from lo up to hi, for which it has room.
func (s Set) Count(lo, hi int) (n int) {
	for ; lo < hi; lo = nextWord(lo) {
		n += bits.OnesCount64(s[lo/64] & maskFrom(lo, hi))
	}
	return n
}

// Any reports whether [Set.Count] would be above zero.
func (s Set) Any(lo, hi int) bool {
	for ; lo < hi; lo = nextWord(lo) {
		if s[lo/64]&maskFrom(lo, hi) != 0 {
			return true
		}
	}
	return false
}

// CopyRange makes another set hold this one's numbers from lo up to hi, less lo. Both have room for them.
func (s Set) CopyRange(to Set, lo, hi int) {
	clear(to)
	for i := 0; lo < hi; i++ {
		word := s[lo/64] >> (lo % 64)
		if nextWord(lo) < hi {
			word |= s[lo/64+1] << (64 - lo%64)
		}
		to[i] = word & maskFrom(0, hi-lo)
		lo += 64
	}
}

// All yields the numbers in ascending order.
func (s Set) All() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(uint32(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Backward yields the numbers in descending order.
func (s Set) Backward() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i := len(s) - 1; i >= 0; i-- {
			for word := s[i]; word != 0; {
				highest := bits.Len64(word) - 1
				if !yield(uint32(64*i + highest)) {
					return
				}
				word &^= 1 << highest
			}
		}
	}
}

// Words32 returns the set in words of 32 bits, up to the last that is not zero.
func (s Set) Words32() []uint32 {
	words := make([]uint32, 0, 2*len(s))
	for _, word := range s {
		words = append(words, uint32(word), uint32(word>>32))
	}
	for len(words) > 0 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	return words
}

// FromWords32 undoes [Set.Words32].
func FromWords32(words []uint32) Set {
	s := make(Set, (len(words)+1)/2)
	for i, word := range words {
		s[i/2] |= uint64(word) << (i % 2 * 32)
	}
	return s
}

// nextWord returns the first number of the word after i's.
func nextWord(i int) int { return i&^63 + 64 }

// maskFrom returns the bits of lo's word that lie from lo up to hi.
func maskFrom(lo, hi int) uint64 { return ^uint64(0) >> (64 - min(hi-lo, 64)) << (lo % 64) }
