package input

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqlexpr"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

var operandColumns = []source.Column{
	{Name: "n", Type: olap.Integer}, {Name: "big", Type: olap.Integer}, {Name: "yes", Type: olap.Boolean},
	{Name: "price", Type: olap.Decimal, Scale: 2}, {Name: "the rate", Type: olap.Decimal, Scale: 3}, {Name: "f", Type: olap.Float},
	{Name: "s", Type: olap.Text}, {Name: "day", Type: olap.Date},
}

type dice struct{ *rand.Rand }

func oneOf[T any](d dice, items ...T) T { return items[d.IntN(len(items))] }

// rows returns operands that are often at an edge: of 64 bits, of the 53 of a float, or half-way between two decimals.
func (d dice) rows(count int) *Batch {
	b := &Batch{Rows: count, chunk: &chunk{}}
	for _, c := range operandColumns {
		v := Vector{Type: c.Type, Scale: c.Scale}
		for range count {
			v.Nulls = append(v.Nulls, d.IntN(12) == 0)
			digits := d.Int64N(2*powers[d.IntN(13)]) * oneOf[int64](d, 1, 1, 5, -1)
			switch c.Name {
			case "n":
				v.Ints = append(v.Ints, d.Int64N(9)-2)
			case "big":
				edge := oneOf[int64](d, math.MinInt64, math.MaxInt64, 1<<53, -1<<53, 1<<32, 1<<31, 3037000500, 0)
				v.Ints = append(v.Ints, oneOf(d, digits, edge, edge+d.Int64N(5)-2))
			case "yes":
				v.Ints = append(v.Ints, d.Int64N(2))
			case "f":
				edge := oneOf(d, math.Copysign(0, -1), 1e308, 5e-324, 0.5, -2.5, 0.49999999999999994, 1<<53, 1<<63, 2.675)
				v.Floats = append(v.Floats, oneOf(d, edge, float64(digits), d.NormFloat64()*math.Pow10(d.IntN(24)-6)))
			case "s":
				v.texts.Add([]byte(oneOf(d, "", "a", "Oslo", " Ålesund é ", "it's", "12", "1.50", "3x", "a\x00b", "2024-01-15")))
			case "day":
				v.Ints = append(v.Ints, (19736+d.Int64N(3))*86400e6+oneOf[int64](d, 0, 0, 3600e6))
			default:
				v.Ints = append(v.Ints, oneOf(d, digits, digits%1000))
			}
		}
		b.Vectors = append(b.Vectors, v)
	}
	return b
}

// In these forms, # stands for an expression that is most likely a number, and $ for one that is most likely text.
// Few have parentheses, so that precedence is tested too.
var (
	numberForms = strings.Split(`# + #;# - #;# * #;# / #;# % #;(# + #);(# - #) * #;(# * #);(# / #);- #;+ #;-(#);# < #;# <= #;# > #;# >= #;`+
		`# = #;# == #;# <> #;# != #;(# AND #);# AND #;# OR #;(NOT #);# IS #;# IS NOT #;# IS NULL;# IS NOT NULL;`+
		`(# IN (#));(# IN (1, #, 2.5));`+
		`(# NOT IN (#, #));(# IN (1, 2, 3, 4, 0.5));# BETWEEN (#) AND #;# NOT BETWEEN (#) AND #;CASE WHEN # THEN # END;`+
		`CASE WHEN # THEN # WHEN # THEN # ELSE # END;CASE # WHEN # THEN # WHEN 1 THEN # ELSE # END;`+
		`iif(#, #, #);abs(#);ROUND(#);ROUND(#, 1);`+
		`ROUND(#, 2);ROUND(#, #);COALESCE(#, #, #);IFNULL(#, #);NULLIF(#, #);MIN(#, #);MAX(#, #, #);CAST(# AS INTEGER);CAST(# AS REAL);`+
		`LENGTH($);($ = $);($ < $);($ IN ('a', $));($ BETWEEN ($) AND $);CASE $ WHEN $ THEN # END`, ";")
	textForms = strings.Split(`$ || $;$ || #;UPPER($);lower($);TRIM($);SUBSTR($, #, #);substr($, 2, 3);CAST(# AS TEXT);`+
		`CASE WHEN # THEN $ ELSE $ END;COALESCE($, $);NULLIF($, $);MAX($, $)`, ";")
	numberLeaves = strings.Split(`n;n;N;t.n;big;yes;price;price;"the rate";[the rate];f;0;1;2;7;100;0.0;1.0;0.1;.5;2.675;1e0;1e-3;1.5E+3;`+
		`9223372036854775807;NULL;TRUE;false`, ";")
	textLeaves = strings.Split(`s;s;day;'';'a';'it''s';'12';'2024-01-15';NULL`, ";")
)

func (d dice) expression(isText bool, depth int) string {
	forms := numberForms
	leaves := numberLeaves
	if isText != (d.IntN(40) == 0) {
		forms = textForms
		leaves = textLeaves
	}
	if depth == 0 || d.IntN(6) == 0 {
		return oneOf(d, leaves...)
	}
	var sql strings.Builder
	for _, c := range oneOf(d, forms...) {
		if c == '#' || c == '$' {
			sql.WriteString(d.expression(c == '$', depth-1))
		} else {
			sql.WriteRune(c)
		}
	}
	return sql.String()
}

// compareWithSQLite returns the number of rows that sqlexpr decides. SQLite must give the same bits for those, and no error.
func compareWithSQLite(t *testing.T, sql string, operands *Batch) int {
	t.Helper()
	e := &evaluator{program: &program{columns: operandColumns, results: []int{0}, items: []string{sql}, alias: "t"}}
	defer e.close()
	if err := e.open(t.Context()); err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	if len(e.expressions) == 0 {
		return 0
	}
	if err := e.runExpressions(t.Context(), operands); err != nil {
		t.Fatal(err)
	}
	var decided []uint32
	var got []olap.Value
	for row, undecided := range e.undecided {
		if !undecided {
			decided = append(decided, uint32(row))
			got = append(got, e.values[0].Value(row))
		}
	}
	if err := e.askSQLite(t.Context(), operands, decided); err != nil {
		t.Fatalf("%s: only SQLite fails: %v", sql, err)
	}
	for i, row := range decided {
		if want := e.values[0].Value(int(row)); got[i] != want {
			var values []string
			for _, v := range operands.Vectors {
				values = append(values, v.Value(int(row)).String())
			}
			t.Fatalf("%s\nover %q\ngives %#v, and in SQLite %#v", sql, values, got[i], want)
		}
	}
	return len(decided)
}

// Each expression is tried as it is, where / divides integers, and as package rounding rewrites it.
func TestRandomExpressionsAsSQLiteComputesThem(t *testing.T) {
	const (
		seeds = 2000
		rows  = 40
	)
	decided := 0
	for seed := range uint64(seeds) {
		d := dice{rand.New(rand.NewPCG(seed, 0))}
		sql := d.expression(d.IntN(6) == 0, 1+d.IntN(3))
		operands := d.rows(rows)
		decided += compareWithSQLite(t, sql, operands)
		decided += compareWithSQLite(t, rounding.EstimateOf(staging.Tokens(sql), operandColumns).SQL(), operands)
	}
	if all := 2 * seeds * rows; decided < all*3/4 {
		t.Errorf("only %d of %d rows were decided", decided, all)
	}
}

func TestRoundingAsSQLiteDoes(t *testing.T) {
	operands := dice{rand.New(rand.NewPCG(1, 0))}.rows(2000)
	for places := range 8 {
		for _, of := range []string{"f", "price / 8.0", `price * "the rate"`, `price - "the rate"`, "big"} {
			if sql := fmt.Sprintf("ROUND(%s, %d)", of, places); compareWithSQLite(t, sql, operands) == 0 {
				t.Errorf("%s decides no row", sql)
			}
		}
	}
}

func TestWhatIsLeftToSQLite(t *testing.T) {
	for _, sql := range []string{
		"n IS TRUE", "n IS NOT (FALSE)", "-0.0", "n << 1", "n | 1", "s -> 'a'", "~n", "0x10", "1_000",
		"9223372036854775808", "1e400", "x'00'",
		`"unknown"`, "s LIKE 'a%'", "s COLLATE NOCASE = 'a'", "n IN ()", "n IN (SELECT 1)", "(n, n) = (1, 1)", "MAX(n)", "date(day)",
		"CAST(s AS NUMERIC)", "CURRENT_DATE", "n IS DISTINCT FROM 1", "n IN (1) + 1", "main.t.n", "", "(", "n +", "t.", "1e+",
		strings.Repeat("(", 1000) + "1" + strings.Repeat(")", 1000),
	} {
		if _, ok := sqlexpr.Compile(sql, operandColumns); ok {
			t.Errorf("%s was compiled", sql)
		}
	}
}
