package scan

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/olap"
)

// op is what a lane gathers. The numbers are part of the file format.
type op uint8

const (
	opCount op = iota // values that are not null or, of NoColumn, facts
	opSum             // integers, which cannot overflow here
	opLow             // the low halves of integers whose sum might
	opHigh            // their high halves, in the next lane
	opDigit           // one digit of floats, with the others in the next lanes
	opPlus            // floats that are +Inf or NaN
	opMinus           // floats that are -Inf or NaN, in the next lane
	opMin
	opMax
	opDistinct // has a set in place of a lane
)

// lane is an int64 that each cell keeps about a column of the facts. With op
// Count, Sum, Min, Max or Distinct it also names what a measure needs.
type lane struct {
	op     op
	digit  uint8
	column int
}

var countFacts = lane{op: opCount, column: NoColumn}

func (l lane) neutral() int64 {
	switch l.op {
	case opMin:
		return math.MaxInt64
	case opMax:
		return math.MinInt64
	default:
		return 0
	}
}

// needOf returns what must be gathered for a measure.
func (db *DB) needOf(m olap.MeasureID) lane {
	measure := &db.Schema.Measures[m]
	ops := [...]op{
		olap.Sum: opSum, olap.Count: opCount, olap.Min: opMin, olap.Max: opMax, olap.Avg: opSum, olap.DistinctCount: opDistinct,
	}
	return lane{op: ops[measure.Aggregator], column: db.Groups[measure.Group].Inputs[m].Column}
}

// profile is what the directories say about a column of the facts, as far as a need concerns it.
type profile struct {
	least, most int64
	bound       uint64 // no sum exceeds it in size
	nulls       bool
	float       bool
	infinite    bool
	digits      digitRange
}

func (p *plan) profile(need lane) profile {
	pr := profile{least: math.MaxInt64, most: math.MinInt64}
	for _, t := range p.profiled {
		shape, at := t.input.table.shape, need.column
		if shape != nil {
			at = shape.columnOf(need)
			if need.op != opDistinct {
				pr.note(shape, need)
			}
		}
		if at >= 0 {
			pr.include(&t.segment.chunks[at], t.segment.Rows)
		}
	}
	return pr
}

// note takes in what an aggregation's lanes tell of the facts behind it.
func (pr *profile) note(s *shape, need lane) {
	for _, l := range s.lanes {
		if l.column != need.column {
			continue
		}
		pr.nulls = pr.nulls || l.op == opCount
		pr.infinite = pr.infinite || l.op == opPlus
		if l.op == opDigit {
			pr.digits = pr.digits.union(digitRange{l.digit, l.digit + 1})
		}
	}
}

func (pr *profile) include(c *chunk, rows int) {
	pr.nulls = pr.nulls || c.Nulls > 0
	if c.Nulls == rows {
		return
	}
	pr.least, pr.most = min(pr.least, c.Min), max(pr.most, c.Max)
	if c.float {
		pr.float, pr.digits = true, pr.digits.union(c.digits)
		pr.infinite = pr.infinite || !finite(column.ToFloat(c.Min)) || !finite(column.ToFloat(c.Max))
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
	lanes   []lane
	counted []counted
	// witness is a lane that is above zero in the cells that have facts. It is
	// -1 where the first of counted, or the use of a hash table, shows that.
	witness int
}

func (l *layout) add(x lane) int {
	if !slices.Contains(l.lanes, x) {
		l.lanes = append(l.lanes, x)
	}
	return slices.Index(l.lanes, x)
}

// find returns the first lane of a kind, or -1.
func (l *layout) find(o op, column int) int {
	return slices.IndexFunc(l.lanes, func(x lane) bool { return x.op == o && x.column == column })
}

// digits returns the first lane of a float sum, and its digits.
func (l *layout) digits(column int) (first int, r digitRange) {
	for _, x := range l.lanes {
		if x.op == opDigit && x.column == column {
			r = r.union(digitRange{x.digit, x.digit + 1})
		}
	}
	return max(0, l.find(opDigit, column)), r
}

// arrange gives a plan the fewest lanes that meet its job's needs.
func (p *plan) arrange() error {
	l := &p.layout
	l.witness = -1
	for _, need := range p.needs {
		if need.column == NoColumn {
			l.witness = l.add(countFacts)
			continue
		}
		pr := p.profile(need)
		switch {
		case need.op == opDistinct:
			l.counted = append(l.counted, p.planCount(need.column, pr))
		case pr.nulls:
			l.add(lane{op: opCount, column: need.column})
		case need.op == opCount:
			l.witness = l.add(countFacts)
		}
		switch need.op {
		case opMin, opMax:
			l.add(need)
		case opSum:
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

func (p *plan) arrangeSum(need lane, pr profile) error {
	l, float := &p.layout, p.db.holdsFloats(p.group, need.column)
	switch {
	case pr.float && !float:
		return damaged("a column of exact numbers holds floats")
	case !float && pr.bound <= math.MaxInt64:
		at := l.add(need)
		if pr.least > 0 && !pr.nulls {
			l.witness = at
		}
		return nil
	case p.db.factCount(p.group) > maxExactRows:
		return fmt.Errorf("%w: floats and very large numbers are summed over at most %d facts", olap.ErrLimit, int64(maxExactRows))
	case !float:
		l.add(lane{op: opLow, column: need.column})
		l.add(lane{op: opHigh, column: need.column})
		return nil
	}
	for digit := pr.digits.lo; digit < pr.digits.hi; digit++ {
		l.add(lane{op: opDigit, column: need.column, digit: digit})
	}
	if pr.infinite {
		l.add(lane{op: opPlus, column: need.column})
		l.add(lane{op: opMinus, column: need.column})
	}
	return nil
}

func (db *DB) holdsFloats(g olap.GroupID, column int) bool {
	for m, input := range db.Groups[g].Inputs {
		if input.Column == column && db.Schema.Measures[m].Type == olap.Float {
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
	op     op // opDigit stands for the whole sum of floats
	lane   int
	column int // of the table
}

// feeds returns how the rows of a table reach the lanes.
func (l *layout) feeds(t *Table) []feed {
	var feeds []feed
	for i, x := range l.lanes {
		f := feed{op: x.op, lane: i, column: x.column}
		switch {
		case x.op == opHigh:
			continue
		case t.shape != nil:
			if x.op == opLow {
				x.op = opSum
			} else if x.op != opMin && x.op != opMax {
				f.op = opSum
			}
			if f.column = t.shape.columnOf(x); f.column < 0 {
				continue
			}
		case x.op == opMinus, x.op == opDigit && i != l.find(opDigit, x.column):
			continue
		}
		feeds = append(feeds, f)
	}
	return feeds
}
