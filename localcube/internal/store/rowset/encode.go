package rowset

import (
	"encoding/binary"

	"github.com/pivotkit/pivotkit/localcube/internal/store/packed"
	"github.com/pivotkit/pivotkit/olap"
)

// Encode returns the rows between two places as the blob that [Decode] reads.
func (c *Column) Encode(from, to int) []byte {
	var nulls []uint32
	for row := from; c.Nulls != nil && row < to; row++ {
		if c.Nulls[row] {
			nulls = append(nulls, uint32(row-from))
		}
	}
	data := packed.AppendSet(binary.AppendUvarint(nil, uint64(to-from)), olap.SetOf(nulls...))
	if c.Type != olap.Text {
		var last int64
		for _, n := range c.Ints[from:to] {
			data = binary.AppendVarint(data, n-last)
			last = n
		}
		return packed.Squeeze(data)
	}
	text := 0
	for row := from; row < to; row++ {
		data = binary.AppendUvarint(data, uint64(len(c.Text(row))))
		text += len(c.Text(row))
	}
	return packed.Squeeze(append(data, c.texts.Bytes[c.texts.Ends[to-1]-text:c.texts.Ends[to-1]]...))
}

// Decode reads what [Column.Encode] wrote of a column of some kind.
func Decode(blob []byte, kind Kind) (*Column, error) {
	in := packed.Unsqueeze(blob)
	c := &Column{Kind: kind}
	n := in.Count()
	for row := range in.Set(uint32(n)).All() {
		if c.Nulls == nil {
			c.Nulls = make([]bool, n)
		}
		c.Nulls[row] = true
	}
	c.decodeValues(in, n)
	if in.Err() != nil {
		return nil, in.Err()
	}
	return c, nil
}

func (c *Column) decodeValues(in *packed.Reader, n int) {
	if c.Type != olap.Text {
		c.Ints = make([]int64, n)
		var last int64
		for row := range n {
			last += in.Int()
			c.Ints[row] = last
		}
		return
	}
	c.texts.Ends = make([]int, n)
	end := 0
	for row := range n {
		end += in.Count()
		c.texts.Ends[row] = end
	}
	c.texts.Bytes = in.Bytes(end)
}
