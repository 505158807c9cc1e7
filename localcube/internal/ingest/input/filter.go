package input

import (
	"cmp"
	"math/big"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// compare orders two values that are not empty, of one type or both numbers.
func compare(a, b olap.Value) int {
	switch {
	case a.Type() == olap.Date:
		return a.Time().Compare(b.Time())
	case !a.IsNumber():
		return strings.Compare(a.String(), b.String())
	case a.Type() == olap.Float || b.Type() == olap.Float:
		return cmp.Compare(a.Float(), b.Float())
	}
	x, xScale := a.Decimal()
	y, yScale := b.Decimal()
	if xScale == yScale {
		return cmp.Compare(x, y)
	}
	return new(big.Int).Mul(big.NewInt(x), big.NewInt(powers[yScale])).Cmp(new(big.Int).Mul(big.NewInt(y), big.NewInt(powers[xScale])))
}

// narrow clears keep for the rows of a vector that fail a test.
func (t *test) narrow(v *Vector, keep []bool) {
	admits := [...][3]bool{ // by the sign of the comparison
		Equal: {false, true, false}, Less: {true, false, false}, AtMost: {true, true, false},
		Greater: {false, false, true}, AtLeast: {false, true, true}, IsNull: {},
	}[t.op]
	limit, scale := t.value.Decimal()
	if v.Type == olap.Date {
		limit = t.value.Time().UnixMicro()
	}
	direct := v.Type == olap.Date || v.Type == t.value.Type() && v.Scale == scale && (v.Type == olap.Integer || v.Type == olap.Decimal)
	for row := range keep {
		switch {
		case !keep[row]:
		case v.IsNull(row) || t.op == IsNull || t.value.IsEmpty():
			keep[row] = v.IsNull(row) && t.op == IsNull
		case direct:
			keep[row] = admits[1+cmp.Compare(v.Ints[row], limit)]
		default:
			keep[row] = admits[1+compare(v.Value(row), t.value)]
		}
	}
}

// filter drops the rows that fail a test or lie past the limit. A row that a
// test cannot be applied to stays, so that its bad value is reported.
func (d *decoder) filter(b *Batch) {
	room := b.Rows
	if limit := d.plan.query.Limit; limit > 0 {
		room = int(min(int64(room), limit-d.delivered))
	}
	if len(d.plan.tests) == 0 && room == b.Rows {
		return
	}
	keep := slices.Repeat([]bool{true}, b.Rows)
	for _, t := range d.plan.tests {
		t.narrow(&b.Vectors[t.output], keep)
	}
	for _, bad := range b.Bad {
		keep[bad.Row] = keep[bad.Row] || bad.WholeRow
	}
	kept := make([]uint32, 0, room)
	for row := 0; row < b.Rows && len(kept) < room; row++ {
		if keep[row] {
			kept = append(kept, uint32(row))
		}
	}
	b.keep(kept, d.plan.fields)
}

// keep moves some rows to the front of the first vectors.
func (b *Batch) keep(rows []uint32, vectors int) {
	for i := range vectors {
		b.Vectors[i].keep(rows)
	}
	bad := b.Bad[:0]
	for _, value := range b.Bad {
		if row, ok := slices.BinarySearch(rows, uint32(value.Row)); ok {
			value.Row = row
			bad = append(bad, value)
		}
	}
	b.Rows = len(rows)
	b.Bad = bad
	b.kept = rows
}
