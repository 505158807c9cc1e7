// Package check checks that requests, replies, schemas and versions keep the
// promises of package olap, so that the code behind it may index without fear.
package check

import (
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Batch returns an [olap.ErrBadRequest] unless every entry of b fits the schema.
func Batch(s *olap.Schema, b olap.Batch) error {
	for _, r := range b.Slices {
		if err := Request(s, r); err != nil {
			return err
		}
	}
	for _, p := range b.Pages {
		if err := PageRequest(s, p); err != nil {
			return err
		}
	}
	for _, q := range b.Searches {
		if err := Search(s, q); err != nil {
			return err
		}
	}
	return nil
}

// Request returns an [olap.ErrBadRequest] unless r fits the schema.
func Request(s *olap.Schema, r olap.Request) error {
	if !ascends(r.Measures) || !ascends(r.Grain) {
		return bad("measures and levels must ascend, each named once")
	}
	if err := scope(s, r.Group, r.Measures, r.Grain, r.Filter); err != nil {
		return err
	}
	for i, l := range r.Grain {
		for _, earlier := range r.Grain[:i] {
			if s.Levels[l].Hierarchy == s.Levels[earlier].Hierarchy {
				return bad("levels %d and %d of the grain share a hierarchy", earlier, l)
			}
		}
	}
	return nil
}

// FactRequest returns an [olap.ErrBadRequest] unless r fits the schema.
func FactRequest(s *olap.Schema, r olap.FactRequest) error {
	switch {
	case r.Group == olap.NoGroup:
		return bad("facts need a measure group")
	case r.Limit < 0:
		return bad("the limit is negative")
	}
	return scope(s, r.Group, r.Measures, r.Levels, r.Filter)
}

// PageRequest returns an [olap.ErrBadRequest] unless the page exists.
func PageRequest(s *olap.Schema, p olap.PageRequest) error {
	if err := field(s, p.Level, p.Field); err != nil {
		return err
	}
	if uint64(p.Page)*olap.PageSize >= uint64(s.Levels[p.Level].Count) {
		return bad("level %d has no page %d", p.Level, p.Page)
	}
	return nil
}

// Search returns an [olap.ErrBadRequest] unless q fits the schema.
func Search(s *olap.Schema, q olap.Search) error {
	if err := field(s, q.Level, q.Field); err != nil {
		return err
	}
	switch {
	case q.Within.Lo > q.Within.Hi || q.Within.Hi > s.Levels[q.Level].Count:
		return bad("the search runs past the members of level %d", q.Level)
	case q.Match > olap.Contains:
		return bad("there is no way %d to match", q.Match)
	case q.Limit < 0:
		return bad("the limit is negative")
	}
	return nil
}

func field(s *olap.Schema, l olap.LevelID, f olap.Field) error {
	if !in(s.Levels, l) {
		return bad("there is no level %d", l)
	}
	level := &s.Levels[l]
	property, isProperty := f.Property()
	if f < olap.CaptionField || isProperty && property >= len(level.Properties) || f == olap.CaptionField && !level.Captions {
		return bad("level %d has no field %d", l, f)
	}
	return nil
}

// scope checks that the measures are the group's and that it reaches every level.
func scope(s *olap.Schema, g olap.GroupID, measures []olap.MeasureID, levels []olap.LevelID, f olap.Filter) error {
	if g != olap.NoGroup && !in(s.Groups, g) {
		return bad("there is no measure group %d", g)
	}
	for _, m := range measures {
		if !in(s.Measures, m) || s.Measures[m].Group != g {
			return bad("measure group %d has no measure %d", g, m)
		}
	}
	levels = slices.Concat(levels, f.Levels())
	for _, l := range levels {
		switch {
		case !in(s.Levels, l):
			return bad("there is no level %d", l)
		case g == olap.NoGroup && s.DimensionOf(l) != s.DimensionOf(levels[0]):
			return bad("a request with no measure group must lie in one dimension")
		case g != olap.NoGroup && !s.Reaches(g, l):
			return bad("measure group %d does not reach level %d", g, l)
		}
	}
	for _, p := range f.Products() {
		for _, t := range p {
			if !set(t.Members, s.Levels[t.Level].Count) {
				return bad("the filter names members that level %d does not have", t.Level)
			}
		}
	}
	return nil
}

// set reports whether s is well formed and lies below count.
func set(s olap.Set, count uint32) bool {
	for i, r := range s {
		if r.Lo >= r.Hi || r.Hi > count || i > 0 && r.Lo <= s[i-1].Hi {
			return false
		}
	}
	return true
}

func in[T any, ID ~int32 | ~int](list []T, id ID) bool { return id >= 0 && int(id) < len(list) }

func ascends[ID ~int32](ids []ID) bool {
	for i := 1; i < len(ids); i++ {
		if ids[i] <= ids[i-1] {
			return false
		}
	}
	return true
}

func bad(format string, args ...any) error {
	return fmt.Errorf("%w: %s", olap.ErrBadRequest, fmt.Sprintf(format, args...))
}
