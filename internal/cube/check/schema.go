package check

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/olap"
)

// Schema returns an error unless every value of an enumeration is known, every
// reference within s leads somewhere and every tree holds together.
func Schema(s *olap.Schema) error {
	if err := feature.UnknownValues(s).Check("the schema"); err != nil {
		return err
	}
	// Each kind relies on the references of those before it.
	for _, kind := range []struct {
		name  string
		count int
		sound func(*olap.Schema, int) bool
	}{
		{"dimension", len(s.Dimensions), dimension},
		{"hierarchy", len(s.Hierarchies), hierarchy},
		{"level", len(s.Levels), level},
		{"measure group", len(s.Groups), group},
		{"measure", len(s.Measures), measure},
		{"cube", len(s.Cubes), cube},
	} {
		for i := range kind.count {
			if !kind.sound(s, i) {
				return fmt.Errorf("%s %d of the schema is malformed", kind.name, i)
			}
		}
	}
	return nil
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}

func distinct[ID ~int32](ids []ID) bool { return ascends(slices.Sorted(slices.Values(ids))) }

func dimension(s *olap.Schema, i int) bool {
	d := &s.Dimensions[i]
	return distinct(d.Hierarchies) &&
		all(d.Hierarchies, func(h olap.HierarchyID) bool { return in(s.Hierarchies, h) && int(s.Hierarchies[h].Dimension) == i }) &&
		all(d.Attributes, func(a olap.Attribute) bool {
			return all(a.Determines, func(other int) bool { return in(d.Attributes, other) })
		})
}

func hierarchy(s *olap.Schema, i int) bool {
	h := &s.Hierarchies[i]
	return in(s.Dimensions, h.Dimension) && slices.Contains(s.Dimensions[h.Dimension].Hierarchies, olap.HierarchyID(i)) &&
		len(h.Levels) > 0 && distinct(h.Levels) &&
		all(h.Levels, func(l olap.LevelID) bool { return in(s.Levels, l) && int(s.Levels[l].Hierarchy) == i })
}

func level(s *olap.Schema, i int) bool {
	l := &s.Levels[i]
	id := olap.LevelID(i)
	if !in(s.Hierarchies, l.Hierarchy) || s.Depth(id) < 0 || l.Count == olap.None {
		return false
	}
	tree := len(l.FirstChild) == 0
	if below := s.Hierarchies[l.Hierarchy].Levels[s.Depth(id)+1:]; len(below) > 0 {
		tree = len(l.FirstChild) == int(l.Count)+1 && slices.IsSorted(l.FirstChild) &&
			l.FirstChild[0] == 0 && l.FirstChild[l.Count] == s.Levels[below[0]].Count
	}
	return tree && in(s.Dimensions[s.DimensionOf(id)].Attributes, l.Attribute) &&
		all([]olap.Set{l.Placeholders, l.DataMembers, l.Unknown, l.Namesakes}, func(members olap.Set) bool {
			return set(members, l.Count)
		}) &&
		(l.Operators == "" || len(l.Operators) == int(l.Count)) && omissions(&l.Omissions, l.Count) &&
		(len(l.Omissions.Withheld) == 0 || len(l.Omissions.Withheld) == len(l.Properties))
}

func omissions(o *olap.Omissions, count uint32) bool {
	for i, gap := range o.Gaps {
		if gap.Member >= count || i > 0 && gap.Member <= o.Gaps[i-1].Member {
			return false
		}
	}
	sets := append([]olap.Set{o.Selected, o.Partial, o.Merged, o.Idle, o.Unreckoned}, o.Withheld...)
	return all(sets, func(members olap.Set) bool { return set(members, count) })
}

func group(s *olap.Schema, i int) bool {
	return all(s.Groups[i].Links, func(link olap.Link) bool {
		return in(s.Dimensions, link.Dimension) && (link.Levels == nil || len(link.Levels) > 0) &&
			all(link.Levels, func(l olap.LevelID) bool { return in(s.Levels, l) && s.DimensionOf(l) == link.Dimension })
	})
}

func measure(s *olap.Schema, i int) bool {
	m := &s.Measures[i]
	return in(s.Groups, m.Group) && m.Scale <= olap.MaxScale && (m.OverTime == olap.Additive || in(s.Levels, m.TimeLevel))
}

func cube(s *olap.Schema, i int) bool {
	c := &s.Cubes[i]
	return all(c.Dimensions, func(d olap.DimensionID) bool { return in(s.Dimensions, d) }) &&
		all(c.Measures, func(m olap.MeasureID) bool { return in(s.Measures, m) })
}

// Version returns an error unless v can be a version of a valid schema.
func Version(s *olap.Schema, v *olap.Version) error {
	if v.ID == "" || len(v.Dimensions) != len(s.Dimensions) || len(v.Partitions) != len(s.Groups) {
		return errors.New("the version does not cover the schema")
	}
	for _, p := range slices.Concat(v.Partitions...) {
		if !all(p.Bounds, func(t olap.Term) bool { return in(s.Levels, t.Level) && set(t.Members, s.Levels[t.Level].Count) }) {
			return fmt.Errorf("the bounds of partition %q are malformed", p.Name)
		}
	}
	return nil
}
