package engine_test

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// spot is a member that the slow evaluator knows by its level and ordinal.
type spot struct {
	level   olap.LevelID
	ordinal uint32
}

// tuples is a set, with the MDX that gives it.
type tuples struct {
	mdx  string
	list [][]spot
}

// picker draws parts of queries on a random database.
type picker struct {
	*rand.Rand
	db *olaptest.Database
}

func (p picker) hierarchyName(h olap.HierarchyID) string {
	s := p.db.Schema
	return syntax.Quote(s.Dimensions[s.Hierarchies[h].Dimension].Name) + "." + syntax.Quote(s.Hierarchies[h].Name)
}

func (p picker) name(m spot) string {
	return fmt.Sprint(p.db.Schema.Levels[m.level].Name, " ", m.ordinal)
}

func (p picker) memberMDX(m spot) string {
	return p.hierarchyName(p.db.Schema.Levels[m.level].Hierarchy) + "." + syntax.Quote(p.name(m))
}

// level returns a level of few members, and the visible ones among them.
func (p picker) level(h olap.HierarchyID) (olap.LevelID, []spot) {
	levels := p.db.Schema.Hierarchies[h].Levels
	for {
		id := levels[p.IntN(len(levels))]
		level := &p.db.Schema.Levels[id]
		var members []spot
		for m := range level.Count {
			if !level.Placeholders.Has(m) {
				members = append(members, spot{id, m})
			}
		}
		if len(members) > 0 && len(members) < 100 {
			return id, members
		}
	}
}

func (p picker) member(h olap.HierarchyID) spot {
	_, members := p.level(h)
	return members[p.IntN(len(members))]
}

// set returns a level's members, a list, a crossjoin or a list of tuples.
func (p picker) set(hierarchies []olap.HierarchyID) (s tuples) {
	switch h := hierarchies[0]; {
	case len(hierarchies) > 1 && p.IntN(3) > 0:
		left := p.set(hierarchies[:1])
		right := p.set(hierarchies[1:])
		for _, x := range left.list {
			for _, y := range right.list {
				s.list = append(s.list, slices.Concat(x, y))
			}
		}
		s.mdx = left.mdx + " * " + right.mdx
	case len(hierarchies) == 1 && p.IntN(2) == 0 && (p.db.Schema.Dialect != olap.Mondrian || !p.db.Schema.Hierarchies[h].ParentChild):
		id, members := p.level(h)
		for _, m := range members {
			s.list = append(s.list, []spot{m})
		}
		s.mdx = p.hierarchyName(h) + "." + syntax.Quote(p.db.Schema.Levels[id].Name) + ".Members"
	default:
		var items []string
		for range 1 + p.IntN(4) {
			var tuple []spot
			var names []string
			for _, h := range hierarchies {
				m := p.member(h)
				tuple = append(tuple, m)
				names = append(names, p.memberMDX(m))
			}
			s.list = append(s.list, tuple)
			items = append(items, "("+strings.Join(names, ", ")+")")
		}
		s.mdx = "{" + strings.Join(items, ", ") + "}"
	}
	return s
}

// hierarchies returns all of them, shuffled.
func (p picker) hierarchies() (ids []olap.HierarchyID) {
	for _, i := range p.Perm(len(p.db.Schema.Hierarchies)) {
		ids = append(ids, olap.HierarchyID(i))
	}
	return ids
}

// scan computes the measures from the facts that lie in every one of some sets.
func scan(db *olaptest.Database, sets ...[][]spot) map[string]float64 {
	values := map[string]float64{}
	buyers := map[int64]bool{}
	priced := 0.0
	for _, fact := range db.Facts[olaptest.Sales] {
		if !slices.ContainsFunc(fact.Places, func(place olaptest.Place) bool { return liesInAll(place, sets) }) {
			continue
		}
		for name, unit := range map[string]float64{"Units": 1, "Amount": 100, "Price": 100} {
			if d := fact.Values[db.Measure(name)]; !d.Null {
				values[name] += float64(d.Int) / unit
			}
		}
		if !fact.Values[db.Measure("Price")].Null {
			priced++
		}
		if d := fact.Values[db.Measure("Buyers")]; !d.Null {
			buyers[d.Int] = true
		}
		values["Buyers"] = float64(len(buyers))
	}
	if priced > 0 {
		values["Price"] /= priced
	}
	if units, ok := values["Units"]; ok && len(buyers) > 0 {
		values["Each"] = units / values["Buyers"]
	}
	return values
}

func liesInAll(place olaptest.Place, sets [][][]spot) bool {
	outside := func(m spot) bool { return place[m.level] != m.ordinal }
	for _, set := range sets {
		if !slices.ContainsFunc(set, func(tuple []spot) bool { return !slices.ContainsFunc(tuple, outside) }) {
			return false
		}
	}
	return true
}

func near(a, b float64) bool {
	return a == b || math.Abs(a-b) <= 1e-9*max(1, math.Abs(a)) || math.IsNaN(a) && math.IsNaN(b)
}

func execute(t testing.TB, s *engine.Session, snap olap.Snapshot, mdx string) (*olap.Cellset, error) {
	statement, err := mdxparse.Parse(mdx)
	if err != nil {
		return nil, err
	}
	return run.Evaluate(t.Context(), s, snap, statement)
}

func TestRandomQueriesAgreeWithAScanOfTheFacts(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		p := picker{olaptest.Rand(seed), olaptest.Random(seed)}
		snap := olaptest.Pin(t, olaptest.NewSource(p.db))
		session := engine.NewSession(engine.Options{})
		for range 25 {
			mdx, want := p.filteredQuery()
			result, err := execute(t, session, snap, mdx)
			if err != nil {
				t.Fatalf("seed %d: %s\n%v", seed, mdx, err)
			}
			if got := valuesByName(t, result); !maps.EqualFunc(got, want, near) {
				t.Fatalf("seed %d: %s\n got %v\nwant %v", seed, mdx, got, want)
			}
		}
	}
}

// filteredQuery returns a query, and each of its cells that is not empty.
func (p picker) filteredQuery() (string, map[string]float64) {
	free := p.hierarchies()
	from := "[Sales]"
	where := ""
	rows := p.set(free[:1+p.IntN(2)])
	var filters [][][]spot
	for range p.IntN(3) {
		sub := p.set(p.hierarchies()[:1+p.IntN(2)])
		from = "(SELECT " + sub.mdx + " ON 0 FROM " + from + ")"
		filters = append(filters, sub.list)
	}
	if p.IntN(3) > 0 {
		slicer := p.set(free[2 : 3+p.IntN(2)])
		where = " WHERE " + slicer.mdx
		filters = append(filters, slicer.list)
	}
	want := map[string]float64{}
	for _, tuple := range rows.list {
		key := ""
		for _, m := range tuple {
			key += p.name(m) + "/"
		}
		for measure, v := range scan(p.db, append(filters, [][]spot{tuple})...) {
			want[key+measure] = v
		}
	}
	return "WITH MEMBER [Measures].[Each] AS Divide([Units], [Buyers]) SELECT {[Units], [Amount], [Price], [Buyers], [Each]} ON 0, " +
		[]string{"", "NON EMPTY "}[p.IntN(2)] + rows.mdx + " ON 1 FROM " + from + where, want
}

func valuesByName(t *testing.T, result *olap.Cellset) map[string]float64 {
	t.Helper()
	values := map[string]float64{}
	for row, tuple := range result.Axes[1].Tuples {
		key := ""
		for _, m := range tuple {
			key += m.Name + "/"
		}
		for column, measure := range result.Axes[0].Tuples {
			if cell := result.At(column, row); cell.Err != nil {
				t.Fatal(cell.Err)
			} else if !cell.Value.IsEmpty() {
				values[key+measure[0].Name] = cell.Value.Float()
			}
		}
	}
	return values
}
