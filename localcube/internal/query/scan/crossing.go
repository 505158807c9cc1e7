package scan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// crossing is a bridge and its lookup in one. It lists, for each id that the bridge starts from,
// the different parts of a cell's number that its admitted rows give. So the repeats are
// dropped once for each id, and not once for each fact.
//
// Say that account 0 has the holders Ann and Bob in Oslo and Cy in Lyon, and account 1 has Dee, whom the
// filter rejects. If Lyon adds 0 to a cell's number and Oslo 12, the parts are 12 and 0, and then none.
type crossing struct {
	join    int
	table   []uint32   // the lookup that it was made from
	classes *classes   // nil until they are found. Nothing changes after that.
	spans   []partSpan // by id, and lastly for all ids that the bridge lacks
	parts   []uint32   // with a step of room at the end
}

// partSpan is where an id's parts are.
type partSpan struct{ from, len uint32 }

// crossingStep is how many parts are copied at once, whether the id has so many or not.
// A loop over just those that it has would end at a branch that cannot be foreseen.
const crossingStep = 4

type partStep [crossingStep]uint32

// planCrossing gives the plan a crossing, if it has one bridge and one word, and more facts than the bridge has ids.
func (p *plan) planCrossing(ctx context.Context) error {
	isBridge := func(j *join) bool { return j.bridge != nil }
	at := slices.IndexFunc(p.joins, isBridge)
	if at < 0 || slices.ContainsFunc(p.joins[at+1:], isBridge) || p.residual != nil || len(p.sizes) > 1 {
		return nil
	}
	j := p.joins[at]
	ids := max(1, len(j.bridge.Start))
	const idsPerFact = 4 // that cost as much here as one fact does in combine
	if p.admitted*idsPerFact < float64(ids) {
		return nil
	}
	table := make([]uint32, j.size)
	if l := slices.IndexFunc(p.lookups, func(l *lookup) bool { return l.join == at }); l >= 0 {
		table = p.lookups[l].table
	}
	latest, _ := p.db.crossings.Load(j.bridge)
	if known, ok := latest.(*crossing); ok && slices.Equal(known.table, table) {
		p.crossing = new(*known)
		p.crossing.join = at
		return nil
	}
	room := len(j.bridge.Rows) + ids + crossingStep
	if err := memory.Reserve(ctx, 8*int64(ids)+4*int64(room)); err != nil {
		return err
	}
	c := &crossing{join: at, table: table, spans: make([]partSpan, ids), parts: make([]uint32, room)}
	distinct, codes := rankParts(table)
	workers := max(1, min(p.workers(), ids/chunkItems))
	p.crossing = c
	return inParallel(ctx, workers, func(ctx context.Context, worker int) error {
		return c.fill(ctx, j, distinct, codes, ids*worker/workers, ids*(worker+1)/workers)
	})
}

// rankParts lists the different values of a lookup, and gives each entry the index of its own.
func rankParts(table []uint32) (distinct, codes []uint32) {
	distinct = slices.Compact(slices.Sorted(slices.Values(table)))
	return distinct, convert(table, func(part uint32) uint32 {
		code, _ := slices.BinarySearch(distinct, part)
		return uint32(code)
	})
}

// fill lists the parts of the ids from first up to end, in the room that their rows have in the bridge.
func (c *crossing) fill(ctx context.Context, j *join, distinct, codes []uint32, first, end int) error {
	seenBy := make([]uint32, len(distinct)) // for each part, the last id that gave it, plus one
	at := uint32(first)
	if first < len(j.bridge.Start) {
		at += j.bridge.Start[first]
	}
	known := true
	err := cancel.Chunks(ctx, end-first, func(from, to int) {
		for id := first + from; id < first+to; id++ {
			start := at
			for _, row := range j.rowsOf(id) {
				if int(row) >= len(codes) {
					known = false
					return
				}
				code := codes[row]
				part := distinct[code]
				c.parts[at] = part
				at += uint32(oneIf(seenBy[code] != uint32(id+1))) &^ (part >> 31) // unless it is a repeat, or rejected
				seenBy[code] = uint32(id + 1)
			}
			c.spans[id] = partSpan{start, at - start}
		}
	})
	if !known {
		return segment.ErrUnknownKey
	}
	return err
}

// lookUpEach does what combineEach does, for a plan that has a crossing.
func (s *scanner) lookUpEach(ctx context.Context, b block) error {
	f := &s.fan
	c := s.plan.crossing
	facts := s.listed(b.Pick)
	cells := b.words[0][:len(facts)]
	spans := f.spans[:len(facts)]
	for i, id := range s.keys[c.join][:len(facts)] { // in loops of their own, the misses of the cache overlap
		spans[i] = c.spans[min(int(id), len(c.spans)-1)]
	}
	steps := f.steps[:len(facts)]
	for i, span := range spans {
		steps[i] = c.stepAt(span.from)
	}
	for done := 0; ; {
		done += f.expand(c, facts[done:], cells[done:], spans[done:], steps[done:])
		if done == len(facts) {
			return nil
		}
		if err := s.passOn(ctx, b.Pick); err != nil {
			return err
		}
	}
}

func (c *crossing) partsOf(span partSpan) []uint32 { return c.parts[span.from:][:span.len] }

func (c *crossing) stepAt(from uint32) partStep { return partStep(c.parts[from:]) }

// expand picks each fact once for each of its parts, until the block is full. It returns how many
// facts it has finished, and leaves the span and the step of the next with the parts that remain.
func (f *fanOut) expand(c *crossing, facts, cells []uint32, spans []partSpan, steps []partStep) (done int) {
	rows := (*[blockRows]uint32)(f.rows)
	numbers := (*[blockRows]uint32)(f.words[0])
	facts = facts[:len(spans)]
	cells = cells[:len(spans)]
	steps = steps[:len(spans)]
	n := uint(f.len)
	for done < len(spans) && n <= blockRows-crossingStep {
		row := facts[done]
		cell := cells[done]
		step := &steps[done]
		rows[n] = row
		rows[n+1] = row
		rows[n+2] = row
		rows[n+3] = row
		numbers[n] = cell + step[0]
		numbers[n+1] = cell + step[1]
		numbers[n+2] = cell + step[2]
		numbers[n+3] = cell + step[3]
		span := &spans[done]
		if span.len <= crossingStep {
			n += uint(span.len)
			done++
			continue
		}
		n += crossingStep
		*span = partSpan{span.from + crossingStep, span.len - crossingStep}
		*step = c.stepAt(span.from)
	}
	f.len = int(n)
	return done
}
