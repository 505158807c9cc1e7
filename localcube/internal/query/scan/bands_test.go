package scan_test

import (
	"errors"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/query/scantest"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

func TestBandsEqualARowLoop(t *testing.T) {
	banded := expectRequests(t, 100, "were answered in bands")
	eachWorld(t, 80, 1500, func(t *testing.T, w *scantest.World) {
		levels := w.Grain(4, w.Rand.IntN(2) == 0)
		if w.Rand.IntN(3) == 0 {
			aggregate(t, w, 0, w.Grain(5, true))
		}
		for range 6 {
			r := w.Request(levels)
			if got, ok, err := w.DB.ReadInBands(t.Context(), r, 2+w.Rand.IntN(8)); ok {
				banded.Add(1)
				checkSlice(t, w, r, got, err)
			}
		}
	})
}

func TestFactsInTheOrderOfTheFirstLevelAreReadInBands(t *testing.T) {
	w := scantest.Star(6 * segment.MaxRows)
	w.DB.Workers = 2
	fine := olap.Request{Measures: of(scantest.Amount, scantest.Buyers), Grain: by(scantest.Month, scantest.Item)}
	unordered := olap.Request{Measures: fine.Measures, Grain: by(scantest.Item, scantest.Region)}
	for want, r := range map[bool]olap.Request{true: fine, false: unordered} {
		if got, err := w.DB.HasBands(t.Context(), r); got != want || err != nil {
			t.Errorf("by %v: got %v and %v, want %v", r.Grain, got, err, want)
		}
	}
	check(t, w, fine, fine)
	w.DB.MaxRows = 200_000 // more than any band has
	if _, _, err := w.DB.Read(t.Context(), []olap.Request{fine}); !errors.Is(err, olap.ErrLimit) {
		t.Errorf("past the limit on rows, got %v", err)
	}
}
