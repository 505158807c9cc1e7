package reader

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// dimensionTable is what has been read of a dimension table. Its dimensions share it.
type dimensionTable struct {
	*catalog.DimensionTable
	directory lazy[catalog.Directory]
	members   memo[int, []uint32]        // by level: the member of each row
	bindings  memo[string, *binding]     // by the name of the keys
	ordinals  memo[boundLevel, []uint32] // the two composed
}

type boundLevel struct {
	keys  string
	level int
}

// binding gives each key id its row, or olap.None.
type binding struct {
	rows     []uint32
	identity bool // each id is its own row
}

func (t *dimensionTable) levelBlobs(blobs blobfile.Blobs, level int) (*catalog.LevelBlobs, error) {
	directory, err := t.directory.get(func() (catalog.Directory, error) { return t.ReadDirectory(blobs) })
	if err != nil {
		return nil, err
	}
	return &directory[level], nil
}

// allRows counts the row of the Unknown member too.
func (t *dimensionTable) allRows() int {
	if t.Unknown {
		return t.Rows + 1
	}
	return t.Rows
}

func (t *dimensionTable) membersOfRows(blobs blobfile.Blobs, level int, count uint32) ([]uint32, error) {
	return t.members.get(level, func() ([]uint32, error) {
		l, err := t.levelBlobs(blobs, level)
		if err != nil {
			return nil, err
		}
		members, err := catalog.ReadIndexes(blobs, l.Of, int(count))
		if err == nil && len(members) != t.allRows() {
			err = blobfile.Damaged("blob %d does not fit its dimension", l.Of.ID)
		}
		return members, err
	})
}

func (t *dimensionTable) binding(blobs blobfile.Blobs, keys string, count int) (*binding, error) {
	return t.bindings.get(keys, func() (*binding, error) {
		rows, err := catalog.ReadIndexes(blobs, t.Bindings[keys], t.Rows)
		if err != nil {
			return nil, err
		}
		missing := uint32(olap.None)
		if t.Unknown {
			missing = uint32(t.Rows)
		}
		b := &binding{rows: append(rows, slices.Repeat([]uint32{olap.None}, max(0, count-len(rows)))...)}
		b.identity = len(b.rows) == t.allRows()
		for id, row := range b.rows {
			if row == olap.None {
				b.rows[id] = missing
			}
			b.identity = b.identity && b.rows[id] == uint32(id)
		}
		if b.identity {
			b.rows = nil
		}
		return b, nil
	})
}

// Ordinals implements [scan.Store].
func (v *Version) Ordinals(ctx context.Context, group olap.GroupID, level olap.LevelID) ([]uint32, error) {
	table, index := v.place(level)
	t := v.tables[table]
	if !t.Processed {
		return nil, fmt.Errorf("dimension %s is %w: run pivot process --type default", t.Name, olap.ErrUnprocessed)
	}
	members, err := t.membersOfRows(v.blobs, index, v.schema.Levels[level].Count)
	if err = cmp.Or(err, ctx.Err()); err != nil || group == olap.NoGroup {
		return members, err
	}
	link := v.catalog.Groups[group].Links[v.schema.DimensionOf(level)]
	if link.Bridge != "" {
		return members, nil
	}
	keys := v.catalog.Groups[group].Keys[link.Column]
	return t.ordinals.get(boundLevel{keys, index}, func() ([]uint32, error) {
		b, err := t.binding(v.blobs, keys, v.catalog.Keys[keys].Len())
		if err != nil || b.identity {
			return members, err
		}
		ordinals := make([]uint32, len(b.rows))
		for id, row := range b.rows {
			ordinals[id] = scan.Absent
			if row != olap.None {
				ordinals[id] = members[row]
			}
		}
		return ordinals, nil
	})
}

// Bridge implements [scan.Store].
func (v *Version) Bridge(_ context.Context, group olap.GroupID, dimension olap.DimensionID) (*scan.Bridge, error) {
	g := v.catalog.Groups[group]
	t := v.tables[v.catalog.Dimensions[dimension].DimensionTable]
	ref := g.Bridges[g.Links[dimension].Bridge].Pairs
	if ref.IsZero() {
		return nil, fmt.Errorf("dimension %s is %w: run pivot process --type default", t.Name, olap.ErrUnprocessed)
	}
	return v.bridges.get(ref, func() (*scan.Bridge, error) {
		arrays, err := catalog.ReadArrays(v.blobs, ref, 2)
		if err != nil {
			return nil, err
		}
		b := &scan.Bridge{Start: arrays[0], Rows: arrays[1]}
		for i, row := range b.Rows {
			b.Rows[i] = min(row, uint32(t.Rows)) // olap.None becomes the row of Unknown
		}
		if len(b.Start) == 0 || !slices.IsSorted(b.Start) || int(b.Start[len(b.Start)-1]) != len(b.Rows) {
			return nil, blobfile.Damaged("blob %d is malformed", ref.ID)
		}
		return b, catalog.CheckIndexes(ref, b.Rows, t.allRows())
	})
}

// Decode implements [scan.Store].
func (v *Version) Decode(ctx context.Context, measure olap.MeasureID, ids []int64) (values olap.Values, err error) {
	m := &v.schema.Measures[measure]
	name := v.catalog.Groups[m.Group].Measures[measure].Keys
	keys, err := v.keys.get(name, func() (*rowset.Column, error) {
		rows, err := v.catalog.Keys[name].Read(turns.WithoutYield(ctx), v.blobs, 1)
		if err != nil {
			return nil, err
		}
		return rows[0], nil
	})
	if err != nil {
		return values, err
	}
	for _, id := range ids {
		switch {
		case id < 0 || id >= int64(keys.Len()):
			return values, blobfile.Damaged("a fact of %s has a value that the file does not list", m.Name)
		case m.Type == olap.Integer && keys.Type != olap.Text:
			values.Ints = append(values.Ints, keys.Ints[id])
		default:
			values.Texts = append(values.Texts, keys.Value(int(id)).String())
		}
	}
	return values, nil
}

// Blob implements [scan.Store].
func (v *Version) Blob(ctx context.Context, id int64, buf []byte) ([]byte, error) {
	return Segments{v.blobs}.Blob(ctx, id, buf)
}

// Segments is a file's blobs, for copying and checking tables.
type Segments struct{ Blobs blobfile.Blobs }

// Blob implements [segment.Blobs].
func (s Segments) Blob(ctx context.Context, id int64, buf []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if file, ok := s.Blobs.(*blobfile.Reader); ok {
		return file.BlobInto(id, buf)
	}
	return s.Blobs.Blob(id)
}
