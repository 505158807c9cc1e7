package vector

import "math/bits"

// NullHash stands for a missing value in [Mix].
const NullHash = 0x6a09e667f3bcc908

// Mix folds a value into the hash of a row. Cube files store such hashes, so it must never change.
func Mix(hash, value uint64) uint64 {
	hi, lo := bits.Mul64(hash^value^0xbb67ae8584caa73b, 0x9e3779b97f4a7c15)
	return hi ^ lo
}
