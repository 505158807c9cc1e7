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

// needOf returns what must be gathered for a measure. Its op is CountFacts, Count, Sum, Min, Max or Distinct.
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
		at, stored := need.Column, true
		if aggregation := t.input.table.Aggregation; aggregation != nil {
			at, stored = aggregation.ColumnOf(need)
			if need.Op != segment.Distinct {
				pr.note(aggregation, need)
			}
		}
		if stored {
			pr.include(&t.segment.Chunks[at], t.segment.Rows)
		}
	}
	return pr
}

// note takes in what an aggregation's lanes tell of the facts behind it.
func (pr *profile) note(a *segment.Aggregation, need segment.Accumulator) {
	for _, l := range a.Accumulators {
		if l.Column != need.Column {
			continue
		}
		pr.nulls = pr.nulls || l.Op == segment.Count
		pr.infinite = pr.infinite || l.Op == segment.CountPlus
		if l.Op == segment.SumDigit {
			pr.digits = pr.digits.Union(floatsum.Digits{Lo: l.Digit, Hi: l.Digit + 1})
		}
	}
}

func (pr *profile) include(c *segment.Chunk, rows int) {
	pr.nulls = pr.nulls || c.Nulls > 0
	if c.Nulls == rows {
		return
	}
	pr.least, pr.most = min(pr.least, c.Min), max(pr.most, c.Max)
	if c.Float {
		pr.float, pr.digits = true, pr.digits.Union(c.Digits)
		pr.infinite = pr.infinite || !floatsum.Finite(column.ToFloat(c.Min)) || !floatsum.Finite(column.ToFloat(c.Max))
	}
	over, size := bits.Mul64(c.Magnitude(), uint64(rows))
	sum, carried := bits.Add64(pr.bound, size, 0)
	pr.bound = sum
	if over != 0 || carried != 0 {
		pr.bound = math.MaxUint64
	}
}

// layout is the lanes of a cell.
type layout struct {
	lanes   []segment.Accumulator
	counted []counted
	// witness is a lane that is above zero in the cells that have facts. It is
	// -1 where the first of counted, or the use of a hash table, shows that.
	witness int
}

func (l *layout) add(x segment.Accumulator) int {
	if !slices.Contains(l.lanes, x) {
		l.lanes = append(l.lanes, x)
	}
	return slices.Index(l.lanes, x)
}

// find returns the first lane of a kind, or -1.
func (l *layout) find(o segment.Op, column int) int {
	return slices.IndexFunc(l.lanes, func(x segment.Accumulator) bool { return x.Op == o && x.Column == column })
}

// digits returns the first lane of a float sum, and its digits.
func (l *layout) digits(column int) (first int, r floatsum.Digits) {
	for _, x := range l.lanes {
		if x.Op == segment.SumDigit && x.Column == column {
			r = r.Union(floatsum.Digits{Lo: x.Digit, Hi: x.Digit + 1})
		}
	}
	return max(0, l.find(segment.SumDigit, column)), r
}

// arrange gives a plan the fewest lanes that meet its job's needs.
func (p *plan) arrange() error {
	l := &p.layout
	l.witness = -1
	for _, need := range p.needs {
		if need == countFacts {
			l.witness = l.add(countFacts)
			continue
		}
		pr := p.profile(need)
		switch {
		case need.Op == segment.Distinct:
			l.counted = append(l.counted, p.planCount(need.Column, pr))
		case pr.nulls:
			l.add(segment.Accumulator{Op: segment.Count, Column: need.Column})
		case need.Op == segment.Count:
			l.witness = l.add(countFacts)
		}
		switch need.Op {
		case segment.Min, segment.Max:
			l.add(need)
		case segment.Sum:
			if err := p.arrangeSum(need, pr); err != nil {
				return err
			}
		}
	}
	if l.witness < 0 && p.dense && (len(l.counted) == 0 || l.counted[0].nulls) {
		l.witness = l.add(countFacts)
	}
	return nil
}

func (p *plan) arrangeSum(need segment.Accumulator, pr profile) error {
	l, float := &p.layout, p.db.holdsFloats(p.group, need.Column)
	switch {
	case pr.float && !float:
		return damaged("a column of exact numbers holds floats")
	case !float && pr.bound <= math.MaxInt64:
		at := l.add(need)
		if pr.least > 0 && !pr.nulls {
			l.witness = at
		}
		return nil
	case p.db.factCount(p.group) > floatsum.MaxAddends:
		return fmt.Errorf("%w: floats and very large numbers are summed over at most %d facts", olap.ErrLimit, int64(floatsum.MaxAddends))
	case !float:
		l.add(segment.Accumulator{Op: segment.SumLow, Column: need.Column})
		l.add(segment.Accumulator{Op: segment.SumHigh, Column: need.Column})
		return nil
	}
	for digit := pr.digits.Lo; digit < pr.digits.Hi; digit++ {
		l.add(segment.Accumulator{Op: segment.SumDigit, Column: need.Column, Digit: digit})
	}
	if pr.infinite {
		l.add(segment.Accumulator{Op: segment.CountPlus, Column: need.Column})
		l.add(segment.Accumulator{Op: segment.CountMinus, Column: need.Column})
	}
	return nil
}

func (db *DB) holdsFloats(g olap.GroupID, column int) bool {
	for m, input := range db.Groups[g].Inputs {
		if !input.EveryFact && input.Column == column && db.Schema.Measures[m].Type == olap.Float {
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

// feed says what a table's column does to a lane, and to those that go with it.
type feed struct {
	op     segment.Op // segment.SumDigit stands for the whole sum of floats
	lane   int
	column int // of the table
}

// feeds returns how the rows of a table reach the lanes.
func (l *layout) feeds(t *segment.Table) []feed {
	var feeds []feed
	for i, x := range l.lanes {
		f := feed{op: x.Op, lane: i, column: x.Column}
		switch {
		case x.Op == segment.SumHigh:
			continue
		case t.Aggregation != nil:
			if x.Op == segment.SumLow {
				x.Op = segment.Sum
			} else if x.Op != segment.Min && x.Op != segment.Max {
				f.op = segment.Sum
			}
			var stored bool
			if f.column, stored = t.Aggregation.ColumnOf(x); !stored {
				continue
			}
		case x.Op == segment.CountMinus, x.Op == segment.SumDigit && i != l.find(segment.SumDigit, x.Column):
			continue
		}
		feeds = append(feeds, f)
	}
	return feeds
}
