package discover

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	membersRowset     = "MDSCHEMA_MEMBERS"
	memberRestriction = "MEMBER_UNIQUE_NAME"
)

func members() *table {
	return &table{
		name: membersRowset, guid: "c8b522de-5cf3-11ce-ade5-00aa0044773d", doc: "The members of each hierarchy, in natural order.",
		restrictions: byCube("DIMENSION_UNIQUE_NAME", "HIERARCHY_UNIQUE_NAME", "LEVEL_UNIQUE_NAME", "LEVEL_NUMBER",
			"MEMBER_NAME", memberRestriction, "MEMBER_CAPTION", "MEMBER_TYPE", "TREE_OP", "CUBE_SOURCE", "SCOPE"),
		columns: inCube(
			text("DIMENSION_UNIQUE_NAME", dimensionName),
			text("HIERARCHY_UNIQUE_NAME", hierarchyName),
			text("LEVEL_UNIQUE_NAME", func(o *object) string { return o.member.Level }),
			number("LEVEL_NUMBER", uintType, func(o *object) int { return o.member.LevelNumber }),
			number("MEMBER_ORDINAL", uintType, func(o *object) int { return max(o.member.Ordinal, 0) }),
			text("MEMBER_NAME", func(o *object) string { return o.member.Name }),
			text(memberRestriction, func(o *object) string { return o.member.UniqueName }),
			number("MEMBER_TYPE", intType, func(o *object) int64 { return soap.MemberType(o.member.Kind) }),
			null("MEMBER_GUID", uuidType),
			text("MEMBER_CAPTION", func(o *object) string { return o.member.Caption }),
			number("CHILDREN_CARDINALITY", uintType, func(o *object) int { return o.member.ChildCount }),
			number("PARENT_LEVEL", uintType, func(o *object) int { return max(o.member.LevelNumber-1, 0) }),
			optional("PARENT_UNIQUE_NAME", func(o *object) string { return o.member.Parent }),
			number("PARENT_COUNT", uintType, func(o *object) int { return min(len(o.member.Parent), 1) }),
			null("DESCRIPTION", stringType),
			null("EXPRESSION", stringType),
			optional("MEMBER_KEY", func(o *object) string { return o.member.Properties["MEMBER_KEY"].String() }),
			always("IS_PLACEHOLDERMEMBER", false),
			null("IS_DATAMEMBER", booleanType),
			constant("SCOPE", intType, globalScope),
			number("DEPTH", intType, func(o *object) int { return o.member.Depth }),
		),
		objects: under(eachCube, membersIn),
	}
}

func membersIn(q *query, at place) (objects []object, err error) {
	wanted, _ := hierarchiesIn(q, at)
	places := map[string]*place{}
	for _, h := range wanted {
		places[h.named.UniqueName] = h.place
	}
	seen := map[string]bool{}
	for _, ask := range memberQueries(q, at.cube, wanted) {
		ask.Cube = at.cube.Name
		ask.Properties = true
		found, err := at.database.Members(q.ctx, ask)
		if errors.Is(err, olap.ErrUnknownName) || errors.Is(err, olap.ErrSyntax) || errors.Is(err, olap.ErrType) {
			continue // a name that matches nothing gives no rows
		}
		if err != nil {
			return nil, err
		}
		objects = slices.Grow(objects, len(found))
		for _, m := range found {
			if in := places[m.Hierarchy]; in != nil && !seen[m.UniqueName] {
				objects = append(objects, object{place: in, member: m})
				if ask.Relatives != 0 { // only relatives can overlap
					seen[m.UniqueName] = true
				}
			}
		}
	}
	return objects, nil
}

// memberQueries narrows the search as far as the restrictions allow.
func memberQueries(q *query, cube *olap.CubeInfo, hierarchies []object) (asks []olap.MemberQuery) {
	if names, ok := q.restrictions[memberRestriction]; ok {
		relatives := olap.Self
		if ops, ok := q.restrictions["TREE_OP"]; ok {
			mask, _ := maskOf(ops)
			relatives = olap.Relatives(mask & int64(olap.Ancestors<<1-1))
		}
		for _, name := range names {
			if relatives != 0 && !namesStructure(cube, name) {
				asks = append(asks, olap.MemberQuery{Of: name, Relatives: relatives})
			}
		}
		return asks
	}
	_, byName := q.restrictions["LEVEL_UNIQUE_NAME"]
	_, byNumber := q.restrictions["LEVEL_NUMBER"]
	for _, h := range hierarchies {
		if !byName && !byNumber {
			asks = append(asks, olap.MemberQuery{Of: h.named.UniqueName})
			continue
		}
		for i, level := range h.hierarchy.Levels {
			if q.admits("LEVEL_UNIQUE_NAME", level.UniqueName) && (h.hierarchy.ParentChild || q.admits("LEVEL_NUMBER", strconv.Itoa(i))) {
				asks = append(asks, olap.MemberQuery{Of: level.UniqueName})
			}
		}
	}
	return asks
}

// namesStructure reports whether a name is a dimension's, a hierarchy's or a level's.
func namesStructure(cube *olap.CubeInfo, name string) bool {
	return slices.ContainsFunc(cube.Dimensions, func(d olap.DimensionInfo) bool {
		return strings.EqualFold(d.UniqueName, name) || slices.ContainsFunc(d.Hierarchies, func(h olap.HierarchyInfo) bool {
			return strings.EqualFold(h.UniqueName, name) || slices.ContainsFunc(h.Levels, func(l olap.LevelInfo) bool {
				return strings.EqualFold(l.UniqueName, name)
			})
		})
	})
}
