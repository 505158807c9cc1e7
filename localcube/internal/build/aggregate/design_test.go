package aggregate_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/build/aggregate"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scantest"
	"github.com/pivotkit/pivotkit/olap"
)

// apply designs and computes the aggregations of every partition, by way of a stored plan.
func apply(t *testing.T, w *scantest.World, options aggregate.Options) (plans []aggregate.Plan) {
	t.Helper()
	for i := range w.Partitions {
		plan, err := aggregate.Choose(t.Context(), w.DB, 0, i, options)
		if err != nil {
			t.Fatal(err)
		}
		var kept aggregate.Plan
		if text, err := json.Marshal(plan); err != nil || json.Unmarshal(text, &kept) != nil {
			t.Fatal("a plan does not survive JSON")
		}
		tables, err := aggregate.Compute(t.Context(), w.DB, 0, i, kept, scan.Output{Put: w.Put})
		if err != nil {
			t.Fatal(err)
		}
		p := &w.DB.Groups[0].Partitions[i]
		p.Aggregations = nil
		plans = append(plans, plan)
		for _, table := range tables {
			p.Aggregations = append(p.Aggregations, scantest.Reload(table))
		}
	}
	return plans
}

func TestDesignsKeepTheirBudgetAndTheAnswers(t *testing.T) {
	served := 0
	for seed := range uint64(8) {
		w := scantest.New(seed, 30_000)
		requests := make([]olap.Request, 12)
		for i := range requests {
			requests[i] = w.Request(w.Grain(2, false))
		}
		want := make([][]*olap.Slice, len(requests))
		for i := range requests {
			want[i], _, _ = w.DB.Read(t.Context(), requests[i:i+1])
		}
		const budget = 40_000
		apply(t, w, aggregate.Options{Bytes: budget})
		for _, p := range w.DB.Groups[0].Partitions {
			var size int64
			for _, table := range p.Aggregations {
				size += table.Bytes()
			}
			if size > budget {
				t.Errorf("seed %d: %d bytes of aggregations under a budget of %d", seed, size, budget)
			}
		}
		for i := range requests {
			got, origins, err := w.DB.Read(t.Context(), requests[i:i+1])
			if (err != nil) != (want[i] == nil) {
				t.Fatalf("seed %d: the error became %v", seed, err)
			} else if err != nil {
				continue
			}
			if diff := scantest.Diff(got[0], want[i][0], 0); diff != "" {
				t.Errorf("seed %d, %s: %s", seed, origins[0].Where, diff)
			}
			if strings.Contains(origins[0].Where, "aggregation") {
				served++
			}
		}
	}
	if served < 10 {
		t.Errorf("aggregations served only %d requests", served)
	}
}

// smallWorld has one partition, few members, and sums that fit.
func smallWorld(t *testing.T) *scantest.World {
	t.Helper()
	for seed := uint64(0); ; seed++ {
		w := scantest.New(seed, 30_000)
		all := olap.Request{}
		for m := range w.DB.Schema.Measures {
			all.Measures = append(all.Measures, olap.MeasureID(m))
		}
		_, _, err := w.DB.Read(t.Context(), []olap.Request{all})
		if err == nil && len(w.Partitions) == 1 && len(w.Members) > 10 &&
			!slices.ContainsFunc(w.Members, func(ids []uint32) bool { return len(ids) > 40 }) {
			return w
		}
	}
}

func TestAWorkloadGetsWhatItAsksFor(t *testing.T) {
	w := smallWorld(t)
	s := w.DB.Schema
	grain := []olap.LevelID{0, s.Hierarchies[s.Dimensions[1].Hierarchies[0]].Levels[0]}
	plan := apply(t, w, aggregate.Options{Queries: []aggregate.Query{{Levels: grain, Weight: 1}}, Gain: 0.99})[0]
	if len(plan.Aggregations) != 1 || plan.Gain < 0.4 {
		t.Errorf("got the plan %+v, want one aggregation that saves the scan, which is half of the work", plan)
	}
	_, origins, err := w.DB.Read(t.Context(), []olap.Request{{Grain: grain, Measures: []olap.MeasureID{0}}})
	if err != nil || !strings.HasPrefix(origins[0].Where, "aggregation L") || origins[0].RowsRead > 1600 {
		t.Errorf("got %+v, %v", origins, err)
	}
}

func TestATargetGainStopsTheDesign(t *testing.T) {
	w := scantest.Star(200_000)
	low := apply(t, w, aggregate.Options{Gain: 0.2})[0]
	high := apply(t, w, aggregate.Options{Gain: 0.99})[0]
	if low.Gain < 0.2 || high.Gain <= low.Gain || low.Bytes >= high.Bytes {
		t.Errorf("a target of 0.2 gave %.2f in %d bytes, and one of 0.99 gave %.2f in %d", low.Gain, low.Bytes, high.Gain, high.Bytes)
	}
	if again := apply(t, w, aggregate.Options{Gain: 0.99})[0]; fmt.Sprint(again) != fmt.Sprint(high) {
		t.Error("the same options gave another design")
	}
}
