package export

import (
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// numberFormat translates a cell's format string for Excel, or returns "".
func numberFormat(style *olap.Style) string {
	if style == nil {
		return ""
	}
	switch strings.ToLower(style.FormatString) {
	case "standard":
		return "#,##0.00"
	case "fixed":
		return "0.00"
	case "percent":
		return "0.00%"
	case "scientific":
		return "0.00E+00"
	case "currency":
		return currencyFormat(style)
	}
	if !strings.ContainsAny(style.FormatString, "0#") {
		return ""
	}
	return quoteLiterals(style.FormatString)
}

// currencyFormat borrows the symbol, its side and the decimals from how the cell's language shows 1.
func currencyFormat(style *olap.Style) string {
	sample := olap.Cell{Value: olap.IntValue(1), Style: style}.Formatted()
	before, after, _ := strings.Cut(sample, "1")
	number := "#,##0"
	if len(after) >= 3 && after[1:3] == "00" {
		number = "#,##0.00"
		after = after[3:]
	}
	return quoteLiterals(before) + number + quoteLiterals(after)
}

// quoteLiterals escapes what MDX shows as it stands but Excel would take for a
// code, and drops the fourth section, which is for empty cells here and text there.
func quoteLiterals(format string) string {
	var out strings.Builder
	quoted := false
	escaped := false
	sections := 1
	for i, r := range format {
		exponent := (r == 'E' || r == 'e') && strings.IndexAny(format[i+1:], "+-") == 0
		switch {
		case escaped:
			escaped = false
		case r == '"':
			quoted = !quoted
		case quoted, exponent:
		case r == '\\':
			escaped = true
		case r == ';':
			if sections++; sections > 3 {
				return out.String()
			}
		case !strings.ContainsRune("0#.,%$+-() ", r):
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	if quoted || escaped {
		return ""
	}
	return out.String()
}
