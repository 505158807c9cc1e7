package save

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Comparison says how a saved file stands to its origin.
type Comparison struct {
	Current     bool     // nothing that the file holds has changed at the origin
	Totals      int      // how many were compared
	Differences []string // one for each total that differs
}

// The most members that a level may have for its totals to be compared.
const (
	grandTotals = 0
	levelTotals = 10_000
)

// Verify compares a file's totals with the origin's: those of each stored
// measure, overall and for each member of every level that is not large. It
// then does the same for the cells that formulas and the script compute.
func (j *Job) Verify(ctx context.Context) (*Comparison, error) {
	selection, err := ReadSelection(j.Path)
	if err != nil {
		return nil, err
	}
	view, err := j.cut(ctx, &selection)
	if err != nil {
		return nil, err
	}
	c := &Comparison{}
	return c, WithFile(ctx, j.Path, func(file olap.Snapshot) error {
		if !sameObjects(file, view) {
			c.Differences = []string{"the origin has other dimensions, levels or measures than the file"}
			return nil
		}
		c.Current = file.Version().ID == view.Version().ID
		m, err := match(ctx, file, view)
		if err == nil {
			c.Differences, c.Totals, err = m.compare(ctx, levelTotals)
		}
		if err != nil {
			return err
		}
		return j.compareCells(ctx, c, m, view, &selection)
	})
}

// compare describes the totals of facts that differ.
func (m *matching) compare(ctx context.Context, maxMembers uint32) (differences []string, compared int, err error) {
	s := m.view.Schema()
	for g := range olap.GroupID(len(s.Groups)) {
		batch := olap.Batch{Slices: totalRequests(s, g, maxMembers)}
		saved, err := m.file.Read(ctx, batch)
		if err != nil {
			return nil, 0, err
		}
		current, err := m.view.Read(ctx, batch)
		if err != nil {
			return nil, 0, err
		}
		for i, r := range batch.Slices {
			for _, pair := range m.pairRows(r, saved.Slices[i], current.Slices[i]) {
				found, err := m.differences(ctx, r, pair)
				if err != nil {
					return nil, 0, err
				}
				differences = append(differences, found...)
				compared += len(r.Measures)
			}
		}
	}
	return differences, compared, nil
}

func totalRequests(s *olap.Schema, g olap.GroupID, maxMembers uint32) []olap.Request {
	overall := olap.Request{Group: g}
	for m, measure := range s.Measures {
		if measure.Group == g {
			overall.Measures = append(overall.Measures, olap.MeasureID(m))
		}
	}
	requests := []olap.Request{overall}
	for l := range olap.LevelID(len(s.Levels)) {
		if count := s.Levels[l].Count; s.Reaches(g, l) && count > 0 && count <= maxMembers {
			requests = append(requests, olap.Request{Group: g, Measures: overall.Measures, Grain: []olap.LevelID{l}})
		}
	}
	return requests
}

// row is a row of a slice, or none if slice is nil.
type row struct {
	slice *olap.Slice
	index int
}

// rowPair is a member's totals in the file and at the origin.
type rowPair struct{ saved, current row }

func (m *matching) pairRows(r olap.Request, saved, current *olap.Slice) (pairs []rowPair) {
	savedMembers := make([]uint32, saved.Rows)
	currentMembers := make([]uint32, current.Rows)
	if len(r.Grain) > 0 && saved.Rows > 0 {
		savedMembers = m.inView(r.Grain[0], saved.Members[0])
	}
	if len(r.Grain) > 0 && current.Rows > 0 {
		currentMembers = current.Members[0]
	}
	unpaired := map[uint32]row{}
	for i, member := range currentMembers {
		unpaired[member] = row{current, i}
	}
	for i, member := range savedMembers {
		pairs = append(pairs, rowPair{row{saved, i}, unpaired[member]})
		delete(unpaired, member)
	}
	for _, member := range slices.Sorted(maps.Keys(unpaired)) {
		pairs = append(pairs, rowPair{current: unpaired[member]})
	}
	return pairs
}

func (m *matching) differences(ctx context.Context, r olap.Request, pair rowPair) (found []string, err error) {
	for i, id := range r.Measures {
		measure := &m.view.Schema().Measures[id]
		saved := pair.saved.value(&m.file.Schema().Measures[id], i)
		current := pair.current.value(measure, i)
		if agree(saved, current) {
			continue
		}
		where, err := m.describe(ctx, r, pair)
		if err != nil {
			return nil, err
		}
		found = append(found, fmt.Sprintf("%s%s is %s in the file and %s at the origin",
			syntax.Quote(measure.Name), where, shown(saved), shown(current)))
	}
	return found, nil
}

func (m *matching) describe(ctx context.Context, r olap.Request, pair rowPair) (string, error) {
	if len(r.Grain) == 0 {
		return "", nil
	}
	from := m.view
	at := pair.current
	if at.slice == nil {
		from = m.file
		at = pair.saved
	}
	level := r.Grain[0]
	member := at.slice.Members[0][at.index]
	if member == olap.None {
		return " above " + from.Schema().Levels[level].Name, nil
	}
	names, err := survey.Pages(ctx, from, level, olap.NameField, olap.SetOf(member))
	if err != nil {
		return "", err
	}
	name, _ := names.At(member)
	return " for " + from.Schema().Levels[level].Name + " " + syntax.Quote(name), nil
}

func (r row) value(measure *olap.Measure, column int) olap.Value {
	if r.slice == nil || r.slice.Values[column].IsEmpty(r.index) {
		return olap.Value{}
	}
	var total olap.Value
	switch v := &r.slice.Values[column]; {
	case v.Floats != nil:
		total = olap.FloatValue(v.Floats[r.index])
	case measure.Type == olap.Date:
		total = olap.DateValue(time.UnixMicro(v.Ints[r.index]).UTC())
	default:
		total = olap.DecimalValue(v.Ints[r.index], measure.Scale)
	}
	if measure.Aggregator == olap.Avg {
		return olap.FloatValue(total.Float() / float64(r.slice.Values[column].Counts[r.index]))
	}
	return total
}

func shown(v olap.Value) string { return cmp.Or(v.String(), "empty") }

// agree lets floats differ by what the order of adding them can cause.
func agree(a, b olap.Value) bool {
	if a.String() == b.String() {
		return true
	}
	x := a.Float()
	y := b.Float()
	return a.Type() == olap.Float && b.Type() == olap.Float && math.Abs(x-y) <= 1e-9*min(math.Abs(x), math.Abs(y), math.MaxFloat64)
}
