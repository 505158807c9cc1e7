package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/base/memory"
)

// Ids that a crossing gives the same parts form a class. Where there are far more facts than classes,
// the facts are added up by class, as if there were no bridge. Only those totals then cross it.
//
// Say that the accounts 0 and 2 have holders in Oslo and Lyon, and account 1 in Oslo alone. Their facts add up
// to 5, 3 and 4. The class {Oslo, Lyon} gets 9, and the class {Oslo} gets 3. So Oslo has 12, and Lyon 9.

// The fewest facts at which a scan by class pays.
const (
	factsPerID        = 8 // for finding the classes
	factsPerClassCell = 4 // for the larger totals
)

// classes is the classes of a crossing's ids.
type classes struct {
	of    []uint32   // by id
	spans []partSpan // by class
}

// totalByClass returns nil if the plan's facts had better cross the bridge one by one.
func (p *plan) totalByClass(ctx context.Context) (*totals, error) {
	c := p.crossing
	if c == nil || p.slotting != dense || len(p.distinct) > 0 || p.admitted < float64(factsPerID*len(c.spans)) {
		return nil, nil
	}
	for _, t := range p.tasks {
		if t.segment.Chunks[t.input.keys[c.join].column].Max >= int64(len(c.spans)) { // a lookup could not serve it
			return nil, nil
		}
	}
	others := slices.DeleteFunc(slices.Clone(p.numbering), func(d *digit) bool { return d.join == c.join })
	otherCells := 1
	for _, d := range others {
		otherCells *= max(1, d.radix)
	}
	mostCells := min(int(p.admitted/factsPerClassCell), p.denseAccumulators()/(len(p.accumulators)*(p.workers()+1)))
	if c.classes == nil {
		found, err := c.classify(ctx, mostCells/otherCells)
		if found == nil || err != nil {
			return nil, err
		}
		c.classes = found
		p.db.crossings.Store(p.joins[c.join].bridge, c)
	}
	found := c.classes
	if len(found.spans) > mostCells/otherCells {
		return nil, nil
	}
	byClass, err := p.planByClass(others, found).totalInOnePass(ctx)
	if err != nil {
		return nil, err
	}
	defer byClass.release()
	t, err := newTotals(ctx, p, nil)
	if err != nil {
		return nil, err
	}
	return t, t.spread(ctx, byClass, others, found)
}

// classify returns nil if there are more classes than some most.
func (c *crossing) classify(ctx context.Context, most int) (*classes, error) {
	const bytesPerID = 4 + 8 + 32 // at worst each is a class, with an entry in the map
	if err := memory.Reserve(ctx, bytesPerID*int64(len(c.spans))); err != nil {
		return nil, err
	}
	found := &classes{of: make([]uint32, len(c.spans))}
	byHash := map[uint64]uint32{} // two sets of parts with one hash only make for more classes
	err := cancel.Chunks(ctx, len(c.spans), func(from, to int) {
		for id := from; id < to && len(found.spans) <= most; id++ {
			parts := c.partsOf(c.spans[id])
			slices.Sort(parts)
			hash := hashOfParts(parts)
			class, ok := byHash[hash]
			if !ok || !slices.Equal(parts, c.partsOf(found.spans[class])) {
				class = uint32(len(found.spans))
				byHash[hash] = class
				found.spans = append(found.spans, c.spans[id])
			}
			found.of[id] = class
		}
	})
	if err != nil || len(found.spans) > most {
		return nil, err
	}
	return found, nil
}

func hashOfParts(parts []uint32) (hash uint64) {
	const odd = 0x9e3779b97f4a7c15
	for _, part := range parts {
		hash = (hash + uint64(part) + 1) * odd
	}
	return hash
}

// planByClass returns a dense plan with the same layout and no bridge. Its digits are some of p's, and lastly the class.
func (p *plan) planByClass(digits []*digit, found *classes) *plan {
	at := p.crossing.join
	q := *p
	q.crossing = nil
	q.lookups = nil
	q.joins = slices.Clone(p.joins)
	q.joins[at] = &join{column: p.joins[at].column, size: len(found.of), selectivity: 1}
	q.numbering = convert(digits, func(d *digit) *digit { return new(*d) })
	q.numbering = append(q.numbering, &digit{join: at, radix: len(found.spans), codes: found.of})
	q.cutWords()
	q.makeLookups()
	return &q
}

// spread adds each total by class to the cells of the class's parts. The digits are those before the class, with t's strides.
func (t *totals) spread(ctx context.Context, byClass *totals, digits []*digit, found *classes) error {
	p := t.plan
	n := len(found.spans)
	// Totals that differ in those digits reach different cells, so no two goroutines write to one.
	return inChunks(ctx, byClass.slots/n, max(1, chunkItems/n), p.workers(), func(from, to int) {
		for number := from; number < to; number++ {
			cell := cellOf(number, digits)
			for class, span := range found.spans {
				if values := byClass.accumulatorsOf(uint32(number*n + class)); values[p.presence] > 0 {
					t.addToEach(cell, p.crossing.partsOf(span), values)
				}
			}
		}
	})
}

// cellOf takes a number that has only some digits, and returns what those add to the number of a cell.
func cellOf(number int, digits []*digit) (cell uint32) {
	for _, d := range slices.Backward(digits) {
		radix := max(1, d.radix)
		cell += uint32(number%radix) * d.stride
		number /= radix
	}
	return cell
}

// addToEach combines the accumulators of one cell into those of the cells at some distances from another.
func (t *totals) addToEach(cell uint32, parts []uint32, values []int64) {
	for i, acc := range t.plan.accumulators {
		for _, part := range parts {
			at := &t.acc[int(cell+part)*len(values)+i]
			*at = combined(acc.Op, *at, values[i])
		}
	}
}
