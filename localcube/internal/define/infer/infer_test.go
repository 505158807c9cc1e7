package infer_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
)

// outline spells out the inferred cubes, a line for each dimension and one for the measures.
func outline(t *testing.T, files ...string) string {
	t.Helper()
	def, err := localcube.Infer(t.Context(), inputtest.Folder(t, files...), localcube.InferOptions{})
	inputtest.Must(t, err)
	_, err = localcube.ParseDefinition("inferred.yaml", localcube.FormatDefinition(def))
	inputtest.Must(t, err)
	var lines []string
	for _, cube := range def.Cubes {
		for _, d := range cube.Dimensions {
			var columns []string
			for _, l := range d.Levels {
				columns = append(columns, l.Column)
			}
			lines = append(lines, fmt.Sprintf("%s of %s %v", d.Name, cmp.Or(d.Date, d.From, "facts"), columns))
		}
		var measures []string
		for _, m := range cube.Measures {
			for how, column := range map[string]string{"sum": m.Sum, "avg": m.Avg, "count": m.Count, "distinct": m.DistinctCount} {
				if column != "" {
					measures = append(measures, how+" "+column)
				}
			}
		}
		lines = append(lines, cube.Name+": "+strings.Join(measures, ", "))
	}
	return strings.Join(append(lines, def.Warnings...), "\n")
}

func table(header string, rows int, row func(i int) string) string {
	lines := []string{header}
	for i := range rows {
		lines = append(lines, row(i))
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestEachColumnFindsItsUse(t *testing.T) {
	sales := table("id,Sold,Ship Date,country,city,zip,customer_id,qty,amount,unit price,empty", 60, func(i int) string {
		return fmt.Sprintf("%d,2024-01-%02d,202402%02d,C%d,T%d,0%d,%d,%d,%d.50,%d.25,",
			i+1, 1+i%28, 1+i%27, i%2, i%4, 100+i%8, i%7, i%5, i, i%9)
	})
	inputtest.Expect(t, outline(t, "sales.csv", sales), `Sold of Sold []
Ship Date of Ship Date []
Geography of facts [country city zip]
Customer ID of facts [customer_id]
Sales: sum qty, sum amount, avg unit price, count *, distinct customer_id
column "empty" of sales is left out: it is empty
column "id" of sales is left out: it only tells rows apart`)
}

func TestMatchingKeysMakeAStar(t *testing.T) {
	orders := table("product_id,amount", 40, func(i int) string { return fmt.Sprint(i%12, ",", i*i%17) })
	products := table("product_id,category,name", 12, func(i int) string { return fmt.Sprint(i, ",K", i%3, ",P", i) })
	inputtest.Expect(t, outline(t, "orders_2024.csv", orders, "orders_2025.csv", orders+"1,1\n", "products.csv", products),
		`Product of products [category product_id]
Orders: sum amount, count *
orders_2024, orders_2025 are read as one table`)
}

func TestAStrayWordLeavesAnAmountAMeasure(t *testing.T) {
	sales := table("shop,amount", 30, func(i int) string { return fmt.Sprint("S", i%3, ",", i*i%17) }) + "S1,ten\n"
	inputtest.Expect(t, outline(t, "sales.csv", sales), "Shop of facts [shop]\nSales: sum amount, count *")
}

func TestTotalsThatWouldMisleadAreNamed(t *testing.T) {
	bank := "day,sex,currency,amount,balance,fee\n2024-01-01,F,EUR,$1,7,1 CR\n2024-01-02,Total,USD,€2,9,2 DR\n2024-01-03,M,USD,$4,13,3 CR\n"
	inputtest.Expect(t, outline(t, "bank.csv", bank), `Day of day []
Sex of facts [sex]
Currency of facts [currency]
Fee of facts [fee]
Bank: sum amount, avg balance, count *
column "sex" of bank has the value "Total": if those rows add up others, they count twice (the setting is `+"`totals`"+`)
column "currency" of bank has several values: a total across them mixes currencies
column "fee" of bank is a dimension and no measure, since "1 CR" is not a number`)
}

func TestAnAmbiguousTableIsNotPassedOver(t *testing.T) {
	for sales, setting := range map[string]string{"k,n\na,1\nTotal,1\n": "totals",
		"day,n\n03/04/2025,1\n": "dateOrder", "L\xe4nge,n\n1,1\n": "encoding"} {
		dir := inputtest.Folder(t, "sales.csv", sales, "products.csv", "k,name\na,Tea\n", "empty.csv", "")
		if _, err := localcube.Infer(t.Context(), dir, localcube.InferOptions{}); err == nil || !strings.Contains(err.Error(), setting) {
			t.Errorf("got %v, want advice on %s", err, setting)
		}
	}
}
