package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/engine/bind"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/fetch"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// models is the cubes of one schema, each prepared when it is first used.
type models struct {
	schema *olap.Schema
	cubes  []func() (*space.Cube, []*calcs.Calculation)
}

func (s *Session) modelsOf(schema *olap.Schema) *models {
	if m := s.models.Load(); m != nil && m.schema == schema {
		return m
	}
	m := &models{schema: schema}
	for i := range schema.Cubes {
		m.cubes = append(m.cubes, sync.OnceValues(func() (*space.Cube, []*calcs.Calculation) {
			return space.NewCube(schema, &schema.Cubes[i]), calcs.List(schema, &schema.Cubes[i])
		}))
	}
	s.models.Store(m)
	return m
}

// call is one use of a session, over one snapshot.
type call struct {
	watcher  *fault.Watcher
	unwatch  func() bool
	snap     olap.Snapshot
	session  *Session
	created  *creations
	settings eval.Settings

	runs    []*run
	lookups map[int]*run // by cube
	looking int          // the lookups in progress
}

func (s *Session) begin(ctx context.Context, snap olap.Snapshot, params map[string]olap.Value) *call {
	o := s.options
	now := s.options.Now
	if now.IsZero() {
		now = time.Now()
	}
	_, offset := now.Zone()
	watcher, unwatch := fault.Watch(ctx)
	if s.watchful {
		watcher.Alert()
	}
	return &call{watcher: watcher, unwatch: unwatch, snap: snap, session: s, created: s.created.Load(), settings: eval.Settings{
		User: o.User, CustomData: o.CustomData, Language: o.Language, Params: params, Lacks: lacksOf(snap),
		Now:       now.UTC().Add(time.Duration(offset) * time.Second).Truncate(time.Second), // dates have no zone
		MaxTuples: o.Limits.Tuples, MaxRecursion: o.Limits.Recursion, MaxMemory: o.Limits.Memory,
		Exhaustive: s.exhaustive, Eager: s.eager,
	}}
}

// end must be called when the call is over.
func (c *call) end() {
	c.unwatch()
	for _, r := range c.runs {
		r.Close()
	}
}

// run is the evaluation of a statement in one cube.
type run struct {
	*eval.Eval
	call         *call
	binder       *bind.Binder
	calculations []*calcs.Calculation // the cube's own, unless it starts from a plan
	restrictions []restriction        // of the subcubes and subselects in force
}

// findCube returns the index of a cube. CURRENTCUBE, or no name, serves where there is only one.
func (c *call) findCube(name *syntax.Name) int {
	cubes := c.snap.Schema().Cubes
	text := name.Last().Text
	var names []string
	for i, cube := range cubes {
		if strings.EqualFold(cube.Name, text) {
			return i
		}
		names = append(names, cube.Name)
	}
	if len(cubes) == 1 && (text == "" || strings.EqualFold(text, "CURRENTCUBE")) {
		return 0
	}
	err := &olap.Error{Kind: olap.ErrUnknownName, Span: name.Span, Message: "there is no cube " + syntax.Quote(text)}
	if nearest := suggest.Nearest(text, slices.Values(names)); nearest != "" {
		err.Suggestion = syntax.Quote(nearest)
	} else if len(names) > 0 {
		err.Message += fmt.Sprintf("; the cubes are [%s]", strings.Join(names, "], ["))
	}
	fault.Throw(err)
	return 0
}

// newRun starts a run with nothing defined.
func (c *call) newRun(cube int) *run {
	shown, calculations := c.session.modelsOf(c.snap.Schema()).cubes[cube]()
	r := c.newRunIn(shown)
	r.calculations = calculations
	return r
}

func (c *call) newRunIn(cube *space.Cube) *run {
	r := &run{call: c}
	r.start(eval.New(c.watcher, c.snap, cube, c.settings))
	c.runs = append(c.runs, r)
	return r
}

func (r *run) start(e *eval.Eval) {
	r.Eval = e
	r.binder = bind.New(e, bind.Options{
		IgnoreMissing: r.call.session.options.IgnoreMissingMembers, Functions: r.call.created.functions, Lookup: r.lookup,
	})
}

// readFacts reports whether the run has read any so far.
func (r *run) readFacts() bool {
	return slices.ContainsFunc(r.Store.Log, func(f fetch.Fetched) bool { return f.Request.Group != olap.NoGroup })
}

// settle computes a set in full.
func (r *run) settle(set *eval.Node) (s space.Set) {
	r.Settle(func() { s = set.Expr.(eval.SetExpr)(r.Eval) })
	return s
}

// lookup computes an expression at the default members of a cube.
func (r *run) lookup(cube, text string) (v scalar.Value) {
	const deepest = 256 // each has a run of its own
	c := r.call
	if c.looking == deepest {
		fault.Limit("calls of LookupCube run one another more than %d deep; look for one that names itself", deepest)
	}
	c.looking++
	defer func() { c.looking-- }()
	name := calcs.Named(strings.TrimSuffix(strings.TrimPrefix(cube, "["), "]"))
	i := c.findCube(name)
	// A run that is at work is taken out, so that a lookup inside it starts another.
	other := c.lookups[i]
	delete(c.lookups, i)
	if other == nil {
		other = c.open(name, nil)
		other.LeaveSubset()
	}
	other.Inherit(r.Eval)
	other.Nest(func() {
		value := other.binder.Compile(text, eval.Scalar).Expr.(eval.ScalarExpr)
		other.Settle(func() { v = value(other.Eval) })
	})
	if c.lookups == nil {
		c.lookups = map[int]*run{}
	}
	c.lookups[i] = other
	return v
}

// result returns an empty result with the warnings and the costs so far.
func (c *call) result() *olap.Cellset {
	result := &olap.Cellset{Volatile: survey.IsVolatile(c.snap.Version())}
	for i, r := range c.runs {
		if i == 0 {
			result.Cube = r.Cube.Name
		}
		result.Warnings = append(result.Warnings, r.Warnings...)
		result.Volatile = result.Volatile || r.ReadClock || r.CalledOut
		for _, fetched := range r.Store.Log {
			result.Stats.SliceRequests++
			if fetched.Origin.Cached {
				result.Stats.CacheHits++
			}
		}
	}
	return result
}
