package source_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/provider"
)

// productCube has the action for unknown keys, and the settings of its partitions, to fill in.
const productCube = `
badRows: {unknownKey: %s}
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Product, from: product, key: code, levels: [{name: Code, column: code}]}
      - {name: Tag, from: tag, key: tag, via: code, bridge: {from: tagged, key: code}, levels: [{name: Tag, column: tag}]}
    measures: [{name: Amount, sum: amount}, {name: Products, distinctCount: code}]
    aggregations: {list: [[Product.Code]]}
    partitions: {%s}`

func (s *shop) fillProducts() {
	for _, table := range []string{"product", "tag", "tagged", "sales"} {
		s.Exec("DROP TABLE IF EXISTS " + table)
	}
	s.Exec("CREATE TABLE product (code char(5), n integer)", "INSERT INTO product VALUES ('ab', 1), ('cd', 2)",
		"CREATE TABLE tag (tag varchar(9))", "INSERT INTO tag VALUES ('new'), ('old')",
		"CREATE TABLE tagged (code varchar(9), tag varchar(9))", "INSERT INTO tagged VALUES ('ab', 'new'), ('CD', 'NEW '), ('cd', 'old')",
		"CREATE TABLE sales (id integer, code varchar(9), amount integer)",
		"INSERT INTO sales VALUES (1, 'ab', 1), (2, 'AB', 10), (3, 'ab  ', 100), (4, 'Cd', 1000)")
}

func TestKeysThatDifferInCaseOrPadding(t *testing.T) {
	const (
		totals  = "SELECT {Measures.Amount, Measures.Products} ON 0 FROM Sales"
		byCode  = "SELECT {Measures.Amount, Measures.Products} ON 0, ORDER(Product.Code.Members, Measures.Amount, BASC) ON 1 FROM Sales"
		byTag   = "SELECT {Tag.[new], Tag.[old]} ON 0 FROM Sales"
		tagsOfA = "SELECT {Tag.[new]} ON 0 FROM Sales"
	)
	onEachDatabase(t, func(s *shop) {
		for _, c := range []struct{ unknown, partitions string }{
			{"stop", "inserted: id"}, {"unknown", "by: Product.Code"}, {"reject", "inserted: id"},
			{"stop", "storage: rolap"}, {"unknown", "storage: holap"},
			{"stop", `list: [{name: A, where: "id < 2"}, {name: B, where: "id >= 2", storage: rolap}]`},
		} {
			name := c.unknown + ", " + c.partitions
			s.fillProducts()
			s.build(fmt.Sprintf(productCube, c.unknown, c.partitions))
			s.shows(name, totals, 1111, 2)
			s.shows(name, byCode, 111, 1, 1000, 1)
			s.shows(name, totals+" WHERE Product.[ab]", 111, 1)
			s.shows(name, byTag, 1111, 1000)
			s.savedCopy().shows(name+", saved", byCode, 111, 1, 1000, 1)

			s.Exec("INSERT INTO sales VALUES (5, 'cD ', 10000)")
			s.refresh()
			s.shows(name+", a new spelling", byCode, 111, 1, 11000, 1)

			s.Exec("UPDATE product SET code = 'CD' WHERE n = 2", "INSERT INTO sales VALUES (6, 'CD', 20000)")
			s.refresh()
			s.shows(name+", a respelled member", byCode, 111, 1, 31000, 1)

			s.Exec("INSERT INTO product VALUES ('AB', 3)")
			err := s.tryRefresh()
			switch c.unknown {
			case "stop":
				s.fails(name, err, `code "ab  " is not in dimension Product`, "only in case or trailing blanks", `"ab"`, `"AB"`)
				s.shows(name+", after a refusal", totals, 31111, 2)
			case "reject":
				s.shows(name+", a second match", totals, 31011, 3)
			default:
				s.shows(name+", a second match", "SELECT Product.[Unknown] ON 0 FROM Sales", 100)
			}

			s.Exec("DELETE FROM sales WHERE id = 3")
			s.refresh()
			s.shows(name+", the exact key", totals, 31011, 3)
			s.shows(name+", the exact key", tagsOfA, 31001) // AB is a product of its own now, and has no tag
		}
	})
}

// savedCopy saves the cube as a file of its own.
func (s *shop) savedCopy() *shop {
	s.Helper()
	conn := s.connect()
	defer conn.Close()
	saved := *s
	saved.cube = filepath.Join(s.TempDir(), "copy.cub")
	_, err := conn.Save(s.Context(), saved.cube, provider.SaveOptions{})
	inputtest.Must(s.T, err)
	return &saved
}

func TestLooseKeysOfJoinsParentsAndPairs(t *testing.T) {
	const cube = `
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Shop, from: shops, key: [chain, shop], joins: [{table: cities, key: city}],
          levels: [{name: City, column: shops.city}, {name: Shop, column: shop}]}
      - {name: Staff, from: staff, key: clerk, levels: [{name: Clerk, column: clerk, parent: boss}]}
      - {name: Tag, from: tag, key: tag, via: lot, bridge: {from: tagged, key: lot}, levels: [{name: Tag, column: tag}]}
    measures: [{name: Amount, sum: amount}, {name: Shops, distinctCount: shop}]
    partitions: {storage: %s}`
	onEachDatabase(t, func(s *shop) {
		s.Exec("CREATE TABLE cities (city varchar(9))", "INSERT INTO cities VALUES ('Oslo')",
			"CREATE TABLE shops (chain integer, shop varchar(9), city varchar(9))",
			"INSERT INTO shops VALUES (1, 'kai', 'OSLO'), (1, 'å', 'oslo ')",
			"CREATE TABLE staff (clerk varchar(9), boss varchar(9))", "INSERT INTO staff VALUES ('ann', NULL), ('bo', 'ANN ')",
			"CREATE TABLE tag (tag varchar(9))", "INSERT INTO tag VALUES ('new')",
			"CREATE TABLE tagged (lot varchar(9), tag varchar(9))", "INSERT INTO tagged VALUES ('x', 'new')",
			"CREATE TABLE sales (chain integer, shop varchar(9), clerk varchar(9), lot varchar(9), amount integer)",
			"INSERT INTO sales VALUES (1, 'kai', 'ann', 'x', 1), (1, 'KAI', 'BO', 'X ', 10), (1, 'Å', 'bo', 'y', 100)")
		for _, storage := range []string{"molap", "rolap"} {
			s.build(fmt.Sprintf(cube, storage))
			s.shows(storage+", cities", "SELECT {Measures.Amount, Measures.Shops} ON 0, Shop.City.Members ON 1 FROM Sales", 111, 2)
			s.shows(storage+", staff", "SELECT Staff.[ann] ON 0 FROM Sales", 111)
			s.shows(storage+", tags", "SELECT Tag.[new] ON 0 FROM Sales", 11)
		}
		for _, c := range []struct{ change, undo, want string }{
			{
				"INSERT INTO cities VALUES ('osLO')",
				"DELETE FROM cities; INSERT INTO cities VALUES ('Oslo')",
				`city "OSLO" is not in table cities`,
			},
			{"INSERT INTO staff VALUES ('Ann', 'bo')", "DELETE FROM staff WHERE boss = 'bo'", `the parent "ANN "`},
			{"INSERT INTO tagged VALUES ('X', 'new')", "DELETE FROM tagged", `lot "X " is not in bridge tagged`},
		} {
			s.Exec(c.change)
			s.fails(c.change, s.tryRefresh(), c.want, "only in case or trailing blanks from several")
			s.Exec(strings.Split(c.undo, "; ")...)
		}
	})
}

func TestANewSpellingBetweenRefreshes(t *testing.T) {
	const cube = `
badRows: {unknownKey: %s}
cubes:
  - name: C
    from: f
    dimensions: [{name: Product, from: product, key: code, levels: [{name: Code, column: code}]}]
    measures: [{name: Amt, sum: amt}, {name: Products, distinctCount: code}]
    partitions: {%s}`
	forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
		db.Exec("CREATE TABLE product (code varchar(9))", "INSERT INTO product VALUES ('ab'), ('cd'), ('år')",
			"CREATE TABLE f (code varchar(9), amt int)", "INSERT INTO f VALUES ('ab', 1), ('cd', 10), ('år', 100)")
		for _, rule := range []string{"stop", "reject"} {
			for _, settings := range []string{"storage: rolap", "storage: rolap, by: Product.Code",
				`storage: holap, versionQuery: "SELECT MAX(amt) FROM f"`} {
				conn := open(t, build(t, db.Location, fmt.Sprintf(cube, rule, settings)), db.Location)
				for i, c := range [][2]string{{"AB", "ab"}, {"ab ", "ab"}, {"ÅR", "år"}} {
					amount := 1000 * (i + 1)
					db.Exec(fmt.Sprintf("INSERT INTO f VALUES ('%s', %d)", c[0], amount))
					expect(t, conn, grandTotal+" WHERE Product.["+c[1]+"]", newer)
					expect(t, conn, grandTotal+" WHERE Product.[cd]", "10")
					expect(t, conn, "SELECT {Measures.Amt, Measures.Products} ON 0 FROM C", fmt.Sprint(amount+111, " 3"))
					db.Exec("DELETE FROM f WHERE amt >= 1000")
				}
				expect(t, conn, "SELECT {Product.[ab], Product.[år]} ON 0 FROM C", "1 100")
			}
		}
	})
}
