package mondrian

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

type access uint8

const (
	none access = iota
	custom
	full
)

func (r *reader) access(e *element) access {
	return choose(r, e, "access", map[string]access{"none": none, "custom": custom, "all": full, "all_dimensions": custom})
}

func (r *reader) role(e *element) {
	role := definition.Role{Name: r.need(e, "name"), At: e.at}
	if e.one("Union") != nil {
		r.warn(e, "the role %q is left out: a union of roles is not supported; give its users each of the roles in it", role.Name)
		e.settle()
		return
	}
	for _, schema := range e.all("SchemaGrant") {
		role.AllCubes = r.access(schema) == full
		for _, grant := range schema.all("CubeGrant") {
			rule := r.cubeRule(grant)
			role.Cubes = append(slices.DeleteFunc(role.Cubes, func(earlier definition.CubeRule) bool { return earlier.Cube == rule.Cube }),
				rule)
		}
	}
	r.def.Roles = append(r.def.Roles, role)
}

// grants gathers what a <CubeGrant> says about one cube.
type grants struct {
	*reader
	definition.CubeRule
	dimensions []definition.Dimension
	granted    map[string]bool // the dimensions that a grant mentions, in lower case
}

func (r *reader) cubeRule(e *element) definition.CubeRule {
	level := r.access(e)
	g := &grants{
		reader: r, CubeRule: definition.CubeRule{Cube: r.need(e, "cube"), Deny: level == none, At: e.at}, granted: map[string]bool{},
	}
	if g.Deny {
		e.settle()
		return g.CubeRule
	}
	g.dimensions = r.dimensionsOf(g.Cube)
	for _, grant := range e.all("HierarchyGrant") {
		g.hierarchy(grant)
	}
	for _, grant := range e.all("DimensionGrant") {
		name := split(r.need(grant, "dimension"))[0]
		switch given := r.access(grant); {
		case given == full:
			g.granted[strings.ToLower(name)] = true
		case strings.EqualFold(name, "Measures"):
			g.Deny = g.Deny || given == none
		case given == none || !g.granted[strings.ToLower(name)]:
			g.deny(grant, name)
		}
	}
	for _, d := range g.dimensions {
		if level == custom && !g.granted[strings.ToLower(d.Name)] {
			g.deny(e, d.Name)
		}
	}
	return g.CubeRule
}

func (g *grants) deny(e *element, dimension string) {
	g.granted[strings.ToLower(dimension)] = true
	g.Dimensions = append(g.Dimensions, definition.DimensionRule{Dimension: dimension, Deny: true, At: e.at})
}

// dimensionsOf lists a cube's dimensions, each with its levels and hierarchies.
func (r *reader) dimensionsOf(name string) []definition.Dimension {
	cube := r.cubeNamed(name)
	if cube == nil {
		return nil
	}
	all := slices.Clone(cube.Dimensions)
	for _, include := range cube.Include {
		if from := r.cubeNamed(include.Cube); from != nil {
			all = append(all, slices.DeleteFunc(slices.Clone(from.Dimensions), func(d definition.Dimension) bool {
				return !slices.ContainsFunc(include.Dimensions, func(name string) bool { return strings.EqualFold(name, d.Name) })
			})...)
		}
	}
	for i, d := range all {
		if shared := r.shared(cmp.Or(d.Use, d.Name)); shared != nil && len(d.Levels)+len(d.Hierarchies) == 0 {
			all[i].Levels = shared.Levels
			all[i].Hierarchies = shared.Hierarchies
		}
	}
	return all
}

// locate reads [Time], [Time.Weekly] or [Time].[Weekly].
func (g *grants) locate(unique string) (dimension, hierarchy string) {
	name := strings.Join(split(unique), ".")
	for _, d := range g.dimensions {
		switch n := len(d.Name); {
		case strings.EqualFold(name, d.Name) && len(d.Levels) == 0 && len(d.Hierarchies) > 0:
			return d.Name, cmp.Or(d.Hierarchies[0].Name, d.Name)
		case strings.EqualFold(name, d.Name):
			return d.Name, d.Name
		case len(name) > n && strings.EqualFold(name[:n+1], d.Name+"."):
			dimension = d.Name
			hierarchy = name[n+1:]
		}
	}
	return cmp.Or(dimension, name), hierarchy
}

func (g *grants) hierarchy(e *element) {
	rule := definition.DimensionRule{At: e.at}
	rule.Dimension, rule.Hierarchy = g.locate(g.need(e, "hierarchy"))
	g.granted[strings.ToLower(rule.Dimension)] = true
	level := g.access(e)
	rule.FullTotals = choose(g.reader, e, "rollupPolicy", map[string]bool{"": true, "full": true, "partial": false, "hidden": false})
	switch measures := strings.EqualFold(rule.Dimension, "Measures"); {
	case measures && level == full:
		return
	case measures:
		g.measures(e, level)
		return
	case level == full && !g.hasSeveralHierarchies(rule.Dimension):
		return
	case level == full: // a rule with no restriction keeps the levels that it shares with a hidden hierarchy
		rule.FullTotals = false
	case level == none:
		rule.Deny = true
		rule.FullTotals = false
	default:
		g.members(e, &rule)
	}
	g.Dimensions = append(g.Dimensions, rule)
}

func (g *grants) hasSeveralHierarchies(dimension string) bool {
	return slices.ContainsFunc(g.dimensions, func(d definition.Dimension) bool {
		return d.Name == dimension && min(len(d.Levels), 1)+len(d.Hierarchies) > 1
	})
}

func (g *grants) members(e *element, rule *definition.DimensionRule) {
	if e.is("rollupPolicy", "hidden") {
		g.warn(e, `rollupPolicy="hidden" is not supported: totals cover the visible members, as under "partial"`)
	}
	rule.TopLevel = lastName(e.get("topLevel"))
	rule.BottomLevel = lastName(e.get("bottomLevel"))
	if rule.TopLevel == "(All)" {
		rule.TopLevel = ""
	}
	for i, grant := range e.all("MemberGrant") {
		member := g.need(grant, "member")
		if g.access(grant) != none {
			rule.Members = append(rule.Members, definition.MemberRule{Allow: member, At: grant.at})
			continue
		}
		if i == 0 { // in Mondrian, what no grant mentions is hidden
			rule.Members = append(rule.Members, definition.MemberRule{Deny: join([]string{rule.Dimension}), At: grant.at})
		}
		rule.Members = append(rule.Members, definition.MemberRule{Deny: member, At: grant.at})
	}
}

func (g *grants) measures(e *element, level access) {
	members := e.all("MemberGrant")
	for _, grant := range members {
		name := lastName(g.need(grant, "member"))
		g.OnlyMeasures = slices.DeleteFunc(g.OnlyMeasures, func(earlier string) bool { return strings.EqualFold(earlier, name) })
		if g.access(grant) != none {
			g.OnlyMeasures = append(g.OnlyMeasures, name)
		}
	}
	g.Deny = level == none || len(members) > 0 && len(g.OnlyMeasures) == 0
}

func lastName(path string) string {
	names := split(path)
	return names[len(names)-1]
}
