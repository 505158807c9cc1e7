package input

import (
	"context"
	"fmt"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/olap"
)

// learnDates finds out how an output's dates are kept, if the table leaves that open.
func (t *sqlTable) learnDates(ctx context.Context, o output) error {
	if c := t.datesOf(o); o.format.Type != olap.Date || c != nil && c.Order == o.format.Order {
		return nil
	}
	c, err := t.FindDates(ctx, t.expression(o.pick), t.source(), o.format.Order)
	if err != nil {
		return fmt.Errorf("table %s: %w", t.name, err)
	}
	t.dates.Store(o.pick, c)
	return nil
}

// datesOf returns nil unless an output of a plan is dates of SQLite.
func (t *sqlTable) datesOf(o output) *sqldb.DateColumn {
	if c, ok := t.dates.Load(o.pick); ok && o.format.Type == olap.Date {
		return c.(*sqldb.DateColumn)
	}
	return nil
}

// addDates prepares a plan on a database for the dates that it reads or is bounded by.
func (p *plan) addDates(ctx context.Context) error {
	t, ok := p.table.relation.(*sqlTable)
	if !ok || t.Dialect != dialect.SQLite {
		return nil
	}
	for _, o := range p.outputs {
		if err := t.learnDates(ctx, o); err != nil {
			return err
		}
	}
	for _, b := range p.query.Bounds {
		if b.Value.Type() != olap.Date {
			continue
		}
		outputs, err := p.table.outputs(ctx, []Field{{Column: b.Column, As: Timestamp}})
		if err != nil {
			return err
		}
		if err := t.learnDates(ctx, outputs[0]); err != nil {
			return err
		}
	}
	has, err := t.HasDateFunction(ctx)
	t.hasDateFunction.Store(has)
	return t.fail(err)
}

// comparableDate writes a pick so that it compares as the date that it is read as.
// It returns "" if the pick does so as it is.
func (t *sqlTable) comparableDate(p pick) string {
	if c, ok := t.dates.Load(p); ok {
		return c.(*sqldb.DateColumn).ExactMicros(t.hasDateFunction.Load())
	}
	return ""
}
