package subset

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/olap"
)

// maxGaps bounds the gaps that are listed for a level outside time.
const maxGaps = 4096

// noteOmissions says what a hierarchy lacks, on top of what the origin's did.
func (b *builder) noteOmissions(ctx context.Context, h olap.HierarchyID, cut *olap.Cut, tiers []*tier) error {
	from := &b.From.Hierarchies[h]
	kept := b.Hierarchies[h]
	isTime := b.From.Dimensions[from.Dimension].Time
	sliced := !b.spec.Secret && !b.Rows[from.Dimension].Everything()
	cut.Sliced = cut.Sliced || sliced
	cut.Filtered = cut.Filtered || kept.Beyond != nil
	cut.Shortened = cut.Shortened || len(tiers) < len(from.Levels)
	if err := b.checkOperators(from, tiers); err != nil {
		return err
	}
	for _, t := range tiers {
		if t.whole {
			continue
		}
		had := &b.From.Levels[t.from].Omissions
		o := olap.Omissions{
			Gaps: t.gaps(b.From), Untold: had.Untold, Selected: t.ownSet(had.Selected), Partial: t.ownSet(had.Partial),
			Merged: t.ownSet(had.Merged).Union(t.restSet()), Unreckoned: t.ownSet(had.Unreckoned),
			Idle: t.ownSet(had.Idle.Union(b.From.Levels[t.from].DataMembers.Minus(t.shown))),
		}
		if !isTime && len(o.Gaps) > 0 && (b.spec.Secret || len(o.Gaps) > maxGaps) {
			o.Gaps = nil
			o.Untold = true
		}
		t.level.Omissions = o
	}
	err := b.noteUnreckoned(from, tiers)
	partial := make([]olap.Set, len(tiers))
	if err == nil && kept.Beyond != nil {
		partial, err = survey.MembersOver(ctx, b.origin, from.Levels[:len(tiers)], *kept.Beyond)
	}
	if err == nil && (kept.Beyond != nil || kept.Unsure != nil) {
		b.noteSelection(&kept, tiers, partial)
	}
	return err
}

// noteSelection marks the members that were chosen, and those of which rows are missing.
func (b *builder) noteSelection(kept *Hierarchy, tiers []*tier, partial []olap.Set) {
	for depth, t := range tiers {
		var selected, unsure olap.Set
		switch {
		case kept.Selected != nil:
			selected = kept.Selected[depth]
		case depth == 0:
			selected = kept.Members[0]
		default:
			selected = b.From.Descendants(tiers[depth-1].from, partial[depth-1], t.from)
		}
		if kept.Unsure != nil {
			unsure = kept.Unsure[depth]
		}
		o := &t.level.Omissions
		whole := o.Selected.Union(t.ownSet(selected)).Minus(t.ownSet(partial[depth])).Minus(o.Partial)
		o.Selected = whole.Union(o.Selected.Intersect(o.Partial)).Union(t.ownSet(selected.Intersect(unsure)))
		o.Partial = o.Partial.Union(t.ownSet(partial[depth].Union(unsure)))
	}
}

// checkOperators refuses totals that unary operators decide, where those would be the plain sum of hidden members.
func (b *builder) checkOperators(from *olap.Hierarchy, tiers []*tier) error {
	for depth, l := range from.Levels {
		if IsSigned(&b.From.Levels[l]) && (depth >= len(tiers) || tiers[depth].hasRests()) {
			return errs.New(olap.ErrUnsupported, "totals of %s would include hidden members that have unary operators", from.Name)
		}
	}
	return nil
}

// noteUnreckoned marks the members that lack a child which multiplies or divides.
func (b *builder) noteUnreckoned(from *olap.Hierarchy, tiers []*tier) error {
	for _, t := range tiers {
		l := &b.From.Levels[t.from]
		if t.whole || !strings.ContainsAny(l.Operators, "*/") {
			continue
		}
		lost := olap.SetOf(slices.DeleteFunc(slices.Collect(survey.All(l).Minus(t.shown).All()), func(m uint32) bool {
			return l.Operators[m] != '*' && l.Operators[m] != '/'
		})...)
		switch {
		case t.above != nil:
			o := &t.above.level.Omissions
			o.Unreckoned = o.Unreckoned.Union(t.above.ownSet(b.From.Ancestors(t.from, lost, t.above.from)))
		case len(lost) > 0 && from.AllName != "":
			return errs.New(olap.ErrUnsupported,
				"the total of %s is a product or a ratio of its members, and one of those is left out", from.Name)
		}
	}
	return nil
}

// gaps counts the members that are missing beside each one that stays. Of the
// months of a year, let March and August stay:
//
//	         Before  After   Elder  Younger
//	March    2       4       2      0        April is in the next quarter
//	August   4       4       1      1
func (t *tier) gaps(s *olap.Schema) (gaps []olap.Gap) {
	l := &s.Levels[t.from]
	shown := slices.Collect(t.shown.All())
	for i, m := range shown {
		run := olap.Range{Hi: l.Count} // between the neighbours that stay
		if i > 0 {
			run.Lo = shown[i-1] + 1
		}
		if i+1 < len(shown) {
			run.Hi = shown[i+1]
		}
		if run.Len() == 1 && len(l.Omissions.Gaps) == 0 {
			continue
		}
		siblings := olap.Range{Hi: l.Count}
		if t.above != nil {
			parents := &s.Levels[t.above.from]
			siblings = parents.Children(parents.ParentOf(m))
		}
		gap := gapWithin(l, m, run, olap.Range{Lo: max(run.Lo, siblings.Lo), Hi: min(run.Hi, siblings.Hi)})
		if gap != (olap.Gap{}) {
			gap.Member = t.holder(m)
			gaps = append(gaps, gap)
		}
	}
	return gaps
}

// gapWithin counts the members on each side of m in a run, and in the siblings among
// those. It adds the ones that the origin lacked there already.
func gapWithin(l *olap.Level, m uint32, run, siblings olap.Range) (gap olap.Gap) {
	add := func(count *uint32, n uint32) { *count = min(*count+n, survey.Uncounted) }
	listed := func(lo, hi uint32) uint32 {
		return uint32(olap.SetOfRanges(olap.Range{Lo: lo, Hi: hi}).Minus(l.Placeholders).Len())
	}
	related := func(lo, hi uint32) uint32 {
		if len(olap.SetOfRanges(olap.Range{Lo: lo, Hi: hi}).Intersect(l.Placeholders).Minus(l.DataMembers)) > 0 {
			return survey.Uncounted // the children of a gap in a ragged tree are siblings too
		}
		return listed(lo, hi)
	}
	gap = olap.Gap{
		Before:  listed(run.Lo, m),
		After:   listed(m+1, run.Hi),
		Elder:   related(siblings.Lo, m),
		Younger: related(m+1, siblings.Hi),
	}
	for _, had := range survey.GapsIn(l, run) {
		if had.Member <= m {
			add(&gap.Before, had.Before)
		}
		if had.Member >= m {
			add(&gap.After, had.After)
		}
	}
	for _, had := range survey.GapsIn(l, siblings) {
		if had.Member <= m {
			add(&gap.Elder, had.Elder)
		}
		if had.Member >= m {
			add(&gap.Younger, had.Younger)
		}
	}
	return gap
}
