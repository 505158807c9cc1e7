package column

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"sort"

	"github.com/pivotkit/pivotkit/olap"
)

// Column reads what [Encode] wrote. Whatever the bytes, no offset that it
// gives exceeds the span of its Stats, so offsets are safe as indexes.
type Column struct {
	Stats
	rows      int
	nulls     []byte
	runs      []byte
	low, high plane
}

// Pick is some rows of a column: Len of them from From on or, if Only is not
// nil, those that it lists by their distance from From, in ascending order. It may repeat a row.
type Pick struct {
	From, Len int
	Only      []uint32
}

// Count returns the number of rows picked.
func (p Pick) Count() int {
	if p.Only != nil {
		return len(p.Only)
	}
	return p.Len
}

func (p Pick) row(i int) int {
	if p.Only != nil {
		return p.From + int(p.Only[i])
	}
	return p.From + i
}

var errDamaged = fmt.Errorf("%w: a column does not fit its description", olap.ErrDamaged)

// Open checks that data fits its description. The column keeps data.
func Open(stats Stats, rows int, data []byte) (Column, error) {
	c := Column{Stats: stats, rows: rows}
	switch {
	case rows < 0 || rows > MaxRows || stats.Min > stats.Max || stats.Nulls < 0 || stats.Nulls > rows:
		return Column{}, errDamaged
	case len(data) == 0 && stats.Span() == 0 && (stats.Nulls == 0 || stats.Nulls == rows):
		return c, nil
	case len(data) == 0:
		return Column{}, errDamaged
	}
	layout := data[0]
	body := data[1:]
	if stats.Nulls > 0 {
		size := (rows + 7) / 8
		if len(body) < size || countBits(body[:size]) != stats.Nulls {
			return Column{}, errDamaged
		}
		c.nulls = body[:size]
		body = body[size:]
	}
	if layout == packed && c.openPlanes(body) || layout == runs && c.openRuns(body) {
		return c, nil
	}
	return Column{}, errDamaged
}

func countBits(bitmap []byte) int {
	n := 0
	for _, b := range bitmap {
		n += bits.OnesCount8(b)
	}
	return n
}

func (c *Column) openPlanes(body []byte) bool {
	low, high := planeWidths(c.Stats)
	split := planeBytes(c.rows, low)
	if len(body) != split+planeBytes(c.rows, high) {
		return false
	}
	c.low = plane{data: body[:split], width: low, most: uint32(min(c.Span(), math.MaxUint32))}
	c.high = plane{data: body[split:], width: high, most: uint32(c.Span() >> planeWidth)}
	return true
}

func (c *Column) openRuns(body []byte) bool {
	if len(body) == 0 || len(body)%runBytes != 0 || !c.Narrow() {
		return false
	}
	c.runs = body
	start := 0
	for i := range c.Runs() {
		end, offset := c.Run(i)
		if end <= start || uint64(offset) > c.Span() {
			return false
		}
		start = end
	}
	return start == c.rows
}

// Runs returns the number of runs, or 0 if the column is not kept as runs.
func (c *Column) Runs() int { return len(c.runs) / runBytes }

// Run returns the row after a run, and the offset of its rows.
func (c *Column) Run(i int) (end int, offset uint32) {
	run := c.runs[i*runBytes:][:runBytes]
	return int(binary.LittleEndian.Uint16(run)) + 1, binary.LittleEndian.Uint32(run[2:])
}

// Offsets returns each picked value less Min, in buf. The column is narrow.
func (c *Column) Offsets(buf []uint32, p Pick) []uint32 {
	buf = buf[:p.Count()]
	if c.runs == nil || len(buf) == 0 {
		return c.low.read(buf, p)
	}
	run := sort.Search(c.Runs(), func(i int) bool {
		end, _ := c.Run(i)
		return end > p.row(0)
	})
	for at := 0; at < len(buf); run++ {
		end, offset := c.Run(run)
		if p.Only != nil {
			for ; at < len(buf) && int(p.Only[at]) < end-p.From; at++ {
				buf[at] = offset
			}
			continue
		}
		end = min(end-p.From, p.Len)
		Fill(buf[at:end], offset)
		at = end
	}
	return buf
}

// Ints returns the picked values in buf, with neutral for each null. It uses
// scratch as [Column.Offsets] uses its buffer.
func (c *Column) Ints(buf []int64, scratch []uint32, p Pick, neutral int64) []int64 {
	buf = buf[:p.Count()]
	for i, offset := range c.Offsets(scratch, p) {
		buf[i] = c.Min + int64(offset)
	}
	if !c.Narrow() {
		for i, high := range c.high.read(scratch, p) {
			buf[i] = c.Min + int64(min(uint64(buf[i]-c.Min)|uint64(high)<<planeWidth, c.Span()))
		}
	}
	if c.Nulls > 0 {
		for i, present := range c.Present(scratch, p) {
			keep := -int64(present)
			buf[i] = buf[i]&keep | neutral&^keep
		}
	}
	return buf
}

// Present returns, in buf, 1 for each picked row that has a value and 0 for each null.
func (c *Column) Present(buf []uint32, p Pick) []uint32 {
	buf = buf[:p.Count()]
	switch {
	case c.Nulls == 0:
		Fill(buf, 1)
	case c.nulls == nil:
		clear(buf)
	default:
		for i := range buf {
			row := uint(p.row(i))
			buf[i] = uint32(^c.nulls[row/8] >> (row % 8) & 1)
		}
	}
	return buf
}

// Fill sets every element of s.
func Fill[T any](s []T, v T) {
	const seed = 16 // below this a loop beats a copy
	for i := range min(seed, len(s)) {
		s[i] = v
	}
	for done := seed; done < len(s); done *= 2 {
		copy(s[done:], s[:done])
	}
}
