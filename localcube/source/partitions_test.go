package source_test

import (
	"fmt"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
)

const total = "SELECT Measures.Amount ON 0 FROM Sales"

func twoEntries(settings, key, early, late string) string {
	return salesCube(fmt.Sprintf(`%s, list: [{name: Early, %s: "%s"}, {name: Late, %[2]s: "%[4]s"}]`, settings, key, early, late))
}

func TestARowInTwoPartitionsOrInNone(t *testing.T) {
	const (
		all     = "SELECT * FROM sales WHERE "
		some    = "SELECT day, shop, amount FROM sales WHERE "
		grouped = "SELECT MIN(day) AS day, shop, SUM(amount) AS amount FROM sales WHERE %s GROUP BY shop"
		nested  = "WITH s AS (SELECT * FROM sales) SELECT * FROM s WHERE "
		joined  = "SELECT s.* FROM sales s JOIN (SELECT 1 AS one) o ON o.one = 1 WHERE "
		twice   = "is also in"
		never   = "meets the condition of none of the partitions Early, Late"
	)
	before := "day < '2025-01-20'"
	upTo := "day <= '2025-01-20'"
	after := "day > '2025-01-20'"
	from := "day >= '2025-01-20'"
	onEachDatabase(t, func(s *shop) {
		s.fillSales()
		for i, c := range []struct{ key, early, late, day, want string }{
			{"where", before, after, "'2025-01-20'", never},
			{"where", before, from, "NULL", never},
			{"where", upTo, from, "'2025-01-20'", twice},
			{"sql", all + before, all + after, "'2025-01-20'", never},
			{"sql", all + upTo, all + from, "'2025-01-20'", twice},
			{"sql", all + upTo, some + from + " ORDER BY day", "'2025-01-20'", twice},
			{"sql", fmt.Sprintf(grouped, upTo), fmt.Sprintf(grouped, from), "'2025-01-20'", twice},
			{"sql", all + upTo, nested + from, "'2025-01-20'", twice},
			{"sql", "SELECT s.* FROM (SELECT 1 AS one) o CROSS JOIN sales s WHERE " +
				upTo, "SELECT t.* FROM (SELECT 2 AS two) o, sales t WHERE " + from, "'2025-01-20'", twice},
			{"sql", all + before, some + after, "'2025-01-20'", never},
			{"sql", nested + before, nested + after, "'2025-01-20'", never},
			{"sql", joined + before, joined + after, "'2025-01-20'", never},
			{"where", before + " AND id > 0", "id > 0 AND " + after, "'2025-01-20'", never},
		} {
			modes := []string{"storage: molap", "storage: holap", "storage: rolap"}
			if i < 5 { // those queries have the column
				modes = append(modes, "inserted: id")
			}
			for _, settings := range modes {
				cube := twoEntries(settings, c.key, c.early, c.late)
				s.build(cube)
				s.Exec("INSERT INTO sales VALUES (40, 40, " + c.day + ", 'C', 1000)")
				name := fmt.Sprint(settings, c)
				s.fails("a refresh of "+name, s.tryRefresh(), c.want, `shop "C", amount 1000`)
				s.fails("a build of "+name, s.tryBuild(cube), c.want, `shop "C", amount 1000`)
				s.Exec("DELETE FROM sales WHERE id = 40")
				s.shows(name, total, 111)
			}
		}
	})
}

func TestPartitionsThatHaveEachRowOnce(t *testing.T) {
	const some = "SELECT day, shop, amount FROM sales WHERE "
	onEachDatabase(t, func(s *shop) {
		s.fillSales()
		s.Exec("INSERT INTO sales VALUES (40, 40, '2025-01-05', 'A', 1), (40, 40, '2025-01-05', 'A', 1)",
			"CREATE TABLE archive AS SELECT * FROM sales WHERE id = 10", "CREATE TABLE rates AS SELECT 1 AS rate")
		for _, c := range []struct {
			name, cube string
			want       float64
		}{
			{"equal facts of different rows", twoEntries("storage: molap", "sql", some+"id < 15", some+"id >= 15"), 113},
			{"those, by different queries", twoEntries("storage: molap", "sql", some+"id < 15", "SELECT * FROM sales WHERE id >= 15"), 113},
			{"a row that is twice in its table", twoEntries("storage: molap", "sql", "SELECT * FROM sales WHERE id < 40 LIMIT 9",
				"SELECT * FROM sales WHERE id >= 40"), 113},
			{"two facts of each row", twoEntries("storage: molap", "sql", "SELECT day, shop, amount FROM sales",
				"SELECT day, 'X' AS shop, amount FROM sales"), 226},
			{"different tables", twoEntries("storage: molap", "from", "archive", "sales"), 114},
			{"queries on those", twoEntries("storage: rolap", "sql", "SELECT * FROM archive", "SELECT * FROM sales"), 114},
			{"those, with a table that both join", twoEntries("storage: molap", "sql",
				"SELECT a.* FROM archive a JOIN rates ON rate = 1", "SELECT s.* FROM sales s, rates"), 114},
			{"a filter on one", salesCube(`list: [{name: Early, from: archive}, {name: Late, where: "id > 10"}]`), 113},
			{"a subset", "tables: [{name: sales, where: id < 30}]" + twoEntries("storage: molap", "where", "id = 10", "id = 20"), 11},
			{"a term of each condition", twoEntries("storage: molap", "where", "amount > 1 AND id < 25", "id >= 25 AND amount > 1"), 110},
			{"that, in queries", twoEntries("storage: rolap", "sql", some+"id > 10 AND id < 25", some+"id > 10 AND id >= 25"), 112},
			{"a subset, by queries", "tables: [{name: sales, where: amount > 1}]" +
				twoEntries("storage: molap", "sql", some+"id = 20", some+"id = 30"), 110},
		} {
			if err := s.tryBuild(c.cube); err != nil {
				s.Errorf("%s: %v", c.name, err)
			}
			s.refresh()
			s.shows(c.name, total, c.want)
		}
	})
}

func TestARowInTwoDatabasesOrInAView(t *testing.T) {
	onEachDatabase(t, func(s *shop) {
		s.fillSales()
		other := inputtest.NewDatabase(s.T, "sqlite")
		other.Exec("CREATE TABLE sales (id integer, day date, shop text, amount real)",
			"INSERT INTO sales VALUES (1, '2025-01-05', 'A', 1.0)")
		s.build(salesCube(fmt.Sprintf(`list: [{name: Early, source: %q}, {name: Late}]`, other.Location)))
		s.shows("rows with different ids", total, 112)
		other.Exec("UPDATE sales SET id = 10")
		s.fails("a copy", s.tryRefresh(), "(id 10, day 2025-01-05, ", "is also in Late", "a column that tells them apart")
		s.build(salesCube(fmt.Sprintf(`list: [{name: Early, source: %q, sql: "SELECT *, 1 AS site `+
			`FROM sales"}, {name: Late, sql: "SELECT sales.*, 2 AS site FROM sales"}]`, other.Location)))
		s.shows("rows that a column tells apart", total, 112)

		s.Exec("CREATE VIEW recent AS SELECT * FROM sales WHERE id >= 20")
		s.fails("a view", s.tryBuild(salesCube(`list: [{name: Early, where: "id <= 20"}, {name: Late, from: recent}]`)),
			"(id 20, ", "is also in Late")
		s.build(salesCube(`list: [{name: Early, where: "id < 20"}, {name: Late, from: recent}]`))
		s.shows("a view of the rest", total, 111)
	})
}

func TestAnUpdateOfTheMembersThatDivideFactsInTheirDatabase(t *testing.T) {
	onEachDatabase(t, func(s *shop) {
		s.fillSales()
		s.Exec("CREATE TABLE shops (shop varchar(9), city varchar(9))", "INSERT INTO shops VALUES ('A', 'Oslo'), ('B', 'Bergen')")
		s.build(`cubes: [{name: Sales, from: sales, measures: [{name: Amount, sum: amount}], partitions: {by: Shop.City, storage: rolap},
  dimensions: [{name: Shop, from: shops, key: shop, levels: [{name: City, column: city}, {name: Shop, column: shop}]}]}]`)
		s.Exec("UPDATE shops SET city = 'Tromsø' WHERE shop = 'B'")
		inputtest.Must(s.T, s.process(localcube.Command{Type: localcube.ProcessUpdate, Object: "Shop"}))
		s.shows("the total", total, 111)
	})
}

func TestARowThatComesBetweenRefreshesCountsOnce(t *testing.T) {
	const all = "SELECT * FROM sales WHERE "
	onEachDatabase(t, func(s *shop) {
		for key, prefix := range map[string]string{"where": "", "sql": all} {
			s.fillSales()
			s.build(twoEntries("storage: rolap", key, prefix+"id <= 25", prefix+"id >= 25"))
			s.Exec("INSERT INTO sales VALUES (25, 25, '2025-01-05', 'A', 1000)")
			s.shows(key, total, 1111)
		}
	})
}

func TestARowThatComesIntoAGapFailsTheQuery(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
		newShops(db)
		for key, prefix := range map[string]string{"where": "", "sql": "SELECT * FROM f WHERE "} {
			for _, settings := range []string{"storage: rolap",
				`storage: holap, versionQuery: "SELECT COUNT(*) FROM f"`, "storage: molap"} {
				list := fmt.Sprintf(`partitions: {%s, list: [{name: Small, %s: "%samt < 15"}, {name: Large, storage: `+
					`rolap, %[2]s: "%[3]samt > 15"}]}`, settings, key, prefix)
				path := build(t, db.Location, sales(list))
				conn := open(t, path, db.Location)
				db.Exec("INSERT INTO f VALUES ('2025-01-01', 'A', 400)")
				expect(t, conn, grandTotal, "430")
				refresh(t, path, db.Location)
				db.Exec("INSERT INTO f VALUES ('2025-01-01', 'A', 15)")
				expect(t, conn, grandTotal, "error: meets the condition of none of the listed partitions")
				db.Exec("DELETE FROM f WHERE amt IN (15, 400)")
				expect(t, conn, grandTotal, "30")
			}
		}
	})
}
