package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/olap"
)

// query is the requests of a batch that differ in their measures alone.
type query struct {
	job
	requests []int // places in the batch
	remotes  []*Partition
	origin   olap.Origin
	result   *result // set early if a shared scan gives it
	via      string  // the tables behind a summary that stands in for them
}

// Read answers requests. It fails with [olap.ErrBadRequest] if one does not fit the schema.
func (db *DB) Read(ctx context.Context, requests []olap.Request) ([]*olap.Slice, []olap.Origin, error) {
	for _, r := range requests {
		if err := check.Request(db.Schema, r); err != nil {
			return nil, nil, err
		}
	}
	answers := make([]*olap.Slice, len(requests))
	origins := make([]olap.Origin, len(requests))
	err := guarded(func() error {
		queries, err := db.queries(ctx, requests)
		if err != nil {
			return err
		}
		if err := db.slideWindows(ctx, queries); err != nil {
			return err
		}
		if err := firstError(ctx, db.shareScans(ctx, queries)); err != nil {
			return err
		}
		for _, q := range queries {
			if err := db.answer(ctx, q, requests, answers); err != nil {
				return err
			}
			for _, i := range q.requests {
				origins[i] = q.origin
				q.origin = olap.Origin{Where: q.origin.Where} // the work is counted once
			}
		}
		return db.askRemotes(ctx, queries, requests, answers, origins)
	})
	if err != nil {
		return nil, nil, err
	}
	return answers, origins, nil
}

// queries routes each request, and merges those that read the same rows for the same cells.
func (db *DB) queries(ctx context.Context, requests []olap.Request) ([]*query, error) {
	var all []*query
	alike := map[string][]*query{}
	for i, r := range requests {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		q := &query{job: job{group: r.Group, grain: r.Grain, filter: r.Filter, needs: db.needsOf(r.Measures)}, requests: []int{i}}
		db.route(q)
		key := string(r.Filter.AppendKey(fmt.Append(nil, r.Group, r.Grain)))
		if at := slices.IndexFunc(alike[key], func(other *query) bool { return slices.Equal(other.tables, q.tables) }); at >= 0 {
			same := alike[key][at]
			same.requests = append(same.requests, i)
			same.needs = appendNew(same.needs, q.needs...)
			continue
		}
		all = append(all, q)
		alike[key] = append(alike[key], q)
	}
	return all, nil
}

func (db *DB) answer(ctx context.Context, q *query, requests []olap.Request, answers []*olap.Slice) error {
	start := time.Now()
	defer func() { q.origin.Elapsed += time.Since(start) }()
	if q.group == olap.NoGroup {
		p, err := db.plan(ctx, q.job)
		if err != nil {
			return err
		}
		q.origin.Where = "dimension"
		rows := p.dimensionRows()
		for _, i := range q.requests {
			answers[i] = rows
		}
		return nil
	}
	r, err := db.resultOf(ctx, q)
	if err != nil {
		return err
	}
	for _, i := range q.requests {
		if answers[i], err = r.slice(ctx, requests[i].Measures); err != nil {
			return err
		}
	}
	return nil
}

// resultOf scans for a query, unless that is done.
func (db *DB) resultOf(ctx context.Context, q *query) (*result, error) {
	if q.result != nil {
		return q.result, nil
	}
	p, err := db.plan(ctx, q.job)
	if err != nil {
		return nil, err
	}
	q.origin.RowsRead += p.rows
	q.origin.Where = q.via
	if q.via == "" {
		q.origin.Where = p.where()
	}
	return p.run(ctx)
}

// dimensionRows answers a request that has no group. Its grain is one digit, whose codes are the rows.
func (p *plan) dimensionRows() *olap.Slice {
	switch {
	case p.filter.Nothing():
		return &olap.Slice{Members: make([][]uint32, len(p.grain))}
	case len(p.numbering) > 0:
		return &olap.Slice{Rows: p.numbering[0].radix, Members: p.numbering[0].members}
	case len(p.joins) > 0 && p.joins[0].selectivity == 0:
		return &olap.Slice{}
	}
	return &olap.Slice{Rows: 1}
}

// where names the tables that a plan reads.
func (p *plan) where() string {
	var names []string
	read := 0
	for i, t := range p.tasks {
		if i > 0 && p.tasks[i-1].input == t.input {
			continue
		}
		name := "facts"
		if t.input.table.Aggregation != nil {
			name = "aggregation " + t.input.table.Name()
		}
		names = appendNew(names, name)
		read++
	}
	switch all := len(p.db.Groups[p.group].Partitions); {
	case read == 0:
		return noFacts
	case all > 1:
		return fmt.Sprintf("%s (%d of %d partitions)", strings.Join(names, ", "), read, all)
	}
	return names[0]
}

const (
	noFacts      = "no facts in range"
	inSharedPass = ", in a shared pass"
)
