package process

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// target is what a command names.
type target struct {
	kind      string // "database", "dimension", "cube", "group" or "partition"
	origins   []*dimensionTable
	groups    []*group
	partition string // or "" for all of each group
}

// resolve finds an object by name, ignoring case.
func (b *batch) resolve(object string) (target, error) {
	if object == "" {
		return target{kind: "database", origins: b.origins, groups: b.groups}, nil
	}
	var names []string
	var found []target
	offer := func(name string, t target) {
		names = append(names, name)
		if (strings.EqualFold(object, name) || strings.EqualFold(object, t.kind+":"+name)) &&
			!slices.ContainsFunc(found, func(other target) bool {
				return other.kind == t.kind || other.kind == "cube" && t.kind == "group" && slices.Contains(other.groups, t.groups[0])
			}) {
			found = append(found, t)
		}
	}
	for _, o := range b.origins {
		offer(o.Name, target{kind: "dimension", origins: []*dimensionTable{o}})
	}
	for _, d := range b.model.Dimensions {
		offer(d.Name, target{kind: "dimension", origins: []*dimensionTable{b.origins[d.DimensionTable]}})
	}
	for _, cube := range b.model.Cubes {
		offer(cube.Name, target{kind: "cube", groups: slices.DeleteFunc(slices.Clone(b.groups), func(g *group) bool {
			return !slices.ContainsFunc(g.Measures, func(m olap.MeasureID) bool { return slices.Contains(cube.Measures, m) })
		})})
	}
	for _, g := range b.groups {
		offer(g.Name, target{kind: "group", groups: []*group{g}})
		for _, name := range g.partitionNames() {
			offer(g.Name+"/"+name, target{kind: "partition", groups: []*group{g}, partition: name})
		}
	}
	switch len(found) {
	case 0:
		for _, g := range b.groups {
			for part, home := range g.ledger.Merged {
				if strings.EqualFold(object, g.Name+"/"+part) {
					return target{}, fmt.Errorf("%w: partition %s was merged into %q", olap.ErrUnknownName, object, g.Name+"/"+home)
				}
			}
		}
		return target{}, fmt.Errorf("%w: there is no dimension, cube, measure group or partition %q%s",
			olap.ErrUnknownName, object, hint(object, names))
	case 1:
		return found[0], nil
	}
	return target{}, fmt.Errorf(`%q is both a %s and a %s: write "%[2]s:%[1]s" or "%[3]s:%[1]s"`, object, found[0].kind, found[1].kind)
}

func (g *group) partitionNames() []string {
	names := mapped(g.stored.Partitions, func(p *catalog.Partition) string { return p.Name })
	if g.listed() {
		names = append(names, mapped(g.Partitions, func(p resolve.Partition) string { return g.home(p.Name) })...)
	}
	return append(names, slices.Sorted(maps.Keys(g.ledger.Dropped))...)
}

func hint(name string, names []string) string {
	if nearest := suggest.Nearest(name, slices.Values(names)); nearest != "" {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
