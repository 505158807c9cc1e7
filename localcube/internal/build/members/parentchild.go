package members

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/olap"
)

// maxTierEntries bounds depth times rows, which is what a tree's levels take to store.
const maxTierEntries = 1 << 27

// forest is the nodes of a parent-child tree.
type forest struct {
	*grouping
	parents  []uint32 // of each node; for a root, the number of nodes
	children []uint32 // those of node n are children[first[n]:first[n+1]]
	first    []uint32
}

func (f *forest) childrenOf(node uint32) []uint32 { return f.children[f.first[node]:f.first[node+1]] }

func (trees *Trees) buildParentChild(ctx context.Context, h *resolve.Hierarchy, orphans definition.Action) ([]*Level, error) {
	t := trees.Table
	nodes, err := trees.group(ctx, &h.Levels[0], make([]uint32, t.Rows.Len()))
	if err != nil {
		return nil, err
	}
	f := &forest{grouping: nodes}
	if f.parents, err = t.findParents(ctx, h, nodes, orphans); err != nil {
		return nil, err
	}
	if f.children, err = nodes.under(ctx, f.parents, len(nodes.rows)+1); err != nil {
		return nil, err
	}
	f.first = rollup.Starts(f.parents, len(nodes.rows)+1)
	if cycle := f.cycle(); cycle != nil {
		names, err := t.quotedNames(ctx, h, vector.Gather(nodes.rows, cycle)...)
		if err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("the parents in column %s form a cycle: %s is under %s",
			h.Parent.Column.Name, strings.Join(names, " is under "), names[0])
	}
	return f.tiers(ctx, h)
}

// quotedNames spells some rows of a tree for a message.
func (t *Table) quotedNames(ctx context.Context, h *resolve.Hierarchy, rows ...uint32) (quoted []string, err error) {
	names, err := t.Names(ctx, h.Levels[0].Attribute)
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		quoted = append(quoted, strconv.Quote(names.Of(int(row))))
	}
	return quoted, nil
}

func (t *Table) findParents(ctx context.Context, h *resolve.Hierarchy, nodes *grouping, orphans definition.Action) ([]uint32, error) {
	refuse := func(row uint32, fault string) error {
		names, err := t.quotedNames(ctx, h, row)
		if err != nil {
			return err
		}
		return fmt.Errorf("member %s has %s", names[0], fault)
	}
	both, err := t.Select(t.Dimension.Attributes[h.Levels[0].Attribute].Key[0], h.Parent.Column).Load(ctx)
	if err != nil {
		return nil, err
	}
	keys := both[:1]
	above := both[1:]
	join, err := keys.Join(ctx, above)
	if err != nil {
		return nil, err
	}
	found := join.Found
	above = join.Respelled()
	err = each(ctx, len(nodes.of), func(row int) error {
		if first := int(nodes.rows[nodes.of[row]]); above.Compare(row, first) != 0 {
			return refuse(uint32(row), fmt.Sprintf("two parents, %s and %s", above.Describe(first), above.Describe(row)))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	parents := slices.Repeat([]uint32{uint32(len(nodes.rows))}, len(nodes.rows))
	err = each(ctx, len(parents), func(node int) error {
		row := nodes.rows[node]
		switch key := above[0].Value(int(row)).String(); {
		case key == "" || key == h.Parent.Root || both[1].Value(int(row)).String() == h.Parent.Root:
		case found[row] == olap.None && orphans == definition.Stop && join.Ambiguity(int(row)) != "":
			return refuse(row, fmt.Sprintf("the parent %s, which is not a key%s", above.Describe(int(row)), join.Ambiguity(int(row))))
		case found[row] == olap.None && orphans == definition.Stop:
			return refuse(row, fmt.Sprintf(`the parent %s, which is no member's key: if that marks a root, set "root: %s"`,
				above.Describe(int(row)), key))
		case found[row] != olap.None && int(nodes.of[found[row]]) != node:
			parents[node] = nodes.of[found[row]]
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return parents, nil
}

// cycle returns some nodes that are each other's ancestors, or nil.
func (f *forest) cycle() []uint32 {
	top := uint32(len(f.parents))
	walk := make([]int, top) // which walk upwards first came to each node, from 1
	for start := range walk {
		node := uint32(start)
		for ; node != top && walk[node] == 0; node = f.parents[node] {
			walk[node] = start + 1
		}
		if node != top && walk[node] == start+1 {
			cycle := []uint32{node}
			for next := f.parents[node]; next != node; next = f.parents[next] {
				cycle = append(cycle, next)
			}
			return cycle
		}
	}
	return nil
}

// tiers lays the tree out as a level for each depth.
func (f *forest) tiers(ctx context.Context, h *resolve.Hierarchy) ([]*Level, error) {
	nodes := f.childrenOf(uint32(len(f.parents))) // by member of the tier; a data member has its parent's
	levels := []*Level{{spec: &h.Levels[0], rows: vector.Gather(f.rows, nodes), parents: make([]uint32, len(nodes))}}
	var leaves [][]uint32 // for each tier, the nodes whose own rows end at each member, or olap.None
	for {
		if len(levels)*len(f.of) > maxTierEntries {
			return nil, fmt.Errorf("%w: a tree of %d rows may be %d levels deep", olap.ErrLimit, len(f.of), len(levels)-1)
		}
		ends := slices.Clone(nodes)
		var below, parents, data []uint32
		for member, node := range nodes {
			if len(f.childrenOf(node)) == 0 || levels[len(levels)-1].Shape.DataMembers.Has(uint32(member)) {
				continue
			}
			ends[member] = olap.None
			data = append(data, uint32(len(below)))
			below = append(append(below, node), f.childrenOf(node)...)
			for len(parents) < len(below) {
				parents = append(parents, uint32(member))
			}
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		leaves = append(leaves, ends)
		if len(below) == 0 {
			return levels, f.place(ctx, levels, leaves)
		}
		level := &Level{spec: &h.Levels[0], rows: vector.Gather(f.rows, below), parents: parents}
		level.Shape.DataMembers = olap.SetOf(data...)
		if h.Parent.HideDataMembers {
			level.Shape.Placeholders = level.Shape.DataMembers
		}
		levels = append(levels, level)
		nodes = below
	}
}

// place fills in each level's Of, from the bottom up.
func (f *forest) place(ctx context.Context, levels []*Level, leaves [][]uint32) error {
	members := slices.Repeat([]uint32{olap.None}, len(f.parents)) // of each node, in the tier at hand
	for depth, level := range slices.Backward(levels) {
		for member, node := range leaves[depth] {
			if node != olap.None {
				members[node] = uint32(member)
			}
		}
		level.Of = vector.Gather(members, f.of)
		for node, member := range members {
			if member != olap.None {
				members[node] = level.parents[member]
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
