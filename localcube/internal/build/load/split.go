package load

import (
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// encodedBatch is the facts of a batch that are loaded, one base partition after another.
type encodedBatch struct {
	rows   *segment.Rows
	owned  bool // rows is not a worker's scratch
	runs   []run
	bad    []*report.BadRow
	counts report.Counts
}

// run is the rows of an encoded batch that belong to one base partition.
type run struct {
	base   string
	lo, hi int
	seen   catalog.Fragment // covers those that are not loaded too
}

// selection is the rows of a source's batch that belong to one base partition, or with "" to none.
type selection struct {
	base string
	rows []uint32 // nil for all, of which none is bad
}

func (s selection) first() uint32 {
	if s.rows == nil {
		return 0
	}
	return s.rows[0]
}

// badFact is what is wrong with a row of a batch.
type badFact struct {
	*report.BadRow
	noPartition bool // nothing says which base partition it belongs to
}

// splitter divides one encoded batch by base partition, and leaves out the rows that are not loaded.
type splitter struct {
	*factReader
	scratch *scratch
	batch   *input.Batch
	header  []string
	out     *encodedBatch

	bad    map[int]badFact // by row; nil if there are none
	loaded []uint32        // the rows so far, unless one selection has all
}

func (s *splitter) split() error {
	if err := s.findBadRows(); err != nil {
		return err
	}
	selections := s.selections()
	for _, selected := range selections {
		if err := s.take(selected); err != nil {
			return err
		}
	}
	whole := selections[0].rows == nil
	if s.added != nil {
		if whole {
			s.loaded = vector.Sequence(0, int(s.out.counts.Loaded))
		}
		s.added.note(s.encoder.factHashes(&s.scratch.rows), s.batch, s.inserted(), s.loaded)
	}
	if !whole {
		s.out.rows = s.buffers.get()
		s.out.owned = true
		gatherRows(s.out.rows, &s.scratch.rows, s.loaded)
	}
	return nil
}

// inserted returns the batch's values of that watermark, or nil.
func (s *splitter) inserted() *input.Vector {
	if !s.hasInserted {
		return nil
	}
	return &s.batch.Vectors[s.insertedField]
}

// noteBad records what is wrong with a row. Of several things, the one with the gravest action counts.
func (s *splitter) noteBad(row int, bad *report.BadRow, noPartition bool) {
	gravity := func(a definition.Action) int {
		return slices.Index([]definition.Action{definition.Unknown, definition.Reject, definition.Stop}, a)
	}
	if s.bad == nil {
		s.bad = map[int]badFact{}
	}
	fact, known := s.bad[row]
	if !known || gravity(bad.Action) > gravity(fact.Action) {
		fact.BadRow = bad
	}
	fact.noPartition = fact.noPartition || noPartition
	s.bad[row] = fact
}

// findBadRows finds the rows with a value that could not be read, or with a key that leads to no member.
func (s *splitter) findBadRows() error {
	keys := s.encoder.keys
	rules := s.group.BadRows
	unread := make([]map[int]bool, len(keys)) // by key column, the rows whose key could not be read
	for _, value := range s.batch.Bad {
		bad := &report.BadRow{Action: rules.BadValue, Setting: "badValue", Cause: value.Cause}
		noPartition := value.WholeRow
		for column, k := range keys {
			inKey := !value.WholeRow && k.field <= value.Vector && value.Vector < k.field+len(k.spec.Columns)
			if !inKey && !value.WholeRow {
				continue
			}
			if unread[column] == nil {
				unread[column] = map[int]bool{}
			}
			unread[column][value.Row] = true
			noPartition = noPartition || k.partitioner != nil
			if inKey && k.spec.Checked() && (rules.UnknownKey != definition.Stop || rules.BadValue == definition.Stop) {
				bad.Action = rules.UnknownKey // it cannot be one of the dimension's
				bad.Setting = "unknownKey"
			}
		}
		s.noteBad(value.Row, bad, noPartition)
	}
	for column := range keys {
		if err := s.findUnknownKeys(column, unread[column]); err != nil {
			return err
		}
	}
	return nil
}

func (s *splitter) findUnknownKeys(column int, unread map[int]bool) error {
	k := s.encoder.keys[column]
	k.RLock()
	unknownIn := k.unknownIn
	k.RUnlock()
	if len(unknownIn) == 0 {
		return nil
	}
	keys := s.scratch.keys[column]
	for row, id := range s.scratch.rows.Keys[column] {
		if int(id) >= len(unknownIn) || unknownIn[id] == nil || unread[row] {
			continue
		}
		if unknownIn[id].To.Skipped && !keys.HasNull(row) {
			return ErrStaleDimension
		}
		ambiguity, err := k.ambiguity(keys, row)
		if err != nil {
			return err
		}
		bad := report.UnknownKey(s.group.BadRows, k.spec.Columns, keys, row, "dimension "+unknownIn[id].Name+ambiguity)
		s.noteBad(row, bad, k.partitioner != nil)
	}
	return nil
}

// selections divides the batch's rows by base partition.
func (s *splitter) selections() (selections []selection) {
	switch {
	case s.Base != "" && s.bad == nil:
		return []selection{{base: s.Base}}
	case s.Base != "":
		return []selection{{s.Base, vector.Sequence(0, s.batch.Rows)}}
	}
	column := s.group.ByLink().Column
	k := s.encoder.keys[column]
	ids := s.scratch.rows.Keys[column]
	k.RLock()
	of := k.partitioner.Of
	names := k.partitioner.Names
	k.RUnlock()
	if first := of[ids[0]]; s.bad == nil && !slices.ContainsFunc(ids, func(id uint32) bool { return of[id] != first }) {
		return []selection{{base: names[first]}}
	}
	places := make([]int, len(names)+1) // of each base partition's selection, from 1; the last is for none
	for row, id := range ids {
		index := int(of[id])
		base := names[of[id]]
		if fact, bad := s.bad[row]; bad && fact.noPartition && fact.Action != definition.Unknown {
			index = len(names)
			base = ""
		}
		if places[index] == 0 {
			selections = append(selections, selection{base: base})
			places[index] = len(selections)
		}
		selected := &selections[places[index]-1]
		selected.rows = append(selected.rows, uint32(row))
	}
	return selections
}

// take makes a run of a selection.
func (s *splitter) take(selected selection) error {
	base := selected.base
	inScope := s.Scope.Has(base)
	if !inScope && s.added != nil {
		return fmt.Errorf("%s: the row belongs to another partition, %s", s.batch.Place(int(selected.first())), base)
	}
	taken := run{base: base, seen: s.see(selected), lo: len(s.loaded), hi: len(s.loaded)}
	switch {
	case !s.loads(base):
		s.out.counts.Skipped += taken.seen.Seen
	case selected.rows == nil:
		taken.hi = s.batch.Rows
	case s.group.BadRows.BadValue == definition.Reject && len(s.batch.Bad) > 0 && base != "" && !s.group.InFile(base):
		return fmt.Errorf(`%w; a query would meet it in the database, so it cannot be rejected: leave it out with "where"`, s.batch.Err())
	default:
		if err := s.admit(selected.rows); err != nil {
			return err
		}
		taken.hi = len(s.loaded)
	}
	s.out.counts.Loaded += int64(taken.hi - taken.lo)
	if inScope {
		s.out.runs = append(s.out.runs, taken)
	}
	return nil
}

// admit adds some rows to those that are loaded, and deals with the bad ones as their actions say.
func (s *splitter) admit(rows []uint32) error {
	if s.bad == nil {
		s.loaded = append(s.loaded, rows...)
		return nil
	}
	for _, row := range rows {
		fact, bad := s.bad[int(row)]
		if !bad {
			s.loaded = append(s.loaded, row)
			continue
		}
		fact.Place = s.batch.Place(int(row))
		s.out.bad = append(s.out.bad, fact.BadRow)
		switch fact.Action {
		case definition.Stop:
			return fact.Err()
		case definition.Unknown:
			s.loaded = append(s.loaded, row)
			s.out.counts.Unknown++
		default:
			fact.Header = s.header
			fact.Record = s.batch.Record(int(row))
			s.out.counts.Rejected++
		}
	}
	return nil
}

// see counts the rows of a selection, and finds their greatest watermark and their checksum.
func (s *splitter) see(selected selection) catalog.Fragment {
	rows := selected.rows
	seen := catalog.Fragment{Seen: int64(len(rows))}
	if rows == nil {
		seen.Seen = int64(s.batch.Rows)
	}
	if s.group.By != nil {
		seen.Key = s.scratch.rows.Keys[s.group.ByLink().Column][selected.first()]
	}
	if rows == nil && (s.hasInserted || s.hasher != nil) {
		rows = vector.Sequence(0, s.batch.Rows)
	}
	if v := s.inserted(); v != nil {
		c := &rowset.Column{Kind: rowset.Kind{Type: v.Type}}
		viewOf(c, v, s.batch.Rows)
		seen.Inserted.Value = v.Value(int(slices.MaxFunc(rows, func(a, b uint32) int { return c.Compare(int(a), int(b)) })))
	}
	if s.hasher != nil {
		seen.Summed = seen.Seen
		seen.Checksum = uint64(s.hasher.Sum(s.batch, rows))
	}
	return seen
}
