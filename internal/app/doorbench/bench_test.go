//go:build unix

package doorbench

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

// feature is a statement, a list of members or a copy to save.
type feature struct {
	name    string
	session string // a statement that runs first
	mdx     string
	members *provider.MemberQuery
	save    *provider.SaveOptions
	cached  bool // the connection has its cache, and a statement's text stays the same
}

func features() []feature {
	const (
		grid    = "SELECT Product.Family.Members ON 0, [Date].[Month].Members ON 1 FROM Sales"
		million = "SELECT Measures.Members ON 0, Customer.Customer.Members ON 1 FROM Sales"
		level   = "[Customer].[Customer]"
	)
	list := func(name string, query provider.MemberQuery) feature {
		query.Cube = "Sales"
		query.Limit = 101
		return feature{name: name, members: &query, cached: true}
	}
	return []feature{
		{name: "120-cells", mdx: grid},
		{name: "120-cells-again", mdx: grid, cached: true},
		{name: "million-cells", mdx: million},
		{name: "100-facts", mdx: "DRILLTHROUGH MAXROWS 100 SELECT FROM Sales"},
		{name: "100000-facts", mdx: "DRILLTHROUGH MAXROWS 100000 SELECT FROM Sales"},
		list("level-page", provider.MemberQuery{Of: level, Offset: 100_000}),
		list("hierarchy-page", provider.MemberQuery{Of: "[Customer]", Offset: 100_000}),
		list("children", provider.MemberQuery{Of: "[Customer].[Country 3]", Relatives: olap.Children}),
		list("properties-page", provider.MemberQuery{Of: level, Offset: 100_000, Properties: true}),
		list("search-level", provider.MemberQuery{Of: level, Search: "12345"}),
		list("search-cube", provider.MemberQuery{Search: "12345"}),
		{name: "levels-rowset", mdx: "SELECT * FROM $SYSTEM.MDSCHEMA_LEVELS", cached: true},
		{name: "members-rowset", mdx: "SELECT * FROM $SYSTEM.MDSCHEMA_MEMBERS WHERE LEVEL_UNIQUE_NAME = '" + level + "'", cached: true},
		{
			name: "session-member", session: "CREATE MEMBER Sales.Measures.Profit AS Measures.Revenue - Measures.Cost",
			mdx: grid + " WHERE Measures.Profit",
		},
		{
			name: "session-set", session: "CREATE SET Sales.Ranked AS Order(Customer.Customer.Members, Measures.Revenue, BDESC)",
			mdx: "SELECT Measures.Revenue ON 0, Subset(Ranked, 100000, 100) ON 1 FROM Sales",
		},
		{name: "save-small", save: &provider.SaveOptions{Depth: []string{"Customer.Country", "Date.Month", "Product.Family"}}},
		{name: "save-all", save: &provider.SaveOptions{}},
	}
}

// BenchmarkDoors reports the CPU time of client and server together. Each feature has
// run once before, so files are open and members have been read.
func BenchmarkDoors(b *testing.B) {
	path := buildCube(b)
	address := serve(b, path)
	saved := filepath.Join(b.TempDir(), "copy.cub")
	_, err := open(b, path).Save(b.Context(), saved, provider.SaveOptions{})
	check(b, err)
	socket := "ws://" + address
	xmla := "http://" + address + "/xmla"
	doors := []struct {
		name, source string
		enter        door
	}{
		{"file", path, throughProvider},
		{"file-role", path + ";Roles=Most", throughProvider},
		{"copy", saved, throughProvider},
		{"sql", path, throughSQL},
		{"ws", socket, throughProvider},
		{"ws-role", socket + ";Roles=Most", throughProvider},
		{"ws-on-server", socket + ";Execution Location=Server", throughProvider},
		{"xmla", xmla, throughProvider},
		{"xmla-role", xmla + ";Roles=Most", throughProvider},
		{"xmla-sql", xmla, throughSQL},
		{"xml", onlyXML(b, xmla), throughProvider},
		{"xml-server", xmla, throughPost(xmla)},
		{"page", path, throughPage},
		{"csv", path, throughCommand(render.CSV)},
		{"json", path, throughCommand(render.JSON)},
		{"table", path, throughCommand(render.Table)},
		{"markdown", path, throughCommand(render.Markdown)},
		{"xlsx", path, throughCommand(render.XLSX)},
		{"shell", path, throughShell},
	}
	for _, f := range features() {
		for _, d := range doors {
			b.Run(f.name+"/"+d.name, func(b *testing.B) {
				connection := "Data Source=" + d.source
				if !f.cached {
					connection += ";Client Cache=Off"
				}
				measure(b, f, d.enter(b, connection, f))
			})
		}
	}
}

func measure(b *testing.B, f feature, run step) {
	if run == nil {
		b.Skip("the interface does not have this feature")
	}
	run(f)
	runtime.GC()
	start := cpuTime(b)
	for round := 1; b.Loop(); round++ {
		run(f.varied(round))
	}
	b.ReportMetric(float64(cpuTime(b)-start)/float64(time.Millisecond)/float64(b.N), "cpu-ms/op")
}

// varied returns the feature in a form that no cache has the answer to.
func (f feature) varied(round int) feature {
	if f.mdx != "" && !f.cached {
		f.mdx += fmt.Sprintf(" /* %d */", time.Now().UnixNano())
	}
	if f.members != nil {
		query := *f.members
		if query.Offset > 0 {
			query.Offset += round * 997 % 90_000
		}
		if query.Search != "" {
			query.Search = fmt.Sprintf("%06d", rand.IntN(customers))
		}
		f.members = &query
	}
	return f
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
