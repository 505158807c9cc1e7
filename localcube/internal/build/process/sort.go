package process

import (
	"errors"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// errStaleDimension says that a fact has a key which a skipped dimension may have gained.
var errStaleDimension = errors.New("a dimension must be read again")

// fault is what is wrong with a row of a batch.
type fault struct {
	*badRow
	partless bool // nothing says which part it belongs to
}

// faults finds the bad rows of an encoded batch. It returns nil if there are none.
func (l *loader) faults(s *scratch, batch *input.Batch) (map[int]fault, error) {
	var found map[int]fault
	note := func(row int, bad *badRow, partless bool) {
		if found == nil {
			found = map[int]fault{}
		}
		old, ok := found[row]
		if !ok || severity(bad.action) > severity(old.action) {
			old.badRow = bad
		}
		found[row] = fault{old.badRow, old.partless || partless}
	}
	const wholeRow = -2
	type cell struct{ row, column int }
	unread := map[cell]bool{}
	for _, bad := range batch.Bad {
		column := slices.IndexFunc(l.keys, func(k *keyColumn) bool {
			return !bad.WholeRow && bad.Vector >= k.field &&
				bad.Vector < k.field+len(k.spec.Columns)
		})
		row := &badRow{action: l.BadRows.BadValue, setting: "badValue", cause: bad.Cause}
		if column >= 0 && l.keys[column].spec.Checked() && (l.BadRows.UnknownKey != definition.Stop || row.action == definition.Stop) {
			row.action, row.setting = l.BadRows.UnknownKey, "unknownKey" // it cannot be one of the dimension's
		}
		if bad.WholeRow {
			column = wholeRow
		}
		unread[cell{bad.Row, column}] = true
		note(bad.Row, row, bad.WholeRow || l.divider != nil && column == l.divider.link.column)
	}
	for column, k := range l.keys {
		k.mu.RLock()
		strays := k.strays
		k.mu.RUnlock()
		for row := 0; len(strays) > 0 && row < batch.Rows; row++ {
			id := s.rows.Keys[column][row]
			if int(id) >= len(strays) || strays[id] == nil || unread[cell{row, column}] || unread[cell{row, wholeRow}] {
				continue
			}
			if strays[id].origin.skipped && !s.keys[column].HasNull(row) {
				return nil, errStaleDimension
			}
			ambiguity, err := k.ambiguity(s.keys[column], row)
			if err != nil {
				return nil, err
			}
			bad := strayKey(l.BadRows, k.spec.Columns, s.keys[column], row, "dimension "+strays[id].name+ambiguity)
			note(row, bad, l.divider != nil && column == l.divider.link.column)
		}
	}
	return found, nil
}

func severity(a definition.Action) int {
	return slices.Index([]definition.Action{definition.Unknown, definition.Reject, definition.Stop}, a)
}

// sort divides an encoded batch by part, and leaves out the rows that are not loaded.
func (l *loader) sort(p *parcel, s *scratch, batch *input.Batch, header []string) error {
	faults, err := l.faults(s, batch)
	if err != nil {
		return err
	}
	var taken []uint32
	lots := l.divide(s, faults)
	for _, lot := range lots {
		if !l.covers(lot.part) && l.foreign() {
			return fmt.Errorf("%s: the row belongs to another partition, %s", batch.Place(int(lot.first())), lot.part)
		}
		portion := portion{part: lot.part, seen: l.see(s, batch, lot), lo: len(taken), hi: len(taken)}
		switch {
		case !l.takes(lot.part):
			p.counts.Skipped += portion.seen.Seen
		case lot.rows == nil:
			portion.hi = batch.Rows
		case l.BadRows.BadValue == definition.Reject && len(batch.Bad) > 0 && lot.part != "" && !l.lasting(lot.part):
			return fmt.Errorf(`%w; a query would meet it in the database, so it cannot be rejected: leave it out with "where"`, batch.Err())
		default:
			if taken, err = p.admit(taken, lot.rows, faults, batch, header); err != nil {
				return err
			}
			portion.hi = len(taken)
		}
		p.counts.Loaded += int64(portion.hi - portion.lo)
		if l.covers(lot.part) {
			p.portions = append(p.portions, portion)
		}
	}
	if l.foreign() && lots[0].rows == nil {
		l.intake.note(l, s, batch, rowset.Count(int(p.counts.Loaded)))
	} else if l.foreign() {
		l.intake.note(l, s, batch, taken)
	}
	if lots[0].rows != nil {
		l.mu.Lock()
		p.rows, p.owned = l.buffer(), true
		l.mu.Unlock()
		gather(p.rows, &s.rows, taken)
	}
	return nil
}

// admit appends to taken those of some rows that are loaded, and records the bad ones.
func (p *parcel) admit(taken, rows []uint32, faults map[int]fault, batch *input.Batch, header []string) ([]uint32, error) {
	if faults == nil {
		return append(taken, rows...), nil
	}
	for _, row := range rows {
		f, bad := faults[int(row)]
		if bad {
			f.place, p.bad = batch.Place(int(row)), append(p.bad, f.badRow)
		}
		switch {
		case !bad:
			taken = append(taken, row)
		case f.action == definition.Stop:
			return nil, f.stop()
		case f.action == definition.Unknown:
			taken = append(taken, row)
			p.counts.Unknown++
		default:
			f.header, f.record = header, batch.Record(int(row))
			p.counts.Rejected++
		}
	}
	return taken, nil
}

// lot is the rows of a batch that belong to one part.
type lot struct {
	part string
	rows []uint32 // nil for all, of which none is bad
}

func (l lot) first() uint32 {
	if l.rows == nil {
		return 0
	}
	return l.rows[0]
}

func (l *loader) divide(s *scratch, faults map[int]fault) []lot {
	if l.part != "" && faults == nil {
		return []lot{{part: l.part}}
	} else if l.part != "" {
		return []lot{{l.part, rowset.Count(s.rows.Len)}}
	}
	k := l.keys[l.divider.link.column]
	ids := s.rows.Keys[l.divider.link.column]
	k.mu.RLock()
	of, names := l.divider.of, l.divider.names
	k.mu.RUnlock()
	if first := of[ids[0]]; faults == nil && !slices.ContainsFunc(ids, func(id uint32) bool { return of[id] != first }) {
		return []lot{{part: names[first]}}
	}
	var lots []lot
	places := make([]int, len(names)+1) // of each part's lot, from 1
	for row, id := range ids {
		part, name := int(of[id]), names[of[id]]
		if f, bad := faults[row]; bad && f.partless && f.action != definition.Unknown {
			part, name = len(names), ""
		}
		if places[part] == 0 {
			lots = append(lots, lot{part: name})
			places[part] = len(lots)
		}
		lots[places[part]-1].rows = append(lots[places[part]-1].rows, uint32(row))
	}
	return lots
}

// see counts the rows of a lot, and finds their greatest watermark and their checksum.
func (l *loader) see(s *scratch, batch *input.Batch, lot lot) catalog.Fragment {
	seen := catalog.Fragment{Seen: int64(len(lot.rows))}
	if lot.rows == nil {
		seen.Seen = int64(batch.Rows)
	}
	if l.divider != nil {
		seen.Key = s.rows.Keys[l.divider.link.column][lot.first()]
	}
	if lot.rows == nil && (l.inserted >= 0 || l.summer != nil) {
		lot.rows = rowset.Count(batch.Rows)
	}
	if l.inserted >= 0 {
		v := &batch.Vectors[l.inserted]
		c := &rowset.Column{Kind: rowset.Kind{Type: v.Type}}
		viewOf(c, v, batch.Rows)
		seen.Inserted.Value = v.Value(int(slices.MaxFunc(lot.rows, func(a, b uint32) int { return c.Compare(int(a), int(b)) })))
	}
	if l.summer != nil {
		seen.Summed = seen.Seen
		seen.Checksum = uint64(l.summer.Sum(batch, lot.rows))
	}
	return seen
}
