package process

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// check brings a group's partitions into line with the members: their bounds, and which aggregations still hold.
func (g *group) check(ctx context.Context) error {
	b := g.batch
	maps, _ := g.lookUpBytes()
	return b.budget.run(ctx, need{job: "the partitions of " + g.Name, cores: 1, least: maps}, func(int64) error {
		v, err := g.view(1)
		if err == nil {
			err = g.bound(ctx, v)
		}
		if err == nil && (b.options.Definition != nil ||
			slices.ContainsFunc(g.links, func(l *link) bool { return l.origin.stored.Stamp != b.checked[l.origin.Name] })) {
			err = g.spoil(ctx, v)
		}
		return err
	})
}

// bound holds the facts to their partitions' slices, and says where each
// partition's facts lie. For those that stay in a database, and may change
// there, that is only what the definition promises.
func (g *group) bound(ctx context.Context, v *reader.Version) error {
	if slices.ContainsFunc(g.links, func(l *link) bool { return !l.origin.stored.Processed }) {
		return nil
	}
	for p := range g.pieces() {
		if err := g.checkSlice(ctx, v, p); err != nil {
			return placed(g.spec(p.part).At, "partition "+g.Name+"/"+p.part, err)
		}
	}
	for _, p := range g.stored.Partitions {
		var err error
		if p.Bounds, err = g.bounds(ctx, v, p); err != nil {
			return err
		}
		slices.SortFunc(p.Bounds, func(a, b olap.Term) int { return int(a.Level - b.Level) })
	}
	return nil
}

func (g *group) bounds(ctx context.Context, v *reader.Version, p *catalog.Partition) (bounds olap.Product, err error) {
	if p.Storage != definition.MOLAP || !p.Processed {
		if g.By != nil {
			return g.boundsOfParts(ctx, v, p.Name)
		}
		for _, into := range g.ledger.Merged {
			if into == p.Name {
				return nil, nil
			}
		}
		return g.boundsOfSlice(ctx, v, p.Name)
	}
	used, err := g.usage(ctx, p.Used)
	if err != nil {
		return nil, err
	}
	for _, l := range g.links {
		level, ok := g.boundingLevel(v.Schema(), l, p.Name)
		if !ok {
			continue
		}
		members, whole, err := g.membersOf(ctx, v, level, used[l.column])
		if err != nil {
			return nil, err
		}
		if whole && len(members) > 0 {
			bounds = append(bounds, olap.Term{
				Level: level, Members: olap.SetOfRanges(olap.Range{Lo: members[0].Lo, Hi: members[len(members)-1].Hi}),
			})
		}
	}
	return bounds, nil
}

// boundingLevel returns the level, if any, by which a dimension is likely to tell partitions apart.
func (g *group) boundingLevel(s *olap.Schema, l *link, partition string) (olap.LevelID, bool) {
	if g.By != nil && g.By.Dimension == l.Dimension {
		return levelOf(s, *g.By), true
	}
	hierarchy := 0
	slice := g.spec(partition).Slice
	if i := slices.IndexFunc(slice, func(m resolve.Member) bool { return m.Dimension == l.Dimension }); i >= 0 {
		hierarchy = slice[i].Hierarchy
	} else if !l.origin.Time || len(g.stored.Partitions) == 1 {
		return 0, false
	}
	for _, level := range slices.Backward(levelsOf(s, l.Dimension, hierarchy)) {
		if l.Bridge == nil && s.Reaches(g.id, level) {
			return level, true
		}
	}
	return 0, false
}

// membersOf returns the members of a level that some ids lie under, and whether each lies under one.
func (g *group) membersOf(ctx context.Context, v *reader.Version, level olap.LevelID, ids idSet) (members olap.Set, whole bool, err error) {
	ordinals, err := v.Ordinals(ctx, g.id, level)
	if err != nil {
		return nil, false, err
	}
	var found idSet
	for id := range ids.all() {
		if ordinals[id] >= scan.Absent {
			return nil, false, nil
		}
		found = found.with(ordinals[id : id+1])
	}
	return olap.SetOf(slices.Collect(found.all())...), true, nil
}

func (g *group) boundsOfParts(ctx context.Context, v *reader.Version, partition string) (olap.Product, error) {
	d, err := g.newDivider(ctx)
	if err != nil {
		return nil, err
	}
	ordinals, err := v.Ordinals(ctx, g.id, levelOf(v.Schema(), *g.By))
	if err != nil {
		return nil, err
	}
	var members []uint32
	for id, part := range d.of {
		if ordinals[id] < scan.Absent && g.home(d.names[part]) == partition {
			members = append(members, ordinals[id])
		}
	}
	if len(members) == 0 { // they went with its facts
		return nil, nil
	}
	return olap.Product{{Level: levelOf(v.Schema(), *g.By), Members: olap.SetOf(members...)}}, nil
}

func (g *group) boundsOfSlice(ctx context.Context, v *reader.Version, part string) (bounds olap.Product, err error) {
	for _, l := range g.links {
		terms, complete, err := g.sliceOf(ctx, v, l, part)
		if err != nil {
			return nil, err
		}
		if len(terms) == 0 || !complete || l.Bridge != nil {
			continue
		}
		s := v.Schema()
		bound := olap.Term{Level: slices.MaxFunc(terms, func(a, b olap.Term) int { return int(a.Level - b.Level) }).Level}
		for _, t := range terms {
			if complete = complete && s.Levels[t.Level].Hierarchy == s.Levels[bound.Level].Hierarchy; complete {
				bound.Members = bound.Members.Union(s.Descendants(t.Level, t.Members, bound.Level))
			}
		}
		if complete {
			bounds = append(bounds, bound)
		}
	}
	return bounds, nil
}

// sliceOf returns a term for each member of a dimension in a part's slice, and whether they all exist.
func (g *group) sliceOf(ctx context.Context, v *reader.Version, l *link, part string) (terms []olap.Term, complete bool, err error) {
	complete = true
	for _, m := range g.spec(part).Slice {
		if m.Dimension != l.Dimension {
			continue
		}
		term, err := mapping.Find(ctx, v, m)
		if err != nil {
			return nil, false, err
		}
		terms = append(terms, term)
		complete = complete && len(term.Members) > 0
	}
	return terms, complete, nil
}

func (g *group) checkSlice(ctx context.Context, v *reader.Version, p piece) error {
	if len(g.spec(p.part).Slice) == 0 || !p.Held {
		return nil
	}
	used, err := g.usage(ctx, p.Used)
	if err != nil {
		return err
	}
	for _, l := range g.links {
		terms, _, err := g.sliceOf(ctx, v, l, p.part)
		if err != nil {
			return err
		} else if len(terms) == 0 || l.Bridge != nil {
			continue
		}
		outside := slices.Collect(used[l.column].all())
		for _, t := range terms {
			ordinals, err := v.Ordinals(ctx, g.id, t.Level)
			if err != nil {
				return err
			}
			outside = slices.DeleteFunc(outside, func(id uint32) bool { return t.Members.Has(ordinals[id]) })
		}
		if len(outside) > 0 {
			return fmt.Errorf(`the facts with %s lie outside its slice (%s): correct the slice, or leave them out with "where"`,
				spellKey(l.key().Columns, l.keys(), int(outside[0])), spellSlice(g.spec(p.part).Slice, l))
		}
	}
	return nil
}

func spellSlice(slice []resolve.Member, l *link) string {
	var names []string
	for _, m := range slice {
		if m.Dimension == l.Dimension {
			names = append(names, "["+l.name+"].["+strings.Join(m.Path, "].[")+"]")
		}
	}
	return strings.Join(names, ", ")
}
