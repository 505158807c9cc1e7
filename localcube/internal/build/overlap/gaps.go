package overlap

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// checkGaps fails if a table that some of the due entries divide has a row that none admits.
func (c *Checker) checkGaps(ctx context.Context, all, due []*entry) error {
	for len(due) > 0 {
		e := due[0]
		if err := e.open(ctx); err != nil {
			return err
		}
		readers, err := e.readersOfTable(ctx, all)
		if err != nil {
			return err
		}
		due = slices.DeleteFunc(slices.Clone(due), func(other *entry) bool { return slices.Contains(readers, other) })
		rest, owner := c.restOf(readers)
		c.noteGap(readers, rest, owner)
		if owner == nil {
			continue
		}
		found, err := firstRow(ctx, rest)
		if err != nil {
			return err
		}
		if found.row != "" {
			var names []string
			for _, reader := range readers {
				names = append(names, reader.Name)
			}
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
func (c *Checker) noteGap(readers []*entry, rest mapping.Table, owner *entry) {
	for _, e := range readers {
		if owner == nil || e.Storage == definition.MOLAP {
			delete(c.group.Ledger.Gaps, e.Name)
			continue
		}
		if c.group.Ledger.Gaps == nil {
			c.group.Ledger.Gaps = map[string]catalog.Gap{}
		}
		c.group.Ledger.Gaps[e.Name] = catalog.Gap{Partition: owner.Name, SQL: rest.Query().Table.SQL, Where: rest.Spec.Where}
	}
}

// readersOfTable returns an open entry, and the others of its source that may have rows of its tables. It opens those.
func (e *entry) readersOfTable(ctx context.Context, all []*entry) (readers []*entry, err error) {
	for _, other := range all {
		reads := e.SharesTable(other.Partition)
		if !reads && other.location == e.location {
			reads, err = e.mayShare(ctx, other)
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
func (c *Checker) restOf(readers []*entry) (rest mapping.Table, owner *entry) {
	first := readers[0]
	if len(readers) == 1 && (len(c.group.Partitions) > 1 || !first.SharesTable(&c.group.Default)) {
		return mapping.Table{}, nil
	}
	if !slices.ContainsFunc(readers, func(e *entry) bool { return !e.SharesTable(first.Partition) }) {
		if !slices.ContainsFunc(readers, func(e *entry) bool { return e.Where != "" }) {
			return mapping.Table{}, nil
		}
		spec := first.Table
		spec.Where = first.anyOf(readers, func(e *entry) string { return e.TableWhere }) + " = 1 AND " +
			first.noneOf(readers, func(e *entry) string { return e.Table.Where })
		return mapping.Table{Source: first.table.Source, Spec: &spec}, first
	}
	// Queries divide the rows that they all pick among.
	at := slices.IndexFunc(readers, (*entry).hasSQL)
	if at < 0 || slices.ContainsFunc(readers, func(e *entry) bool { return !readers[at].picksAmong(e) }) {
		return mapping.Table{}, nil
	}
	query := readers[at]
	return query.under(query.noneOf(readers, formWhere)), query
}
