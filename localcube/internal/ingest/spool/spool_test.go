package spool

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/olap"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rowAt has columns of one kind, a column of all kinds, and now and then a long tail.
func rowAt(n int) []olap.Value {
	mixed := []olap.Value{
		{}, olap.TextValue(""), olap.TextValue("é"), olap.IntValue(math.MinInt64), olap.DecimalValue(-5, 0), olap.DecimalValue(5, 18),
		olap.FloatValue(math.Copysign(0, -1)), olap.BoolValue(true), olap.DateValue(time.UnixMicro(-1).UTC()),
	}
	row := []olap.Value{
		olap.IntValue(0), olap.IntValue(int64(n) << (n / 2000)), olap.TextValue(strings.Repeat("x", n%90)), mixed[n%len(mixed)],
	}
	if n%30_000 == 7 {
		row = append(append(row, make([]olap.Value, 500)...), olap.IntValue(1))
	}
	return row
}

func TestRowsComeBackFromMemoryAndFromTheFile(t *testing.T) {
	const count = 100_000
	s := New()
	defer func() { must(t, s.Close()) }()
	for n := range count {
		must(t, s.Add(rowAt(n)))
	}
	s.End(nil)
	if s.file.size == 0 {
		t.Fatal("no rows reached the file")
	}
	for _, most := range []int{1000, count} {
		var block cells.Block
		n := 0
		for r := s.Reader(); ; {
			more, err := r.Next(t.Context())
			must(t, err)
			if !more {
				break
			}
			r.Rows(&block, most)
			for row := range block.Rows {
				got := block.Row(nil, row)
				want := rowAt(n)
				if want = append(want, make([]olap.Value, len(got)-len(want))...); !slices.Equal(got, want) || block.Rows > most {
					t.Fatalf("row %d, in a block of %d, is %v", n, block.Rows, got)
				}
				n++
			}
		}
		if n != count {
			t.Errorf("%d rows came back", n)
		}
	}
}

func TestTextsInAnyOrder(t *testing.T) {
	textAt := func(i int) string { return strings.Repeat(strconv.Itoa(i), i*i%1201) }
	var texts Texts
	defer func() { must(t, texts.Close()) }()
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 6000 {
		must(t, texts.Add([]byte(textAt(i))))
		for _, index := range []int{i, random.IntN(i + 1), max(0, i-200)} {
			got, err := texts.At(index)
			must(t, err)
			if string(got) != textAt(index) {
				t.Fatalf("text %d of %d is wrong", index, i+1)
			}
		}
	}
	if texts.file.size == 0 {
		t.Error("no texts reached the file")
	}
}
