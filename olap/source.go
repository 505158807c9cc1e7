package olap

import (
	"context"
	"iter"
	"time"
)

// Source is a database that may change over time. It is safe for concurrent use.
type Source interface {
	// Snapshot pins the current version. The caller closes the snapshot.
	Snapshot(ctx context.Context) (Snapshot, error)
	// Close releases the source, and waits for its goroutines.
	Close() error
}

// Snapshot is a database at one version. It is safe for concurrent use. A
// request that does not fit the schema fails with [ErrBadRequest], and any
// read may fail with [ErrVersionGone].
type Snapshot interface {
	Version() *Version
	// Schema returns the same pointer from one snapshot to the next for as long
	// as the stamps of the schema and of all dimensions stay the same.
	Schema() *Schema
	Freshness() Freshness
	// Read answers a whole batch, in one round trip for each 100,000 entries.
	Read(ctx context.Context, batch Batch) (Reply, error)
	// Facts yields single facts in bounded chunks, and stops at the first error.
	Facts(ctx context.Context, request FactRequest) iter.Seq2[*Slice, error]
	// Close lets go of the version. What was read from it stays valid.
	Close() error
}

// Batch is requests that are answered together.
type Batch struct {
	Slices   []Request
	Pages    []PageRequest
	Searches []Search
}

// Reply answers a [Batch], entry for entry.
type Reply struct {
	Slices  []*Slice
	Origins []Origin // one for each slice
	Pages   []*Page
	Found   []Set
}

// Origin says how a slice was come by.
type Origin struct {
	Where    string // for people: "cache, rolled up", "server: aggregation Month x Brand"
	Cached   bool   // the nearest cache answered it without asking its source
	RowsRead int64
	Elapsed  time.Duration
}

// Freshness says whether data is known to be current.
type Freshness struct {
	Offline bool      `json:"Offline"` // the data's origin could not be asked
	AsOf    time.Time `json:"AsOf"`    // when it was last known to be current
	Covers  string    `json:"Covers"`  // for a saved part of a cube, which part; otherwise ""
}
