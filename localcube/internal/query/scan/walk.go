package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// blockRows is how many rows go through each kernel at once: few enough for
// the buffers to stay in the first-level cache.
const blockRows = 1024

// longRun is the average length from which runs are handled whole.
const longRun = 128

// block is some admitted rows of a segment, and the numbers of their cells.
type block struct {
	column.Pick
	words   [][]uint32 // for each word, an entry a picked row
	oneCell bool       // all rows have the same
	again   bool       // the rows were in the block before, with other cells
}

// sink takes what a walker finds.
type sink interface {
	take(ctx context.Context, w *walker, b block) error
	// takeTotals may take a whole segment, whose rows all lie in one cell, without reading it.
	takeTotals(ctx context.Context, w *walker, cell []uint32) bool
}

// walker filters and numbers the rows of one segment after another.
type walker struct {
	segment.Reader
	segment *segment.Segment
	plan    *plan
	sink    sink
	input   *input

	cell    []uint32 // the part of the cell's number that holds for the whole segment
	span    []uint32 // likewise for the rows in hand
	running []cursor // steps whose column has long runs
	varying []cursor // steps that look up every row
	words   [][]uint32
	picked  [][]uint32 // words, cut to the rows in hand
	keys    [][]uint32 // for each axis, scratch for its entries
	fan     fanOut

	rows    [blockRows]uint32
	offsets [fusedLanes][blockRows]uint32
	ints    [blockRows]int64
}

// cursor is a step in one segment.
type cursor struct {
	*step
	column  int
	table   []uint32 // by offset
	filters bool
	runs    *column.Column
	run     int
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func newWalker(p *plan, s sink) *walker {
	w, _ := walkers.Get().(*walker)
	w.Blobs = p.db.Store
	w.Cache = p.db.Cache
	w.plan = p
	w.sink = s
	w.cell = make([]uint32, len(p.sizes))
	w.span = make([]uint32, len(p.sizes))
	w.picked = make([][]uint32, len(p.sizes))
	w.words, w.keys = buffers(w.words, len(p.sizes)), buffers(w.keys, len(p.axes))
	return w
}

func buffers(have [][]uint32, n int) [][]uint32 {
	for len(have) < n {
		have = append(have, make([]uint32, blockRows))
	}
	return have
}

func (w *walker) release() {
	w.Reset()
	w.segment = nil
	w.plan = nil
	w.sink = nil
	w.input = nil
	w.running = nil
	w.varying = nil
	w.fan = fanOut{}
	walkers.Put(w)
}

func (w *walker) walk(ctx context.Context, t task) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w.input = t.input
	w.segment = t.segment
	w.Start(t.segment)
	if err := w.sortSteps(ctx); err != nil {
		return err
	}
	plain := len(w.varying) == 0 && w.plan.residual == nil && !w.plan.bridged()
	if plain && len(w.running) == 0 && w.sink.takeTotals(ctx, w, w.cell) {
		return nil
	}
	for from := 0; from < t.segment.Rows; {
		end, admitted := w.nextSpan(from)
		for admitted && from < end {
			n := min(blockRows-from%blockRows, end-from)
			if err := w.walkBlock(ctx, column.Pick{From: from, Len: n}); err != nil {
				return err
			}
			from += n
		}
		from = end
	}
	return nil
}

// sortSteps settles, from a segment's bounds, how little each step has to do there.
func (w *walker) sortSteps(ctx context.Context) error {
	clear(w.cell)
	w.running, w.varying = w.running[:0], w.varying[:0]
	for _, s := range w.plan.steps {
		a, key := w.plan.axes[s.axis], w.input.keys[s.axis]
		if a.bridge != nil {
			continue
		}
		chunk := &w.segment.Chunks[key.column]
		lo, hi := key.base+int(chunk.Min), key.base+int(chunk.Max)+1
		c := cursor{step: s, column: key.column, table: s.table[lo:hi], filters: s.filters}
		if len(c.table) <= narrowSpan {
			if !slices.ContainsFunc(c.table, func(v uint32) bool { return v != c.table[0] }) {
				w.cell[s.word] += c.table[0] // not rejected, or the segment would be no task
				continue
			}
			c.filters = s.filters && a.admits.count(lo, hi) < hi-lo
		}
		if chunk.BlobBytes()*8 < w.segment.Rows { // smaller than any plane of bits
			col, err := w.Column(ctx, key.column)
			if err != nil {
				return err
			}
			if col.Runs() > 0 && col.Runs()*longRun <= w.segment.Rows {
				c.runs = col
				w.running = append(w.running, c)
				continue
			}
		}
		w.varying = append(w.varying, c)
	}
	return nil
}

// nextSpan finds the rows, from a given one on, for which no running step changes.
func (w *walker) nextSpan(from int) (end int, admitted bool) {
	copy(w.span, w.cell)
	end, admitted = w.segment.Rows, true
	for i := range w.running {
		c := &w.running[i]
		stop, offset := c.runs.Run(c.run)
		for stop <= from {
			c.run++
			stop, offset = c.runs.Run(c.run)
		}
		value := c.table[offset]
		for c.run+1 < c.runs.Runs() {
			further, next := c.runs.Run(c.run + 1)
			if c.table[next] != value {
				break
			}
			c.run, stop = c.run+1, further
		}
		end, admitted = min(end, stop), admitted && value&rejected == 0
		w.span[c.word] += value
	}
	return end, admitted
}

func (w *walker) walkBlock(ctx context.Context, rows column.Pick) error {
	column.Fill(w.words[0][:rows.Len], w.span[0])
	rows, err := w.filterRows(ctx, rows)
	if err != nil || rows.Count() == 0 {
		return err
	}
	b := block{Pick: rows, words: w.picked, oneCell: true}
	for i := range b.words {
		b.words[i] = w.words[i][:rows.Count()]
		if i > 0 {
			column.Fill(b.words[i], w.span[i])
		}
	}
	for i := range w.varying {
		c := &w.varying[i]
		b.oneCell = b.oneCell && !c.numbers
		if c.filters || !c.numbers {
			continue
		}
		col, err := w.Column(ctx, c.column)
		if err != nil {
			return err
		}
		addLookups(b.words[c.word], col.Offsets(w.offsets[0][:], rows), c.table)
	}
	if w.plan.bridged() {
		return w.crossBridges(ctx, b)
	}
	return w.sink.take(ctx, w, b)
}

// everyRow lists the rows of a block.
var everyRow = sync.OnceValue(func() []uint32 { return vector.Sequence(0, blockRows) })

// listed returns the picked rows as a list that the caller may shorten.
func (w *walker) listed(rows column.Pick) []uint32 {
	if rows.Only != nil {
		return rows.Only
	}
	return w.rows[:copy(w.rows[:rows.Len], everyRow())]
}

func (w *walker) filterRows(ctx context.Context, rows column.Pick) (column.Pick, error) {
	for i := range w.varying {
		c := &w.varying[i]
		if !c.filters {
			continue
		}
		col, err := w.Column(ctx, c.column)
		if err != nil {
			return rows, err
		}
		list := w.listed(rows)
		kept := keepAdmitted(list, w.words[0], col.Offsets(w.offsets[0][:], rows), c.table)
		if kept < len(list) {
			rows.Only = list[:kept]
		}
		if kept == 0 {
			return rows, nil
		}
	}
	if w.plan.residual == nil || w.plan.bridged() {
		return rows, nil
	}
	return w.filterResidual(ctx, rows)
}

// entries returns each picked row's entry on an axis or, with a bridge, the id that it starts from.
func (w *walker) entries(ctx context.Context, axis int, rows column.Pick) ([]uint32, error) {
	key := w.input.keys[axis]
	col, err := w.Column(ctx, key.column)
	if err != nil {
		return nil, err
	}
	entries := col.Offsets(w.keys[axis], rows)
	base := uint32(key.base) + uint32(col.Min)
	for i := range entries {
		entries[i] += base
	}
	return entries, nil
}

func (w *walker) filterResidual(ctx context.Context, rows column.Pick) (column.Pick, error) {
	r, passes := w.plan.residual, w.ints[:rows.Count()] // not 0 for a row that does
	column.Fill(passes, -1)
	for axis, masks := range r.masks {
		if masks == nil {
			continue
		}
		entries, err := w.entries(ctx, axis, rows)
		if err != nil {
			return rows, err
		}
		for i, entry := range entries {
			passes[i] &= int64(masks[entry])
		}
	}
	if r.tree != nil {
		if err := w.askTree(ctx, rows, passes); err != nil {
			return rows, err
		}
	}
	list := w.listed(rows)
	cells := w.words[0]
	kept := 0
	for i, pass := range passes {
		list[kept], cells[kept] = list[i], cells[i]
		kept += int(uint64(pass|-pass) >> 63)
	}
	rows.Only = list[:kept]
	return rows, nil
}

func (w *walker) askTree(ctx context.Context, rows column.Pick, passes []int64) error {
	r := w.plan.residual
	for _, t := range r.tests {
		if _, err := w.entries(ctx, t.axis, rows); err != nil {
			return err
		}
	}
	members := make([]uint32, len(r.tests))
	for row := range passes {
		for i, t := range r.tests {
			members[i] = t.ordinals[w.keys[t.axis][row]]
		}
		if !r.tree.admits(members) {
			passes[row] = 0
		}
	}
	return ctx.Err()
}
