package aggregate

import (
	"cmp"
	"context"
	"math"
	"slices"
)

const (
	defaultShare  = 0.08 // of the facts' size
	defaultPasses = 12   // over the facts, which is what computing a design costs
	maxChosen     = 64
	overheadRows  = 30_000 // what a query costs apart from its scan
	leastBenefit  = 0.005  // for which an aggregation is worth having
	startingViews = 6      // that are widened in each round
	maxCandidates = 600
)

// designer adds, one at a time, the aggregation that buys the most for its
// price. People feel ratios of time, so a query's cost is the logarithm of the
// rows it reads: the design lowers the geometric mean.
type designer struct {
	*lattice
	wants      []want
	candidates []candidate
	chosen     []view

	target    float64
	budget    float64
	spent     float64
	passes    int     // that are left
	passPrice float64 // in bytes
	least     float64
}

// want is the queries that need one view.
type want struct {
	view   view
	weight float64 // the weights of all queries add up to 1
	cost   float64
}

type candidate struct {
	view        view
	cost, bytes float64
	benefit     float64 // when it was last worked out; it can only have fallen
	worth       float64 // benefit for its price
}

// costOf charges the partition its share of a query's overhead.
func (d *designer) costOf(rows float64) float64 {
	return math.Log(rows + overheadRows/float64(len(d.db.Groups[d.group].Partitions)))
}

func newDesigner(l *lattice, queries []Query, o Options) *designer {
	size := float64(l.facts.Bytes())
	d := &designer{lattice: l, target: cmp.Or(o.Gain, 1), budget: float64(o.Bytes), passes: maxChosen, least: leastBenefit / 100}
	switch {
	case o.Bytes == 0 && o.Gain > 0:
		d.budget = size
	case o.Bytes == 0:
		d.budget = defaultShare * size
	}
	if o.Bytes == 0 && o.Gain == 0 && len(o.Queries) == 0 {
		d.passes, d.least = defaultPasses, leastBenefit
	}
	d.passPrice = min(d.budget, size) / float64(d.passes)
	d.gather(queries)
	for _, w := range d.wants[:min(len(d.wants), maxCandidates)] {
		d.candidates = append(d.candidates, d.candidate(w.view))
	}
	return d
}

// gather merges queries that need the same view, and puts the weightiest first.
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
			places[v] = len(d.wants)
			d.wants = append(d.wants, want{view: v, cost: d.costOf(d.rows)})
		}
		d.wants[places[v]].weight += q.Weight / total
	}
	slices.SortStableFunc(d.wants, func(a, b want) int { return cmp.Compare(b.weight, a.weight) })
}

func (d *designer) candidate(v view) candidate {
	rows, bytes := d.size(v)
	c := candidate{view: v, cost: d.costOf(rows), bytes: bytes}
	d.appraise(&c)
	return c
}

func (d *designer) appraise(c *candidate) {
	c.benefit, c.worth = 0, 0
	if d.spent+c.bytes > d.budget {
		return
	}
	for i := range d.wants {
		if w := &d.wants[i]; c.view.contains(&w.view) && c.cost < w.cost {
			c.benefit += w.weight * (w.cost - c.cost)
		}
	}
	if passes := d.passesFor(c.view); passes <= d.passes && c.benefit >= d.least {
		c.worth = c.benefit / (c.bytes + d.passPrice*max(float64(passes), 0.1))
	}
}

// passesFor returns how many more passes over the facts a view costs: none if
// it follows from a chosen one, and fewer than none if several follow from it.
func (d *designer) passesFor(v view) int {
	if d.follows(v, -1) {
		return 0
	}
	passes := 1
	for i := range d.chosen {
		if v.contains(&d.chosen[i]) && !d.follows(d.chosen[i], i) {
			passes--
		}
	}
	return passes
}

func (d *designer) follows(v view, except int) bool {
	for i := range d.chosen {
		if i != except && d.chosen[i].contains(&v) {
			return true
		}
	}
	return false
}

func (d *designer) choose(ctx context.Context) error {
	for len(d.chosen) < maxChosen && d.gain() < d.target && ctx.Err() == nil {
		for i := range d.candidates {
			d.appraise(&d.candidates[i])
		}
		d.candidates = slices.DeleteFunc(d.candidates, func(c candidate) bool { return c.benefit == 0 })
		slices.SortStableFunc(d.candidates, func(a, b candidate) int { return cmp.Compare(b.worth, a.worth) })
		widened := make([]candidate, min(len(d.candidates), startingViews))
		err := d.db.Share(ctx, len(widened), func(_ context.Context, i int) error {
			widened[i] = d.widen(d.candidates[i])
			return nil
		})
		if err != nil {
			return err
		}
		var best candidate
		for _, c := range widened {
			if c.worth > best.worth {
				best = c
			}
		}
		if best.worth == 0 {
			break
		}
		d.take(best)
	}
	return ctx.Err()
}

// widen adds levels to a view for as long as that makes it a better buy.
func (d *designer) widen(best candidate) candidate {
	for from := (candidate{worth: -1}); best.worth > from.worth; {
		from = best
		for i, lv := range d.levels {
			if from.view.has(i) {
				continue
			}
			if c := d.candidate(from.view.with(lv.view)); c.worth > best.worth {
				best = c
			}
		}
	}
	return best
}

func (d *designer) take(c candidate) {
	d.passes -= d.passesFor(c.view)
	d.chosen, d.spent = append(d.chosen, c.view), d.spent+c.bytes
	for i := range d.wants {
		if w := &d.wants[i]; c.view.contains(&w.view) {
			w.cost = min(w.cost, c.cost)
		}
	}
}

func (d *designer) gain() float64 {
	var saved float64
	for _, w := range d.wants {
		saved += w.weight * (d.costOf(d.rows) - w.cost)
	}
	return -math.Expm1(-saved)
}
