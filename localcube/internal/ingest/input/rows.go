package input

import (
	"context"
	"errors"

	"github.com/pivotkit/pivotkit/localcube/source"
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
	if err := t.learning.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer t.learning.Release(1)
	if err := t.checkCopies(ctx, query); err != nil {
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
	if p.isExpression() {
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
