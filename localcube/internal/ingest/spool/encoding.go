package spool

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
)

// appendColumn writes the kinds of a column, its bits, the ends of its texts, and their bytes.
// Kinds that are all the same are written once.
func appendColumn(data []byte, c *cells.Column) []byte {
	if c.IsAll(c.Kinds[0]) {
		data = append(data, sameKinds, c.Kinds[0])
	} else {
		data = append(append(data, mixedKinds), c.Kinds...)
	}
	data = appendNumbers(data, c.Bits)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(c.Texts.Ends)))
	data = appendNumbers(data, c.Texts.Ends)
	return append(data, c.Texts.Bytes...)
}

const (
	sameKinds = iota
	mixedKinds
)

// readColumn fills a column that has no cells, and returns the rest of the data.
func readColumn(data []byte, c *cells.Column, rows int) []byte {
	numbers := c.Extend(data[1], rows)
	if data[0] == sameKinds {
		data = data[2:]
	} else {
		data = data[1+copy(c.Kinds, data[1:]):]
	}
	data = readNumbers(data, numbers)
	texts := int(binary.LittleEndian.Uint32(data))
	c.Texts.Ends = slices.Grow(c.Texts.Ends, texts)[:texts]
	data = readNumbers(data[4:], c.Texts.Ends)
	size := c.Texts.Start(texts)
	c.Texts.Bytes = append(c.Texts.Bytes, data[:size]...)
	return data[size:]
}

// overrun is the room after some numbers that lets each be written and read as 8 bytes.
const overrun = 8

// appendNumbers writes how many bytes the largest number takes, and then so many of each.
// Negative numbers take all 8.
func appendNumbers[T int | int64](data []byte, numbers []T) []byte {
	var all T
	for _, n := range numbers {
		all |= n
	}
	width := (bits.Len64(uint64(all)) + 7) / 8
	at := len(data) + 1
	size := 1 + width*len(numbers) + overrun
	data = slices.Grow(data, size)[:len(data)+size]
	data[at-1] = byte(width)
	for _, n := range numbers {
		binary.LittleEndian.PutUint64(data[at:], uint64(n))
		at += width
	}
	return data
}

// readNumbers fills numbers, and returns the rest of the data.
func readNumbers[T int | int64](data []byte, numbers []T) []byte {
	width := int(data[0])
	mask := uint64(math.MaxUint64) >> (64 - 8*width)
	at := 1
	for i := range numbers {
		numbers[i] = T(binary.LittleEndian.Uint64(data[at:]) & mask)
		at += width
	}
	return data[at+overrun:]
}
