package olaptest

import (
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// Member makes a member from its hierarchy and path, such as "Geo/France/Paris".
// "Geo" alone is the All member, and levels are named "Level 1" and so on.
func Member(path string) *olap.Member {
	names := strings.Split(path, "/")
	depth := len(names) - 1
	hierarchy := "[" + names[0] + "]"
	m := &olap.Member{
		UniqueName: "[" + strings.Join(names, "].[") + "]", Name: names[depth], Hierarchy: hierarchy,
		Level: hierarchy + ".[Level " + strconv.Itoa(depth) + "]", LevelNumber: depth, Depth: depth,
	}
	switch {
	case names[0] == "Measures":
		m.Kind = olap.MeasureMember
	case depth == 0:
		m.Name = "All"
		m.Kind = olap.AllMember
	default:
		m.Parent = "[" + strings.Join(names[:depth], "].[") + "]"
	}
	return m
}

// Axis makes an axis of tuples, each a list of paths parted by commas.
func Axis(tuples ...string) olap.Axis {
	var axis olap.Axis
	for i, paths := range tuples {
		var tuple olap.Tuple
		for path := range strings.SplitSeq(paths, ",") {
			tuple = append(tuple, Member(path))
			if i == 0 {
				axis.Hierarchies = append(axis.Hierarchies, tuple[len(tuple)-1].Hierarchy)
			}
		}
		axis.Tuples = append(axis.Tuples, tuple)
	}
	return axis
}

// Counting makes a cellset whose cells count up from 1.
func Counting(axes ...olap.Axis) *olap.Cellset {
	size := 1
	for _, axis := range axes {
		size *= len(axis.Tuples)
	}
	result := &olap.Cellset{Axes: axes, Cells: make([]olap.Cell, size)}
	for i := range result.Cells {
		result.Cells[i].Value = olap.IntValue(int64(i + 1))
	}
	return result
}
