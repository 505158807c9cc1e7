package staging

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// Pick returns the wanted ones of a table's columns.
func Pick[R ~[]C, C *rowset.Column | *spill.Column](rows R, columns, wanted []resolve.Column) R {
	picked := make(R, len(wanted))
	for i, c := range wanted {
		picked[i] = rows[IndexOfColumn(columns, c)]
	}
	return picked
}

// IndexOfColumn is [slices.Index] for a column, which it finds by its name alone if it is declared with another type.
func IndexOfColumn(columns []resolve.Column, c resolve.Column) int {
	if i := slices.Index(columns, c); i >= 0 {
		return i
	}
	return slices.IndexFunc(columns, func(other resolve.Column) bool { return strings.EqualFold(other.Name, c.Name) })
}

// Concat returns the rows of a and then those of b, in kinds that hold both.
func Concat(ctx context.Context, a, b rowset.Rows) (rowset.Rows, error) {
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
