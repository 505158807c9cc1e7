package process

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/define/yaml"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
)

// A file of format 1 has no checksums. Its refreshes may have missed an update,
// and have noted the result of the version query all the same.
func TestALedgerWithoutChecksumsIsReadOnce(t *testing.T) {
	for _, more := range []string{"", ", by: Date.Month", ", versionQuery: SELECT 1"} {
		db := inputtest.NewDatabase(t, "sqlite")
		path := filepath.Join(t.TempDir(), "old.cub")
		db.Exec("CREATE TABLE sales (id integer, day date, amount integer)",
			"INSERT INTO sales VALUES (1, '2025-01-05', 1), (2, '2025-02-05', 10)")
		def, err := yaml.Read("old.yaml", []byte(`cubes: [{name: Sales, from: sales, dimensions: [{name: Date, date: day}],
  measures: [{name: Amount, sum: amount}], partitions: {inserted: id`+more+`}}]`))
		inputtest.Must(t, err)
		def.Source = db.Location
		_, err = Build(t.Context(), path, Options{Definition: def})
		inputtest.Must(t, err)
		_, err = newSession(path, Options{}).run(t.Context(), func(_ context.Context, tx *transaction) error {
			for f := range tx.version.Groups[0].Fragments() {
				f.Checksum = 0
				f.Summed = 0
			}
			return nil
		})
		inputtest.Must(t, err)

		db.Exec("UPDATE sales SET amount = 2 WHERE id = 1", "INSERT INTO sales VALUES (3, '2025-02-06', 100)")
		if more != ", versionQuery: SELECT 1" {
			added, err := Run(t.Context(), path, []plan.Command{{Type: plan.Add}}, Options{})
			inputtest.Must(t, err)
			if added.Loaded != 1 {
				t.Errorf("%q: an add loaded %d rows, want the new one", more, added.Loaded)
			}
		}
		for i, rows := range []int64{3, 0} {
			result, err := Refresh(t.Context(), path, Options{})
			inputtest.Must(t, err)
			if result.Loaded != rows {
				t.Errorf("%q: refresh %d loaded %d rows, want %d", more, i+1, result.Loaded, rows)
			}
		}
	}
}
