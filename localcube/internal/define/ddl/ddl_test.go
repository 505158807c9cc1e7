package ddl_test

import (
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	_ "github.com/pivotkit/pivotkit/localcube/source/mysql"
	_ "github.com/pivotkit/pivotkit/localcube/source/postgres"
	"github.com/pivotkit/pivotkit/mdxparse"
)

func define(t *testing.T, create, insert, source string) (*localcube.Definition, error) {
	t.Helper()
	first, err := mdxparse.Parse(create)
	inputtest.Must(t, err)
	second, err := mdxparse.Parse(insert)
	inputtest.Must(t, err)
	return localcube.DefinitionOf(first, second, source)
}

func TestEveryClause(t *testing.T) {
	def, err := define(t, `CREATE CUBE Mini (
		DIMENSION Store, LEVEL [All Stores] TYPE ALL, LEVEL Shop OPTIONS (SORTBYKEY, UNIQUE), PROPERTY Area,
		DIMENSION Sold TYPE TIME, HIERARCHY Weekly, LEVEL Y TYPE YEAR, LEVEL W TYPE WEEK FORMAT_NAME 'ww',
		MEASURE Units FUNCTION SUM FORMAT '#,##0', MEASURE Lines FUNCTION COUNT HIDDEN,
		COMMAND (CREATE MEMBER CURRENTCUBE.Measures.Twice AS 2 * Measures.Units))`,
		`INSERT INTO mini (SKIPONECOLUMN, Shop.[Key], store.shop.NAME, Store.Shop.Area, Sold.Weekly, Units) OPTIONS ATTEMPT_DEFER `+
			`SELECT * FROM t`,
		"postgres://db/shop")
	inputtest.Must(t, err)
	def.Tables = nil
	inputtest.Expect(t, string(localcube.FormatDefinition(def)),
		`# level [Sold].[W]: FORMAT_NAME and FORMAT_KEY are ignored; select the names that you want, and bind them with .NAME
name: Mini
source: "postgres://db/shop"
cubes:
  - name: Mini
    from: inserted
    dimensions:
      - name: Store
        hierarchies:
          - all: All Stores
            levels:
              - name: Shop
                column: column 2 for Shop KEY
                label: column 3 for Store Shop NAME
                sort: column 2 for Shop KEY
                properties:
                  - {name: Area, column: column 4 for Store Shop Area}
      - name: Sold
        date: column 5 for Sold Weekly
        time: true
        hierarchies:
          - name: Weekly
            noAll: true
            levels:
              - {name: "Y", period: year}
              - {name: W, period: week}
    measures:
      - {name: Units, sum: column 6 for Units, format: "#,##0"}
      - {name: Lines, hidden: true, count: "*"}
    partitions: {storage: rolap}
    script: "CREATE MEMBER CURRENTCUBE.Measures.Twice AS 2 * Measures.Units;\n"
`)
}

func TestColumnsPairUpByPosition(t *testing.T) {
	for _, kind := range []string{"files", "sqlite", "postgres", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			location := inputtest.Folder(t, "a.csv", "id,name,n\n1,x,1.25\n", "b.csv", "id,name\n1,y\n")
			if kind != "files" {
				db := inputtest.NewDatabase(t, kind)
				db.Exec("CREATE TABLE a (id int, name text, n decimal(9,2))", "INSERT INTO a VALUES (1, 'x', 1.25)",
					"CREATE TABLE b (id int, name text)", "INSERT INTO b VALUES (1, 'y')")
				location = db.Location
			}
			def, err := define(t, "CREATE CUBE C (DIMENSION D, LEVEL A, LEVEL [B\"`], MEASURE N FUNCTION SUM)",
				"INSERT INTO C (A, [B\"`], N) SELECT a.name, b.name, coalesce(a.n, 0) * 3 FROM a, b "+
					"WHERE a.id = b.id ORDER BY 1 -- all of it", location)
			inputtest.Must(t, err)
			inputtest.Expect(t, inputtest.Dump(t.Context(), inputtest.Open(t, location, input.Config{}), input.Query{
				Table: input.Table{Name: "t", SQL: def.Tables[0].SQL},
			}),
				"column 1 for A:text|column 2 for B\"`:text|column 3 for N:decimal2\nx|y|3.75")
		})
	}
}

func TestMistakes(t *testing.T) {
	const cube = "DIMENSION D, LEVEL A, DIMENSION E, LEVEL A, MEASURE N FUNCTION SUM"
	for _, c := range []struct{ items, insert, want string }{
		{cube, "X (N) SELECT 1", "did you mean [C]"},
		{cube, "C (D.A, E.A, Measures.M) SELECT 1, 2, 3", "did you mean [Measures].[N]"},
		{cube, "C (A, E.A, N) SELECT 1, 2, 3", "A names more than one"},
		{cube, "C (D.A, D.A.NAME, N) SELECT 1, 2, 3", "has a column already"},
		{cube, "C (D.A, N) SELECT 1, 2", "[E].[A] has no column"},
		{cube, "C (D.A, E.A) SELECT 1, 2", "add Measures.[N]"},
		{cube, "C (D.A, E.A, N) SELECT 1, f(2, 3), 4, 5 FROM t", "number 3 and the columns of the SELECT 4"},
		{cube, "C (D.A, E.A, N) OPTIONS DEFER_DATA SELECT 1, 2, 3", "Source_DSN names files"},
		{cube, "C (D.A, E.A, N) OPTIONS HURRY SELECT 1, 2, 3", "no option HURRY"},
		{"DIMENSION D, LEVEL A, MEASURE N FUNCTION MEDIAN", "C (A, N) SELECT 1, 2", "no FUNCTION MEDIAN"},
		{"DIMENSION D, LEVEL A, LEVEL B TYPE ALL, MEASURE N FUNCTION SUM", "C (A, N) SELECT 1, 2", "must be the first"},
		{"DIMENSION D TYPE TIME, LEVEL A TYPE YEAR, MEASURE N FUNCTION SUM", "C (D, A, N) SELECT 1, 2, 3", "follows from the date"},
	} {
		if _, err := define(t, "CREATE CUBE C ("+c.items+")", "INSERT INTO "+c.insert, "."); err == nil ||
			!strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.insert, err, c.want)
		}
	}
}
