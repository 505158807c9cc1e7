package rowset

import (
	"context"
	"math/bits"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// directSpan is the range of numbers that a dictionary of any size indexes
// with an array. A larger dictionary may span eight times its size.
const directSpan = 1 << 18

const leastSlots = 64

// Dictionary numbers distinct rows from 0, in the order that they are added.
// Calls of Find may run at once, but not beside any other method.
type Dictionary struct {
	rows Rows
	// slots is a hash table of the first hashed rows, with linear probing. An
	// entry has the top half of a row's hash and its id plus one, or is zero.
	slots  []uint64
	hashed int
	// direct holds the id of the number base+i, or olap.None, for the first
	// indexed rows of a dictionary of one column of close numbers.
	direct  []uint32
	base    int64
	indexed int
}

// NewDictionary returns an empty dictionary.
func NewDictionary(kinds []Kind) *Dictionary {
	return &Dictionary{rows: New(kinds), slots: make([]uint64, leastSlots)}
}

// DictionaryOf returns a dictionary that starts with some distinct rows, and keeps them.
func DictionaryOf(ctx context.Context, rows Rows) (*Dictionary, error) {
	d := &Dictionary{rows: rows, slots: make([]uint64, leastSlots)}
	if err := d.index(ctx); err != nil {
		return nil, err
	}
	return d, nil
}

// Rows returns the rows by id. They grow with the dictionary.
func (d *Dictionary) Rows() Rows { return d.rows }

// Len returns the number of ids.
func (d *Dictionary) Len() int { return d.rows.Len() }

// Find sets ids[i] to the id of row i, or to olap.None, and reports whether it
// found them all. The rows have the dictionary's kinds.
func (d *Dictionary) Find(rows Rows, ids []uint32) (all bool) {
	if d.direct != nil && rows[0].Nulls == nil {
		return findDirect(d.direct, d.base, rows[0].Ints[:len(ids)], ids)
	}
	all = true
	for row := range ids {
		ids[row] = d.find(rows, row)
		all = all && ids[row] != olap.None
	}
	return all
}

func findDirect(direct []uint32, base int64, keys []int64, ids []uint32) bool {
	var greatest uint32
	for row, key := range keys {
		id := uint32(olap.None)
		if at := uint64(key - base); at < uint64(len(direct)) {
			id = direct[at]
		}
		ids[row] = id
		greatest = max(greatest, id)
	}
	return greatest != olap.None
}

func (d *Dictionary) find(rows Rows, row int) uint32 {
	if d.direct == nil {
		return d.probe(rows, row, rows.Hash(row))
	}
	if at := uint64(rows[0].Ints[row] - d.base); at < uint64(len(d.direct)) && !rows[0].IsNull(row) {
		return d.direct[at]
	}
	return olap.None
}

// probe returns a row's id, or olap.None.
func (d *Dictionary) probe(rows Rows, row int, hash uint64) uint32 {
	mask := uint64(len(d.slots) - 1)
	for slot := hash >> 32 & mask; d.slots[slot] != 0; slot = (slot + 1) & mask {
		if entry := d.slots[slot]; entry>>32 == hash>>32 && d.rows.equal(int(uint32(entry)-1), rows, row) {
			return uint32(entry) - 1
		}
	}
	return olap.None
}

// Ready does the part of the next [Dictionary.Complete] that takes the longer the larger d is.
func (d *Dictionary) Ready(ctx context.Context) error {
	first := d.hashed
	return cancel.Chunks(ctx, d.Len()-first, func(_, to int) { d.hashUpTo(first + to) })
}

// Complete gives an id to each row i for which ids[i] is olap.None, adding
// those rows that are new.
func (d *Dictionary) Complete(rows Rows, ids []uint32) {
	d.hashUpTo(d.Len())
	for row, id := range ids {
		if id != olap.None {
			continue
		}
		hash := rows.Hash(row)
		if ids[row] = d.probe(rows, row, hash); ids[row] == olap.None {
			ids[row] = uint32(d.hashed)
			d.rows.Add(rows, row)
			d.makeRoom(d.hashed + 1)
			d.insert(hash)
		}
	}
	if !d.indexDirect() {
		d.direct = nil
	}
}

// CompleteDirect is [Dictionary.Complete] with no hashing, for numbers that lie in the array
// or just beyond its end, as those of new orders do. It reports whether it could.
func (d *Dictionary) CompleteDirect(rows Rows, ids []uint32) bool {
	if d.direct == nil || rows[0].Nulls != nil {
		return false
	}
	keys := rows[0].Ints[:len(ids)]
	var span uint64
	for _, key := range keys {
		span = max(span, uint64(key-d.base))
	}
	if span >= uint64(len(d.direct)) {
		longer := d.newDirect(span)
		if longer == nil {
			return false
		}
		copy(longer, d.direct)
		d.direct = longer
	}
	for row, key := range keys {
		if ids[row] == olap.None {
			id := &d.direct[key-d.base]
			if *id == olap.None {
				*id = uint32(d.Len())
				d.rows[0].AddInt(key)
			}
			ids[row] = *id
		}
	}
	d.indexed = d.Len()
	return true
}

// Add returns the id of each row, adding those that are new.
func (d *Dictionary) Add(rows Rows) []uint32 {
	ids := slices.Repeat([]uint32{olap.None}, rows.Len())
	if d.Len() == 0 && len(ids) > 0 || !d.Find(rows, ids) {
		d.Complete(rows, ids)
	}
	return ids
}

// Seed adds those that are new of any number of rows.
func (d *Dictionary) Seed(ctx context.Context, rows Rows) error {
	found, err := d.rows.LookUp(ctx, rows)
	if err != nil {
		return err
	}
	groups, err := rows.Group(ctx)
	if err != nil {
		return err
	}
	fresh := slices.DeleteFunc(groups.First, func(row uint32) bool { return found[row] != olap.None })
	for i, c := range d.rows {
		c.Reserve(len(fresh), rows[i].TextBytes()/max(1, rows.Len())*len(fresh))
	}
	err = cancel.Chunks(ctx, len(fresh), func(from, to int) {
		for _, row := range fresh[from:to] {
			d.rows.Add(rows, int(row))
		}
	})
	if err != nil {
		return err
	}
	return d.index(ctx)
}

// Bytes returns the memory that d takes.
func (d *Dictionary) Bytes() int64 { return d.rows.Bytes() + int64(8*len(d.slots)+4*len(d.direct)) }

// insert enters the next row that is not hashed yet. There must be room.
func (d *Dictionary) insert(hash uint64) {
	d.hashed++
	d.place(hash>>32<<32 | uint64(d.hashed))
}

func (d *Dictionary) place(entry uint64) {
	mask := uint64(len(d.slots) - 1)
	slot := entry >> 32 & mask
	for d.slots[slot] != 0 {
		slot = (slot + 1) & mask
	}
	d.slots[slot] = entry
}

// makeRoom keeps a third of the slots free when n rows are hashed.
func (d *Dictionary) makeRoom(n int) {
	if n+n/2 < len(d.slots) {
		return
	}
	old := d.slots
	d.slots = make([]uint64, 1<<bits.Len(uint(n+n/2)))
	for _, entry := range old {
		if entry != 0 {
			d.place(entry)
		}
	}
}

// hashUpTo enters the rows before one in the hash table.
func (d *Dictionary) hashUpTo(row int) {
	d.makeRoom(d.Len())
	for d.hashed < row {
		d.insert(d.rows.Hash(d.hashed))
	}
}

// index makes every row findable, by the array if it can.
func (d *Dictionary) index(ctx context.Context) error {
	if d.indexDirect() {
		return ctx.Err()
	}
	d.direct = nil
	return d.Ready(ctx)
}

// newDirect returns an array with no ids, and room to spare, for numbers that lie so far apart. It is nil if that is too far.
func (d *Dictionary) newDirect(span uint64) []uint32 {
	if span >= max(directSpan, 8*uint64(d.Len())) {
		return nil
	}
	return slices.Repeat([]uint32{olap.None}, int(span+span/4+1))
}

func (d *Dictionary) indexDirect() bool {
	gaveUp := d.direct == nil && d.indexed > 0 && d.Len() < 2*d.indexed // look again when it has doubled
	if len(d.rows) != 1 || d.rows[0].Type == olap.Text || d.rows[0].Nulls != nil || d.Len() == 0 || gaveUp {
		return false
	}
	keys := d.rows[0].Ints
	from := d.indexed
	d.indexed = len(keys)
	if d.direct == nil || slices.ContainsFunc(keys[from:], func(k int64) bool { return uint64(k-d.base) >= uint64(len(d.direct)) }) {
		least := slices.Min(keys)
		direct := d.newDirect(uint64(slices.Max(keys) - least))
		if direct == nil {
			return false
		}
		d.direct = direct
		d.base = least
		from = 0
	}
	for id := from; id < len(keys); id++ {
		d.direct[keys[id]-d.base] = uint32(id)
	}
	return true
}
