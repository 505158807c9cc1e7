package roles

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/cube/valuetext"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/olap"
)

// finder finds the members of a hierarchy that a rule names.
//
// A query takes the first member that fits a name. A rule must not: which one is
// first changes with the data. So a finder follows every reading of a name, and
// returns all that fit.
type finder struct {
	origin olap.Snapshot
	levels []olap.LevelID
}

// byDepth is some members of each level of a hierarchy.
type byDepth []olap.Set

func (members byDepth) count() (n int) {
	for _, set := range members {
		n += set.Len()
	}
	return n
}

// ruled returns the members that the rule with a number applies to.
func (f finder) ruled(ctx context.Context, rule olap.MemberRule, number int) (byDepth, error) {
	found, err := f.find(ctx, rule)
	switch {
	case err != nil || len(rule.Path) == 0:
		return found, err
	case found.count() == 0:
		return nil, faulty("member rule %d names a member that does not exist", number)
	case rule.Deny:
		return found, nil
	}
	found = f.listed(found)
	if found.count() > 1 {
		return nil, f.ambiguous(ctx, found, number)
	}
	return found, nil
}

// listed leaves out placeholders, which often have the name of a member above or
// below them. Where there are only those, the highest stay.
func (f finder) listed(found byDepth) byDepth {
	s := f.origin.Schema()
	listed := make(byDepth, len(found))
	for depth, l := range f.levels {
		listed[depth] = found[depth].Minus(s.Levels[l].Placeholders)
	}
	for depth := 0; listed.count() == 0 && depth < len(found); depth++ {
		listed[depth] = found[depth]
	}
	return listed
}

// find returns the members that fit a rule's path. The empty path leads to all of the top level.
func (f finder) find(ctx context.Context, rule olap.MemberRule) (byDepth, error) {
	s := f.origin.Schema()
	every := subset.EveryMember(s, f.levels)
	first := make(byDepth, len(f.levels))
	inLevel := make(byDepth, len(f.levels))
	first[0] = every[0]
	if len(rule.Path) == 0 {
		return first, nil
	}
	for depth, l := range f.levels {
		members := every[depth].Minus(s.Levels[l].DataMembers) // which have the names and keys of their parents
		switch {
		case rule.Keys[0] != nil:
			first[depth] = members
		case len(rule.Path) > 1 && strings.EqualFold(s.Levels[l].Name, rule.Path[0]):
			inLevel[depth] = members
		}
	}
	found, err := f.follow(ctx, rule, 0, f.throughPlaceholders(first))
	if err != nil || inLevel.count() == 0 {
		return found, err
	}
	others, err := f.follow(ctx, rule, 1, inLevel)
	for depth, members := range others {
		found[depth] = found[depth].Union(members)
	}
	return found, err
}

// throughPlaceholders adds the children of the placeholders among some members, since a path may leave those out.
func (f finder) throughPlaceholders(members byDepth) byDepth {
	s := f.origin.Schema()
	for depth, above := range f.levels[:len(f.levels)-1] {
		skipped := members[depth].Intersect(s.Levels[above].Placeholders)
		members[depth+1] = members[depth+1].Union(s.Descendants(above, skipped, f.levels[depth+1]))
	}
	return members
}

// follow takes the steps of a path from one on, which is among some candidates.
func (f finder) follow(ctx context.Context, rule olap.MemberRule, step int, candidates byDepth) (found byDepth, err error) {
	s := f.origin.Schema()
	found = make(byDepth, len(f.levels))
	for ; step < len(rule.Path); step++ {
		children := make(byDepth, len(f.levels))
		for depth, l := range f.levels {
			if key := rule.Keys[step]; key != nil {
				found[depth], err = f.withKey(ctx, depth, candidates[depth], key)
			} else {
				found[depth], err = f.search(ctx, depth, candidates[depth], olap.NameField, rule.Path[step])
			}
			if err != nil {
				return nil, err
			}
			if depth+1 < len(f.levels) {
				children[depth+1] = s.Descendants(l, found[depth], f.levels[depth+1])
			}
		}
		candidates = f.throughPlaceholders(children)
	}
	return found, nil
}

// search returns those among some members whose field is a text, ignoring case.
func (f finder) search(ctx context.Context, depth int, among olap.Set, field olap.Field, text string) (olap.Set, error) {
	if len(among) == 0 {
		return nil, nil
	}
	within := olap.Range{Lo: among[0].Lo, Hi: among[len(among)-1].Hi}
	search := olap.Search{Level: f.levels[depth], Field: field, Within: within, Match: olap.Equals, Text: text}
	reply, err := f.origin.Read(ctx, olap.Batch{Searches: []olap.Search{search}})
	if err != nil {
		return nil, err
	}
	return reply.Found[0].Intersect(among), nil
}

// withKey returns those among some members that have a key. As in a query, a key
// with more parts than the level's own starts with the keys of ancestors, or ends with them.
func (f finder) withKey(ctx context.Context, depth int, among olap.Set, key []string) (olap.Set, error) {
	s := f.origin.Schema()
	level := f.levels[depth]
	own := max(1, len(s.Levels[level].KeyTypes))
	if len(key) <= own {
		return f.withOwnKey(ctx, depth, among, key)
	}
	if depth == 0 || len(among) == 0 {
		return nil, nil
	}
	var found olap.Set
	above := f.levels[depth-1]
	cut := len(key) - own
	for _, split := range []struct{ ancestors, own []string }{{key[:cut], key[cut:]}, {key[own:], key[:own]}} {
		parents, err := f.withKey(ctx, depth-1, s.Ancestors(level, among, above), split.ancestors)
		if err != nil {
			return nil, err
		}
		members, err := f.withOwnKey(ctx, depth, s.Descendants(above, parents, level).Intersect(among), split.own)
		if err != nil {
			return nil, err
		}
		found = found.Union(members)
	}
	return found, nil
}

// withOwnKey minds case, as nothing else tells apart two members that are named by their keys.
func (f finder) withOwnKey(ctx context.Context, depth int, among olap.Set, key []string) (olap.Set, error) {
	level := f.levels[depth]
	wanted := valuetext.Key(f.origin.Schema().Levels[level].KeyTypes, key)
	alike, err := f.search(ctx, depth, among, olap.KeyField, wanted)
	if err != nil {
		return nil, err
	}
	keys, err := survey.Pages(ctx, f.origin, level, olap.KeyField, alike)
	if err != nil {
		return nil, err
	}
	return olap.SetOf(slices.DeleteFunc(slices.Collect(alike.All()), func(member uint32) bool {
		text, _ := keys.At(member)
		return text != wanted
	})...), nil
}
