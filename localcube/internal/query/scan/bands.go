package scan

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/olap"
)

// Facts mostly lie in the order of time, and time is mostly the first digit of a cell's number. A segment then
// reaches only a narrow range of the cells. So a grain of millions is cut into bands, each of a few codes of that digit.
// A band is a small dense plan that one core runs alone. Its totals stay in that core's cache, and none are merged.
//
// Take 27 months by 200,000 customers. Each month is a band of 200,000 cells. A segment with the end of January and
// the start of February is a task of both bands, and each skips the runs of the other's days. Lastly the bands'
// rows are put end to end, with 200,000 added to the cells of February, 400,000 to those of March, and so on.

const (
	bandAccumulators = 1 << 17 // about how many a band should have
	mostRereading    = 1.6     // the rows in the tasks of all bands, for each row in the plan's
	mostImbalance    = 1.25    // the rows of the largest band, for each row of a core's fair share
)

// leadingDigit returns the first that has several codes, or nil.
func (p *plan) leadingDigit() *digit {
	if at := slices.IndexFunc(p.numbering, func(d *digit) bool { return d.radix > 1 }); at >= 0 {
		return p.numbering[at]
	}
	return nil
}

func (p *plan) mayHaveBands() bool {
	return p.leadingDigit() != nil && len(p.sizes) == 1 && !p.bridged() && p.memory == 0
}

// bandWidth returns how many codes of the leading digit a band should have, or 0 if bands would not pay.
func (p *plan) bandWidth() int {
	each := max(1, len(p.needs)) // a cell has about so many accumulators
	size := float64(p.sizes[0]) * float64(each)
	if !p.mayHaveBands() || size < 4*bandAccumulators || size > cellsPerRow*p.admitted {
		return 0
	}
	d := p.leadingDigit()
	reached := p.codesByTask(d)
	perCode := int(d.stride) * each
	for width := max(1, bandAccumulators/perCode); reached != nil && 2*width <= d.radix; width *= 2 {
		if width*perCode*p.workers() > maxDenseAccumulators/4 {
			return 0
		}
		rows := make([]float64, (d.radix+width-1)/width) // by band
		var all float64
		for i, codes := range reached {
			for band := int(codes.Lo) / width; band*width < int(codes.Hi); band++ {
				rows[band] += float64(p.tasks[i].segment.Rows)
				all += float64(p.tasks[i].segment.Rows)
			}
		}
		switch {
		case slices.Max(rows) > mostImbalance*all/float64(p.workers()):
			return 0
		case all <= mostRereading*float64(p.rows) && float64(len(rows)*p.joins[d.join].size) <= all:
			return width
		}
	}
	return 0
}

// codesByTask returns the range of a digit's codes that each task may have. It returns nil if some segment spans many ids.
func (p *plan) codesByTask(d *digit) []olap.Range {
	j := p.joins[d.join]
	reached := make([]olap.Range, len(p.tasks))
	for i, t := range p.tasks {
		key := t.input.keys[d.join]
		lo, hi := key.entriesOf(&t.segment.Chunks[key.column])
		if hi-lo > narrowSpan {
			return nil
		}
		reached[i].Lo = uint32(d.radix)
		for entry := lo; entry < hi; entry++ {
			if j.admits(uint32(entry)) {
				reached[i].Lo = min(reached[i].Lo, d.codes[entry])
				reached[i].Hi = max(reached[i].Hi, d.codes[entry]+1)
			}
		}
	}
	return reached
}

// runInBands is [plan.run] with bands of so many codes.
func (p *plan) runInBands(ctx context.Context, width int) (*result, error) {
	p.slotting = dense
	if err := p.chooseLayout(); err != nil {
		return nil, err
	}
	p.prepareInputs()
	d := p.leadingDigit()
	cells := width * int(d.stride)
	bands := make([]*result, (d.radix+width-1)/width)
	var rows atomic.Int64
	err := ForEach(ctx, len(bands), p.workers(), func(ctx context.Context, i int) (err error) {
		if bands[i], err = p.runBand(ctx, d.join, i*cells, min((i+1)*cells, p.sizes[0])); err != nil {
			return err
		}
		if err := p.checkCells(int(rows.Add(int64(bands[i].rows)))); err != nil {
			return err
		}
		const copies = 2 // the band's, and the whole result's
		return memory.Reserve(ctx, copies*int64(bands[i].rows)*int64(4+8*(len(p.accumulators)+len(p.distinct))))
	})
	if err = firstError(ctx, err); err != nil {
		return nil, err
	}
	return p.joinBands(ctx, bands, cells)
}

// runBand returns the cells from first up to end, numbered from 0. Which cells those are follows from one join.
func (p *plan) runBand(ctx context.Context, at, first, end int) (*result, error) {
	ctx, refund := memory.Temporary(ctx)
	defer refund()
	band := *p
	band.isBand = true
	band.cores = 1
	band.sizes = []int{end - first}
	band.narrowJoin(at, uint32(first), uint32(end))
	band.tasks = nil
	band.rows = 0
	band.admitted = 0
	if err := band.listTasks(ctx); err != nil {
		return nil, err
	}
	band.distinct = convert(p.distinct, band.withBitmapIfSmall)
	t, err := band.totalInOnePass(ctx)
	if err != nil {
		return nil, err
	}
	return t.finish(ctx)
}

// narrowJoin gives a copy of a plan its own lookup for a join, which admits the entries that lead to some cells.
func (p *plan) narrowJoin(at int, first, end uint32) {
	j := new(*p.joins[at])
	j.admitted = bitset.New(j.size)
	p.joins = slices.Clone(p.joins)
	p.joins[at] = j
	p.lookups = slices.Clone(p.lookups)
	i := slices.IndexFunc(p.lookups, func(l *lookup) bool { return l.join == at })
	table := make([]uint32, j.size)
	for entry, part := range p.lookups[i].table {
		table[entry] = rejected
		if first <= part && part < end {
			table[entry] = part - first
			j.admitted.Add(uint32(entry))
		}
	}
	j.selectivity = float64(j.admitted.Len()) / float64(j.size)
	p.lookups[i] = &lookup{join: at, table: table, filters: true, numbers: true}
}

// joinBands puts the rows of bands, which have so many cells each, end to end. It uses them up.
func (p *plan) joinBands(ctx context.Context, bands []*result, cells int) (*result, error) {
	r := &result{plan: p}
	starts := make([]int, len(bands))
	for i, band := range bands {
		starts[i] = r.rows
		r.rows += band.rows
	}
	values, err := makeColumns(ctx, len(p.accumulators)+len(p.distinct), r.rows, p.workers(), p.makeValues)
	if err != nil {
		return nil, err
	}
	r.words = [][]uint32{make([]uint32, r.rows)}
	r.columns = values[:len(p.accumulators)]
	r.distinct = values[len(p.accumulators):]
	return r, ForEach(ctx, len(bands), p.workers(), func(_ context.Context, i int) error {
		numbers := r.words[0][starts[i]:][:bands[i].rows]
		for row, number := range bands[i].words[0] {
			numbers[row] = number + uint32(i*cells)
		}
		numberArrays.Put(bands[i].words[0])
		for k, own := range slices.Concat(bands[i].columns, bands[i].distinct) {
			copy(values[k][starts[i]:], own)
			valueArrays.Put(own)
		}
		return nil
	})
}
