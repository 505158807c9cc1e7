package feature

import (
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/olap"
)

// Values names the values of enumerations that this release does not have, such as "aggregator 9".
type Values []string

// UnknownValues returns those of a schema.
func UnknownValues(s *olap.Schema) (v Values) {
	note(&v, "dialect", s.Dialect, olap.Mondrian)
	for i := range s.Levels {
		l := &s.Levels[i]
		note(&v, "period", l.Period, olap.Seconds)
		v.NoteTypes(l.KeyTypes...)
		for _, p := range l.Properties {
			v.NoteTypes(p.Type)
		}
	}
	for _, g := range s.Groups {
		note(&v, "repetition", g.Repeats, olap.NoneRepeat)
	}
	for _, m := range s.Measures {
		note(&v, "aggregator", m.Aggregator, olap.DistinctCount)
		note(&v, "time rule", m.OverTime, olap.AverageOfChildren)
		v.NoteTypes(m.Type)
	}
	return v
}

func note[E ~uint8](v *Values, enumeration string, value, last E) {
	if value > last {
		v.Add(fmt.Sprintf("%s %d", enumeration, value))
	}
}

// NoteTypes adds those of some types that are unknown.
func (v *Values) NoteTypes(types ...olap.Type) {
	for _, t := range types {
		note(v, "type", t, olap.Date)
	}
}

// Add adds a name, unless it is there.
func (v *Values) Add(name string) {
	if !slices.Contains(*v, name) {
		*v = append(*v, name)
	}
}

// Check returns an [olap.ErrUnsupported] unless there are none. Its message starts
// with the user of them, such as "the file".
func (v Values) Check(user string) error {
	if len(v) == 0 {
		return nil
	}
	return errs.New(olap.ErrUnsupported, "%s has %s, which this release of pivotkit does not know: upgrade it", user, List("value", v))
}
