package staging

import (
	"cmp"
	"context"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// Partitioner says which base partition each key id belongs to, in a group that is divided by a level.
type Partitioner struct {
	Link  *Link
	Of    []uint32 // by key id, an index of Names
	Names []string

	short bool // a member's own name tells it from all others of its level
	index map[string]uint32
}

// NewPartitioner knows the keys so far. It must be told of further ones.
func (g *Group) NewPartitioner(ctx context.Context) (*Partitioner, error) {
	l := g.ByLink()
	p := &Partitioner{Link: l, short: l.To.Rows == resolve.Calendar, index: map[string]uint32{}}
	if l.To.Rows == resolve.FromTable {
		table, err := l.To.Open()
		if err != nil {
			return nil, err
		}
		names, err := pathsOf(ctx, table.Top(g.By.Hierarchy, g.By.Depth))
		if err != nil {
			return nil, err
		}
		if p.short, err = names.unique(ctx, table.Rows.Len()); err != nil {
			return nil, err
		}
	}
	d, err := g.Dictionary(ctx, l.Column)
	if err != nil {
		return nil, err
	}
	if err := p.Learn(ctx, d.Keys()); err != nil {
		return nil, err
	}
	return p, nil
}

// BaseOf returns the base partition of a key id that it knows.
func (p *Partitioner) BaseOf(id uint32) string { return p.Names[p.Of[id]] }

// Learn looks up those of all the column's keys that it does not know yet.
func (p *Partitioner) Learn(ctx context.Context, keys rowset.Rows) error {
	ids := vector.Sequence(len(p.Of), keys.Len())
	if len(ids) == 0 {
		return nil
	}
	fresh, err := spill.InMemory(keys).Take(ctx, ids)
	if err != nil {
		return err
	}
	top, known, err := p.Link.Describe(ctx, p.Link.Group.By, fresh)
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
				p.Add(members.UnknownName)
			case p.short:
				p.Add(cmp.Or(names.name(row), "(blank)"))
			default:
				p.Add(cmp.Or(names.path(row), "(blank)"))
			}
		}
	})
}

// Add gives the next id its base partition.
func (p *Partitioner) Add(base string) {
	if _, seen := p.index[base]; !seen {
		p.index[base] = uint32(len(p.Names))
		p.Names = append(p.Names, base)
	}
	p.Of = append(p.Of, p.index[base])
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
	path := make([]string, len(p))
	for depth, names := range p {
		path[depth] = names.Of(row)
	}
	return strings.Join(path, " ")
}

// unique reports whether each name of some rows has one path.
func (p paths) unique(ctx context.Context, rows int) (bool, error) {
	seen := map[string]string{}
	unique := true
	err := cancel.Chunks(ctx, rows, func(from, to int) {
		for row := from; unique && row < to; row++ {
			name := p.name(row)
			path := p.path(row)
			other, ok := seen[name]
			unique = !ok || other == path
			seen[name] = path
		}
	})
	return unique, err
}
