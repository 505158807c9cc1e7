package members

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/pages"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// Types returns the types of a level's keys and properties.
func (trees *Trees) Types(l *Level) (keys, properties []olap.Type) {
	t := trees.Table
	a := &t.Dimension.Attributes[l.spec.Attribute]
	for _, c := range t.Select(a.Key...) {
		keys = append(keys, c.Type)
	}
	for _, p := range a.Properties {
		properties = append(properties, t.column(p.Column).Type)
	}
	return keys, properties
}

// Pages passes each page of each of a level's fields to put, uncompressed. A page is valid until put returns.
func (trees *Trees) Pages(ctx context.Context, l *Level, put func(field olap.Field, page []byte) error) error {
	t := trees.Table
	a := &t.Dimension.Attributes[l.spec.Attribute]
	texts := &rowset.Column{}
	var page []byte
	namesAreKeys, err := t.namesAreKeys(ctx, l)
	if err != nil {
		return err
	}
	for field := olap.CaptionField; field < olap.PropertyField(len(a.Properties)); field++ {
		if field == olap.CaptionField && a.Captions.IsZero() || field == olap.NameField && namesAreKeys {
			continue
		}
		add, err := t.field(ctx, l.spec.Attribute, field)
		if err != nil {
			return err
		}
		for rows := range slices.Chunk(l.rows, olap.PageSize) {
			texts.Reset(rowset.Kind{Type: olap.Text})
			for _, row := range rows {
				add(texts, row)
			}
			page = pages.Append(page[:0], texts)
			if err := cmp.Or(ctx.Err(), put(field, page)); err != nil {
				return err
			}
			if field == olap.KeyField && namesAreKeys {
				if err := put(olap.NameField, page); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// namesAreKeys reports whether the pages of a level's names would be those of its keys. A member with no key has a name all the same.
func (t *Table) namesAreKeys(ctx context.Context, l *Level) (bool, error) {
	if !t.isNamedByNumber(l) || slices.Contains(l.rows, olap.None) {
		return false, nil
	}
	names, err := t.Names(ctx, l.spec.Attribute)
	return err == nil && names.column.Nulls == nil, err
}

// field returns a function that adds a row's text of a field to some others.
// Without a value that is a null or, for a caption, the name.
func (t *Table) field(ctx context.Context, attribute int, field olap.Field) (func(to *rowset.Column, row uint32), error) {
	a := &t.Dimension.Attributes[attribute]
	var columns []resolve.Column
	switch field {
	case olap.NameField:
	case olap.CaptionField:
		columns = []resolve.Column{a.Captions}
	case olap.KeyField:
		columns = a.Key
	default:
		property, _ := field.Property()
		columns = []resolve.Column{a.Properties[property].Column}
	}
	values, err := t.Select(columns...).Load(ctx)
	var names Names
	named := field == olap.NameField || field == olap.CaptionField
	if err == nil && named {
		names, err = t.Names(ctx, attribute)
	}
	var text []byte
	return func(to *rowset.Column, row uint32) {
		switch missing := row == olap.None || len(values) == 0 || len(values) == 1 && values[0].IsNull(int(row)); {
		case missing && !named:
			to.AddNull()
			return
		case missing:
			text = names.appendTo(text[:0], row)
		default:
			text = values[0].AppendString(text[:0], int(row))
			for _, column := range values[1:] {
				text = column.AppendString(append(text, olap.KeySeparator...), int(row))
			}
		}
		to.AddText(text)
	}, err
}
