package fetch

import (
	"time"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/olap"
)

// ValueAt reads one entry of a measure's column.
func ValueAt(m *olap.Measure, column *olap.Values, row int) scalar.Value {
	var v scalar.Value
	switch {
	case column.IsEmpty(row):
		return scalar.Empty()
	case column.Texts != nil:
		return scalar.Text(column.Texts[row])
	case column.Floats != nil:
		v = scalar.Float(column.Floats[row])
	case m.Type == olap.Decimal:
		v = scalar.Decimal(column.Ints[row], m.Scale)
	case m.Type == olap.Date:
		return scalar.Date(time.UnixMicro(column.Ints[row]))
	default:
		v = scalar.Int(column.Ints[row])
	}
	switch {
	case column.Counts == nil:
		return v
	case column.Counts[row] == 0:
		return scalar.Empty()
	}
	return scalar.Divide(v, scalar.Int(column.Counts[row]))
}
