package input

import (
	"context"
	"errors"
	"runtime"

	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// Rows is a query that is ready to run.
type Rows struct {
	Columns []source.Column // one for each field; no type is Empty
	Header  []string        // names the values of [Batch.Record]
	Size    int64           // bytes to read, for progress; 0 if not known

	plan        *plan
	fingerprint Fingerprint
}

// Read prepares a query. It holds nothing that needs closing.
func (s *Source) Read(ctx context.Context, query Query) (*Rows, error) {
	t, err := s.table(ctx, query.Table)
	if err != nil {
		return nil, err
	}
	t.learning.Lock()
	defer t.learning.Unlock()
	if err := t.checkCopies(ctx); err != nil {
		return nil, err
	}
	outputs, err := t.outputs(ctx, query.Fields)
	if err != nil {
		return nil, err
	}
	p, err := t.plan(ctx, query, outputs)
	if err != nil {
		return nil, err
	}
	r := &Rows{plan: p, Header: t.names}
	for _, o := range outputs {
		r.Columns = append(r.Columns, source.Column{Name: t.nameOf(o.pick), Type: o.format.Type, Scale: o.format.Scale})
	}
	switch rows := t.relation.(type) {
	case *fileSet:
		r.Size = rows.size(&query)
	case *sqlTable:
		r.Header = nil
		for _, pick := range p.picks {
			r.Header = append(r.Header, t.nameOf(pick))
		}
	}
	return r, nil
}

func (t *table) nameOf(p pick) string {
	if p.column < 0 {
		return p.sql
	}
	return t.names[p.column]
}

func (t *table) outputs(ctx context.Context, fields []Field) ([]output, error) {
	requests := make([]request, len(fields))
	for i, f := range fields {
		var err error
		if requests[i], err = t.lookUp(ctx, f); err != nil {
			return nil, err
		}
	}
	return t.settle(ctx, requests)
}

// Each runs the query. It calls receive from up to workers goroutines at once,
// each with a number of its own below workers. Batches are started in order,
// so one worker sees them in order. Of several errors, Each returns the
// earliest batch's.
func (r *Rows) Each(ctx context.Context, workers int, receive func(worker int, batch *Batch) error) error {
	_, marks, err := r.plan.run(ctx, workers, receive)
	if errors.Is(err, errWider) {
		return r.plan.table.relearn(ctx, r.plan.outputs)
	}
	if files, ok := r.plan.table.relation.(*fileSet); ok && err == nil && !r.plan.readsOtherTables() {
		requests := make([]request, len(r.plan.outputs))
		for i, o := range r.plan.outputs {
			requests[i] = o.asked()
		}
		r.fingerprint = fingerprintOf(marks, r.plan.table.mark(files, requests))
	}
	return err
}

// Fingerprint identifies exactly what Each has read, once it has succeeded.
func (r *Rows) Fingerprint() Fingerprint { return r.fingerprint }

// Summarize counts a query's rows and finds the greatest value of each field,
// for watermarks. A database does the work itself.
func (s *Source) Summarize(ctx context.Context, query Query) (rows int64, greatest []olap.Value, err error) {
	r, err := s.Read(ctx, query)
	if err != nil {
		return 0, nil, err
	}
	if sql, ok := r.plan.table.relation.(*sqlTable); ok {
		return sql.summarize(ctx, &query, r.plan.outputs)
	}
	type summary struct {
		rows     int64
		greatest []olap.Value
	}
	parts := make([]summary, runtime.GOMAXPROCS(0))
	for i := range parts {
		parts[i].greatest = make([]olap.Value, len(query.Fields))
	}
	err = r.Each(ctx, len(parts), func(worker int, b *Batch) error {
		part := &parts[worker]
		part.rows += int64(b.Rows)
		for i := range b.Vectors {
			for row := range b.Rows {
				part.greatest[i] = greater(part.greatest[i], b.Vectors[i].Value(row))
			}
		}
		return nil
	})
	greatest = parts[0].greatest
	for _, part := range parts {
		rows += part.rows
		for i, v := range part.greatest {
			greatest[i] = greater(greatest[i], v)
		}
	}
	return rows, greatest, err
}

func greater(a, b olap.Value) olap.Value {
	if a.IsEmpty() || !b.IsEmpty() && compare(b, a) > 0 {
		return b
	}
	return a
}
