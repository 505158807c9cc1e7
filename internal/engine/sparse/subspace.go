package sparse

import (
	"context"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/olap"
)

// Meter accounts for the work on columns. Its methods fail by way of package fault.
type Meter interface {
	Context() context.Context
	AbortOn(err error)
	Step(work int)
	// AdmitRows fails the operation unless it may make so many rows, of so many bytes each.
	AdmitRows(rows, bytes int)
	// Ints returns n zeros, which last as long as the columns do.
	Ints(n int) []int64
}

// Axis is some members of one level.
type Axis struct {
	ID      int // the same for all levels of a hierarchy
	Members olap.Set
}

// Subspace is the cells that have one member from each axis.
type Subspace struct {
	Meter
	Axes []Axis // their IDs ascend, and none is empty
}

// Len returns the number of cells, or the largest int if there are more.
func (s Subspace) Len() int {
	n := 1
	for _, axis := range s.Axes {
		n = times(n, axis.Members.Len())
	}
	return n
}

// times multiplies two counts, and stops at the largest int.
func times(a, b int) int {
	if b > 0 && a > math.MaxInt/b {
		return math.MaxInt
	}
	return a * b
}

// Index returns the place of the axis that has an ID, or -1.
func (s Subspace) Index(id int) int {
	return slices.IndexFunc(s.Axes, func(axis Axis) bool { return axis.ID == id })
}

// IDs lists those of the axes.
func (s Subspace) IDs() []int {
	ids := make([]int, len(s.Axes))
	for i, axis := range s.Axes {
		ids[i] = axis.ID
	}
	return ids
}

// Along returns the subspace with only some of its axes.
func (s Subspace) Along(ids []int) Subspace {
	s.Axes = slices.DeleteFunc(slices.Clone(s.Axes), func(axis Axis) bool { return !slices.Contains(ids, axis.ID) })
	return s
}

// Without returns the subspace with all but some of its axes.
func (s Subspace) Without(ids []int) Subspace {
	s.Axes = slices.DeleteFunc(slices.Clone(s.Axes), func(axis Axis) bool { return slices.Contains(ids, axis.ID) })
	return s
}

// With returns the subspace with one more axis, which replaces any of the same ID.
func (s Subspace) With(axis Axis) Subspace {
	at, found := slices.BinarySearchFunc(s.Axes, axis.ID, func(other Axis, id int) int { return other.ID - id })
	s.Axes = slices.Clone(s.Axes)
	if found {
		s.Axes[at] = axis
	} else {
		s.Axes = slices.Insert(s.Axes, at, axis)
	}
	return s
}

// Agrees reports whether two subspaces have the same members on some axes.
func (s Subspace) Agrees(other Subspace, ids []int) bool {
	same := func(a, b Axis) bool { return a.ID == b.ID && slices.Equal(a.Members, b.Members) }
	return slices.EqualFunc(s.Along(ids).Axes, other.Along(ids).Axes, same)
}

// Half returns the first half of the longest axis.
func (s Subspace) Half() Axis {
	longest := slices.MaxFunc(s.Axes, func(a, b Axis) int { return a.Members.Len() - b.Members.Len() })
	half := Axis{ID: longest.ID}
	left := longest.Members.Len() / 2
	for i := 0; left > 0; i++ {
		r := longest.Members[i]
		r.Hi = r.Lo + uint32(min(left, r.Len()))
		half.Members = append(half.Members, r)
		left -= r.Len()
	}
	return half
}

// unionOf returns the IDs that are in either of two ascending lists.
func unionOf(a, b []int) []int {
	ids := slices.Concat(a, b)
	slices.Sort(ids)
	return slices.Compact(ids)
}

const (
	chunkRows = 1 << 10  // rows whose scratch fits the processor's cache
	taskRows  = 1 << 15  // rows that are worth a goroutine's while
	tileCells = taskRows // see reduceat.go
	waveRows  = 1 << 20  // rows that all cores do between two checks for cancellation
)

// cores returns how many workers are worth starting for some rows.
func cores(rows int) int { return max(1, min(runtime.GOMAXPROCS(0), rows/taskRows)) }

// eachChunk cuts the rows from 0 up to n into chunks, and hands them to some workers.
// Start makes a worker, which may keep scratch of its own. A single one gets the chunks in order.
func (s Subspace) eachChunk(n, workers int, start func(worker int) func(lo, hi int)) {
	if workers == 1 {
		work := start(0)
		for lo := 0; lo < n; lo += chunkRows {
			s.Step(min(chunkRows, n-lo))
			work(lo, min(lo+chunkRows, n))
		}
		return
	}
	works := make([]func(lo, hi int), workers)
	for i := range works {
		works[i] = start(i)
	}
	for lo := 0; lo < n; lo += waveRows {
		s.Step(min(waveRows, n-lo))
		wave(works, lo, min(lo+waveRows, n), chunkRows)
	}
}

// eachTile is eachChunk for work that takes long for each row. The workers ask [Subspace.isCancelled] as they go.
func (s Subspace) eachTile(n int, start func() func(lo, hi int)) {
	works := make([]func(lo, hi int), cores(n))
	for i := range works {
		works[i] = start()
	}
	for lo := 0; lo < n; lo += waveRows {
		wave(works, lo, min(lo+waveRows, n), tileCells)
		s.AbortOn(s.Context().Err())
	}
}

// isCancelled may be called from any goroutine.
func (s Subspace) isCancelled() bool {
	select {
	case <-s.Context().Done():
		return true
	default:
		return false
	}
}

// wave has each worker take tasks in turn until some rows are done, and passes on any failure.
func wave(works []func(lo, hi int), from, to, chunk int) {
	var next atomic.Int64
	var group sync.WaitGroup
	failures := make([]*olap.Error, len(works))
	aborts := make([]error, len(works))
	run := func(i int) {
		defer fault.Recover(&aborts[i])
		failures[i] = fault.Try(func() {
			for {
				task := from + int(next.Add(taskRows)) - taskRows
				if task >= to {
					return
				}
				for lo := task; lo < min(task+taskRows, to); lo += chunk {
					works[i](lo, min(lo+chunk, to))
				}
			}
		})
	}
	for i := 1; i < len(works); i++ {
		group.Go(func() { run(i) })
	}
	run(0)
	group.Wait()
	for i := range works {
		if aborts[i] != nil {
			fault.Abort(aborts[i])
		} else if failures[i] != nil {
			fault.Throw(failures[i])
		}
	}
}
