package rowset

import (
	"context"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/olap"
)

// Rows is one or more columns of equal length.
type Rows []*Column

// New returns no rows of the given kinds.
func New(kinds []Kind) Rows {
	rows := make(Rows, len(kinds))
	for i, kind := range kinds {
		rows[i] = &Column{Kind: kind}
	}
	return rows
}

// Len returns the number of rows.
func (r Rows) Len() int {
	if len(r) == 0 {
		return 0
	}
	return r[0].Len()
}

// Bytes returns the memory that r takes.
func (r Rows) Bytes() (n int64) {
	for _, c := range r {
		n += c.Bytes()
	}
	return n
}

// Kinds returns the kind of each column.
func (r Rows) Kinds() []Kind {
	kinds := make([]Kind, len(r))
	for i, c := range r {
		kinds[i] = c.Kind
	}
	return kinds
}

// Add appends a row of a table of the same kinds.
func (r Rows) Add(from Rows, row int) {
	for i, c := range r {
		c.Add(from[i], row)
	}
}

// Take returns the given rows, in the given order. [olap.None] gives nulls.
func (r Rows) Take(rows []uint32) Rows {
	taken := make(Rows, len(r))
	for i, c := range r {
		taken[i] = c.Take(rows)
	}
	return taken
}

// As returns r in kinds that are at least as wide.
func (r Rows) As(ctx context.Context, kinds []Kind) (wide Rows, err error) {
	wide = make(Rows, len(r))
	for i, c := range r {
		if wide[i], err = c.As(ctx, kinds[i]); err != nil {
			return nil, err
		}
	}
	return wide, nil
}

// Widest returns, column by column, the kinds that hold both a's and b's values.
func Widest(a, b []Kind) []Kind {
	kinds := make([]Kind, len(a))
	for i := range a {
		kinds[i] = a[i].Widest(b[i])
	}
	return kinds
}

// HasNull reports whether any value of a row is missing.
func (r Rows) HasNull(row int) bool {
	for _, c := range r {
		if c.IsNull(row) {
			return true
		}
	}
	return false
}

// Compare orders two rows by their columns in turn: see [Column.Compare].
func (r Rows) Compare(a, b int) int {
	for _, c := range r {
		if order := c.Compare(a, b); order != 0 {
			return order
		}
	}
	return 0
}

// Describe writes a row for a message.
func (r Rows) Describe(row int) string {
	parts := make([]string, len(r))
	for i, c := range r {
		parts[i] = c.Value(row).String()
		switch {
		case c.IsNull(row):
			parts[i] = "null"
		case c.Type == olap.Text:
			parts[i] = `"` + parts[i] + `"`
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Hash returns a hash of a row's values.
func (r Rows) Hash(row int) (hash uint64) {
	for _, c := range r {
		hash = c.Mix(hash, row)
	}
	return vector.Mix(hash, 0)
}

// Mix folds a row's value into a hash.
func (c *Column) Mix(hash uint64, row int) uint64 {
	switch {
	case c.IsNull(row):
		return vector.Mix(hash, vector.NullHash)
	case c.Type == olap.Text:
		return vector.Mix(hash, xxhash.Sum64(c.Text(row)))
	}
	return vector.Mix(hash, uint64(c.Ints[row]))
}

func (r Rows) equal(row int, other Rows, otherRow int) bool {
	for i, c := range r {
		if !c.equal(row, other[i], otherRow) {
			return false
		}
	}
	return true
}
