// Package recycle reuses large arrays before the garbage collector has found them to be garbage.
//
// A query over millions of cells may need a hundred megabytes of scratch. With a heap full of cached
// columns, several such queries pass between two collections, and each would touch memory that is new
// to the process. That can cost more than the query itself.
//
// A bin refers to its arrays weakly. So it keeps no memory alive, and needs no limit.
package recycle

import (
	"slices"
	"sync"
	"weak"
)

// Item is what the arrays hold. It has no pointers.
type Item interface{ int64 | uint32 | uint64 }

// shortest is the length below which the allocator is as quick.
const shortest = 1 << 14

// Bin holds arrays that nobody uses. It is safe for concurrent use, and its zero value is empty.
type Bin[T Item] struct {
	mu     sync.Mutex
	arrays []weak.Pointer[[]T]
}

// Make returns n zeros. Their array may have room for twice as many.
func (b *Bin[T]) Make(n int) []T {
	if n >= shortest {
		if array := b.take(n); array != nil {
			clear(array)
			return array
		}
	}
	return make([]T, n)
}

// take removes the smallest array that fits, and returns n of its items. It returns nil if none does.
func (b *Bin[T]) take(n int) []T {
	b.mu.Lock()
	defer b.mu.Unlock()
	var best *[]T
	var at int
	for i, pointer := range b.arrays {
		array := pointer.Value()
		if array != nil && n <= cap(*array) && cap(*array) <= 2*n && (best == nil || cap(*array) < cap(*best)) {
			best = array
			at = i
		}
	}
	if best == nil {
		return nil
	}
	b.arrays = slices.Delete(b.arrays, at, at+1)
	return (*best)[:n]
}

// Put adds an array. Nothing may use any part of it afterwards.
func (b *Bin[T]) Put(array []T) {
	if cap(array) >= shortest {
		b.add(weak.Make(new(array)))
	}
}

func (b *Bin[T]) add(arrays ...weak.Pointer[[]T]) {
	const most = 256 // so that a search stays short
	b.mu.Lock()
	defer b.mu.Unlock()
	b.arrays = append(b.arrays, arrays...)
	b.arrays = slices.Delete(b.arrays, 0, max(0, len(b.arrays)-most))
}

// Loan lends the arrays of a bin to a user who cannot tell when each is done with, only when all are.
// One that becomes garbage before that is collected as usual. A loan is not safe for concurrent use.
type Loan[T Item] struct {
	Bin  *Bin[T]
	lent []weak.Pointer[[]T]
}

// Make is [Bin.Make] for an array that goes back when the loan ends.
func (l *Loan[T]) Make(n int) []T {
	array := l.Bin.Make(n)
	if n >= shortest {
		l.lent = append(l.lent, weak.Make(new(array)))
	}
	return array
}

// End puts all that was lent back in the bin.
func (l *Loan[T]) End() {
	if len(l.lent) > 0 {
		l.Bin.add(l.lent...)
		l.lent = nil
	}
}
