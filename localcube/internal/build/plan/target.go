package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/olap"
)

// The kinds of object.
const (
	databaseKind  = "database"
	dimensionKind = "dimension"
	cubeKind      = "cube"
	groupKind     = "group"
	partitionKind = "partition"
)

// target is what a command names.
type target struct {
	kind       string
	dimensions []*Dimension
	groups     []*Group
	partition  string // or "" for all of each group
}

func (p *Planner) database() target {
	return target{kind: databaseKind, dimensions: p.dimensions, groups: p.groups}
}

// targets yields every object but the database, with its name.
func (p *Planner) targets(yield func(string, target) bool) {
	more := true
	offer := func(name string, t target) { more = more && yield(name, t) }
	model := p.version.Model
	for _, d := range p.dimensions {
		offer(d.table.Name, target{kind: dimensionKind, dimensions: []*Dimension{d}})
	}
	for _, d := range model.Dimensions {
		offer(d.Name, target{kind: dimensionKind, dimensions: []*Dimension{p.dimensions[d.DimensionTable]}})
	}
	for _, cube := range model.Cubes {
		groups := slices.DeleteFunc(slices.Clone(p.groups), func(g *Group) bool {
			return !slices.ContainsFunc(g.group.Measures, func(m olap.MeasureID) bool { return slices.Contains(cube.Measures, m) })
		})
		offer(cube.Name, target{kind: cubeKind, groups: groups})
	}
	for _, g := range p.groups {
		offer(g.group.Name, target{kind: groupKind, groups: []*Group{g}})
		for _, name := range partitionNames(g.group) {
			offer(g.group.Name+"/"+name, target{kind: partitionKind, groups: []*Group{g}, partition: name})
		}
	}
}

func partitionNames(g *staging.Group) (names []string) {
	for _, stored := range g.Stored.Partitions {
		names = append(names, stored.Name)
	}
	if g.Listed() {
		for _, listed := range g.Partitions {
			names = append(names, g.PartitionOf(listed.Name))
		}
	}
	return append(names, slices.Sorted(maps.Keys(g.Ledger.Dropped))...)
}

// resolve finds an object by name, ignoring case.
func (p *Planner) resolve(object string) (target, error) {
	if object == "" {
		return p.database(), nil
	}
	var names []string
	var found []target
	for name, t := range p.targets {
		names = append(names, name)
		named := strings.EqualFold(object, name) || strings.EqualFold(object, t.kind+":"+name)
		if named && !slices.ContainsFunc(found, t.coveredBy) {
			found = append(found, t)
		}
	}
	switch len(found) {
	case 0:
		return target{}, p.unknown(object, names)
	case 1:
		return found[0], nil
	}
	return target{}, fmt.Errorf(`%q is both a %s and a %s: write "%[2]s:%[1]s" or "%[3]s:%[1]s"`, object, found[0].kind, found[1].kind)
}

// coveredBy reports whether a namesake that was found earlier stands for t too, as a cube does for its group.
func (t target) coveredBy(earlier target) bool {
	return earlier.kind == t.kind || earlier.kind == cubeKind && t.kind == groupKind && slices.Contains(earlier.groups, t.groups[0])
}

func (p *Planner) unknown(object string, names []string) error {
	for _, g := range p.version.Groups {
		for base, into := range g.Ledger.Merged {
			if strings.EqualFold(object, g.Name+"/"+base) {
				return fmt.Errorf("%w: partition %s was merged into %q", olap.ErrUnknownName, object, g.Name+"/"+into)
			}
		}
	}
	hint := ""
	if nearest := suggest.Nearest(object, slices.Values(names)); nearest != "" {
		hint = fmt.Sprintf("; did you mean %q?", nearest)
	}
	return fmt.Errorf("%w: there is no dimension, cube, measure group or partition %q%s", olap.ErrUnknownName, object, hint)
}
