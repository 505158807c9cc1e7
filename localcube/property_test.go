package localcube_test

import (
	"database/sql"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

var seeds = flag.Int("seeds", 21, "how many histories TestHistories tries")

const shopDefinition = `
source: %s
badRows: {unknownKey: %s}
tables: [{name: sales, from: "%s"}]
cubes:
  - name: Sales
    from: sales
    dimensions:
      - {name: Date, date: day, levels: [{name: Year}, {name: Month}]}
      - {name: Product, from: product, key: product, levels: [{name: Category, column: category}, {name: Item, column: name}]}
      - {name: Shop, levels: [{name: Shop, column: shop}]}
      - {name: Clerk, from: clerk, key: clerk, levels: [{name: Clerk, column: clerk}]}
      - {name: Tag, from: tag, key: tag, via: product, bridge: {from: tagged, key: product}, levels: [{name: Tag, column: tag}]}
    measures:
      - {name: Amount, sum: amount}
      - {name: Most, max: amount}
      - {name: Lines, count: "*"}
      - {name: Buyers, distinctCount: buyer}
      - {name: Products, distinctCount: product}
      - {name: Clerks, distinctCount: clerk}
    aggregations: {list: [[Date.Month, Product.Category], [Clerk.Clerk], [Shop.Shop], [Product.Item]]}
    partitions: {%s}
`

type sale struct {
	id, updated, file, product int
	day, shop, amount, buyer   string
	clerk                      string // with _ for a blank
}

// history is some sources that change at random, and a cube that follows them.
type history struct {
	*folder
	*rand.Rand
	db         *sql.DB // or nil, for files
	strict     bool    // facts hold only known keys
	sales      []sale
	categories map[int]string // by product
	names      map[int]string
	clerks     []string
	clock      int
}

func (h *history) sell(n int) {
	for range n {
		h.clock++
		products := slices.Sorted(maps.Keys(h.categories))
		s := sale{
			id:      h.clock,
			updated: h.clock,
			file:    h.clock / 25,
			product: products[h.IntN(len(products))],
			shop:    fmt.Sprint("s", h.IntN(2+h.clock/20)),
		}
		month := max(0, h.clock/20-h.IntN(2)) + 10
		s.day = fmt.Sprintf("%d-%02d-%02d", 2023+month/12, 1+month%12, 1+h.IntN(28))
		s.amount = fmt.Sprint(h.IntN(100))
		s.buyer = fmt.Sprint(h.IntN(9))
		s.clerk = []string{"ann", "ann", "ANN", "Ann_", "bo", "bo", "bo__"}[h.IntN(7)]
		late := h.clock > 60
		switch h.IntN(25) {
		case 0:
			s.amount = ""
			s.buyer = ""
		case 1:
			if late {
				s.amount += "." + strings.Repeat("5", 1+h.IntN(3))
			}
		case 2:
			if late {
				s.buyer = "guest"
			}
		case 3, 4:
			if !h.strict {
				s.product = h.IntN(14)
			}
		}
		h.sales = append(h.sales, s)
	}
}

func (h *history) change() string {
	product := h.IntN(14)
	at := h.IntN(len(h.sales))
	_, known := h.categories[product]
	switch h.IntN(13) {
	case 0:
		h.sales = slices.Delete(h.sales, at, at+1)
		return "delete a sale"
	case 1:
		h.clock++
		h.sales[at].amount = "7"
		h.sales[at].day = h.sales[h.IntN(len(h.sales))].day
		h.sales[at].updated = h.clock
		return "correct a sale"
	case 2, 3:
		h.categories[product] = fmt.Sprint("c", h.IntN(4))
		h.names[product] = fmt.Sprint("p", product, "v", h.IntN(2))
		return "add, move or rename a product"
	case 4:
		if !known || product < 2 {
			return "nothing"
		}
		delete(h.categories, product)
		if h.strict {
			h.sales = slices.DeleteFunc(h.sales, func(s sale) bool { return s.product == product })
		}
		return "delete a product"
	case 5:
		last := h.sales[len(h.sales)-1]
		h.sales = slices.DeleteFunc(h.sales, func(s sale) bool { return s.file == last.file && s.file > 1 })
		return "delete the last file"
	case 6:
		h.sales[at].amount = fmt.Sprint(h.IntN(100))
		return "correct a sale, and leave its watermarks"
	case 7:
		a := &h.sales[at]
		b := &h.sales[max(at-1, 0)]
		a.shop, b.shop = b.shop, a.shop
		a.product, b.product = b.product, a.product
		return "swap the keys of two sales"
	case 8:
		s := &h.sales[at]
		s.id = -s.id
		s.updated = 0
		s.amount = "3"
		return "delete a sale, and insert a back-dated one"
	case 9:
		h.clerks[0] = []string{"ann", "ANN", "aNN"}[h.IntN(3)]
		return "respell a clerk"
	case 10:
		if h.strict {
			return "nothing"
		}
		if len(h.clerks) > 2 {
			h.clerks = h.clerks[:2]
			return "delete a clerk's namesake"
		}
		h.clerks = append(h.clerks, []string{"Ann_", "BO"}[h.IntN(2)])
		return "add a clerk's namesake"
	}
	h.sell(1 + h.IntN(30))
	return "sell"
}

func (h *history) save() {
	tables := map[string][][]any{
		"tag": {{"tag"}, {"even"}, {"small"}}, "tagged": {{"product", "tag"}}, "product": {{"product", "category", "name"}},
	}
	for _, p := range slices.Sorted(maps.Keys(h.categories)) {
		tables["product"] = append(tables["product"], []any{p, h.categories[p], h.names[p]})
		if p%2 == 0 {
			tables["tagged"] = append(tables["tagged"], []any{p, "even"})
		}
		if h.categories[p] < "c2" {
			tables["tagged"] = append(tables["tagged"], []any{p, "small"})
		}
	}
	tables["clerk"] = [][]any{{"clerk"}}
	for _, clerk := range h.clerks {
		tables["clerk"] = append(tables["clerk"], []any{clerk})
	}
	for _, s := range h.sales {
		name := "sales"
		if h.db == nil {
			name = fmt.Sprintf("sales-%02d", s.file)
		}
		if tables[name] == nil {
			tables[name] = [][]any{{"id", "updated", "day", "product", "shop", "amount", "buyer", "clerk"}}
		}
		tables[name] = append(tables[name], []any{s.id, s.updated, s.day, s.product, s.shop, s.amount, s.buyer, s.clerk})
	}
	old, err := filepath.Glob(filepath.Join(h.dir, "*.csv"))
	h.check(err)
	for _, path := range old {
		h.check(os.Remove(path))
	}
	for name, rows := range tables {
		h.saveTable(name, rows)
	}
}

func (h *history) saveTable(name string, rows [][]any) {
	var lines []string
	for _, row := range rows {
		lines = append(lines, strings.NewReplacer(" ", ",", "_", " ", "\n", "").Replace(fmt.Sprintln(row...)))
	}
	if h.db == nil {
		h.write(name+".csv", strings.Join(lines, "\n")+"\n")
		return
	}
	script := fmt.Sprintf("DROP TABLE IF EXISTS %s; CREATE TABLE %[1]s (%s NUMERIC);", name, strings.ReplaceAll(lines[0], ",", " NUMERIC,"))
	for _, line := range lines[1:] {
		script += fmt.Sprintf("INSERT INTO %s VALUES (%s);",
			name, strings.ReplaceAll("'"+strings.ReplaceAll(line, ",", "','")+"'", "''", "NULL"))
	}
	_, err := h.db.ExecContext(h.Context(), "BEGIN;"+strings.ReplaceAll(script, "day NUMERIC", "day DATE")+"COMMIT")
	h.check(err)
}

// command does something that leaves the cube fit for a refresh. It may fail where the sources have moved on.
func (h *history) command() string {
	partitions := h.info().Partitions
	objects := []string{"", "Sales", "Product", "Tag", "Date"}
	for _, p := range partitions {
		objects = append(objects, strings.TrimSuffix("Sales/"+p.Name, "/"))
	}
	kinds := []localcube.ProcessType{"default", "full", "data", "indexes", "add", "update", "clear", "structure", "merge"}
	var commands []localcube.Command
	for range 1 + h.IntN(3) {
		c := localcube.Command{Type: kinds[h.IntN(len(kinds))], Object: objects[h.IntN(len(objects))]}
		if c.Type == localcube.ProcessMerge && len(partitions) > 0 {
			c.Into = partitions[h.IntN(len(partitions))].Name
		}
		commands = append(commands, c)
	}
	if h.IntN(3) == 0 { // rows that the cube may have already, all or some
		add := localcube.Command{Type: "add", Object: objects[len(objects)-1]}
		add.Table.Where = fmt.Sprint("id > ", h.clock-h.IntN(40))
		if h.IntN(2) == 0 {
			add.Object = "Sales"
		}
		commands = []localcube.Command{add}
	}
	o := localcube.ProcessOptions{
		Affected: h.IntN(2) == 0, Separately: h.IntN(4) == 0, DryRun: h.IntN(5) == 0, LazyAggregations: h.IntN(4) == 0,
	}
	o.Resources = h.resources
	_, err := h.try(o, commands...)
	if err != nil && (strings.Contains(err.Error(), "internal error") || strings.Contains(err.Error(), olap.ErrDamaged.Error())) {
		h.Fatalf("%v: %v", commands, err)
	}
	var said []string
	for _, c := range commands {
		said = append(said, fmt.Sprint(c.Type, " ", c.Object, " ", c.Into, c.Table.Where))
	}
	return fmt.Sprintf("%q, affected %t, dry %t: %v", said, o.Affected, o.DryRun, err)
}

// Whatever has happened before, a refresh must give what a new build without aggregations
// does. So must "default" after any commands, while the sources stay as they are.
func TestHistories(t *testing.T) {
	const marks = ", inserted: id, updated: updated"
	schemes := []struct{ source, partitions string }{
		{".", ""}, {".", "byFile: true"}, {".", "by: Date.Month"}, {".", "by: Date.Month, keep: 3"},
		{".", "by: Product.Category"}, {".", "by: Shop.Shop"},
		{".", `list: [{name: A, where: "shop = 's0'", slice: ["[Shop].[s0]"]}, {name: B, where: "shop <> 's0'"}]`},
		{"shop.db", ""}, {"shop.db", "storage: molap" + marks},
		{"shop.db", "by: Date.Month" + marks}, {"shop.db", "by: Date.Month, keep: 2" + marks},
		{"shop.db", "by: Product.Item" + marks}, {"shop.db", "by: Shop.Shop" + marks},
		{"shop.db", "by: Product.Category" + marks}, {"shop.db", "by: Date.Month"},
		{"shop.db", "storage: rolap"}, {"shop.db", "storage: holap" + marks}, {"shop.db", "by: Date.Month, storage: holap" + marks},
		{"shop.db", `by: Date.Month, list: [{name: "Dec 2023", storage: rolap}]`},
		{"shop.db", "inserted: id, by: Clerk.Clerk"},
		{"shop.db", `inserted: id, list: [{name: A, sql: "SELECT * ` +
			`FROM sales WHERE shop < 's2'"}, {name: B, sql: "SELECT * FROM sales WHERE shop >= 's2'"}]`},
	}
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			scheme := schemes[seed%len(schemes)]
			policy := []string{"stop", "unknown", "reject"}[seed%3]
			from := "sales-*.csv"
			h := &history{
				folder: newFolder(t), Rand: rand.New(rand.NewPCG(uint64(seed), 1)), strict: policy == "stop", clerks: []string{"ann", "bo"},
				categories: map[int]string{0: "c0", 1: "c1", 2: "c1", 3: "c2"}, names: map[int]string{0: "a", 1: "b", 2: "c", 3: "d"},
			}
			if scheme.source != "." {
				var err error
				h.db, err = sql.Open("sqlite3", filepath.Join(h.dir, scheme.source)+"?_sync=0")
				h.check(err)
				defer h.db.Close()
				from = "sales"
			}
			if seed%2 == 1 { // all that can spill does
				h.resources.Memory = 1
			}
			t.Log(scheme, policy, h.resources.Memory)
			h.follow(fmt.Sprintf(shopDefinition, scheme.source, policy, from, scheme.partitions))
		})
	}
}

func (h *history) follow(yaml string) {
	h.sell(60)
	h.save()
	h.build(yaml)
	for range 3 {
		for range h.IntN(3) {
			h.Log(h.change())
		}
		h.save()
		if h.IntN(2) == 0 {
			h.Log(h.command())
		}
		report := h.refresh()
		h.Log("refresh: ", changes(report), report.Warnings)
		inFile := strings.NewReplacer("rolap", "molap", "holap", "molap").Replace(yaml)
		fresh := filepath.Join(h.dir, "fresh.cub")
		_, err := localcube.Build(h.Context(), h.define(inFile), fresh, localcube.BuildOptions{NoAggregations: true})
		h.check(err)
		want, err := dump(h.T, fresh)
		h.check(err)
		h.answers(want)
		before := h.info().Version.ID
		wantTotal := h.cells()
		if again := h.refresh(); len(again.Changes) > 0 || h.info().Version.ID != before {
			h.Fatalf("a second refresh changed the version, or: %s", changes(again))
		}
		h.Log(h.command())
		if total := h.cells(); total != wantTotal && !strings.Contains(total, "not processed") {
			h.Fatalf("the total is %s, not %s, in %s", total, wantTotal, h.partitions())
		}
		h.Log("default: ", changes(h.process(localcube.ProcessDefault, "")))
		h.answers(want)
	}
}

func (h *history) answers(want []string) {
	got := h.dump()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			h.Fatalf("\n got %s\nwant %s\nin %s", got[i], want[i], h.partitions())
		}
	}
}
