package members

import (
	"bytes"
	"context"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// describe completes the shapes of a hierarchy's levels.
func (t *Table) describe(ctx context.Context, h *resolve.Hierarchy, levels []*Level) error {
	for depth, l := range levels {
		l.Shape.Count = uint32(len(l.rows))
		var above *Level
		if depth > 0 {
			above = levels[depth-1]
			above.Shape.FirstChild = rollup.Starts(l.parents, len(above.rows))
		}
		names, err := t.Names(ctx, l.spec.Attribute)
		if err != nil {
			return err
		}
		if h.Parent != nil || !t.isNamedByNumber(l) {
			if l.Shape.Namesakes, err = l.namesakes(ctx, names); err != nil {
				return err
			}
		}
		if err := t.findGaps(ctx, l, above, names); err != nil {
			return err
		}
		if l.Shape.Operators, err = t.operators(ctx, l, names); err != nil {
			return err
		}
		l.parents = nil
	}
	return nil
}

// isNamedByNumber reports whether a level's names are its keys, and those are integers, such as the numbers of orders.
// Siblings then differ in their names, as they do in their keys.
func (t *Table) isNamedByNumber(l *Level) bool {
	a := &t.Dimension.Attributes[l.spec.Attribute]
	return len(a.Key) == 1 && nameColumn(a) == a.Key[0] && t.column(a.Key[0]).Type == olap.Integer
}

// namesakes finds the members that are named like an earlier sibling. Hidden
// data members, which are the only placeholders so far, take no name away.
func (l *Level) namesakes(ctx context.Context, names Names) (olap.Set, error) {
	var name, other []byte
	hidden := func(member int) bool { return l.Shape.Placeholders.Has(uint32(member)) }
	groups, err := rowset.GroupBy(ctx, len(l.rows), func(member int) uint64 {
		name = names.appendTo(name[:0], l.rows[member])
		other = rowset.AppendFolded(other[:0], name)
		l.namedUnknown = l.namedUnknown || bytes.EqualFold(name, []byte(UnknownName))
		if hidden(member) {
			return vector.Mix(vector.NullHash, uint64(member))
		}
		return vector.Mix(xxhash.Sum64(other), uint64(l.parents[member]))
	}, func(a, b int) bool {
		name = names.appendTo(name[:0], l.rows[a])
		other = names.appendTo(other[:0], l.rows[b])
		return l.parents[a] == l.parents[b] && !hidden(a) && !hidden(b) && bytes.EqualFold(name, other)
	})
	if err != nil {
		return nil, err
	}
	var namesakes []uint32
	for member, group := range groups.Of {
		if int(groups.First[group]) != member {
			namesakes = append(namesakes, uint32(member))
		}
	}
	return olap.SetOf(namesakes...), nil
}

// findGaps marks the members that make a hierarchy ragged.
func (t *Table) findGaps(ctx context.Context, l, above *Level, names Names) error {
	if err := t.hideByName(ctx, l, above, names); err != nil {
		return err
	}
	if l.spec.Hide.IsZero() {
		return nil
	}
	flags, err := t.column(l.spec.Hide).Load(ctx)
	if err != nil {
		return err
	}
	return l.hide(ctx, func(member int) bool { return flags.Value(int(l.rows[member])).Bool() })
}

// hideByName applies the level's rule "hideIf".
func (t *Table) hideByName(ctx context.Context, l, above *Level, names Names) error {
	var name, parentName []byte
	switch {
	case l.spec.HideIf == definition.Blank:
		return l.hide(ctx, func(member int) bool {
			name = names.column.AppendString(name[:0], int(l.rows[member]))
			return len(bytes.TrimSpace(name)) == 0
		})
	case l.spec.HideIf == definition.ParentsName && above != nil:
		parents, err := t.Names(ctx, above.spec.Attribute)
		if err != nil {
			return err
		}
		return l.hide(ctx, func(member int) bool {
			name = names.appendTo(name[:0], l.rows[member])
			parentName = parents.appendTo(parentName[:0], above.rows[l.parents[member]])
			return bytes.Equal(name, parentName)
		})
	}
	return nil
}

func (l *Level) hide(ctx context.Context, hidden func(member int) bool) error {
	var gaps []uint32
	err := cancel.Chunks(ctx, len(l.rows), func(from, to int) {
		for member := from; member < to; member++ {
			if hidden(member) {
				gaps = append(gaps, uint32(member))
			}
		}
	})
	if err != nil {
		return err
	}
	l.Shape.Placeholders = l.Shape.Placeholders.Union(olap.SetOf(gaps...))
	return nil
}

func (t *Table) operators(ctx context.Context, l *Level, names Names) (string, error) {
	a := &t.Dimension.Attributes[l.spec.Attribute]
	if a.Operator.IsZero() {
		return "", nil
	}
	c, err := t.column(a.Operator).Load(ctx)
	if err != nil {
		return "", err
	}
	operators := bytes.Repeat([]byte("+"), len(l.rows))
	err = each(ctx, len(l.rows), func(member int) error {
		row := int(l.rows[member])
		switch text := bytes.TrimSpace(c.AppendString(nil, row)); {
		case len(text) == 0 || l.Shape.DataMembers.Has(uint32(member)):
		case len(text) == 1 && bytes.ContainsAny(text, "+-*/~"):
			operators[member] = text[0]
		default:
			return fmt.Errorf("member %q has the operator %q in column %s: use one of + - * / ~", names.Of(row), text, a.Operator.Name)
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return string(operators), nil
}

// checkRelations holds the rows to what the definition says follows from what,
// since queries rely on that. The Mondrian dialect's do not.
func (trees *Trees) checkRelations(ctx context.Context) error {
	t := trees.Table
	if t.Dialect == olap.Mondrian || len(trees.Hierarchies) < 2 {
		return nil
	}
	for h, levels := range trees.Hierarchies {
		for _, l := range levels {
			if t.Dimension.Hierarchies[h].Parent != nil || len(l.rows) == t.Rows.Len() {
				continue
			}
			for _, other := range t.Dimension.Attributes[l.spec.Attribute].Determines {
				if err := t.checkRelation(ctx, l, &t.Dimension.Attributes[other]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (t *Table) checkRelation(ctx context.Context, l *Level, determined *resolve.Attribute) error {
	keys, err := t.Select(determined.Key...).Load(ctx)
	if err != nil {
		return err
	}
	return each(ctx, len(l.Of), func(row int) error {
		first := int(l.rows[l.Of[row]])
		if keys.Compare(row, first) == 0 {
			return nil
		}
		names, err := t.Names(ctx, l.spec.Attribute)
		if err != nil {
			return err
		}
		return fmt.Errorf("%s determines %s, but %q has both %s and %s: correct the data, or add a column to the key of %[1]s",
			t.Dimension.Attributes[l.spec.Attribute].Name, determined.Name, names.Of(first), keys.Describe(first), keys.Describe(row))
	})
}
