package spool

import (
	"context"
	"encoding/binary"
	"math"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// rowMark starts each row, so that a row may have no columns.
const rowMark = 0

// appendValue writes a value as its type, and then its text with its length, or its scale and bits.
func appendValue(block []byte, v olap.Value) []byte {
	block = append(block, byte(v.Type()))
	var bits int64
	var scale uint8
	switch v.Type() {
	case olap.Empty:
		return block
	case olap.Text:
		text := v.String()
		return append(binary.AppendUvarint(block, uint64(len(text))), text...)
	case olap.Float:
		bits = int64(math.Float64bits(v.Float()))
	case olap.Date:
		bits = v.Time().UnixMicro()
	case olap.Boolean:
		if v.Bool() {
			bits = 1
		}
	default:
		bits, scale = v.Decimal()
	}
	return binary.AppendVarint(append(block, scale), bits)
}

// Reader is one pass over a spool.
type Reader struct {
	spool  *Spool
	blocks int // that have been read
	data   []byte
	text   string // the same, for texts to share
	at     int
}

// Reader starts a pass.
func (s *Spool) Reader() *Reader { return &Reader{spool: s} }

// Next waits for a row, and reports whether there is one. If so, the caller calls [Reader.Scan].
func (r *Reader) Next(ctx context.Context) (bool, error) {
	if r.at == len(r.data) {
		data, err := r.spool.block(ctx, r.blocks)
		if data == nil || err != nil {
			return false, err
		}
		*r = Reader{spool: r.spool, blocks: r.blocks + 1, data: data, text: string(data)}
	}
	r.at++ // past rowMark
	return true, nil
}

// Scan fills in a row, which is as long as those that were added.
func (r *Reader) Scan(row []olap.Value) {
	for i := range row {
		row[i] = r.value()
	}
}

func (r *Reader) value() olap.Value {
	kind := olap.Type(r.data[r.at])
	r.at++
	switch kind {
	case olap.Empty:
		return olap.Value{}
	case olap.Text:
		length, n := binary.Uvarint(r.data[r.at:])
		start := r.at + n
		r.at = start + int(length)
		return olap.TextValue(r.text[start:r.at])
	default:
		format := typing.Format{Type: kind, Scale: r.data[r.at]}
		bits, n := binary.Varint(r.data[r.at+1:])
		r.at += 1 + n
		return format.Value(bits)
	}
}
