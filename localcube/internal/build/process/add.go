package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// add carries out an [Add], at once.
func (b *batch) add(ctx context.Context, t target, c Command) error {
	own := c.Rows == nil && isZero(c.Table)
	if !own && len(t.origins)+len(t.groups) != 1 {
		return fmt.Errorf("say which dimension, measure group or partition of the %s gets the rows", t.kind)
	}
	b.demand(t, ifMissing, true)
	if !own || t.origins != nil {
		if err := b.flush(ctx); err != nil {
			return err
		}
	}
	for _, o := range t.origins {
		if err := o.add(ctx, c); err != nil {
			return placed(o.At, "dimension "+o.Name, err)
		}
	}
	if !own && t.groups != nil {
		return placed(t.groups[0].At, "facts of "+t.groups[0].Name, t.groups[0].add(ctx, t.partition, c))
	}
	for _, g := range t.groups {
		g.whole.add(t.partition)
		g.fresh.add(t.partition)
		g.appending = true
	}
	return b.flush(ctx)
}

func (o *dimensionTable) add(ctx context.Context, c Command) (err error) {
	if o.Rows != resolve.FromTable {
		if c.Rows != nil || !isZero(c.Table) {
			return errors.New("its members follow from the facts: add those")
		}
		return nil
	}
	tables := make([]mapping.Table, 1+len(o.Joins))
	if c.Rows == nil && isZero(c.Table) {
		tables[0], err = o.batch.keyedTable(ctx, &o.Table)
	} else {
		tables[0], err = o.batch.foreign(ctx, o.Table, c)
		tables[0].Keyed = true
	}
	for i := 0; err == nil && i < len(o.Joins); i++ {
		tables[i+1], err = o.batch.keyedTable(ctx, &o.Joins[i].Table)
	}
	if err != nil {
		return err
	}
	return o.load(ctx, tables, true)
}

// add reads rows from elsewhere into a partition or, with "", wherever their keys say.
func (g *group) add(ctx context.Context, partition string, c Command) error {
	name := partition
	for _, part := range g.partsOf([]string{partition}) {
		if g.ledger.Sources[name] == nil { // its own file is gone
			name = part
		}
	}
	if g.By != nil || partition == "" {
		names := slices.Sorted(maps.Keys(g.ledger.Sources))
		if len(names) == 0 || g.By == nil && len(names) > 1 {
			return fmt.Errorf(`say which partition gets the rows, as "%s/NAME"`, g.Name)
		}
		name = names[len(names)-1]
	}
	f := &feed{name: name, spec: g.spec(name), part: name}
	if g.By != nil {
		f.spec, f.part = &g.Default, ""
	}
	if g.ledger.Sources[name] == nil && !g.batch.options.DryRun {
		return fmt.Errorf("partition %s/%s has no source: refresh, and add to another", g.Name, name)
	}
	if f.spec.Storage != definition.MOLAP {
		return fmt.Errorf("the facts of %s stay in their database: add the rows there, and refresh", g.Name)
	}
	err := g.checkLabel(c.Label)
	if err != nil {
		return err
	}
	if f.table, err = g.batch.foreign(ctx, f.spec.Table, c); err != nil {
		return err
	}
	r := &reading{feed: f, appends: true, otherSource: c.Rows != nil || c.Table.Source != ""}
	if r.intake, err = g.newIntake(ctx, f.table, c); err != nil {
		return err
	}
	if g.By != nil && partition != "" {
		r.only = func(part string) bool { return g.home(part) == partition }
	}
	return g.load(ctx, []*reading{r})
}

// pushedRows is the rows of a command, and the table that they stand for.
type pushedRows struct {
	rows  *source.Table
	table string
}

// foreign returns the table that an [Add] names in place of an object's own.
func (b *batch) foreign(ctx context.Context, spec resolve.Table, c Command) (mapping.Table, error) {
	if c.Rows != nil {
		spec = resolve.Table{Name: spec.Name, From: spec.Name, Columns: spec.Columns, Where: c.Table.Where}
		key := pushedRows{c.Rows, spec.Name}
		if b.pushed[key] == nil {
			b.pushed[key] = input.From(source.Tables{spec.Name: *c.Rows}, b.sources.Config)
		}
		return mapping.Table{Source: b.pushed[key], Spec: &spec}, nil
	}
	if c.Table.From != "" || c.Table.SQL != "" {
		spec.From = c.Table.From
		spec.SQL = c.Table.SQL
		spec.Dialects = nil
	}
	if c.Table.Source != "" {
		spec.Source = c.Table.Source
	}
	if c.Table.Where != "" {
		spec.Where = c.Table.Where
	}
	if !isZero(c.Table.Read) {
		spec.Read = c.Table.Read
	}
	return b.table(ctx, &spec)
}
