package input

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// rowsPerCheck is how often a decoder looks whether it has been cancelled.
const rowsPerCheck = 1024

// decoder turns chunks into batches, on one goroutine.
type decoder struct {
	plan      *plan
	sinks     []*sink   // one for each output
	byPick    [][]*sink // those that each of the plan's picks feeds
	batch     Batch
	delivered int64

	text       textDecoder
	evaluators []*evaluator // one for each program
}

func newDecoder(p *plan) *decoder {
	d := &decoder{plan: p, byPick: make([][]*sink, len(p.picks))}
	for _, o := range p.outputs {
		s := &sink{output: o, table: p.table}
		if sql, ok := p.table.relation.(*sqlTable); ok {
			s.dates = sql.datesOf(o)
		}
		d.sinks = append(d.sinks, s)
		i := slices.Index(p.picks, o.pick)
		if i < 0 {
			continue // an evaluator feeds it
		}
		if same := slices.IndexFunc(d.byPick[i], func(t *sink) bool { return t.output == o }); same >= 0 {
			s.copyOf = d.byPick[i][same]
		} else {
			d.byPick[i] = append(d.byPick[i], s)
		}
	}
	for _, g := range p.programs {
		d.evaluators = append(d.evaluators, &evaluator{program: g})
	}
	return d
}

func (d *decoder) close() {
	for _, e := range d.evaluators {
		e.close()
	}
}

func (d *decoder) deliver(ctx context.Context, c *chunk, worker int, receive func(int, *Batch) error) error {
	b := &d.batch
	*b = Batch{Index: c.index, From: c.name, Bytes: c.bytes, Vectors: b.Vectors[:0], Bad: b.Bad[:0], chunk: c}
	for _, s := range d.sinks {
		s.reset(c.rows)
	}
	decode := d.decodeCells
	if c.file != nil {
		decode = d.decodeText
	}
	if err := decode(ctx, c); err != nil {
		return err
	}
	if err := d.putConstants(c); err != nil {
		return err
	}
	for _, e := range d.evaluators {
		if err := d.evaluate(ctx, e); err != nil {
			return err
		}
	}
	slices.SortStableFunc(b.Bad, func(x, y BadValue) int { return x.Row - y.Row })
	for _, s := range d.sinks {
		b.Vectors = append(b.Vectors, s.vector(b.Rows))
	}
	d.filter(b)
	b.Vectors = b.Vectors[:d.plan.fields]
	d.delivered += int64(b.Rows)
	if err := receive(worker, b); err != nil {
		return err
	}
	if d.delivered == d.plan.query.Limit && d.delivered > 0 {
		return errEnough
	}
	return nil
}

func (d *decoder) decodeCells(ctx context.Context, c *chunk) error {
	for i, p := range d.plan.picks {
		place := c.placeOf(i, p)
		if !place.inRow {
			continue
		}
		for _, s := range d.byPick[i] {
			if err := d.putCells(ctx, s, &c.cells.Columns[place.index], c.typedByHand); err != nil {
				return err
			}
		}
	}
	d.batch.Rows = c.rows
	return nil
}

// putCells fills a sink with a column. The usual cells take short cuts, which do as [sink.putValue] would.
func (d *decoder) putCells(ctx context.Context, s *sink, column *cells.Column, typedByHand bool) error {
	plain, hasPlain := s.plainKind()
	if hasPlain && column.IsAll(plain) {
		copy(s.ints, column.Bits)
		return nil
	}
	takesFloats := s.takesBits() && s.places == 0 && s.precision == rounding.Precision{}
	takesDays := s.takesBits() && s.format.Days
	for row, kind := range column.Kinds {
		if row%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		var done bool
		bits := column.Bits[row]
		switch {
		case hasPlain && kind == plain:
			s.ints[row] = bits
			done = true
		case kind == cells.Text && s.dates == nil:
			done = s.putText(row, column.Text(row), typedByHand)
		case kind == cells.Float && takesFloats:
			s.ints[row], done = s.format.TakeFloat(math.Float64frombits(uint64(bits)))
		case kind == cells.Date && takesDays:
			s.ints[row] = typing.Midnight(bits)
			done = true
		}
		if done {
			continue
		}
		if v := column.Value(row); !s.putValue(row, v, typedByHand) {
			if err := d.reject(s, row, v); err != nil {
				return err
			}
		}
	}
	return nil
}

// putConstants fills the sinks of the columns that a file's path or a log gives.
func (d *decoder) putConstants(c *chunk) error {
	for i, p := range d.plan.picks {
		if c.placeOf(i, p).inRow {
			continue
		}
		v := c.constants[p.column]
		for _, s := range d.byPick[i] {
			for row := range d.batch.Rows {
				if s.putValue(row, v, false) {
					continue
				}
				if err := d.reject(s, row, v); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// reject reports a value that a sink could not take, unless it calls for a wider type.
func (d *decoder) reject(s *sink, row int, v olap.Value) error {
	v, whole := s.precision.Restore(rounding.Denoise(v, s.places))
	if !whole {
		return fmt.Errorf("%s: %w", s.table.label(s.pick), rounding.TooManyDigits(v.Float()))
	}
	text := v.String()
	if v.Type() == olap.Text {
		text = strings.TrimSpace(text)
		v = olap.TextValue(text)
	}
	if s.table.widens(&s.output, v) {
		return errWider
	}
	s.putNull(row)
	format := s.format
	if v.Type() != olap.Text {
		format.Mark = '.'
	}
	cause := fmt.Errorf("%s: %s %w", s.table.label(s.pick), typing.Quote(text), format.Explain([]byte(text)))
	for i, other := range d.sinks {
		if other != s && other.copyOf != s {
			continue
		}
		bad := BadValue{Row: row, WholeRow: i >= d.plan.fields, Cause: cause}
		if !bad.WholeRow {
			bad.Vector = i
		}
		d.batch.Bad = append(d.batch.Bad, bad)
	}
	return nil
}
