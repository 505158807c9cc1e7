package staging

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// Dictionary gives the values of a stored column their ids.
//
// While facts are read, [Dictionary.Encode], [Dictionary.Hashes] and
// [Dictionary.ResolveAliases] are safe for concurrent use. Any other method then
// needs the lock, which also guards what the observer keeps about the keys.
//
// An alias is a fact's key that its dimension lacks, and that differs from just one
// of the dimension's keys in case or trailing blanks: "AB " where that has "ab".
// The alias has an id and a binding, so that a query on the facts' database can
// ask for it. Stored facts hold the id of "ab" in its place, so that a distinct
// count sees one key. If the dimension later gains "AB " or "Ab", those facts
// can no longer be told from the others, and the group is read again.
type Dictionary struct {
	sync.RWMutex
	known   *rowset.Dictionary
	held    *job.Holding
	changed bool     // since it was stored
	hashes  []uint64 // of the first ids' values
	aliases IDMap    // see [catalog.Group.Aliases]
	// days says that the keys are days. They come a year at a time, so that ids follow the calendar.
	days     bool
	observer func(ctx context.Context, from int) error // or nil
}

// ColumnNames returns the names of the group's stored columns: keys, then values.
func (g *Group) ColumnNames() []string {
	var names []string
	for _, k := range g.Layout.Keys {
		names = append(names, k.Name)
	}
	for _, v := range g.Layout.Values {
		names = append(names, v.Name)
	}
	return names
}

// Coded reports whether a value column of some kind holds ids in place of values.
func (g *Group) Coded(value int, kind rowset.Kind) bool {
	return g.Layout.Values[value].Use == mapping.Identity && kind.Type != olap.Integer
}

// Dictionary returns that of a stored column, which it reads when it is first needed.
func (g *Group) Dictionary(ctx context.Context, column int) (*Dictionary, error) {
	name := g.ColumnNames()[column]
	if d := g.dictionaries[name]; d != nil {
		return d, nil
	}
	if g.held[name] == nil {
		g.held[name] = g.version.budget.Holding("the keys of " + g.Name)
	}
	stored, ok := g.version.StoredKeys()[name]
	d := &Dictionary{held: g.held[name], changed: !ok}
	width := 1
	if column < len(g.Layout.Keys) {
		width = len(g.Layout.Keys[column].Columns)
		d.days = g.Layout.Keys[column].Rows == resolve.Calendar
	}
	rows := rowset.New(make([]rowset.Kind, width))
	var err error
	if stored.Len() > 0 {
		if rows, err = stored.Read(ctx, g.version.File, width); err != nil {
			return nil, fmt.Errorf("the keys of %s: %w", g.Name, err)
		}
	}
	if d.known, err = rowset.DictionaryOf(ctx, rows); err != nil {
		return nil, err
	}
	if ref, ok := g.Stored.Aliases[name]; ok {
		if d.aliases, err = catalog.ReadIndexes(g.version.File, ref, rows.Len()); err != nil {
			return nil, fmt.Errorf("the keys of %s: %w", g.Name, err)
		}
	}
	d.account()
	g.dictionaries[name] = d
	return d, nil
}

// StoreDictionaries writes those that have changed. It opens those of all key columns.
func (g *Group) StoreDictionaries(ctx context.Context) error {
	for column, name := range g.ColumnNames() {
		if column >= len(g.Layout.Keys) && g.dictionaries[name] == nil {
			continue
		}
		d, err := g.Dictionary(ctx, column)
		if err == nil && d.changed {
			err = g.storeDictionary(ctx, name, d)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *Group) storeDictionary(ctx context.Context, name string, d *Dictionary) error {
	v := g.version
	if len(d.aliases) > 0 {
		ref, err := v.File.Replace(g.Stored.Aliases[name], catalog.EncodeArrays(d.aliases))
		if err != nil {
			return err
		}
		if g.Stored.Aliases == nil {
			g.Stored.Aliases = map[string]catalog.Ref{}
		}
		g.Stored.Aliases[name] = ref
	}
	stored, err := catalog.WriteRows(ctx, v.File.Put, d.Keys())
	if err != nil {
		return err
	}
	d.changed = false
	v.mu.Lock()
	defer v.mu.Unlock()
	v.Catalog.Keys[name] = stored
	return nil
}

// Keys returns the keys, by id.
func (d *Dictionary) Keys() rowset.Rows { return d.known.Rows() }

// Len returns how many ids there are.
func (d *Dictionary) Len() int { return d.known.Len() }

// account tells the budget what the keys take, with their hashes.
func (d *Dictionary) account() { d.held.Set(d.known.Bytes() + 8*int64(d.known.Len())) }

// Observe has observer told of the keys from an id on, before any fact is given
// one of them. It is called with the lock held.
func (d *Dictionary) Observe(observer func(ctx context.Context, from int) error) {
	d.observer = observer
}

// Widen makes the keys hold values of some other kinds too.
func (d *Dictionary) Widen(ctx context.Context, kinds []rowset.Kind) error {
	kinds = rowset.Widest(d.Keys().Kinds(), kinds)
	if slices.Equal(kinds, d.Keys().Kinds()) {
		return nil
	}
	wide, err := d.Keys().As(ctx, kinds)
	if err != nil {
		return err
	}
	d.changed = true
	d.hashes = nil
	d.known, err = rowset.DictionaryOf(ctx, wide)
	return err
}

// seed adds some keys, before facts are read.
func (d *Dictionary) seed(ctx context.Context, keys rowset.Rows) error {
	if err := d.Widen(ctx, keys.Kinds()); err != nil {
		return err
	}
	keys, err := keys.As(ctx, d.Keys().Kinds())
	if err != nil {
		return err
	}
	before := d.Len()
	err = d.known.Seed(ctx, keys)
	d.changed = d.changed || d.Len() > before
	d.account()
	return err
}

// Encode sets ids[i] to the id of row i, which it adds if need be.
func (d *Dictionary) Encode(ctx context.Context, keys rowset.Rows, ids []uint32) error {
	d.RLock()
	all := d.known.Find(keys, ids)
	d.RUnlock()
	if all {
		return nil
	}
	// The lines of one order come together, so only the first of a run of new keys is looked up while others wait.
	const likePrevious = olap.None - 1
	for row := len(ids) - 1; row > 0; row-- {
		if ids[row] == olap.None && keys.Compare(row, row-1) == 0 {
			ids[row] = likePrevious
		}
	}
	if err := d.add(ctx, keys, ids); err != nil {
		return err
	}
	for row, id := range ids {
		if id == likePrevious {
			ids[row] = ids[row-1]
		}
	}
	return nil
}

// add gives ids to the rows that have olap.None.
func (d *Dictionary) add(ctx context.Context, keys rowset.Rows, ids []uint32) error {
	d.Lock()
	defer d.Unlock()
	before := d.Len()
	if d.days || !d.known.CompleteDirect(keys, ids) {
		if err := d.complete(ctx, keys, ids); err != nil {
			return err
		}
	}
	if d.Len() == before {
		return nil
	}
	d.account()
	d.changed = true
	if d.observer == nil {
		return nil
	}
	return d.observer(ctx, before)
}

// complete gives those ids through the hash table.
func (d *Dictionary) complete(ctx context.Context, keys rowset.Rows, ids []uint32) error {
	if err := d.known.Ready(ctx); err != nil {
		return err
	}
	for row := 0; d.days && row < len(ids); row++ {
		if ids[row] == olap.None && !keys.HasNull(row) {
			year := YearOf(keys[0].Ints[row])
			d.known.Add(rowset.Rows{members.WholeYears(year, year)})
			d.known.Find(keys, ids)
		}
	}
	d.known.Complete(keys, ids)
	return nil
}

// YearOf returns the year of a stored date.
func YearOf(micros int64) int { return time.UnixMicro(micros).UTC().Year() }

// Hashes returns a hash of the value of every id.
func (d *Dictionary) Hashes() []uint64 {
	d.Lock()
	defer d.Unlock()
	d.hashes = slices.Grow(d.hashes, d.Len()-len(d.hashes))
	for id := len(d.hashes); id < d.Len(); id++ {
		d.hashes = append(d.hashes, d.Keys().Hash(id))
	}
	return d.hashes
}

// Aliases leads from each alias to the id of the dimension's spelling. The caller must not change it.
func (d *Dictionary) Aliases() IDMap { return d.aliases }

// AddAlias makes an id stand for the one key of spelling, if that has another id.
func (d *Dictionary) AddAlias(id int, spelling rowset.Rows) {
	of := []uint32{olap.None}
	if d.known.Find(spelling, of) && int(of[0]) != id {
		d.aliases = d.aliases.With(uint32(id), of[0])
	}
}

// ResolveAliases replaces the aliases among some ids, and appends the rows that had one to rows.
func (d *Dictionary) ResolveAliases(ids, rows []uint32) []uint32 {
	d.RLock()
	defer d.RUnlock()
	for row := 0; len(d.aliases) > 0 && row < len(ids); row++ {
		if of := d.aliases.At(ids[row]); of != olap.None {
			ids[row] = of
			rows = append(rows, uint32(row))
		}
	}
	return rows
}
