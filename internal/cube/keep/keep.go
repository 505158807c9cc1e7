// Package keep lets what lies above a cache keep things in it, until what they were made
// of changes. They count towards the cache's size, and go when it is cleared.
package keep

import (
	"context"

	"github.com/pivotkit/pivotkit/olap"
)

// Basis is what an item was made of.
type Basis uint8

// The bases.
const (
	Facts   Basis = iota // it holds for one version of the data
	Members              // it holds until a definition or a dimension changes
)

// Store holds items that never change, and are right for the snapshot that gave it. It is safe for concurrent use.
type Store interface {
	// Get returns the item that has a key, or nil.
	Get(key string) any
	// Put keeps an item, unless there is no room or the version is no longer the current one.
	Put(key string, item any, bytes int64, basis Basis)
}

// Stores is those of a snapshot. Either may be nil.
type Stores struct {
	Plans   Store // for what is compiled
	Results Store // for values. Each item that it finds counts as a hit.
}

// Keeper is a snapshot that has stores, or lies around one that may.
type Keeper interface {
	Stores(context.Context) Stores
}

// Of returns the stores of a snapshot.
func Of(ctx context.Context, snapshot olap.Snapshot) Stores {
	if keeper, ok := snapshot.(Keeper); ok {
		return keeper.Stores(ctx)
	}
	return Stores{}
}
