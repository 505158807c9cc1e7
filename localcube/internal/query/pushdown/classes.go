package pushdown

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/olap"
)

// classes divides the ids of a key column as far as one request does.
type classes struct {
	of      []uint32 // by id; olap.None where it has no class
	samples []uint32 // an id of each class
	ids     []uint32 // all that have a class
	// others are the ids that have a member, and are not admitted. Unless orphans are
	// left out, the two must be told apart, so these are a class too: the last.
	others []uint32
	policy orphanPolicy
	// respellable are the ids whose new spellings are not to be left out, though other orphans are.
	respellable []uint32
	// filtered says that only facts with one of the ids are admitted.
	filtered bool
	// hidesKeys says that some facts are not for this request to see.
	hidesKeys bool
	// pure says that each class is a cell of its own along this column.
	pure bool
	// dimension names one that the column leads to, for messages.
	dimension string
}

// boundingBox returns terms that every admitted fact meets, and the levels that
// decide among the facts that meet them.
func boundingBox(filter olap.Filter) (box olap.Product, deciding []olap.LevelID) {
	products := filter.Products()
	if len(products) == 1 {
		return products[0], nil
	}
	for _, level := range filter.Levels() {
		if members, bounded := rollup.Projection(products, level); bounded {
			box = append(box, olap.Term{Level: level, Members: members})
		}
	}
	return box, filter.Levels()
}

// classify returns nil if the request has no use for the column.
func (p *partition) classify(
	ctx context.Context, group olap.GroupID, column int, grain []olap.LevelID, filter olap.Filter,
) (*classes, error) {
	box, deciding := boundingBox(filter)
	elsewhere := func(level olap.LevelID) bool { return p.Columns[p.Schema.DimensionOf(level)] != column }
	box = slices.DeleteFunc(slices.Clone(box), func(t olap.Term) bool { return elsewhere(t.Level) })
	deciding = slices.DeleteFunc(deciding, elsewhere)
	levels := append(slices.DeleteFunc(slices.Clone(grain), elsewhere), deciding...)
	needed := len(levels)+len(box) > 0
	except := p.Except != nil && !elsewhere(p.Except.Level)
	if !needed && !except && !p.Keys[column].Optional {
		return nil, nil
	}
	policy, respellable, err := p.policyOf(ctx, group, column, box, needed)
	if err != nil {
		return nil, err
	}
	if p.Keys[column].Optional {
		box = append(box, p.anyMember(group, column)...)
	}
	c := &classes{
		ids:         vector.Sequence(0, p.Keys[column].Known.Len()),
		policy:      policy,
		respellable: respellable,
		filtered:    policy == leaveOut,
		hidesKeys:   !filter.Everything(),
		pure:        len(deciding) == 0,
	}
	c.of = make([]uint32, len(c.ids))
	placed, err := p.narrow(ctx, group, column, c, except)
	if err != nil {
		return nil, err
	}
	for _, term := range box {
		ordinals, bridge, err := p.membersOf(ctx, group, term.Level, c)
		if err != nil {
			return nil, err
		}
		admits := func(row uint32) bool {
			return int(row) < len(ordinals) && (term.Members.Has(ordinals[row]) || term.Members == nil && ordinals[row] != scan.Absent)
		}
		c.ids = slices.DeleteFunc(c.ids, func(id uint32) bool {
			if bridge == nil {
				return !admits(id)
			}
			return int(id)+1 >= len(bridge.Start) || !slices.ContainsFunc(bridge.Rows[bridge.Start[id]:bridge.Start[id+1]], admits)
		})
		if bridge != nil { // one row must meet all terms, which the scan sees to
			if err := c.split(ctx, vector.Sequence(0, len(c.of))); err != nil {
				return nil, err
			}
		}
	}
	for _, level := range levels {
		ordinals, bridge, err := p.membersOf(ctx, group, level, c)
		if err != nil {
			return nil, err
		}
		if bridge != nil {
			ordinals = vector.Sequence(0, len(c.of))
		}
		if err := c.split(ctx, ordinals); err != nil {
			return nil, err
		}
	}
	if err := c.finish(ctx); err != nil {
		return nil, err
	}
	if !c.filtered {
		c.addOthers(placed)
	}
	return c, ctx.Err()
}

// narrow drops the ids that the partition excepts, and those that are to be taken
// for orphans. It returns all but the latter.
func (p *partition) narrow(ctx context.Context, group olap.GroupID, column int, c *classes, except bool) (placed []uint32, err error) {
	terms := p.anyMember(group, column)
	if except {
		terms = olap.Product{p.Except.Term}
	}
	if !p.MayHaveChanged || len(terms) == 0 {
		return slices.Clone(c.ids), nil
	}
	ordinals, _, err := p.membersOf(ctx, group, terms[0].Level, c)
	if err != nil {
		return nil, err
	}
	c.ids = slices.DeleteFunc(c.ids, func(id uint32) bool { return isMemberless(ordinals, id) })
	placed = slices.Clone(c.ids)
	if !except {
		return placed, nil
	}
	c.ids = slices.DeleteFunc(c.ids, func(id uint32) bool { return p.Except.Members.Has(ordinals[id]) })
	if p.Except.memberless {
		placed = vector.Sequence(0, len(c.of))
	}
	return placed, nil
}

// addOthers makes a class of those of some ids that have none.
func (c *classes) addOthers(placed []uint32) {
	c.others = slices.DeleteFunc(placed, func(id uint32) bool { return c.of[id] != olap.None })
	if len(c.others) == 0 {
		return
	}
	for _, id := range c.others {
		c.of[id] = uint32(len(c.samples))
	}
	c.samples = append(c.samples, c.others[0])
	c.ids = append(c.ids, c.others...)
}

// admits reports whether a class is any but that of the others.
func (c *classes) admits(class uint32) bool {
	return len(c.others) == 0 || int(class) < len(c.samples)-1
}

// anyMember returns a term with no members for each dimension that a column
// leads straight to. Here it stands for any member.
func (p *partition) anyMember(group olap.GroupID, column int) (terms olap.Product) {
	for _, link := range p.Schema.Groups[group].Links {
		if p.Columns[link.Dimension] != column || link.ManyToMany {
			continue
		}
		levels := link.Levels
		if levels == nil {
			levels = p.Schema.Hierarchies[p.Schema.Dimensions[link.Dimension].Hierarchies[0]].Levels
		}
		terms = append(terms, olap.Term{Level: levels[0]})
	}
	return terms
}

// membersOf returns a level's member for each id or, with a bridge, for each row.
func (p *partition) membersOf(ctx context.Context, group olap.GroupID, level olap.LevelID, c *classes) ([]uint32, *scan.Bridge, error) {
	dimension := p.Schema.DimensionOf(level)
	c.dimension = p.Schema.Dimensions[dimension].Name
	ordinals, err := p.Store.Ordinals(ctx, group, level)
	if err != nil || !p.Schema.Groups[group].Link(dimension).ManyToMany {
		return ordinals, nil, err
	}
	c.pure = false
	bridge, err := p.Store.Bridge(ctx, group, dimension)
	return ordinals, bridge, err
}

// split parts the ids of a class that have different members.
func (c *classes) split(ctx context.Context, members []uint32) error {
	numbers := map[[2]uint32]uint32{}
	return cancel.Chunks(ctx, len(c.ids), func(from, to int) {
		for _, id := range c.ids[from:to] {
			pair := [2]uint32{c.of[id], scan.Absent}
			if int(id) < len(members) {
				pair[1] = members[id]
			}
			number, ok := numbers[pair]
			if !ok {
				number = uint32(len(numbers))
				numbers[pair] = number
			}
			c.of[id] = number
		}
	})
}

// finish numbers the classes from 0.
func (c *classes) finish(ctx context.Context) error {
	if err := c.split(ctx, nil); err != nil {
		return err
	}
	of := slices.Repeat([]uint32{olap.None}, len(c.of))
	for _, id := range c.ids {
		of[id] = c.of[id]
		if int(of[id]) == len(c.samples) {
			c.samples = append(c.samples, id)
		}
	}
	c.of = of
	return nil
}
