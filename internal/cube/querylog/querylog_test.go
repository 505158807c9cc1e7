package querylog_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/querylog"
	"github.com/pivotkit/pivotkit/olap"
)

func shop() *olap.Schema {
	s := &olap.Schema{
		Groups:      []olap.MeasureGroup{{Name: "Sales"}},
		Measures:    []olap.Measure{{Label: olap.Label{Name: "Units"}}},
		Dimensions:  []olap.Dimension{{Label: olap.Label{Name: "Date"}}},
		Hierarchies: []olap.Hierarchy{{Label: olap.Label{Name: "Calendar"}}},
		Levels:      []olap.Level{{Label: olap.Label{Name: "Year"}, Count: 3}, {Label: olap.Label{Name: "Month"}, Count: 36}},
	}
	s.Name = "Shop"
	return s
}

func years(lo, hi uint32) olap.Filter {
	return olap.AnyOf(olap.Product{{Level: 0, Members: olap.Set{{Lo: lo, Hi: hi}}}})
}

var (
	total   = olap.Request{Measures: []olap.MeasureID{0}}
	monthly = olap.Request{Measures: []olap.MeasureID{0}, Grain: []olap.LevelID{1}, Filter: years(1, 2)}
)

func day(n int) time.Time { return time.Date(2025, 3, n, 0, 0, 0, 0, time.UTC) }

// sampleLog has an entry a day, and ends in mid-line.
func sampleLog(t *testing.T) *bytes.Buffer {
	var log bytes.Buffer
	for i, r := range []olap.Request{total, monthly, monthly} {
		e, _ := querylog.Describe(shop(), []string{"ann", "bo", "ann"}[i], r, olap.Origin{Elapsed: time.Duration(i) * time.Second})
		e.Time = day(1 + i)
		if err := json.NewEncoder(&log).Encode(e); err != nil {
			t.Fatal(err)
		}
	}
	log.WriteString("\n{\"time\":")
	return &log
}

func TestSelections(t *testing.T) {
	for _, c := range []struct {
		selection querylog.Selection
		want      []olap.Request
	}{
		{querylog.Selection{}, []olap.Request{total, monthly, monthly}},
		{querylog.Selection{Since: day(2), Until: day(3)}, []olap.Request{monthly}},
		{querylog.Selection{Users: []string{"Ann"}}, []olap.Request{total, monthly}},
		{querylog.Selection{SlowerThan: 1500 * time.Millisecond}, []olap.Request{monthly}},
		{querylog.Selection{Top: 1}, []olap.Request{monthly, monthly}},
	} {
		w, err := querylog.Read(t.Context(), sampleLog(t), shop(), c.selection)
		if err != nil || !reflect.DeepEqual(w.Requests, c.want) || w.Entries != 3 || !slices.Equal(w.Unreadable, []int{5}) {
			t.Errorf("%+v: got %+v, %v", c.selection, w, err)
		}
	}
}

func TestALogOutlastsItsVersion(t *testing.T) {
	s := shop()
	s.Levels[0].Count = 4
	w, _ := querylog.Read(t.Context(), sampleLog(t), s, querylog.Selection{})
	if got := w.Requests[1].Filter; !reflect.DeepEqual(got, years(0, 4)) {
		t.Errorf("with a new year the filter is %v, want all years", got)
	}
	s.Levels[1].Name = "Period"
	if w, _ := querylog.Read(t.Context(), sampleLog(t), s, querylog.Selection{}); len(w.Requests) != 1 || w.Foreign != 2 {
		t.Errorf("with a level gone, got %+v", w)
	}
}
