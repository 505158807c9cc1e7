package scan

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// job is one pass over some tables.
type job struct {
	group  olap.GroupID
	grain  []olap.LevelID
	filter olap.Filter
	needs  []segment.Accumulator
	tables []*segment.Table
	// keepAbsent keeps the facts that lie under no member of a dimension of the
	// grain. They then have the member Absent.
	keepAbsent  bool
	listsValues bool  // distinct counts keep each cell's values as a list
	cores       int   // 0 for as many as the DB has
	memory      int64 // that its cells may take at once; 0 for no bound
}

// plan is a job, worked out to the point where a row costs only array lookups.
type plan struct {
	job
	db        *DB
	inputs    []*input
	joins     []*join
	residual  *residual // nil where the joins' admitted entries are the whole filter
	numbering []*digit
	sizes     []int // of each word of a cell's number
	lookups   []*lookup
	crossing  *crossing // or nil
	tasks     []task
	profiled  []task  // what the layout is chosen for: the tasks of all passes
	rows      int64   // in the tasks
	admitted  float64 // an estimate of the rows that pass the filter
	maySort   bool    // it is hashed, and may yet turn out to be better sorted
	isBand    bool    // it is a part of another: see bands.go
	slotting  slotting
	layout
}

// input is a table, as a plan reads it.
type input struct {
	table   *segment.Table
	keys    []inputKey // for each join
	updates []update
}

// inputKey is a table's column for a join. Its values, which are below size, stand for the entries from base on.
type inputKey struct{ column, base, size int }

// task is a segment to scan.
type task struct {
	input   *input
	segment *segment.Segment
}

// narrowSpan is the most ids that are worth looking at one by one for each segment.
const narrowSpan = 4096

func (db *DB) plan(ctx context.Context, j job) (*plan, error) {
	p := &plan{job: j, db: db}
	for _, t := range j.tables {
		p.inputs = append(p.inputs, &input{table: t})
	}
	stages := []func(context.Context) error{p.findJoins, p.applyFilter, p.numberCells, p.listTasks}
	for _, stage := range stages {
		if err := firstError(ctx, stage(ctx)); err != nil {
			return nil, err
		}
	}
	p.profiled = p.tasks
	return p, nil
}

// listTasks keeps the segments whose ranges of ids allow an admitted row.
func (p *plan) listTasks(ctx context.Context) error {
	if p.filter.Nothing() {
		return nil
	}
	for _, in := range p.inputs {
		columns := p.columnsNeeded(in)
		for i := range in.table.Segments {
			s := &in.table.Segments[i]
			if len(s.Chunks) < columns {
				return damaged("a segment lacks a column")
			}
			selectivity, err := p.selectivityIn(in, s)
			if err = firstError(ctx, err); err != nil {
				return err
			}
			if selectivity > 0 {
				p.tasks = append(p.tasks, task{in, s})
				p.rows += int64(s.Rows)
				p.admitted += selectivity * float64(s.Rows)
			}
		}
	}
	return nil
}

func (p *plan) columnsNeeded(in *input) (n int) {
	if a := in.table.Aggregation; a != nil {
		return len(a.Keys) + len(a.Accumulators)
	}
	for _, key := range in.keys {
		n = max(n, key.column+1)
	}
	for _, need := range p.needs {
		if need != countFacts {
			n = max(n, need.Column+1)
		}
	}
	return n
}

// selectivityIn estimates the part of a segment's rows that is admitted. It is 0 only if none is.
func (p *plan) selectivityIn(in *input, s *segment.Segment) (float64, error) {
	selectivity := float64(min(1, s.Rows))
	for i, j := range p.joins {
		key := in.keys[i]
		c := &s.Chunks[key.column]
		lo, hi := key.entriesOf(c)
		switch {
		case c.Min < 0 || !c.Narrow() || j.bridge == nil && s.Rows > 0 && c.Max >= int64(key.size):
			return 0, segment.ErrUnknownKey
		case j.bridge != nil || j.admitted == nil || selectivity == 0:
		case c.Span() < narrowSpan:
			selectivity *= float64(j.admitted.Count(lo, hi)) / float64(hi-lo)
		case j.admitted.Any(lo, hi):
			selectivity *= j.selectivity
		default:
			selectivity = 0
		}
	}
	return selectivity, nil
}

// entriesOf returns the range of the join's entries that a chunk of the column may hold.
func (k inputKey) entriesOf(c *segment.Chunk) (lo, hi int) {
	return k.base + int(c.Min), k.base + int(c.Max) + 1
}
