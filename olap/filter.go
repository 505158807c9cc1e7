package olap

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
)

// Term admits the facts that lie under some members of one level.
type Term struct {
	Level   LevelID `json:"Level"`
	Members Set     `json:"Members"`
}

// Product admits the facts that all of its terms admit.
type Product []Term

// Filter admits the facts that any of its products admits, each fact once. The
// zero Filter admits everything. A Filter never changes.
type Filter struct {
	products []Product
	nothing  bool
}

// AnyOf returns the union of products, in canonical form: terms ascend by
// level and name a level once, products that differ in one term are merged,
// and the products are sorted. With no products it admits nothing.
func AnyOf(products ...Product) Filter {
	f, _ := AnyOfContext(context.Background(), products...) // only a context can make it fail
	return f
}

// AnyOfContext is [AnyOf] for very many products, which take seconds. It fails if ctx ends first.
func AnyOfContext(ctx context.Context, products ...Product) (Filter, error) {
	work := stepCounter{ctx: ctx}
	var kept []Product
	for _, p := range products {
		if len(p) == 0 {
			return Filter{}, nil
		}
		if !work.step() {
			break
		}
		if p, ok := p.tidy(); ok {
			kept = append(kept, p)
		}
	}
	for before := 0; len(kept) > 1 && len(kept) != before; {
		before = len(kept)
		for _, level := range slices.Backward(levelsOf(kept)) {
			kept = mergeAlong(&work, level, kept)
		}
	}
	slices.SortFunc(kept, func(p, q Product) int {
		if !work.step() {
			return 0 // which soon ends the sort
		}
		return compareProducts(p, q)
	})
	if work.err != nil {
		return Filter{nothing: true}, work.err
	}
	return Filter{products: kept, nothing: len(kept) == 0}, nil
}

// stepCounter looks at a context once in many steps.
type stepCounter struct {
	ctx   context.Context
	steps int
	err   error
}

// step reports whether the work is to go on.
func (c *stepCounter) step() bool {
	c.steps++
	if c.steps%1024 == 0 && c.err == nil {
		c.err = c.ctx.Err()
	}
	return c.err == nil
}

// Everything reports whether f has no condition.
func (f Filter) Everything() bool { return !f.nothing && len(f.products) == 0 }

// Nothing reports whether f has no product, and so admits no fact.
func (f Filter) Nothing() bool { return f.nothing }

// Products returns the union's parts, which the caller must not change. The
// filter that admits everything has one, with no terms.
func (f Filter) Products() []Product {
	if f.Everything() {
		return []Product{nil}
	}
	return f.products
}

// Levels lists the levels that f has terms on, in ascending order.
func (f Filter) Levels() []LevelID { return levelsOf(f.products) }

// And returns the filter that admits what both f and g do.
func (f Filter) And(g Filter) Filter {
	switch {
	case f.Everything():
		return g
	case g.Everything():
		return f
	}
	var pairs []Product
	for _, p := range f.products {
		for _, q := range g.products {
			if both, ok := slices.Concat(p, q).tidy(); ok {
				pairs = append(pairs, both)
			}
		}
	}
	return AnyOf(pairs...)
}

// AppendKey appends bytes that identify f: filters with equal keys are equal.
func (f Filter) AppendKey(key []byte) []byte {
	products := f.Products()
	key = binary.AppendUvarint(key, uint64(len(products)))
	for _, p := range products {
		key = p.appendKey(key)
	}
	return key
}

// On returns the members that p admits at a level, and whether it has a term there.
func (p Product) On(level LevelID) (Set, bool) {
	for _, t := range p {
		if t.Level == level {
			return t.Members, true
		}
	}
	return nil, false
}

// tidy returns a copy with one term a level, in order, and whether all have members.
func (p Product) tidy() (Product, bool) {
	sorted := slices.Clone(p)
	slices.SortFunc(sorted, func(a, b Term) int { return cmp.Compare(a.Level, b.Level) })
	tidy := sorted[:0]
	for _, t := range sorted {
		if last := len(tidy) - 1; last >= 0 && tidy[last].Level == t.Level {
			t.Members = t.Members.Intersect(tidy[last].Members)
			tidy = tidy[:last]
		}
		if len(t.Members) == 0 {
			return nil, false
		}
		tidy = append(tidy, t)
	}
	return tidy, true
}

func (p Product) appendKey(key []byte) []byte {
	key = binary.AppendUvarint(key, uint64(len(p)))
	for _, t := range p {
		key = binary.AppendUvarint(key, uint64(t.Level))
		key = binary.AppendUvarint(key, uint64(len(t.Members)))
		for _, r := range t.Members {
			key = binary.AppendUvarint(key, uint64(r.Lo))
			key = binary.AppendUvarint(key, uint64(r.Hi-r.Lo))
		}
	}
	return key
}

func levelsOf(products []Product) (levels []LevelID) {
	for _, p := range products {
		for _, t := range p {
			if at, seen := slices.BinarySearch(levels, t.Level); !seen {
				levels = slices.Insert(levels, at, t.Level)
			}
		}
	}
	return levels
}

// mergeAlong joins the products that agree on every level but one. It changes
// their terms in place. It returns none if the work is stopped.
func mergeAlong(work *stepCounter, level LevelID, products []Product) []Product {
	type family struct {
		term   *Term
		ranges []Range
	}
	var merged []Product
	var key []byte
	families := map[string]*family{}
	for _, p := range products {
		if !work.step() {
			return nil
		}
		i := slices.IndexFunc(p, func(t Term) bool { return t.Level == level })
		if i < 0 {
			merged = append(merged, p)
			continue
		}
		key = p[i+1:].appendKey(p[:i].appendKey(key[:0]))
		f := families[string(key)]
		if f == nil {
			f = &family{term: &p[i]}
			families[string(key)] = f
			merged = append(merged, p)
		}
		f.ranges = append(f.ranges, p[i].Members...)
	}
	for _, f := range families {
		if !work.step() {
			return nil
		}
		f.term.Members = SetOfRanges(f.ranges...)
	}
	return merged
}

func compareProducts(p, q Product) int {
	return slices.CompareFunc(p, q, func(a, b Term) int {
		return cmp.Or(cmp.Compare(a.Level, b.Level), slices.CompareFunc(a.Members, b.Members, func(r, s Range) int {
			return cmp.Or(cmp.Compare(r.Lo, s.Lo), cmp.Compare(r.Hi, s.Hi))
		}))
	})
}
