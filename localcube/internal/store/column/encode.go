package column

import (
	"encoding/binary"
	"math"
	"slices"
)

// A column whose rows are all equal, or all null, has no bytes. Any other is
//
//	layout    1 byte
//	nulls     a bit a row, least significant first, if Stats.Nulls > 0
//	packed:   the low 32 bits of each offset, then any further bits, each as a plane
//	runs:     for each run its last row (2 bytes) and its offset (4 bytes)
//
// A plane holds its values end to end, least significant bit first, and is
// followed by padding. A null has offset 0. All numbers are little-endian.
const (
	packed = iota
	runs
)

const (
	runBytes   = 6
	shortRun   = 16 // runs that are shorter on average are slower to read than bits
	padding    = 16 // lets a kernel load a whole vector at any value
	widestOdd  = 25 // the widest value that lies within 4 bytes at any bit position
	planeWidth = 32
)

// planeWidths returns the bits that each plane spends on a value.
func planeWidths(s Stats) (low, high int) {
	round := func(width int) int {
		if width > widestOdd {
			return planeWidth
		}
		return width
	}
	return round(s.width()), round(max(0, s.width()-planeWidth))
}

func planeBytes(rows, width int) int {
	if width == 0 {
		return 0
	}
	return (rows*width+7)/8 + padding
}

// Encode compresses at most MaxRows values. nulls is nil, or marks the rows that have none.
func Encode[T uint32 | int64](values []T, nulls []bool) (Stats, []byte) {
	if slices.Contains(nulls, true) {
		return encodeNullable(values, nulls)
	}
	stats, changes := statsOf(values)
	if stats.Span() == 0 {
		return stats, nil
	}
	return stats, appendBody([]byte{packed}, values, stats, changes)
}

func encodeNullable[T uint32 | int64](values []T, nulls []bool) (Stats, []byte) {
	filled := make([]int64, 0, len(values))
	head := make([]byte, 1+(len(values)+7)/8)
	for i, v := range values {
		if nulls[i] {
			head[1+i/8] |= 1 << (i % 8)
		} else {
			filled = append(filled, int64(v))
		}
	}
	stats, _ := statsOf(filled)
	stats.Nulls = len(values) - len(filled)
	if len(filled) == 0 {
		return stats, nil
	}
	filled = filled[:len(values)]
	for i, v := range values {
		filled[i] = int64(v)
		if nulls[i] {
			filled[i] = stats.Min
		}
	}
	_, changes := statsOf(filled)
	return stats, appendBody(head, filled, stats, changes)
}

// statsOf also counts the values that differ from the one before.
func statsOf[T uint32 | int64](values []T) (stats Stats, changes int) {
	if len(values) == 0 {
		return Stats{}, 0
	}
	least := int64(math.MaxInt64)
	most := int64(math.MinInt64)
	sum := int64(0)
	last := int64(values[0])
	for _, value := range values {
		v := int64(value)
		least = min(least, v)
		most = max(most, v)
		sum += v
		differs := uint64(v ^ last)
		changes += int((differs | -differs) >> 63)
		last = v
	}
	return Stats{Min: least, Max: most, Sum: sum}, changes
}

func appendBody[T uint32 | int64](data []byte, values []T, stats Stats, changes int) []byte {
	low, high := planeWidths(stats)
	size := planeBytes(len(values), low) + planeBytes(len(values), high)
	if count := changes + 1; stats.Narrow() && count*shortRun <= len(values) && count*runBytes < size {
		data[0] = runs
		return appendRuns(data, values, stats.Min)
	}
	at := len(data)
	data = append(data, make([]byte, size)...)
	pack(data[at:], values, stats.Min, 0, low)
	pack(data[at+planeBytes(len(values), low):], values, stats.Min, planeWidth, high)
	return data
}

func appendRuns[T uint32 | int64](data []byte, values []T, base int64) []byte {
	for i, v := range values {
		if i+1 == len(values) || values[i+1] != v {
			data = binary.LittleEndian.AppendUint16(data, uint16(i))
			data = binary.LittleEndian.AppendUint32(data, uint32(int64(v)-base))
		}
	}
	return data
}

// pack writes a plane of the offsets' bits from skip up.
func pack[T uint32 | int64](plane []byte, values []T, base int64, skip, width int) {
	if width == 0 {
		return
	}
	var pending uint64
	var bits, at uint
	for _, v := range values {
		pending |= uint64(uint32(uint64(int64(v)-base)>>(skip&63))) << (bits & 63)
		binary.LittleEndian.PutUint64(plane[at:at+8], pending)
		bits += uint(width)
		at += bits / 8
		pending >>= bits & 56
		bits &= 7
	}
}
