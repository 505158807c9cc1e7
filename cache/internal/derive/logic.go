// Package derive computes slices from other slices, and decides when that
// gives the very answer that the source would.
//
// Every test here is sufficient and not necessary: a "no" costs a fetch, while
// a wrong "yes" would be a wrong number.
package derive

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

// Facts reasons about the facts of one measure group, or with [olap.NoGroup]
// about the rows of a dimension.
type Facts struct {
	Schema *olap.Schema
	Group  olap.GroupID
	// Open says that a fact may have a key that is newer than the members. Naming
	// all the members, or all the children of one, then does not name all its facts.
	Open bool
}

// manyToMany reports whether a fact may lie under several members of l.
func (f Facts) manyToMany(l olap.LevelID) bool {
	return f.Group != olap.NoGroup && f.link(l).ManyToMany
}

func (f Facts) link(l olap.LevelID) olap.Link {
	if link := f.Schema.Groups[f.Group].Link(f.Schema.DimensionOf(l)); link != nil {
		return *link
	}
	return olap.Link{}
}

func (f Facts) parentChild(l olap.LevelID) bool {
	return f.Schema.Hierarchies[f.Schema.Levels[l].Hierarchy].ParentChild
}

func (f Facts) sameHierarchy(a, b olap.LevelID) bool {
	return f.Schema.Levels[a].Hierarchy == f.Schema.Levels[b].Hierarchy
}

// partitions reports whether each fact lies under exactly one member of l.
func (f Facts) partitions(l olap.LevelID) bool {
	return !f.manyToMany(l) && (!f.parentChild(l) || f.Schema.Depth(l) == 0)
}

// decides reports whether a fact's member of level fine settles that of coarse.
func (f Facts) decides(fine, coarse olap.LevelID) bool {
	return f.sameHierarchy(fine, coarse) && !f.manyToMany(fine) &&
		(fine == coarse || !f.parentChild(fine) && f.Schema.Depth(fine) > f.Schema.Depth(coarse))
}

// implies reports whether t admits every fact that p does.
func (f Facts) implies(p olap.Product, t olap.Term) bool {
	if t.Members.Len() == int(f.Schema.Levels[t.Level].Count) && f.partitions(t.Level) && !f.Open {
		return true
	}
	return slices.ContainsFunc(p, func(u olap.Term) bool {
		switch {
		case u.Level == t.Level:
			return t.Members.Covers(u.Members)
		case !f.sameHierarchy(u.Level, t.Level):
			return false
		case f.Schema.Depth(u.Level) > f.Schema.Depth(t.Level):
			return f.Schema.Descendants(t.Level, t.Members, u.Level).Covers(u.Members)
		default:
			return !f.parentChild(t.Level) && !f.Open && t.Members.Covers(f.Schema.Descendants(u.Level, u.Members, t.Level))
		}
	})
}

// within reports whether some one product of the union admits every fact that p does.
func (f Facts) within(p olap.Product, union []olap.Product) bool {
	return slices.ContainsFunc(union, func(q olap.Product) bool {
		return !slices.ContainsFunc(q, func(t olap.Term) bool { return !f.implies(p, t) })
	})
}

// Disjoint reports whether no fact can be admitted by both filter and bounds.
func (f Facts) Disjoint(filter olap.Filter, bounds olap.Product) bool {
	return filter.Nothing() ||
		!slices.ContainsFunc(filter.Products(), func(p olap.Product) bool { return !f.exclusive(p, bounds) })
}

// exclusive reports whether no fact can be admitted by both products.
func (f Facts) exclusive(p, q olap.Product) bool {
	return slices.ContainsFunc(p, func(t olap.Term) bool {
		return !f.manyToMany(t.Level) && slices.ContainsFunc(q, func(u olap.Term) bool { return rollup.Apart(f.Schema, t, u) })
	})
}

// pins reports whether the filter admits facts under one member of l alone.
func (f Facts) pins(filter olap.Filter, l olap.LevelID) bool {
	var only olap.Set
	for _, p := range filter.Products() {
		members, _ := p.On(l)
		if members.Len() != 1 || only != nil && members[0] != only[0] {
			return false
		}
		only = members
	}
	return true
}

func sameFilter(a, b olap.Filter) bool {
	return slices.EqualFunc(a.Products(), b.Products(), func(p, q olap.Product) bool {
		return slices.EqualFunc(p, q, func(t, u olap.Term) bool {
			return t.Level == u.Level && slices.Equal(t.Members, u.Members)
		})
	})
}
