package roles

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/olap"
)

// selection is what a list of member rules leaves of a hierarchy.
type selection struct {
	hierarchy       olap.HierarchyID
	fullTotals      bool
	allowsAll       bool           // the All member is allowed, be there rules that hide some below it
	allowed         []olap.Set     // by depth
	visible         []olap.Set     // by depth: the allowed members and their ancestors
	within, without [2]olap.Filter // by reach
}

// selectMembers applies a rule's members in order. Top is the depth of its top level, where the All level has 0.
func selectMembers(ctx context.Context, origin olap.Snapshot, h olap.HierarchyID, rule olap.HierarchyRule, top int) (*selection, error) {
	s := origin.Schema()
	levels := s.Hierarchies[h].Levels
	allowed := make([]olap.Set, len(levels))
	deepest := 0
	allowsAll := rule.Members[0].Deny
	if allowsAll {
		allowed = subset.EveryMember(s, levels)
	}
	for i, member := range rule.Members {
		found, err := finder{origin, levels}.ruled(ctx, member, i+1)
		if err != nil {
			return nil, err
		}
		if len(member.Path) == 0 {
			allowsAll = !member.Deny
		}
		var under olap.Set
		for depth, l := range levels {
			if depth > 0 {
				under = s.Descendants(levels[depth-1], under, l)
			}
			if len(found[depth]) > 0 {
				under = under.Union(found[depth])
				deepest = max(deepest, depth)
			}
			if member.Deny {
				allowed[depth] = allowed[depth].Minus(under)
			} else {
				allowed[depth] = allowed[depth].Union(under)
			}
		}
	}
	chosen := &selection{hierarchy: h, fullTotals: rule.FullTotals, allowsAll: allowsAll, allowed: allowed, visible: slices.Clone(allowed)}
	for depth := len(levels) - 2; depth >= 0; depth-- {
		chosen.visible[depth] = allowed[depth].Union(s.Ancestors(levels[depth+1], chosen.visible[depth+1], levels[depth]))
	}
	chosen.within[shown], chosen.without[shown] = subset.Split(s, levels[:deepest+1], allowed)
	switch {
	case !rule.FullTotals:
		chosen.within[counted] = chosen.within[shown]
		chosen.without[counted] = chosen.without[shown]
	case top > 0:
		chosen.within[counted], chosen.without[counted] = subset.Split(s, levels[:top], chosen.visible)
	default:
		chosen.without[counted] = olap.AnyOf()
	}
	return chosen, nil
}
