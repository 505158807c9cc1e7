package input

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

const defaultBatchRows = 1 << 16

// output is a request and the way to meet it.
type output struct {
	request
	format  typing.Format
	observe bool // profile the values in place of keeping them
	places  int  // see rounding.Denoise
	// precision is known for what SQL computes over files.
	precision rounding.Precision
	// found is set where the request spells out a type that the caller was told.
	found finding
}

// finding is a request that leaves the type to the values, and the format that
// they gave. A caller that learns Integer so, and then asks for Integer, still
// needs to hear of a later 007 or 1.5. The zero finding is none.
type finding struct {
	request
	format typing.Format
}

// asked returns the request that decides the output's format.
func (o *output) asked() request {
	if o.found != (finding{}) {
		return o.found.request
	}
	return o.request
}

// plan is how a query's batches are made. It never changes.
type plan struct {
	table *table
	query Query
	// outputs start with the query's fields. Those that conditions and
	// expressions need follow.
	outputs  []output
	fields   int
	picks    []pick // what the relation is asked for
	tests    []test
	programs []*program // none unless we work expressions out ourselves
}

// plan is called with t.learning held.
func (t *table) plan(ctx context.Context, query Query, fields []output) (*plan, error) {
	query.BatchRows = cmp.Or(query.BatchRows, defaultBatchRows)
	if query.Limit > 0 {
		query.BatchRows = int(min(int64(query.BatchRows), query.Limit))
	}
	p := &plan{table: t, query: query, outputs: slices.Clone(fields), fields: len(fields)}
	_, pushes := t.relation.(*sqlTable)
	if !pushes {
		if err := p.addTests(ctx); err != nil {
			return nil, err
		}
	}
	if err := p.addDates(ctx); err != nil {
		return nil, err
	}
	if err := p.addExpressions(ctx, pushes); err != nil {
		return nil, err
	}
	for _, o := range p.outputs {
		if (pushes || !o.isExpression()) && !slices.Contains(p.picks, o.pick) {
			p.picks = append(p.picks, o.pick)
		}
	}
	return p, nil
}

// need returns the place of a hidden output.
func (p *plan) need(ctx context.Context, field Field) (int, error) {
	outputs, err := p.table.outputs(ctx, []Field{field})
	if err != nil {
		return 0, err
	}
	if i := slices.Index(p.outputs[p.fields:], outputs[0]); i >= 0 {
		return p.fields + i, nil
	}
	p.outputs = append(p.outputs, outputs[0])
	return len(p.outputs) - 1, nil
}

func (p *plan) readsOtherTables() bool {
	return slices.ContainsFunc(p.programs, func(g *program) bool { return g.staged != "" })
}

var errEnough = errors.New("the limit is reached")

// firstFailure keeps the error of the earliest chunk.
type firstFailure struct {
	mu    sync.Mutex
	index int
	err   error
}

func (f *firstFailure) note(index int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil || index < f.index {
		f.index = index
		f.err = err
	}
}

func (f *firstFailure) before(index int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err != nil && f.index < index
}

// run reads on this goroutine, and decodes on the workers.
func (p *plan) run(ctx context.Context, workers int, receive func(int, *Batch) error) ([]*decoder, []fileMark, error) {
	if workers < 1 || p.query.Limit > 0 {
		workers = 1
	}
	chunks := workers + 1
	s := &scan{Query: p.query, picks: p.picks, free: make(chan *chunk, chunks), full: make(chan *chunk, chunks)}
	for range chunks {
		s.free <- new(chunk)
	}
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	var failed firstFailure
	var group sync.WaitGroup
	decoders := make([]*decoder, workers)
	for worker := range decoders {
		d := newDecoder(p)
		decoders[worker] = d
		group.Go(func() {
			defer d.close()
			for c := range s.full {
				if failed.before(c.index) {
					continue
				}
				if err := guard(func() error { return d.deliver(ctx, c, worker, receive) }); err != nil {
					failed.note(c.index, err)
					stopReading()
				}
				s.recycle(c)
			}
		})
	}
	err := guard(func() error { return p.table.relation.scan(reading, s) })
	close(s.full)
	group.Wait()
	if errors.Is(failed.err, errEnough) {
		return decoders, nil, nil
	}
	err = cmp.Or(ctx.Err(), failed.err, err)
	if files, ok := p.table.relation.(*fileSet); ok {
		err = files.explain(ctx, err)
	}
	return decoders, s.marks, err
}

var errPanic = errors.New("reading failed")

// guard turns a panic, in a file's library or an application's code, into an error.
func guard(work func() error) error { return errs.Guard(errPanic, work) }

// test is a bound on an output.
type test struct {
	output int
	op     Op
	value  olap.Value
}

func (p *plan) addTests(ctx context.Context) error {
	add := func(field Field, op Op, value olap.Value) error {
		i, err := p.need(ctx, field)
		p.tests = append(p.tests, test{i, op, value})
		return err
	}
	for _, b := range p.query.Bounds {
		field := Field{Column: b.Column, As: KindFor(b.Value.Type())}
		if b.Value.IsNumber() {
			field.As = Number
		}
		if err := add(field, b.Op, b.Value); err != nil {
			return err
		}
	}
	if p.query.Where == "" {
		return nil
	}
	return add(Field{SQL: "CASE WHEN " + staging.Embed(p.query.Where) + " THEN 1 ELSE 0 END", As: Boolean}, Equal, olap.BoolValue(true))
}
