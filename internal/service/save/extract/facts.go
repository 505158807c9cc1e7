package extract

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/olap"
)

// factReader reads the populated cells of a group at its finest grain.
//
// Every page is one NON EMPTY crossjoin of all the hierarchies, which a server
// answers from its facts. A page takes a run of members from the largest
// hierarchy, as long as the density of the pages before it suggests. Where one
// member has too many facts, the next hierarchy is split under it likewise.
type factReader struct {
	*Extract
	group       *group
	hierarchies []*hierarchy // the largest first
	advance     func(facts int)
}

func (e *Extract) readFacts(ctx context.Context, g *group, advance func(int)) error {
	r := &factReader{e, g, g.hierarchies(), advance}
	if err := g.facts.open(); err != nil {
		return err
	}
	slices.SortStableFunc(r.hierarchies, func(a, b *hierarchy) int { return len(b.holders) - len(a.holders) })
	if !g.empty {
		if err := r.split(ctx, nil); err != nil {
			return err
		}
	}
	return g.facts.flush()
}

// split reads the facts under sets of the first hierarchies, in runs of the next.
func (r *factReader) split(ctx context.Context, sets []string) error {
	if len(sets) == len(r.hierarchies) {
		_, err := r.read(ctx, sets)
		return err
	}
	h := r.hierarchies[len(sets)]
	for units, size := h.units(), 16; len(units) > 0; {
		set, taken := h.run(units, size)
		run := append(slices.Clip(sets), set)
		pages, err := r.readAll(ctx, run)
		switch tooLarge := errors.Is(err, olap.ErrLimit) && len(pages) == 0; {
		case tooLarge && taken > 1:
			size = max(taken/4, 1)
			continue
		case tooLarge:
			err = r.split(ctx, run)
		case err == nil && taken == size:
			size = max(min(size*pageTuples/max(slices.Max(append(pages, 0)), 1), 4*size, maxNames), 1)
		}
		if err != nil {
			return err
		}
		units = units[taken:]
	}
	return nil
}

// readAll reads the facts under sets of the first hierarchies. It returns the
// size of each page that it has stored, even if a later one fails.
func (r *factReader) readAll(ctx context.Context, sets []string) (pages []int, err error) {
	if len(sets) == len(r.hierarchies) {
		n, err := r.read(ctx, sets)
		if err != nil {
			return nil, err
		}
		return []int{n}, nil
	}
	for _, set := range r.hierarchies[len(sets)].cover() {
		part := append(slices.Clip(sets), set)
		more, err := r.readAll(ctx, part)
		if errors.Is(err, olap.ErrLimit) && len(pages) > 0 && len(more) == 0 {
			more = []int{maxTuples}
			err = r.split(ctx, part) // the pages before it cannot be taken back
		}
		pages = append(pages, more...)
		if err != nil {
			return pages, err
		}
	}
	return pages, nil
}

// read stores one page, whole or not at all, and returns the number of its facts.
func (r *factReader) read(ctx context.Context, sets []string) (int, error) {
	order, function := r.joinOrder()
	ordered := make([]string, len(sets))
	for i, at := range order {
		ordered[i] = sets[at]
	}
	p, err := r.ask(ctx, query{measures: r.group.measures, rows: crossjoin(function, ordered), slicer: r.slicer(r.hierarchies...)})
	if err != nil {
		return 0, err
	}
	holders := map[*hierarchy]*node{}
	found := map[*olap.Member]*node{} // tuples share members, and finding one by its name takes longer
	for i, tuple := range p.tuples {
		if len(tuple) != len(order) {
			return 0, errs.New(olap.ErrEvaluation, "the result does not have the hierarchies that were asked for")
		}
		for j, at := range order {
			n := found[tuple[j]]
			if n == nil {
				if n, err = r.hierarchies[at].holder(tuple[j]); err != nil {
					return 0, err
				}
				found[tuple[j]] = n
			}
			holders[r.hierarchies[at]] = n
		}
		if err := r.store(holders, p.row(i)); err != nil {
			return 0, err
		}
	}
	r.advance(len(p.tuples))
	return len(p.tuples), nil
}

// joinOrder returns the order in which to cross the hierarchies, and with what.
//
// Mondrian turns a crossjoin into SQL only while its sets are plain levels. It
// tries the members of any further set against each populated tuple so far, so
// the others come last, unless one of them is so large that it leads the paging.
func (r *factReader) joinOrder() (order []int, function string) {
	var last []int
	for i, h := range r.hierarchies {
		if i > 0 && (h.ParentChild || h.ragged) {
			last = append(last, i)
		} else {
			order = append(order, i)
		}
	}
	function = "Crossjoin"
	if r.server.Maker() == client.Mondrian {
		function = "NonEmptyCrossJoin"
	}
	return append(order, last...), function
}

func (r *factReader) store(holders map[*hierarchy]*node, cells []olap.Cell) error {
	record := make([]string, 0, len(r.group.dimensions)+len(cells))
	for _, d := range r.group.dimensions {
		record = append(record, strconv.Itoa(d.row(func(h *hierarchy) *node { return holders[h] })))
	}
	populated := false
	for i, m := range r.group.measures {
		v := cells[i].Value
		if cells[i].Err != nil {
			return fmt.Errorf("a cell of %s has failed; save the other measures: %w", m.UniqueName, cells[i].Err)
		}
		if m.Aggregator == olap.DistinctCount && v.Float() != 0 {
			m.several = m.several || v.Float() != 1
			for _, n := range holders {
				m.holders[n] = struct{}{}
			}
		}
		record = append(record, m.values.note(v))
		populated = populated || !v.IsEmpty()
	}
	if !populated {
		return nil
	}
	return r.group.facts.write(record)
}

// unit is the least that a page can take of a hierarchy: the facts of one
// holder, or all under a member whose children cannot be told apart by name.
type unit struct {
	*node
	whole bool
}

func (h *hierarchy) units() (units []unit) {
	var visit func(n *node)
	visit = func(n *node) {
		if n.inside && slices.ContainsFunc(n.children, func(child *node) bool { return child.namesake }) {
			units = append(units, unit{n, true})
			return
		}
		if n.inside && n != &h.top && (h.ParentChild || len(n.children) == 0) {
			units = append(units, unit{n, false})
		}
		for _, child := range n.children {
			visit(child)
		}
	}
	visit(&h.top)
	// Single holders go first, so that their runs are long.
	return slices.Concat(
		slices.DeleteFunc(slices.Clone(units), func(u unit) bool { return u.whole }),
		slices.DeleteFunc(units, func(u unit) bool { return !u.whole }))
}

// run returns the set of up to size of the first units, and how many that is.
func (h *hierarchy) run(units []unit, size int) (set string, taken int) {
	if units[0].whole {
		return h.holdersUnder(units[0].node), 1
	}
	for taken < min(size, len(units)) && !units[taken].whole {
		taken++
	}
	if h.hasOrdinals && !h.ParentChild {
		return h.ranges(units[:taken]), taken
	}
	return setOf(units[:taken], func(u unit) string {
		if h.ParentChild {
			return u.UniqueName + ".DataMember"
		}
		return h.address(u.Member)
	}), taken
}

// ranges writes a set with each run of neighbours in a level as first:last, which spares the server finding every name.
func (h *hierarchy) ranges(units []unit) string {
	var items []string
	for len(units) > 0 {
		n := 1
		for n < len(units) && units[n].Level == units[0].Level && units[n].Ordinal == units[0].Ordinal+n {
			n++
		}
		item := h.address(units[0].Member)
		if n > 1 {
			item += ":" + h.address(units[n-1].Member)
		}
		items = append(items, item)
		units = units[n:]
	}
	return "{" + strings.Join(items, ", ") + "}"
}

// cover returns sets that have each holder once between them.
func (h *hierarchy) cover() (sets []string) {
	if h.top.inside {
		return []string{h.holdersUnder(&h.top)}
	}
	if len(h.roots) == 1 {
		if n := h.byIdentity[identity(h.roots[0].Member)]; n != nil && len(n.children) > 0 {
			return []string{h.holdersUnder(n)}
		}
	}
	for units := h.units(); len(units) > 0; {
		set, taken := h.run(units, maxNames)
		sets = append(sets, set)
		units = units[taken:]
	}
	return sets
}

func (h *hierarchy) holdersUnder(n *node) string {
	current := h.UniqueName + ".CurrentMember"
	bottom := h.bottom().UniqueName
	switch {
	case n == &h.top && h.ParentChild:
		return h.membersAt(0)
	case n == &h.top && h.ragged:
		return fmt.Sprintf("Generate(%s.Members, Descendants(%s, %s, LEAVES))", h.Levels[0].UniqueName, current, bottom)
	case n == &h.top:
		return bottom + ".Members"
	case h.ParentChild:
		return fmt.Sprintf("Generate(Descendants(%s), {%s.DataMember})", n.UniqueName, current)
	case h.ragged:
		return fmt.Sprintf("Descendants(%s, %s, LEAVES)", h.address(n.Member), bottom)
	}
	return fmt.Sprintf("Descendants(%s, %s)", h.address(n.Member), bottom)
}
