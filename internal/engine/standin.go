package engine

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/keep"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Lacks says what a saved copy lacks of the cube that it was saved from.
type Lacks = eval.Lacks

// StandIn returns a snapshot of a saved copy on which statements answer as the
// whole cube would, and fail with [olap.ErrMissing] where they cannot.
func StandIn(saved olap.Snapshot, lacks Lacks) olap.Snapshot { return standIn{saved, lacks} }

type standIn struct {
	olap.Snapshot
	lacks Lacks
}

// Stores implements [keep.Keeper].
func (s standIn) Stores(ctx context.Context) keep.Stores { return keep.Of(ctx, s.Snapshot) }

func lacksOf(snap olap.Snapshot) Lacks {
	s, _ := snap.(standIn)
	return s.lacks
}

// asItIs returns a copy for its metadata, which tells what can be asked of it.
func asItIs(snap olap.Snapshot) olap.Snapshot {
	if s, ok := snap.(standIn); ok {
		return s.Snapshot
	}
	return snap
}

// barDefaults puts a member that fails in the place of each default member that is not the whole cube's.
func (r *run) barDefaults() {
	for _, h := range r.Cube.Hierarchies {
		if !slices.Contains(r.Lacks.Defaults, h.UniqueName) {
			continue
		}
		parsed, err := mdxparse.ParseExpr(h.UniqueName + ".[(default)]")
		if err != nil {
			fault.Abort(err)
		}
		name := parsed.(*syntax.Name)
		formula := calcs.Unavailable(eval.NoDefault(h))
		r.binder.Define([]syntax.Definition{&syntax.MemberDef{Name: name, Hidden: true, Formula: formula}}, eval.SessionScope)
		r.SetDefault(r.binder.Resolve(name).Member)
	}
}

// Untold says why a stand-in with [Lacks].Untold answers no cell.
const Untold = "the saved copy may lack facts, and does not say which of its totals are whole; " +
	"if an earlier release saved it, run pivot refresh"

// requireCells fails a statement if a stand-in cannot tell which of its cells are whole.
func (r *run) requireCells() {
	if r.Lacks.Untold {
		fault.Missing("%s", Untold)
	}
}

// requireFacts fails a drill-through whose rows or columns a stand-in may lack.
func (r *run) requireFacts() {
	if r.Lacks.Detail || r.Lacks.Measures {
		fault.Missing("the saved copy has only some columns of the facts")
	}
	for _, m := range r.CurrentTuple() {
		if slices.Contains(r.Lacks.Defaults, m.Hierarchy.UniqueName) && m == r.Default(m.Hierarchy) {
			fault.Missing("%s", eval.NoDefault(m.Hierarchy))
		}
	}
}
