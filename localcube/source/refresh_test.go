package source_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/provider"
)

// shop is a database, and a cube file that is built from it.
type shop struct {
	*testing.T
	*inputtest.Database
	kind, cube string
}

// onEachDatabase runs a test on SQLite and on the servers that are at hand.
func onEachDatabase(t *testing.T, test func(s *shop)) {
	for _, kind := range []string{"sqlite", "postgres", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(&shop{t, inputtest.NewDatabase(t, kind), kind, filepath.Join(t.TempDir(), "shop.cub")})
		})
	}
}

func (s *shop) tryBuild(yaml string) error {
	s.Helper()
	def, err := localcube.ParseDefinition("shop.yaml", []byte(yaml))
	inputtest.Must(s.T, err)
	def.Source = s.Location
	_, err = localcube.Build(s.Context(), def, s.cube, localcube.BuildOptions{})
	return err
}

func (s *shop) build(yaml string) {
	s.Helper()
	inputtest.Must(s.T, s.tryBuild(yaml))
}

func (s *shop) tryRefresh() error {
	_, err := localcube.Refresh(s.Context(), s.cube, localcube.ProcessOptions{Location: s.Location})
	return err
}

func (s *shop) refresh() *localcube.Report {
	s.Helper()
	report, err := localcube.Refresh(s.Context(), s.cube, localcube.ProcessOptions{Location: s.Location})
	inputtest.Must(s.T, err)
	return report
}

func (s *shop) process(c localcube.Command) error {
	_, err := localcube.Process(s.Context(), s.cube, []localcube.Command{c}, localcube.ProcessOptions{Location: s.Location})
	return err
}

func (s *shop) connect() *provider.Conn {
	s.Helper()
	conn, err := provider.Open(s.Context(), fmt.Sprintf(`Data Source=%s;Source_DSN="%s"`, s.cube, s.Location))
	inputtest.Must(s.T, err)
	return conn
}

// shows checks the cells of a query, row by row.
func (s *shop) shows(what, mdx string, want ...float64) {
	s.Helper()
	conn := s.connect()
	defer conn.Close()
	result, err := conn.Query(s.Context(), mdx)
	inputtest.Must(s.T, err)
	var got []float64
	for _, cell := range result.Cells {
		got = append(got, cell.Value.Float())
	}
	if !slices.Equal(got, want) {
		s.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (s *shop) fails(what string, err error, parts ...string) {
	s.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			s.Errorf("%s: got the error %v, want one with %q", what, err, part)
		}
	}
}

// salesCube returns a definition over the table sales, with the given settings of its partitions.
func salesCube(partitions string) string {
	return `
cubes:
  - name: Sales
    from: sales
    dimensions: [{name: Date, date: day}, {name: Shop, levels: [{name: Shop, column: shop}]}]
    measures: [{name: Amount, sum: amount}]
    aggregations: {list: [[Shop.Shop]]}
    partitions: {` + partitions + `}`
}

const byShop = "SELECT Shop.Shop.Members ON 0 FROM Sales"

func (s *shop) fillSales() {
	s.Exec("DROP TABLE IF EXISTS sales", "CREATE TABLE sales (id integer, changed integer, day date, shop varchar(9), amount integer)",
		`INSERT INTO sales VALUES (10, 10, '2025-01-05', 'A', 1), (20, 20, '2025-01-06', 'B', 10), (30, 30, '2025-02-05', 'B', 100)`)
}

func TestRefreshFindsWhatWatermarksDoNotShow(t *testing.T) {
	onEachDatabase(t, func(s *shop) {
		for _, partitions := range []string{
			"inserted: id", "updated: changed", "inserted: id, updated: changed, by: Date.Month", "inserted: id, storage: holap",
		} {
			s.fillSales()
			s.build(salesCube(partitions))
			for _, c := range []struct {
				name    string
				changes []string
				want    []float64
			}{
				{"an update", []string{"UPDATE sales SET amount = 2 WHERE id = 10"}, []float64{2, 110}},
				{
					"a swap of keys",
					[]string{"UPDATE sales SET shop = CASE shop WHEN 'A' THEN 'B' ELSE 'A' END WHERE id < 30"},
					[]float64{10, 102},
				},
				{"a late commit", []string{"UPDATE sales SET amount = 3, changed = 15 WHERE id = 10"}, []float64{10, 103}},
				{"a deletion and a back-dated insertion", []string{
					"DELETE FROM sales WHERE id = 10", "INSERT INTO sales VALUES (11, 11, '2025-01-05', 'A', 4)",
				}, []float64{14, 100}},
				{"an update beside an insertion", []string{
					"UPDATE sales SET amount = NULL WHERE id = 11", "INSERT INTO sales VALUES (40, 40, '2025-01-07', 'B', 1000)",
				}, []float64{10, 1100}},
			} {
				s.Exec(c.changes...)
				s.refresh()
				s.shows(partitions+", "+c.name, byShop, c.want...)
				if again := s.refresh(); again.Read > 0 {
					s.Errorf("%s, %s: a refresh with no change read %d rows", partitions, c.name, again.Read)
				}
			}
			s.Exec("INSERT INTO sales VALUES (50, 50, '2025-02-07', 'A', 5)")
			// whose aggregations need all facts
			appends := strings.Contains(partitions, "inserted") && !strings.Contains(partitions, "holap")
			if read := s.refresh().Read; appends && read != 1 {
				s.Errorf("%s: one new row made a refresh read %d", partitions, read)
			}
			s.shows(partitions+", an insertion", byShop, 15, 1100)
		}
	})
}

func TestChecksumSeesSmallChanges(t *testing.T) {
	onEachDatabase(t, func(s *shop) {
		s.Exec("CREATE TABLE sales (id integer, day date, shop varchar(9), amount float4)",
			"INSERT INTO sales VALUES (1, '2025-01-05', 'a', 1234567)")
		s.build(salesCube("inserted: id"))
		for _, change := range []string{"amount = 1234568", "shop = 'A'", "shop = 'A '", "shop = ''", "shop = NULL",
			"shop = 'NULL'", "day = '2025-01-06'"} {
			s.Exec("UPDATE sales SET " + change)
			if s.refresh().Read != 1 {
				s.Errorf("a refresh missed %s", change)
			}
		}
	})
}

func TestRowsOfADatabaseAreAddedOnce(t *testing.T) {
	add := func(table definition.Table) localcube.Command {
		return localcube.Command{Type: localcube.ProcessAdd, Object: "Sales", Table: table}
	}
	onEachDatabase(t, func(s *shop) {
		for _, partitions := range []string{"", "inserted: id", "inserted: id, by: Date.Month"} {
			s.fillSales()
			s.build(salesCube(partitions))
			// the first is like an old row
			s.Exec("INSERT INTO sales VALUES (40, 40, '2025-01-05', 'A', 1), (50, 50, '2025-02-09', 'A', 1000)")
			s.fails(partitions, s.process(add(definition.Table{Where: "id >= 30"})),
				"the cube has 1 row of this add from its source already")
			s.fails(partitions, s.process(add(definition.Table{SQL: "SELECT day, shop, amount FROM sales WHERE id IN (20, 50)"})),
				"from its source")
			inputtest.Must(s.T, s.process(add(definition.Table{Where: "id = 40"})))
			s.fails(partitions, s.process(add(definition.Table{Where: "id >= 40"})),
				"1 row of this add came with the add of sales where id = 40")
			inputtest.Must(s.T, s.process(add(definition.Table{SQL: "SELECT * FROM sales WHERE id = 50"})))
			s.shows(partitions, byShop, 1002, 110)
			if report := s.refresh(); report.Differs || partitions != "" && report.Read > 0 {
				s.Errorf("%s: after adds of the source's own rows, a refresh read %d; differs: %t", partitions, report.Read, report.Differs)
			}
			s.shows(partitions+", refreshed", byShop, 1002, 110)

			inputtest.Must(s.T, s.process(add(definition.Table{SQL: "SELECT 60 AS id, day, shop, 7 AS amount FROM sales WHERE id = 10"})))
			s.Exec("INSERT INTO sales VALUES (60, 60, '2025-01-05', 'A', 8)")
			s.refresh()
			s.shows(partitions+", after an add that the source contradicts", byShop, 1010, 110)
		}
	})
}
