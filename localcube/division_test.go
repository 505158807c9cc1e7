package localcube_test

import (
	"fmt"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
)

func TestPartitionsOfFilesHaveEachRowOnce(t *testing.T) {
	const early, late = "day < '2024-02-01'", "day > '2024-02-01'"
	list := func(key, a, b string) string {
		return star(fmt.Sprintf(`partitions: {list: [{name: A, %s: "%s"}, {name: B, %[1]s: "%[3]s"}]}`, key, a, b))
	}
	const query = `SELECT * FROM [sales.csv] WHERE `
	for yaml, want := range map[string]string{
		list("where", early, late): "sales.csv, line 5 meets " +
			"the condition of none of the partitions A, B",
		star(
			`partitions: {list: [{name: A, where: "product <> 2"}]}`): "sales.csv, line 5 meets the condition of none",
		list("sql", query+"product <= 2", query+"product >= 2"): "amount 4.25) is also in B",
		star(`partitions: {list: [{name: A}, {name: B, sql: "` + query +
			`product = 2"}]}`): "(day 2024-02-01, product 2, amount 4.25) is also in B",
	} {
		f := newStar(t, january+march)
		f.build(yaml)
		f.write("sales.csv", header+january+march+february)
		_, err := localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{})
		f.fails(err, want)
		f.fails(f.buildError(yaml), want)
		f.equal("the cube that stays", f.cells(), "=11.5")
	}

	f := newStar(t, january+march)
	f.build(list("where", early, late))
	without := f.define(star(`partitions: {list: [{name: A, where: "` + early + `"}]}`))
	_, err := localcube.Refresh(t.Context(), f.cube, localcube.ProcessOptions{Definition: without})
	f.fails(err, "line 4 meets the condition of none")
}

func TestPartitionsMayJoinOneTableToDifferentFacts(t *testing.T) {
	f := newFolder(t, "product.csv", products, "sales1.csv", header+january, "sales2.csv", header+january+february)
	const query = "SELECT day, product, amount FROM %s JOIN product USING (product)"
	f.build(star(fmt.Sprintf(`partitions: {list: [{name: A, sql: "`+query+`"}, {name: B, sql: "`+query+`"}]}`, "sales1", "sales2")))
	f.equal("the total", f.cells(), "=11.25")
}

// With little memory, rows are compared in several passes.
func TestATwinIsFoundInAnyPass(t *testing.T) {
	f := newFolder(t)
	f.resources.Memory = 1
	exec := f.database()
	exec(`CREATE TABLE sales(id INT); WITH RECURSIVE n(id) AS (SELECT 1 UNION ALL SELECT id + 1 ` +
		`FROM n WHERE id < 70000) INSERT INTO sales SELECT id FROM n`)
	const yaml = `{source: shop.db, cubes: [{name: C, from: sales, measures: [{name: N, count: "*"}],
  dimensions: [{name: D, levels: [{name: id}]}],
  partitions: {list: [{name: A, sql: "SELECT * FROM sales ORDER BY id LIMIT 69990"},
      {name: B, sql: "SELECT * FROM sales WHERE id > 69990 OR id = %d"}]}}]}`
	f.build(fmt.Sprintf(yaml, 0))
	f.equal("with no twin", f.cells(), "=70000")
	for id := 1; id <= 3; id++ {
		_, err := localcube.Build(t.Context(), f.define(fmt.Sprintf(yaml, id)), f.cube, localcube.BuildOptions{Resources: f.resources})
		f.fails(err, fmt.Sprintf("the row (id %d) is also in B", id))
	}
}
