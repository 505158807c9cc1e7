package scan

import (
	"context"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// cellRange is some cells: a range of codes for each digit.
type cellRange []olap.Range

// halves cuts the first digit that has several codes. So the cells of low all come before those of high.
func (c cellRange) halves() (low, high cellRange, ok bool) {
	wide := slices.IndexFunc(c, func(r olap.Range) bool { return r.Hi-r.Lo > 1 })
	if wide < 0 {
		return nil, nil, false
	}
	low = slices.Clone(c)
	high = slices.Clone(c)
	low[wide].Hi = (c[wide].Lo + c[wide].Hi) / 2
	high[wide].Lo = low[wide].Hi
	return low, high, true
}

// inPasses runs a plan, and gives its cells to take in their order. Where they do
// not fit in the job's memory it goes over the tables again, for half as many.
func (p *plan) inPasses(ctx context.Context, take func(*result, cellRange) error) error {
	waiting := []cellRange{convert(p.numbering, func(d *digit) olap.Range { return olap.Range{Hi: uint32(d.radix)} })}
	for len(waiting) > 0 {
		cells := waiting[0]
		waiting = waiting[1:]
		r, err := p.runFor(ctx, cells)
		if low, high, ok := cells.halves(); ok && p.memory > 0 && errors.Is(err, errManyCells) {
			waiting = slices.Insert(waiting, 0, low, high)
			continue
		}
		if err != nil {
			return err
		}
		if err := take(r, cells); err != nil {
			return err
		}
	}
	return nil
}

// runFor runs one pass. The codes of its result count from the start of each range.
func (p *plan) runFor(ctx context.Context, cells cellRange) (*result, error) {
	if p.memory == 0 { // there is no other pass, so the plan may be used up
		return p.run(ctx)
	}
	pass := &plan{job: p.job, db: p.db, inputs: p.inputs, residual: p.residual, profiled: p.profiled}
	for _, j := range p.joins {
		own := *j
		own.admitted = slices.Clone(j.admitted)
		pass.joins = append(pass.joins, &own)
	}
	for i, d := range p.numbering {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		pass.numbering = append(pass.numbering, d.narrowed(cells[i], pass.joins[d.join]))
	}
	pass.cutWords()
	if err := pass.listTasks(ctx); err != nil {
		return nil, err
	}
	return pass.run(ctx)
}

// narrowed returns a digit for a range of d's codes, and makes its join reject the entries that have others.
func (d *digit) narrowed(codes olap.Range, j *join) *digit {
	radix := codes.Hi - codes.Lo
	own := &digit{join: d.join, radix: int(radix), codes: slices.Clone(d.codes)}
	if own.radix == d.radix {
		return own
	}
	j.listAdmitted()
	for entry := range own.codes {
		own.codes[entry] -= codes.Lo
		if own.codes[entry] >= radix {
			own.codes[entry] = 0
			j.admitted.Remove(uint32(entry))
		}
	}
	j.countAdmitted()
	return own
}

// denseAccumulators returns how many accumulators all goroutines together may keep in arrays.
func (p *plan) denseAccumulators() int {
	if p.memory == 0 {
		return maxDenseAccumulators
	}
	return int(min(maxDenseAccumulators, p.memory/16)) // as much again is for the result
}

// mostNotes returns how many rows a goroutine may note in the first pass of a ranked plan.
func (p *plan) mostNotes() int {
	const most = 1 << 26
	if p.memory == 0 {
		return most
	}
	const noted = 8 // bytes a row; the notes may take half of the memory
	return int(min(most, p.memory/int64(2*noted*p.workers())))
}

// mostCells returns how many cells a goroutine may keep, unless the plan is dense.
func (p *plan) mostCells() int {
	if p.memory == 0 {
		return p.db.maxRows()
	}
	const indexed, sorted = 48, 40 // bytes a cell; both accumulators and tables grow by doubling
	each := p.workers()*(indexed*len(p.sizes)+16*len(p.accumulators)) + sorted + 8*len(p.accumulators)
	return int(max(1, p.memory/int64(each)))
}
