package grain

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/olap"
)

// Filter rewrites a filter in the levels that a group's facts know of, for its measures that have a rule.
func Filter(ctx context.Context, from olap.Snapshot, group olap.GroupID, rule Rule, f olap.Filter) (olap.Filter, error) {
	s := from.Schema()
	unreached := func(l olap.LevelID) bool { return !s.Reaches(group, l) }
	if !slices.ContainsFunc(f.Levels(), unreached) {
		return f, nil
	}
	c := &coarsener{from: from, schema: s, group: group, rule: rule, rows: map[olap.LevelID]*olap.Slice{}}
	var products []olap.Product
	for _, p := range f.Products() {
		product, admits, err := c.product(ctx, p)
		if err != nil {
			return f, err
		}
		if admits {
			products = append(products, product)
		}
	}
	return olap.AnyOf(products...), nil
}

type coarsener struct {
	from   olap.Snapshot
	schema *olap.Schema
	group  olap.GroupID
	rule   Rule
	rows   map[olap.LevelID]*olap.Slice // by a fine level, its pairs with the facts' own
}

// product also reports whether the product admits any fact.
func (c *coarsener) product(ctx context.Context, p olap.Product) (coarse olap.Product, admits bool, err error) {
	for _, term := range p {
		link := c.schema.Groups[c.group].Link(c.schema.DimensionOf(term.Level))
		switch {
		case link == nil && !c.rule.Unrelated:
			return nil, false, nil
		case link == nil:
		case c.schema.Reaches(c.group, term.Level):
			coarse = append(coarse, term)
		case c.rule.BelowGrain && c.schema.Groups[c.group].Repeats != olap.AsDialect && len(c.termsOn(p, link.Dimension)) > 1:
			term, err := c.together(ctx, Finest(c.schema, link), c.termsOn(p, link.Dimension))
			if err != nil {
				return nil, false, err
			}
			coarse = append(coarse, term)
		case !c.rule.BelowGrain && c.schema.Groups[c.group].Repeats == olap.AsDialect:
			return nil, false, nil // Mondrian does not look whether a member is wholly within
		default:
			term, err := c.term(ctx, c.nearest(Finest(c.schema, link), term.Level), term)
			if err != nil {
				return nil, false, err
			}
			coarse = append(coarse, term)
		}
	}
	return coarse, true, ctx.Err()
}

func (c *coarsener) termsOn(p olap.Product, d olap.DimensionID) olap.Product {
	return slices.DeleteFunc(slices.Clone(p), func(t olap.Term) bool { return c.schema.DimensionOf(t.Level) != d })
}

// together returns the members of the facts' level that lie over a row which all of some terms admit.
func (c *coarsener) together(ctx context.Context, level olap.LevelID, terms olap.Product) (olap.Term, error) {
	members, err := survey.MembersOver(ctx, c.from, []olap.LevelID{level}, olap.AnyOf(terms))
	if err != nil {
		return olap.Term{}, err
	}
	return olap.Term{Level: level, Members: members[0]}, nil
}

// nearest returns a level that has the attribute of another, in a fine level's own hierarchy if there is one.
func (c *coarsener) nearest(level, fine olap.LevelID) olap.LevelID {
	s := c.schema
	for _, l := range s.Hierarchies[s.Levels[fine].Hierarchy].Levels {
		if s.Levels[l].Attribute == s.Levels[level].Attribute && s.Reaches(c.group, l) {
			return l
		}
	}
	return level
}

// term returns the members of the facts' level that lie partly, or by the rule wholly, within a finer term.
func (c *coarsener) term(ctx context.Context, level olap.LevelID, fine olap.Term) (olap.Term, error) {
	within, without, err := c.over(ctx, level, fine)
	if !c.rule.BelowGrain {
		within = within.Minus(without)
	}
	return olap.Term{Level: level, Members: within}, err
}

// over returns the members of a level that lie over a row which a term admits, and over one which it does not.
func (c *coarsener) over(ctx context.Context, level olap.LevelID, fine olap.Term) (within, without olap.Set, err error) {
	s := c.schema
	if s.Levels[level].Hierarchy == s.Levels[fine.Level].Hierarchy {
		others := olap.SetOfRanges(olap.Range{Hi: s.Levels[fine.Level].Count}).Minus(fine.Members)
		return s.Ancestors(fine.Level, fine.Members, level), s.Ancestors(fine.Level, others, level), nil
	}
	levels := []olap.LevelID{min(level, fine.Level), max(level, fine.Level)}
	if c.rows[fine.Level] == nil {
		reply, err := c.from.Read(ctx, olap.Batch{Slices: []olap.Request{{Group: olap.NoGroup, Grain: levels}}})
		if err != nil {
			return nil, nil, err
		}
		c.rows[fine.Level] = reply.Slices[0]
	}
	pairs := c.rows[fine.Level]
	at := slices.Index(levels, level)
	var in, out []uint32
	for row := range pairs.Rows {
		switch member := pairs.Members[at][row]; {
		case member == olap.None:
		case fine.Members.Has(pairs.Members[1-at][row]):
			in = append(in, member)
		default:
			out = append(out, member)
		}
	}
	return olap.SetOf(in...), olap.SetOf(out...), nil
}
