package input

import (
	"fmt"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/olap"
)

// Batch is some rows, column by column. It and all that it holds are valid
// until the function that received it returns; that function may overwrite
// the values.
type Batch struct {
	// Index counts the batches of a read from 0, in the source's order and with
	// no gaps. A batch may have no rows.
	Index   int
	Rows    int
	Vectors []Vector // one for each field
	// Bad lists the values that could not be read, by ascending row. They are
	// null in the vectors. The receiver stops, or rejects those rows.
	Bad []BadValue
	// From is the file, sheet or table that all of these rows come from.
	From string
	// Bytes is this batch's share of [Rows.Size].
	Bytes int64

	chunk *chunk
	kept  []uint32 // the chunk's row for each of these; nil if none was left out
}

// BadValue is a value that is not of its field's kind, or a row of the wrong shape.
type BadValue struct {
	Row      int
	WholeRow bool  // the fault is in no field that was asked for
	Vector   int   // the index of its field, unless WholeRow
	Cause    error // names the column, the value and the cause, but not the place
}

// Line returns the number of a row's line in its file, or of the row in its table.
func (b *Batch) Line(row int) int64 {
	return b.chunk.line(b.chunkRow(row))
}

func (b *Batch) chunkRow(row int) int {
	if b.kept != nil {
		return int(b.kept[row])
	}
	return row
}

// Place says where a row is: "sales.csv, line 12" or "table sales, row 11".
func (b *Batch) Place(row int) string {
	return fmt.Sprintf("%s, %s %d", b.From, b.chunk.unit, b.Line(row))
}

// Err returns the first bad value as an error with its place, or nil.
func (b *Batch) Err() error {
	if len(b.Bad) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", b.Place(b.Bad[0].Row), b.Bad[0].Cause)
}

// Record returns a row as the source spelled it, under [Rows.Header], for a
// rejects file.
func (b *Batch) Record(row int) []string { return b.chunk.record(b.chunkRow(row)) }

// Vector is one field of a batch. A null is 0 or "".
type Vector struct {
	Type  olap.Type
	Scale uint8
	vector.Numbers

	texts vector.Texts
}

// Text returns a row of a Text vector, which is valid UTF-8, without copying.
func (v *Vector) Text(row int) []byte { return v.texts.At(row) }

// Value returns a row of a vector of any type.
func (v *Vector) Value(row int) olap.Value {
	switch {
	case v.IsNull(row):
		return olap.Value{}
	case v.Type == olap.Text:
		return olap.TextValue(string(v.Text(row)))
	case v.Type == olap.Float:
		return olap.FloatValue(v.Floats[row])
	}
	return vector.Value(v.Type, v.Scale, v.Ints[row])
}

// keep drops all but some rows, which ascend.
func (v *Vector) keep(rows []uint32) {
	if v.Type == olap.Text {
		kept := vector.Texts{Bytes: make([]byte, 0, len(v.texts.Bytes)), Ends: make([]int, 0, len(rows))}
		for _, row := range rows {
			kept.Add(v.Text(int(row)))
		}
		v.texts = kept
	}
	v.Gather(&v.Numbers, rows)
	v.Nulls = vector.NilIfNone(v.Nulls)
}
