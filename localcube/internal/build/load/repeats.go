package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/internal/build/overlap"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// An add with a row that the cube has is refused, unless equal rows are natural in
// its data: two sales of one product on one day, say. They are if the add has two
// equal rows itself, or the stored facts around the shared one do. It then takes one
// of these to show a repeat:
//
//   - Rows equal in every column to those of an earlier add: most of the new rows or
//     all of the earlier ones; or any, if they have ids or both adds read the same table.
//   - Rows of the group's own table, such that the cube would have some fact more
//     often than that table does. With 2 in the table and 1 in the cube, 1 more may come.
//   - Rows from elsewhere, most of which make facts that the cube has, or which make all
//     the facts of one of its files or tables, or one of which the source has with the same id.
//
// The source can clear rows from elsewhere: if it has their facts often enough, or
// has them from rows that differ in a further column, such as an id.
//
// A label says that the rows are new, and is all that is compared then.

const repeatAdvice = "nothing was added: if these are new rows that look alike, " +
	"give the add a label of its own (--label, Command.Label in Go, or the attribute Label of XMLA's Process)"

// factCount is how often one of the facts of an add occurs.
type factCount struct {
	hash     uint64
	added    int64
	held     int64 // in the cube
	earlier  int64 // of those, from earlier adds with the same columns
	inSource int64
}

// repeatCheck compares an add with what the cube has.
type repeatCheck struct {
	*factReader
	facts []factCount // by hash
	// shared counts, by source, its own facts that the add has too.
	shared map[string]int64
	// natural says that the data has equal rows of its own accord.
	natural bool
	hasIDs  bool // see [addedRows.hasIDs]
}

// checkRepeats fails if the rows that were read for an add would count twice.
func checkRepeats(ctx context.Context, r *factReader) error {
	added := r.added
	if added.label != "" || len(added.rows) == 0 || added.pastWatermarks(r.group) {
		return nil
	}
	err := cancel.Sort(ctx, added.rows, compareAdded)
	if err != nil {
		return err
	}
	c := &repeatCheck{factReader: r, shared: map[string]int64{}}
	for i, row := range added.rows {
		c.natural = c.natural || i > 0 && row == added.rows[i-1]
		if len(c.facts) == 0 || c.facts[len(c.facts)-1].hash != row.Fact {
			c.facts = append(c.facts, factCount{hash: row.Fact})
		}
		c.facts[len(c.facts)-1].added++
	}
	if err := c.countHeld(ctx); err != nil {
		return err
	}
	if !slices.ContainsFunc(c.facts, func(f factCount) bool { return f.held > 0 }) {
		return nil
	}
	if c.hasIDs, err = added.hasIDs(ctx); err != nil {
		return err
	}
	if err := c.checkEarlier(); err != nil {
		return err
	}
	return c.checkSource(ctx)
}

func compareAdded(a, b catalog.AddedRow) int {
	return cmp.Or(cmp.Compare(a.Fact, b.Fact), cmp.Compare(a.Row, b.Row))
}

// find returns nil for a fact that the add does not have.
func (c *repeatCheck) find(hash uint64) *factCount {
	at, ok := slices.BinarySearchFunc(c.facts, hash, func(f factCount, hash uint64) int { return cmp.Compare(f.hash, hash) })
	if !ok {
		return nil
	}
	return &c.facts[at]
}

// countHeld counts the facts of the add among the stored ones.
func (c *repeatCheck) countHeld(ctx context.Context) error {
	used := make(staging.Usage, len(c.encoder.keys))
	for _, w := range c.writers {
		used.Add(w.used)
	}
	ids := make([][]uint32, len(used))
	for column, set := range used {
		ids[column] = slices.Collect(set.All())
	}
	for fragment := range c.group.Fragments() {
		found, err := c.countIn(ctx, fragment, ids)
		if err != nil {
			return err
		}
		c.shared[fragment.Source] += found
	}
	return nil
}

// coversSource reports whether the add has all the facts that some file or table gave.
func (c *repeatCheck) coversSource() bool {
	for name, record := range c.group.Ledger.Sources {
		var own int64
		for _, fragment := range record.Fragments {
			own += fragment.Rows
		}
		for _, earlier := range record.Additions {
			own -= earlier.Rows
		}
		if own > 0 && c.shared[name] >= own {
			return true
		}
	}
	return false
}

// countIn is countHeld for one fragment. It reads only the segments that may have one of some ids in each key column.
func (c *repeatCheck) countIn(ctx context.Context, fragment staging.Fragment, ids [][]uint32) (found int64, err error) {
	if fragment.Facts.IsZero() {
		return 0, nil
	}
	facts, err := catalog.ReadTable(c.encoder.file, fragment.Facts)
	if err != nil {
		return 0, err
	}
	for i := range facts.Segments {
		if !mayHave(&facts.Segments[i], ids) {
			continue
		}
		rows, err := c.encoder.unseal(ctx, &facts.Segments[i])
		if err != nil {
			return 0, err
		}
		hashes := c.encoder.factHashes(rows)
		before := found
		for _, hash := range hashes {
			if f := c.find(hash); f != nil {
				f.held++
				found++
			}
		}
		if found > before && !c.natural {
			slices.Sort(hashes)
			c.natural = len(slices.Compact(hashes)) < rows.Len
		}
	}
	return found, nil
}

func mayHave(s *segment.Segment, ids [][]uint32) bool {
	for column, sorted := range ids {
		least, greatest := s.KeyRange(column)
		at, _ := slices.BinarySearch(sorted, uint32(least))
		if at == len(sorted) || int64(sorted[at]) > greatest {
			return false
		}
	}
	return true
}

// checkEarlier compares the add with the earlier ones whose facts the cube still has.
func (c *repeatCheck) checkEarlier() error {
	added := c.added
	repeated := map[int]bool{} // the first of each run of equal rows
	var latest *catalog.Addition
	for _, name := range slices.Sorted(maps.Keys(c.group.Ledger.Sources)) {
		for _, earlier := range c.group.Ledger.Sources[name].Additions {
			var shared int64
			err := earlier.ReadHashes(c.encoder.file, func(row catalog.AddedRow) {
				f := c.find(row.Fact)
				if f == nil || f.held == 0 || earlier.Columns != added.Columns {
					return
				}
				f.earlier++
				c.shared[name]--
				if at, ok := slices.BinarySearchFunc(added.rows, row, compareAdded); ok {
					repeated[at] = true
					shared++
				}
			})
			if err != nil {
				return err
			}
			sameTable := !added.pushed && earlier.Table == added.Table
			if shared > 0 && (!c.natural || c.hasIDs || sameTable || shared == earlier.Rows) {
				return repeatsAdd(shared, &earlier)
			}
			if shared > 0 {
				latest = &earlier
			}
		}
	}
	if 2*len(repeated) > len(slices.Compact(slices.Clone(added.rows))) {
		return repeatsAdd(int64(len(repeated)), latest)
	}
	return nil
}

func repeatsAdd(rows int64, earlier *catalog.Addition) error {
	return fmt.Errorf("%s of this add came with %s, and would count twice; %s",
		report.Counted(rows, "row"), report.Addition(earlier), repeatAdvice)
}

// checkSource compares the add with the facts that the group's own tables gave.
func (c *repeatCheck) checkSource(ctx context.Context) error {
	own, err := c.readsOwnTable(ctx)
	if err != nil {
		return err
	}
	var held int64
	for _, f := range c.facts {
		if f.held > f.earlier {
			held += f.added
		}
	}
	suspect := held > 0 && !c.natural || c.coversSource() || 2*held > int64(len(c.added.rows))
	if !own && !suspect && (held == 0 || !c.hasIDs) {
		return nil
	}
	like, err := c.countSource(ctx)
	if err != nil && (own || ctx.Err() != nil || errors.Is(err, input.ErrRetyped)) {
		return err
	}
	var twice, unsourced int64 // a source that cannot be read clears nothing
	for _, f := range c.facts {
		if f.inSource > 0 {
			twice += max(0, min(f.added, f.held, f.held+f.added-f.inSource))
		} else {
			unsourced += max(0, min(f.added, f.held-f.earlier))
		}
	}
	switch {
	case twice > 0 && (own || like == sameID || suspect && (like == alike || err != nil)):
		return fmt.Errorf("the cube has %s of this add from its source already, which would count twice; %s",
			report.Counted(twice, "row"), repeatAdvice)
	case suspect && twice == 0 && unsourced > 0:
		return fmt.Errorf("the cube has the facts of %s of this add already, which would count twice; %s",
			report.Counted(unsourced, "row"), repeatAdvice)
	}
	return nil
}

// sourceTables returns the partitions whose tables have, between them, all of the group's rows.
func sourceTables(g *staging.Group) []*resolve.Partition {
	if !g.Listed() {
		return []*resolve.Partition{&g.Default}
	}
	var tables []*resolve.Partition
	for i := range g.Partitions {
		tables = append(tables, &g.Partitions[i])
	}
	return tables
}

func (c *repeatCheck) readsOwnTable(ctx context.Context) (bool, error) {
	if c.added.pushed {
		return false, nil
	}
	for _, p := range sourceTables(c.group) {
		if own, err := overlap.MayShare(ctx, c.loader.Sources, c.source.Table, p); own || err != nil {
			return own, err
		}
	}
	return false, nil
}

// likeness is how far two rows that make the same fact agree in their further columns.
type likeness uint8

const (
	unlike likeness = iota
	alike           // in all that both have, which may be none
	sameID          // in all of the add's, which tell its rows apart
)

// countSource counts the facts of the add in the group's own tables. Of those that
// the cube has, it returns the closest likeness of a row there to one of the add.
func (c *repeatCheck) countSource(ctx context.Context) (closest likeness, err error) {
	for _, p := range sourceTables(c.group) {
		t, err := c.loader.Sources.Open(ctx, &p.Table)
		if err != nil {
			return unlike, err
		}
		columns, err := t.Source.Columns(ctx, t.Query().Table)
		if err != nil {
			return unlike, err
		}
		further := slices.DeleteFunc(slices.Clone(c.added.further), func(name string) bool { return !input.Has(columns, name) })
		match := alike
		if c.hasIDs && len(further) == len(c.added.further) {
			match = sameID
		}
		held := map[catalog.AddedRow]bool{}
		err = c.eachFact(ctx, c.source.Table, further, func(f *factCount, row catalog.AddedRow) {
			if f.held > 0 {
				held[row] = true
			}
		})
		if err != nil {
			return unlike, err
		}
		err = c.eachFact(ctx, t, further, func(f *factCount, row catalog.AddedRow) {
			f.inSource++
			if held[row] {
				closest = max(closest, match)
			}
		})
		if err != nil {
			return unlike, err
		}
	}
	return closest, nil
}

// eachFact visits the rows of a table that make a fact of the add, with a hash of some further columns.
func (c *repeatCheck) eachFact(ctx context.Context, t mapping.Table, further []string, visit func(*factCount, catalog.AddedRow)) error {
	var keys []rowset.Rows
	for _, k := range c.encoder.keys {
		keys = append(keys, k.Keys())
	}
	fields, err := t.Fields(ctx, c.group.Layout, keys)
	if err != nil {
		return err
	}
	kinds, err := storedKinds(ctx, c.group)
	if err != nil {
		return err
	}
	rows, err := t.Source.Read(ctx, t.Query(slices.Concat(c.group.Layout.As(fields, kinds), sources.TextFields(further))...))
	if err != nil {
		return err
	}
	s := c.encoder.newScratch()
	return rows.Each(ctx, 1, func(_ int, batch *input.Batch) error {
		if batch.Rows == 0 {
			return nil
		}
		if err := c.encoder.encode(ctx, s, batch); err != nil {
			return err
		}
		hashes := c.encoder.factHashes(&s.rows)
		for _, row := range sources.GoodRows(batch) {
			if f := c.find(hashes[row]); f != nil {
				visit(f, catalog.AddedRow{Fact: f.hash, Row: sources.HashRow(batch.Vectors[len(fields):][:len(further)], int(row))})
			}
		}
		return nil
	})
}
