package localcube

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/build/process"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// BuildOptions tune [Build]. The zero value works.
type BuildOptions struct {
	// Source gives the rows, in place of the definition's own source.
	Source source.Source
	// NoAggregations computes no totals ahead, in this build or a refresh of it.
	NoAggregations bool
	// LazyAggregations commits the data first, so that it can be queried while
	// the aggregations are computed.
	LazyAggregations bool
	Resources
}

// Resources bound and watch a build or a batch of processing.
type Resources struct {
	// MaxParallel is the most cores to use. Zero stands for all.
	MaxParallel int
	// Memory is the budget of the jobs that run at once, in bytes. Zero stands for 512 MiB.
	Memory int64
	// Wait is how long to wait for another writer of the file, before failing with [olap.ErrBusy].
	Wait time.Duration
	// Progress is called as the work goes on, by one goroutine at a time.
	Progress func(Progress)
}

// Progress is how far the work has come.
type Progress struct {
	Doing       string // "reading Sales"
	Rows        int64  // the facts read so far
	Done, Total int64  // in bytes of the sources of facts; Total is 0 if it is not known
	// Queryable says that the data is committed, and that lazy aggregations follow.
	Queryable bool
}

// Report says what a build or a batch of processing did.
type Report struct {
	// Read is the facts that were read: those Loaded and those Rejected.
	Read, Loaded, Rejected int64
	// Unknown counts the loaded facts that lie under an Unknown member.
	Unknown int64
	// Skipped is further rows that were passed over, as they belong to
	// partitions that are dropped, out of the window or not being processed.
	Skipped int64
	Changes []Change
	// Plan has a line for each thing that was decided, with its reason, for people to read. A dry
	// run reads no facts, so there the lines that start with "then" are a forecast, and others may be missing.
	Plan     []string
	Warnings []string
	// Differs says that the file is not what a new build would make: its
	// definition's file has been edited, or a refresh has kept what commands
	// added or dropped. Warnings say which.
	Differs bool
	Bytes   int64 // the file's size
	Elapsed time.Duration
}

// Change is what became of one object or, in a dry run, what would.
type Change struct {
	Kind   string // "dimension", "bridge", "group" or "partition"
	Object string // "Product", "Sales/Jan 2024"
	// Action is "loaded", "added to", "updated", "cleared", "dropped", "merged",
	// "aggregated" or "lost aggregations".
	Action string
	Detail string // for people: how many rows, and why
}

// Build makes a cube file. A file that is there already stays as it is until
// the new one is complete.
func Build(ctx context.Context, def *Definition, path string, o BuildOptions) (*Report, error) {
	if def == nil {
		return nil, errors.New("there is no definition to build from")
	}
	options := o.options()
	options.Definition = def
	options.Source = o.Source
	options.NoAggregations = o.NoAggregations
	options.LazyAggregations = o.LazyAggregations
	return reported(path, func() (*process.Result, error) { return process.Build(ctx, path, options) })
}

func (r Resources) options() process.Options {
	o := process.Options{MaxParallel: r.MaxParallel, Memory: r.Memory, Write: blobfile.WriteOptions{Wait: r.Wait}}
	o.ReadDefinition = ReadDefinition
	if r.Progress != nil {
		o.Progress = func(p report.Progress) { r.Progress(Progress(p)) }
	}
	return o
}

// reported does some work on a file, and completes its report.
func reported(path string, work func() (*process.Result, error)) (*Report, error) {
	start := time.Now()
	done, err := work()
	if err != nil {
		return nil, err
	}
	r := &Report{
		Read: done.Loaded + done.Rejected, Loaded: done.Loaded, Rejected: done.Rejected, Unknown: done.Unknown, Skipped: done.Skipped,
		Warnings: done.Warnings, Differs: done.Differs, Elapsed: time.Since(start),
	}
	for _, change := range done.Changes {
		r.Changes = append(r.Changes, Change(change))
	}
	r.Plan = done.Plan.Lines()
	if stat, err := os.Stat(path); err == nil {
		r.Bytes = stat.Size()
	}
	return r, nil
}
