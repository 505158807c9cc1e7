package process

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// viewOf makes a column show a vector of its kind, which it may share memory with.
func viewOf(c *rowset.Column, v *input.Vector, rows int) {
	switch c.Type {
	case olap.Text:
		c.Reset(c.Kind)
		for row := range rows {
			c.AddText(v.Text(row))
		}
	case olap.Float:
		c.Reset(c.Kind)
		for _, f := range v.Floats[:rows] {
			c.AddFloat(f)
		}
	default:
		c.Ints = v.Ints[:rows]
	}
	c.Nulls = nil
	if v.Nulls != nil {
		c.Nulls = v.Nulls[:rows]
	}
}

// match leads some probes to some keys: see [rowset.Rows.Join].
func match(ctx context.Context, keys spill.Rows, probes rowset.Rows) (*rowset.Join, error) {
	loaded, err := keys.Load(ctx)
	if err != nil {
		return nil, err
	}
	return loaded.Join(ctx, probes)
}

// unmatched lists the probes for which nothing was found.
func unmatched(found []uint32) (probes []uint32) {
	for probe, row := range found {
		if row == olap.None {
			probes = append(probes, uint32(probe))
		}
	}
	return probes
}

// concat returns the rows of a and then those of b.
func concat(ctx context.Context, a, b rowset.Rows) (rowset.Rows, error) {
	kinds := rowset.Widest(a.Kinds(), b.Kinds())
	all := rowset.New(kinds)
	for _, rows := range []rowset.Rows{a, b} {
		wide, err := rows.As(ctx, kinds)
		if err != nil {
			return nil, err
		}
		for i, c := range all {
			c.Append(wide[i])
		}
	}
	return all, nil
}

// pick returns the wanted ones of a table's columns.
func pick[R ~[]C, C *rowset.Column | *spill.Column](rows R, columns, wanted []resolve.Column) R {
	return mapped(wanted, func(c resolve.Column) C { return rows[indexOfColumn(columns, c)] })
}

// indexOfColumn finds a column, by its name alone if it is declared with another type.
func indexOfColumn(columns []resolve.Column, c resolve.Column) int {
	if i := slices.Index(columns, c); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(other resolve.Column) bool { return strings.EqualFold(other.Name, c.Name) })
}

func spellRow(rows rowset.Rows, row int) []string {
	return mapped(rows, func(c *rowset.Column) string { return c.Value(row).String() })
}

func namesOf(columns []resolve.Column) []string {
	return mapped(columns, func(c resolve.Column) string { return c.Name })
}

// spellKey writes a key for a message: `product_id 7`.
func spellKey(columns []resolve.Column, keys rowset.Rows, row int) string {
	return spellColumns(columns) + " " + keys.Describe(row)
}

func spellColumns(columns []resolve.Column) string {
	if len(columns) == 1 {
		return columns[0].Name
	}
	return "(" + strings.Join(namesOf(columns), ", ") + ")"
}

func mapped[T, U any](from []T, f func(T) U) []U {
	to := make([]U, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}
