package overlap

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
)

// checkCopies fails if one entry's file is a copy of another's.
func (c *Checker) checkCopies(ctx context.Context, all []*entry) error {
	var queries []input.SourceQuery
	for _, e := range all {
		if e.hasSQL() || e.isRemote() || c.group.Ledger.Dropped[e.Name] || e.open(ctx) != nil { // reading it will say why
			continue
		}
		query := e.table.Query()
		if _, err := e.table.Source.Files(ctx, query.Table); err == nil { // likewise
			queries = append(queries, input.SourceQuery{Source: e.table.Source, Query: query})
		}
	}
	return input.CheckCopies(ctx, queries)
}

// pair is two entries, in the order of the definition.
type pair [2]*entry

// checkPairs fails if one of the changed entries has a row of another with its own
// SQL or database. Where their conditions can be put together, the source answers
// that exactly. Otherwise their rows are compared.
func (c *Checker) checkPairs(ctx context.Context, all, changed []*entry, memory int64) error {
	var pairs []pair
	joint := map[*entry][]*entry{} // the others that an entry's SQL can be asked about
	for i, a := range all {
		for _, b := range all[i+1:] {
			suspect, err := c.mayOverlap(ctx, pair{a, b}, changed)
			switch {
			case err != nil:
				return err
			case !suspect:
			case a.picksAmong(b) && a.hasSQL():
				joint[a] = append(joint[a], b)
			case a.picksAmong(b) && b.hasSQL():
				joint[b] = append(joint[b], a)
			default:
				pairs = append(pairs, pair{a, b})
			}
		}
	}
	for _, e := range all {
		unsure, err := c.checkJointly(ctx, e, joint[e])
		if err != nil {
			return err
		}
		pairs = append(pairs, unsure...)
	}
	found, err := findDuplicate(ctx, pairs, memory)
	if err != nil || found == nil {
		return err
	}
	return c.fail(found.pair[0].Partition, `%s is also in %s, and would count twice: make them exclude each other; `+
		`if these are different rows that look alike, give both disjoint slices, or "sql" with a column that tells them apart`,
		found.row, found.pair[1].Name)
}

// mayOverlap reports whether a pair is for [Checker.checkPairs], and opens it if so.
func (c *Checker) mayOverlap(ctx context.Context, p pair, changed []*entry) (bool, error) {
	a := p[0]
	b := p[1]
	if !slices.Contains(changed, a) && !slices.Contains(changed, b) ||
		c.group.Ledger.Dropped[a.Name] || c.group.Ledger.Dropped[b.Name] || a.SharesTable(b.Partition) || c.apart(a.Slice, b.Slice) {
		return false, nil
	}
	shared, err := a.mayShare(ctx, b)
	if err != nil || !shared {
		return false, err
	}
	for _, e := range p {
		if err := e.open(ctx); err != nil {
			return false, fmt.Errorf("partitions %s and %s have no disjoint slices, so their rows must be compared: %w",
				a.Name, b.Name, err)
		}
	}
	return true, nil
}

func formWhere(e *entry) string { return e.form.Where }

// checkJointly fails if an entry and one of some others make the same fact of a row.
// It returns the pairs that pick the same row, and may make different facts of it.
func (c *Checker) checkJointly(ctx context.Context, e *entry, others []*entry) (unsure []pair, err error) {
	sharedWith := func(others []*entry) (search, error) {
		return firstRow(ctx, e.under(e.embed(e.form.Where)+" AND "+e.anyOf(others, formWhere)+" = 1"))
	}
	if len(others) > 1 { // one pass clears them all
		if found, err := sharedWith(others); err != nil || found.row == "" {
			return nil, err
		}
	}
	for i, other := range others {
		found, err := sharedWith(others[i : i+1])
		switch {
		case err != nil:
			return nil, err
		case found.row == "":
		case e.givesAlike(other):
			return nil, c.fail(e.Partition,
				`%s is also in %s, and would count twice: give their queries conditions that exclude each other`, found.row, other.Name)
		default:
			unsure = append(unsure, pair{e, other})
		}
	}
	return unsure, nil
}
