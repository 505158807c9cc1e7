package connstring_test

import (
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
)

func TestLocation(t *testing.T) {
	for _, c := range []struct{ dsn, suffix, want string }{
		{"data/a=b.csv", "", "data/a=b.csv"},
		{"postgres://ann@db/shop?sslmode=require", "PWD=a/b", "postgres://ann:a%2Fb@db/shop?sslmode=require"},
		{"Driver={PostgreSQL Unicode};Server=db;Port=5433;Database=shop", "UID=ann;PWD={s}", "postgres://ann:s@db:5433/shop"},
		{"DRIVER=MariaDB ODBC 3.1 Driver;SERVER=db;DATABASE=shop;USER=ann", "", "mysql://ann@db/shop"},
		{`Provider=SQLOLEDB.1;Data Source=db\main;Initial Catalog=shop;User ID=ann`, "", "sqlserver://ann@db/main?database=shop"},
		{"Driver={Microsoft Text Driver (*.txt, *.csv)};DBQ=exports", "", "exports"},
		{"Driver={PostgreSQL Unicode};Server=db;Database={a;b}", `UID=ann;PWD={"x;y=}}z}`, "postgres://ann:%22x;y=%7Dz@db/a;b"},
		{"DSN=FoodMart;PWD=secret", "", "error: must name the Driver"},
		{"exports", "PWD=secret", "error: not a database's URL"},
	} {
		got, err := connstring.SourceLocation(c.dsn, c.suffix)
		part, wantsError := strings.CutPrefix(c.want, "error: ")
		if (err != nil) != wantsError || err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), part) {
			t.Errorf("%s: got %q, %v; want %s", c.dsn, got, err, c.want)
		}
	}
}
