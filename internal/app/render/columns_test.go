package render

import (
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/olap"
)

func TestShortNames(t *testing.T) {
	table := &olap.Table{
		Columns: []olap.Column{{Name: "[Store].[City]"}, {Name: "[Buyer].[City]"}, {Name: "[Date].[Day [x]]]"}, {Name: "Cost [net]"}},
	}
	table = WithShortNames(table)
	if want := []olap.Column{{Name: "Store City"}, {Name: "Buyer City"}, {Name: "Day [x]"},
		{Name: "Cost [net]"}}; !slices.Equal(table.Columns, want) {
		t.Errorf("got %v", table.Columns)
	}
}

// Styles that a cancel cuts short have seen only the first rows.
func TestAStyleKeepsDigitsThatItHasNotSeen(t *testing.T) {
	table := &olap.Table{Columns: []olap.Column{{Type: olap.Decimal}}, Rows: [][]olap.Value{{olap.DecimalValue(15, 1)}}}
	if got := Styles(t.Context(), table)[0].Format(olap.DecimalValue(1234, 3)); got != "1.234" {
		t.Errorf("got %s", got)
	}
}
