package scripttest

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

var (
	scripts = flag.Int("scripts", 24, "how many random scripts to try")
	first   = flag.Int("first", 0, "the seed of the first")
)

// tally counts the cells that were compared in one way.
type tally struct{ right, withheld, refused atomic.Int64 }

func TestTheEngineAgreesWithTheReference(t *testing.T) {
	tallies := map[string]*tally{}
	for _, way := range []string{"file", "cell calculations", "subselect", "ws", "xmla", "role",
		"role that hides levels", "saved", "saved in part", "offline file", "offline file under a subselect"} {
		tallies[way] = &tally{}
	}
	t.Run("seed", func(t *testing.T) {
		for seed := *first; seed < *first+*scripts; seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				newTrial(t, uint64(seed), tallies).run()
			})
		}
	})
	for way, n := range tallies {
		t.Logf("%s: %d cells agree, %d are withheld, and %d scripts are refused", way, n.right.Load(), n.withheld.Load(), n.refused.Load())
		least := 2*n.withheld.Load() + 1000
		if way == "offline file" { // every total over a sliced dimension is withheld
			least = 1000
		}
		if *scripts >= 20 && !t.Failed() && n.right.Load() < least {
			t.Errorf("%s: too few cells have a value, which proves little", way)
		}
	}
}

// trial is one random cube, script and filter.
type trial struct {
	*testing.T
	*cube
	r       *rand.Rand
	tallies map[string]*tally
	dir     string

	script   []assignment
	yaml     string
	with     string            // the cell calculations that the cube Short lacks
	chosen   [dimensions][]int // the filter's members
	selected int               // the member that stands for some shops
	cut      int               // a dimension that loses a level, or all
	cutAll   bool
}

func newTrial(t *testing.T, seed uint64, tallies map[string]*tally) *trial {
	r := rand.New(rand.NewPCG(seed, 14))
	tr := &trial{T: t, cube: randomCube(r), r: r, tallies: tallies, dir: t.TempDir(), cut: r.IntN(2), cutAll: r.IntN(2) == 0}
	tr.script = randomScript(r, tr.cube)
	for _, d := range some(r, []int{timeDim, shopDim, accountDim, tagDim}, 2) {
		if !tr.trees[d].exists() {
			d = shopDim
		}
		tr.chosen[d] = some(r, tr.trees[d].listed()[1:], 3)
	}
	shops := tr.trees[shopDim]
	tr.selected = len(shops.members)
	shops.members = append(shops.members, member{
		name: "Several", selected: true, height: 1, children: some(r, tr.filtered(false).leavesOf(shopDim, 0), 4),
	})
	whole, short, with := write(r, tr.cube, tr.script)
	const including = "  - {name: Including, include: [{cube: Whole}]}\n"
	tr.with = with
	tr.yaml = "name: Random\ncubes:\n" + tr.definition("Whole", whole) + tr.definition("Short", short) + including + tr.roles()
	return tr
}

func (tr *trial) filtered(role bool) *sight {
	s := &sight{cube: tr.cube, role: role}
	for d, members := range tr.chosen {
		s.leaves[d] = tr.trees[d].leaves(members...)
	}
	return s
}

// roles defines one with the filter, and one that hides a measure and levels as well.
func (tr *trial) roles() string {
	var members string
	for d, chosen := range tr.chosen {
		t := tr.trees[d]
		var rules []string
		for _, m := range chosen {
			path := t.mdx(m)
			if parent := t.members[m].parent; parent > 0 {
				path = t.mdx(parent) + ".[" + t.members[m].name + "]"
			}
			if m%2 == 0 {
				path = t.hierarchy + ".&[" + t.members[m].name + "]"
			}
			rules = append(rules, fmt.Sprintf("{allow: %q}", path))
		}
		if rules != nil {
			members += fmt.Sprintf("{dimension: %s, %smembers: [%s]}, ", t.dimension, hierarchyKey(d), strings.Join(rules, ", "))
		}
	}
	cut := fmt.Sprintf("{dimension: %s, %sbottomLevel: %s}", tr.trees[tr.cut].dimension, hierarchyKey(tr.cut), tr.trees[tr.cut].levels[0])
	if tr.cutAll {
		cut = "{dimension: " + tr.trees[tr.cut].dimension + ", deny: true}"
	}
	// A sum that has no link to a dimension with a rule shows only where the role names it.
	var measures []string
	for _, m := range tr.measures {
		measures = append(measures, m.name)
	}
	return fmt.Sprintf(`roles:
  - {name: Some, cubes: [{cube: Whole, onlyMeasures: [%s], dimensions: [%s]}, {cube: Including}]}
  - {name: Few, cubes: [{cube: Whole, denyMeasures: [X%d], dimensions: [%s%s]}]}
`, strings.Join(measures, ", "), members, tr.r.IntN(len(tr.measures)), members, cut)
}

func hierarchyKey(d int) string {
	if d == timeDim {
		return "hierarchy: Calendar, "
	}
	return ""
}

func (tr *trial) must(err error) {
	tr.Helper()
	if err != nil {
		tr.Fatalf("%v\n%s", err, tr.yaml)
	}
}

func (tr *trial) build() string {
	files := tr.files()
	files["cube.yaml"] = tr.yaml
	for name, text := range files {
		tr.must(os.WriteFile(filepath.Join(tr.dir, name), []byte(text), 0o600))
	}
	def, err := localcube.ReadDefinition(filepath.Join(tr.dir, "cube.yaml"))
	tr.must(err)
	path := filepath.Join(tr.dir, "cube.cub")
	_, err = localcube.Build(tr.Context(), def, path, localcube.BuildOptions{NoAggregations: true})
	tr.must(err)
	return path
}

func (tr *trial) serve(path string) (address string) {
	file, err := localcube.Open(path, localcube.OpenOptions{})
	tr.must(err)
	s, err := server.New(tr.Context(), []server.Database{{Path: path, Source: file}}, server.Options{})
	tr.must(err)
	listener, err := new(net.ListenConfig).Listen(tr.Context(), "tcp", "127.0.0.1:0")
	tr.must(err)
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- s.Serve(ctx, listener) }()
	tr.Cleanup(func() {
		stop()
		tr.must(errors.Join(<-served, file.Close()))
	})
	return listener.Addr().String()
}

// absentServer returns the URL of a server that is away.
func (tr *trial) absentServer() string {
	away := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	tr.Cleanup(away.Close)
	return "ws://" + away.Listener.Addr().String() + "/sync"
}

func (tr *trial) open(connection string) *provider.Conn {
	conn, err := provider.Open(tr.Context(), "Data Source="+connection)
	tr.must(err)
	tr.Cleanup(func() { _ = conn.Close() })
	return conn
}

func (tr *trial) run() {
	path := tr.build()
	address := tr.serve(path)
	ws := "ws://" + address + "/sync"
	xmla := "http://" + address + "/xmla"
	filtered, underRole := newReference(*tr.filtered(false), tr.script), newReference(*tr.filtered(true), tr.script)
	whole := filtered
	within := "[Whole]"
	where := []string{}
	for d, members := range tr.chosen {
		if members != nil {
			whole = whole.lifted[d]
			where = append(where, tr.trees[d].setMDX(members))
			within = "(SELECT " + tr.trees[d].setMDX(members) + " ON 0 FROM " + within + ")"
		}
	}
	file := tr.open(path)
	tr.compare(way{name: "file", conn: file, reference: whole, from: "[Whole]"})
	tr.compare(way{name: "cell calculations", conn: file, reference: whole, with: tr.with, from: "[Short]"})
	tr.compare(way{name: "subselect", conn: file, reference: filtered, from: within})
	tr.compare(way{name: "ws", conn: tr.open(ws), reference: whole, from: "[Whole]"})
	tr.compare(way{name: "xmla", conn: tr.open(xmla), reference: whole, from: "[Whole]"})
	door := pick(tr.r, []string{path, ws, ws + ";Execution Location=Server", xmla})
	tr.compare(way{name: "role", conn: tr.open(door + ";Roles=Some"), reference: underRole, from: "[Whole]", partial: true})
	tr.compare(way{name: "role", conn: tr.open(door + ";Roles=Some"), reference: underRole, from: "[Including]", partial: true})
	tr.compare(way{
		name:      "role that hides levels",
		conn:      tr.open(door + ";Roles=Few"),
		reference: underRole,
		from:      "[Whole]",
		partial:   true,
		cut:       true,
	})

	origin := tr.open(pick(tr.r, []string{path, ws}))
	options := provider.SaveOptions{Cube: "Whole", Where: where}
	tr.compare(way{name: "saved", conn: tr.save(origin, "slice.cub", options), reference: filtered, from: "[Whole]", partial: true})
	standIn := tr.open(tr.absentServer() + ";Offline File=" + filepath.Join(tr.dir, "slice.cub"))
	tr.compare(way{name: "offline file", conn: standIn, reference: whole, from: "[Whole]", partial: true, only: filtered})
	tr.compare(way{name: "offline file under a subselect", conn: standIn, reference: filtered, from: within, partial: true, only: filtered})
	options.Measures = []string{tr.measures[tr.r.IntN(tr.stored)].name, tr.measures[tr.stored].name}
	for d, t := range tr.trees {
		if t.exists() && (d != tr.cut || !tr.cutAll) {
			options.Dimensions = append(options.Dimensions, t.dimension)
		}
	}
	t := tr.trees[tr.cut]
	if !tr.cutAll {
		options.Depth = []string{t.hierarchy + ".[" + t.levels[0] + "]"}
	}
	tr.compare(way{
		name:      "saved in part",
		conn:      tr.save(origin, "part.cub", options),
		reference: filtered,
		from:      "[Whole]",
		partial:   true,
		cut:       true,
	})
}

func (tr *trial) save(origin *provider.Conn, name string, options provider.SaveOptions) *provider.Conn {
	path := filepath.Join(tr.dir, name)
	_, err := origin.Save(tr.Context(), path, options)
	tr.must(err)
	if tr.r.IntN(4) == 0 {
		comparison, err := origin.VerifySaved(tr.Context(), path)
		tr.must(err)
		if len(comparison.Differences) > 0 {
			tr.Fatalf("%s differs from its origin: %q\n%s", name, comparison.Differences, tr.yaml)
		}
	}
	return tr.open(path)
}

// way is one in which the engine is asked.
type way struct {
	name       string
	conn       *provider.Conn
	reference  *reference
	only       *reference // shows the members to ask about, if those are not the reference's
	with, from string
	partial    bool // a cell may fail, or a calculation be absent, for want of something
	cut        bool // the trial's levels are hidden, and some measures
}

// isWithheld reports whether a cell fails for want of something. XMLA has only the message to tell that by.
func isWithheld(c olap.Cell) bool {
	return c.Err != nil && (errors.Is(c.Err, olap.ErrMissing) || strings.Contains(c.Err.Message, "the role hides"))
}

// compare asks for every cell, and then for some in other words.
func (tr *trial) compare(w way) {
	var sets []string
	cells := 1
	for d, t := range tr.trees {
		members := slices.DeleteFunc(t.listed(), func(m int) bool {
			return !cmp.Or(w.only, w.reference).shows(d, m) || w.cut && d == tr.cut && (t.members[m].height == 0 || tr.cutAll && m > 0)
		})
		cells *= len(members)
		if len(members) > 1 {
			sets = append(sets, "AddCalculatedMembers("+t.setMDX(members)+")")
		}
	}
	ask := func(nonEmpty string, sets []string, where string) string {
		return w.with + "SELECT Measures.AllMembers ON 0, " + nonEmpty + strings.Join(sets, " * ") + " ON 1 FROM " + w.from + where
	}
	rows, answered := tr.check(w, ask("", sets, ""), cell{})
	if !answered {
		return
	}
	if len(rows) < cells {
		tr.Fatalf("%s: there are %d rows, and must be %d\n%s", w.name, len(rows), cells, tr.yaml)
	}
	if tr.r.IntN(4) == 0 {
		kept, _ := tr.check(w, ask("NON EMPTY ", sets, ""), cell{})
		for at, filled := range rows {
			if _, ok := kept[at]; filled && !ok {
				tr.Fatalf("%s: NON EMPTY drops the row %v\n%s", w.name, at, tr.yaml)
			}
		}
	}
	if shops := tr.trees[shopDim]; !w.cut && len(shops.members[tr.selected].children) > 1 {
		sets[0] = pick(tr.r, []string{sets[0], "[Time].[Month].Members", "[Time].[Year].Members"})
		tr.check(w, ask("", slices.Delete(sets, 1, 2), " WHERE "+shops.setMDX(shops.members[tr.selected].children)), cell{
			shopDim: tr.selected,
		})
	}
}

// check compares the cells of a query, whose slicer is at a cell. It returns whether each row has a value.
func (tr *trial) check(w way, mdx string, slicer cell) (rows map[cell]bool, answered bool) {
	result, err := w.conn.Query(tr.Context(), mdx)
	tally := tr.tallies[w.name]
	if w.cut && errors.Is(err, olap.ErrUnknownName) && strings.Contains(err.Error(), "cube") {
		tally.refused.Add(1) // no stored measure is left
		return nil, false
	}
	if w.only != nil && errors.Is(err, olap.ErrOffline) {
		tally.refused.Add(1) // it lists or names members outside the subset
		return nil, false
	}
	if err != nil {
		tr.Fatalf("%s: %v\n%s\n%s", w.name, err, mdx, tr.yaml)
	}
	if !w.cut && len(result.Axes[0].Tuples) != len(tr.measures) {
		tr.Fatalf("%s: there are %d measures\n%s", w.name, len(result.Axes[0].Tuples), tr.yaml)
	}
	rows = map[cell]bool{}
	for row, tuple := range result.Axes[1].Tuples {
		at := tr.cellOf(tuple, slicer)
		rows[at] = false
		for column, measure := range result.Axes[0].Tuples {
			found := result.At(column, row)
			if w.partial && isWithheld(found) {
				tally.withheld.Add(1)
				continue
			}
			got := valueOf(found)
			want := w.reference.final(len(tr.script), int(measure[0].Name[1]-'0'), at)
			if !got.equals(want) && (!got.isError() || !want.isError()) {
				tr.Fatalf("%s: %s at %s is %v (%v), and must be %v\n%s\n%s%v",
					w.name, measure[0].Name, tr.describe(at), got, found.Err, want, mdx, tr.yaml, tr.files())
			}
			rows[at] = rows[at] || got.kind == number || got.kind == word
			tally.right.Add(1)
		}
	}
	return rows, true
}

func (tr *trial) cellOf(tuple olap.Tuple, at cell) cell {
	for _, m := range tuple {
		for d, t := range tr.trees {
			if i := slices.IndexFunc(t.members, func(own member) bool { return own.name == m.Name }); i > 0 {
				at[d] = i
			}
		}
	}
	return at
}

func (tr *trial) describe(at cell) (names []string) {
	for d, m := range at {
		names = append(names, tr.name(d, m))
	}
	return names
}

func valueOf(c olap.Cell) value {
	switch {
	case c.Err != nil:
		return value{kind: failed}
	case c.Value.IsEmpty():
		return value{}
	case c.Value.IsNumber():
		return num(c.Value.Float())
	case c.Value.String() == "a text":
		return value{kind: word}
	}
	return value{kind: -1}
}
