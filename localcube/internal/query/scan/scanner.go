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
	again   bool       // the first row is the last of the block before, in another cell
}

// sink takes what a scanner finds.
type sink interface {
	take(ctx context.Context, s *scanner, b block) error
	// takeWhole may take a whole segment, whose rows all lie in one cell, without reading it.
	takeWhole(ctx context.Context, s *scanner, cell []uint32) (taken bool, err error)
}

// scanner filters and numbers the rows of one segment after another.
type scanner struct {
	segment.Reader
	segment *segment.Segment
	plan    *plan
	sink    sink
	input   *input

	cell    []uint32        // the part of the cell's number that holds for the whole segment
	span    []uint32        // likewise for the rows in hand
	byRun   []segmentLookup // lookups whose column has long runs
	filters []segmentLookup // lookups by row that reject some; the sieve is taken out of them
	numbers []segmentLookup // lookups by row that are only added to the cell's number
	oneCell bool            // no lookup by row changes the cell's number
	words   [][]uint32
	picked  [][]uint32 // words, cut to the rows in hand
	keys    [][]uint32 // for each join, scratch for its entries
	fan     fanOut
	sieve   sieve

	rows    [blockRows]uint32
	offsets [fusedAddends][blockRows]uint32
	ints    [blockRows]int64
}

// segmentLookup is a lookup in one segment.
type segmentLookup struct {
	*lookup
	column  int
	first   int      // the entry of offset 0
	table   []uint32 // by offset
	filters bool
	runs    *column.Column
	run     int
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func newScanner(p *plan, to sink) *scanner {
	s, _ := scanners.Get().(*scanner)
	s.Blobs = p.db.Store
	s.Cache = p.db.Cache
	s.plan = p
	s.sink = to
	s.cell = make([]uint32, len(p.sizes))
	s.span = make([]uint32, len(p.sizes))
	s.picked = make([][]uint32, len(p.sizes))
	s.words = buffers(s.words, len(p.sizes))
	s.keys = buffers(s.keys, len(p.joins))
	return s
}

func buffers(have [][]uint32, n int) [][]uint32 {
	for len(have) < n {
		have = append(have, make([]uint32, blockRows))
	}
	return have
}

func (s *scanner) release() {
	s.Reset()
	s.segment = nil
	s.plan = nil
	s.sink = nil
	s.input = nil
	s.byRun = nil
	s.filters = nil
	s.numbers = nil
	s.sieve.segmentLookup = segmentLookup{}
	s.sieve.col = nil
	s.fan = fanOut{}
	scanners.Put(s)
}

// start turns to a segment.
func (s *scanner) start(ctx context.Context, t task) error {
	s.input = t.input
	s.segment = t.segment
	s.Start(t.segment)
	return ctx.Err()
}

func (s *scanner) scan(ctx context.Context, t task) error {
	if err := s.start(ctx, t); err != nil {
		return err
	}
	if err := s.sortLookups(ctx); err != nil {
		return err
	}
	if len(s.filters)+len(s.numbers) == 0 && len(s.byRun) == 0 && s.plan.residual == nil && !s.plan.bridged() {
		if taken, err := s.sink.takeWhole(ctx, s, s.cell); taken || err != nil {
			return err
		}
	}
	scanSpan := s.scanEvery
	if len(s.filters) > 0 {
		scanSpan = s.sift
		if err := s.chooseSieve(ctx); err != nil {
			return err
		}
	}
	for from := 0; from < t.segment.Rows; {
		end, admitted := s.nextSpan(from)
		if admitted {
			if err := scanSpan(ctx, from, end); err != nil {
				return err
			}
		}
		from = end
	}
	return nil
}

// scanEvery scans the rows of a span that no lookup rejects.
func (s *scanner) scanEvery(ctx context.Context, from, end int) error {
	for from < end {
		n := min(blockRows-from%blockRows, end-from)
		column.Fill(s.words[0][:n], s.span[0])
		if err := s.scanBlock(ctx, column.Pick{From: from, Len: n}); err != nil {
			return err
		}
		from += n
	}
	return nil
}

// sortLookups settles how little each lookup has to do in a segment. Say that facts come in
// the order of their days, and a segment has the days 40 to 45. A lookup of the month gives February
// for all six, and is done once. One of the day is done once for each run. One of the shop is done by row.
func (s *scanner) sortLookups(ctx context.Context) error {
	clear(s.cell)
	s.byRun = s.byRun[:0]
	s.filters = s.filters[:0]
	s.numbers = s.numbers[:0]
	s.oneCell = true
	for _, l := range s.plan.lookups {
		j := s.plan.joins[l.join]
		key := s.input.keys[l.join]
		if j.bridge != nil {
			continue
		}
		chunk := &s.segment.Chunks[key.column]
		lo, hi := key.entriesOf(chunk)
		c := segmentLookup{lookup: l, column: key.column, first: lo, table: l.table[lo:hi], filters: l.filters}
		if len(c.table) <= narrowSpan {
			if !slices.ContainsFunc(c.table, func(v uint32) bool { return v != c.table[0] }) {
				s.cell[l.word] += c.table[0] // not rejected, or the segment would be no task
				continue
			}
			c.filters = l.filters && j.admitted.Count(lo, hi) < hi-lo
		}
		if chunk.BlobBytes()*8 < s.segment.Rows { // smaller than any plane of bits
			col, err := s.Column(ctx, key.column)
			if err != nil {
				return err
			}
			if col.Runs() > 0 && col.Runs()*longRun <= s.segment.Rows {
				c.runs = col
				s.byRun = append(s.byRun, c)
				continue
			}
		}
		s.oneCell = s.oneCell && !c.numbers
		if c.filters {
			s.filters = append(s.filters, c)
		} else if c.numbers {
			s.numbers = append(s.numbers, c)
		}
	}
	return nil
}

// nextSpan finds the rows, from a given one on, for which no lookup by run changes.
func (s *scanner) nextSpan(from int) (end int, admitted bool) {
	copy(s.span, s.cell)
	end = s.segment.Rows
	admitted = true
	for i := range s.byRun {
		c := &s.byRun[i]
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
			c.run++
			stop = further
		}
		end = min(end, stop)
		admitted = admitted && value&rejected == 0
		s.span[c.word] += value
	}
	return end, admitted
}

// scanBlock takes rows whose first words are begun.
func (s *scanner) scanBlock(ctx context.Context, rows column.Pick) error {
	rows, err := s.filterRows(ctx, rows)
	if err != nil || rows.Count() == 0 {
		return err
	}
	b := block{Pick: rows, words: s.picked, oneCell: s.oneCell}
	for i := range b.words {
		b.words[i] = s.words[i][:rows.Count()]
		if i > 0 {
			column.Fill(b.words[i], s.span[i])
		}
	}
	for i := range s.numbers {
		c := &s.numbers[i]
		col, err := s.Column(ctx, c.column)
		if err != nil {
			return err
		}
		addLookups(b.words[c.word], col.Offsets(s.offsets[0][:], rows), c.table)
	}
	if s.plan.bridged() {
		return s.crossBridges(ctx, b)
	}
	return s.sink.take(ctx, s, b)
}

// everyRow lists the rows of a block.
var everyRow = sync.OnceValue(func() []uint32 { return vector.Sequence(0, blockRows) })

// listed returns the picked rows as a list that the caller may shorten.
func (s *scanner) listed(rows column.Pick) []uint32 {
	if rows.Only != nil {
		return rows.Only
	}
	return s.rows[:copy(s.rows[:rows.Len], everyRow())]
}

func (s *scanner) filterRows(ctx context.Context, rows column.Pick) (column.Pick, error) {
	for i := range s.filters {
		c := &s.filters[i]
		col, err := s.Column(ctx, c.column)
		if err != nil {
			return rows, err
		}
		list := s.listed(rows)
		kept := keepAdmitted(list, s.words[0], col.Offsets(s.offsets[0][:], rows), c.table)
		if kept < len(list) {
			rows.Only = list[:kept]
		}
		if kept == 0 {
			return rows, nil
		}
	}
	if s.plan.residual == nil || s.plan.bridged() {
		return rows, nil
	}
	return s.filterResidual(ctx, rows)
}

// entries returns each picked row's entry on a join or, with a bridge, the id that it starts from.
func (s *scanner) entries(ctx context.Context, at int, rows column.Pick) ([]uint32, error) {
	key := s.input.keys[at]
	col, err := s.Column(ctx, key.column)
	if err != nil {
		return nil, err
	}
	entries := col.Offsets(s.keys[at], rows)
	base := uint32(key.base) + uint32(col.Min)
	for i := range entries {
		entries[i] += base
	}
	return entries, nil
}

func (s *scanner) filterResidual(ctx context.Context, rows column.Pick) (column.Pick, error) {
	r := s.plan.residual
	passes := s.ints[:rows.Count()] // for each row, a mask of the products that admit it
	column.Fill(passes, ^0)
	for at, masks := range r.masks {
		if masks == nil {
			continue
		}
		entries, err := s.entries(ctx, at, rows)
		if err != nil {
			return rows, err
		}
		for i, entry := range entries {
			passes[i] &= int64(masks[entry])
		}
	}
	if r.tree != nil {
		if err := s.askTree(ctx, rows, passes); err != nil {
			return rows, err
		}
	}
	list := s.listed(rows)
	cells := s.words[0]
	kept := 0
	for i, pass := range passes {
		list[kept] = list[i]
		cells[kept] = cells[i]
		kept += int(uint64(pass|-pass) >> 63) // 1 unless it is 0
	}
	rows.Only = list[:kept]
	return rows, nil
}

func (s *scanner) askTree(ctx context.Context, rows column.Pick, passes []int64) error {
	r := s.plan.residual
	for _, l := range r.levels {
		if _, err := s.entries(ctx, l.join, rows); err != nil {
			return err
		}
	}
	members := make([]uint32, len(r.levels))
	for row := range passes {
		for i, l := range r.levels {
			members[i] = l.ordinals[s.keys[l.join][row]]
		}
		if !r.tree.admits(members) {
			passes[row] = 0
		}
	}
	return ctx.Err()
}
