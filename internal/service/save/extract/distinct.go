package extract

import (
	"context"

	"github.com/pivotkit/pivotkit/olap"
)

// findCounted looks for the level whose members each distinct count counts.
//
// XMLA does not name the counted column. But if every member of a level has
// just one value, and there are as many values in all as there are such
// members, then values and members match one to one, and counting members gives
// the same number in every cell. Any other distinct count is left out.
func (e *Extract) findCounted(ctx context.Context, g *group) error {
	for _, m := range g.measures {
		if m.Aggregator != olap.DistinctCount {
			continue
		}
		if err := e.tryLevels(ctx, g, m); err != nil {
			return err
		}
		if m.counted == nil {
			e.drop(m, "it cannot be added up, and it does not count the members of any level that is saved")
		}
	}
	return nil
}

func (e *Extract) tryLevels(ctx context.Context, g *group, m *measure) error {
	if m.several {
		return nil
	}
	p, err := e.ask(ctx, query{measures: []*measure{m}, slicer: e.slicer()})
	if err != nil {
		return err
	}
	total := p.cells[0].Value.Float()
	for _, h := range g.hierarchies() {
		for depth := len(h.levels) - 1; depth >= 0; depth-- {
			members := m.countedAt(h, depth)
			if float64(len(members)) != total || members[nil] {
				continue
			}
			single, err := e.oneEach(ctx, m, h, depth, members)
			if single || err != nil {
				m.counted = h
				m.depth = depth
				return err
			}
		}
	}
	return nil
}

// countedAt returns the members at a depth that lie over facts with a value.
// Nil is among them if some fact has no member there.
func (m *measure) countedAt(h *hierarchy, depth int) map[*node]bool {
	members := map[*node]bool{}
	for _, n := range h.holders {
		if _, has := m.holders[n]; has {
			members[n.at(depth)] = true
		}
	}
	return members
}

// oneEach reports whether the server counts one under each of some members. It
// may count more under one that is only partly selected, which proves nothing.
func (e *Extract) oneEach(ctx context.Context, m *measure, h *hierarchy, depth int, members map[*node]bool) (bool, error) {
	proved := map[*node]bool{}
	q := query{measures: []*measure{m}, rows: h.membersAt(depth), slicer: e.slicer(h)}
	err := e.each(ctx, q, h.listed, func(tuple olap.Tuple, cells []olap.Cell) error {
		if n := h.find(tuple[0]); members[n] && cells[0].Value.Float() == 1 {
			proved[n] = true
		}
		return nil
	})
	return len(proved) == len(members), err
}
