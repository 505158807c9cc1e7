package save

import (
	"context"
	"iter"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/olap"
)

// gone stands for the counterpart of a member that has none.
const gone = olap.None - 1

// matching pairs the members of a file with those of a view that has the same
// objects, by the keys on their paths.
type matching struct {
	file, view olap.Snapshot
	// counterparts has, for each level of a dimension that differs, the view's
	// ordinal of each of the file's members.
	counterparts map[olap.LevelID][]uint32
}

// sameObjects reports whether an id means the same in two snapshots.
func sameObjects(file, view olap.Snapshot) bool {
	a := file.Schema()
	b := view.Schema()
	return slices.EqualFunc(a.Levels, b.Levels, func(x, y olap.Level) bool { return x.Name == y.Name && x.Hierarchy == y.Hierarchy }) &&
		slices.EqualFunc(a.Hierarchies, b.Hierarchies, func(x, y olap.Hierarchy) bool {
			return x.Name == y.Name &&
				x.Dimension == y.Dimension
		}) &&
		slices.EqualFunc(a.Measures, b.Measures, func(x, y olap.Measure) bool { return x.Name == y.Name && x.Group == y.Group }) &&
		slices.EqualFunc(a.Groups, b.Groups, func(x, y olap.MeasureGroup) bool {
			return slices.EqualFunc(x.Links, y.Links, func(x, y olap.Link) bool {
				return x.Dimension == y.Dimension && x.ManyToMany == y.ManyToMany && slices.Equal(x.Levels, y.Levels)
			})
		})
}

func (m *matching) differs(d olap.DimensionID) bool {
	a := m.file.Version()
	b := m.view.Version()
	return a.Database != b.Database || a.Dimensions[d] != b.Dimensions[d]
}

func match(ctx context.Context, file, view olap.Snapshot) (*matching, error) {
	m := &matching{file: file, view: view, counterparts: map[olap.LevelID][]uint32{}}
	for _, hierarchy := range view.Schema().Hierarchies {
		if !m.differs(hierarchy.Dimension) {
			continue
		}
		for depth := range hierarchy.Levels {
			if err := m.matchLevel(ctx, hierarchy.Levels[:depth+1]); err != nil {
				return nil, err
			}
		}
	}
	return m, nil
}

// identity tells a member from the others of its level.
type identity struct {
	parent                uint32
	key                   string
	hasKey, data, unknown bool
}

// identities lists those of the last of some levels, which start at the top.
func identities(ctx context.Context, from olap.Snapshot, levels []olap.LevelID) ([]identity, error) {
	s := from.Schema()
	id := levels[len(levels)-1]
	l := &s.Levels[id]
	keys, err := survey.Pages(ctx, from, id, olap.KeyField, survey.All(l))
	if err != nil {
		return nil, err
	}
	parents := make([]uint32, l.Count)
	if len(levels) > 1 {
		parents = survey.Parents(&s.Levels[levels[len(levels)-2]])
	}
	all := make([]identity, l.Count)
	for member := range l.Count {
		key, hasKey := keys.At(member)
		all[member] = identity{parents[member], key, hasKey, l.DataMembers.Has(member), l.Unknown.Has(member)}
	}
	return all, nil
}

// matchLevel pairs no member that shares its identity, as where a role hides the levels above.
func (m *matching) matchLevel(ctx context.Context, levels []olap.LevelID) error {
	saved, err := identities(ctx, m.file, levels)
	if err != nil {
		return err
	}
	current, err := identities(ctx, m.view, levels)
	if err != nil {
		return err
	}
	if len(levels) > 1 {
		for member := range saved {
			saved[member].parent = m.counterparts[levels[len(levels)-2]][saved[member].parent]
		}
	}
	inFile := ordinals(saved)
	inView := ordinals(current)
	counterparts := make([]uint32, len(saved))
	for member, id := range saved {
		var found bool
		if counterparts[member], found = inView[id]; !found || inFile[id] == gone {
			counterparts[member] = gone
		}
	}
	m.counterparts[levels[len(levels)-1]] = counterparts
	return nil
}

func ordinals(identities []identity) map[identity]uint32 {
	byIdentity := make(map[identity]uint32, len(identities))
	for member, id := range identities {
		if _, taken := byIdentity[id]; taken {
			member = gone
		}
		byIdentity[id] = uint32(member)
	}
	return byIdentity
}

// inView returns the view's ordinals of some of the file's members.
func (m *matching) inView(level olap.LevelID, members []uint32) []uint32 {
	counterparts, differs := m.counterparts[level]
	if !differs {
		return members
	}
	members = slices.Clone(members)
	for i, member := range members {
		if member != olap.None {
			members[i] = counterparts[member]
		}
	}
	return members
}

// facts yields the file's facts under the view's members. The request has no filter.
func (m *matching) facts(ctx context.Context, r olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return func(yield func(*olap.Slice, error) bool) {
		for chunk, err := range m.file.Facts(ctx, r) {
			if err == nil {
				chunk = new(*chunk)
				chunk.Members = slices.Clone(chunk.Members)
				for i, l := range r.Levels {
					chunk.Members[i] = m.inView(l, chunk.Members[i])
				}
			}
			if !yield(chunk, err) {
				return
			}
		}
	}
}
