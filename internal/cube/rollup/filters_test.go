package rollup_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

func TestAndAgreesWithThatOfFilters(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	random := func() olap.Filter {
		products := make([]olap.Product, r.IntN(5))
		for i := range products {
			for range r.IntN(4) {
				members := olap.SetOf(r.Uint32N(6), r.Uint32N(6), r.Uint32N(6))
				products[i] = append(products[i], olap.Term{Level: olap.LevelID(r.IntN(3)), Members: members})
			}
		}
		return olap.AnyOf(products...)
	}
	for range 2000 {
		f := random()
		g := random()
		got, err := rollup.And(t.Context(), f, g)
		if want := f.And(g); err != nil || !rollup.SameFilter(got, want) {
			t.Fatalf("%v and %v: got %v and %v, want %v", f, g, got, err, want)
		}
	}
}

func TestAndOfLongFiltersEndsWithItsContext(t *testing.T) {
	products := make([]olap.Product, 5000)
	for i := range products {
		members := olap.SetOf(uint32(i))
		products[i] = olap.Product{{Level: 0, Members: members}, {Level: 1, Members: members}}
	}
	long := olap.AnyOf(products...)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, other := range map[string]olap.Filter{
		"every pair is kept": olap.AnyOf(olap.Product{{Level: 2, Members: olap.SetOf(0)}}),
		"few pairs are kept": olap.AnyOf(products[:10]...),
	} {
		if _, err := rollup.And(ctx, long, other); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
