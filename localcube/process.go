package localcube

import (
	"context"
	"time"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/process"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// ProcessType says what to do with an object. docs/reference/process.md has a table.
type ProcessType string

// The types of processing.
const (
	ProcessDefault   ProcessType = "default"   // the least that makes the object whole
	ProcessFull      ProcessType = "full"      // read it all again; a dimension clears what depends on it
	ProcessData      ProcessType = "data"      // the same, without aggregations
	ProcessIndexes   ProcessType = "indexes"   // compute the aggregations again
	ProcessAdd       ProcessType = "add"       // add facts or members
	ProcessUpdate    ProcessType = "update"    // read a dimension again, and keep the facts
	ProcessClear     ProcessType = "clear"     // empty it
	ProcessStructure ProcessType = "structure" // dimensions, and no facts
	ProcessDrop      ProcessType = "drop"      // remove a partition, and pass over its rows from then on
	ProcessMerge     ProcessType = "merge"     // move a partition's facts into another
)

// Command is one step of a batch.
type Command struct {
	Type ProcessType
	// Object is a dimension, a cube, a measure group or a partition as
	// "Group/Partition"; "" is the database. Where a name is shared, put
	// "dimension:", "cube:" or "group:" before it.
	Object string
	// Into is the partition that [ProcessMerge] fills.
	Into string
	// Table and Rows say what [ProcessAdd] adds. Of Table, Source, From, SQL,
	// Where and Read replace those of the object's own table. Rows are pushed
	// from Go. With neither, what is new in the object's source is added.
	Table definition.Table
	Rows  *source.Table
	// Label names the facts of Table or Rows. Without one, an add is refused if it
	// seems to repeat rows that the cube has. With one, only if that label was used before.
	Label string
}

// ProcessOptions tune [Process] and [Refresh]. The zero value works.
type ProcessOptions struct {
	// Definition replaces the one that the file keeps.
	Definition *Definition
	// Location replaces the definition's source. The file keeps no password,
	// so this is the place for one.
	Location string
	// Source gives the rows, in place of the definition's own source.
	Source source.Source
	// DryRun reports what would change, and changes nothing.
	DryRun bool
	// Affected makes whole again whatever the commands clear or spoil.
	Affected bool
	// Separately commits each command on its own, in place of all or nothing.
	Separately bool
	// LazyAggregations commits the data first, so that it can be queried while
	// the aggregations are computed.
	LazyAggregations bool
	// DimensionInterval makes a refresh skip the dimensions that were read less
	// than this long ago, unless a fact has a key that they lack.
	DimensionInterval time.Duration
	Resources
}

// Process runs a batch of commands on a cube file, while readers carry on.
func Process(ctx context.Context, path string, commands []Command, o ProcessOptions) (*Report, error) {
	batch := make([]plan.Command, len(commands))
	for i, c := range commands {
		batch[i] = plan.Command{Type: plan.Type(c.Type), Object: c.Object, Into: c.Into, Table: c.Table, Rows: c.Rows, Label: c.Label}
	}
	return reported(path, func() (*process.Result, error) { return process.Run(ctx, path, batch, o.options()) })
}

// Refresh brings a cube file up to date with its sources, reading only what has changed.
func Refresh(ctx context.Context, path string, o ProcessOptions) (*Report, error) {
	return reported(path, func() (*process.Result, error) { return process.Refresh(ctx, path, o.options()) })
}

func (o ProcessOptions) options() process.Options {
	options := o.Resources.options()
	options.Definition = o.Definition
	options.Location = o.Location
	options.Source = o.Source
	options.DryRun = o.DryRun
	options.Affected = o.Affected
	options.Separately = o.Separately
	options.LazyAggregations = o.LazyAggregations
	options.DimensionInterval = o.DimensionInterval
	return options
}
