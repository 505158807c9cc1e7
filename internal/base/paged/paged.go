// Package paged has a list for millions of items that never allocates much at once.
//
// Nothing interrupts Go while it clears or copies one array, and where the system is slow
// to hand out memory, that takes some milliseconds for each megabyte. Work that must stop
// promptly can check its context between two pages.
package paged

// pageSize is the number of items in a full page.
const pageSize = 1 << 16

// List is a sequence of items. Up to one page, it is a plain slice. The zero List is empty.
type List[T any] struct {
	full [][]T
	last []T
}

// Make returns a list of n zero items. After each full page it calls made with the size of a page.
func Make[T any](n int, made func(items int)) List[T] {
	var l List[T]
	for ; n > pageSize; n -= pageSize {
		l.full = append(l.full, make([]T, pageSize))
		made(pageSize)
	}
	l.last = make([]T, n)
	return l
}

// Len returns the number of items.
func (l *List[T]) Len() int { return len(l.full)*pageSize + len(l.last) }

// At returns the place of the i-th item, which is valid until the next Append.
func (l *List[T]) At(i int) *T {
	if page := uint(i) / pageSize; page < uint(len(l.full)) {
		return &l.full[page][uint(i)%pageSize]
	}
	return &l.last[i-len(l.full)*pageSize]
}

// Append adds an item at the end.
func (l *List[T]) Append(item T) {
	if len(l.last) == pageSize {
		l.full = append(l.full, l.last)
		l.last = make([]T, 0, pageSize)
	}
	l.last = append(l.last, item)
}

// Pages returns the items in order, cut into slices that are valid until the next Append or Reset.
func (l *List[T]) Pages() [][]T { return append(l.full, l.last) }

// Reset empties the list, and keeps a page of its memory for the next items.
func (l *List[T]) Reset() { *l = List[T]{last: l.last[:0]} }
