package flatten_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pivotkit/pivotkit/internal/cube/flatten"
	. "github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
)

func lookUp(_ context.Context, query olap.MemberQuery) (found []*olap.Member, _ error) {
	names := strings.Split(strings.Trim(query.Of, "[]"), "].[")
	for i := range names {
		found = append(found, Member(strings.Join(names[:i+1], "/")))
	}
	return found, nil
}

func TestTable(t *testing.T) {
	rows := Axis("Geo", "Geo/FR/Paris", "Geo/US/Paris")
	rows.Properties = []string{"Size"}
	rows.Tuples[1][0].Properties = map[string]olap.Value{"Size": olap.IntValue(9)}
	result := Counting(Axis("Measures/A,Date/x", "Measures/B,Date/x"), rows, Axis("P/a", "P/b"))
	result.Cells[0].Value = olap.DecimalValue(15, 1)
	result.Cells[1].Value = olap.TextValue("n/a")

	table, err := flatten.Table(t.Context(), result, lookUp)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, column := range table.Columns {
		got = append(got, fmt.Sprint(column.Name, " ", column.Type))
	}
	for _, row := range table.Rows {
		got = append(got, fmt.Sprintf("%q", row))
	}
	want := []string{
		"[P].[Level 1].[MEMBER_CAPTION] text", "[Geo].[Level 1].[MEMBER_CAPTION] text", "[Geo].[Level 2].[MEMBER_CAPTION] text",
		"[Geo].[Level 2].[Size] integer", "[Measures].[A].[Date].[x] decimal", "[Measures].[B].[Date].[x] empty",
		`["a" "" "" "" "1.5" "n/a"]`, `["a" "FR" "Paris" "9" "3" "4"]`, `["a" "US" "Paris" "" "5" "6"]`,
		`["b" "" "" "" "7" "8"]`, `["b" "FR" "Paris" "9" "9" "10"]`, `["b" "US" "Paris" "" "11" "12"]`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestManyParentsAreFoundInTheirLevel(t *testing.T) {
	const cities = 300
	var shops []string
	var level []*olap.Member
	for i := range cities {
		city := fmt.Sprintf("Geo/Land %d/City %d", i%3, i)
		shops = append(shops, city+"/Shop")
		if i != 100 { // which has to be looked up by itself
			level = append(level, Member(city))
		}
	}
	result := Counting(Axis("Measures/A"), Axis(shops...))
	for failure, most := range map[error]int{nil: 5, olap.ErrLimit: cities + 1} {
		calls := 0
		table, err := flatten.Table(t.Context(), result, func(ctx context.Context, query olap.MemberQuery) ([]*olap.Member, error) {
			calls++
			switch {
			case query.Of != level[0].Level:
				return lookUp(ctx, query)
			case failure != nil:
				return nil, failure
			}
			return level, nil
		})
		if err != nil || calls > most {
			t.Fatalf("where listing gives %v: %d look-ups, and %v", failure, calls, err)
		}
		for i, row := range table.Rows {
			if got, want := fmt.Sprint(row), fmt.Sprintf("[Land %d City %d Shop %d]", i%3, i, i+1); got != want {
				t.Fatalf("got %s, want %s", got, want)
			}
		}
	}
}

func TestSizes(t *testing.T) {
	for want, result := range map[[2]int]*olap.Cellset{
		{1, 1}: Counting(),
		{1, 2}: Counting(Axis("M/a", "M/b")),
		{0, 1}: Counting(Axis("M/a"), Axis()),
		{2, 1}: Counting(Axis(), Axis("G/a", "G/b")),
		{0, 0}: {},
	} {
		table, err := flatten.Table(t.Context(), result, lookUp)
		if err != nil || [2]int{len(table.Rows), len(table.Columns)} != want {
			t.Errorf("want %v rows and columns, got %v, %v", want, table, err)
		}
	}
}

func TestFailedCellIsNotNull(t *testing.T) {
	result := Counting()
	result.Cells[0] = olap.Cell{Err: &olap.Error{Kind: olap.ErrEvaluation}}
	if _, err := flatten.Table(t.Context(), result, lookUp); !errors.Is(err, olap.ErrEvaluation) {
		t.Errorf("got %v", err)
	}
}
