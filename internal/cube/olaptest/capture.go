package olaptest

import (
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/olap"
)

// Capture copies all that a snapshot shows: its pages, the rows of its
// dimensions and its facts. The rows leave out parent-child levels.
func Capture(t testing.TB, snap olap.Snapshot) *Database {
	t.Helper()
	s := snap.Schema()
	db := &Database{Schema: s, Version: snap.Version(), Fields: map[Column][]olap.Value{}}
	for l := range olap.LevelID(len(s.Levels)) {
		for _, f := range survey.Fields(&s.Levels[l]) {
			db.Fields[Column{l, f}] = captureField(t, snap, l, f)
		}
	}
	for _, d := range s.Dimensions {
		db.Rows = append(db.Rows, captureRows(t, snap, d))
	}
	for g := range olap.GroupID(len(s.Groups)) {
		db.Facts = append(db.Facts, nil)
		for _, p := range snap.Version().Partitions[g] {
			db.Facts[g] = append(db.Facts[g], captureFacts(t, snap, g, p.Name)...)
		}
	}
	return db
}

// Read reads a batch, and ends the test if that fails.
func Read(t testing.TB, snap olap.Snapshot, batch olap.Batch) olap.Reply {
	t.Helper()
	reply, err := snap.Read(t.Context(), batch)
	if err != nil {
		t.Fatalf("read %+v: %v", batch, err)
	}
	return reply
}

// Pin returns a snapshot that is closed, at the latest, when the test ends.
func Pin(t testing.TB, source olap.Source) olap.Snapshot {
	t.Helper()
	snap, err := source.Snapshot(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = snap.Close() })
	return snap
}

func captureField(t testing.TB, snap olap.Snapshot, l olap.LevelID, f olap.Field) []olap.Value {
	var batch olap.Batch
	for page := uint32(0); page*olap.PageSize < snap.Schema().Levels[l].Count; page++ {
		batch.Pages = append(batch.Pages, olap.PageRequest{Level: l, Field: f, Page: page})
	}
	var values []olap.Value
	for _, page := range Read(t, snap, batch).Pages {
		for i := range page.Ends {
			if page.Nulls.Has(uint32(i)) {
				values = append(values, olap.Value{})
			} else {
				values = append(values, olap.TextValue(page.At(i)))
			}
		}
	}
	return values
}

func captureRows(t testing.TB, snap olap.Snapshot, d olap.Dimension) []Place {
	s := snap.Schema()
	r := olap.Request{Group: olap.NoGroup}
	for _, id := range d.Hierarchies {
		if h := s.Hierarchies[id]; !h.ParentChild && len(h.Levels) > 0 {
			r.Grain = append(r.Grain, h.Levels[len(h.Levels)-1])
		}
	}
	if len(r.Grain) == 0 {
		return nil
	}
	slices.Sort(r.Grain)
	slice := Read(t, snap, olap.Batch{Slices: []olap.Request{r}}).Slices[0]
	rows := make([]Place, slice.Rows)
	for row := range rows {
		rows[row] = slices.Repeat(Place{olap.None}, len(s.Levels))
		for c, bottom := range r.Grain {
			for _, l := range s.Hierarchies[s.Levels[bottom].Hierarchy].Levels {
				if m := slice.Members[c][row]; m != olap.None {
					rows[row][l] = s.Ancestors(bottom, olap.SetOf(m), l)[0].Lo
				}
			}
		}
	}
	return rows
}

func captureFacts(t testing.TB, snap olap.Snapshot, g olap.GroupID, partition string) []Fact {
	s := snap.Schema()
	r := olap.FactRequest{Group: g, Levels: reached(s, g), Partition: partition}
	for i, m := range s.Measures {
		if m.Group == g {
			r.Measures = append(r.Measures, olap.MeasureID(i))
		}
	}
	var facts []Fact
	for chunk, err := range snap.Facts(t.Context(), r) {
		if err != nil {
			t.Fatalf("facts %+v: %v", r, err)
		}
		for row := range chunk.Rows {
			if chunk.Repeats == nil || !chunk.Repeats[row] {
				facts = append(facts, Fact{Partition: partition, Values: make([]Datum, len(s.Measures))})
			}
			fact := &facts[len(facts)-1]
			place := slices.Repeat(Place{olap.None}, len(s.Levels))
			for c, l := range r.Levels {
				place[l] = chunk.Members[c][row]
			}
			fact.Places = append(fact.Places, place)
			for c, m := range r.Measures {
				fact.Values[m] = datumAt(&chunk.Values[c], row)
			}
		}
	}
	return facts
}

func datumAt(v *olap.Values, row int) Datum {
	switch {
	case v.IsEmpty(row):
		return Datum{Null: true}
	case len(v.Floats) > 0:
		return Datum{Float: v.Floats[row]}
	case len(v.Texts) > 0:
		return Datum{Text: v.Texts[row]}
	}
	return Datum{Int: v.Ints[row]}
}
