package sparse

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

// Relation says which cells of other subspaces go into each cell of one. For Ytd over the first
// quarter, Over is the axis of months, and the positions 0 to 2 are January to March:
//
//	links     0: January    1: February    2: March
//	extends   1 extends 0, and 2 extends 1
//
// A cell takes the members of its other axes along, so March in Lyon is made of three months in Lyon.
type Relation struct {
	Over    []int // the axes that decide. Their cells, in order, are the positions.
	Sources []*Source
	// Extends lists the positions that have all the links of another, before their own.
	// One that is extended comes before any that extends it.
	Extends []Extension
}

// Extension says that a position starts as another.
type Extension struct{ Position, Start int32 }

// Source is a column of another subspace, and the links to it.
type Source struct {
	Piece
	Moved  []int // the axes on which a link says where it goes. The others are those of the cell.
	Links  []Link
	Ranges []olap.Range // for each link, one on each moved axis
}

// Link leads from a position to a box of cells.
type Link struct {
	From     int32
	Negative bool // a sum subtracts them
}

func (s *Source) box(link int) []olap.Range {
	return s.Ranges[link*len(s.Moved) : (link+1)*len(s.Moved)]
}

// IsPartition reports whether each of the column's rows is sure to be one cell, which at most one link leads to.
func (s *Source) IsPartition() bool {
	c := s.Column
	lacked := func(axis int) bool { return !slices.Contains(c.Axes(), axis) }
	if slices.ContainsFunc(s.Moved, lacked) && (!c.IsConstant() || !c.Default.IsEmpty()) {
		return false
	} else if len(s.Moved) != 1 {
		return len(s.Links) == 1
	}
	members := 0
	for _, r := range s.Ranges {
		members += r.Len()
	}
	return members == s.Subspace.Along(s.Moved).Len()
}

// route leads each row of a source to the cells of a result that it goes into.
type route struct {
	cells  *Cells
	values Vector
	kept   numbering // the result's, on the axes that a row keeps

	// A row's key is its members on the moved axes. Those of the row k of keys are the targets from starts[k] up to starts[k+1].
	keys    finder
	starts  []uint32
	targets []target
	// only has the one target of each key, if none has more, and none subtracts.
	only []uint64
}

// target is what a position adds to the number of a cell.
type target struct {
	offset   uint64
	negative bool
}

// routes prepares the sources that have any rows. It returns the result's subspace.
func (s Subspace) routes(r *Relation) (Subspace, numbering, []*route) {
	var kept []int
	for _, source := range r.Sources {
		isMoved := func(axis int) bool { return slices.Contains(source.Moved, axis) }
		kept = unionOf(kept, slices.DeleteFunc(slices.Clone(source.Column.Axes()), isMoved))
	}
	s = s.Along(unionOf(kept, r.Over))
	n := s.numbering()
	positions := s.Along(r.Over).offsets(&n)
	onKept := numbering{edges: slices.DeleteFunc(slices.Clone(n.edges), func(e edge) bool { return slices.Contains(r.Over, e.axis) })}
	var routes []*route
	for _, source := range r.Sources {
		if cells, values := source.Subspace.Explicit(source.Column, kept); cells.rows > 0 && len(source.Links) > 0 {
			own := &route{cells: cells, values: values, kept: onKept}
			own.index(source, positions)
			routes = append(routes, own)
		}
	}
	return s, n, routes
}

// index finds the targets of each key. An axis that every link spans whole is no part of the key.
func (r *route) index(source *Source, positions []uint64) {
	s := source.Subspace
	var keyed, free []int
	for k, axis := range source.Moved {
		members := s.Axes[s.Index(axis)].Members
		whole := len(members) == 1
		for link := 0; whole && link < len(source.Links); link++ {
			whole = source.box(link)[k] == members[0]
		}
		switch {
		case !slices.Contains(r.cells.axes, axis):
		case whole:
			free = append(free, axis)
		default:
			keyed = append(keyed, axis)
		}
	}
	count := 0
	for link := range source.Links {
		points := 1
		for k, members := range source.box(link) {
			if !slices.Contains(free, source.Moved[k]) {
				points = times(points, members.Len())
			}
		}
		s.AdmitRows(points, 0)
		count += points
	}
	s.AdmitRows(count, 64)
	n := s.Along(keyed).numbering()
	numbers := make([]uint64, 0, count)
	targets := make([]target, 0, count)
	var visit func(box []olap.Range, moved []int, number uint64, t target)
	visit = func(box []olap.Range, moved []int, number uint64, t target) {
		switch {
		case len(box) == 0:
			numbers = append(numbers, number)
			targets = append(targets, t)
		case slices.Contains(free, moved[0]):
			visit(box[1:], moved[1:], number, t)
		default:
			e := edge{span: olap.None} // a column without the axis counts once for each member
			if own := n.edge(moved[0]); own != nil {
				e = *own
			}
			for ordinal := box[0].Lo; ordinal < box[0].Hi; ordinal++ {
				visit(box[1:], moved[1:], number+e.part(ordinal), t)
			}
		}
	}
	for i, link := range source.Links {
		s.Step(1)
		visit(source.box(i), source.Moved, 0, target{positions[link.From], link.Negative})
	}
	r.keys = s.finder(s.cellsOf(n, s.distinct(slices.Clone(numbers), n.size)))
	rows := make([]uint32, count)
	for i, number := range numbers {
		rows[i] = uint32(r.keys.row(number))
	}
	r.starts = rollup.Starts(rows, r.keys.rows)
	r.targets = make([]target, count)
	next := slices.Clone(r.starts)
	for i, row := range rows {
		r.targets[next[row]] = targets[i]
		next[row]++
	}
	if count == r.keys.rows && !slices.ContainsFunc(targets, func(t target) bool { return t.negative }) {
		r.only = make([]uint64, count)
		for key, t := range r.targets {
			r.only[key] = t.offset
		}
	}
}

// estimate returns about how many steps the route has.
func (r *route) estimate() int {
	return times(r.cells.rows, (len(r.targets)+r.keys.rows-1)/r.keys.rows)
}

// steps is some rows of a source, each with the number of a cell that it goes into.
type steps struct {
	numbers   []uint64
	rows      []int32 // nil if they follow each other
	negatives []bool  // for each of rows, whether a sum subtracts it
	first     int     // the first of the rows that follow each other
	oneSlot   bool    // they all have the same number
	negative  bool    // a sum subtracts all of those
}

func (s *steps) row(i int) int {
	if s.rows == nil {
		return s.first + i
	}
	return int(s.rows[i])
}

// addEach adds to each number the offset of its key's row. It reports false, having changed none, if a key has no row.
func (f *finder) addEach(numbers, keys, offsets []uint64) bool {
	for i := range numbers {
		row := f.row(keys[i])
		if row == absent {
			for k := range i {
				numbers[k] -= offsets[f.row(keys[k])]
			}
			return false
		}
		numbers[i] += offsets[row]
	}
	return true
}

// sharesKey reports whether some rows are sure to have one key.
func (r *route) sharesKey(lo, hi int) bool {
	left := len(r.keys.edges)
	for i := 0; left > 0 && r.cells.ordinals[i][lo] == r.cells.ordinals[i][hi-1]; i++ {
		if r.keys.edge(r.cells.axes[i]) != nil {
			left--
		}
	}
	return left == 0
}

// walker returns a function that visits the steps of some rows, a few at a time. Each goroutine needs its own.
func (r *route) walker(visit func(steps)) func(lo, hi int) {
	size := min(r.cells.rows, chunkRows)
	keys := r.keys
	kept := make([]uint64, size)
	keyNumbers := make([]uint64, size)
	out := steps{rows: make([]int32, size), numbers: make([]uint64, size), negatives: make([]bool, size)}
	return func(lo, hi int) {
		clear(kept)
		same := r.kept.add(kept[:hi-lo], r.cells, lo)
		if r.only != nil && r.sharesKey(lo, hi) {
			keys.number(keyNumbers[:1], r.cells, lo)
			if key := keys.row(keyNumbers[0]); key != absent {
				for i := range kept[:hi-lo] {
					kept[i] += r.only[key]
				}
				visit(steps{first: lo, numbers: kept[:hi-lo], oneSlot: same})
			}
			return
		}
		keys.number(keyNumbers[:hi-lo], r.cells, lo)
		if r.only != nil && keys.addEach(kept[:hi-lo], keyNumbers, r.only) {
			visit(steps{first: lo, numbers: kept[:hi-lo]})
			return
		}
		n := 0
		for i, number := range keyNumbers[:hi-lo] {
			key := keys.row(number)
			if key == absent {
				continue
			}
			for _, t := range r.targets[r.starts[key]:r.starts[key+1]] {
				if n == size {
					visit(out)
					n = 0
				}
				out.rows[n] = int32(lo + i)
				out.numbers[n] = kept[i] + t.offset
				out.negatives[n] = t.negative
				n++
			}
		}
		visit(steps{rows: out.rows[:n], numbers: out.numbers[:n], negatives: out.negatives[:n]})
	}
}

// slots returns the cells that the routes lead to, or all of the box where that costs less. Their rows are slots for results.
func (s Subspace) slots(n numbering, routes []*route) finder {
	if isDense(n, routes, 4) {
		return finder{Cells: wholeBox(n)}
	}
	var numbers []uint64
	for _, r := range routes {
		s.eachChunk(r.cells.rows, 1, func(int) func(lo, hi int) {
			return r.walker(func(some steps) {
				numbers = append(numbers, some.numbers...)
				s.AdmitRows(len(numbers), 16)
			})
		})
	}
	numbers = s.distinct(numbers, n.size)
	return s.finder(&Cells{numbering: n, rows: len(numbers), numbers: numbers})
}

// isDense reports whether a box has at most so many cells for each step.
func isDense(n numbering, routes []*route, cells int) bool {
	const few, most = 1 << 12, 1 << 23
	left := n.size - few
	for _, r := range routes {
		left -= times(min(r.estimate(), most), cells)
	}
	return left <= 0 && n.size <= most
}

// filled returns the cells of some slots.
func (s Subspace) filled(slots finder, rows []int32) *Cells {
	if slots.numbers != nil {
		return s.cellsOf(slots.numbering, Gather(slots.numbers, rows))
	}
	numbers := make([]uint64, len(rows))
	for i, row := range rows {
		numbers[i] = uint64(row)
	}
	return s.cellsOf(slots.numbering, numbers)
}

// writtenOut returns the relation with each position given the links of those that it extends.
func (s Subspace) writtenOut(r *Relation) *Relation {
	if len(r.Extends) == 0 {
		return r
	}
	out := &Relation{Over: r.Over}
	for _, source := range r.Sources {
		links := map[int32][]int{}
		for i, link := range source.Links {
			links[link.From] = append(links[link.From], i)
		}
		longer := &Source{Piece: source.Piece, Moved: source.Moved, Links: slices.Clip(source.Links), Ranges: slices.Clip(source.Ranges)}
		for _, e := range r.Extends {
			s.AdmitRows(len(longer.Links)+len(links[e.Start]), 16+8*len(source.Moved))
			s.Step(len(links[e.Start]))
			for _, i := range links[e.Start] {
				longer.Links = append(longer.Links, Link{From: e.Position, Negative: source.Links[i].Negative})
				longer.Ranges = append(longer.Ranges, source.box(i)...)
			}
			links[e.Position] = slices.Concat(links[e.Start], links[e.Position])
		}
		out.Sources = append(out.Sources, longer)
	}
	return out
}
