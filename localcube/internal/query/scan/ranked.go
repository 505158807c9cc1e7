package scan

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
)

// A ranked plan has more cells than rows, so an array of all cells would be mostly empty. It goes over
// the rows twice. The first pass notes each row's cell, and marks that in a bitmap. The second adds the
// measures up, and a cell's slot is then its rank among the marked ones. So the totals have no gaps,
// and are in the order of the result with no sort.
//
// Say that five rows lie in the cells 130, 3, 70, 3 and 64, with the units 1 to 5. The marked cells are
// 3, 64, 70 and 130. The rows have the slots 3, 0, 2, 0 and 1, and the totals are 6, 5, 3 and 1.

// errManyNotes says that far more rows were admitted than the plan expected.
var errManyNotes = errors.New("too many rows to note")

// ranking is the cells that the first pass has found.
type ranking interface {
	count() int
	// ranks returns the ranks of the cells that were noted for a block. It may use buf.
	ranks(buf, noted []uint32) []uint32
	// numbers returns the words of the cells' numbers, in ascending order.
	numbers(ctx context.Context, p *plan) ([][]uint32, error)
}

// notes is the sink of the first pass. Each goroutine has its own.
type notes struct {
	marked   bitset.Set // nil in a sorted plan
	segments []notedSegment
	pages    []*notePage
	free     []uint32 // the rest of the last page
	left     int      // how many more rows may be noted
}

type notedSegment struct {
	task
	blocks []notedBlock
}

type notedBlock struct {
	rows  column.Pick
	cells []uint32 // the first word of each row, then any second, and so on
}

type notePage [1 << 16]uint32

var notePages = sync.Pool{New: func() any { return new(notePage) }}

func (n *notes) takeWhole(context.Context, *scanner, []uint32) (bool, error) { return false, nil }

func (n *notes) take(ctx context.Context, s *scanner, b block) error {
	cells := b.words[0]
	n.left -= len(cells)
	if n.left < 0 {
		return errManyNotes
	}
	if len(n.free) < len(cells)*len(b.words)+len(b.Only) {
		if err := memory.Reserve(ctx, 4*int64(len(notePage{}))); err != nil {
			return err
		}
		page, _ := notePages.Get().(*notePage)
		n.pages = append(n.pages, page)
		n.free = page[:]
	}
	if len(n.segments) == 0 || n.segments[len(n.segments)-1].segment != s.segment {
		n.segments = append(n.segments, notedSegment{task: task{s.input, s.segment}})
	}
	noted := notedBlock{rows: b.Pick, cells: n.free[:len(cells)*len(b.words)]}
	for _, word := range b.words {
		n.keep(word)
	}
	if b.Only != nil {
		noted.rows.Only = n.keep(b.Only)
	}
	last := &n.segments[len(n.segments)-1]
	last.blocks = append(last.blocks, noted)
	if marked := n.marked; marked != nil {
		for _, cell := range cells {
			marked.Add(cell)
		}
	}
	return nil
}

// keep returns a copy of some numbers, which the last page has room for.
func (n *notes) keep(numbers []uint32) []uint32 {
	kept := n.free[:copy(n.free, numbers)]
	n.free = n.free[len(kept):]
	return kept
}

func (n *notes) release() {
	for _, page := range n.pages {
		notePages.Put(page)
	}
}

// totalInTwoPasses fails with errManyNotes before it has added anything up.
func (p *plan) totalInTwoPasses(ctx context.Context) (*totals, error) {
	workers := p.workers()
	if p.slotting == ranked {
		workers = 64 * p.denseAccumulators() / p.sizes[0]
	}
	all := make([]notes, p.scanWorkers(workers))
	defer func() {
		for i := range all {
			all[i].release()
		}
	}()
	var taken atomic.Int64
	err := inParallel(ctx, len(all), func(ctx context.Context, worker int) error {
		n := &all[worker]
		n.left = p.mostNotes()
		if p.slotting == ranked {
			if err := memory.Reserve(ctx, cellSetBytes(p.sizes[0])); err != nil {
				return err
			}
			n.marked = bitset.New(p.sizes[0])
		}
		return p.scanTasks(ctx, &taken, n)
	})
	if err = firstError(ctx, err); err != nil {
		return nil, err
	}
	var segments []notedSegment
	for i := range all {
		segments = append(segments, all[i].segments...)
	}
	blocks, rows := blocksOf(segments)
	var filled ranking
	if p.slotting == ranked {
		for _, other := range all[1:] {
			all[0].marked.Union(other.marked)
		}
		filled = newCellSet(all[0].marked)
	} else if filled, err = p.sortNotes(ctx, blocks, rows); err != nil {
		return nil, err
	}
	if err := firstError(ctx, p.checkCells(filled.count())); err != nil {
		return nil, err
	}
	return p.addNoted(ctx, segments, rows, filled)
}

// blocksOf lists the blocks of some segments, and counts their rows.
func blocksOf(segments []notedSegment) (blocks []*notedBlock, rows int) {
	for _, s := range segments {
		for i := range s.blocks {
			blocks = append(blocks, &s.blocks[i])
			rows += s.blocks[i].rows.Count()
		}
	}
	return blocks, rows
}

// addNoted is the second pass. A goroutine takes part only if it has enough rows to pay for merging its totals.
func (p *plan) addNoted(ctx context.Context, segments []notedSegment, rows int, filled ranking) (*totals, error) {
	slots := max(1, filled.count())
	workers := p.scanWorkers(min(1+rows/slots, p.denseAccumulators()/(slots*max(1, len(p.accumulators)))))
	var taken atomic.Int64
	return p.gather(ctx, workers, filled, func(ctx context.Context, t *totals) error {
		s := newScanner(p, t)
		defer s.release()
		for i := range claims(&taken, len(segments)) {
			if err := s.start(ctx, segments[i].task); err != nil {
				return err
			}
			for _, b := range segments[i].blocks {
				s.picked[0] = b.cells
				if err := t.take(ctx, s, block{Pick: b.rows, words: s.picked}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}
