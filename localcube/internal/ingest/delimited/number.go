package delimited

import (
	"encoding/binary"
	"math/bits"
)

// Digits reads up to eight digits at once, with no branch that depends on their
// number. Eight bytes of data must follow at.
func Digits(data []byte, at int) (value uint64, count int) {
	word := binary.LittleEndian.Uint64(data[at:]) ^ 0x3030303030303030
	count = bits.TrailingZeros64((word+0x7676767676767676|word)&0x8080808080808080) >> 3
	word <<= uint(64 - 8*count)
	word = word * 2561 >> 8 & 0x00ff00ff00ff00ff
	word = word * 6553601 >> 16 & 0x0000ffff0000ffff
	return word * 42949672960001 >> 32, count
}
