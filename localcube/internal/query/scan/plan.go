package scan

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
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
	// strays keeps the facts that lie under no member of a dimension of the
	// grain. They then have the member Absent.
	strays bool
	cores  int   // 0 for as many as the DB has
	memory int64 // that its cells may take at once; 0 for no bound
}

// plan is a job, worked out to the point where a row costs only array look-ups.
type plan struct {
	job
	db        *DB
	inputs    []*input
	axes      []*axis
	residual  *residual // nil where the axes' verdicts are the whole filter
	numbering []*digit
	sizes     []int // of each word of a cell's number
	steps     []*step
	tasks     []task
	profiled  []task  // what the lanes are chosen for: the tasks of all passes
	rows      int64   // in the tasks
	admitted  float64 // an estimate of the rows that pass the filter
	dense     bool    // a cell's number is its place in an array
	layout
}

// input is a table, as a plan reads it.
type input struct {
	table *segment.Table
	keys  []inputKey // for each axis
	feeds []feed
}

// inputKey finds a table's key on an axis: it is the size entries from base on.
type inputKey struct{ column, base, size int }

type task struct {
	input   *input
	segment *segment.Segment
}

// axis is a key column that the grain or the filter concerns. Its entries are
// the column's ids, if any table holds those, and then the classes of each
// aggregation. With a bridge they are the dimension's rows, and one for no row.
type axis struct {
	column    int
	dimension olap.DimensionID // matters with a bridge only
	bridge    *Bridge
	size      int
	samples   []uint32 // an id for each entry that is a class
	ordinals  map[olap.LevelID][]uint32
	verdicts  []uint32 // 0 or rejected; nil if all entries are admitted
	admits    bitset   // the same
	share     float64  // of the entries that are admitted
}

// rejected marks, in a table of look-ups, the entries that the filter does not admit.
const rejected = 1 << 31

func damaged(what string) error { return fmt.Errorf("%w: %s", olap.ErrDamaged, what) }

func (db *DB) plan(ctx context.Context, j job) (*plan, error) {
	p := &plan{job: j, db: db}
	for _, t := range j.tables {
		p.inputs = append(p.inputs, &input{table: t})
	}
	stages := []func(context.Context) error{p.findAxes, p.applyFilter, p.numberCells, p.listTasks}
	for _, stage := range stages {
		if err := firstError(ctx, stage(ctx)); err != nil {
			return nil, err
		}
	}
	p.profiled = p.tasks
	return p, nil
}

// levelsOf lists the levels of a grain and a filter, each once.
func levelsOf(grain []olap.LevelID, filter olap.Filter) []olap.LevelID {
	levels := slices.Concat(grain, filter.Levels())
	slices.Sort(levels)
	return slices.Compact(levels)
}

// keyOf returns the column that leads to a level, and whether by way of a bridge.
func (db *DB) keyOf(g olap.GroupID, level olap.LevelID) (column int, bridged bool) {
	if g == olap.NoGroup {
		return 0, false
	}
	d := db.Schema.DimensionOf(level)
	return db.Groups[g].Keys[d], db.Schema.Groups[g].Link(d).ManyToMany
}

func (p *plan) findAxes(ctx context.Context) error {
	for _, level := range levelsOf(p.grain, p.filter) {
		ordinals, err := p.db.Store.Ordinals(ctx, p.group, level)
		if err = firstError(ctx, err); err != nil {
			return err
		}
		a, err := p.axisFor(ctx, level)
		if err != nil {
			return err
		}
		// Dimensions that share a column may know of different numbers of ids.
		a.ordinals[level], a.size = ordinals, max(a.size, len(ordinals))
	}
	for _, a := range p.axes {
		if err := p.spread(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) axisFor(ctx context.Context, level olap.LevelID) (a *axis, err error) {
	column, bridged := p.db.keyOf(p.group, level)
	dimension := p.db.Schema.DimensionOf(level)
	for _, a := range p.axes {
		if a.column == column && (a.bridge != nil) == bridged && (!bridged || a.dimension == dimension) {
			return a, nil
		}
	}
	a = &axis{column: column, dimension: dimension, ordinals: map[olap.LevelID][]uint32{}, share: 1}
	p.axes = append(p.axes, a)
	if bridged {
		a.bridge, err = p.db.Store.Bridge(ctx, p.group, dimension)
	}
	return a, err
}

// axisOf returns the index of the axis that has a level.
func (p *plan) axisOf(level olap.LevelID) int {
	return slices.IndexFunc(p.axes, func(a *axis) bool {
		_, ok := a.ordinals[level]
		return ok
	})
}

// spread gives an axis its entries, and each input its place among them.
func (p *plan) spread(ctx context.Context, a *axis) error {
	ids, whole := a.size, 0
	if a.bridge != nil {
		ids++
	}
	if len(p.inputs) == 0 || slices.ContainsFunc(p.tables, func(t *segment.Table) bool { return t.HoldsIDs(a.column) }) {
		whole = ids
	}
	var samples []uint32
	for _, in := range p.inputs {
		key := inputKey{column: a.column, size: ids}
		if s := in.table.Aggregation; s != nil {
			key.column, _ = s.KeyOn(a.column) // it was chosen for having it
			if k := &s.Keys[key.column]; !k.HoldsIDs {
				more, err := p.db.appendSamples(ctx, samples, k, ids)
				if err != nil {
					return err
				}
				key.base = whole + len(samples)
				key.size = len(more) - len(samples)
				samples = more
			}
		}
		in.keys = append(in.keys, key)
	}
	a.size, a.samples = whole+len(samples), samples
	for level, ordinals := range a.ordinals {
		ordinals = padded(ordinals, ids)
		entries := slices.Grow(ordinals[:whole:whole], len(samples))
		for _, id := range samples {
			entries = append(entries, ordinals[id])
		}
		a.ordinals[level] = entries
	}
	return nil
}

// padded returns ordinals for at least n ids.
func padded(ordinals []uint32, n int) []uint32 {
	if len(ordinals) >= n {
		return ordinals
	}
	longer := make([]uint32, n)
	column.Fill(longer[copy(longer, ordinals):], Absent)
	return longer
}

// listTasks keeps the segments whose bounds allow an admitted row.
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
			share, err := p.shareOf(in, s)
			if err = firstError(ctx, err); err != nil {
				return err
			}
			if share > 0 {
				p.tasks = append(p.tasks, task{in, s})
				p.rows += int64(s.Rows)
				p.admitted += share * float64(s.Rows)
			}
		}
	}
	return nil
}

func (p *plan) columnsNeeded(in *input) (n int) {
	if s := in.table.Aggregation; s != nil {
		return len(s.Keys) + len(s.Accumulators)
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

// shareOf estimates how much of a segment is admitted. It is 0 only if nothing is.
func (p *plan) shareOf(in *input, s *segment.Segment) (float64, error) {
	share := float64(min(1, s.Rows))
	for i, a := range p.axes {
		key := in.keys[i]
		c := &s.Chunks[key.column]
		switch {
		case c.Min < 0 || !c.Narrow() || a.bridge == nil && s.Rows > 0 && c.Max >= int64(key.size):
			return 0, segment.ErrUnknownKey
		case a.bridge != nil || a.verdicts == nil || share == 0:
		case c.Span() < narrowSpan:
			lo, hi := key.base+int(c.Min), key.base+int(c.Max)+1
			share *= float64(a.admits.count(lo, hi)) / float64(hi-lo)
		case a.admits.any(key.base+int(c.Min), key.base+int(c.Max)+1):
			share *= a.share
		default:
			share = 0
		}
	}
	return share, nil
}

// narrowSpan is the most ids that are worth looking at one by one for each segment.
const narrowSpan = 4096
