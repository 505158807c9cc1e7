package resolve

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

// guardOtherCubes keeps one cube from showing what a role hides in another. A
// cube that includes a guarded one keeps its rules. AllCubes does not show a cube
// that comes by the same facts in any other way, since those rules do not fit it.
func (r *resolver) guardOtherCubes(at definition.Place, role *olap.Role) {
	guarded := slices.DeleteFunc(slices.Clone(role.Cubes), func(rule olap.CubeRule) bool { return !restricts(rule) })
	for i := range r.db.Cubes {
		name := r.db.Cubes[i].Name
		var inherited []string
		for _, rule := range guarded {
			if r.includes(i, r.cubeIndex(rule.Cube)) {
				inherited = append(inherited, rule.Cube)
			}
		}
		own := slices.IndexFunc(role.Cubes, func(rule olap.CubeRule) bool { return rule.Cube == name })
		bypassed := slices.IndexFunc(guarded, func(rule olap.CubeRule) bool { return r.bypasses(i, rule) })
		switch {
		case own >= 0:
			role.Cubes[own].Includes = inherited
		case !role.AllCubes:
		case bypassed >= 0:
			role.Except = append(role.Except, name)
			r.db.Warnings = append(r.db.Warnings, strings.TrimPrefix(fmt.Sprintf(
				"%s: role %s does not show cube %s, which reads the facts that the role guards in cube %s: give %[3]s a rule of its own",
				at, role.Name, name, guarded[bypassed].Cube), ": "))
		case inherited != nil:
			role.Cubes = append(role.Cubes, olap.CubeRule{Cube: name, Includes: inherited})
		}
	}
}

func restricts(rule olap.CubeRule) bool {
	return rule.Deny || len(rule.OnlyMeasures)+len(rule.DenyMeasures) > 0 ||
		slices.ContainsFunc(rule.Hierarchies, func(h olap.HierarchyRule) bool { return !isBare(h) })
}

func (r *resolver) cubeIndex(name string) int {
	return indexOf(mapped(r.def.Cubes, func(c definition.Cube) string { return c.Name }), name)
}

// includes reports whether a cube takes objects from another, directly or not.
func (r *resolver) includes(cube, other int) bool {
	return slices.ContainsFunc(r.def.Cubes[cube].Include, func(include definition.Include) bool {
		from := r.cubeIndex(include.Cube)
		return from == other || r.includes(from, other)
	})
}

// bypasses reports whether a cube reads facts that a rule guards, without including them from the rule's cube.
func (r *resolver) bypasses(cube int, rule olap.CubeRule) bool {
	ruled := r.cubeIndex(rule.Cube)
	own := r.groupsOf(cube)
	guarded := r.groupsOf(ruled)
	if r.includes(cube, ruled) {
		own = without(own, guarded)
	}
	if rule.Deny { // to hide a cube says nothing of those that it includes
		for _, include := range r.def.Cubes[ruled].Include {
			guarded = without(guarded, r.groupsOf(r.cubeIndex(include.Cube)))
		}
	}
	tables := r.tablesOf(guarded)
	return slices.ContainsFunc(r.tablesOf(own), func(t tableKey) bool { return slices.Contains(tables, t) })
}

func without(groups, others []olap.GroupID) []olap.GroupID {
	return slices.DeleteFunc(groups, func(g olap.GroupID) bool { return slices.Contains(others, g) })
}

func (r *resolver) groupsOf(cube int) []olap.GroupID {
	groups := mapped(r.db.Cubes[cube].Measures, func(m olap.MeasureID) olap.GroupID { return r.db.Measures[m].Group })
	slices.Sort(groups)
	return slices.Compact(groups)
}

// tableKey is equal for tables that pick their rows from the same ones.
type tableKey struct{ source, schema, from, sql, sheet string }

func (r *resolver) tablesOf(groups []olap.GroupID) (keys []tableKey) {
	for _, id := range groups {
		g := &r.db.Groups[id]
		for _, p := range append([]Partition{g.Default}, g.Partitions...) {
			t := p.Table
			key := tableKey{source: t.Source, schema: strings.ToLower(t.Schema), sql: t.SQL, sheet: strings.ToLower(t.Read.Sheet)}
			if t.Source == r.def.Source {
				key.source = ""
			}
			if len(t.Dialects) > 0 {
				key.sql += fmt.Sprint(t.Dialects)
			}
			key.from = stem(t.From)
			keys = append(keys, key)
		}
	}
	return keys
}

// stem returns the same for a data file and for the name that stands for it.
func stem(from string) string {
	from = path.Clean(strings.ToLower(from))
	for _, ending := range []string{".gz", ".zst", ".csv", ".tsv", ".txt", ".parquet", ".xlsx"} {
		from = strings.TrimSuffix(from, ending)
	}
	return from
}
