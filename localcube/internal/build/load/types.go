package load

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// settleTypes gives the group's columns types that hold both the stored facts and
// those to be read. It returns the fields of each read, in those types.
func (f *Facts) settleTypes(ctx context.Context) ([][]input.Field, error) {
	g := f.group
	fields, kinds, err := f.survey(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := storedKinds(ctx, g)
	if err != nil {
		return nil, err
	}
	if g.Stored.Values != nil && !slices.Equal(kinds, stored) && f.replacesAll() { // the types may narrow too
		listed := g.Ledger.Listed
		g.Reset()
		g.Ledger.Listed = listed
		return f.settleTypes(ctx)
	}
	kinds = rowset.Widest(kinds, stored)
	if err := f.widen(ctx, kinds); err != nil {
		return nil, err
	}
	for i := range fields {
		fields[i] = g.Layout.As(fields[i], kinds)
	}
	return fields, nil
}

// replacesAll reports whether the reads leave none of the stored facts.
func (f *Facts) replacesAll() bool {
	for name := range f.group.Ledger.Sources {
		if !slices.ContainsFunc(f.reads, func(r *read) bool { return r.Source == name && r.Replaces() }) {
			return false
		}
	}
	return true
}

// survey returns each read's fields, and the kinds that hold the values of all.
func (f *Facts) survey(ctx context.Context) (fields [][]input.Field, kinds []rowset.Kind, err error) {
	g := f.group
	targets, err := g.Seed(ctx)
	if err != nil {
		return nil, nil, err
	}
	staysInDatabase := func(p resolve.Partition) bool { return p.Storage != definition.MOLAP }
	for i, r := range f.reads {
		if staysInDatabase(*r.Settings) || r.Base == "" && slices.ContainsFunc(g.Partitions, staysInDatabase) {
			if err := r.source.Source.CanStay(); err != nil {
				return nil, nil, err
			}
		}
		if i > 0 && r.source.Table == f.reads[i-1].source.Table {
			fields = append(fields, slices.Clone(fields[i-1]))
			continue
		}
		own, err := r.source.Fields(ctx, g.Layout, targets)
		if err != nil {
			return nil, nil, err
		}
		found, err := r.source.Kinds(ctx, own...)
		if err != nil {
			return nil, nil, err
		}
		fields = append(fields, own)
		if i == 0 {
			kinds = found
		}
		kinds = rowset.Widest(kinds, found)
	}
	values := kinds[len(kinds)-len(g.Layout.Values):]
	for i, v := range g.Layout.Values {
		if v.Use == mapping.Presence {
			values[i] = rowset.Kind{Type: olap.Integer}
		}
	}
	return fields, kinds, nil
}

// storedKinds returns those of a group's stored facts, field by field.
func storedKinds(ctx context.Context, g *staging.Group) (kinds []rowset.Kind, err error) {
	for column := range g.Layout.Keys {
		d, err := g.Dictionary(ctx, column)
		if err != nil {
			return nil, err
		}
		kinds = append(kinds, d.Keys().Kinds()...)
	}
	if g.Stored.Values == nil {
		return append(kinds, make([]rowset.Kind, len(g.Layout.Values))...), nil
	}
	return append(kinds, g.Stored.Values...), nil
}

// widen gives the stored columns some kinds, field by field, that are at least as wide as theirs.
func (f *Facts) widen(ctx context.Context, kinds []rowset.Kind) error {
	g := f.group
	widenDictionary := func(column int, kinds []rowset.Kind) error {
		d, err := g.Dictionary(ctx, column)
		if err != nil {
			return err
		}
		return d.Widen(ctx, kinds)
	}
	for column, key := range g.Layout.Keys {
		if err := widenDictionary(column, kinds[:len(key.Columns)]); err != nil {
			return err
		}
		kinds = kinds[len(key.Columns):]
	}
	for value, v := range g.Layout.Values {
		if v.Use < mapping.Identity && kinds[value].Type == olap.Text {
			return fmt.Errorf("column %s has dates in some rows and numbers in others", v.Column.Name)
		}
		if g.Coded(value, kinds[value]) {
			if err := widenDictionary(len(g.Layout.Keys)+value, kinds[value:value+1]); err != nil {
				return err
			}
		}
	}
	old := g.Stored.Values
	g.Stored.Values = kinds
	if old == nil || slices.Equal(old, kinds) {
		return nil
	}
	for fragment := range g.Fragments() {
		if err := f.rewrite(ctx, fragment, old); err != nil {
			return fmt.Errorf("partition %s: %w", g.PartitionOf(fragment.Base), err)
		}
	}
	return nil
}

// rewrite stores a fragment's values, which have some narrower kinds, in the group's.
func (f *Facts) rewrite(ctx context.Context, fragment staging.Fragment, old []rowset.Kind) error {
	g := f.group
	file := f.loader.Version.File
	if stored := g.Stored.Partition(g.PartitionOf(fragment.Base)); stored != nil {
		staging.Invalidate(stored)
		if fragment.Held {
			f.rewritten = append(f.rewritten, stored.Name)
		}
	}
	if fragment.Facts.IsZero() {
		return nil
	}
	e, err := newEncoder(ctx, g, file)
	if err != nil {
		return err
	}
	facts, err := catalog.ReadTable(file, fragment.Facts)
	if err != nil {
		return err
	}
	w := newFragmentWriter(e, fragment.Base)
	for i := range facts.Segments {
		rows, err := e.unseal(ctx, &facts.Segments[i])
		if err != nil {
			return err
		}
		for value, kind := range old {
			if rows.Values[value], err = e.convert(ctx, value, rows.Values[value], kind); err != nil {
				return err
			}
		}
		if err := w.reserve(rows).seal(ctx); err != nil {
			return err
		}
	}
	if err := w.store(); err != nil {
		return err
	}
	fragment.Digest = w.fragment.Digest
	fragment.Facts = w.fragment.Facts
	return nil
}

// convert returns stored values of one kind as those of the column's.
func (e *encoder) convert(ctx context.Context, value int, v vector.Numbers, from rowset.Kind) (vector.Numbers, error) {
	to := e.group.Stored.Values[value]
	if from == to || e.group.Coded(value, from) {
		return v, nil
	}
	wide, err := (&rowset.Column{Kind: from, Ints: v.Ints, Nulls: v.Nulls}).As(ctx, to)
	switch {
	case err != nil:
		return v, err
	case e.group.Coded(value, to):
		v.Ints, err = e.code(ctx, value, wide, nil)
	case to.Type == olap.Float:
		v.Ints = nil
		v.Floats = make([]float64, len(wide.Ints))
		for row, n := range wide.Ints {
			v.Floats[row] = to.Value(n).Float()
		}
	default:
		v.Ints = wide.Ints
	}
	return v, err
}
