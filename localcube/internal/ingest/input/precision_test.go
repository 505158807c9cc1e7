package input_test

import (
	"context"
	"fmt"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
)

func TestSQLOverFilesIsExactOrRefused(t *testing.T) {
	s := inputtest.Open(t, inputtest.Folder(t,
		"t.csv", "id,price,cost,rate,code\n1,0.10,0.20,0.125,1.5x\n2,1000.01,1000.00,0.5,x\n",
		"part.csv", "share,end\n0.125,3\n",
		"big.csv", "a,b,n\n9999999999999.99,9999999999999.98,4000000000\n9999999999999.97,0.01,1\n"), input.Config{})
	const refused = "error: SQL over files keeps 15 digits"
	for query, want := range map[string]string{
		"SELECT SUM(a) AS v FROM big":                                                   refused,
		"SELECT SUM(a), COUNT(*) / 2 FROM big":                                          refused,
		"SELECT n * n AS v FROM big":                                                    refused,
		"SELECT x + x FROM (SELECT a x FROM big)":                                       refused,
		"SELECT a * n - b * n AS v FROM big WHERE n > 1":                                refused,
		"SELECT n FROM big WHERE n * n - n * n = 0":                                     refused,
		"SELECT (SELECT SUM(a) FROM big) - 9999999999999.99 - 9999999999999 AS v":       refused,
		"SELECT (a * 2 + b) / a > 2 AS v FROM big":                                      "1\n1",
		"SELECT ROUND(a * 2 + b, 1) AS v FROM big WHERE n = 1":                          "20000000000000",
		"SELECT price * id - cost FROM t":                                               "-0.1\n1000.02",
		"SELECT NULLIF(price, 0.1) * id - cost IS NULL AS v FROM t":                     "1\n0",
		"SELECT ROUND(price * 26.75, 2), ROUND(-price * 10.05, 2) AS v FROM t LIMIT 1":  "2.68|-1.01",
		"SELECT ROUND((price + 1.05) * 10) AS v, ROUND(price * 1.5, id) FROM t LIMIT 1": "12|0.2",
		"SELECT a - b AS v FROM big":                                                    "0.01\n9999999999999.96",
		"SELECT a - b FROM big":                                                         "0.01\n9999999999999.96",
		"SELECT n * 1e0 * n AS v FROM big":                                              "16000000000000000000\n1",
		"SELECT price - cost AS v, price / 4 AS w FROM t":                               "-0.1|0.025\n0.01|250.0025",
		"SELECT id FROM t WHERE price + cost = 0.3":                                     "1",
		"SELECT id FROM t WHERE 0.01 <= (t.price - t.cost)":                             "2",
		"SELECT id FROM t WHERE 0.3 BETWEEN price + cost AND price + cost":              "1",
		"SELECT id FROM t WHERE price + cost IN (0.3, price - 1)":                       "1",
		"SELECT id FROM t WHERE (price + cost, id) = (price + cost, 2)":                 "2",
		"SELECT CAST((price - cost) * 100 AS INTEGER) AS cents FROM t":                  "-10\n1",
		"SELECT fee * rate AS v FROM (SELECT price * rate AS fee, rate FROM t)":         "0.0015625\n250.0025",
		"WITH u(price) AS (SELECT rate FROM t) SELECT price + 1 AS v FROM u LIMIT 1":    "1.125",
		"SELECT price + 1 AS v FROM (SELECT price FROM t UNION ALL SELECT rate FROM t)": "1.1\n1001.01\n1.125\n1.5",
		"SELECT price AS v FROM t UNION ALL SELECT price * rate FROM t":                 "0.1\n1000.01\n0.0125\n500.005",
		"SELECT SUBSTR(code, 1, 3) + id AS v FROM t":                                    "2.5\n2",
		"SELECT CASE WHEN id = 1 THEN 'free' ELSE price - cost END AS v FROM t":         "free\n0.01",
		"SELECT * FROM (SELECT rate FROM t) UNION ALL SELECT id + 0.5 FROM t":           "0.125\n0.5\n1.5\n2.5",
		"SELECT * FROM part UNION ALL SELECT 1 + 0.5, 2":                                "0.125|3\n1.5|2",
		"SELECT CASE WHEN end - share > 1 THEN (end - share) * 0.1 END AS v FROM part":  "0.2875",
		"SELECT price * rate 'cost' FROM t WHERE cost > 0":                              "0.0125\n500.005",
		"SELECT SUM(price) OVER (ORDER BY id) AS v FROM t":                              "0.1\n1000.11",
	} {
		got := inputtest.Dump(t.Context(), s, input.Query{Table: input.Table{SQL: query}})
		if !strings.HasPrefix(got, "error") {
			_, got, _ = strings.Cut(got, "\n")
		}
		t.Run(query, func(t *testing.T) { inputtest.Expect(t, got, want) })
	}
	big := input.Table{Name: "big"}
	small := input.Table{Name: "t"}
	inputtest.Expect(t, inputtest.Dump(t.Context(), s, input.Query{Table: big, Fields: []input.Field{{SQL: "a + b"}}}), refused)
	inputtest.Expect(t, inputtest.Dump(t.Context(), s,
		input.Query{Table: small, Fields: []input.Field{{Column: "id"}}, Where: "price + cost <= 0.3"}), "id:integer\n1")
}

// TestRandomSumsAndProducts compares SQL over a file with exact arithmetic.
func TestRandomSumsAndProducts(t *testing.T) {
	values := map[string]string{"a": "1000.01", "b": "0.1", "c": "-2.675", "n": "7", "0.3": "0.3", "1000": "1000"}
	names := []string{"a", "b", "c", "n", "0.3", "1000"}
	s := inputtest.Open(t, inputtest.Folder(t, "t.csv", "a,b,c,n\n1000.01,0.1,-2.675,7\n"), input.Config{})
	random := rand.New(rand.NewPCG(1, 0))
	var expression func(depth int) (string, *big.Rat)
	expression = func(depth int) (string, *big.Rat) {
		if depth == 0 {
			name := names[random.IntN(len(names))]
			value, _ := new(big.Rat).SetString(values[name])
			return name, value
		}
		left, x := expression(depth - 1)
		right, y := expression(random.IntN(depth))
		switch random.IntN(5) {
		case 0:
			return left + " + " + right, x.Add(x, y)
		case 1:
			return left + " - (" + right + ")", x.Sub(x, y)
		case 2:
			return "ABS(" + left + ") * n", x.Mul(x.Abs(x), big.NewRat(7, 1))
		case 3:
			return "(" + left + ") * b", x.Mul(x, big.NewRat(1, 10))
		}
		return "CASE WHEN a / n > 1 THEN COALESCE(" + left + ", 0) ELSE " + right + " END", x
	}
	for range 100 {
		sql, value := expression(3)
		want := strings.TrimSuffix(strings.TrimRight(value.FloatString(12), "0"), ".")
		query := input.Query{Fields: []input.Field{{SQL: sql}}, Where: fmt.Sprintf("%s = %s", sql, want)}
		if got := inputtest.Dump(t.Context(), s, query); !strings.HasSuffix(got, "\n"+want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// FuzzEstimate holds that rounding leaves valid SQL valid, and that no text makes it fail otherwise.
func FuzzEstimate(f *testing.F) {
	f.Add("SELECT a + b c, (a * b) AS d FROM t WHERE a - b BETWEEN 1 AND 2 OR NOT a + 1 IN (b, 2) ORDER BY a + b DESC")
	f.Add("SELECT t.*, CASE a + b WHEN 1 THEN - a END, SUM(DISTINCT a) FILTER (WHERE a + b > 0) s FROM t GROUP BY 1")
	f.Fuzz(func(t *testing.T, query string) {
		s := inputtest.Open(t, inputtest.Folder(t, "t.csv", "a,b\n1.5,0.25\n"), input.Config{})
		whole := inputtest.Open(t, inputtest.Folder(t, "t.csv", "a,b\n1,2\n"), input.Config{}) // for which little is rounded
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		got := inputtest.Dump(ctx, s, input.Query{Table: input.Table{SQL: query}})
		broken := strings.Contains(got, "syntax error") || strings.Contains(got, "row value misused") ||
			strings.Contains(got, "function ROUND")
		if broken && !strings.HasPrefix(inputtest.Dump(ctx, whole, input.Query{Table: input.Table{SQL: query}}), "error") {
			t.Error(got)
		}
	})
}
