package cache

import (
	"slices"

	"github.com/pivotkit/pivotkit/cache/internal/derive"
	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/olap"
)

// liveness is what a version says of a group's facts that stay in a database.
type liveness struct {
	inDatabase bool
	volatile   []olap.Product // the bounds of the partitions that may change at any time
}

func livenessOf(v *olap.Version) []liveness {
	groups := make([]liveness, len(v.Partitions))
	for g, partitions := range v.Partitions {
		for _, p := range partitions {
			groups[g].inDatabase = groups[g].inDatabase || p.InDatabase
			if p.Volatile {
				groups[g].volatile = append(groups[g].volatile, p.Bounds)
			}
		}
	}
	return groups
}

func (r *reading) liveness(group olap.GroupID) liveness {
	if groups := r.pin.epoch.groups; group >= 0 && int(group) < len(groups) {
		return groups[group]
	}
	return liveness{}
}

// facts returns the logic of a group's facts.
func (r *reading) facts(group olap.GroupID) derive.Facts {
	return derive.Facts{Schema: r.schema, Group: group, Open: r.liveness(group).inDatabase}
}

// storeOf returns where the answer to a valid request is kept. If it may touch
// volatile facts, that is a store that ends with the statement.
func (r *reading) storeOf(request olap.Request) *store {
	touched := func(bounds olap.Product) bool { return !r.facts(request.Group).Disjoint(request.Filter, bounds) }
	if !slices.ContainsFunc(r.liveness(request.Group).volatile, touched) {
		return r.slices
	}
	return r.statementStore()
}

func (r *reading) statementStore() *store {
	return scope.Value(r.statement, r.pin.epoch, func() *store {
		s := newStore(r.cache.store.limit())
		s.advance(r.epoch, nil)
		return s
	})
}
