package engine_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// pager compares pages of members with the same part of what AllMembers gives.
type pager struct {
	works
	cube string
}

func (p pager) allMembers(of string) (members []*olap.Member) {
	result, err := p.run("SELECT " + of + ".AllMembers ON 0 FROM [" + p.cube + "]")
	if err != nil {
		p.Fatal(err)
	}
	return slices.Concat(result.Axes[0].Tuples...)
}

func (p pager) compare(q olap.MemberQuery, all []*olap.Member) {
	p.Helper()
	q.Cube = p.cube
	want := slices.DeleteFunc(slices.Clone(all), func(m *olap.Member) bool { return !strings.Contains(strings.ToLower(m.Name), q.Search) })
	want = want[min(q.Offset, len(want)):]
	if q.Limit > 0 {
		want = want[:min(q.Limit, len(want))]
	}
	got, err := p.Members(p.Context(), p.snap, q)
	if err != nil || !slices.EqualFunc(got, want, func(a, b *olap.Member) bool { return reflect.DeepEqual(a, b) }) {
		p.Fatalf("%+v: %v\n got %s\nwant %s", q, err, names(got), names(want))
	}
}

// offsets returns each of the first positions in a list, ever fewer of the later ones, and those around its end.
func offsets(length int) (all []int) {
	for offset := 0; offset < length; offset += 1 + offset/8 {
		all = append(all, offset)
	}
	return append(all, max(length-1, 0), length, length+1)
}

func (p pager) everyPage(of string) []*olap.Member {
	all := p.allMembers(of)
	for _, offset := range offsets(len(all)) {
		for _, limit := range []int{0, 1, 3} {
			p.compare(olap.MemberQuery{Of: of, Offset: offset, Limit: limit}, all)
			p.compare(olap.MemberQuery{Of: of, Offset: offset, Limit: limit, Search: "a"}, all)
		}
	}
	return all
}

func TestEveryPageOfMembersIsAPartOfTheWholeList(t *testing.T) {
	t.Parallel()
	for _, dialect := range []definition.Dialect{"", definition.Mondrian} {
		p := pager{works{t, engine.NewSession(engine.Options{}), fixture(t, "works", dialect)}, "Sales"}
		calculated := []string{"[Store].[Extra]", "[Store].[Israel].[Last]", "[Employee].[Joy].[Team]", "[Employee].[Staff]"}
		for _, defined := range [][]string{nil, calculated} {
			for _, name := range defined {
				p.gives("CREATE MEMBER Sales."+name+" AS 1", "ok")
			}
			cubes, err := p.Cubes(t.Context(), p.snap)
			if err != nil {
				t.Fatal(err)
			}
			for _, cube := range cubes {
				pager{p.works, cube.Name}.everyList(cube)
			}
		}
	}
}

func (p pager) everyList(cube *olap.CubeInfo) {
	var all []*olap.Member
	for _, d := range cube.Dimensions {
		for _, h := range d.Hierarchies {
			all = append(all, p.everyPage(h.UniqueName)...)
			for _, level := range h.Levels {
				p.everyPage(level.UniqueName)
			}
		}
	}
	for _, offset := range offsets(len(all)) {
		p.compare(olap.MemberQuery{Offset: offset, Limit: 7}, all)
		p.compare(olap.MemberQuery{Offset: offset, Limit: 7, Search: "a"}, all)
	}
}

// The source searches such levels, and finds the names of placeholders too.
func TestPagesOfLargeRaggedLevels(t *testing.T) {
	t.Parallel()
	const cube = `cubes:
  - name: Sales
    from: sales.csv
    dimensions: [{name: Geo, levels: [{name: Land}, {name: State, hideIf: parentsName}, {name: Town, hideIf: blank}]}]
    measures: [{name: Lines, count: "*"}]
`
	rows := []byte("land,state,town\n")
	for i := range 6000 {
		state := i / 3
		if state%4 == 0 {
			state = i / 12 // which is the land's name
		}
		rows = fmt.Appendf(rows, "p%d,p%d,p%d\n", i/12, state, i)
	}
	dir := t.TempDir()
	for name, content := range map[string][]byte{"cube.yaml": []byte(cube), "sales.csv": rows} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	p := pager{works{t, engine.NewSession(engine.Options{}), built(t, dir, "")}, "Sales"}
	for _, of := range []string{"[Geo]", "[Geo].[State]", "[Geo].[Town]"} {
		all := p.allMembers(of)
		for _, offset := range offsets(len(all)) {
			for _, search := range []string{"", "p", "1", "77"} {
				p.compare(olap.MemberQuery{Of: of, Offset: offset, Limit: 20, Search: search}, all)
			}
		}
	}
}
