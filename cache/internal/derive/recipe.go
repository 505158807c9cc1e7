package derive

import (
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// maxProducts bounds the unions that are compared or tested row by row, since
// the work grows with their number. Equal filters may have any number.
const maxProducts = 64

// Recipe turns the answer to one request into the answer to another.
type Recipe struct {
	// Measures are those of the wanted measures that the recipe gives.
	Measures []olap.MeasureID
	// RollsUp says that rows may be combined, and not just picked.
	RollsUp bool

	schema     *olap.Schema
	have, want olap.Request
	columns    []int       // for each wanted level, the column of have that decides it
	tests      [][]rowTest // a row is kept if it passes all the tests of any one list; nil keeps all
}

// rowTest admits the rows whose member in a column is in a set.
type rowTest struct {
	column  int
	members olap.Set
}

// Refines reports whether slices at grain have can give those at grain want.
func (f Facts) Refines(have, want []olap.LevelID) bool {
	for _, w := range want {
		if _, ok := f.column(have, w); !ok {
			return false
		}
	}
	for _, h := range have {
		if f.manyToMany(h) && !slices.Contains(want, h) {
			return false
		}
	}
	// A question about no level at all does not say which dimension it is about.
	return f.Group != olap.NoGroup || len(want) > 0
}

// column finds the level of a grain that tells which member of l a row lies under.
func (f Facts) column(grain []olap.LevelID, l olap.LevelID) (int, bool) {
	i := slices.IndexFunc(grain, func(g olap.LevelID) bool { return g == l || f.decides(g, l) })
	return i, i >= 0
}

// Recipe returns the way from have to want, or nil if there is none. It may
// give only some of the wanted measures, but gives one if any is wanted.
func (f Facts) Recipe(have, want olap.Request) *Recipe {
	if have.Group != f.Group || !f.Refines(have.Grain, want.Grain) {
		return nil
	}
	tests, ok := f.rowTests(have, want.Filter)
	if !ok {
		return nil
	}
	r := &Recipe{schema: f.Schema, have: have, want: want, tests: tests}
	for _, l := range want.Grain {
		column, _ := f.column(have.Grain, l) // Refines has found it
		r.columns = append(r.columns, column)
	}
	r.RollsUp = slices.ContainsFunc(have.Grain, func(l olap.LevelID) bool {
		return !slices.Contains(want.Grain, l) && !f.pins(want.Filter, l)
	})
	for _, m := range want.Measures {
		if slices.Contains(have.Measures, m) && (!r.RollsUp || f.Schema.Measures[m].Aggregator != olap.DistinctCount) {
			r.Measures = append(r.Measures, m)
		}
	}
	if len(r.Measures) == 0 && len(want.Measures) > 0 {
		return nil
	}
	return r
}

// rowTests finds the rows of have whose facts are exactly those that want admits.
func (f Facts) rowTests(have olap.Request, want olap.Filter) ([][]rowTest, bool) {
	if sameFilter(have.Filter, want) {
		return nil, true
	}
	held := have.Filter.Products()
	wanted := want.Products()
	if want.Nothing() || len(wanted) > maxProducts || len(held) > maxProducts {
		return nil, false
	}
	for _, w := range wanted {
		if !f.within(w, held) {
			return nil, false
		}
	}
	var tests [][]rowTest
	for _, w := range wanted {
		list, tested := f.testable(have.Grain, w)
		// The terms that rows cannot show must follow from the slice's own filter.
		if len(tested) < len(w) && slices.ContainsFunc(held, func(h olap.Product) bool {
			return !f.exclusive(h, tested) && !f.within(slices.Concat(h, tested), wanted)
		}) {
			return nil, false
		}
		tests = append(tests, list)
	}
	return tests, true
}

// testable returns the terms of p that the rows at a grain can be tested by.
func (f Facts) testable(grain []olap.LevelID, p olap.Product) (tests []rowTest, terms olap.Product) {
	for _, t := range p {
		if c, ok := f.column(grain, t.Level); ok && !f.manyToMany(t.Level) {
			tests = append(tests, rowTest{c, f.Schema.Descendants(t.Level, t.Members, grain[c])})
			terms = append(terms, t)
		}
	}
	return tests, terms
}

// Split divides want along a level of its grain, into the part that have gives
// with every measure and the rest. No row belongs to both, so their answers
// can be put together with rollup.Merge whatever the measures are.
func (f Facts) Split(have, want olap.Request) (known *Recipe, rest olap.Request, ok bool) {
	held := have.Filter.Products()
	wanted := want.Filter.Products()
	if len(held) != 1 || len(wanted) != 1 {
		return nil, rest, false
	}
	for _, t := range held[0] {
		if !slices.Contains(want.Grain, t.Level) || f.manyToMany(t.Level) {
			continue
		}
		members, named := wanted[0].On(t.Level)
		if !named && f.partitions(t.Level) && !f.Open {
			members = olap.Set{{Hi: f.Schema.Levels[t.Level].Count}}
		}
		missing := members.Minus(t.Members)
		// A small saving is not worth a more ragged request.
		if len(missing) == 0 || missing.Len()*8 > members.Len()*7 {
			continue
		}
		part := want
		part.Filter = want.Filter.And(olap.AnyOf(olap.Product{t}))
		if known = f.Recipe(have, part); known != nil && len(known.Measures) == len(want.Measures) {
			rest = want
			rest.Filter = want.Filter.And(olap.AnyOf(olap.Product{{Level: t.Level, Members: missing}}))
			return known, rest, true
		}
	}
	return nil, rest, false
}
