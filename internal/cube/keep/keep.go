// Package keep lets what lies above a cache keep things in it that hold for one
// version of the data. They count towards the cache's size, and go when it is cleared.
package keep

import (
	"context"

	"github.com/pivotkit/pivotkit/olap"
)

// Store holds items that never change, for the version of the snapshot that gave it. It is safe for concurrent use.
type Store interface {
	// Get returns the item that has a key, or nil.
	Get(key string) any
	// Put keeps an item, unless there is no room or the version is no longer the current one.
	Put(key string, item any, bytes int64)
}

// Stores is those of a snapshot. Either may be nil.
type Stores struct {
	Plans   Store // for what is made of definitions and members
	Results Store // for what is made of facts. Each item that it finds counts as a hit.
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
