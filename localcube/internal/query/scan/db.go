package scan

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// DB is one version of a database. Its fields never change once it is in use,
// and it is safe for concurrent use.
type DB struct {
	Schema  *olap.Schema
	Groups  []Group // by olap.GroupID
	Store   Store
	Cache   *segment.Cache // may be shared by the versions of a file; nil keeps nothing
	Workers int            // 0 for all cores
	MaxRows int            // the most rows of a slice; 0 for 50 million

	groupings sync.Map // what GroupIDs has returned
	crossings sync.Map // by *Bridge, the latest *crossing whose classes were found
}

// Group says where a measure group's facts are. The columns of its tables are
// numbered from 0: first the keys, then the values, as in [segment.Rows].
type Group struct {
	// Keys gives each linked dimension's key column. Dimensions may share one.
	// A many-to-many dimension has the column that its [Bridge] starts from.
	Keys   map[olap.DimensionID]int
	Inputs map[olap.MeasureID]segment.Input
	// Coded has the distinct counts whose column holds ids. These mean the same
	// in all partitions, and [Store.Decode] turns them into values.
	Coded      map[olap.MeasureID]bool
	Partitions []Partition
}

// NewGroup returns a group with no columns yet.
func NewGroup() Group {
	return Group{Keys: map[olap.DimensionID]int{}, Inputs: map[olap.MeasureID]segment.Input{}, Coded: map[olap.MeasureID]bool{}}
}

// Partition is a part of a group's facts.
type Partition struct {
	Name         string
	Facts        *segment.Table // nil where Remote has them
	Aggregations []*segment.Table
	Remote       Remote
}

// Remote reads a partition whose facts stay in their source. It is asked only
// what no aggregation answers.
type Remote interface {
	// Touches reports whether the filter may admit any of the partition's facts.
	Touches(filter olap.Filter) bool
	Slices(ctx context.Context, requests []olap.Request) ([]*olap.Slice, []olap.Origin, error)
	Facts(ctx context.Context, request olap.FactRequest) iter.Seq2[*olap.Slice, error]
}

// Absent is the ordinal, at every level, of a key id that no row has any
// longer. A fact that holds such an id lies under no member of the dimension.
const Absent = olap.None - 1

// Store reads what a [DB] refers to. It is called from many goroutines. It
// keeps what Ordinals and Bridge return, since every request asks again.
type Store interface {
	segment.Blobs
	// Ordinals gives, for each id that the group's key column may hold, its
	// member of the level, or olap.None, or [Absent]. For olap.NoGroup and for a
	// many-to-many link, the ids are those of the dimension's own rows. All
	// levels of a dimension give arrays of one length.
	Ordinals(ctx context.Context, group olap.GroupID, level olap.LevelID) ([]uint32, error)
	// Bridge returns a many-to-many link.
	Bridge(ctx context.Context, group olap.GroupID, dimension olap.DimensionID) (*Bridge, error)
	// Decode returns the Ints or Texts that the ids of a coded measure stand for.
	Decode(ctx context.Context, measure olap.MeasureID, ids []int64) (olap.Values, error)
}

// Bridge says that a fact whose key column holds k lies under the dimension's
// rows Rows[Start[k]:Start[k+1]], which may repeat. Ids past Start have none.
type Bridge struct {
	Start []uint32
	Rows  []uint32
}

func damaged(what string) error { return fmt.Errorf("%w: %s", olap.ErrDamaged, what) }

// convert returns what f makes of each item.
func convert[T, U any](from []T, f func(T) U) []U {
	to := make([]U, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}

// appendNew appends the items that a list does not have.
func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
