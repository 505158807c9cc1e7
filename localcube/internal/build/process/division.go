package process

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// checkDivision fails if the listed partitions leave out a row of their table, or
// have one twice in a way that [group.checkOverlap] does not see. The readings
// say which partitions have new rows.
func (g *group) checkDivision(ctx context.Context, feeds []*feed, readings []*reading) error {
	b := g.batch
	if b.options.DryRun {
		return nil
	}
	if !g.listed() || len(g.Partitions) == 1 && g.Partitions[0].Where == "" {
		g.ledger.Gaps = nil
		return nil
	}
	division := hashOf(mapped(g.Partitions, func(p resolve.Partition) any { return []any{b.identify(&p.Table), p.Where, p.Slice} }))
	unchecked := g.whole.all && g.ledger.Division != division && (g.fresh.all || len(readings) > 0)
	if !unchecked && len(readings) == 0 && !slices.ContainsFunc(feeds, func(f *feed) bool { return f.unsure }) {
		return nil
	}
	var all, due, changed []*share
	for i := range g.Partitions {
		s := b.newShare(&g.Partitions[i])
		all = append(all, s)
		if slices.ContainsFunc(feeds, func(f *feed) bool { return f.part == s.Name }) {
			due = append(due, s)
		}
		if unchecked || slices.ContainsFunc(readings, func(r *reading) bool { return r.part == s.Name }) {
			changed = append(changed, s)
		}
	}
	job := need{job: "the partitions of " + g.Name, cores: 1, least: 2 * workerMemory, most: b.memory}
	err := b.budget.run(ctx, job, func(memory int64) error {
		if err := g.checkCopies(ctx, all); err != nil {
			return err
		}
		if err := g.checkRivals(ctx, all, changed, memory-workerMemory); err != nil {
			return err
		}
		return g.checkGaps(ctx, all, due)
	})
	if unchecked {
		g.ledger.Division = division
	}
	return err
}

// checkCopies fails if one share's file is a copy of another's.
func (g *group) checkCopies(ctx context.Context, all []*share) error {
	var queries []input.SourceQuery
	for _, s := range all {
		if s.hasSQL() || s.isRemote() || g.ledger.Dropped[s.Name] || s.open(ctx) != nil { // reading it will say why
			continue
		}
		query := s.table.Query()
		if _, err := s.table.Source.Files(ctx, query.Table); err == nil { // likewise
			queries = append(queries, input.SourceQuery{Source: s.table.Source, Query: query})
		}
	}
	return input.CheckCopies(ctx, queries)
}

// pair is two shares, in the order of the definition.
type pair [2]*share

// checkRivals fails if one of the changed shares has a row of another with its own
// SQL or database. Where their conditions can be put together, the source answers
// that exactly. Otherwise their rows are compared.
func (g *group) checkRivals(ctx context.Context, all, changed []*share, memory int64) error {
	var pairs []pair
	joint := map[*share][]*share{} // the rivals that a share's SQL can be asked about
	for i, a := range all {
		for _, b := range all[i+1:] {
			rivals, err := g.areRivals(ctx, pair{a, b}, changed)
			switch {
			case err != nil:
				return err
			case !rivals:
			case a.picksAmong(b) && a.hasSQL():
				joint[a] = append(joint[a], b)
			case a.picksAmong(b) && b.hasSQL():
				joint[b] = append(joint[b], a)
			default:
				pairs = append(pairs, pair{a, b})
			}
		}
	}
	for _, s := range all {
		unsure, err := g.checkJointly(ctx, s, joint[s])
		if err != nil {
			return err
		}
		pairs = append(pairs, unsure...)
	}
	twin, err := findTwin(ctx, pairs, memory)
	if err != nil || twin == nil {
		return err
	}
	return g.misdivided(twin.pair[0], `%s is also in %s, and would count twice: make them exclude each other; `+
		`if these are different rows that look alike, give both disjoint slices, or "sql" with a column that tells them apart`,
		twin.row, twin.pair[1].Name)
}

// areRivals reports whether a pair is for [group.checkRivals], and opens it if so.
func (g *group) areRivals(ctx context.Context, p pair, changed []*share) (bool, error) {
	a, b := p[0], p[1]
	if !slices.Contains(changed, a) && !slices.Contains(changed, b) ||
		g.ledger.Dropped[a.Name] || g.ledger.Dropped[b.Name] || a.SharesTable(b.Partition) || g.apart(a.Slice, b.Slice) {
		return false, nil
	}
	shared, err := a.mayShare(ctx, b)
	if err != nil || !shared {
		return false, err
	}
	for _, s := range p {
		if err := s.open(ctx); err != nil {
			return false, fmt.Errorf("partitions %s and %s have no disjoint slices, so their rows must be compared: %w",
				a.Name, b.Name, err)
		}
	}
	return true, nil
}

func formWhere(s *share) string { return s.form.Where }

// checkJointly fails if a share and one of its rivals make the same fact of a row.
// It returns the pairs that pick the same row, and may make different facts of it.
func (g *group) checkJointly(ctx context.Context, s *share, rivals []*share) (unsure []pair, err error) {
	sharedWith := func(rivals []*share) (shared, error) {
		return firstRow(ctx, s.under(s.embed(s.form.Where)+" AND "+s.anyOf(rivals, formWhere)+" = 1"))
	}
	if len(rivals) > 1 { // one pass clears them all
		if found, err := sharedWith(rivals); err != nil || found.row == "" {
			return nil, err
		}
	}
	for i, rival := range rivals {
		found, err := sharedWith(rivals[i : i+1])
		switch {
		case err != nil:
			return nil, err
		case found.row == "":
		case s.givesAlike(rival):
			return nil, g.misdivided(s, `%s is also in %s, and would count twice: give their queries conditions that exclude each other`,
				found.row, rival.Name)
		default:
			unsure = append(unsure, pair{s, rival})
		}
	}
	return unsure, nil
}

// checkGaps fails if a table that some of the due shares divide has a row that none admits.
func (g *group) checkGaps(ctx context.Context, all, due []*share) error {
	for len(due) > 0 {
		s := due[0]
		if err := s.open(ctx); err != nil {
			return err
		}
		readers, err := s.readersOfTable(ctx, all)
		if err != nil {
			return err
		}
		due = slices.DeleteFunc(slices.Clone(due), func(other *share) bool { return slices.Contains(readers, other) })
		rest, owner := g.restOf(readers)
		g.noteGap(readers, rest, owner)
		if owner == nil {
			continue
		}
		found, err := firstRow(ctx, rest)
		if err != nil {
			return err
		}
		if found.row != "" {
			names := mapped(readers, func(s *share) string { return s.Name })
			return fmt.Errorf(
				`%s meets the condition of none of the partitions %s, and would be left out: add a partition for it, or widen a condition `+
					`(a null passes only IS NULL); `+
					`to leave such rows out, say so with "where" on the table, or with an AND in each condition`,
				found.row, strings.Join(names, ", "))
		}
	}
	return nil
}

// noteGap lets the queries of a table's readers look for rows that come into the rest later.
func (g *group) noteGap(readers []*share, rest mapping.Table, owner *share) {
	for _, s := range readers {
		if owner == nil || s.Storage == definition.MOLAP {
			delete(g.ledger.Gaps, s.Name)
			continue
		}
		if g.ledger.Gaps == nil {
			g.ledger.Gaps = map[string]catalog.Gap{}
		}
		g.ledger.Gaps[s.Name] = catalog.Gap{Partition: owner.Name, SQL: rest.Query().Table.SQL, Where: rest.Spec.Where}
	}
}

// readersOfTable returns an open share, and the others of its source that may have rows of its tables. It opens those.
func (s *share) readersOfTable(ctx context.Context, all []*share) (readers []*share, err error) {
	for _, other := range all {
		reads := s.SharesTable(other.Partition)
		if !reads && other.location == s.location {
			reads, err = s.mayShare(ctx, other)
		}
		if reads && err == nil {
			err = other.open(ctx)
			readers = append(readers, other)
		}
		if err != nil {
			return nil, err
		}
	}
	return readers, nil
}

// restOf returns the rows of a table that none of its readers admits, as a variant of
// the owner's table. The owner is nil unless their conditions are there to divide it. That
// of a table's only reader, beside partitions of other tables, just says which rows to take.
func (g *group) restOf(readers []*share) (rest mapping.Table, owner *share) {
	first := readers[0]
	if len(readers) == 1 && (len(g.Partitions) > 1 || !first.SharesTable(&g.Default)) {
		return mapping.Table{}, nil
	}
	if !slices.ContainsFunc(readers, func(s *share) bool { return !s.SharesTable(first.Partition) }) {
		if !slices.ContainsFunc(readers, func(s *share) bool { return s.Where != "" }) {
			return mapping.Table{}, nil
		}
		spec := first.Table
		spec.Where = first.anyOf(readers, func(s *share) string { return s.TableWhere }) + " = 1 AND " +
			first.noneOf(readers, func(s *share) string { return s.Table.Where })
		return mapping.Table{Source: first.table.Source, Spec: &spec}, first
	}
	// Queries divide the rows that they all pick among.
	at := slices.IndexFunc(readers, (*share).hasSQL)
	if at < 0 || slices.ContainsFunc(readers, func(s *share) bool { return !readers[at].picksAmong(s) }) {
		return mapping.Table{}, nil
	}
	query := readers[at]
	return query.under(query.noneOf(readers, formWhere)), query
}

func (g *group) misdivided(s *share, format string, args ...any) error {
	return placed(s.At, "partition "+g.Name+"/"+s.Name, fmt.Errorf(format, args...))
}
