package flatten

import (
	"cmp"
	"context"
	"errors"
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
			tree := family{byName: map[string]*olap.Member{}}
			for i := range cancel.Range(ctx, len(axis.Tuples)) {
				member := axis.Tuples[i][h]
				tree.members = append(tree.members, member)
				tree.byName[member.UniqueName] = member
			}
			if err := tree.findAncestors(ctx, result.Cube, lookUp); err != nil {
				return nil, 0, err
			}
			ofAxis = append(ofAxis, tree.fields(ctx, axis.Properties, height)...)
		}
		fields, height = append(ofAxis, fields...), height*len(axis.Tuples)
	}
	return fields, height, ctx.Err()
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

// family is the members that an axis has of one hierarchy, and their ancestors.
type family struct {
	members []*olap.Member // one for each tuple
	byName  map[string]*olap.Member
}

func (f *family) findAncestors(ctx context.Context, cube string, lookUp Members) error {
	for i := range cancel.Range(ctx, len(f.members)) {
		for m := f.members[i]; m != nil && m.Parent != ""; m = f.byName[m.Parent] {
			if _, known := f.byName[m.Parent]; known {
				break
			}
			found, err := lookUp(ctx, olap.MemberQuery{Cube: cube, Of: m.Parent, Relatives: olap.Self | olap.Ancestors})
			hidden := errors.Is(err, olap.ErrUnknownName) && !errors.Is(err, olap.ErrOffline) // as a ragged tree's parent may be
			if err != nil && !hidden {
				return fmt.Errorf("find the ancestors of %s: %w", m.UniqueName, err)
			}
			f.byName[m.Parent] = nil
			for _, ancestor := range found {
				f.byName[ancestor.UniqueName] = cmp.Or(f.byName[ancestor.UniqueName], ancestor)
			}
		}
	}
	return ctx.Err()
}

func (f *family) fields(ctx context.Context, requested []string, stride int) []field {
	numbers := map[string]int{}
	for _, m := range f.byName {
		if ctx.Err() != nil {
			return nil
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
			if values := f.column(ctx, level, property); values != nil {
				fields = append(fields, field{fieldName(level, property), values, stride})
			}
		}
	}
	return fields
}

// column returns a property of each member's ancestor at a level, or nil if
// none of them has it.
func (f *family) column(ctx context.Context, level, property string) []olap.Value {
	values, found := make([]olap.Value, len(f.members)), false
	for i := range cancel.Range(ctx, len(f.members)) {
		m := f.members[i]
		// The bound guards against a server whose members are their own ancestors.
		for steps := len(f.byName); m != nil && m.Level != level && steps > 0; steps-- {
			m = f.byName[m.Parent]
		}
		if m == nil || m.Level != level {
			continue
		}
		if property == caption {
			values[i], found = olap.TextValue(cmp.Or(m.Caption, m.Name)), true
		} else if value, ok := m.Properties[property]; ok {
			values[i], found = value, true
		}
	}
	if !found {
		return nil
	}
	return values
}
