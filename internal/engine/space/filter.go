package space

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

// Filter returns the filter that admits the facts under any tuple of s, each
// fact once. Members that are not stored, measures among them, do not constrain it.
func (s Set) Filter(meter Meter) olap.Filter {
	if s.n == 0 {
		return olap.AnyOf()
	}
	if s.product != nil {
		var all olap.Filter
		for _, f := range s.Factors() {
			all = And(meter, all, f.Filter(meter))
		}
		return all
	}
	if len(s.shape) == 1 {
		return s.memberFilter(meter)
	}
	var products []olap.Product
	var ordinals []uint32
	last := len(s.shape) - 1
	for i := 0; i < s.n; {
		// Neighbours that differ only in their last members make one product.
		first := s.Tuple(i)
		for ordinals = ordinals[:0]; i < s.n && s.continues(first, i); i++ {
			tick(meter, i)
			ordinals = append(ordinals, s.Member(i, last).Base().Ordinal)
		}
		var product olap.Product
		for k, m := range first {
			if m = m.Base(); m.Stored != nil && k == last {
				product = append(product, olap.Term{Level: m.StoredID, Members: Ordinals(meter, ordinals)})
			} else if m.Stored != nil {
				product = append(product, olap.Term{Level: m.StoredID, Members: olap.SetOf(m.Ordinal)})
			}
		}
		products = append(products, product)
		meter.Reserve(int64(len(products)) * int64(len(first)) * termBytes)
	}
	return AnyOf(meter, products)
}

// termBytes is the size of a term, with what making its filter canonical takes.
const termBytes = 256

// Ordinals is [olap.SetOf] for a list of any length, which it sorts.
func Ordinals(meter Meter, ordinals []uint32) olap.Set {
	if !slices.IsSorted(ordinals) {
		meter.AbortOn(cancel.SortOrdered(meter.Context(), ordinals))
	}
	return olap.SetOf(ordinals...)
}

// Ordinals returns those of a set of members of one tier.
func (s Set) Ordinals(meter Meter) olap.Set {
	if _, r, ok := s.AsRun(); ok {
		return olap.Set{r}
	}
	ordinals := make([]uint32, s.n)
	for i := range ordinals {
		tick(meter, i)
		ordinals[i] = s.Member(i, 0).Ordinal
	}
	return Ordinals(meter, ordinals)
}

// AnyOf is [olap.AnyOf] for any number of products.
func AnyOf(meter Meter, products []olap.Product) olap.Filter {
	filter, err := olap.AnyOfContext(meter.Context(), products...)
	meter.AbortOn(err)
	return filter
}

// And is [olap.Filter.And] for filters of any size. Its result may have a product for each pair of theirs.
func And(meter Meter, f, g olap.Filter) olap.Filter {
	if f.Everything() || g.Everything() {
		return f.And(g)
	}
	if len(f.Products()) > len(g.Products()) {
		f, g = g, f
	}
	few := f.Products()
	many := g.Products()
	var products []olap.Product
	for _, p := range few {
		meter.Check()
		both, err := rollup.And(meter.Context(), olap.AnyOf(p), g)
		meter.AbortOn(err)
		if len(few) == 1 {
			return both
		}
		products = append(products, both.Products()...)
		meter.Reserve(int64(len(products)) * int64(len(p)+len(many[0])) * termBytes)
	}
	return AnyOf(meter, products)
}

// continues reports whether the i-th tuple is t, but for another last member of the same tier.
func (s *Set) continues(t Tuple, i int) bool {
	last := len(t) - 1
	for k, m := range t[:last] {
		if s.Member(i, k) != m {
			return false
		}
	}
	return s.Member(i, last).Base().Tier == t[last].Base().Tier
}

// memberFilter gives a single term, at the deepest tier that the set touches.
// A parent-child hierarchy needs a term for each, since its rows end at any depth.
func (s Set) memberFilter(meter Meter) olap.Filter {
	if t, r, ok := s.AsRun(); ok && t.Stored != nil {
		return olap.AnyOf(olap.Product{{Level: t.StoredID, Members: olap.Set{r}}})
	}
	h := s.shape[0]
	ordinals := make([][]uint32, len(h.Tiers))
	for i := range s.n {
		tick(meter, i)
		m := s.Member(i, 0).Base()
		if m.Stored == nil {
			return olap.Filter{}
		}
		ordinals[m.Depth] = append(ordinals[m.Depth], m.Ordinal)
	}
	var products []olap.Product
	for depth, t := range slices.Backward(h.Tiers) {
		members := Ordinals(meter, ordinals[depth])
		switch {
		case len(members) == 0:
		case len(products) == 0 || h.Stored.ParentChild:
			products = append(products, olap.Product{{Level: t.StoredID, Members: members}})
		default:
			deepest := &products[0][0]
			deepest.Members = deepest.Members.Union(h.Cube.Schema.Descendants(t.StoredID, members, deepest.Level))
		}
	}
	return olap.AnyOf(products...)
}

// Without returns f without its terms on the tiers that drop picks. That
// frees those tiers: the result admits at least what f does.
func (c *Cube) Without(meter Meter, f olap.Filter, drop func(*Tier) bool) olap.Filter {
	dropped := func(t olap.Term) bool { return drop(c.Tier(t.Level)) }
	if !slices.ContainsFunc(f.Products(), func(p olap.Product) bool { return slices.ContainsFunc(p, dropped) }) {
		return f
	}
	products := make([]olap.Product, len(f.Products()))
	for i, p := range f.Products() {
		tick(meter, i)
		products[i] = slices.DeleteFunc(slices.Clone(p), dropped)
	}
	return AnyOf(meter, products)
}

// Admitted returns the members of t that lie above, at or below what a filter
// admits. All its terms are on t's hierarchy.
func (t *Tier) Admitted(f olap.Filter) olap.Set {
	cube := t.Hierarchy.Cube
	var admitted olap.Set
	for _, p := range f.Products() {
		deepest := t
		for _, term := range p {
			if at := cube.Tier(term.Level); at.Depth > deepest.Depth {
				deepest = at
			}
		}
		members := olap.Set{{Hi: deepest.Count}}
		for _, term := range p {
			members = members.Intersect(cube.Schema.Descendants(term.Level, term.Members, deepest.StoredID))
		}
		admitted = admitted.Union(cube.Schema.Ancestors(deepest.StoredID, members, t.StoredID))
	}
	return admitted
}

// Inside reports whether a term on m's hierarchy admits every fact of m.
func (m Member) Inside(term olap.Term) bool {
	t := m.Hierarchy.Cube.Tier(term.Level)
	if t.Depth <= m.Depth {
		return term.Members.Has(m.AncestorAt(t).Ordinal)
	}
	return !m.Hierarchy.Stored.ParentChild && term.Members.Covers(olap.SetOfRanges(m.Under(t)))
}
