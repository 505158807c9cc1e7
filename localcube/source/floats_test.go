package source_test

import (
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
)

func amounts(storage string) string {
	return `
cubes:
  - name: C
    from: f
    dimensions: [{name: Shop, levels: [{name: shop}]}]
    measures:
      - {name: Amt, sum: amt}
      - {name: Least, min: amt}
      - {name: Most, max: amt}
      - {name: Mean, avg: amt}
      - {name: Some, count: amt}
      - {name: Kinds, distinctCount: kind}
    partitions: {storage: ` + storage + "}\n"
}

var amountMeasures = []string{"Amt", "Least", "Most", "Mean", "Some", "Kinds"}

// expectEach asks for one measure at a time, so that none is right only thanks to another.
func expectEach(t *testing.T, path, location string, wants ...string) {
	t.Helper()
	for i, measure := range amountMeasures {
		expect(t, open(t, path, location), "SELECT Measures."+measure+" ON 0 FROM C", wants[i])
	}
}

func TestFloatsOf32BitsKeepTheirDigits(t *testing.T) {
	for kind, column := range map[string]string{"postgres": "real", "mysql": "float"} {
		t.Run(kind, func(t *testing.T) {
			db := inputtest.NewDatabase(t, kind)
			db.Exec("CREATE TABLE f (shop varchar(9), amt "+column+", kind int)",
				"INSERT INTO f VALUES ('A', 123456.78, 1), ('B', 1234567, 2)")
			location := db.Location
			if kind == "postgres" { // which then spells them as MySQL does
				location += "?extra_float_digits=0"
			}
			for _, storage := range storages {
				expectEach(t, build(t, location, amounts(storage)), location, "1358023.78", "123456.78", "1234567", "679011.89", "2", "2")
			}
		})
	}
}

func TestANumericNaNIsMissing(t *testing.T) {
	db := inputtest.NewDatabase(t, "postgres")
	db.Exec("CREATE TABLE f (shop text, amt numeric, kind numeric(9, 2))",
		"INSERT INTO f VALUES ('A', 1.5, 1), ('A', 'NaN', 'NaN'), ('B', 2.5, 2)")
	for _, storage := range storages {
		expectEach(t, build(t, db.Location, amounts(storage)), db.Location, "4", "1.5", "2.5", "2", "2", "2")
	}
}

func TestWhatIsNoNumberFailsALiveQuery(t *testing.T) {
	for _, c := range []struct{ kind, column, rows, want string }{
		{"postgres", "numeric", "('A', 'Infinity', 1)", "Infinity"},
		{"postgres", "float8", "('A', 'NaN', 1)", "NaN"},
		{"postgres", "real", "('A', 'Infinity', 1), ('A', '-Infinity', 1)", "Infinity"},
		{"sqlite", "real", "('A', 9e999, 1), ('A', -9e999, 1)", "Infinity"},
	} {
		t.Run(c.kind+" "+c.column, func(t *testing.T) {
			db := inputtest.NewDatabase(t, c.kind)
			db.Exec("CREATE TABLE f (shop text, amt "+c.column+", kind int)", "INSERT INTO f VALUES ('A', 0.123456789012345, 1)")
			path := build(t, db.Location, amounts("rolap"))
			db.Exec("INSERT INTO f VALUES " + c.rows)
			named := "error: " + c.want
			expectEach(t, path, db.Location, named, named, named, named, named, "1")
		})
	}
}
