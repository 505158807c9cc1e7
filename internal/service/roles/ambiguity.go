package roles

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// maxChoices bounds the members that an error lists.
const maxChoices = 10

// ambiguity is the error of a rule that would allow several members. Its text names none of them.
type ambiguity struct {
	error
	choices string // the MDX for each, by key; not for the role's users
}

func (a *ambiguity) Unwrap() error { return a.error }

// ambiguous returns the error for the rule with a number, which some members fit.
func (f finder) ambiguous(ctx context.Context, found byDepth, number int) error {
	var choices []string
	for depth, members := range found {
		for member := range members.All() {
			if len(choices) == maxChoices {
				break
			}
			name, err := f.nameByKey(ctx, depth, member)
			if err != nil {
				return err
			}
			choices = append(choices, name)
		}
	}
	if more := found.count() - len(choices); more > 0 {
		choices = append(choices, fmt.Sprintf("and %d more", more))
	}
	return &ambiguity{faulty("member rule %d is ambiguous, and needs a key that only one member has", number), strings.Join(choices, ", ")}
}

// nameByKey returns the MDX for a member: its key, after those of as many of its ancestors as it takes.
func (f finder) nameByKey(ctx context.Context, depth int, member uint32) (string, error) {
	s := f.origin.Schema()
	hierarchy := &s.Hierarchies[s.Levels[f.levels[0]].Hierarchy]
	var keys [][]string
	for at := depth; ; at-- {
		level := f.levels[at]
		texts, err := survey.Pages(ctx, f.origin, level, olap.KeyField, olap.SetOf(member))
		if err != nil {
			return "", err
		}
		key, _ := texts.At(member)
		keys = slices.Insert(keys, 0, strings.Split(key, olap.KeySeparator))
		rule := olap.MemberRule{Keys: map[int][]string{}}
		if !hierarchy.ParentChild { // there a member may move to another level
			rule.Path = []string{s.Levels[level].Name}
		}
		for _, key := range keys {
			rule.Keys[len(rule.Path)] = key
			rule.Path = append(rule.Path, "")
		}
		found, err := f.find(ctx, rule)
		if err != nil {
			return "", err
		}
		if at == 0 || found.count() == 1 && len(found[depth]) > 0 {
			return spell(s, hierarchy, rule), nil
		}
		member = s.Levels[f.levels[at-1]].ParentOf(member)
	}
}

// spell writes the member of a rule as a definition would.
func spell(s *olap.Schema, h *olap.Hierarchy, rule olap.MemberRule) string {
	named := func(text string) syntax.Segment { return syntax.Segment{Kind: syntax.Bracketed, Text: text} }
	dimension := &s.Dimensions[h.Dimension]
	segments := []syntax.Segment{named(dimension.Name)}
	if len(dimension.Hierarchies) > 1 || rule.Keys[0] == nil && strings.EqualFold(rule.Path[0], h.Name) {
		segments = append(segments, named(h.Name))
	}
	for step, name := range rule.Path {
		if key := rule.Keys[step]; key != nil {
			segments = append(segments, syntax.Segment{Kind: syntax.Key, Keys: key})
		} else {
			segments = append(segments, named(name))
		}
	}
	return syntax.Print(&syntax.Name{Segments: segments})
}
