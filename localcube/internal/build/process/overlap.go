package process

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
)

// rivals yields the listed partitions that no slice keeps from having a reading's rows.
func (g *group) rivals(r *reading) iter.Seq[*resolve.Partition] {
	return func(yield func(*resolve.Partition) bool) {
		for i := 0; g.listed() && !r.foreign() && i < len(g.Partitions); i++ {
			if p := &g.Partitions[i]; p.Name != r.part && !g.ledger.Dropped[p.Name] && !g.apart(p.Slice, r.spec.Slice) && !yield(p) {
				return
			}
		}
	}
}

// checkComparable fails if a rival has rows of a reading's table, and its
// condition does not tell [group.checkOverlap] which.
func (g *group) checkComparable(ctx context.Context, readings []*reading) error {
	for _, r := range readings {
		for p := range g.rivals(r) {
			record, stored := g.ledger.Sources[p.Name], g.stored.Partition(g.home(p.Name))
			stays := record != nil && stored != nil && stored.Processed &&
				!slices.ContainsFunc(readings, func(r *reading) bool { return r.part == p.Name })
			switch alike := p.SharesTable(r.spec); {
			case alike && stays && record.Binding != hashOf(g.batch.identify(&p.Table)):
				return g.clash(r, "%s has rows of the same table from an earlier definition, which could count twice: process it too",
					p.Name)
			case alike && reflect.DeepEqual(p.Table.Read, r.spec.Table.Read):
			case alike || g.meets(ctx, r.feed, p):
				return g.clash(r, `%s reads the same table under another name or with other settings, so rows could count twice: `+
					`give both the same "source", "from" and "read", or disjoint slices`, p.Name)
			}
		}
	}
	return nil
}

// meets reports whether a partition reads some of a feed's files, or its table.
// It contacts no other database, and a table that cannot be opened is another.
func (g *group) meets(ctx context.Context, f *feed, p *resolve.Partition) bool {
	if p.Table.Source != f.spec.Table.Source && strings.Contains(g.batch.identify(&p.Table).Source, "://") {
		return false
	}
	t, err := g.batch.table(ctx, &p.Table)
	if err != nil {
		return false
	}
	own, _ := f.table.Source.Places(ctx, f.query().Table)
	other, _ := t.Source.Places(ctx, t.Query().Table)
	return slices.ContainsFunc(own, func(place string) bool { return slices.Contains(other, place) })
}

func (g *group) clash(r *reading, format string, args ...any) error {
	return placed(r.spec.At, "partition "+g.Name+"/"+r.part, fmt.Errorf(format, args...))
}

// checkOverlap fails if a rival's condition admits one of a reading's rows. That takes a pass over their table.
func (g *group) checkOverlap(ctx context.Context, r *reading) error {
	rivals := slices.DeleteFunc(slices.Collect(g.rivals(r)), func(p *resolve.Partition) bool { return !p.SharesTable(r.spec) })
	if len(rivals) > 1 { // one pass clears them all, unless a bad value in one's column hides what the others have
		if found, err := r.sharedWith(ctx, rivals...); err != nil || found == (shared{}) {
			return err
		}
	}
	for _, p := range rivals {
		if found, err := r.sharedWith(ctx, p); err != nil {
			return err
		} else if found.row != "" {
			return g.clash(r, `%s is also in %s, and would count twice: give them "where" conditions that exclude each other`,
				found.row, p.Name)
		}
	}
	return nil
}

// sharedWith looks for one of the feed's rows that any of some partitions admits as well.
func (f *feed) sharedWith(ctx context.Context, others ...*resolve.Partition) (found shared, err error) {
	condition := func(p *resolve.Partition) string {
		return dialect.Dialect(f.table.Source.Dialect()).Embed(cmp.Or(p.Table.Where, "1 = 1"))
	}
	spec := *f.table.Spec
	spec.Where = condition(f.spec) + " AND (" + strings.Join(mapped(others, condition), " OR ") + ")"
	return firstRow(ctx, mapping.Table{Source: f.table.Source, Spec: &spec})
}

// apart reports whether no fact can lie in two slices: in some hierarchy, no
// member of one is at or above a member of the other.
func (g *group) apart(a, b []resolve.Member) bool {
	return slices.ContainsFunc(g.links, func(l *link) bool {
		pairs := 0
		for _, x := range a {
			for _, y := range b {
				if x.Dimension != l.Dimension || y.Dimension != l.Dimension {
					continue
				}
				depth := min(len(x.Path), len(y.Path))
				pairs++
				if x.Hierarchy != y.Hierarchy || slices.EqualFunc(x.Path[:depth], y.Path[:depth], strings.EqualFold) {
					return false
				}
			}
		}
		return pairs > 0 && l.Bridge == nil
	})
}
