package scan_test

import (
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/query/scantest"
)

func TestTotalsByClassEqualARowLoop(t *testing.T) {
	byClass := expectRequests(t, 30, "were added up by class")
	eachWorld(t, 120, 2500, func(t *testing.T, w *scantest.World) {
		if w.Rand.IntN(4) == 0 { // the facts then have ids that the bridges lack
			for _, b := range w.Bridges {
				b.Start = b.Start[:1+len(b.Start)/2]
			}
		}
		for range 12 * len(w.Bridges) {
			r := w.Request(w.Grain(3, false))
			is, err := w.DB.AddsUpByClass(t.Context(), r)
			if err != nil {
				t.Fatal(err)
			}
			if is {
				byClass.Add(1)
			}
			if is || w.Rand.IntN(6) == 0 {
				check(t, w, r)
			}
		}
	})
}
