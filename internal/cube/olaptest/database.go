// Package olaptest is for tests: a naive in-memory [olap.Source], seeded random
// databases that use every feature of package olap, and the contract that all
// sources keep.
package olaptest

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/search"

	"github.com/pivotkit/pivotkit/olap"
)

// Database is one version of a database. It answers by looking at every fact.
type Database struct {
	Schema  *olap.Schema
	Version *olap.Version
	Rows    [][]Place // by dimension
	Fields  map[Column][]olap.Value
	Facts   [][]Fact // by group
}

// Column names one field of the members of a level.
type Column struct {
	Level olap.LevelID
	Field olap.Field
}

// Place has, by LevelID, the member that something lies under, or [olap.None].
type Place []uint32

// Fact is one row of a measure group.
type Fact struct {
	Partition string
	// Places has several entries if the fact has several many-to-many members.
	// A filter picks among them, and the fact counts once in each row that results.
	Places []Place
	// Values is by MeasureID, as in fact rows; a count that is 0 is empty.
	Values []Datum
}

// Datum is what a fact brings to a measure.
type Datum struct {
	Int   int64
	Float float64
	Text  string
	Null  bool
}

func (p Place) admittedBy(f olap.Filter) bool {
	return slices.ContainsFunc(f.Products(), func(product olap.Product) bool {
		return !slices.ContainsFunc(product, func(t olap.Term) bool { return !t.Members.Has(p[t.Level]) })
	})
}

// keys lists the distinct members, at the levels, of the places that the filter admits.
func keys(places []Place, levels []olap.LevelID, f olap.Filter) [][]uint32 {
	var found [][]uint32
	for _, p := range places {
		if p.admittedBy(f) {
			key := make([]uint32, len(levels))
			for i, l := range levels {
				key[i] = p[l]
			}
			found = append(found, key)
		}
	}
	slices.SortFunc(found, slices.Compare)
	return slices.CompactFunc(found, slices.Equal)
}

// Slice answers a valid request.
func (db *Database) Slice(r olap.Request) (*olap.Slice, error) {
	type hit struct {
		key  []uint32
		fact *Fact
	}
	var hits []hit
	facts := db.factsOf(r)
	for i := range facts {
		for _, key := range keys(db.placesOf(&facts[i], r), r.Grain, r.Filter) {
			hits = append(hits, hit{key, &facts[i]})
		}
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return slices.Compare(a.key, b.key) })
	s := newSlice(len(r.Grain), len(r.Measures))
	for len(hits) > 0 {
		key := hits[0].key
		var run []*Fact
		for ; len(hits) > 0 && slices.Equal(hits[0].key, key); hits = hits[1:] {
			run = append(run, hits[0].fact)
		}
		addRow(s, key)
		for i, m := range r.Measures {
			if err := aggregate(&s.Values[i], db.Schema.Measures[m], m, run); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// placesOf gives no place to a fact that has no member of a many-to-many dimension in the grain.
func (db *Database) placesOf(f *Fact, r olap.Request) []Place {
	s := db.Schema
	for _, l := range r.Grain {
		top := s.Hierarchies[s.Levels[l].Hierarchy].Levels[0]
		if r.Group != olap.NoGroup && s.Groups[r.Group].Link(s.DimensionOf(l)).ManyToMany && f.Places[0][top] == olap.None {
			return nil
		}
	}
	return f.Places
}

func (db *Database) factsOf(r olap.Request) []Fact {
	if r.Group != olap.NoGroup {
		return db.Facts[r.Group]
	}
	levels := slices.Concat(r.Grain, r.Filter.Levels())
	if len(levels) == 0 {
		return []Fact{{Places: []Place{nil}}}
	}
	return []Fact{{Places: db.Rows[db.Schema.DimensionOf(levels[0])]}}
}

func newSlice(levels, measures int) *olap.Slice {
	return &olap.Slice{Members: make([][]uint32, levels), Values: make([]olap.Values, measures)}
}

func addRow(s *olap.Slice, key []uint32) {
	s.Rows++
	for i, m := range key {
		s.Members[i] = append(s.Members[i], m)
	}
}

func aggregate(v *olap.Values, m olap.Measure, id olap.MeasureID, facts []*Fact) error {
	var ints []int64
	var floats []float64
	distinct := map[Datum]bool{}
	total := new(big.Int)
	floatTotal := 0.0
	for _, f := range facts {
		if d := f.Values[id]; !d.Null {
			ints = append(ints, d.Int)
			floats = append(floats, d.Float)
			distinct[d] = true
			total.Add(total, big.NewInt(d.Int))
			floatTotal += d.Float
		}
	}
	result := Datum{Int: total.Int64(), Float: floatTotal}
	switch {
	case m.Aggregator == olap.DistinctCount:
		result.Int = int64(len(distinct))
	case m.Aggregator == olap.Count:
	case len(ints) == 0:
		result.Null = true
	case m.Aggregator == olap.Min:
		result = Datum{Int: slices.Min(ints), Float: slices.Min(floats)}
	case m.Aggregator == olap.Max:
		result = Datum{Int: slices.Max(ints), Float: slices.Max(floats)}
	case !total.IsInt64():
		return fmt.Errorf("total of [%s]: %w", m.Name, olap.ErrOverflow)
	}
	if m.Aggregator == olap.Avg {
		v.Counts = append(v.Counts, int64(len(ints)))
	}
	if m.Type == olap.Text {
		m.Type = olap.Integer
	}
	addDatum(v, m.Type, result)
	return nil
}

func addDatum(v *olap.Values, t olap.Type, d Datum) {
	v.Empty = append(v.Empty, d.Null)
	switch t {
	case olap.Float:
		v.Floats = append(v.Floats, d.Float)
	case olap.Text:
		v.Texts = append(v.Texts, d.Text)
	default:
		v.Ints = append(v.Ints, d.Int)
	}
}

// FactRows answers a valid request, in chunks of about the given size.
func (db *Database) FactRows(r olap.FactRequest, size int) []*olap.Slice {
	var chunks []*olap.Slice
	var rows int64
	for _, f := range db.Facts[r.Group] {
		if r.Partition != "" && f.Partition != r.Partition {
			continue
		}
		for i, key := range keys(f.Places, r.Levels, r.Filter) {
			if rows++; r.Limit > 0 && rows > r.Limit {
				return chunks
			}
			if i == 0 && (len(chunks) == 0 || chunks[len(chunks)-1].Rows >= size) {
				chunks = append(chunks, newSlice(len(r.Levels), len(r.Measures)))
			}
			s := chunks[len(chunks)-1]
			addRow(s, key)
			s.Repeats = append(s.Repeats, i > 0)
			for c, m := range r.Measures {
				addDatum(&s.Values[c], db.Schema.Measures[m].Type, f.Values[m])
			}
		}
	}
	return chunks
}

// Page answers a valid request.
func (db *Database) Page(r olap.PageRequest) *olap.Page {
	values := db.Fields[Column{r.Level, r.Field}][r.Page*olap.PageSize:]
	var text strings.Builder
	var nulls []uint32
	page := &olap.Page{}
	for i, v := range values[:min(len(values), olap.PageSize)] {
		text.WriteString(v.String())
		page.Ends = append(page.Ends, uint32(text.Len()))
		if v.IsEmpty() {
			nulls = append(nulls, uint32(i))
		}
	}
	page.Text = text.String()
	page.Nulls = olap.SetOf(nulls...)
	return page
}

// Search answers a valid request.
func (db *Database) Search(q olap.Search) olap.Set {
	loose := search.New(language.Und, search.Loose).CompileString(q.Text)
	var found []uint32
	for m := q.Within.Lo; m < q.Within.Hi && (q.Limit == 0 || len(found) < q.Limit); m++ {
		v := db.Fields[Column{q.Level, q.Field}][m]
		matches := strings.EqualFold(v.String(), q.Text)
		if q.Match != olap.Equals {
			at, _ := loose.IndexString(v.String())
			matches = q.Text == "" || at == 0 || at > 0 && q.Match == olap.Contains
		}
		if matches && !v.IsEmpty() {
			found = append(found, m)
		}
	}
	return olap.SetOf(found...)
}

// clone returns a database whose version and lists may be replaced.
func (db *Database) clone() *Database {
	version := *db.Version
	version.Dimensions = slices.Clone(version.Dimensions)
	version.Partitions = slices.Clone(version.Partitions)
	return &Database{db.Schema, &version, slices.Clone(db.Rows), maps.Clone(db.Fields), slices.Clone(db.Facts)}
}
