// Package engine evaluates MDX over a snapshot. It runs statements and shapes
// their results; docs/internals/architecture.md says what the packages below it do.
package engine

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Limits bounds what one statement may use. A zero field takes its default.
type Limits struct {
	Tuples    int   // in one set that has to be written out
	Cells     int   // in a result
	Recursion int   // formulas or texts of MDX inside one another, and rounds of fetching
	Memory    int64 // bytes of slices, sets and results
}

// Options configures a [Session]. The zero value works.
type Options struct {
	IgnoreMissingMembers bool
	User, CustomData     string
	Language             int // a Windows locale id, or 0
	Limits               Limits
	Now                  time.Time // what the clock functions tell; zero for the time of each statement
}

func (l Limits) filled() Limits {
	return Limits{
		Tuples: cmp.Or(l.Tuples, 10_000_000), Cells: cmp.Or(l.Cells, 10_000_000),
		Recursion: cmp.Or(l.Recursion, 20_000), Memory: cmp.Or(l.Memory, 1<<30),
	}
}

// Session holds what a connection has created. It is safe for concurrent use.
type Session struct {
	options      Options
	fixedSetting string // see [Session.Setting]
	exhaustive   bool   // see eval.Settings
	eager        bool   // likewise
	watchful     bool   // every check for cancellation looks at the context, which lets a benchmark time them

	changing sync.Mutex // held by a statement that replaces created
	created  atomic.Pointer[creations]
	models   atomic.Pointer[models]
	plans    sync.Map // the latest [keptPlan] of each cube, by its index
}

// NewSession returns a session with nothing created.
func NewSession(options Options) *Session {
	options.Limits = options.Limits.filled()
	s := &Session{options: options, fixedSetting: options.setting()}
	s.created.Store(&creations{})
	return s
}

// Parse reads a statement, and stops soon after ctx ends.
func Parse(ctx context.Context, limits mdxparse.Limits, text string) (statement syntax.Statement, err error) {
	defer fault.Recover(&err)
	return limits.ParseContext(ctx, text)
}

// Input is what a statement runs on.
type Input struct {
	Snapshot olap.Snapshot
	Params   map[string]olap.Value
	// Admit, if set, is for a server that bounds what sessions keep. A CREATE or a DROP tells
	// it how many more members the session's sets would list, and changes nothing if it fails.
	Admit func(moreMembers int) error
}

// ExecuteSelect runs a SELECT. Of this and the other Execute methods, the caller
// fills in the result's Version, Freshness, Stats.Elapsed and Stats.RoundTrips.
func (s *Session) ExecuteSelect(ctx context.Context, in Input, tree *syntax.Select) (*olap.Cellset, error) {
	return s.execute(ctx, in, func(c *call) *olap.Cellset { return c.query(tree).cellset() })
}

// ExecuteDrillThrough runs a DRILLTHROUGH.
func (s *Session) ExecuteDrillThrough(ctx context.Context, in Input, tree *syntax.DrillThrough) (*olap.Cellset, error) {
	return s.execute(ctx, in, func(c *call) *olap.Cellset { return c.query(tree.Select).drillThrough(tree) })
}

// ExecuteExplain runs an EXPLAIN.
func (s *Session) ExecuteExplain(ctx context.Context, in Input, tree *syntax.Explain) (*olap.Cellset, error) {
	return s.execute(ctx, in, func(c *call) *olap.Cellset { return c.explain(tree) })
}

func (s *Session) execute(ctx context.Context, in Input, work func(*call) *olap.Cellset) (result *olap.Cellset, err error) {
	defer fault.Recover(&err)
	c := s.begin(ctx, in.Snapshot, in.Params)
	defer c.end()
	return work(c), nil
}

// Why explains one cell of a SELECT.
func (s *Session) Why(
	ctx context.Context, snap olap.Snapshot, statement syntax.Statement, params map[string]olap.Value, cell int,
) (d *olap.Derivation, err error) {
	defer fault.Recover(&err)
	c := s.begin(ctx, snap, params)
	defer c.end()
	q := c.query(selectOf(statement))
	q.enterCell(cell)
	q.Settle(func() { d = q.Derive() })
	return d, nil
}

// DrillThrough returns the facts behind one cell of a SELECT.
func (s *Session) DrillThrough(
	ctx context.Context, snap olap.Snapshot, statement syntax.Statement, params map[string]olap.Value, cell, maxRows int,
) (result *olap.Cellset, err error) {
	defer fault.Recover(&err)
	c := s.begin(ctx, snap, params)
	defer c.end()
	q := c.query(selectOf(statement))
	q.enterCell(cell)
	return q.facts(&syntax.DrillThrough{MaxRows: maxRows}), nil
}

func selectOf(statement syntax.Statement) *syntax.Select {
	query, ok := statement.(*syntax.Select)
	if !ok {
		fault.At(statement.Pos(), olap.ErrBadRequest, "only a SELECT has cells")
	}
	return query
}

// Choose computes a set of stored members. It returns the filter that admits the
// facts under them, and the sets that it is the crossjoin of.
func (s *Session) Choose(
	ctx context.Context, snap olap.Snapshot, cube string, x syntax.Expr,
) (filter olap.Filter, factors []calcs.Tuples, err error) {
	defer fault.Recover(&err)
	c := s.begin(ctx, snap, nil)
	defer c.end()
	r := c.open(calcs.Named(cube), nil)
	set := r.settle(r.binder.Axis(x))
	if m := set.Find(r, func(m space.Member) bool { return m.IsCalculated() || m.Hierarchy.IsMeasures() }); !m.IsNull() {
		fault.At(x.Pos(), olap.ErrType, "%s does not pick facts; use stored members of dimensions", r.Reader.UniqueName(m))
	}
	for _, factor := range set.Factors() {
		factors = append(factors, r.binder.TuplesOf(factor))
	}
	return set.Filter(r), factors, nil
}

// Stateful reports whether the session has created or registered anything.
func (s *Session) Stateful() bool { return !s.created.Load().isEmpty() }
