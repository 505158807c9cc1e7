// Package process builds cube files, and brings them up to date.
//
// Commands become demands: dimensions to read, and partitions to make whole.
// A batch meets them in the order of their dependencies (dimensions, facts,
// members, aggregations) on a private copy of the catalog, and commits that.
// All that a catalog says is derived from the dimensions' rows, the keys and the
// ledger's pieces, so any order of commands leads to the same answers.
package process

import (
	"time"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// Type says what to do with an object.
type Type string

// The types of processing. Package localcube describes them.
const (
	Default   Type = "default"
	Full      Type = "full"
	Data      Type = "data"
	Indexes   Type = "indexes"
	Add       Type = "add"
	Update    Type = "update"
	Clear     Type = "clear"
	Structure Type = "structure"
	Drop      Type = "drop"
	Merge     Type = "merge"
)

// Command is one step of a batch.
type Command struct {
	Type   Type
	Object string
	Into   string
	Table  definition.Table
	Rows   *source.Table
	Label  string
}

// Options tune a batch. Package localcube describes them.
type Options struct {
	Definition        *definition.Definition
	Location          string
	Source            source.Source
	DryRun            bool
	Affected          bool
	Separately        bool
	NoAggregations    bool
	LazyAggregations  bool
	DimensionInterval time.Duration
	MaxParallel       int
	Memory            int64
	Progress          func(Progress)
	Write             blobfile.WriteOptions
	// ReadDefinition reads the file of a definition, to tell whether it has been edited.
	ReadDefinition func(path string) (*definition.Definition, error)

	everything bool // all is read anew, so that the stored ledger need not be sound
}

// Progress is how far the work has come.
type Progress struct {
	Doing       string
	Rows        int64
	Done, Total int64
	Queryable   bool
}

// Report says what a batch did.
type Report struct {
	Counts
	Changes  []Change
	Warnings []string
	Differs  bool
	Version  string
}

// Counts says what became of the facts that were read.
type Counts struct{ Loaded, Rejected, Unknown, Skipped int64 }

func (c *Counts) add(more Counts) {
	c.Loaded += more.Loaded
	c.Rejected += more.Rejected
	c.Unknown += more.Unknown
	c.Skipped += more.Skipped
}

// Change is what became of one object.
type Change struct{ Kind, Object, Action, Detail string }
