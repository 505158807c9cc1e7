package plan

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/olap"
)

// FollowDimensions demands the facts that changed dimensions leave wrong, whatever the commands ask for.
func (p *Group) FollowDimensions(ctx context.Context) ([]Step, error) {
	g := p.group
	if len(g.Ledger.Sources) == 0 {
		return nil, nil
	}
	if i := slices.IndexFunc(g.Links, isRetyped); i >= 0 && !g.Rekeyed {
		return p.readAgain("the keys of " + g.Links[i].Name + " have another type"), nil
	}
	l, err := p.changedAliases(ctx)
	if err != nil {
		return nil, err
	}
	if l != nil {
		return p.readAgain("keys that differ only in case or trailing blanks now join dimension " + l.Name + " otherwise"), nil
	}
	// A partition that stays in its database finds its facts by its member's name.
	if g.By != nil && g.ByLink().To.Changed && g.AnyInDatabase() {
		if steps, err := p.repartition(ctx); steps != nil || err != nil {
			return steps, err
		}
	}
	return p.unloadOrphans(ctx)
}

// readAgain forgets all facts, and demands them and their aggregations.
func (p *Group) readAgain(why string) []Step {
	p.wanted.all = true
	p.aggregated.all = true
	return p.record(ResetGroup{p.group.Name, why})
}

// isRetyped reports whether a column of the link's key has become text, or has ceased to be. Facts
// are read in the key's type, so 007 in a fact was 7 for as long as all keys were numbers.
func isRetyped(l *staging.Link) bool {
	return l.Bridge == nil && slices.ContainsFunc(l.Key, func(c resolve.Column) bool {
		return slices.Contains(l.To.Retyped, staging.IndexOfColumn(l.To.Needed, c))
	})
}

// changedAliases returns a link whose dimension has changed which keys are aliases, or of what, or else nil.
func (p *Group) changedAliases(ctx context.Context) (*staging.Link, error) {
	g := p.group
	neverChecked := p.planner.refreshing && !p.planner.version.Ledger.LooseKeys
	for column := range g.Layout.Keys {
		l := g.Links[slices.IndexFunc(g.Links, func(l *staging.Link) bool { return l.Column == column })]
		if !l.FactKey().Checked() || !l.To.Changed && !neverChecked {
			continue
		}
		if hold, err := aliasesHold(ctx, l); err != nil || !hold {
			return l, err
		}
	}
	return nil, nil
}

// aliasesHold reports whether a link's dimension, as it is now, gives the facts' keys the aliases that they have.
func aliasesHold(ctx context.Context, l *staging.Link) (bool, error) {
	dictionary, err := l.Group.Dictionary(ctx, l.Column)
	if err != nil {
		return false, err
	}
	keys := dictionary.Keys()
	if !keys.HasText() {
		return true, nil
	}
	join, err := l.Join(ctx, keys)
	if err != nil {
		return false, err
	}
	targets, err := keys.LookUp(ctx, join.Respelled().Take(join.Loose))
	if err != nil || slices.Contains(targets, olap.None) {
		return false, err
	}
	var aliases staging.IDMap
	for i, id := range join.Loose {
		aliases = aliases.With(id, targets[i])
	}
	return slices.Equal(aliases, dictionary.Aliases()), nil
}

// unloadOrphans has the facts read again whose keys have left a dimension, where such facts are to be rejected.
func (p *Group) unloadOrphans(ctx context.Context) ([]Step, error) {
	g := p.group
	var steps []Step
	for _, l := range g.Links {
		if g.BadRows.UnknownKey != definition.Reject || !l.FactKey().Checked() || !l.To.HasTrees() {
			continue
		}
		dictionary, err := g.Dictionary(ctx, l.Column)
		if err != nil {
			return nil, err
		}
		keys := dictionary.Keys()
		rows, err := l.RowsOf(ctx, keys)
		if err != nil {
			return nil, err
		}
		orphaned := func(id uint32) bool { return rows[id] == olap.None && !keys.HasNull(int(id)) }
		for f := range g.Fragments() {
			used, err := g.ReadUsage(ctx, f.Used)
			if err != nil {
				return nil, err
			}
			if used != nil && slices.ContainsFunc(slices.Collect(used[l.Column].All()), orphaned) {
				steps = append(steps, Unload{g.Name, f.Source, f.Base, "some of its keys have left dimension " + l.Name})
				p.want(g.PartitionOf(f.Base), true)
			}
		}
	}
	return p.record(steps...), nil
}

// Repartition has a group that is in demand read again, if the members that divide it have changed.
func (p *Group) Repartition(ctx context.Context) ([]Step, error) {
	if !p.wanted.any() || p.group.By == nil || len(p.group.Ledger.Sources) == 0 {
		return nil, nil
	}
	steps, err := p.repartition(ctx)
	return steps, p.group.Wrap(err)
}

func (p *Group) repartition(ctx context.Context) ([]Step, error) {
	misplaced, err := hasMisplacedFacts(ctx, p.group)
	if err != nil || !misplaced {
		return nil, err
	}
	aggregated := p.aggregated.any()
	steps := p.readAgain("the members that divide it have changed")
	p.aggregated.all = aggregated
	return steps, nil
}

// hasMisplacedFacts reports whether some stored facts now belong to another base partition.
func hasMisplacedFacts(ctx context.Context, g *staging.Group) (bool, error) {
	partitioner, err := g.NewPartitioner(ctx)
	if err != nil {
		return false, err
	}
	for f := range g.Fragments() {
		used, err := g.ReadUsage(ctx, f.Used)
		if err != nil {
			return false, err
		}
		ids := bitset.Set(nil).With(f.Key)
		if used != nil {
			ids = ids.Union(used[partitioner.Link.Column])
		}
		for id := range ids.All() {
			if int(id) >= len(partitioner.Of) || partitioner.BaseOf(id) != f.Base {
				return true, nil
			}
		}
	}
	return false, nil
}
