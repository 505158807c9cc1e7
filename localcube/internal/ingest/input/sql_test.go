package input_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-sqlite3"
	"go.uber.org/goleak"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestSQLOverFiles(t *testing.T) {
	dir := inputtest.Folder(t,
		"sales.csv", "item,units,price,cost,note\n1,3,1000.01,1000,7\n2,1,0.10,0.2,oops\n",
		"item.csv", "id,name\n1,O'Hara\n2,Tea\n", "unused.csv", "\x00")
	staging := t.TempDir()
	t.Setenv("TMPDIR", staging)
	s := inputtest.Open(t, dir, input.Config{})
	sales := input.Table{Name: "sales"}
	for expression, want := range map[string]string{
		`"sales"."price" - cost`: "decimal2\n0.01\n-0.1",
		"units * price":          "decimal2\n3000.03\n0.1",
		"units / 2":              "decimal1\n1.5\n0.5",
		"(SELECT name FROM item WHERE id = sales.item)": "text\nO'Hara\nTea",
		"note + 1":   `error: sales.csv, line 3: column note: "oops" is not a number`,
		`"prise"`:    "error: no such column: prise",
		"SUM(units)": "error: one row at a time",
	} {
		if !strings.HasPrefix(want, "error") {
			want = expression + ":" + want
		}
		inputtest.Expect(t, inputtest.Dump(t.Context(), s, input.Query{Table: sales, Fields: []input.Field{{SQL: expression}}}), want)
	}
	joined := input.Table{SQL: "SELECT name, SUM(price * units) AS total FROM sales JOIN item ON id = item GROUP BY name;"}
	inputtest.Expect(t, inputtest.Dump(t.Context(), s, input.Query{Table: joined}), "name:text|total:decimal2\nO'Hara|3000.03\nTea|0.1")
	cheap := input.Query{Table: sales, Fields: []input.Field{{Column: "item"}}, Where: "price < 1"}
	inputtest.Expect(t, inputtest.Dump(t.Context(), s, cheap), "item:integer\n2")
	inputtest.Must(t, s.Close())
	if left, _ := os.ReadDir(staging); len(left) > 0 {
		t.Errorf("%s is left behind", left[0].Name())
	}
}

func TestSQLite(t *testing.T) {
	db := inputtest.NewDatabase(t, "sqlite")
	db.Exec(`CREATE TABLE "my sales" (day DATE, "the ""price""" REAL, code TEXT, paid BOOLEAN)`,
		`INSERT INTO "my sales" VALUES ('2024-01-15', 0.1 + 0.2, '007', 1), ('2024-02-01T08:30:00', NULL, 'x', 0)`)
	const header = `day:date|the "price":decimal1|code:text|paid:boolean`
	const first = "\n2024-01-15|0.3|007|true"
	const second = "\n2024-02-01 08:30:00|∅|x|false"
	for _, s := range []*input.Source{inputtest.Open(t, db.Location, input.Config{}),
		input.From(source.Database{DB: db.DB}, input.Config{})} {
		inputtest.Expect(t, inputtest.Dump(t.Context(), s, input.Query{}), header+first+second)
		moment := olap.DateValue(time.Date(2024, 2, 1, 8, 30, 0, 0, time.UTC))
		inputtest.Expect(t, inputtest.Dump(t.Context(),
			s, input.Query{Bounds: []input.Bound{{Column: "day", Op: input.Equal, Value: moment}}}), header+second)
		inputtest.Expect(t, inputtest.Dump(t.Context(),
			s, input.Query{Bounds: []input.Bound{{Column: "code", Value: olap.TextValue("' OR ''='")}}}), header)
	}
}

func TestPushedRows(t *testing.T) {
	seven := int8(7)
	columns := []source.Column{{Name: "n"}, {Name: "amount", Type: olap.Decimal, Scale: 2}}
	broken := func(yield func([]any, error) bool) {
		_ = yield([]any{1, 1}, nil) && yield(nil, errors.New("the feed broke"))
	}
	s := input.From(source.Tables{
		"good": {
			Columns: columns, Rows: source.Rows([]any{&seven, 1.1}, []any{sql.NullInt64{}, "2.25"}, []any{uint(3), olap.IntValue(4)}),
		},
		"fine":   {Columns: columns, Rows: source.Rows([]any{1, 1.125})},
		"short":  {Columns: columns, Rows: source.Rows([]any{1})},
		"broken": {Columns: columns, Rows: broken},
		"panics": {Columns: columns, Rows: func(func([]any, error) bool) { panic("oh") }},
	}, input.Config{})
	for name, want := range map[string]string{
		"good":   "n:integer|amount:decimal2\n7|1.1\n∅|2.25\n3|4",
		"fine":   `error: table fine, row 1: column amount: "1.125" has more than 2 decimal places`,
		"short":  "error: row 1: it has 1 values for 2 columns",
		"broken": "error: table broken, row 2: the feed broke",
		"panics": "error: reading failed: oh",
	} {
		inputtest.Expect(t, inputtest.Dump(t.Context(), s, input.Query{Table: input.Table{Name: name}}), want)
	}
}

func TestPasswordsAreKeptOut(t *testing.T) {
	for location, want := range map[string]string{
		"postgres://ann:s3cret@host/db":                    "postgres://ann@host/db",
		"postgres://ann:s3c/r@et@host/db":                  "postgres://ann@host/db",
		"postgres://host/db?password=s3cret&sslmode=allow": "postgres://host/db?sslmode=allow",
		"sqlserver://host?database=db&PWD=s3cret":          "sqlserver://host?database=db",
		"postgres://ann:s3cret@host/db?options=a@b":        "postgres://ann@host/db?options=a@b",
		"oracle://ann:s3cret@host":                         "oracle://ann@host",
		"host=db password=s3cret":                          "host=db",
		"ann:s3cret@tcp(host)/db":                          "ann@tcp(host)/db",
		"data/a@b.csv":                                     "data/a@b.csv",
	} {
		if got := connstring.Redact(location); got != want {
			t.Errorf("%s: got %s, want %s", location, got, want)
		}
		// No driver is linked into this test, so nothing is contacted.
		if _, err := input.Open(t.Context(), location, input.Config{}); err == nil || strings.Contains(err.Error(), "s3c") {
			t.Errorf("%s: got %v", location, err)
		}
	}
}

func TestSQLReachesNoOtherFile(t *testing.T) {
	dir := inputtest.Folder(t, "t.csv", "n\n1\n")
	attach := "ATTACH '" + filepath.Join(dir, "made.db") + "' AS x"
	db := inputtest.NewDatabase(t, "sqlite")
	db.Exec("CREATE TABLE t (n integer)")
	for _, location := range []string{dir, db.Location} {
		for _, query := range []input.Query{
			{Table: input.Table{SQL: "SELECT * FROM t); " + attach + "; SELECT * FROM (SELECT * FROM t"}},
			{Table: input.Table{Name: "t"}, Fields: []input.Field{{SQL: "1); " + attach + "; SELECT (1"}}},
		} {
			inputtest.Expect(t, inputtest.Dump(t.Context(), inputtest.Open(t, location, input.Config{}), query),
				`error: nothing may follow a ";"`)
		}
	}
	if _, err := inputtest.Open(t, db.Location, input.Config{}).Version(t.Context(), attach); err == nil ||
		!strings.Contains(err.Error(), "too many attached") {
		t.Errorf("ATTACH gave %v", err)
	}
}

func TestCancelledQueryDoesNotWaitForItsDatabase(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	release := make(chan struct{})
	defer close(release)
	db := sql.OpenDB(stalling(func() int {
		cancel()
		<-release
		return 1
	}))
	defer db.Close()
	_, err := input.From(source.Database{DB: db}, input.Config{}).Version(ctx, "SELECT stall()")
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// stalling connects to an SQLite that has it as the function stall.
type stalling func() int

func (s stalling) Connect(context.Context) (driver.Conn, error) { return s.Driver().Open(":memory:") }

func (s stalling) Driver() driver.Driver {
	return &sqlite3.SQLiteDriver{ConnectHook: func(conn *sqlite3.SQLiteConn) error {
		return conn.RegisterFunc("stall", s, false)
	}}
}

// The second row is left to SQLite for its text, and the last expression for its function.
func TestRowsAndExpressionsThatSQLiteComputes(t *testing.T) {
	dir := inputtest.Folder(t, "t.csv", "n,price,note\n2,1.50,a\n1,2.25,b\n,0.10,c\n-9223372036854775808,1,d\n")
	s := inputtest.Open(t, dir, input.Config{})
	query := input.Query{Limit: 3, Fields: []input.Field{
		{Column: "n"}, {SQL: "note || IIF(n = 1, price, n)", As: input.Text},
		{SQL: "n + 1", As: input.Integer}, {SQL: "hex(note)", As: input.Text},
	}}
	_, got, _ := strings.Cut(inputtest.Dump(t.Context(), s, query), "\n")
	inputtest.Expect(t, got, "2|a2|3|61\n1|b2.25|2|62\n∅|∅|∅|63")
	inputtest.Expect(t, inputtest.Dump(t.Context(), s, input.Query{Fields: []input.Field{{SQL: "ABS(n)"}}}), "error: integer overflow")
}
