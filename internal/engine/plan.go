package engine

import (
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/cube/keep"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/engine/bind"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// keptPlan is a plan, with all that it was made for.
type keptPlan struct {
	*bind.Plan
	setting string
	version *olap.Version
	basis   keep.Basis
	schema  atomic.Pointer[olap.Schema] // the latest that was found equal to the plan's own
}

// fits reports whether a plan holds for a snapshot. It names members by their ordinals, so they must be the same.
// The facts may differ, unless a region or a default member was computed from them. It remembers a schema that fits.
func (p *keptPlan) fits(snap olap.Snapshot, setting string) bool {
	v := snap.Version()
	sameMembers := v.Database == p.version.Database && v.Schema == p.version.Schema && slices.Equal(v.Dimensions, p.version.Dimensions)
	if setting != p.setting || v.ID != p.version.ID && (p.basis == keep.Facts || !sameMembers) {
		return false
	} else if p.schema.Load() == snap.Schema() {
		return true
	} else if !reflect.DeepEqual(p.Cube().Schema, snap.Schema()) { // a role has a copy for each version
		return false
	}
	p.schema.Store(snap.Schema())
	return true
}

// open starts a run with all that the cube and the connection define. The tree,
// if any, is what will be bound next.
func (c *call) open(name *syntax.Name, tree syntax.Node) *run {
	cube := c.findCube(name)
	own := c.created.cubes[strings.ToLower(c.snap.Schema().Cubes[cube].Name)]
	setting := c.session.settingWith(c.snap, c.created)
	var r *run
	if plan := c.findPlan(cube, setting); plan != nil {
		r = c.newRunIn(plan.Cube())
		r.binder.Foresee(tree)
		r.binder.Resume(plan)
	} else {
		r = c.newRun(cube)
		r.binder.Foresee(tree)
		r.compile(cube, own.definitions, setting)
	}
	r.Enter(r.Space())
	for _, subcube := range own.subcubes {
		r.restrict(subcube.Select, true)
	}
	return r
}

// findPlan returns the session's latest plan of a cube, or one that the cache has from another session. It is nil if neither fits.
func (c *call) findPlan(cube int, setting string) *bind.Plan {
	latest, _ := c.session.plans.Load(cube)
	if kept, ok := latest.(*keptPlan); ok && kept.fits(c.snap, setting) {
		return kept.Plan
	}
	if store := keep.Of(c.watcher.Context(), c.snap).Plans; store != nil {
		if kept, ok := store.Get(planKey(cube, setting)).(*keptPlan); ok && kept.fits(c.snap, setting) {
			return kept.Plan
		}
	}
	return nil
}

func planKey(cube int, setting string) string { return "plan " + strconv.Itoa(cube) + " " + setting }

// compile makes the plan of a new run, keeps it if it can serve other statements, and starts again from it.
func (r *run) compile(cube int, definitions []syntax.Definition, setting string) {
	c := r.call
	for _, def := range definitions {
		r.binder.Foresee(def)
	}
	runs := len(c.runs)
	plan, shared := r.binder.Plan(func() {
		r.binder.Load(r.calculations)
		r.barDefaults()
		r.binder.Define(definitions, eval.SessionScope)
	})
	volatile := r.ReadClock || r.CalledOut || len(c.runs) > runs || r.readFacts() && survey.IsVolatile(c.snap.Version())
	if shared && !volatile {
		kept := &keptPlan{Plan: plan, setting: setting, version: c.snap.Version(), basis: keep.Members}
		kept.schema.Store(c.snap.Schema())
		if r.readFacts() {
			kept.basis = keep.Facts
		}
		c.session.plans.Store(cube, kept)
		// What a connection has created is of no use to another, and may be large.
		if store := keep.Of(c.watcher.Context(), c.snap).Plans; store != nil && c.created.isEmpty() {
			store.Put(planKey(cube, setting), kept, kept.Bytes(), kept.basis)
		}
	}
	r.start(r.Again())
	r.binder.Resume(plan)
}
