// Package load executes the steps of a plan that read rows: those of dimensions
// and bridges, and facts. It makes members of the first and fragments of the last,
// and enters them in the staged version. Package process explains the words.
//
// The facts of a step go this way, on several cores:
//
//	types.go    the columns get types that hold both the stored facts and the new ones
//	encoder.go  a batch's keys become ids
//	split.go    its bad rows are left out, and the others are ordered by base partition
//	reader.go   the batches are taken in the source's order, whichever core finishes first
//	writer.go   each base partition's rows fill segments
//	ledger.go   the fragments, and how up to date they are, go into the ledger
package load

import (
	"context"
	"errors"

	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/overlap"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
)

// ErrStaleDimension says that a fact has a key which a skipped dimension may have
// gained. The transaction must start again, and skip none.
var ErrStaleDimension = errors.New("a dimension must be read again")

// Loader reads rows into the version of one transaction. Steps of different objects may run at once.
type Loader struct {
	Version *staging.Version
	Sources *sources.Set
	Budget  *job.Budget
	Journal *report.Journal
	Rejects *report.Rejects
}

// openAddition opens the table that an add names in place of an object's own.
func (l *Loader) openAddition(ctx context.Context, a *plan.Addition) (mapping.Table, error) {
	if a.Pushed != nil {
		return l.Sources.Pushed(a.Table, a.Pushed), nil
	}
	return l.Sources.Open(ctx, a.Table)
}

// CheckDivision fails if a group's listed partitions have a row of their tables twice, or leave one out.
func (l *Loader) CheckDivision(ctx context.Context, step plan.CheckDivision) error {
	g := l.Version.Group(step.Group)
	need := job.Need{Job: "the partitions of " + g.Name, Cores: 1, Min: 2 * job.WorkerMemory, Max: l.Budget.Memory()}
	err := l.Budget.Run(ctx, need, func(memory int64) error {
		return overlap.New(g, l.Sources).Division(ctx, step.Due, step.Changed, memory-job.WorkerMemory)
	})
	if err != nil {
		return g.Wrap(err)
	}
	g.Ledger.Division = step.Division
	return nil
}
