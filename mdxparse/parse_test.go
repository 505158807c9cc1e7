package mdxparse

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// roundTrip checks that text parses, and that its printed form gives the same tree.
func roundTrip(t *testing.T, text string) string {
	t.Helper()
	tree, err := Parse(text)
	if err != nil {
		t.Errorf("%s\n%v", text, err)
		return ""
	}
	printed := syntax.Print(tree)
	again, err := Parse(printed)
	if err != nil {
		t.Errorf("%s\nprints as %s\n%v", text, printed, err)
	} else if diff := cmp.Diff(tree, again, cmpopts.IgnoreTypes(olap.Span{})); diff != "" {
		t.Errorf("%s\nprints as %s\n%s", text, printed, diff)
	}
	return printed
}

// statements holds text and, where it differs, how that prints.
var statements = [][2]string{
	{`SELECT FROM [Shop]`},
	{`select * from Shop;`, `SELECT * FROM Shop`},
	{"\uFEFFSELECT\u00a0a ON 0 -- one\n, b /* two /* three */ */ ON axis(1) // four\nFROM c", `SELECT a ON COLUMNS, b ON ROWS FROM c`},
	{`SELECT a ON PAGES, b ON 127 FROM c`, `SELECT a ON AXIS(2), b ON AXIS(127) FROM c`},
	{`SELECT NON EMPTY a DIMENSION PROPERTIES MEMBER_KEY, [Geo].[City].[Size] HAVING m > 1 ON ROWS FROM c ` +
		`WHERE (x, y) CELL PROPERTIES VALUE, LANGUAGE`},
	{
		`SELECT a HAVING m PROPERTIES p ON 0 FROM c PROPERTIES q`,
		`SELECT a DIMENSION PROPERTIES p HAVING m ON COLUMNS FROM c CELL PROPERTIES q`,
	},
	{`SELECT FROM NON VISUAL (SELECT a ON COLUMNS FROM (SELECT FROM c WHERE b))`},
	{
		`SELECT DrilldownLevel({[a]]b].&[1]&Q3},,,FLAG) AS s ON 0 FROM c`,
		`SELECT DrilldownLevel({[a]]b].&[1]&[Q3]}, , , FLAG) AS s ON COLUMNS FROM c`,
	},
	{`WITH MEMBER m AS '[O''Hara].Name + ''x'' + "y''s"', FORMAT_STRING = '0.0' SET s AS '{}' SELECT FROM c`,
		`WITH MEMBER m AS [O'Hara].Name + "x" + "y's", FORMAT_STRING = "0.0" SET s AS {} SELECT FROM c`},
	{`WITH CALCULATED MEMBER m AS 'Total: ' + x.Name SELECT FROM c`, `WITH MEMBER m AS "Total: " + x.Name SELECT FROM c`},
	{`WITH CACHE AS '(a, b)' CELL CALCULATION k FOR '(a)' AS '1', CONDITION = 'x > 1' SELECT FROM c`,
		`WITH CACHE AS (a, b) CELL CALCULATION k FOR '(a)' AS 1, CONDITION = x > 1 SELECT FROM c`},
	{`WITH CELL CALCULATION k FOR (a, b) AS 1 SELECT FROM c`, `WITH CELL CALCULATION k FOR '(a, b)' AS 1 SELECT FROM c`},
	{`DRILLTHROUGH MAXROWS 10 FIRSTROWSET 1 SELECT FROM c WHERE x RETURN [$Geo].[City], Key([$Geo].[City])`},
	{`EXPLAIN DRILLTHROUGH (SELECT FROM c)`, `EXPLAIN PLAN FOR DRILLTHROUGH SELECT FROM c`},
	{`EXPLAIN PLAN FOR WITH SET s AS {} SELECT FROM c`},
	{
		`CREATE SESSION HIDDEN MEMBER CURRENTCUBE.m AS 1, VISIBLE = 0 DYNAMIC SET c.s AS {}`,
		`CREATE HIDDEN MEMBER CURRENTCUBE.m AS 1, VISIBLE = 0 DYNAMIC SET c.s AS {}`,
	},
	{`CREATE CACHE FOR c AS (a, b)`},
	{`CREATE SUBCUBE c AS SELECT a ON 0 FROM c`, `CREATE SUBCUBE c AS (SELECT a ON COLUMNS FROM c)`},
	{`CREATE SUBCUBE c AS NON VISUAL (SELECT FROM c)`},
	{`drop calculated member c.m, c.n`, `DROP MEMBER c.m, c.n`},
	{`drop cell calculation c.k`, `DROP CELL CALCULATION c.k`},
	{`DROP SET c.s`}, {`DROP SUBCUBE c`}, {`REFRESH CUBE [Shop]`}, {`CALCULATE`}, {`FREEZE`}, {`FREEZE(a, b)`},
	{`SCOPE(a, b); THIS = x = 1; SCOPE(c); FORMAT_STRING(THIS) = "0"; END SCOPE; IF x > 1 THEN (a, b) = 2 END IF; END SCOPE`},
	{`[Measures].[m] = 1`},
	{`SELECT * FROM $SYSTEM.MDSCHEMA_CUBES`},
	{
		`select distinct top 0 [A], B AS C from $system.t where A = 'x' order by A asc, B desc`,
		`SELECT DISTINCT TOP 0 [A], B AS C FROM $SYSTEM.t WHERE A = "x" ORDER BY A, B DESC`,
	},
	{`CREATE CUBE "Mini" (DIMENSION Day type time, HIERARCHY H, LEVEL [All] TYPE ALL,
		LEVEL Y FORMAT_NAME 'yyyy' OPTIONS (sortbykey, UNIQUE), PROPERTY p,
		DIMENSION G HIDDEN, LEVEL C, MEASURE M Function Distinct Count Format '#,0', COMMAND (CREATE MEMBER Mini.x AS '1'))`,
		`CREATE CUBE [Mini] (DIMENSION [Day] TYPE TIME, HIERARCHY [H], LEVEL [All] TYPE ALL, ` +
			`LEVEL [Y] OPTIONS (SORTBYKEY, UNIQUE) FORMAT_NAME 'yyyy', PROPERTY [p], ` +
			`DIMENSION [G] HIDDEN, LEVEL [C], MEASURE [M] FUNCTION DISTINCT COUNT FORMAT '#,0', COMMAND (CREATE MEMBER Mini.x AS 1))`},
	{"INSERT INTO Mini (SKIPONECOLUMN, \"G\".C.KEY) OPTIONS passthrough SELECT a % 2, ';' AS `x;`, v[w[1]] FROM t -- ;\n WHERE a != 1;",
		"INSERT INTO [Mini] (SKIPONECOLUMN, [G].C.KEY) OPTIONS PASSTHROUGH SELECT a % 2, ';' AS `x;`, v[w[1]] FROM t -- ;\n WHERE a != 1"},
	{`CREATE GLOBAL CUBE [West] STORAGE 'c:\o''s.cub' FROM [Shop] (MEASURE s.m HIDDEN AS [n], DIMENSION s.t, DIMENSION s.g AS [h] ` +
		`(LEVEL a AS [b] (PROPERTY [p], PROPERTY [q]), LEVEL c NO_PROPERTIES, MEMBER g.w, DEFAULT_MEMBER AS g.w))`},
}

func TestStatements(t *testing.T) {
	for _, c := range statements {
		want := c[1]
		if want == "" {
			want = c[0]
		}
		if got := roundTrip(t, c[0]); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

const typical = `SELECT {[Measures].[Units], [Measures].[Amount]} ON COLUMNS,
  NON EMPTY CrossJoin(Descendants([Product].[Food].[Fruit], [Product].[Brand]), [Geo].[City].Members) ON ROWS
FROM [Shop]
WHERE [Date].[2024].[Q4 2024]`

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse(typical); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkBuildSelectGrammar(b *testing.B) {
	for b.Loop() {
		build[selectRule]()
	}
}
