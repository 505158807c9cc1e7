package scan

import (
	"context"
	"math/bits"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/base/memory"
)

// cellSet is some cells' numbers, and tells the rank of each: how many of them are less.
//
// Take the cells 3, 64, 70 and 130. They lie in three words of 64 bits, before which there are 0, 1
// and 3 cells. Cell 70 is in the second word, which has one bit set below it, so its rank is 1 + 1.
type cellSet struct {
	bits   bitset.Set
	before []uint32 // for each word of bits, the cells in those before it
	len    int
}

// cellSetBytes returns the size of a set that has room for so many cells.
func cellSetBytes(cells int) int64 { return int64(cells)/8 + int64(cells)/16 }

func newCellSet(cells bitset.Set) *cellSet {
	c := &cellSet{bits: cells, before: make([]uint32, len(cells))}
	n := 0
	for i, word := range cells {
		c.before[i] = uint32(n)
		n += bits.OnesCount64(word)
	}
	c.len = n
	return c
}

func (c *cellSet) count() int { return c.len }

func (c *cellSet) ranks(buf, cells []uint32) []uint32 {
	rankCells(buf, cells, c)
	return buf[:len(cells)]
}

func (c *cellSet) numbers(ctx context.Context, p *plan) ([][]uint32, error) {
	cells, err := c.list(ctx, p)
	return [][]uint32{cells}, err
}

// list returns the cells in ascending order.
func (c *cellSet) list(ctx context.Context, p *plan) ([]uint32, error) {
	if err := memory.Reserve(ctx, 4*int64(c.len)); err != nil {
		return nil, err
	}
	cells := p.makeNumbers(c.len)
	const wordsAtOnce = chunkItems / 16
	return cells, inChunks(ctx, len(c.bits), wordsAtOnce, p.workers(), func(from, to int) {
		at := c.before[from]
		for i, word := range c.bits[from:to] {
			first := uint32(from+i) * 64
			for ; word != 0; word &= word - 1 {
				cells[at] = first + uint32(bits.TrailingZeros64(word))
				at++
			}
		}
	})
}
