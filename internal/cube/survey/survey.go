// Package survey reads the members of a snapshot in bulk.
package survey

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/olap"
)

// pagesPerRead keeps a reply to a few megabytes.
const pagesPerRead = 64

// Pages reads one field of a level: the pages that hold some members, by number.
// The other entries are nil.
func Pages(ctx context.Context, from olap.Snapshot, level olap.LevelID, field olap.Field, members olap.Set) (Texts, error) {
	var requests []olap.PageRequest
	for _, r := range members {
		for page := r.Lo / olap.PageSize; page <= (r.Hi-1)/olap.PageSize; page++ {
			requests = append(requests, olap.PageRequest{Level: level, Field: field, Page: page})
		}
	}
	texts := make(Texts, (from.Schema().Levels[level].Count+olap.PageSize-1)/olap.PageSize)
	for some := range slices.Chunk(slices.Compact(requests), pagesPerRead) {
		reply, err := from.Read(ctx, olap.Batch{Pages: some})
		if err != nil {
			return nil, err
		}
		for i, request := range some {
			texts[request.Page] = reply.Pages[i]
		}
	}
	return texts, nil
}

// Texts is one field of a level's members.
type Texts []*olap.Page

// At returns a member's text, and whether it has a value.
func (t Texts) At(member uint32) (string, bool) {
	page := t[member/olap.PageSize]
	i := member % olap.PageSize
	return page.At(int(i)), !page.Nulls.Has(i)
}

// All returns every member of a level.
func All(l *olap.Level) olap.Set { return olap.SetOfRanges(olap.Range{Hi: l.Count}) }

// Parents gives each member of the level below l its parent.
func Parents(l *olap.Level) []uint32 {
	parents := make([]uint32, 0, l.FirstChild[l.Count])
	for member := range l.Count {
		for range l.Children(member).Len() {
			parents = append(parents, member)
		}
	}
	return parents
}

// Levels lists those of a dimension, hierarchy by hierarchy.
func Levels(s *olap.Schema, dimension olap.DimensionID) []olap.LevelID {
	return slices.Concat(Branches(s, olap.NoGroup, dimension)...)
}

// Fields lists those that the members of a level have.
func Fields(l *olap.Level) []olap.Field {
	fields := []olap.Field{olap.CaptionField, olap.KeyField, olap.NameField}
	if !l.Captions {
		fields = fields[1:]
	}
	for i := range l.Properties {
		fields = append(fields, olap.PropertyField(i))
	}
	return fields
}

// Branches lists the levels of each of a dimension's hierarchies that a group
// reaches, from the top down. With [olap.NoGroup] it lists them all.
func Branches(s *olap.Schema, group olap.GroupID, dimension olap.DimensionID) (branches [][]olap.LevelID) {
	for _, h := range s.Dimensions[dimension].Hierarchies {
		levels := s.Hierarchies[h].Levels
		if end := slices.IndexFunc(levels, func(l olap.LevelID) bool { return group != olap.NoGroup && !s.Reaches(group, l) }); end >= 0 {
			levels = levels[:end]
		}
		if len(levels) > 0 {
			branches = append(branches, levels)
		}
	}
	return branches
}

// Ends lists the levels whose members settle those of all levels of some
// branches: the last of each, but every tier of a parent-child tree.
func Ends(s *olap.Schema, branches [][]olap.LevelID) (ends []olap.LevelID) {
	for _, levels := range branches {
		if !s.Hierarchies[s.Levels[levels[0]].Hierarchy].ParentChild {
			levels = levels[len(levels)-1:]
		}
		ends = append(ends, levels...)
	}
	return ends
}

// Rows is the combinations of members that occur in a dimension.
type Rows struct {
	Len int
	Of  map[olap.LevelID][]uint32 // each row's member, or olap.None
}

// ReadRows reads the distinct combinations of the members of some branches of
// one dimension, among the rows that a filter on that dimension admits.
func ReadRows(ctx context.Context, from olap.Snapshot, branches [][]olap.LevelID, filter olap.Filter) (*Rows, error) {
	s := from.Schema()
	rows := &Rows{Of: map[olap.LevelID][]uint32{}}
	parents := map[olap.LevelID][]uint32{}
	for _, levels := range branches {
		for depth, l := range levels[1:] {
			parents[l] = Parents(&s.Levels[levels[depth]])
		}
	}
	for _, grain := range grains(s, branches) {
		request := olap.Request{Group: olap.NoGroup, Grain: slices.Sorted(slices.Values(grain)), Filter: filter}
		reply, err := from.Read(ctx, olap.Batch{Slices: []olap.Request{request}})
		if err != nil {
			return nil, err
		}
		columns := make([][]uint32, len(grain))
		for i, l := range grain {
			columns[i] = reply.Slices[0].Members[slices.Index(request.Grain, l)]
		}
		ending := endingRows(s, branches, grain, columns)
		for i, levels := range branches {
			rows.add(levels, grain[i], vector.Gather(columns[i], ending), parents)
		}
		rows.Len += len(ending)
	}
	return rows, nil
}

// grains lists each way to take one of the [Ends] from every branch, since a
// request names one level of a hierarchy.
func grains(s *olap.Schema, branches [][]olap.LevelID) [][]olap.LevelID {
	all := [][]olap.LevelID{nil}
	for i := range branches {
		var longer [][]olap.LevelID
		for _, grain := range all {
			for _, l := range Ends(s, branches[i:i+1]) {
				longer = append(longer, append(slices.Clip(grain), l))
			}
		}
		all = longer
	}
	return all
}

// endingRows lists the rows of a slice whose members have nothing below them in their branches.
func endingRows(s *olap.Schema, branches [][]olap.LevelID, grain []olap.LevelID, columns [][]uint32) (ending []uint32) {
	for row := range columns[0] {
		ends := true
		for i, l := range grain {
			member := columns[i][row]
			ends = ends && member != olap.None && (l == branches[i][len(branches[i])-1] || s.Levels[l].Children(member).Len() == 0)
		}
		if ends {
			ending = append(ending, uint32(row))
		}
	}
	return ending
}

// add appends members of one level, with their ancestors above it and None below.
func (r *Rows) add(levels []olap.LevelID, at olap.LevelID, members []uint32, parents map[olap.LevelID][]uint32) {
	depth := slices.Index(levels, at)
	for _, l := range levels[depth+1:] {
		r.Of[l] = append(r.Of[l], slices.Repeat([]uint32{olap.None}, len(members))...)
	}
	for ; depth >= 0; depth-- {
		r.Of[levels[depth]] = append(r.Of[levels[depth]], members...)
		if depth > 0 {
			members = vector.Gather(parents[levels[depth]], members)
		}
	}
}

// IsVolatile reports whether some facts may change while a version's ID stays the same.
// What was computed from such facts holds for one statement only.
func IsVolatile(v *olap.Version) bool {
	return slices.ContainsFunc(v.Partitions, func(group []olap.Partition) bool {
		return slices.ContainsFunc(group, func(p olap.Partition) bool { return p.Volatile })
	})
}
