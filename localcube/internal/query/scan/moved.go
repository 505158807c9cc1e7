package scan

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

// These have moved to package segment.
type (
	Table     = segment.Table
	Segment   = segment.Segment
	Rows      = segment.Rows
	Values    = segment.Values
	Put       = segment.Put
	Cache     = segment.Cache
	LevelName = segment.LevelName
)

// SegmentRows has moved to package segment.
const SegmentRows = segment.MaxRows

// These have moved to package segment.
var (
	Seal       = segment.Seal
	Unseal     = segment.Unseal
	Verify     = segment.Verify
	ParseTable = segment.ParseTable
	NewCache   = segment.NewCache
	NameOf     = segment.NameOf
)

// Spoiled is now Stale.
func (db *DB) Spoiled(ctx context.Context, group olap.GroupID, aggregation *segment.Table) (bool, error) {
	return db.Stale(ctx, group, aggregation)
}
