package catalog

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/packed"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// PartRows is the most rows in one blob of a [Column].
const PartRows = 1 << 17

// Put stores a blob.
type Put func(data []byte) (Ref, error)

// Column is a column of keys or of a dimension's rows. It is written and read a part at a time.
type Column struct {
	rowset.Kind
	Len   int   `json:"len"`
	Text  int   `json:"text,omitempty"` // the length of all its texts
	Parts []Ref `json:"parts,omitempty"`
}

// Bytes returns about the memory that the column takes once it is read.
func (c *Column) Bytes() int64 { return int64(8*c.Len + c.Text) }

// Append stores some more values.
func (c *Column) Append(ctx context.Context, put Put, values *rowset.Column) error {
	for from := 0; from < values.Len(); from += PartRows {
		if err := ctx.Err(); err != nil {
			return err
		}
		ref, err := put(values.Encode(from, min(from+PartRows, values.Len())))
		if err != nil {
			return err
		}
		c.Parts = append(c.Parts, ref)
	}
	c.Len += values.Len()
	c.Text += values.TextBytes()
	return nil
}

// Read returns all of a column's values.
func (c *Column) Read(ctx context.Context, blobs blobfile.Blobs) (*rowset.Column, error) {
	parts := make([][]byte, len(c.Parts))
	size := 0
	for i, ref := range c.Parts {
		var err error
		if parts[i], err = ref.Read(blobs); err != nil {
			return nil, err
		}
		size += len(parts[i])
	}
	errMisfit := blobfile.Damaged("a column does not fit its catalog")
	if min(c.Len, c.Text) < 0 || max(c.Len, c.Text)/packed.MaxRatio > size || c.Type > olap.Date || c.Scale > olap.MaxScale {
		return nil, errMisfit
	}
	values := &rowset.Column{Kind: c.Kind}
	values.Reserve(c.Len, c.Text)
	for _, blob := range parts {
		part, err := rowset.Decode(blob, c.Kind)
		if err != nil {
			return nil, err
		}
		values.Append(part)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	if values.Len() != c.Len {
		return nil, errMisfit
	}
	return values, nil
}

// Rows is columns of equal length.
type Rows []Column

// WriteRows stores a table.
func WriteRows(ctx context.Context, put Put, rows rowset.Rows) (Rows, error) {
	stored := make(Rows, len(rows))
	for i, values := range rows {
		stored[i].Kind = values.Kind
		if err := stored[i].Append(ctx, put, values); err != nil {
			return nil, err
		}
	}
	return stored, nil
}

// Len returns the number of rows.
func (r Rows) Len() int {
	if len(r) == 0 {
		return 0
	}
	return r[0].Len
}

// Check fails unless there is a given number of columns, of equal length.
func (r Rows) Check(columns int) error {
	if len(r) != columns || slices.ContainsFunc(r, func(c Column) bool { return c.Len != r[0].Len }) {
		return blobfile.Damaged("a table in its catalog does not have %d columns of one length", columns)
	}
	return nil
}

// Read returns all of a table that has the given number of columns.
func (r Rows) Read(ctx context.Context, blobs blobfile.Blobs, columns int) (rowset.Rows, error) {
	rows := make(rowset.Rows, columns)
	err := r.Check(columns)
	for i := 0; err == nil && i < columns; i++ {
		rows[i], err = r[i].Read(ctx, blobs)
	}
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Refs lists the blobs of all columns.
func (r Rows) Refs() (refs []Ref) {
	for _, c := range r {
		refs = append(refs, c.Parts...)
	}
	return refs
}
