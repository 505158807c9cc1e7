package process

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// prepare settles the types of the group's columns, so that they hold both the
// stored facts and those to be read, and readies a loader for each reading.
func (g *group) prepare(ctx context.Context, readings []*reading) ([]*loader, error) {
	fields, kinds, err := g.survey(ctx, readings)
	if err != nil {
		return nil, err
	}
	stored, err := g.kinds(ctx)
	if err != nil {
		return nil, err
	}
	if g.stored.Values != nil && !slices.Equal(kinds, stored) && g.replacedBy(readings) { // the types may narrow too
		listed := g.ledger.Listed
		g.reset()
		g.ledger.Listed = listed
		return g.prepare(ctx, readings)
	}
	kinds = rowset.Widest(kinds, stored)
	if err := g.widen(ctx, kinds); err != nil {
		return nil, err
	}
	e, err := g.newEncoder(ctx)
	if err != nil {
		return nil, err
	}
	loaders := make([]*loader, len(readings))
	for i, r := range readings {
		if loaders[i], err = e.newLoader(ctx, r, g.layout.As(fields[i], kinds)); err != nil {
			return nil, err
		}
	}
	return loaders, nil
}

func (g *group) replacedBy(readings []*reading) bool {
	for name := range g.ledger.Sources {
		if !slices.ContainsFunc(readings, func(r *reading) bool { return r.name == name && r.only == nil && !r.appends }) {
			return false
		}
	}
	return true
}

// survey returns each reading's fields, and the kinds that hold the values of all.
func (g *group) survey(ctx context.Context, readings []*reading) (fields [][]input.Field, kinds []rowset.Kind, err error) {
	targets, err := g.seed(ctx)
	if err != nil {
		return nil, nil, err
	}
	for i, r := range readings {
		if r.spec.Storage != definition.MOLAP ||
			slices.ContainsFunc(g.Partitions, func(p resolve.Partition) bool { return r.part == "" && p.Storage != definition.MOLAP }) {
			if err := r.table.Source.CanStay(); err != nil {
				return nil, nil, err
			}
		}
		if i > 0 && r.table == readings[i-1].table {
			fields = append(fields, slices.Clone(fields[i-1]))
			continue
		}
		own, err := r.table.Fields(ctx, g.layout, targets)
		if err != nil {
			return nil, nil, err
		}
		found, err := r.table.Kinds(ctx, own...)
		if err != nil {
			return nil, nil, err
		}
		fields = append(fields, own)
		if i == 0 {
			kinds = found
		}
		kinds = rowset.Widest(kinds, found)
	}
	for i, v := range g.layout.Values {
		if v.Use == mapping.Presence {
			kinds[len(kinds)-len(g.layout.Values)+i] = rowset.Kind{Type: olap.Integer}
		}
	}
	return fields, kinds, nil
}

// seedingBytes estimates what matching the group's keys with a dimension's takes, beside the keys themselves.
func (g *group) seedingBytes() (bytes int64) {
	const perRow = 24
	for _, l := range g.links {
		if rows := l.origin.stored.Input.Rows; l.Bridge == nil && len(rows) == len(l.origin.columns) {
			own := perRow * int64(rows.Len())
			for _, c := range l.Key {
				own += rows[indexOfColumn(l.origin.columns, c)].Bytes()
			}
			bytes = max(bytes, own)
		}
	}
	return bytes
}

// seed gives the keys of the dimensions' tables their ids, in the order of
// their members, and returns those keys by key column.
func (g *group) seed(ctx context.Context) ([]rowset.Rows, error) {
	targets := make([]rowset.Rows, len(g.layout.Keys))
	for _, l := range g.links {
		if l.origin.Rows != resolve.FromTable || targets[l.column] != nil {
			continue
		}
		k, err := g.space(ctx, l.column)
		if err != nil {
			return nil, err
		}
		if rows, err := l.stored(k.known.Len()); err != nil {
			return nil, err
		} else if len(rows) > 0 { // they all have their ids
			targets[l.column] = k.rows()
			continue
		}
		if targets[l.column], err = l.targets(ctx); err != nil {
			return nil, err
		}
		if err := k.seed(ctx, targets[l.column]); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// kinds returns those of the stored facts, field by field.
func (g *group) kinds(ctx context.Context) (kinds []rowset.Kind, err error) {
	for column := range g.layout.Keys {
		k, err := g.space(ctx, column)
		if err != nil {
			return nil, err
		}
		kinds = append(kinds, k.rows().Kinds()...)
	}
	if g.stored.Values == nil {
		return append(kinds, make([]rowset.Kind, len(g.layout.Values))...), nil
	}
	return append(kinds, g.stored.Values...), nil
}

// widen gives the stored columns some kinds, field by field, that are at least as wide as theirs.
func (g *group) widen(ctx context.Context, kinds []rowset.Kind) error {
	old := g.stored.Values
	values := kinds[len(kinds)-len(g.layout.Values):]
	for column := range len(g.layout.Keys) + len(values) {
		own := kinds[:1]
		if value := column - len(g.layout.Keys); value < 0 {
			own = kinds[:len(g.layout.Keys[column].Columns)]
		} else if v := g.layout.Values[value]; v.Use < mapping.Identity && own[0].Type == olap.Text {
			return fmt.Errorf("column %s has dates in some rows and numbers in others", v.Column.Name)
		} else if !g.coded(value, own[0]) {
			kinds = kinds[1:]
			continue
		}
		k, err := g.space(ctx, column)
		if err == nil {
			err = k.widen(ctx, own)
		}
		kinds = kinds[len(own):]
		if err != nil {
			return err
		}
	}
	g.stored.Values = values
	if old == nil || slices.Equal(old, values) {
		return nil
	}
	for p := range g.pieces() {
		if err := g.rewrite(ctx, p, old); err != nil {
			return fmt.Errorf("partition %s: %w", g.home(p.part), err)
		}
	}
	return nil
}

// rewrite stores a piece's values, which have some narrower kinds, in the group's.
func (g *group) rewrite(ctx context.Context, p piece, old []rowset.Kind) error {
	if stored := g.stored.Partition(g.home(p.part)); stored != nil {
		invalidate(stored)
		if p.Held {
			g.indexed.add(stored.Name)
		}
	}
	if p.Facts.IsZero() {
		return nil
	}
	e, err := g.newEncoder(ctx)
	if err != nil {
		return err
	}
	table, err := catalog.ReadTable(g.batch.store, p.Facts)
	if err != nil {
		return err
	}
	d := g.newDraft(p.part)
	for i := range table.Segments {
		rows, err := scan.Unseal(ctx, reader.Segments{Blobs: g.batch.store}, &table.Segments[i])
		for v := 0; err == nil && v < len(old); v++ {
			rows.Values[v], err = e.convert(ctx, v, rows.Values[v], old[v])
		}
		if err == nil {
			err = e.seal(ctx, d.reserve(rows))
		}
		if err != nil {
			return err
		}
	}
	err = g.keep(d)
	p.Digest, p.Facts = d.Digest, d.Facts
	return err
}

// convert returns stored values of one kind as those of the column's.
func (e *encoder) convert(ctx context.Context, value int, v scan.Values, from rowset.Kind) (scan.Values, error) {
	to := e.stored.Values[value]
	if from == to || e.coded(value, from) {
		return v, nil
	}
	wide, err := (&rowset.Column{Kind: from, Ints: v.Ints, Nulls: v.Nulls}).As(ctx, to)
	switch {
	case err != nil:
		return v, err
	case e.coded(value, to):
		v.Ints, err = e.code(ctx, value, wide, nil)
	case to.Type == olap.Float:
		v.Ints, v.Floats = nil, mapped(wide.Ints, func(n int64) float64 { return to.Value(n).Float() })
	default:
		v.Ints = wide.Ints
	}
	return v, err
}
