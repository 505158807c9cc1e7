package roles_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/service/roles"
	"github.com/pivotkit/pivotkit/olap"
)

func under(db *olaptest.Database, inForce ...olap.Role) olap.Source {
	var names []string
	for i := range inForce {
		inForce[i].Name = fmt.Sprint("role ", i)
		names = append(names, inForce[i].Name)
	}
	db.Schema.Roles = inForce
	return roles.Restrict(olaptest.NewSource(db), names)
}

func onSales(rules ...olap.HierarchyRule) olap.Role {
	return olap.Role{Cubes: []olap.CubeRule{{Cube: "Sales", Hierarchies: rules}}}
}

func name(db *olaptest.Database, l olap.LevelID, member uint32) string {
	return db.Fields[olaptest.Column{Level: l, Field: olap.NameField}][member].String()
}

// ruling is random member rules, kept by ordinal too so that they can be applied a row at a time.
type ruling struct {
	olap.HierarchyRule
	top     olap.LevelID
	levels  []olap.LevelID
	members []uint32
}

func randomRuling(r *rand.Rand, db *olaptest.Database, h olap.HierarchyID) ruling {
	s := db.Schema
	levels := s.Hierarchies[h].Levels
	rule := ruling{
		top:           levels[0],
		HierarchyRule: olap.HierarchyRule{Dimension: s.Dimensions[s.Hierarchies[h].Dimension].Name, Hierarchy: s.Hierarchies[h].Name},
	}
	for range 1 + r.IntN(3) {
		depth := r.IntN(len(levels))
		l := levels[depth]
		member := r.Uint32N(s.Levels[l].Count)
		var path []string
		for _, above := range levels[:depth+1] {
			path = append(path, name(db, above, s.Ancestors(l, olap.SetOf(member), above)[0].Lo))
		}
		named := olap.MemberRule{Path: path, Deny: r.IntN(3) == 0}
		key := []string{db.Fields[olaptest.Column{Level: l, Field: olap.KeyField}][member].String()}
		switch spelling := r.IntN(4); {
		case spelling == 0 || s.Levels[l].Name == "Customer": // which has namesakes
			named.Keys = map[int][]string{depth: key}
		case s.Levels[l].DataMembers.Has(member):
		case spelling == 1:
			named.Path = []string{s.Levels[l].Name, ""}
			named.Keys = map[int][]string{1: key}
		case spelling == 2:
			named.Path = []string{""}
			named.Keys = map[int][]string{0: key}
		}
		rule.Members = append(rule.Members, named)
		rule.levels = append(rule.levels, l)
		rule.members = append(rule.members, member)
	}
	return rule
}

func (r ruling) admits(p olaptest.Place) bool {
	allowed := r.Members[0].Deny && p[r.top] != olap.None // a fact may have no many-to-many member
	for i, rule := range r.Members {
		if p[r.levels[i]] == r.members[i] {
			allowed = !rule.Deny
		}
	}
	return allowed
}

// randomRoles returns one or two roles with member rules, and the places that they admit.
func randomRoles(r *rand.Rand, db *olaptest.Database, fullTotals bool) ([]olap.Role, func(olaptest.Place) bool) {
	var inForce []olap.Role
	var rulings [][]ruling
	for range 1 + r.IntN(2) {
		var rules []olap.HierarchyRule
		var own []ruling
		for _, h := range r.Perm(len(db.Schema.Hierarchies))[:1+r.IntN(2)] {
			rule := randomRuling(r, db, olap.HierarchyID(h))
			rule.FullTotals = fullTotals
			rules = append(rules, rule.HierarchyRule)
			own = append(own, rule)
		}
		inForce = append(inForce, onSales(rules...))
		rulings = append(rulings, own)
	}
	return inForce, func(p olaptest.Place) bool {
		return slices.ContainsFunc(rulings, func(own []ruling) bool {
			return !slices.ContainsFunc(own, func(rule ruling) bool { return !rule.admits(p) })
		})
	}
}

func plain(seed uint64) *olaptest.Database {
	db := olaptest.Random(seed)
	for l := range db.Schema.Levels {
		db.Schema.Levels[l].Operators = ""
	}
	return db
}

func countFacts(t *testing.T, snap olap.Snapshot, g olap.GroupID) (n int) {
	t.Helper()
	for chunk, err := range snap.Facts(t.Context(), olap.FactRequest{Group: g}) {
		if err != nil {
			t.Fatal(err)
		}
		n += chunk.Rows
	}
	return n
}

func countAdmitted(db *olaptest.Database, admits func(olaptest.Place) bool) (n int) {
	for _, f := range db.Facts[olaptest.Sales] {
		if slices.ContainsFunc(f.Places, admits) {
			n++
		}
	}
	return n
}

func TestVisualTotalsHoldExactlyTheAdmittedFacts(t *testing.T) {
	for seed := range uint64(25) {
		db := plain(seed)
		inForce, admits := randomRoles(olaptest.Rand(seed), db, false)
		source := under(db, inForce...)
		if got, want := countFacts(t, olaptest.Pin(t, source), olaptest.Sales), countAdmitted(db, admits); got != want {
			t.Fatalf("seed %d: %d facts show, and the rules admit %d", seed, got, want)
		}
		if seed < 5 {
			olaptest.Contract(t, source, seed)
		}
	}
}

func TestAnIncludingCubeHoldsExactlyTheAdmittedFacts(t *testing.T) {
	for seed := range uint64(25) {
		db := plain(seed)
		r := olaptest.Rand(seed)
		including := db.Schema.Cubes[0]
		including.Name = "Including"
		including.Measures = including.Measures[:1]
		including.Dimensions = slices.DeleteFunc(slices.Clone(including.Dimensions), func(olap.DimensionID) bool { return r.IntN(2) == 0 })
		db.Schema.Cubes = append(db.Schema.Cubes, including)
		inForce, admits := randomRoles(r, db, false)
		for i := range inForce {
			inForce[i].Cubes = append(inForce[i].Cubes, olap.CubeRule{Cube: "Including", Includes: []string{"Sales"}})
		}
		snap := olaptest.Pin(t, under(db, inForce...))
		s := snap.Schema()
		if got, want := countFacts(t, snap, s.Measures[s.Cubes[1].Measures[0]].Group), countAdmitted(db, admits); got != want {
			t.Fatalf("seed %d: %d facts show, and the rules admit %d", seed, got, want)
		}
	}
}

// allows reports whether the rules allow a member of their hierarchy, which does not follow from its being visible.
func (r ruling) allows(s *olap.Schema, l olap.LevelID, member uint32) bool {
	place := slices.Repeat(olaptest.Place{olap.None}, len(s.Levels))
	for _, above := range s.Hierarchies[s.Levels[l].Hierarchy].Levels[:s.Depth(l)+1] {
		place[above] = s.Ancestors(l, olap.SetOf(member), above)[0].Lo
	}
	if children := s.Levels[l].Children(member); s.Hierarchies[s.Levels[l].Hierarchy].ParentChild && children.Len() > 0 {
		place[l+1] = children.Lo // its data member
	}
	return r.admits(place)
}

func TestExactlyTheAllowedMembersHaveProperties(t *testing.T) {
	for seed := range uint64(40) {
		db := plain(seed)
		r := olaptest.Rand(seed)
		s := db.Schema
		h := olap.HierarchyID(r.IntN(len(s.Hierarchies)))
		var inForce []olap.Role
		var rulings []ruling
		for range 1 + r.IntN(2) {
			rule := randomRuling(r, db, h)
			rule.FullTotals = r.IntN(2) == 0
			inForce = append(inForce, onSales(rule.HierarchyRule))
			rulings = append(rulings, rule)
		}
		var want []string
		for _, l := range s.Hierarchies[h].Levels {
			s.Levels[l].Properties = []olap.Property{{Label: olap.Label{Name: "Secret"}, Type: olap.Integer}}
			keys := db.Fields[olaptest.Column{Level: l, Field: olap.KeyField}]
			db.Fields[olaptest.Column{Level: l}] = keys
			for member := range s.Levels[l].Count {
				if slices.ContainsFunc(rulings, func(rule ruling) bool { return rule.allows(s, l, member) }) {
					want = append(want, keys[member].String())
				}
			}
		}
		snap := olaptest.Pin(t, under(db, inForce...))
		if err := check.Schema(snap.Schema()); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got := propertiesOf(t, snap, h); !slices.Equal(got, want) {
			t.Fatalf("seed %d: the properties are %v, and must be %v", seed, got, want)
		}
	}
}

// propertiesOf returns the values of the first property of a hierarchy's members.
func propertiesOf(t *testing.T, snap olap.Snapshot, h olap.HierarchyID) (values []string) {
	t.Helper()
	for _, l := range snap.Schema().Hierarchies[h].Levels {
		members := survey.All(&snap.Schema().Levels[l])
		texts, err := survey.Pages(t.Context(), snap, l, 0, members)
		if err != nil {
			t.Fatal(err)
		}
		for member := range members.All() {
			if text, has := texts.At(member); has || text != "" {
				values = append(values, text)
			}
		}
	}
	return values
}

// byName reads a slice as text, keyed by its members' names.
func byName(t *testing.T, snap olap.Snapshot, r olap.Request) map[string]string {
	t.Helper()
	slice := olaptest.Read(t, snap, olap.Batch{Slices: []olap.Request{r}}).Slices[0]
	rows := map[string]string{}
	pages := map[olap.PageRequest]*olap.Page{}
	for row := range slice.Rows {
		var key, value string
		for i, l := range r.Grain {
			if member := slice.Members[i][row]; member != olap.None {
				request := olap.PageRequest{Level: l, Field: olap.NameField, Page: member / olap.PageSize}
				if pages[request] == nil {
					pages[request] = olaptest.Read(t, snap, olap.Batch{Pages: []olap.PageRequest{request}}).Pages[0]
				}
				key += pages[request].At(int(member%olap.PageSize)) + "/"
			} else {
				key += "(none)/"
			}
		}
		for _, v := range slice.Values {
			if len(v.Ints) > 0 && !v.IsEmpty(row) {
				value += fmt.Sprint(v.Ints[row], " ")
			}
		}
		rows[key] = value
	}
	return rows
}

func TestFullTotalsLeaveVisibleMembersTheirValues(t *testing.T) {
	for seed := range uint64(25) {
		db := plain(seed)
		inForce, admits := randomRoles(olaptest.Rand(seed), db, true)
		source := under(db, inForce...)
		snap := olaptest.Pin(t, source)
		cached := olaptest.Pin(t, cache.New(source, cache.Options{}))
		whole := olaptest.Pin(t, olaptest.NewSource(db))
		if err := errors.Join(check.Schema(snap.Schema()), check.Version(snap.Schema(), snap.Version())); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		if got, want := countFacts(t, snap, olaptest.Sales), countAdmitted(db, admits); got != want {
			t.Fatalf("seed %d: %d facts show, and the rules admit %d", seed, got, want)
		}
		asker := olaptest.Asker{Rand: olaptest.Rand(seed), Schema: snap.Schema()}
		for range 8 {
			r := asker.Request()
			// The cache derives these from one another, which is right only if children add up to their parents.
			for _, near := range []olap.Request{r, asker.Near(r), asker.Near(r), asker.Near(asker.Near(r))} {
				batch := olap.Batch{Slices: []olap.Request{near}}
				if err := check.Reply(t.Context(), snap.Schema(), batch, olaptest.Read(t, snap, batch)); err != nil {
					t.Fatalf("seed %d: %v", seed, err)
				}
				if !maps.Equal(byName(t, cached, near), byName(t, snap, near)) {
					t.Fatalf("seed %d: a cache answers %+v otherwise", seed, near)
				}
			}
			r.Filter = olap.Filter{}
			want := byName(t, whole, r)
			for key, value := range byName(t, snap, r) {
				if !strings.Contains(key, "(") && value != want[key] {
					t.Fatalf("seed %d: %s has %s under the role, and %s without", seed, key, value, want[key])
				}
			}
		}
	}
}

func namesOf(t *testing.T, snap olap.Snapshot, level string) (names []string) {
	t.Helper()
	for l, own := range snap.Schema().Levels {
		if own.Name == level && own.Count > 0 {
			page := olaptest.Read(t, snap, olap.Batch{Pages: []olap.PageRequest{{Level: olap.LevelID(l), Field: olap.NameField}}}).Pages[0]
			for i := range page.Ends {
				names = append(names, page.At(i))
			}
		}
	}
	return names
}

func allow(dimension, hierarchy string, path ...string) olap.HierarchyRule {
	return olap.HierarchyRule{Dimension: dimension, Hierarchy: hierarchy, Members: []olap.MemberRule{{Path: path}}}
}

func TestHiddenMembersCannotBeListedOrFound(t *testing.T) {
	snap := olaptest.Pin(t, under(plain(1), onSales(allow("Time", "Calendar", "year 1"))))
	if got := namesOf(t, snap, "Year"); !slices.Equal(got, []string{"Year 1"}) {
		t.Errorf("the years are %q", got)
	}
	search := olap.Search{Field: olap.NameField, Within: olap.Range{Hi: 1}, Text: "Year 0"}
	if found := olaptest.Read(t, snap, olap.Batch{Searches: []olap.Search{search}}).Found[0]; len(found) > 0 {
		t.Errorf("a hidden year was found, as %v", found)
	}
	partitions := snap.Version().Partitions[olaptest.Sales]
	if len(partitions) != 1 || partitions[0].Rows != 0 || !partitions[0].RowsHidden {
		t.Errorf("the partitions tell of hidden facts: %+v", partitions)
	}
	if len(snap.Schema().Cubes) != 1 || snap.Schema().Roles != nil {
		t.Errorf("the schema has the cubes %v and the roles %v", snap.Schema().Cubes, snap.Schema().Roles)
	}
}

func TestLevelsAndHierarchiesGo(t *testing.T) {
	source := under(plain(2), onSales(
		olap.HierarchyRule{Dimension: "Customer", Hierarchy: "Customers", BottomLevel: "Segment"},
		olap.HierarchyRule{Dimension: "Staff", Deny: true},
	))
	for _, l := range olaptest.Pin(t, source).Schema().Levels {
		if l.Name == "Customer" || l.Name == "Grade" {
			t.Errorf("the level %s shows", l.Name)
		}
	}
	olaptest.Contract(t, source, 2)
}

func TestAHiddenHierarchyStaysAtItsDefaultMember(t *testing.T) {
	db := plain(3)
	db.Schema.Hierarchies[0].AllName = ""
	snap := olaptest.Pin(t, under(db, onSales(olap.HierarchyRule{Dimension: "Time", Deny: true})))
	if got, want := countFacts(t, snap, olaptest.Sales), countAdmitted(db, func(p olaptest.Place) bool { return p[0] == 0 }); got != want {
		t.Errorf("%d facts show, and the first year has %d", got, want)
	}
}

func TestCoarseFactsShowOnlyUnderWhollyVisibleMembers(t *testing.T) {
	rule := allow("Time", "Calendar", "Year 0")
	rule.Members = append(rule.Members, olap.MemberRule{Path: []string{"Year 0", "Quarter 0", "Month 0"}, Deny: true})
	db := plain(4)
	want := 0
	for _, f := range db.Facts[olaptest.Budget] {
		if p := f.Places[0]; p[db.Level("Year")] == 0 && p[db.Level("Quarter")] != 0 {
			want++
		}
	}
	if got := countFacts(t, olaptest.Pin(t, under(db, onSales(rule))), olaptest.Budget); got != want || want == 0 {
		t.Errorf("%d budget facts show; want the %d of the year's other quarters", got, want)
	}
}

func TestAMeasureIsOverTheFactsOfTheRolesThatAllowIt(t *testing.T) {
	db := plain(5)
	open := db.Schema.Measures[0].Name
	snap := olaptest.Pin(t, under(db,
		olap.Role{Cubes: []olap.CubeRule{{Cube: "Sales", OnlyMeasures: []string{open}}}},
		onSales(allow("Time", "Calendar", "Year 2"))))
	inYear := countAdmitted(db, func(p olaptest.Place) bool { return p[0] == 2 })
	for i, want := range []int{len(db.Facts[olaptest.Sales]), inYear} {
		if m := snap.Schema().Measures[i]; countFacts(t, snap, m.Group) != want {
			t.Errorf("%s is over %d facts; want %d", m.Name, countFacts(t, snap, m.Group), want)
		}
	}
}

func TestEachCubeHasItsOwnRules(t *testing.T) {
	db := plain(6)
	role := onSales(allow("Time", "Calendar", "Year 1"))
	role.AllCubes = true
	snap := olaptest.Pin(t, under(db, role))
	s := snap.Schema()
	for i, want := range []uint32{1, 3} {
		years := s.Hierarchies[s.Dimensions[s.Cubes[i].Dimensions[0]].Hierarchies[0]].Levels[0]
		if s.Levels[years].Count != want {
			t.Errorf("cube %s has %d years; want %d", s.Cubes[i].Name, s.Levels[years].Count, want)
		}
	}
}

func TestACacheFollowsAChangeInWhichFactsARoleAdmits(t *testing.T) {
	db := plain(7)
	db.Schema.Roles = []olap.Role{onSales(allow("Geo", "Size", name(db, db.Level("Size"), 0)))}
	db.Schema.Roles[0].Name = "small"
	origin := olaptest.NewSource(db)
	source := roles.Restrict(origin, []string{"small"})
	cached := cache.New(source, cache.Options{})
	total := olap.Request{Measures: []olap.MeasureID{0}}
	before := byName(t, olaptest.Pin(t, cached), total)
	next := db.Reshuffle(olaptest.Rand(7))
	size := olaptest.Column{Level: db.Level("Size"), Field: olap.NameField}
	next.Fields[size] = db.Fields[size]
	origin.Set(next)
	if got, want := byName(t, olaptest.Pin(t, cached), total), byName(t, olaptest.Pin(t, source), total); !maps.Equal(got, want) ||
		maps.Equal(want, before) {
		t.Errorf("the total went from %v to %v, and the cache says %v", before, want, got)
	}
}

func TestWhatCannotBeEnforcedIsRefused(t *testing.T) {
	withRoles := plain(8)
	withRoles.Schema.Roles = []olap.Role{{Name: "Manager", AllCubes: true}}
	for want, source := range map[string]olap.Source{
		`has no role "Manger"; did you mean Manager?`:      roles.Restrict(olaptest.NewSource(withRoles), []string{"Manger"}),
		"the user has none of the roles":                   roles.ForUser(olaptest.NewSource(withRoles), nil),
		"none of the roles of the database Random":         roles.ForUser(olaptest.NewSource(plain(8)), []string{"Manager"}),
		"member rule 1 names a member that does not exist": under(plain(8), onSales(allow("Time", "Calendar", "Secret"))),
		"no such dimension":                                under(plain(8), onSales(olap.HierarchyRule{Dimension: "Tyme", Deny: true})),
		`no level "Week"`: under(plain(8),
			onSales(olap.HierarchyRule{Dimension: "Time", Hierarchy: "Calendar", BottomLevel: "Week"})),
	} {
		_, err := source.Snapshot(context.Background())
		if !errors.Is(err, olap.ErrDenied) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Secret") {
			t.Errorf("got %v; want a denial with %q", err, want)
		}
	}
}

func TestAPartitionDoesNotNameAMemberOfAHiddenLevel(t *testing.T) {
	noTime := olap.HierarchyRule{Dimension: "Time", Deny: true}
	for _, c := range []struct {
		inForce []olap.Role
		named   bool
	}{
		{[]olap.Role{onSales(noTime)}, false},
		{[]olap.Role{onSales(noTime), onSales(allow("Time", "Calendar", "Year 1"))}, false},
		{[]olap.Role{onSales(olap.HierarchyRule{Dimension: "Staff", Deny: true})}, false},
		{[]olap.Role{{Cubes: []olap.CubeRule{{Cube: "Sales", DenyMeasures: []string{"Amount"}}}}}, true},
	} {
		db := plain(9)
		byYear := olaptest.Pin(t, olaptest.NewSource(db)).Version().Partitions[olaptest.Sales]
		snap := olaptest.Pin(t, under(db, c.inForce...))
		facts := 0
		for i, p := range snap.Version().Partitions[olaptest.Sales] {
			if (p.Name == byYear[i].Name) != c.named {
				t.Errorf("under %v the partition %q is called %q", c.inForce, byYear[i].Name, p.Name)
			}
			for chunk, err := range snap.Facts(t.Context(), olap.FactRequest{Group: olaptest.Sales, Partition: p.Name}) {
				if err != nil {
					t.Fatal(err)
				}
				facts += chunk.Rows
			}
		}
		if want := len(db.Facts[olaptest.Sales]); facts != want {
			t.Errorf("under %v the partitions have %d facts; want %d", c.inForce, facts, want)
		}
	}
}

func TestAGuessAtAPartitionsNameCannotBeChecked(t *testing.T) {
	concealed := func(db *olaptest.Database) string {
		return olaptest.Pin(t,
			under(db, onSales(olap.HierarchyRule{Dimension: "Time", Deny: true}))).Version().Partitions[olaptest.Sales][0].Name
	}
	other := plain(9)
	other.Version.Partitions[olaptest.Sales][0].Stamp++
	if name := concealed(plain(9)); name == concealed(other) {
		t.Errorf("%q follows from the real name and the rules alone", name)
	}
}

func TestALostFormulaLeavesItsNamesakes(t *testing.T) {
	db := plain(9)
	cube := &db.Schema.Cubes[0]
	x := olap.Label{Name: "X"}
	cube.Calculated = []olap.CalculatedMember{{Label: x, Formula: "Measures.Amount"}, {Label: x, Parent: "[Time].[Calendar]", Formula: "1"}}
	cube.Script = "CREATE MEMBER [Geo].[Places].[X] AS Measures.Amount; CREATE SET [X] AS {[Time].[Calendar].[X]};"
	role := olap.Role{Cubes: []olap.CubeRule{{Cube: "Sales", DenyMeasures: []string{"Amount"}}}}
	left := olaptest.Pin(t, under(db, role)).Schema().Cubes[0]
	if len(left.Calculated) != 1 || left.Calculated[0].Parent == "" || !strings.Contains(left.Script, "SET [X]") ||
		strings.Contains(left.Script, "Amount") {
		t.Errorf("left are %v and %q", left.Calculated, left.Script)
	}
}

func TestTheNameOfAHiddenMeasureDoesNotPassToAMember(t *testing.T) {
	db := plain(9)
	db.Schema.Cubes[0].Calculated = []olap.CalculatedMember{
		{Label: olap.Label{Name: "Amount"}, Parent: "[Time].[Calendar]", Formula: "1"},
		{Label: olap.Label{Name: "Twice"}, Formula: "[Amount] * 2"},
	}
	role := olap.Role{Cubes: []olap.CubeRule{{Cube: "Sales", DenyMeasures: []string{"Amount"}}}}
	if left := olaptest.Pin(t, under(db, role)).Schema().Cubes[0].Calculated; len(left) != 1 || left[0].Name != "Amount" {
		t.Errorf("left are %v", left)
	}
}
