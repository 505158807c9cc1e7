package scan

import (
	"math/bits"

	"github.com/pivotkit/pivotkit/olap"
)

// bitset is a plain array of bits, which kernels index directly.
type bitset []uint64

func newBitset(n int) bitset { return make(bitset, (n+63)/64) }

// bitsetOf returns the members of a set that lie below n.
func bitsetOf(set olap.Set, n int) bitset {
	b := newBitset(n)
	for _, r := range set {
		for lo, hi := int(r.Lo), min(int(r.Hi), n); lo < hi; lo = lo&^63 + 64 {
			b[lo/64] |= maskFrom(lo, hi)
		}
	}
	return b
}

// maskFrom returns the bits of lo's word that lie from lo up to hi.
func maskFrom(lo, hi int) uint64 {
	return ^uint64(0) >> (64 - min(hi-lo, 64)) << (lo % 64)
}

func (b bitset) count(lo, hi int) (n int) {
	for ; lo < hi; lo = lo&^63 + 64 {
		n += bits.OnesCount64(b[lo/64] & maskFrom(lo, hi))
	}
	return n
}

func (b bitset) any(lo, hi int) bool {
	for ; lo < hi; lo = lo&^63 + 64 {
		if b[lo/64]&maskFrom(lo, hi) != 0 {
			return true
		}
	}
	return false
}
