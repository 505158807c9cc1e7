package scan

import (
	"context"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// box is some cells: a range of codes for each digit.
type box []olap.Range

// inPasses runs a plan, and gives its cells to take in their order. Where they do
// not fit in the job's memory it goes over the tables again, for half as many.
func (p *plan) inPasses(ctx context.Context, take func(*result, box) error) error {
	boxes := []box{convert(p.numbering, func(d *digit) olap.Range { return olap.Range{Hi: uint32(d.radix)} })}
	for len(boxes) > 0 {
		pass, b := p, boxes[0]
		var err error
		boxes = boxes[1:]
		if p.memory > 0 {
			if pass, err = p.within(ctx, b); err != nil {
				return err
			}
		}
		r, err := pass.run(ctx)
		if wide := slices.IndexFunc(b, func(r olap.Range) bool { return r.Hi-r.Lo > 1 }); errors.Is(err, errManyCells) &&
			p.memory > 0 && wide >= 0 {
			low, high := slices.Clone(b), slices.Clone(b)
			low[wide].Hi = (b[wide].Lo + b[wide].Hi) / 2
			high[wide].Lo = low[wide].Hi
			boxes = slices.Insert(boxes, 0, low, high)
			continue
		}
		if err == nil {
			err = take(r, b)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// within returns a plan for some of the cells of one that has not run. Its codes start at the box's.
func (p *plan) within(ctx context.Context, b box) (*plan, error) {
	pass := &plan{job: p.job, db: p.db, inputs: p.inputs, residual: p.residual, axes: convert(p.axes, func(a *axis) *axis {
		own := *a
		own.verdicts = slices.Clone(a.verdicts)
		return &own
	})}
	for i, d := range p.numbering {
		a := pass.axes[d.axis]
		lo := b[i].Lo
		radix := b[i].Hi - b[i].Lo
		own := &digit{axis: d.axis, radix: int(radix), codes: slices.Clone(d.codes)}
		pass.numbering = append(pass.numbering, own)
		if own.radix == d.radix {
			continue
		}
		if a.verdicts == nil {
			a.verdicts = make([]uint32, a.size)
		}
		for entry := range cancel.Range(ctx, len(own.codes)) {
			if own.codes[entry] -= lo; own.codes[entry] >= radix {
				own.codes[entry], a.verdicts[entry] = 0, rejected
			}
		}
		a.summarise()
	}
	pass.cutWords()
	pass.profiled = p.profiled
	return pass, pass.listTasks(ctx)
}

// denseLanes returns how many lanes all goroutines together may keep in arrays.
func (p *plan) denseLanes() int {
	if p.memory == 0 {
		return maxDenseLanes
	}
	return int(min(maxDenseLanes, p.memory/16)) // as much again is for the result
}

// mostCells returns how many cells a goroutine may keep in a hash table.
func (p *plan) mostCells() int {
	if p.memory == 0 {
		return p.db.maxRows()
	}
	const hashed, sorted = 48, 40 // bytes a cell; both lanes and tables grow by doubling
	each := p.workers()*(hashed*len(p.sizes)+16*len(p.lanes)) + sorted + 8*len(p.lanes)
	return int(max(1, p.memory/int64(each)))
}
