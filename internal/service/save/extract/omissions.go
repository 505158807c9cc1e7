package extract

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Schema returns that of a cube built from the recipe, with what the copy lacks.
// Where the missing members stand is not read from the server, so a formula may
// step only within a selected member, or in a level that the copy has all of.
func (e *Extract) Schema(ctx context.Context, built olap.Snapshot) (*olap.Schema, error) {
	s := *built.Schema()
	s.Hierarchies = slices.Clone(s.Hierarchies)
	s.Levels = slices.Clone(s.Levels)
	c := e.newComparison(built)
	for _, d := range e.dimensions {
		own := s.Dimensions[slices.IndexFunc(s.Dimensions, func(own olap.Dimension) bool { return own.Name == d.Name })]
		restricted := slices.DeleteFunc(slices.Clone(e.hierarchies), func(h *hierarchy) bool {
			return h.dimension != d || h.roots == nil || slices.ContainsFunc(h.roots, func(r root) bool { return r.Kind == olap.AllMember })
		})
		for _, h := range d.hierarchies {
			at := slices.IndexFunc(own.Hierarchies, func(id olap.HierarchyID) bool { return s.Hierarchies[id].Name == h.hierarchyName() })
			hierarchy := &s.Hierarchies[own.Hierarchies[at]]
			hierarchy.Cut.Shortened = h.bottom().UniqueName != h.Levels[len(h.Levels)-1].UniqueName
			if len(restricted) == 0 {
				continue
			}
			hierarchy.Cut.Sliced = true
			hierarchy.Cut.Filtered = true
			selected := make([]olap.Set, len(hierarchy.Levels))
			if len(restricted) == 1 && restricted[0] == h {
				if err := c.findRoots(ctx, h, selected); err != nil {
					return nil, err
				}
			}
			h.noteOmissions(&s, hierarchy, selected)
		}
	}
	return &s, nil
}

// findRoots gives the copy's ordinals of the selected members, by level.
func (c *comparison) findRoots(ctx context.Context, h *hierarchy, selected []olap.Set) error {
	if err := c.match(ctx, h); err != nil {
		return err
	}
	set, err := mdxparse.ParseExpr(c.localSet(h, h.scope()))
	if err != nil {
		return err
	}
	_, factors, err := engine.NewSession(engine.Options{}).Choose(ctx, c.snapshot, c.cube.Name, set)
	for _, factor := range factors {
		for _, m := range factor.Members {
			if m.Kind == calcs.MemberObject {
				depth := c.snapshot.Schema().Depth(m.Level)
				selected[depth] = selected[depth].Union(olap.SetOf(m.Ordinal))
			}
		}
	}
	return err
}

// noteOmissions takes every member for partial that does not lie under a selected one.
func (h *hierarchy) noteOmissions(s *olap.Schema, own *olap.Hierarchy, selected []olap.Set) {
	var spans []olap.Range // what lies under each selected member above
	for depth, id := range own.Levels {
		l := &s.Levels[id]
		for i, span := range spans {
			first := s.Levels[own.Levels[depth-1]].FirstChild
			spans[i] = olap.Range{Lo: first[span.Lo], Hi: first[span.Hi]}
		}
		under := olap.SetOfRanges(spans...)
		o := olap.Omissions{Selected: selected[depth], Partial: survey.All(l).Minus(under).Minus(selected[depth])}
		complete := !own.ParentChild && h.levels[depth].Count == int(l.Count)-l.Placeholders.Len()
		switch {
		case complete:
		case under.Len() < int(l.Count):
			o.Untold = true
		default:
			o.Gaps = gapsAround(spans)
		}
		if !slices.ContainsFunc(selected, func(members olap.Set) bool { return len(members) > 0 }) && depth == 0 {
			o.Selected = o.Partial // the file cannot tell which periods are selected
		}
		l.Omissions = o
		for m := range selected[depth].All() {
			spans = append(spans, olap.Range{Lo: m, Hi: m + 1})
		}
		slices.SortFunc(spans, func(a, b olap.Range) int { return int(a.Lo) - int(b.Lo) })
	}
}

// gapsAround puts a gap at both ends of each of some ranges, which are in order.
func gapsAround(spans []olap.Range) (gaps []olap.Gap) {
	for _, span := range spans {
		switch span.Len() {
		case 0:
		case 1:
			gaps = append(gaps, olap.Gap{Member: span.Lo, Before: survey.Uncounted, After: survey.Uncounted})
		default:
			gaps = append(gaps, olap.Gap{Member: span.Lo, Before: survey.Uncounted}, olap.Gap{Member: span.Hi - 1, After: survey.Uncounted})
		}
	}
	return gaps
}
