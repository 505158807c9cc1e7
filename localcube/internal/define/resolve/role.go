package resolve

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/olap"
)

func (r *resolver) role(spec definition.Role) olap.Role {
	role := olap.Role{Name: spec.Name, AllCubes: spec.AllCubes}
	cubes := mapped(r.db.Cubes, func(c olap.Cube) string { return c.Name })
	ruled := namespace{kind: "rule for a cube"}
	for _, rule := range spec.Cubes {
		cube := &r.db.Cubes[pick(rule.At, "there is no cube", cubes, rule.Cube)]
		ruled.add(rule.At, cube.Name)
		measure := func(name string) string { return r.pickMeasure(rule.At, cube, name) }
		hierarchies := mapped(rule.Dimensions, func(d definition.DimensionRule) olap.HierarchyRule { return r.hierarchyRule(cube, d) })
		role.Cubes = append(role.Cubes, olap.CubeRule{
			Cube: cube.Name, Deny: rule.Deny,
			OnlyMeasures: mapped(rule.OnlyMeasures, measure), DenyMeasures: mapped(rule.DenyMeasures, measure),
			Hierarchies: append(hierarchies, r.impliedRules(cube, hierarchies)...),
		})
	}
	r.guardOtherCubes(spec.At, &role)
	return role
}

func (r *resolver) hierarchyRule(cube *olap.Cube, spec definition.DimensionRule) olap.HierarchyRule {
	at := spec.At
	d := cube.Dimensions[pick(at, "cube "+cube.Name+" has no dimension", r.dimensionNames(cube.Dimensions), spec.Dimension)]
	rule := olap.HierarchyRule{Dimension: r.db.Dimensions[d].Name, Deny: spec.Deny, FullTotals: spec.FullTotals}
	if spec.Deny && (len(spec.Members) > 0 || spec.TopLevel != "" || spec.BottomLevel != "") {
		fail(at, `this rule denies all of %q, so it takes no "members" or levels`, spec.Dimension)
	}
	if spec.Deny && spec.Hierarchy == "" {
		return rule
	}
	hierarchies := r.hierarchyNames(d)
	h := 0
	if spec.Hierarchy != "" {
		h = pick(at, "dimension "+rule.Dimension+" has no hierarchy", hierarchies, spec.Hierarchy)
	}
	for i, m := range spec.Members {
		if (m.Allow == "") == (m.Deny == "") {
			fail(m.At, `a rule for a member has either "allow" or "deny"`)
		}
		var member olap.MemberRule
		member, h = r.memberRule(m, d, h, spec.Hierarchy != "" || i > 0)
		rule.Members = append(rule.Members, member)
	}
	rule.Hierarchy = hierarchies[h]
	tree := &r.tableOf(d).Hierarchies[h]
	level := func(name string) string {
		if name == "" || tree.Parent != nil { // the tiers of a parent-child tree follow from its data
			return name
		}
		names := mapped(tree.Levels, func(l Level) string { return l.Name })
		return names[pick(cmp.Or(at, r.def.At), "hierarchy "+rule.Hierarchy+" has no level", names, name)]
	}
	rule.TopLevel = level(spec.TopLevel)
	rule.BottomLevel = level(spec.BottomLevel)
	return rule
}

// memberRule resolves a rule for a member of a dimension's hierarchy h, and
// returns that hierarchy. Unless h is settled, the member's name chooses it.
func (r *resolver) memberRule(spec definition.MemberRule, d olap.DimensionID, h int, settled bool) (olap.MemberRule, int) {
	mdx := spec.Allow + spec.Deny
	hierarchies := r.hierarchyNames(d)
	name, ok := checkExpr(spec.At, "the member", mdx).(*syntax.Name)
	if !ok {
		fail(spec.At, "%q is not a member's name, such as [Geo].[FR].[Paris] or [Geo].[City].&[75056]", mdx)
	}
	written := r.withDimension(name.Segments, d)
	plain := mapped(written, func(s syntax.Segment) syntax.Segment {
		if s.Kind == syntax.Key {
			return syntax.Segment{Kind: syntax.Bracketed, Text: s.String()}
		}
		return s
	})
	member := r.member(spec.At, []olap.DimensionID{d}, syntax.Print(&syntax.Name{Segments: plain}))
	rule := olap.MemberRule{Path: member.Path, Deny: spec.Deny != ""}
	for i, s := range written[len(written)-len(member.Path):] {
		if s.Kind != syntax.Key {
			continue
		}
		if rule.Keys == nil {
			rule.Keys = map[int][]string{}
		}
		rule.Keys[i] = s.Keys
	}
	// The first hierarchy is what a path gives that names none. A key means
	// something else in each hierarchy, so there it matters whether it was named.
	named := member.Hierarchy != 0 ||
		rule.Keys != nil && (!strings.EqualFold(written[0].Text, r.db.Dimensions[d].Name) ||
			len(written) > 2 && strings.EqualFold(written[1].Text, hierarchies[0]))
	switch {
	case settled && named && member.Hierarchy != h:
		fail(spec.At, "%s is not in the hierarchy %q: give that one a rule of its own", mdx, hierarchies[h])
	case settled:
	case !named && rule.Keys[1] != nil:
		h = max(r.hierarchyWithLevel(d, rule.Path[0]), 0)
	default:
		h = member.Hierarchy
	}
	return rule, h
}

// withDimension puts a dimension before a name that starts with one of its hierarchies or levels.
func (r *resolver) withDimension(name []syntax.Segment, d olap.DimensionID) []syntax.Segment {
	dimension := r.db.Dimensions[d].Name
	first := name[0].Text
	inside := indexOf(r.hierarchyNames(d), first) >= 0 || r.hierarchyWithLevel(d, first) >= 0
	if !inside || len(name) == 1 || strings.EqualFold(first, dimension) {
		return name
	}
	return append([]syntax.Segment{{Kind: syntax.Bracketed, Text: dimension}}, name...)
}

// hierarchyWithLevel returns the first of a dimension's hierarchies that has a level, or -1.
func (r *resolver) hierarchyWithLevel(d olap.DimensionID, level string) int {
	return slices.IndexFunc(r.tableOf(d).Hierarchies, func(h Hierarchy) bool {
		names := mapped(h.Levels, func(l Level) string { return l.Name })
		if h.Parent != nil {
			names = append(names, h.Parent.Tiers...)
		}
		return indexOf(names, level) >= 0
	})
}
