package plan

import (
	"context"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
)

// condition says when a dimension is to be read. Each includes those before it.
type condition uint8

const (
	never condition = iota
	ifMissing
	ifChanged
	always
)

// Dimension plans for one dimension table.
type Dimension struct {
	planner *Planner
	table   *staging.Dimension
	rank    int // its place in a plan
	demand  condition
}

// Rows decides whether the dimension and its bridges are read, and so meets the demand for them.
func (p *Dimension) Rows(ctx context.Context) ([]Step, error) {
	d := p.table
	demand := p.demand
	p.demand = never
	if d.Rows != resolve.FromTable {
		return nil, nil
	}
	step, err := p.own(ctx, demand)
	if err != nil {
		return nil, d.Wrap(err)
	}
	var steps []Step
	if step != nil {
		steps = append(steps, step)
	}
	if keep, ok := step.(KeepDimension); ok && keep.Skipped {
		demand = ifMissing
	}
	_, read := step.(ReadDimension)
	for _, l := range d.Links {
		if l.Bridge == nil || !read && !d.Stored.Processed {
			continue
		}
		step, err := p.bridge(ctx, l, demand)
		if err != nil {
			return nil, d.Wrap(err)
		}
		if step != nil {
			steps = append(steps, step)
		}
	}
	return p.planner.record(p.rank, false, steps...), nil
}

// own returns the step for the dimension's own tables, or nil if nothing asks about them.
func (p *Dimension) own(ctx context.Context, demand condition) (Step, error) {
	d := p.table
	stored := &d.Stored.Input
	read := ReadDimension{Dimension: d.Name}
	switch {
	case !d.Stored.Processed && demand == never:
		return nil, nil
	case !d.Stored.Processed:
		read.Why = "it is unprocessed"
	case stored.Binding != p.planner.sources.DimensionBinding(d) || stored.Columns != staging.Hash(d.Needed):
		read.Why = redefined
	case demand == always && p.planner.refreshing:
		read.Why = "more of its rows may join, now that case and trailing blanks are ignored"
	case demand == always:
		read.Why = commanded
	case demand < ifChanged:
		return nil, nil
	case time.Since(stored.Time) < p.planner.options.DimensionInterval:
		return KeepDimension{Dimension: d.Name, Skipped: true}, nil
	default:
		why, fingerprints, err := p.compare(ctx, d.Tables(), stored.Fingerprints)
		if why == "" {
			return KeepDimension{Dimension: d.Name, Fingerprints: fingerprints}, err
		}
		read.Why = why
	}
	return read, nil
}

// bridge returns the step for a link's bridge, or nil if nothing asks about it.
func (p *Dimension) bridge(ctx context.Context, l *staging.Link, demand condition) (Step, error) {
	stored := &l.StoredBridge.Input
	read := ReadBridge{Group: l.Group.Name, Dimension: l.Name}
	switch {
	case stored.Binding == 0:
		read.Why = "it is unprocessed"
	case stored.Binding != p.planner.sources.BridgeBinding(l):
		read.Why = redefined
	case demand == always:
		read.Why = "its dimension is read"
	case demand < ifChanged:
		return nil, nil
	default:
		why, fingerprints, err := p.compare(ctx, []*resolve.Table{&l.Bridge.Table}, stored.Fingerprints)
		if why == "" {
			return KeepBridge{Group: l.Group.Name, Dimension: l.Name, Fingerprints: fingerprints}, err
		}
		read.Why = why
	}
	return read, nil
}

const mayHaveChanged = "its source may have changed"

// compare says why some tables may differ from what their fingerprints say. If they
// do not, it returns "" and their fingerprints, which are new for files that were touched.
func (p *Dimension) compare(ctx context.Context, tables []*resolve.Table, stored []string) (why string, current []string, err error) {
	if len(tables) != len(stored) {
		return mayHaveChanged, nil, nil
	}
	err = p.planner.budget.Run(ctx, job.Need{Cores: 1}, func(int64) error {
		for i := 0; why == "" && i < len(tables); i++ {
			t, err := p.planner.sources.OpenKeyed(ctx, tables[i])
			if err != nil {
				return err
			}
			change, fingerprint, err := t.Source.Recheck(ctx, t.Query(), input.Fingerprint(stored[i]))
			switch {
			case err != nil:
				return err
			case change == input.Unchanged:
				current = append(current, string(fingerprint))
			case change == input.Unknown:
				why = mayHaveChanged
			default:
				why = "its source has changed"
			}
		}
		return nil
	})
	return why, current, err
}
