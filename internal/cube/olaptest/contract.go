package olaptest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/olap"
)

// Contract checks that a source of a small database keeps the promises of
// package olap: above all, that random slices equal what its own facts add up to.
func Contract(t *testing.T, source olap.Source, seed uint64) {
	t.Helper()
	snap := Pin(t, source)
	if err := errors.Join(check.Schema(snap.Schema()), check.Version(snap.Schema(), snap.Version())); err != nil {
		t.Fatal(err)
	}
	if again := Pin(t, source); again.Schema() != snap.Schema() || again.Version().ID != snap.Version().ID {
		t.Error("two snapshots of an unchanged source differ in their schema or version")
	}
	db := Capture(t, snap)
	for g, partitions := range db.Version.Partitions {
		for _, p := range partitions {
			checkPartition(t, db.Facts[g], p)
		}
	}
	Agree(t, db, snap, seed)
	checkRefusals(t, snap)
}

func checkPartition(t *testing.T, facts []Fact, p olap.Partition) {
	var rows int64
	for _, f := range facts {
		if f.Partition != p.Name {
			continue
		}
		rows++
		if len(keys(f.Places, nil, olap.AnyOf(p.Bounds))) == 0 {
			t.Fatalf("partition %q has a fact at %v, outside its bounds %v", p.Name, f.Places, p.Bounds)
		}
	}
	if !p.InDatabase && !p.RowsHidden && p.Rows != rows {
		t.Errorf("partition %q claims %d rows and has %d", p.Name, p.Rows, rows)
	}
}

// Agree checks that a snapshot answers random requests as db does.
func Agree(t testing.TB, db *Database, snap olap.Snapshot, seed uint64) {
	t.Helper()
	const rounds = 30
	a := Asker{Rand(seed), db.Schema}
	for range rounds {
		var batch olap.Batch
		if len(db.Schema.Groups) > 0 {
			r := a.Request()
			batch.Slices = []olap.Request{r, a.Near(r), a.Near(a.Near(r))}
			checkFacts(t, db, snap, olap.FactRequest{Group: r.Group, Measures: r.Measures, Levels: r.Grain, Filter: r.Filter})
		}
		a.addMembers(db, &batch)
		Check(t, db, snap, batch)
		if t.Failed() {
			t.Fatalf("with seed %d", seed)
		}
	}
}

// addMembers adds a page, a search, and a request about a dimension's rows.
func (a Asker) addMembers(db *Database, batch *olap.Batch) {
	s := a.Schema
	if len(s.Levels) == 0 {
		return
	}
	l := olap.LevelID(a.IntN(len(s.Levels)))
	if count := s.Levels[l].Count; count > 0 {
		m := a.Uint32N(count)
		batch.Pages = append(batch.Pages, olap.PageRequest{Level: l, Field: olap.NameField, Page: m / olap.PageSize})
		q := olap.Search{
			Level:  l,
			Field:  olap.NameField,
			Within: olap.Range{Lo: a.Uint32N(m + 1), Hi: count},
			Match:  olap.Match(a.IntN(3)),
			Limit:  a.IntN(3),
		}
		if q.Text = strings.ToLower(db.Fields[Column{l, olap.NameField}][m].String()); q.Text != "" {
			batch.Searches = append(batch.Searches, q)
		}
	}
	var levels []olap.LevelID
	for _, h := range s.Dimensions[s.DimensionOf(l)].Hierarchies {
		if !s.Hierarchies[h].ParentChild {
			levels = append(levels, s.Hierarchies[h].Levels...)
		}
	}
	if r := a.over(levels); len(r.Grain) > 0 {
		batch.Slices = append(batch.Slices, r)
	}
}

// Check reads a batch from a snapshot, and fails the test unless db gives the same.
func Check(t testing.TB, db *Database, snap olap.Snapshot, batch olap.Batch) olap.Reply {
	t.Helper()
	reply := Read(t, snap, batch)
	if err := db.Differs(batch, reply); err != nil {
		t.Error(err)
	}
	return reply
}

// Differs returns nil if reply is db's answer to the batch.
func (db *Database) Differs(batch olap.Batch, reply olap.Reply) error {
	if err := check.Reply(context.Background(), db.Schema, batch, reply); err != nil {
		return fmt.Errorf("%+v: %w", batch, err)
	}
	for i, r := range batch.Slices {
		want, err := db.Slice(r)
		if err != nil {
			return err
		}
		if !sameSlice(reply.Slices[i], want) {
			return fmt.Errorf("%+v, from %q\ngot  %v\nwant %v", r, reply.Origins[i].Where, rowsOf(reply.Slices[i]), rowsOf(want))
		}
	}
	for i, p := range batch.Pages {
		if got, want := reply.Pages[i], db.Page(p); got.Text != want.Text || !slices.Equal(got.Ends, want.Ends) ||
			!slices.Equal(got.Nulls, want.Nulls) {
			return fmt.Errorf("%+v\ngot  %v\nwant %v", p, got, want)
		}
	}
	for i, q := range batch.Searches {
		if got, want := reply.Found[i], db.Search(q); !slices.Equal(got, want) {
			return fmt.Errorf("%+v: got %v, want %v", q, got, want)
		}
	}
	return nil
}

func sameSlice(got, want *olap.Slice) bool {
	if got.Rows != want.Rows || !slices.EqualFunc(got.Members, want.Members, slices.Equal) {
		return false
	}
	for c := range want.Values {
		g := &got.Values[c]
		w := &want.Values[c]
		for row := range want.Rows {
			a := datumAt(g, row)
			b := datumAt(w, row)
			if math.Abs(a.Float-b.Float) <= 1e-9*max(1, math.Abs(b.Float)) {
				a.Float = b.Float
			}
			if a != b || !b.Null && w.Counts != nil && g.Counts[row] != w.Counts[row] {
				return false
			}
		}
	}
	return true
}

func rowsOf(chunks ...*olap.Slice) []string {
	var rows []string
	for _, s := range chunks {
		for row := range s.Rows {
			var cells []any
			for _, column := range s.Members {
				cells = append(cells, int32(column[row]))
			}
			for c := range s.Values {
				cells = append(cells, datumAt(&s.Values[c], row))
			}
			rows = append(rows, fmt.Sprint(cells))
		}
	}
	return rows
}

func checkFacts(t testing.TB, db *Database, snap olap.Snapshot, r olap.FactRequest) {
	t.Helper()
	read := func() []string {
		var rows []string
		for chunk, err := range snap.Facts(t.Context(), r) {
			if err == nil {
				err = check.FactRows(db.Schema, r, chunk)
			}
			if err != nil {
				t.Fatalf("facts %+v: %v", r, err)
			}
			rows = append(rows, rowsOf(chunk)...)
		}
		return slices.Sorted(slices.Values(rows))
	}
	want := slices.Sorted(slices.Values(rowsOf(db.FactRows(r, math.MaxInt)...)))
	if got := read(); !slices.Equal(got, want) {
		t.Errorf("facts %+v\ngot  %v\nwant %v", r, got, want)
	}
	r.Limit = 7
	if len(read()) != min(len(want), 7) {
		t.Errorf("facts %+v: got %d rows of %d", r, len(read()), len(want))
	}
	for _, err := range snap.Facts(t.Context(), r) {
		if err != nil {
			t.Error(err)
		}
		break // a reader may stop early
	}
}

func checkRefusals(t *testing.T, snap olap.Snapshot) {
	s := snap.Schema()
	if len(s.Groups) == 0 || len(s.Levels) == 0 {
		return
	}
	noLevel := olap.LevelID(len(s.Levels))
	past := s.Levels[0].Count + 1
	one := func(r olap.Request) olap.Batch { return olap.Batch{Slices: []olap.Request{r}} }
	for name, batch := range map[string]olap.Batch{
		"group":          one(olap.Request{Group: olap.GroupID(len(s.Groups))}),
		"negative group": one(olap.Request{Group: -2}),
		"measure":        one(olap.Request{Measures: []olap.MeasureID{olap.MeasureID(len(s.Measures))}}),
		"grain":          one(olap.Request{Grain: []olap.LevelID{noLevel}}),
		"repeated level": one(olap.Request{Grain: []olap.LevelID{0, 0}}),
		"filter level":   one(olap.Request{Filter: olap.AnyOf(olap.Product{{Level: -1, Members: olap.SetOf(0)}})}),
		"filter member":  one(olap.Request{Filter: olap.AnyOf(olap.Product{{Level: 0, Members: olap.SetOf(past)}})}),
		"page":           {Pages: []olap.PageRequest{{Field: olap.NameField, Page: past}}},
		"field":          {Pages: []olap.PageRequest{{Field: 999}}},
		"search":         {Searches: []olap.Search{{Level: noLevel, Field: olap.NameField}}},
	} {
		if _, err := snap.Read(t.Context(), batch); !errors.Is(err, olap.ErrBadRequest) {
			t.Errorf("a bad %s gives %v, want ErrBadRequest", name, err)
		}
	}
	var refusal error
	for _, refusal = range snap.Facts(t.Context(), olap.FactRequest{Levels: []olap.LevelID{noLevel}}) {
		continue
	}
	if !errors.Is(refusal, olap.ErrBadRequest) {
		t.Errorf("facts at a bad level give %v, want ErrBadRequest", refusal)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := snap.Read(ctx, one(olap.Request{})); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled read gives %v", err)
	}
}
