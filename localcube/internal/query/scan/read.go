package scan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// question is the requests of a batch that differ in their measures alone.
type question struct {
	job
	askers  []int // places in the batch
	remotes []*Partition
	origin  olap.Trace
	via     string // the tables behind a summary that stands in for them
}

// Read answers requests. It fails with [olap.ErrBadRequest] if one does not fit the schema.
func (db *DB) Read(ctx context.Context, requests []olap.Request) ([]*olap.Slice, []olap.Trace, error) {
	for _, r := range requests {
		if err := check.Request(db.Schema, r); err != nil {
			return nil, nil, err
		}
	}
	answers := make([]*olap.Slice, len(requests))
	origins := make([]olap.Trace, len(requests))
	err := guarded(func() error {
		questions := db.questions(ctx, requests)
		if err := firstError(ctx, db.shareScans(ctx, questions)); err != nil {
			return err
		}
		for _, q := range questions {
			if err := db.answer(ctx, q, requests, answers); err != nil {
				return err
			}
			for _, i := range q.askers {
				origins[i] = q.origin
				q.origin.RowsRead, q.origin.Elapsed = 0, 0 // counted once
			}
		}
		return db.askRemotes(ctx, questions, requests, answers, origins)
	})
	if err != nil {
		return nil, nil, err
	}
	return answers, origins, nil
}

// needsOf returns what must be gathered for some measures.
func (db *DB) needsOf(measures []olap.MeasureID) (needs []segment.Accumulator) {
	for _, m := range measures {
		need := db.needOf(m)
		needs = appendNew(needs, need)
		if db.Schema.Measures[m].Aggregator == olap.Avg {
			needs = appendNew(needs, segment.Accumulator{Op: segment.Count, Column: need.Column})
		}
	}
	return needs
}

// questions routes each request, and joins those that read the same rows for the same cells.
func (db *DB) questions(ctx context.Context, requests []olap.Request) []*question {
	var all []*question
	alike := map[string][]*question{}
	for i, r := range requests {
		if ctx.Err() != nil {
			break
		}
		q := &question{job: job{group: r.Group, grain: r.Grain, filter: r.Filter, needs: db.needsOf(r.Measures)}, askers: []int{i}}
		db.route(q)
		key := string(r.Filter.AppendKey(fmt.Append(nil, r.Group, r.Grain)))
		if at := slices.IndexFunc(alike[key], func(other *question) bool { return slices.Equal(other.tables, q.tables) }); at >= 0 {
			twin := alike[key][at]
			twin.askers, twin.needs = append(twin.askers, i), appendNew(twin.needs, q.needs...)
			continue
		}
		all, alike[key] = append(all, q), append(alike[key], q)
	}
	return all
}

// route picks a table, or else the source, for each partition.
func (db *DB) route(q *question) {
	if q.group == olap.NoGroup || q.filter.Nothing() {
		return
	}
	d := db.demandOf(q.group, levelsOf(q.grain, q.filter), q.needs)
	for i := range db.Groups[q.group].Partitions {
		p := &db.Groups[q.group].Partitions[i]
		if t := p.smallest(d); t != nil {
			q.tables = append(q.tables, t)
		} else if p.Remote != nil && p.Remote.Touches(q.filter) {
			q.remotes = append(q.remotes, p)
		}
	}
}

func (db *DB) answer(ctx context.Context, q *question, requests []olap.Request, answers []*olap.Slice) error {
	start := time.Now()
	defer func() { q.origin.Elapsed += time.Since(start) }()
	p, err := db.plan(ctx, q.job)
	if err != nil {
		return err
	}
	if q.group == olap.NoGroup {
		q.origin.Where = "dimension"
		rows := p.dimensionRows()
		for _, i := range q.askers {
			answers[i] = rows
		}
		return nil
	}
	q.origin.RowsRead += p.rows
	q.origin.Where = q.via
	if q.via == "" {
		q.origin.Where = p.where()
	}
	r, err := p.run(ctx)
	for _, i := range q.askers {
		if err == nil {
			answers[i], err = r.slice(ctx, requests[i].Measures)
		}
	}
	return err
}

// dimensionRows answers a request that has no group. Its grain is one digit, whose codes are the rows.
func (p *plan) dimensionRows() *olap.Slice {
	switch {
	case p.filter.Nothing():
		return &olap.Slice{Members: make([][]uint32, len(p.grain))}
	case len(p.numbering) > 0:
		return &olap.Slice{Rows: p.numbering[0].radix, Members: p.numbering[0].members}
	case len(p.axes) > 0 && p.axes[0].share == 0:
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
		names, read = appendNew(names, name), read+1
	}
	switch all := len(p.db.Groups[p.group].Partitions); {
	case read == 0:
		return noFacts
	case all > 1:
		return fmt.Sprintf("%s (%d of %d partitions)", strings.Join(names, ", "), read, all)
	}
	return names[0]
}

const noFacts = "no facts in range"
