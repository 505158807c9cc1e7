package aggregate

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
)

const (
	defaultShare  = 0.08 // of the facts' size
	defaultPasses = 16   // over the facts, which is what computing a design costs
	maxChosen     = 64
	overheadRows  = 30_000 // what a query costs apart from its scan
	leastBenefit  = 0.005  // for which an aggregation is worth having
	startingViews = 6      // that are widened in each round
	maxCandidates = 600
)

// designer adds, one at a time, the aggregation that buys the most for its
// price. People feel ratios of time, so a query's cost is the logarithm of the
// rows it reads: the design lowers the geometric mean.
//
// Say that half of the queries on 10 million facts are by month and brand. An aggregation of
// 18,000 rows lowers their cost from ln(10,030,000) to ln(48,000), counting overheadRows, so its
// benefit is 0.5 * 5.3. Its price is its bytes, and a charge for the pass over the facts that computes
// it. Each round takes the candidates with the best ratios, and tries adding levels to each: by
// month, brand and region it would be larger, but would serve more queries.
type designer struct {
	*lattice
	workload   []queryGroup
	candidates []candidate
	chosen     []view

	target       float64
	budget       float64
	spent        float64
	passes       int     // that are left
	passPrice    float64 // in bytes
	leastBenefit float64
}

// queryGroup is the queries that need one view.
type queryGroup struct {
	view   view
	weight float64 // the weights of all queries add up to 1
	cost   float64
}

type candidate struct {
	view        view
	cost, bytes float64
	benefit     float64 // when it was last worked out; it can only have fallen
	ratio       float64 // benefit for its price
}

// costOf charges the partition its share of a query's overhead.
func (d *designer) costOf(rows float64) float64 {
	return math.Log(rows + overheadRows/float64(len(d.db.Groups[d.group].Partitions)))
}

func newDesigner(l *lattice, queries []Query, o Options) *designer {
	size := float64(l.facts.Bytes())
	d := &designer{lattice: l, target: cmp.Or(o.Gain, 1), budget: float64(o.Bytes), passes: maxChosen, leastBenefit: leastBenefit / 100}
	switch {
	case o.Bytes == 0 && o.Gain > 0:
		d.budget = size
	case o.Bytes == 0:
		d.budget = defaultShare * size
	}
	if o.Bytes == 0 && o.Gain == 0 && len(o.Queries) == 0 {
		d.passes = defaultPasses
		d.leastBenefit = leastBenefit
	}
	d.passPrice = min(d.budget, size) / float64(d.passes)
	d.gather(queries)
	for _, w := range d.workload[:min(len(d.workload), maxCandidates)] {
		d.candidates = append(d.candidates, d.candidate(w.view))
	}
	return d
}

// gather merges queries that need the same view, and puts the heaviest first.
func (d *designer) gather(queries []Query) {
	var total float64
	for _, q := range queries {
		total += q.Weight
	}
	places := map[view]int{}
	for _, q := range queries {
		v, ok := d.viewOf(q)
		if !ok || q.Weight <= 0 {
			continue
		}
		if _, seen := places[v]; !seen {
			places[v] = len(d.workload)
			d.workload = append(d.workload, queryGroup{view: v, cost: d.costOf(d.rows)})
		}
		d.workload[places[v]].weight += q.Weight / total
	}
	slices.SortStableFunc(d.workload, func(a, b queryGroup) int { return cmp.Compare(b.weight, a.weight) })
}

func (d *designer) candidate(v view) candidate {
	rows, bytes := d.size(v)
	c := candidate{view: v, cost: d.costOf(rows), bytes: bytes}
	d.score(&c)
	return c
}

func (d *designer) score(c *candidate) {
	c.benefit = 0
	c.ratio = 0
	if d.spent+c.bytes > d.budget {
		return
	}
	for i := range d.workload {
		if w := &d.workload[i]; c.view.contains(&w.view) && c.cost < w.cost {
			c.benefit += w.weight * (w.cost - c.cost)
		}
	}
	if passes := d.passesFor(c.view); passes <= d.passes && c.benefit >= d.leastBenefit {
		c.ratio = c.benefit / (c.bytes + d.passPrice*max(float64(passes), 0.1))
	}
}

// passesFor returns how many more passes over the facts a view costs: none if
// it follows from a chosen one, and fewer than none if several follow from it.
func (d *designer) passesFor(v view) int {
	if followsFrom(d.chosen, &v) {
		return 0
	}
	passes := 1
	for i := range d.chosen {
		if c := &d.chosen[i]; v.contains(c) && !followsFrom(d.chosen[:i], c) && !followsFrom(d.chosen[i+1:], c) {
			passes--
		}
	}
	return passes
}

// followsFrom reports whether a view can be computed from one of some others.
func followsFrom(others []view, v *view) bool {
	for i := range others {
		if others[i].contains(v) {
			return true
		}
	}
	return false
}

func (d *designer) choose(ctx context.Context) error {
	for len(d.chosen) < maxChosen && d.gain() < d.target {
		for i := range d.candidates {
			d.score(&d.candidates[i])
		}
		d.candidates = slices.DeleteFunc(d.candidates, func(c candidate) bool { return c.benefit == 0 })
		slices.SortStableFunc(d.candidates, func(a, b candidate) int { return cmp.Compare(b.ratio, a.ratio) })
		widened := make([]candidate, min(len(d.candidates), startingViews))
		err := scan.ForEach(ctx, len(widened), d.db.Cores(), func(_ context.Context, i int) error {
			widened[i] = d.widen(d.candidates[i])
			return nil
		})
		if err != nil {
			return err
		}
		var best candidate
		for _, c := range widened {
			if c.ratio > best.ratio {
				best = c
			}
		}
		if best.ratio == 0 {
			break
		}
		d.take(best)
	}
	return ctx.Err()
}

// widen adds levels to a view for as long as that makes it give more benefit for its price.
func (d *designer) widen(best candidate) candidate {
	for {
		from := best
		for i, lv := range d.levels {
			if from.view.has(i) {
				continue
			}
			if c := d.candidate(from.view.with(lv.view)); c.ratio > best.ratio {
				best = c
			}
		}
		if best.ratio == from.ratio {
			return best
		}
	}
}

func (d *designer) take(c candidate) {
	d.passes -= d.passesFor(c.view)
	d.chosen = append(d.chosen, c.view)
	d.spent += c.bytes
	for i := range d.workload {
		if w := &d.workload[i]; c.view.contains(&w.view) {
			w.cost = min(w.cost, c.cost)
		}
	}
}

func (d *designer) gain() float64 {
	var saved float64
	for _, w := range d.workload {
		saved += w.weight * (d.costOf(d.rows) - w.cost)
	}
	return -math.Expm1(-saved)
}
