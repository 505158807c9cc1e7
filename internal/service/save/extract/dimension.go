package extract

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// dimension is a table with a row for each combination of its hierarchies' members.
type dimension struct {
	*olap.DimensionInfo
	hierarchies []*hierarchy
	rows        [][]*node
	index       map[string]int
	exists      bool // the server has said which combinations there are
}

// row returns the number of a combination, which it adds if that is new.
func (d *dimension) row(member func(*hierarchy) *node) int {
	key := make([]byte, 0, 64)
	for _, h := range d.hierarchies {
		key = binary.AppendUvarint(key, uint64(member(h).number))
	}
	number, ok := d.index[string(key)]
	if !ok {
		row := make([]*node, len(d.hierarchies))
		for i, h := range d.hierarchies {
			row[i] = member(h)
		}
		number = len(d.rows)
		d.rows = append(d.rows, row)
		d.index[string(key)] = number
	}
	return number
}

// readRows asks which members of a dimension's hierarchies exist with one
// another. In Mondrian's dialect all do, so the facts say which are needed.
func (e *Extract) readRows(ctx context.Context, d *dimension) error {
	if d.exists = len(d.hierarchies) > 1 && e.Status.Dialect != olap.Mondrian; !d.exists {
		return nil
	}
	sets := make([]string, len(d.hierarchies))
	for i, h := range d.hierarchies {
		sets[i] = setOf(h.cover(), func(set string) string { return set })
	}
	holders := map[*hierarchy]*node{}
	return e.each(ctx, query{rows: crossjoin("Crossjoin", sets), slicer: e.slicer(e.kept()...)},
		-1, func(tuple olap.Tuple, _ []olap.Cell) (err error) {
			if len(tuple) != len(d.hierarchies) {
				return errs.New(olap.ErrEvaluation, "the result does not have the hierarchies that were asked for")
			}
			for i, h := range d.hierarchies {
				if holders[h], err = h.holder(tuple[i]); err != nil {
					return err
				}
			}
			d.row(func(h *hierarchy) *node { return holders[h] })
			return nil
		})
}

// addLeftovers gives a row to each member that needs one and has none: those without
// facts, and in a parent-child tree the ancestors that show only as a path, to
// the selection or under a role. These borrow the rest of a descendant's row.
func (d *dimension) addLeftovers() {
	if slices.ContainsFunc(d.hierarchies, func(h *hierarchy) bool { return len(h.holders) == 0 }) {
		return
	}
	for i, h := range d.hierarchies {
		used := map[*node]bool{&h.top: true}
		rowUnder := map[*node][]*node{}
		for _, row := range d.rows {
			used[row[i]] = true
			for n := row[i]; n != nil && rowUnder[n] == nil; n = n.parent {
				rowUnder[n] = row
			}
		}
		for _, n := range h.nodes {
			needed := h.ParentChild && (!n.inside || rowUnder[n] != nil) || !d.exists && (h.ParentChild || len(n.children) == 0)
			if !needed || used[n] {
				continue
			}
			d.row(func(other *hierarchy) *node {
				switch {
				case other == h:
					return n
				case rowUnder[n] != nil:
					return rowUnder[n][slices.Index(d.hierarchies, other)]
				}
				return other.holders[0]
			})
		}
	}
}

// present returns the members that have a row under them. The selection of one
// hierarchy can leave members of another in the same dimension without any.
func (h *hierarchy) present() map[*node]bool {
	present := map[*node]bool{}
	position := slices.Index(h.dimension.hierarchies, h)
	for _, row := range h.dimension.rows {
		for n := row[position]; n != nil && !present[n]; n = n.parent {
			present[n] = true
		}
	}
	return present
}
