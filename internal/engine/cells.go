package engine

import (
	"slices"
	"unsafe"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// cellset computes the cells, and describes the axes.
func (q *query) cellset() *olap.Cellset {
	cells := q.cells()
	described := newDescriber(q.run)
	axes := make([]olap.Axis, len(q.axes))
	for i, set := range q.axes {
		axes[i] = described.axis(axisName(i), q.shape(i), set, q.written[i].Properties)
		if set.Len() == 0 {
			axes[i].Outline = q.outline(i, axes[i].Properties)
		}
	}
	slicer := described.axis("SLICER", q.slicer.Hierarchies(), q.slicer, nil)
	if q.where == nil {
		slicer.Tuples = []olap.Tuple{{}}
	}
	filters := described.filters(q.restrictions)
	result := q.call.result()
	result.Filters = filters
	result.Axes = axes
	result.Slicer = slicer
	result.Cells = cells
	result.CellProperties = q.cellProperties()
	return result
}

// cells computes every cell, and takes from the axes what NON EMPTY drops.
func (q *query) cells() []olap.Cell {
	candidates := slices.Clone(q.axes)
	q.Settle(func() {
		for i, axis := range q.written {
			if axis.NonEmpty {
				candidates[i] = q.Autoexists(q.Candidates(q.axes[i], slices.Delete(slices.Clone(q.axes), i, i+1)))
			}
		}
	})
	q.axes = candidates
	cells := q.dropEmpty(q.fill())
	stale := false
	for i, set := range q.axes {
		stale = q.Narrow(i, set) || stale
	}
	if stale { // a formula has read an axis, which is shorter now
		return q.fill()
	}
	return cells
}

func (q *query) fill() []olap.Cell {
	count := 1
	limit := q.call.session.options.Limits.Cells
	if slices.ContainsFunc(q.axes, func(s space.Set) bool { return s.Len() == 0 }) {
		return nil
	}
	var axisBytes int64
	for _, set := range q.axes {
		axisBytes += int64(set.Bytes()) + int64(set.Len())*int64(int(unsafe.Sizeof(olap.Tuple{}))+8*set.Arity())
		if set.Len() > limit/count {
			fault.Limit("the result has more than %d cells; use NON EMPTY or smaller sets, or raise Max Cells", limit)
		}
		count *= set.Len()
	}
	q.Reserve(axisBytes + int64(count)*int64(unsafe.Sizeof(olap.Cell{})))
	for _, set := range q.axes {
		q.Reader.WantLabels(q.Admit(set))
	}
	q.Reader.WantLabels(q.slicer)
	cells := make([]olap.Cell, count)
	q.Fill(q.axes, cells, q.where == nil || q.slicer.Len() > 0)
	return cells
}

// dropEmpty takes the tuples that have only empty cells off each NON EMPTY axis.
func (q *query) dropEmpty(cells []olap.Cell) []olap.Cell {
	stride := 1
	for axis, set := range q.axes {
		if q.written[axis].NonEmpty {
			used := make([]bool, min(set.Len(), len(cells)))
			for i := range cells {
				if !cells[i].Value.IsEmpty() || cells[i].Err != nil {
					used[i/stride%len(used)] = true
				}
			}
			q.CheckAfter(len(cells))
			if slices.Contains(used, false) || len(cells) == 0 {
				q.axes[axis], cells = q.keepUsed(set, cells, used, stride)
			}
		}
		stride *= q.axes[axis].Len()
	}
	return cells
}

func (q *query) keepUsed(set space.Set, cells []olap.Cell, used []bool, stride int) (space.Set, []olap.Cell) {
	kept := cells[:0]
	for at := 0; at < len(cells); at += stride {
		if used[at/stride%len(used)] {
			kept = append(kept, cells[at:at+stride]...)
		}
	}
	return set.Pick(q, slices.DeleteFunc(space.Positions(q, len(used)), func(i int) bool { return !used[i] })), kept
}

// enterCell makes current the cell that has an ordinal in the query's result.
func (q *query) enterCell(ordinal int) {
	if count := len(q.cells()); ordinal < 0 || ordinal >= count {
		fault.At(olap.Span{}, olap.ErrBadRequest, "there is no cell %d: the result has %d, numbered from 0", ordinal, count)
	}
	for _, set := range q.axes {
		for _, m := range set.Tuple(ordinal % set.Len()) {
			q.Place(m)
		}
		ordinal /= set.Len()
	}
}
