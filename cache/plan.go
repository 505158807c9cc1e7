package cache

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/cache/internal/derive"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	// maxParts bounds the kept slices that one answer is pieced together from.
	maxParts = 8
	// maxNeighbours bounds the requests of a batch that each is compared with.
	maxNeighbours = 64
	// factsPerRolledRow is how many facts a file scans in the time that one row of a slice is rolled up.
	factsPerRolledRow = 32
	// fewRolledRows are rolled up in no more time than any request to a file takes.
	fewRolledRows = 10_000
)

// outcome says how a request was answered, the cheapest way first.
type outcome uint8

const (
	direct outcome = iota
	filtered
	rolledUp
	partial
	missed
	outcomes
)

type answer struct {
	slice   *olap.Slice
	origin  olap.Origin
	outcome outcome
}

// plan computes an answer, once the reading's needs have been fetched. It
// holds the entries that it uses, so eviction cannot spoil it.
type plan func(context.Context) (answer, error)

// plan makes the most of what is kept, and notes the rest as needs.
func (r *reading) plan(want olap.Request, parts int) plan {
	facts := r.facts(want.Group)
	var kept []*entry
	if parts > 0 {
		kept = r.slices.finer(r.epoch, facts, want.Grain)
		if len(r.liveness(want.Group).volatile) > 0 {
			kept = append(kept, r.statementStore().finer(r.epoch, facts, want.Grain)...)
		}
		slices.SortFunc(kept, func(a, b *entry) int { return cmp.Compare(a.slice.Rows, b.slice.Rows) })
	}
	if e, recipe := r.mostMeasures(facts, kept, want); recipe != nil {
		known := r.derived(e, recipe)
		if len(recipe.Measures) == len(want.Measures) {
			return known
		}
		rest := want
		rest.Measures = slices.DeleteFunc(slices.Clone(want.Measures), func(m olap.MeasureID) bool {
			return slices.Contains(recipe.Measures, m)
		})
		return both(known, r.plan(rest, parts-1), func(_ context.Context, a, b *olap.Slice) (*olap.Slice, error) {
			if a.Rows != b.Rows {
				return nil, fmt.Errorf("the facts changed within one version; refresh the cube: %w", olap.ErrVersionGone)
			}
			joined, _ := derive.Join(a, recipe.Measures, b, rest.Measures)
			return joined, nil
		})
	}
	for _, e := range kept {
		if recipe, rest, ok := facts.Split(e.request, want); ok && r.beatsSource(recipe, want.Group, float64(e.slice.Rows)) {
			return both(r.derived(e, recipe), r.plan(rest, parts-1), func(ctx context.Context, a, b *olap.Slice) (*olap.Slice, error) {
				return rollup.Merge(ctx, r.schema, want, a, b)
			})
		}
	}
	return r.fetched(want)
}

// mostMeasures returns the first of the entries that give the most of want.
func (r *reading) mostMeasures(facts derive.Facts, kept []*entry, want olap.Request) (from *entry, best *derive.Recipe) {
	for _, e := range kept {
		recipe := facts.Recipe(e.request, want)
		if recipe == nil || !r.beatsSource(recipe, want.Group, float64(e.slice.Rows)) {
			continue
		}
		if best == nil || len(recipe.Measures) > len(best.Measures) {
			from = e
			best = recipe
			if len(best.Measures) == len(want.Measures) {
				break
			}
		}
	}
	return from, best
}

// beatsSource reports whether applying a recipe to so many rows is likely to be faster than asking the
// source. It is not if the facts are in a file at hand, and a slice with nearly as many rows is rolled up.
func (r *reading) beatsSource(recipe *derive.Recipe, group olap.GroupID, rows float64) bool {
	if !recipe.RollsUp || rows <= fewRolledRows || r.cache.distant != nil || group == olap.NoGroup {
		return true
	}
	facts, stored := countFacts(r.Version().Partitions[group])
	return !stored || facts == 0 || rows*factsPerRolledRow <= facts
}

func (r *reading) derived(e *entry, recipe *derive.Recipe) plan {
	r.slices.get(r.epoch, e.key) // this is a use
	return func(ctx context.Context) (answer, error) {
		start := time.Now()
		slice, err := recipe.Apply(ctx, e.slice)
		a := answer{slice, olap.Origin{Where: "cache, " + verb(recipe), Cached: true, Elapsed: time.Since(start)}, filtered}
		if recipe.RollsUp {
			a.outcome = rolledUp
		}
		return a, err
	}
}

func verb(recipe *derive.Recipe) string {
	if recipe.RollsUp {
		return "rolled up"
	}
	return "filtered"
}

// both puts together a part that is kept and the rest, wherever that comes from.
func both(known, rest plan, join func(ctx context.Context, a, b *olap.Slice) (*olap.Slice, error)) plan {
	return func(ctx context.Context) (answer, error) {
		a, err := known(ctx)
		if err != nil {
			return answer{}, err
		}
		b, err := rest(ctx)
		if err != nil {
			return answer{}, err
		}
		if b.outcome >= partial {
			if b.outcome == missed {
				b.origin.Where = "cache and " + b.origin.Where
			}
			a.origin = b.origin
			a.outcome = partial
		}
		a.outcome = max(a.outcome, min(b.outcome, partial))
		a.slice, err = join(ctx, a.slice, b.slice)
		return a, err
	}
}

func (r *reading) fetched(want olap.Request) plan {
	request := want
	n := r.need(&need{key: sliceKey(want), slice: &request})
	if store := r.storeOf(want); store != r.slices {
		n.own = store
	}
	n.slice.Measures = derive.Union(n.slice.Measures, want.Measures)
	return func(ctx context.Context) (answer, error) {
		if err := n.derive(ctx); err != nil {
			return answer{}, err
		}
		a := answer{derive.Pick(n.got.slice, n.got.request.Measures, want.Measures), n.origin, missed}
		if n.shared {
			a.outcome = direct
		}
		n.origin.RowsRead = 0 // they were read once, however many requests they serve
		return a, nil
	}
}

// subsume finds the needs that can be derived from others. One is only ever
// put under a need that is still to be fetched, so there is no cycle.
func (r *reading) subsume(ctx context.Context) error {
	for i, n := range r.needs {
		if err := ctx.Err(); err != nil {
			return err
		}
		if n.slice == nil {
			continue
		}
		facts := r.facts(n.slice.Group)
		for _, other := range r.needs[max(i-maxNeighbours, 0):min(i+maxNeighbours, len(r.needs))] {
			if other == n || other.slice == nil || other.from != nil {
				continue
			}
			recipe := facts.Recipe(*other.slice, *n.slice)
			if recipe == nil || len(recipe.Measures) < len(n.slice.Measures) {
				continue
			}
			if r.beatsSource(recipe, n.slice.Group, facts.Cells(*other.slice)) {
				n.from = other
				n.recipe = recipe
				break
			}
		}
	}
	return nil
}

// derive fills in a need that was put under another.
func (n *need) derive(ctx context.Context) error {
	if n.got != nil {
		return nil
	}
	if err := n.from.derive(ctx); err != nil {
		return err
	}
	start := time.Now()
	slice, err := n.recipe.Apply(ctx, n.from.got.slice)
	if err != nil {
		return err
	}
	n.got = sliceEntry(n.key, *n.slice, slice)
	n.shared = n.from.shared
	widest := n.from
	for widest.from != nil {
		widest = widest.from
	}
	n.origin = olap.Origin{Where: widest.origin.Where + ", " + verb(n.recipe) + " from a wider request", Elapsed: time.Since(start)}
	return nil
}
