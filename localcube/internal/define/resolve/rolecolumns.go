package resolve

import (
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// impliedRules returns the rules that hide the columns of hidden levels wherever
// else their dimension shows them: as a level, or as a property.
//
// Let a role deny the hierarchy Salary. Then Dept > Salary > Person ends at Dept,
// and a person loses the property Pay, if that is the same column. A hierarchy
// that has a rule with no restriction keeps its levels: the author asked for them.
func (r *resolver) impliedRules(cube *olap.Cube, rules []olap.HierarchyRule) (implied []olap.HierarchyRule) {
	for _, d := range cube.Dimensions {
		dimension := &r.db.Dimensions[d]
		o := r.tableOf(d)
		var hidden hiddenColumns
		keepsLevels := map[int]bool{}
		for _, rule := range rules {
			if h := indexOf(r.hierarchyNames(d), rule.Hierarchy); rule.Dimension == dimension.Name && h >= 0 {
				hidden.add(o, &o.Hierarchies[h], rule)
				keepsLevels[h] = keepsLevels[h] || isBare(rule)
			}
		}
		for h, hierarchy := range o.Hierarchies {
			rule := olap.HierarchyRule{Dimension: dimension.Name, Hierarchy: dimension.Hierarchies[h].Name}
			switch first := slices.IndexFunc(hierarchy.Levels, func(l Level) bool { return hidden.showIn(o, l) }); {
			case first < 0 || keepsLevels[h]:
			case first == 0:
				rule.Deny = true
			default:
				rule.DenyLevel = hierarchy.Levels[first].Name
			}
			for _, l := range hierarchy.Levels {
				for _, p := range o.Attributes[l.Attribute].Properties {
					if hasColumn(hidden.columns, p.Column) {
						rule.DenyProperties = append(rule.DenyProperties, p.Name)
					}
				}
			}
			if !isBare(rule) {
				implied = append(implied, rule)
			}
		}
	}
	return implied
}

// isBare reports whether a rule names a hierarchy and hides nothing.
func isBare(rule olap.HierarchyRule) bool {
	return !rule.Deny && rule.TopLevel+rule.BottomLevel+rule.DenyLevel == "" && len(rule.Members)+len(rule.DenyProperties) == 0
}

// hiddenColumns is what the hidden levels of one dimension are made of.
type hiddenColumns struct {
	columns    []Column
	attributes []int // a calendar's have no columns
}

// add notes the levels that a rule hides in a hierarchy.
func (hidden *hiddenColumns) add(o *DimensionTable, h *Hierarchy, rule olap.HierarchyRule) {
	shown := 0
	if !rule.Deny {
		shown = indexOf(mapped(h.Levels, func(l Level) string { return l.Name }), rule.BottomLevel) + 1
		if shown == 0 {
			return
		}
	}
	var open []Column
	for _, l := range h.Levels[:shown] {
		open = addColumns(open, shownColumns(&o.Attributes[l.Attribute]))
	}
	for _, l := range h.Levels[shown:] {
		a := &o.Attributes[l.Attribute]
		if rule.Deny && len(h.Levels) > 1 && a.Period != olap.NoPeriod {
			continue // to hide one calendar is not to hide the years of another
		}
		hidden.attributes = append(hidden.attributes, l.Attribute)
		// The first parts of a key are those of other attributes.
		for _, c := range append([]Column{a.Label, a.Captions}, a.Key[max(len(a.Key)-1, 0):]...) {
			if !c.IsZero() && !hasColumn(open, c) {
				hidden.columns = append(hidden.columns, c)
			}
		}
	}
	if rule.Deny && h.Parent != nil {
		hidden.columns = append(hidden.columns, h.Parent.Column)
	}
}

func (hidden *hiddenColumns) showIn(o *DimensionTable, l Level) bool {
	return slices.Contains(hidden.attributes, l.Attribute) ||
		slices.ContainsFunc(shownColumns(&o.Attributes[l.Attribute]), func(c Column) bool { return hasColumn(hidden.columns, c) })
}

// shownColumns returns those that the keys, names and captions of an attribute's members are read from.
func shownColumns(a *Attribute) []Column {
	return append([]Column{a.Label, a.Captions}, a.Key...)
}
