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

// appendNumbers writes the least number, how many bytes the others need to say by how much they exceed it, and so many for each.
func appendNumbers[T int | int64](data []byte, numbers []T) []byte {
	if len(numbers) == 0 {
		return data
	}
	least := numbers[0]
	greatest := numbers[0]
	for _, n := range numbers {
		least = min(least, n)
		greatest = max(greatest, n)
	}
	width := (bits.Len64(uint64(greatest)-uint64(least)) + 7) / 8
	data = append(binary.LittleEndian.AppendUint64(data, uint64(least)), byte(width))
	at := len(data)
	size := width*len(numbers) + overrun
	data = slices.Grow(data, size)[:at+size]
	for _, n := range numbers {
		binary.LittleEndian.PutUint64(data[at:], uint64(n)-uint64(least))
		at += width
	}
	return data
}

// readNumbers fills numbers, and returns the rest of the data.
func readNumbers[T int | int64](data []byte, numbers []T) []byte {
	if len(numbers) == 0 {
		return data
	}
	least := binary.LittleEndian.Uint64(data)
	width := int(data[8])
	mask := uint64(math.MaxUint64) >> (64 - 8*width)
	at := 9
	for i := range numbers {
		numbers[i] = T(least + binary.LittleEndian.Uint64(data[at:])&mask)
		at += width
	}
	return data[at+overrun:]
}
