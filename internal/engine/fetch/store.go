package fetch

import (
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/olap"
)

// Store holds the tables of one statement, and pins their slices until it ends.
type Store struct {
	watcher *fault.Watcher
	schema  *olap.Schema
	tables  map[string]*Table
	waiting []*Table
	likely  []olap.MeasureID

	// Log lists every request so far, with its answer.
	Log []Fetched
	// Bytes estimates the size of the pinned slices.
	Bytes int64
}

// Fetched is an answered request.
type Fetched struct {
	Request olap.Request
	Origin  olap.Origin
	Rows    int
	Batch   int // from 1
}

// NewStore returns a store with no tables.
func NewStore(watcher *fault.Watcher, schema *olap.Schema) *Store {
	return &Store{watcher: watcher, schema: schema, tables: map[string]*Table{}}
}

// Table returns the table of a group at a grain, which ascends, under a filter.
func (s *Store) Table(group olap.GroupID, grain []olap.LevelID, filter olap.Filter) *Table {
	key := binary.AppendVarint(make([]byte, 0, 64), int64(group))
	key = filter.AppendKey(key)
	s.watcher.CheckAfter(len(filter.Products()))
	for _, level := range grain {
		key = binary.AppendUvarint(key, uint64(level))
	}
	t := s.tables[string(key)]
	if t == nil {
		t = &Table{store: s, group: group, grain: grain, filter: filter}
		s.tables[string(key)] = t
	}
	return t
}

// Expect notes that the statement mentions a measure. It then rides along with
// every request to its group, as one more column costs less than one more scan.
// A distinct count does not, being dear and spoiling roll-ups.
func (s *Store) Expect(measure olap.MeasureID) {
	if s.schema.Measures[measure].Aggregator != olap.DistinctCount && !slices.Contains(s.likely, measure) {
		s.likely = append(s.likely, measure)
	}
}

// ForgetExpected undoes [Store.Expect].
func (s *Store) ForgetExpected() { s.likely = nil }

// Fetch sends everything that is needed through read, as one batch.
func (s *Store) Fetch(read func([]olap.Request) olap.Reply) {
	waiting := s.waiting
	requests := make([]olap.Request, len(waiting))
	parts := make([]*Part, len(waiting))
	for i, t := range waiting {
		s.watcher.Check()
		requests[i], parts[i] = t.request()
	}
	s.waiting = nil
	reply := read(requests)
	batch := 1
	if len(s.Log) > 0 {
		batch += s.Log[len(s.Log)-1].Batch
	}
	for i, t := range waiting {
		slice := reply.Slices[i]
		parts[i].Slice = slice
		t.parts = slices.Insert(t.parts, 0, parts[i])
		s.Bytes += int64(slice.Rows) * int64(4*len(slice.Members)+8*len(slice.Values))
		s.Log = append(s.Log, Fetched{requests[i], reply.Origins[i], slice.Rows, batch})
	}
}

// request turns the table's needs into a request, and the part that awaits its answer.
func (t *Table) request() (olap.Request, *Part) {
	schema := t.store.schema
	p := &Part{watcher: t.store.watcher, measures: t.measures}
	for _, m := range t.store.likely {
		if schema.Measures[m].Group == t.group && !slices.Contains(p.measures, m) {
			p.measures = append(p.measures, m)
		}
	}
	slices.Sort(p.measures)
	for _, m := range p.measures {
		p.defs = append(p.defs, &schema.Measures[m])
	}
	widens := t.fetches > 1 || t.fetches == 1 && !t.needsMany()
	var terms olap.Product
	for i, level := range t.grain {
		count := schema.Levels[level].Count
		members := t.needed[i].members(t.store.watcher)
		if widens {
			members = t.widened(members, i, count)
		}
		p.covers = append(p.covers, members)
		if members.Len() < int(count) {
			terms = append(terms, olap.Term{Level: level, Members: members})
		}
	}
	t.needed = nil
	t.measures = nil
	t.fetches++
	filter, err := rollup.And(p.watcher.Context(), t.filter, olap.AnyOf(terms))
	p.watcher.AbortOn(err)
	return olap.Request{Group: t.group, Measures: p.measures, Grain: t.grain, Filter: filter}, p
}

// needsMany reports whether so many cells are needed that fetching more would cost more than another round.
func (t *Table) needsMany() bool {
	const many = 1 << 16
	cells := 1
	for i := range t.needed {
		cells = min(many, cells*t.needed[i].members(t.store.watcher).Len())
	}
	return cells == many
}

// widened returns the members to ask for at one level. A table that has to be
// fetched again and again serves a formula that finds its way step by step, such
// as a recursion, so each time it asks for more around what is needed.
func (t *Table) widened(members olap.Set, i int, count uint32) olap.Set {
	if before := t.parts[0].covers[i]; before.Covers(members) {
		if t.fetches > 1 {
			return before
		}
		return members
	}
	const small = 1024
	margin := uint32(small) << min(4*(t.fetches-1), 20)
	if t.fetches == 1 && count > small {
		return members
	}
	ranges := make([]olap.Range, len(members))
	for k, r := range members {
		ranges[k] = olap.Range{Lo: r.Lo - min(r.Lo, margin), Hi: r.Hi + min(count-r.Hi, margin)}
	}
	return olap.SetOfRanges(ranges...)
}
