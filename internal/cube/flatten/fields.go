package flatten

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

const caption = "MEMBER_CAPTION"

// field is a column that describes the members of one axis.
type field struct {
	name   string
	values []olap.Value // one for each tuple of the axis
	stride int          // how many rows in turn share a tuple
}

// rowFields returns the fields of the axes after the first, outermost first,
// and the number of rows.
func rowFields(ctx context.Context, result *olap.Cellset, lookUp Members) (fields []field, height int, err error) {
	height = 1
	for _, axis := range result.Axes[min(1, len(result.Axes)):] {
		ofAxis := outlineFields(axis.Outline)
		for h := range axis.Hierarchies {
			tree, err := newMemberTree(ctx, axis.Tuples, h)
			if err != nil {
				return nil, 0, err
			}
			if err := tree.findAncestors(ctx, result.Cube, lookUp); err != nil {
				return nil, 0, err
			}
			ofHierarchy, err := tree.fields(ctx, axis.Properties, height)
			if err != nil {
				return nil, 0, err
			}
			ofAxis = append(ofAxis, ofHierarchy...)
		}
		fields = append(ofAxis, fields...)
		height *= len(axis.Tuples)
	}
	return fields, height, nil
}

// outlineFields returns the fields that an axis with no tuples would have had.
func outlineFields(outline []olap.OutlineLevel) (fields []field) {
	for _, level := range outline {
		for _, property := range withCaption(level.Properties) {
			fields = append(fields, field{name: fieldName(level.UniqueName, property)})
		}
	}
	return fields
}

func withCaption(properties []string) []string {
	others := slices.DeleteFunc(slices.Clone(properties), func(p string) bool { return p == caption })
	return append([]string{caption}, others...)
}

func fieldName(level, property string) string {
	return level + ".[" + strings.ReplaceAll(property, "]", "]]") + "]"
}

// memberTree is the members that an axis has of one hierarchy, and their ancestors.
type memberTree struct {
	members []*olap.Member // one for each tuple
	byName  map[string]*olap.Member
}

// newMemberTree takes the member at one position of each tuple.
func newMemberTree(ctx context.Context, tuples []olap.Tuple, position int) (*memberTree, error) {
	t := &memberTree{members: make([]*olap.Member, 0, len(tuples)), byName: map[string]*olap.Member{}}
	err := cancel.Chunks(ctx, len(tuples), func(from, to int) {
		for _, tuple := range tuples[from:to] {
			member := tuple[position]
			t.members = append(t.members, member)
			t.byName[member.UniqueName] = member
		}
	})
	return t, err
}

// findAncestors adds the parents that the axis lacks, and then theirs.
func (t *memberTree) findAncestors(ctx context.Context, cube string, lookUp Members) error {
	for children := t.members; len(children) > 0; {
		var missing []string
		err := cancel.Chunks(ctx, len(children), func(from, to int) {
			for _, m := range children[from:to] {
				if _, known := t.byName[m.Parent]; !known && m.Parent != "" {
					t.byName[m.Parent] = nil
					missing = append(missing, m.Parent)
				}
			}
		})
		if err != nil {
			return err
		}
		finder := parentFinder{cube: cube, lookUp: lookUp, wanted: len(missing), listed: map[string]*olap.Member{}}
		children = nil
		for _, name := range missing {
			if t.byName[name] != nil { // as an ancestor of an earlier one
				continue
			}
			found, err := finder.find(ctx, name)
			if err != nil {
				return fmt.Errorf("find %s and its ancestors: %w", name, err)
			}
			for _, m := range found {
				t.byName[m.UniqueName] = cmp.Or(t.byName[m.UniqueName], m)
			}
			children = append(children, found...)
		}
	}
	return nil
}

// fields returns, for each level from the top down, its caption and those of the requested properties that it has.
func (t *memberTree) fields(ctx context.Context, requested []string, stride int) ([]field, error) {
	numbers := map[string]int{}
	for _, m := range t.byName {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if m != nil && m.Kind != olap.AllMember {
			numbers[m.Level] = max(numbers[m.Level], m.LevelNumber)
		}
	}
	levels := slices.SortedFunc(maps.Keys(numbers), func(a, b string) int {
		return cmp.Or(cmp.Compare(numbers[a], numbers[b]), cmp.Compare(a, b))
	})
	properties := withCaption(requested)

	var fields []field
	for _, level := range levels {
		for _, property := range properties {
			values := make([]olap.Value, len(t.members))
			found := false
			err := cancel.Chunks(ctx, len(t.members), func(from, to int) {
				for i := from; i < to; i++ {
					if value, ok := t.property(t.members[i], level, property); ok {
						values[i] = value
						found = true
					}
				}
			})
			if err != nil {
				return nil, err
			}
			if found {
				fields = append(fields, field{fieldName(level, property), values, stride})
			}
		}
	}
	return fields, nil
}

// property returns a property of a member's ancestor at a level, if it has one.
func (t *memberTree) property(m *olap.Member, level, name string) (olap.Value, bool) {
	// The bound guards against a server whose members are their own ancestors.
	for steps := len(t.byName); m != nil && m.Level != level && steps > 0; steps-- {
		m = t.byName[m.Parent]
	}
	if m == nil || m.Level != level {
		return olap.Value{}, false
	}
	if name == caption {
		return olap.TextValue(cmp.Or(m.Caption, m.Name)), true
	}
	value, ok := m.Properties[name]
	return value, ok
}
