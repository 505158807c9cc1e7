// Package querylog writes and reads the log of slice requests from which
// aggregations are designed. It is JSON, an [Entry] a line.
package querylog

import (
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Entry is one slice request. It goes by names, which outlast a version, and
// holds no member's name and no value.
type Entry struct {
	Time      time.Time `json:"time"`
	Database  string    `json:"database"`
	User      string    `json:"user,omitempty"`
	Group     string    `json:"group"`
	Measures  []string  `json:"measures,omitempty"`
	Grain     []string  `json:"grain,omitempty"`
	Filter    []Bound   `json:"filter,omitempty"`
	ElapsedMs float64   `json:"elapsedMs"`
	RowsRead  int64     `json:"rowsRead"`
	Origin    string    `json:"origin,omitempty"`
}

// Bound says that, of a level's Of members, a filter admits none outside the
// ordinals From up to, but without, To.
type Bound struct {
	Level string `json:"level"`
	From  uint32 `json:"from"`
	To    uint32 `json:"to"`
	Of    uint32 `json:"of"`
}

// Describe returns the entry, timed now, of a request that was answered. It
// reports false for one that reads no facts.
func Describe(s *olap.Schema, user string, r olap.Request, origin olap.Origin) (Entry, bool) {
	if readsNoFacts(r) {
		return Entry{}, false
	}
	e := Entry{
		Time: time.Now().UTC().Truncate(time.Millisecond), Database: s.Name, User: user, Group: s.Groups[r.Group].Name,
		ElapsedMs: float64(origin.Elapsed.Microseconds()) / 1000, RowsRead: origin.RowsRead, Origin: origin.Where,
	}
	for _, m := range r.Measures {
		e.Measures = append(e.Measures, s.Measures[m].Name)
	}
	for _, level := range r.Grain {
		e.Grain = append(e.Grain, levelName(s, level))
	}
	for _, level := range r.Filter.Levels() {
		e.Filter = append(e.Filter, boundOf(s, r.Filter, level))
	}
	return e, true
}

func levelName(s *olap.Schema, level olap.LevelID) string {
	h := &s.Hierarchies[s.Levels[level].Hierarchy]
	return "[" + s.Dimensions[h.Dimension].Name + "].[" + h.Name + "].[" + s.Levels[level].Name + "]"
}

func boundOf(s *olap.Schema, filter olap.Filter, level olap.LevelID) Bound {
	count := s.Levels[level].Count
	b := Bound{Level: levelName(s, level), From: count, Of: count}
	for _, product := range filter.Products() {
		members, bounded := product.On(level)
		if !bounded {
			members = olap.Set{{Hi: count}}
		}
		for _, r := range members {
			b.From = min(b.From, r.Lo)
			b.To = max(b.To, r.Hi)
		}
	}
	return b
}

// resolver turns entries back into requests.
type resolver struct {
	*olap.Schema
	levels map[string]olap.LevelID
}

func newResolver(s *olap.Schema) resolver {
	r := resolver{s, map[string]olap.LevelID{}}
	for level := range olap.LevelID(len(s.Levels)) {
		r.levels[levelName(s, level)] = level
	}
	return r
}

// request reports false if the entry names something that the schema lacks. A
// bound holds only while its level has as many members as it had.
func (s resolver) request(e *Entry) (r olap.Request, ok bool) {
	r.Group = olap.GroupID(slices.IndexFunc(s.Groups, func(g olap.MeasureGroup) bool { return g.Name == e.Group }))
	if e.Database != s.Name || r.Group < 0 {
		return r, false
	}
	for _, name := range e.Measures {
		m := slices.IndexFunc(s.Measures, func(m olap.Measure) bool { return m.Name == name && m.Group == r.Group })
		if m < 0 {
			return r, false
		}
		r.Measures = append(r.Measures, olap.MeasureID(m))
	}
	for _, name := range e.Grain {
		level, ok := s.levels[name]
		if !ok {
			return r, false
		}
		r.Grain = append(r.Grain, level)
	}
	var terms olap.Product
	for _, b := range e.Filter {
		level, ok := s.levels[b.Level]
		if !ok {
			return r, false
		}
		if count := s.Levels[level].Count; b.Of != count || b.From >= b.To || b.To > count {
			b.From = 0
			b.To = count
		}
		terms = append(terms, olap.Term{Level: level, Members: olap.Set{{Lo: b.From, Hi: b.To}}})
	}
	r.Filter = olap.AnyOf(terms)
	return r, true
}
