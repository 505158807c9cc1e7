package space

import "slices"

// pageTuples is the most tuples that lie in one array. A longer list is cut into
// pages, because a statement cannot be cancelled while Go clears or copies an array.
const pageTuples = 1 << 15

// pagedList is a stretch of the tuples in some pages, which are all full but the last.
type pagedList struct {
	pages [][]Member
	skip  int // the tuples before the stretch
}

// from returns the members of the i-th tuple, and of those after it in its page.
func (l *pagedList) from(i, arity int) []Member {
	at := uint(l.skip + i)
	return l.pages[at/pageTuples][int(at%pageTuples)*arity:]
}

// Builder writes out a list of tuples that have the same hierarchies. The zero Builder is empty.
type Builder struct {
	full [][]Member
	page []Member
	n    int
}

// newBuilder returns a builder with room for a number of tuples, as far as a page holds them.
func newBuilder(tuples, arity int) Builder {
	return Builder{page: make([]Member, 0, min(tuples, pageTuples)*arity)}
}

// Len returns the number of tuples that have been added.
func (b *Builder) Len() int { return b.n }

// Add adds a copy of a tuple.
func (b *Builder) Add(t Tuple) {
	b.begin()
	b.page = append(b.page, t...)
}

// AddSet adds every tuple of s.
func (b *Builder) AddSet(meter Meter, s Set) {
	if b.full == nil {
		b.page = slices.Grow(b.page, min(s.n, pageTuples-b.n)*len(s.shape))
	}
	for i := range s.n {
		tick(meter, i)
		b.addFrom(&s, i)
	}
}

// addFrom adds the i-th tuple of s.
func (b *Builder) addFrom(s *Set, i int) {
	b.begin()
	b.page = s.AppendTuple(b.page, i)
}

// begin counts a tuple whose members are about to be appended, and turns the page if it is full.
func (b *Builder) begin() {
	if b.n == (len(b.full)+1)*pageTuples {
		b.full = append(b.full, b.page)
		b.page = make([]Member, 0, len(b.page))
	}
	b.n++
}

// Set returns the tuples that have been added, which have the given hierarchies.
func (b *Builder) Set(shape []*Hierarchy) Set {
	if b.full == nil {
		return List(shape, b.page)
	}
	return Set{shape: shape, n: b.n, paged: &pagedList{pages: append(slices.Clip(b.full), b.page)}}
}
