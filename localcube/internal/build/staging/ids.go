package staging

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// IDMap leads from some key ids to others.
type IDMap []uint32

// At returns olap.None for an id that leads nowhere.
func (m IDMap) At(id uint32) uint32 {
	if int(id) < len(m) {
		return m[id]
	}
	return olap.None
}

// With returns the map, which it may change, with one more id.
func (m IDMap) With(id, to uint32) IDMap {
	for len(m) <= int(id) {
		m = append(m, olap.None)
	}
	m[id] = to
	return m
}

// Usage is the ids that some facts hold, by key column.
type Usage []bitset.Set

// Add adds the ids of another usage, which may be nil.
func (u Usage) Add(other Usage) {
	for i, ids := range other {
		u[i] = u[i].Union(ids)
	}
}

// ReadUsage reads the ids that some facts hold, or returns nil for no blob. The caller must not change them.
func (g *Group) ReadUsage(ctx context.Context, ref catalog.Ref) (Usage, error) {
	if u, ok := g.usages[ref]; ok || ref.IsZero() {
		return u, nil
	}
	arrays, err := catalog.ReadArrays(g.version.File, ref, len(g.Layout.Keys))
	if err != nil {
		return nil, err
	}
	u := make(Usage, len(arrays))
	for column, words := range arrays {
		d, err := g.Dictionary(ctx, column)
		if err != nil {
			return nil, err
		}
		if len(words) > (d.Len()+31)/32 {
			return nil, blobfile.Damaged("blob %d does not fit the keys of %s", ref.ID, g.Name)
		}
		u[column] = bitset.FromWords32(words)
	}
	g.usages[ref] = u
	return u, nil
}

// PutUsage stores a usage, unless the blob old holds the same.
func (g *Group) PutUsage(old catalog.Ref, u Usage) (catalog.Ref, error) {
	arrays := make([][]uint32, len(u))
	for column, ids := range u {
		arrays[column] = ids.Words32()
	}
	ref, err := g.version.File.Replace(old, catalog.EncodeArrays(arrays...))
	g.usages[ref] = u
	return ref, err
}
