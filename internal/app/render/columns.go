package render

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/olap"
)

// WithShortNames returns a drill-through with its columns named for people: [Geo].[City]
// becomes City, or Geo City where another column would have the same name.
func WithShortNames(table *olap.Table) *olap.Table {
	table = &olap.Table{Columns: slices.Clone(table.Columns), Rows: table.Rows}
	parts := make([][]string, len(table.Columns))
	uses := map[string]int{}
	for i, column := range table.Columns {
		for token := range lex.Tokens(column.Name) {
			if token.Kind == lex.Bracketed && !token.Unclosed {
				parts[i] = append(parts[i], lex.Unquote(token.Text))
			} else if token.Text != "." && token.Text != "" {
				parts[i] = nil
				break
			}
		}
		if parts[i] == nil {
			parts[i] = []string{column.Name}
		}
		uses[parts[i][len(parts[i])-1]]++
	}
	for i, names := range parts {
		if last := names[len(names)-1]; uses[last] == 1 {
			names = []string{last}
		}
		table.Columns[i].Name = strings.Join(names, " ")
	}
	return table
}

// Styles returns, for each column of a table, a style that gives all its
// decimals the same number of places, so that their points line up; or nil.
func Styles(ctx context.Context, table *olap.Table) []*olap.Style {
	styles := make([]*olap.Style, len(table.Columns))
	for c, column := range table.Columns {
		places := 0
		for i := 0; column.Type == olap.Decimal && i < len(table.Rows) && ctx.Err() == nil; i++ {
			places = max(places, fraction(table.Rows[i][c]))
		}
		if places == 0 {
			continue
		}
		zeros := "." + strings.Repeat("0", places)
		styles[c] = &olap.Style{FormatString: "0" + zeros, Format: func(v olap.Value) string {
			switch digits := fraction(v); {
			case v.Type() != olap.Decimal && v.Type() != olap.Integer:
				return v.String()
			case digits > 0:
				return v.String() + zeros[1+min(digits, places):] // places falls short if ctx has ended
			}
			return v.String() + zeros
		}}
	}
	return styles
}

// fraction returns how many digits follow the point in a value's text.
func fraction(v olap.Value) int {
	if v.Type() != olap.Decimal {
		_, digits, _ := strings.Cut(v.String(), ".")
		return len(digits)
	}
	unscaled, scale := v.Decimal()
	for ; scale > 0 && unscaled%10 == 0; scale-- {
		unscaled /= 10
	}
	return int(scale)
}
