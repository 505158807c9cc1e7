package engine

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// outline returns the levels that the tuples of an empty axis would have come from,
// so that a table of no rows has the columns of one with some.
//
// It goes back through the axis's expression to the sets that were thinned. In
// NON EMPTY Order(Filter(Geo.City.Members, ...), ...) * {Product.Tea} those are
// the cities and Tea, so the outline is Country, City and Category.
func (q *query) outline(axis int, properties []string) (outline []olap.OutlineLevel) {
	for _, h := range q.shape(axis) {
		used := map[*space.Level]bool{}
		q.findLevels(q.Axes[axis].Node, h, used)
		depth := 0 // in levels
		for level := range used {
			depth = max(depth, level.Number+1)
		}
		for _, level := range h.Levels {
			if level.Number >= depth || level.Tiers[0].Kind == space.TopTier {
				continue
			}
			own := olap.OutlineLevel{UniqueName: level.UniqueName}
			if used[level] {
				own.Properties = q.propertiesOf(level, properties)
			}
			outline = append(outline, own)
		}
	}
	return outline
}

// findLevels adds the levels of h that a set is drawn from.
func (q *query) findLevels(n *eval.Node, h *space.Hierarchy, used map[*space.Level]bool) {
	q.Check()
	if n.Named != nil {
		n = n.Named
	}
	sources := sourcesOf(n, h)
	if (len(sources) == 0 || n.Func.Expands) && q.addLevelsOf(n, h, used) {
		return
	}
	for _, source := range sources {
		q.findLevels(source, h, used)
	}
	for _, arg := range n.Args {
		if arg == nil || arg.Type != eval.Level || !arg.Constant {
			continue
		}
		if level := arg.Expr.(eval.LevelExpr)(q.Eval); level != nil && level.Hierarchy == h {
			used[level] = true
		}
	}
}

// sourcesOf returns the arguments that a call takes its members of h from: all
// that it puts together, or else its first set.
func sourcesOf(n *eval.Node, h *space.Hierarchy) (sources []*eval.Node) {
	if n.Func == nil {
		return nil
	}
	joins := n.Is(eval.Gathers, eval.Crosses, eval.Unites, eval.Branches)
	for _, arg := range n.Args {
		switch {
		case arg == nil || !slices.Contains(arg.Shape, h):
		case joins:
			sources = append(sources, arg)
		case arg.Type == eval.Set:
			return []*eval.Node{arg}
		}
	}
	return sources
}

// addLevelsOf computes a set, a tuple or a member, and reports whether it has any member of h.
func (q *query) addLevelsOf(n *eval.Node, h *space.Hierarchy, used map[*space.Level]bool) (found bool) {
	var set space.Set
	failure := fault.Try(func() {
		q.Settle(func() {
			switch expr := n.Expr.(type) {
			case eval.SetExpr:
				set = expr(q.Eval)
			case eval.MemberExpr, eval.TupleExpr:
				if tuple, ok := q.AppendParts(nil, []*eval.Node{n}); ok {
					set = space.List(tuple.Shape(), tuple)
				}
			}
		})
	})
	if failure != nil || set.Len() == 0 { // it may stand in a branch that was not taken
		return false
	}
	for _, factor := range set.Factors() {
		k := slices.Index(factor.Hierarchies(), h)
		count := factor.Len()
		if _, _, oneLevel := factor.AsRun(); oneLevel {
			count = 1
		}
		for i := 0; k >= 0 && i < count; i++ {
			q.Check()
			used[factor.Member(i, k).Level] = true
			found = true
		}
	}
	return found
}

// propertiesOf returns those of some properties that a level's members have.
func (q *query) propertiesOf(level *space.Level, properties []string) []string {
	return slices.DeleteFunc(slices.Clone(properties), func(name string) bool {
		if space.IsIntrinsic(name) {
			return false
		}
		t := level.Tiers[0]
		if t.Stored == nil {
			return true
		}
		declared := slices.ContainsFunc(t.Stored.Properties, func(p olap.Property) bool { return p.Name == name })
		return !declared && (t.Count == 0 || q.AttributeOf(space.Member{Tier: t}, name).IsNull())
	})
}
