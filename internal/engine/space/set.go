package space

import (
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/paged"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/olap"
)

// Tuple is members of different hierarchies, none of them null. The null tuple is nil.
type Tuple []Member

// Set is an ordered list of tuples that have the same hierarchies. It never
// changes. Consecutive members of a tier, and crossjoins, are not written out,
// so that they cost nothing until they are walked. The zero Set is empty, and
// fits any shape.
type Set struct {
	shape []*Hierarchy
	n     int

	members []Member   // a list: its tuples, end to end
	paged   *pagedList // a list too long for one array
	first   Member     // a run: its first member
	product *product   // a crossjoin
}

type product struct{ factors []Set }

// EmptySet returns the set of no tuples of the given hierarchies.
func EmptySet(shape []*Hierarchy) Set { return Set{shape: shape} }

// List returns the set of the tuples that lie end to end in members.
func List(shape []*Hierarchy, members []Member) Set {
	if len(members) == 0 {
		return EmptySet(shape)
	}
	return Set{shape: shape, n: len(members) / len(shape), members: members}
}

// Run returns consecutive members of a tier.
func Run(t *Tier, r olap.Range) Set {
	if r.Len() <= 0 {
		return EmptySet(t.Hierarchy.self)
	}
	return Set{shape: t.Hierarchy.self, n: r.Len(), first: Member{t, r.Lo}}
}

// Single returns the set of one member, which is empty if that is null.
func Single(m Member) Set {
	if m.IsNull() {
		return Set{}
	}
	return Set{shape: m.Hierarchy.self, n: 1, first: m}
}

// Set returns the set of the one tuple, which is empty if that is null.
func (t Tuple) Set() Set {
	if len(t) == 1 {
		return Single(t[0])
	}
	return List(t.Shape(), t)
}

// Shape returns the hierarchies of the tuple's members.
func (t Tuple) Shape() []*Hierarchy {
	var shape []*Hierarchy
	for _, m := range t {
		shape = append(shape, m.Hierarchy)
	}
	return shape
}

// Cross returns every combination of a tuple from each set, the last varying fastest.
func Cross(sets ...Set) Set {
	if len(sets) == 1 {
		return sets[0]
	}
	cross := Set{n: 1, product: &product{}}
	for _, s := range sets {
		cross.shape = append(cross.shape, s.shape...)
		cross.product.factors = append(cross.product.factors, s.Factors()...)
		if s.n > 0 && cross.n > math.MaxInt/s.n {
			fault.Limit("a crossjoin has more than %d tuples; cross fewer or smaller sets", math.MaxInt)
		}
		cross.n *= s.n
	}
	RequireDistinct(cross.shape)
	switch {
	case slices.ContainsFunc(sets, func(s Set) bool { return s.shape == nil }):
		return Set{}
	case cross.n == 0:
		return EmptySet(cross.shape)
	}
	return cross
}

// RequireDistinct fails the cell if a hierarchy occurs twice.
func RequireDistinct(shape []*Hierarchy) {
	for i, h := range shape {
		if slices.Contains(shape[:i], h) {
			fault.At(olap.Span{}, olap.ErrType, "the hierarchy %s occurs twice in one tuple", h.UniqueName)
		}
	}
}

// CommonShape returns the hierarchies that two sets share, and fails the cell
// if they differ.
func CommonShape(a, b []*Hierarchy) []*Hierarchy {
	if a == nil {
		return b
	}
	if b != nil && !slices.Equal(a, b) {
		fault.At(olap.Span{}, olap.ErrType,
			"tuples of %s and of %s cannot be in one set: all must have the same hierarchies, in the same order",
			DescribeShape(a), DescribeShape(b))
	}
	return a
}

// DescribeShape names some hierarchies for a message.
func DescribeShape(shape []*Hierarchy) string {
	names := make([]string, len(shape))
	for i, h := range shape {
		names[i] = h.UniqueName
	}
	return "(" + strings.Join(names, ", ") + ")"
}

// Len returns the number of tuples.
func (s Set) Len() int { return s.n }

// Hierarchies returns the shape of the tuples. It is nil only for an empty set.
func (s Set) Hierarchies() []*Hierarchy { return s.shape }

// Has reports whether the tuples have a member of h.
func (s Set) Has(h *Hierarchy) bool { return slices.Contains(s.shape, h) }

// Bytes estimates the memory that the tuples take.
func (s Set) Bytes() int {
	switch {
	case s.first.Tier != nil:
		return 0
	case s.product == nil:
		return 16 * s.n * len(s.shape)
	}
	n := 0
	for _, f := range s.product.factors {
		n += f.Bytes()
	}
	return n
}

// Arity returns the number of members in a tuple.
func (s Set) Arity() int { return len(s.shape) }

// AsRun returns the set as consecutive members of a tier, if it is kept so.
func (s Set) AsRun() (*Tier, olap.Range, bool) {
	return s.first.Tier, olap.Range{Lo: s.first.Ordinal, Hi: s.first.Ordinal + uint32(s.n)}, s.first.Tier != nil
}

// Start is the same for two sets, neither of them empty or a crossjoin, only if the shorter is the start of the other.
type Start struct {
	first       Member
	list        *Member
	skip, arity int
}

// Start returns the set's.
func (s Set) Start() Start {
	switch {
	case s.members != nil:
		return Start{list: &s.members[0], arity: len(s.shape)}
	case s.paged != nil:
		return Start{list: &s.paged.pages[0][0], skip: s.paged.skip, arity: len(s.shape)}
	}
	return Start{first: s.first}
}

// RunFrom returns how many tuples, from the i-th on, differ only in last members that follow each other in a stored level.
func (s *Set) RunFrom(i int) int {
	last := len(s.shape) - 1
	first := s.Member(i, last)
	if first.Kind != StoredTier {
		return 1
	} else if s.first.Tier != nil {
		return s.n - i
	}
	n := 1
	for i+n < s.n && s.Member(i+n, last) == (Member{first.Tier, first.Ordinal + uint32(n)}) && s.continues(s.Tuple(i), i+n) {
		n++
	}
	return n
}

// IsCross reports whether s is kept as a crossjoin.
func (s Set) IsCross() bool { return s.product != nil }

// Factors returns the sets that s is the crossjoin of, or s alone.
func (s Set) Factors() []Set {
	if s.product != nil {
		return s.product.factors
	}
	return []Set{s}
}

// Member returns the k-th member of the i-th tuple.
func (s *Set) Member(i, k int) Member {
	switch {
	case s.members != nil:
		return s.members[i*len(s.shape)+k]
	case s.paged != nil:
		return s.paged.from(i, len(s.shape))[k]
	case s.product == nil:
		return Member{s.first.Tier, s.first.Ordinal + uint32(i)}
	}
	for f, start := len(s.product.factors)-1, len(s.shape); ; f-- {
		factor := &s.product.factors[f]
		if start -= len(factor.shape); k >= start {
			return factor.Member(i%factor.n, k-start)
		}
		i /= factor.n
	}
}

// AppendTuple appends the members of the i-th tuple.
func (s *Set) AppendTuple(members []Member, i int) []Member {
	width := len(s.shape)
	switch {
	case s.members != nil:
		return append(members, s.members[i*width:(i+1)*width]...)
	case s.paged != nil:
		return append(members, s.paged.from(i, width)[:width]...)
	case s.product == nil:
		return append(members, Member{s.first.Tier, s.first.Ordinal + uint32(i)})
	}
	stride := s.n
	for f := range s.product.factors {
		factor := &s.product.factors[f]
		stride /= factor.n
		members = factor.AppendTuple(members, i/stride)
		i %= stride
	}
	return members
}

// Tuple returns the i-th tuple.
func (s *Set) Tuple(i int) Tuple {
	width := len(s.shape)
	switch {
	case s.members != nil:
		return s.members[i*width : (i+1)*width : (i+1)*width]
	case s.paged != nil:
		return s.paged.from(i, width)[:width:width]
	}
	return s.AppendTuple(make(Tuple, 0, len(s.shape)), i)
}

// Tuples yields each tuple with its position. A tuple is valid until the next.
func (s Set) Tuples() iter.Seq2[int, Tuple] {
	return func(yield func(int, Tuple) bool) {
		var tuple Tuple
		for i := range s.n {
			if tuple = s.AppendTuple(tuple[:0], i); !yield(i, tuple) {
				return
			}
		}
	}
}

// Members yields the first member of each tuple.
func (s Set) Members() iter.Seq[Member] {
	return func(yield func(Member) bool) {
		for i := range s.n {
			if !yield(s.Member(i, 0)) {
				return
			}
		}
	}
}

// AppendTo appends the members of every tuple.
func (s Set) AppendTo(meter Meter, members []Member) []Member {
	if need := len(members) + s.n*len(s.shape); need > cap(members) {
		members = appendChunks(meter, make([]Member, 0, max(need, cap(members)*3/2)), members)
	}
	if s.members != nil {
		return appendChunks(meter, members, s.members)
	}
	for i := range s.n {
		tick(meter, i)
		members = s.AppendTuple(members, i)
	}
	return members
}

// appendChunks is append with checks. While the collector runs, copying millions of pointers takes tenths of a second.
func appendChunks(meter Meter, members, more []Member) []Member {
	const size = 1 << 14
	for chunk := range slices.Chunk(more, size) {
		meter.Check()
		members = append(members, chunk...)
	}
	return members
}

// Slice returns the tuples from position lo up to hi, as far as there are any.
func (s Set) Slice(meter Meter, lo, hi int) Set {
	lo = max(lo, 0)
	hi = min(hi, s.n)
	switch {
	case lo >= hi:
		return EmptySet(s.shape)
	case hi-lo == s.n:
		return s
	case s.members != nil:
		return List(s.shape, s.members[lo*len(s.shape):hi*len(s.shape)])
	case s.paged != nil:
		return Set{shape: s.shape, n: hi - lo, paged: &pagedList{pages: s.paged.pages, skip: s.paged.skip + lo}}
	case s.product == nil:
		return Set{shape: s.shape, n: hi - lo, first: s.Member(lo, 0)}
	}
	list := newBuilder(hi-lo, len(s.shape))
	for i := lo; i < hi; i++ {
		tick(meter, i)
		list.addFrom(&s, i)
	}
	return list.Set(s.shape)
}

// Pick returns the tuples at the given positions, which may come in several slices.
func (s Set) Pick(meter Meter, positions ...[]int) Set {
	count := 0
	for _, some := range positions {
		count += len(some)
	}
	list := newBuilder(count, len(s.shape))
	for _, some := range positions {
		for _, i := range some {
			tick(meter, list.n)
			if s.first.Tier != nil {
				list.begin()
				list.page = append(list.page, Member{s.first.Tier, s.first.Ordinal + uint32(i)})
			} else {
				list.addFrom(&s, i)
			}
		}
	}
	return list.Set(s.shape)
}

// Keep returns the tuples that pass a test, or s itself if all do.
func (s Set) Keep(meter Meter, test func(Tuple) bool) Set {
	var kept paged.List[int]
	for i, tuple := range s.Tuples() {
		tick(meter, i)
		if test(tuple) {
			kept.Append(i)
		}
	}
	if kept.Len() == s.n {
		return s
	}
	return s.Pick(meter, kept.Pages()...)
}

// Find returns a member of some tuple that passes a test, or null.
func (s Set) Find(meter Meter, test func(Member) bool) Member {
	for _, factor := range s.Factors() {
		for i := range factor.n {
			tick(meter, i)
			for k := range factor.shape {
				if m := factor.Member(i, k); test(m) {
					return m
				}
			}
		}
	}
	return Member{}
}

// Project returns the members at some places of each tuple, with duplicates.
func (s Set) Project(meter Meter, places []int) Set {
	shape := make([]*Hierarchy, len(places))
	for i, k := range places {
		shape[i] = s.shape[k]
	}
	if len(places) == 0 {
		return EmptySet(shape)
	}
	list := newBuilder(s.n, len(places))
	for i := range s.n {
		tick(meter, i)
		list.begin()
		for _, k := range places {
			list.page = append(list.page, s.Member(i, k))
		}
	}
	return list.Set(shape)
}

// Hierarchize sorts the tuples into natural order, keeping duplicates.
func (s Set) Hierarchize(meter Meter, post bool) Set {
	if _, _, ok := s.AsRun(); ok || s.n < 2 {
		return s
	}
	if s.product != nil && !slices.ContainsFunc(s.Factors(), func(f Set) bool { return f.Distinct(meter).n < f.n }) {
		factors := slices.Clone(s.Factors())
		for i, f := range factors {
			factors[i] = f.Hierarchize(meter, post)
		}
		return Cross(factors...)
	}
	meter.Reserve(int64(s.n) * int64(8+32*s.Arity()))
	order := Positions(meter, s.n)
	turn := 0
	slices.SortFunc(order, func(i, j int) int {
		turn++
		tick(meter, turn)
		for k := range s.shape {
			if c := Compare(s.Member(i, k), s.Member(j, k), post); c != 0 {
				return c
			}
		}
		return i - j
	})
	return s.Pick(meter, order)
}

// Positions returns 0, 1, ... n-1.
func Positions(meter Meter, n int) []int {
	positions := make([]int, n)
	for i := range positions {
		tick(meter, i)
		positions[i] = i
	}
	return positions
}
