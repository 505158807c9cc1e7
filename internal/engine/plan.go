package engine

import (
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/keep"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/engine/bind"
	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

// keptPlan is a plan, with all that it was made for.
type keptPlan struct {
	*bind.Plan
	version, setting string
}

// open starts a run with all that the cube and the connection define. The tree,
// if any, is what will be bound next.
func (c *call) open(name *syntax.Name, tree syntax.Node) *run {
	cube := c.findCube(name)
	own := c.created.cubes[strings.ToLower(c.snap.Schema().Cubes[cube].Name)]
	want := keptPlan{version: c.snap.Version().ID, setting: c.session.settingWith(c.snap, c.created)}
	var r *run
	if plan := c.findPlan(cube, want); plan != nil {
		r = c.newRunIn(plan.Cube())
		r.binder.Foresee(tree)
		r.binder.Resume(plan)
	} else {
		r = c.newRun(cube)
		r.binder.Foresee(tree)
		r.compile(cube, own.definitions, want)
	}
	r.Enter(r.Space())
	for _, subcube := range own.subcubes {
		r.restrict(subcube.Select, true)
	}
	return r
}

// findPlan returns the session's latest plan of a cube, or one that the cache has from another session. It is nil if neither fits.
func (c *call) findPlan(cube int, want keptPlan) *bind.Plan {
	fits := func(item any) bool {
		kept, ok := item.(keptPlan)
		want.Plan = kept.Plan
		return ok && kept == want && kept.Cube().Schema == c.snap.Schema()
	}
	if latest, _ := c.session.plans.Load(cube); fits(latest) {
		return want.Plan
	}
	if store := keep.Of(c.watcher.Context(), c.snap).Plans; store != nil && fits(store.Get(planKey(cube, want))) {
		return want.Plan
	}
	return nil
}

func planKey(cube int, p keptPlan) string { return "plan " + strconv.Itoa(cube) + " " + p.setting }

// compile makes the plan of a new run, keeps it if it can serve other statements, and starts again from it.
func (r *run) compile(cube int, definitions []syntax.Definition, kept keptPlan) {
	c := r.call
	for _, def := range definitions {
		r.binder.Foresee(def)
	}
	runs := len(c.runs)
	var shared bool
	kept.Plan, shared = r.binder.Plan(func() {
		r.binder.Load(r.calculations)
		r.barDefaults()
		r.binder.Define(definitions, eval.SessionScope)
	})
	volatile := r.ReadClock || r.CalledOut || len(c.runs) > runs || r.readFacts() && survey.IsVolatile(c.snap.Version())
	if shared && !volatile {
		c.session.plans.Store(cube, kept)
		// What a connection has created is of no use to another, and may be large.
		if store := keep.Of(c.watcher.Context(), c.snap).Plans; store != nil && c.created.isEmpty() {
			store.Put(planKey(cube, kept), kept, kept.Bytes())
		}
	}
	r.start(r.Again())
	r.binder.Resume(kept.Plan)
}
