package scan

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/localcube/internal/store/floatsum"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// A need is what a measure asks of a column: an accumulator whose op is CountFacts, Count, Sum, Min, Max
// or Distinct. How it is met depends on the data. A count of a column with no nulls is the count of facts,
// and a sum takes one accumulator, two if it might overflow, or one for each digit of its floats.

// countFacts counts the facts of each cell.
var countFacts = segment.Accumulator{Op: segment.CountFacts}

// neutral returns the value of an accumulator that has seen no row.
func neutral(op segment.Op) int64 {
	switch op {
	case segment.Min:
		return math.MaxInt64
	case segment.Max:
		return math.MinInt64
	default:
		return 0
	}
}

// combined returns the value of an accumulator that has seen the rows of two others.
func combined(op segment.Op, a, b int64) int64 {
	switch op {
	case segment.Min:
		return min(a, b)
	case segment.Max:
		return max(a, b)
	default:
		return a + b
	}
}

// needOf returns the need of a measure; of an average, that of its sum.
func (db *DB) needOf(m olap.MeasureID) segment.Accumulator {
	measure := &db.Schema.Measures[m]
	input := db.Groups[measure.Group].Inputs[m]
	if input.EveryFact {
		return countFacts
	}
	ops := [...]segment.Op{
		olap.Sum:           segment.Sum,
		olap.Count:         segment.Count,
		olap.Min:           segment.Min,
		olap.Max:           segment.Max,
		olap.Avg:           segment.Sum,
		olap.DistinctCount: segment.Distinct,
	}
	return segment.Accumulator{Op: ops[measure.Aggregator], Column: input.Column}
}

// needsOf returns all needs of some measures, each once.
func (db *DB) needsOf(measures []olap.MeasureID) (needs []segment.Accumulator) {
	for _, m := range measures {
		need := db.needOf(m)
		needs = appendNew(needs, need)
		if db.Schema.Measures[m].Aggregator == olap.Avg {
			needs = appendNew(needs, countOf(need.Column))
		}
	}
	return needs
}

func countOf(column int) segment.Accumulator {
	return segment.Accumulator{Op: segment.Count, Column: column}
}

func isDistinct(need segment.Accumulator) bool { return need.Op == segment.Distinct }

func isExtreme(acc segment.Accumulator) bool { return acc.Op == segment.Min || acc.Op == segment.Max }

// profile is what the directories say about a column of the facts, as far as a need concerns it.
type profile struct {
	least, most int64
	bound       uint64 // no sum exceeds it in size
	nulls       bool
	float       bool
	infinite    bool
	digits      floatsum.Digits
}

func (p *plan) profile(need segment.Accumulator) profile {
	pr := profile{least: math.MaxInt64, most: math.MinInt64}
	for _, t := range p.profiled {
		at := need.Column
		stored := true
		if aggregation := t.input.table.Aggregation; aggregation != nil {
			at, stored = aggregation.ColumnOf(need)
			if !isDistinct(need) {
				pr.addAggregation(aggregation, need.Column)
			}
		}
		if stored {
			pr.addChunk(&t.segment.Chunks[at], t.segment.Rows)
		}
	}
	return pr
}

// addAggregation takes in what an aggregation's accumulators tell of a column of the facts behind it.
func (pr *profile) addAggregation(a *segment.Aggregation, column int) {
	for _, acc := range a.Accumulators {
		if acc.Column != column {
			continue
		}
		pr.nulls = pr.nulls || acc.Op == segment.Count
		pr.infinite = pr.infinite || acc.Op == segment.CountPlus
		if acc.Op == segment.SumDigit {
			pr.digits = pr.digits.Union(floatsum.Digits{Lo: acc.Digit, Hi: acc.Digit + 1})
		}
	}
}

func (pr *profile) addChunk(c *segment.Chunk, rows int) {
	pr.nulls = pr.nulls || c.Nulls > 0
	if c.Nulls == rows {
		return
	}
	pr.least = min(pr.least, c.Min)
	pr.most = max(pr.most, c.Max)
	if c.Float {
		pr.float = true
		pr.digits = pr.digits.Union(c.Digits)
		pr.infinite = pr.infinite || !floatsum.Finite(column.ToFloat(c.Min)) || !floatsum.Finite(column.ToFloat(c.Max))
	}
	over, size := bits.Mul64(c.Magnitude(), uint64(rows))
	sum, carried := bits.Add64(pr.bound, size, 0)
	pr.bound = sum
	if over != 0 || carried != 0 {
		pr.bound = math.MaxUint64
	}
}

// layout is what each cell keeps.
type layout struct {
	accumulators []segment.Accumulator
	distinct     []distinctColumn
	// presence is an accumulator that is above zero in just the cells that have facts. A plan
	// needs none unless it is dense, nor if its first distinct count tells the same.
	presence    int
	hasPresence bool
}

// add returns the index of an accumulator, which it adds if it is new.
func (l *layout) add(acc segment.Accumulator) int {
	l.accumulators = appendNew(l.accumulators, acc)
	return slices.Index(l.accumulators, acc)
}

func (l *layout) addPresence(acc segment.Accumulator) {
	l.presence = l.add(acc)
	l.hasPresence = true
}

// find returns the index of an accumulator.
func (l *layout) find(acc segment.Accumulator) (index int, ok bool) {
	index = slices.Index(l.accumulators, acc)
	return index, index >= 0
}

// digits returns the index of the first accumulator of a float sum, and its digits. A sum of zeros has none.
func (l *layout) digits(column int) (first int, digits floatsum.Digits) {
	for i, acc := range slices.Backward(l.accumulators) {
		if acc.Op == segment.SumDigit && acc.Column == column {
			first = i
			digits = digits.Union(floatsum.Digits{Lo: acc.Digit, Hi: acc.Digit + 1})
		}
	}
	return first, digits
}

// chooseLayout gives a plan the fewest accumulators that meet its job's needs.
func (p *plan) chooseLayout() error {
	p.layout = layout{}
	for _, need := range p.needs {
		if need == countFacts {
			p.addPresence(countFacts)
			continue
		}
		pr := p.profile(need)
		switch {
		case isDistinct(need):
			p.distinct = append(p.distinct, p.planDistinct(need.Column, pr))
		case pr.nulls:
			p.add(countOf(need.Column))
		case need.Op == segment.Count:
			p.addPresence(countFacts)
		}
		switch need.Op {
		case segment.Min, segment.Max:
			p.add(need)
		case segment.Sum:
			if err := p.addSum(need, pr); err != nil {
				return err
			}
		}
	}
	if !p.hasPresence && p.slotting == dense && (len(p.distinct) == 0 || p.distinct[0].nulls) {
		p.addPresence(countFacts)
	}
	return nil
}

func (p *plan) addSum(need segment.Accumulator, pr profile) error {
	float := p.db.holdsFloats(p.group, need.Column)
	switch {
	case pr.float && !float:
		return damaged("a column of exact numbers holds floats")
	case !float && pr.bound <= math.MaxInt64:
		p.add(need)
		if pr.least > 0 && !pr.nulls {
			p.addPresence(need)
		}
		return nil
	case p.db.factCount(p.group) > floatsum.MaxAddends:
		return fmt.Errorf("%w: floats and very large numbers are summed over at most %d facts", olap.ErrLimit, int64(floatsum.MaxAddends))
	case !float:
		p.add(segment.Accumulator{Op: segment.SumLow, Column: need.Column})
		p.add(segment.Accumulator{Op: segment.SumHigh, Column: need.Column})
		return nil
	}
	for digit := pr.digits.Lo; digit < pr.digits.Hi; digit++ {
		p.add(segment.Accumulator{Op: segment.SumDigit, Column: need.Column, Digit: digit})
	}
	if pr.infinite {
		p.add(segment.Accumulator{Op: segment.CountPlus, Column: need.Column})
		p.add(segment.Accumulator{Op: segment.CountMinus, Column: need.Column})
	}
	return nil
}

func (db *DB) holdsFloats(g olap.GroupID, column int) bool {
	for m, input := range db.Groups[g].Inputs {
		if input == (segment.Input{Column: column}) && db.Schema.Measures[m].Type == olap.Float {
			return true
		}
	}
	return false
}

func (db *DB) factCount(g olap.GroupID) (n int64) {
	for _, p := range db.Groups[g].Partitions {
		if p.Facts != nil {
			n += p.Facts.Rows()
		}
	}
	return n
}

// update says what a table's column does to an accumulator, and to those that go with it.
type update struct {
	op          segment.Op // SumDigit stands for the whole sum of floats
	accumulator int
	column      int // of the table
}

// updates returns how the rows of a table reach the accumulators.
func (l *layout) updates(t *segment.Table) (updates []update) {
	for i, acc := range l.accumulators {
		u, ok := l.updateFromFacts(i)
		if t.Aggregation != nil {
			u, ok = updateFromAggregation(t.Aggregation, acc)
		}
		if ok {
			u.accumulator = i
			updates = append(updates, u)
		}
	}
	return updates
}

// updateFromFacts reports false for an accumulator that is updated with the one before it.
func (l *layout) updateFromFacts(index int) (u update, ok bool) {
	acc := l.accumulators[index]
	u = update{op: acc.Op, column: acc.Column}
	if acc.Op == segment.SumDigit {
		first, _ := l.digits(acc.Column)
		return u, index == first
	}
	return u, acc.Op != segment.SumHigh && acc.Op != segment.CountMinus
}

// updateFromAggregation reports false for an accumulator that gets nothing from it, or is updated with the one before it.
func updateFromAggregation(a *segment.Aggregation, acc segment.Accumulator) (u update, ok bool) {
	u.op = acc.Op
	switch acc.Op {
	case segment.SumHigh:
		return u, false
	case segment.SumLow:
		acc.Op = segment.Sum // the aggregation has the halves joined
	case segment.Min, segment.Max:
	default:
		u.op = segment.Sum // counts and digits add up
	}
	u.column, ok = a.ColumnOf(acc)
	return u, ok
}
