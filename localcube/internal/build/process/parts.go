package process

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// divider says which part each key id belongs to, in a group that is divided by a level.
type divider struct {
	link  *link
	short bool // a member's own name tells it from all others of its level
	of    []uint32
	names []string
	index map[string]uint32
}

// newDivider knows the keys so far. It must be told of further ones.
func (g *group) newDivider(ctx context.Context) (*divider, error) {
	l := g.byLink()
	d := &divider{link: l, short: l.origin.Rows == resolve.Calendar, index: map[string]uint32{}}
	if l.origin.Rows == resolve.FromTable {
		table, err := l.origin.table()
		if err != nil {
			return nil, err
		}
		names, err := pathsOf(ctx, table.Top(g.By.Hierarchy, g.By.Depth))
		if err != nil {
			return nil, err
		}
		if d.short, err = names.differ(ctx, table.Rows.Len()); err != nil {
			return nil, err
		}
	}
	k, err := g.space(ctx, l.column)
	if err != nil {
		return nil, err
	}
	return d, d.learn(ctx, k.rows(), 0)
}

// paths is the names that a table's rows give their members, from the top level down.
type paths []members.Names

func pathsOf(ctx context.Context, top *members.Table) (p paths, err error) {
	for _, l := range top.Dimension.Hierarchies[0].Levels {
		names, err := top.Names(ctx, l.Attribute)
		if err != nil {
			return nil, err
		}
		p = append(p, names)
	}
	return p, nil
}

func (p paths) name(row int) string { return p[len(p)-1].Of(row) }

func (p paths) path(row int) string {
	return strings.Join(mapped(p, func(names members.Names) string { return names.Of(row) }), " ")
}

// differ reports whether each name of some rows has one path.
func (p paths) differ(ctx context.Context, rows int) (bool, error) {
	seen := map[string]string{}
	unique := true
	err := cancel.Chunks(ctx, rows, func(from, to int) {
		for row := from; unique && row < to; row++ {
			name, path := p.name(row), p.path(row)
			other, ok := seen[name]
			unique = !ok || other == path
			seen[name] = path
		}
	})
	return unique, err
}

func (d *divider) learn(ctx context.Context, keys rowset.Rows, from int) error {
	if from == keys.Len() {
		return ctx.Err()
	}
	ids := make([]uint32, keys.Len()-from)
	for i := range ids {
		ids[i] = uint32(from + i)
	}
	fresh, err := spill.InMemory(keys).Take(ctx, ids)
	if err != nil {
		return err
	}
	top, known, err := d.link.describe(ctx, d.link.group.By, fresh)
	if err != nil {
		return err
	}
	names, err := pathsOf(ctx, top)
	if err != nil {
		return err
	}
	return cancel.Chunks(ctx, len(known), func(from, to int) {
		for row := from; row < to; row++ {
			switch {
			case !known[row]:
				d.add(members.UnknownName)
			case d.short:
				d.add(cmp.Or(names.name(row), "(blank)"))
			default:
				d.add(cmp.Or(names.path(row), "(blank)"))
			}
		}
	})
}

// skipStrays gives the next ids their parts for as long as they are strays or aliases, which spares a search of the table.
func (d *divider) skipStrays(k *keyColumn) {
	for id := len(d.of); id < k.known.Len(); id++ {
		switch of := k.aliases.at(uint32(id)); {
		case of != olap.None && int(of) < id:
			d.add(d.names[d.of[of]])
		case id < len(k.strays) && k.strays[id] != nil:
			d.add(members.UnknownName)
		default:
			return
		}
	}
}

// add gives the next id its part.
func (d *divider) add(name string) {
	if _, seen := d.index[name]; !seen {
		d.index[name], d.names = uint32(len(d.names)), append(d.names, name)
	}
	d.of = append(d.of, d.index[name])
}

// misplaced reports whether a dimension has changed so that some stored facts belong to another part.
func (g *group) misplaced(ctx context.Context, d *divider) (bool, error) {
	for p := range g.pieces() {
		u, err := g.usage(ctx, p.Used)
		if err != nil {
			return false, err
		}
		ids := idSet(nil).with([]uint32{p.Key})
		if u != nil {
			ids = ids.union(u[d.link.column])
		}
		for id := range ids.all() {
			if int(id) >= len(d.of) || d.names[d.of[id]] != p.part {
				return true, nil
			}
		}
	}
	return false, nil
}

// parts lists the parts that the cube is to hold, in their order: all but
// those that were dropped or have left the window.
func (g *group) parts(ctx context.Context) ([]string, error) {
	keys := map[string]uint32{}
	for p := range g.pieces() {
		keys[p.part] = p.Key
	}
	names := slices.Sorted(maps.Keys(keys))
	if g.listed() {
		names = mapped(g.Partitions, func(p resolve.Partition) string { return p.Name })
	} else if g.By != nil && len(names) > 0 {
		var err error
		if names, err = g.window(ctx, names, mapped(names, func(name string) uint32 { return keys[name] })); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(names, func(part string) bool { return g.ledger.Dropped[part] }), nil
}

// window puts parts in the order of their members, given a key of each, and leaves out the early ones.
func (g *group) window(ctx context.Context, names []string, ids []uint32) ([]string, error) {
	l := g.byLink()
	k, err := g.space(ctx, l.column)
	if err != nil {
		return nil, err
	}
	top, known, err := l.describe(ctx, g.By, k.rows().Take(ids))
	if err != nil {
		return nil, err
	}
	trees, err := members.Build(ctx, top, definition.Reject)
	if err != nil {
		return nil, err
	}
	rank := trees.Hierarchies[0][g.By.Depth].Of
	order := rowset.Count(len(names))
	dated := len(names)
	for row, ok := range known {
		if !ok {
			rank[row] = olap.None
			dated--
		}
	}
	slices.SortStableFunc(order, func(a, b uint32) int { return cmp.Compare(rank[a], rank[b]) })
	if g.Keep > 0 {
		order = order[max(0, dated-g.Keep):]
	}
	return mapped(order, func(row uint32) string { return names[row] }), nil
}
