package input

import (
	"bytes"
	"math"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/olap"
)

// sink makes one output of a batch. Rows are put in order, and the last may be
// put again.
type sink struct {
	output
	table   *table
	profile typing.Profile
	copyOf  *sink             // an earlier sink with the same content, or nil
	dates   *sqldb.DateColumn // nil but for the dates of SQLite

	ints    []int64 // also the bits of floats
	floats  []float64
	texts   vector.Texts
	nulls   []bool
	anyNull bool

	scratch []byte
	missing string // the last spelling of a missing value that was warned of
}

func resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

func (s *sink) reset(rows int) {
	switch {
	case s.observe:
		return
	case s.format.Type == olap.Text:
		s.texts.Ends = resize(s.texts.Ends, rows)
	default:
		s.ints = resize(s.ints, rows)
	}
	s.anyNull = false
	s.nulls = s.nulls[:0]
}

// vector returns the first rows that were put.
func (s *sink) vector(rows int) Vector {
	v := Vector{Type: s.format.Type, Scale: s.format.Scale}
	if s.observe {
		return v
	}
	if t := s.copyOf; t != nil { // a copy, since the receiver may overwrite either
		copy(s.ints, t.ints)
		s.texts.Bytes = append(s.texts.Bytes[:0], t.texts.Bytes...)
		s.texts.Ends = append(s.texts.Ends[:0], t.texts.Ends...)
		s.nulls = append(s.nulls[:0], t.nulls...)
		s.anyNull = t.anyNull
	}
	switch v.Type {
	case olap.Text:
		v.texts = vector.Texts{Bytes: s.texts.Bytes, Ends: s.texts.Ends[:rows]}
	case olap.Float:
		s.floats = resize(s.floats, rows)
		for i := range s.floats {
			s.floats[i] = math.Float64frombits(uint64(s.ints[i]))
		}
		v.Floats = s.floats
	default:
		v.Ints = s.ints[:rows]
	}
	if s.anyNull {
		v.Nulls = s.nulls[:rows]
	}
	return v
}

func (s *sink) putNull(row int) {
	if s.observe {
		return
	}
	if !s.anyNull {
		s.anyNull = true
		s.nulls = resize(s.nulls, max(len(s.ints), len(s.texts.Ends)))
		clear(s.nulls)
	}
	s.nulls[row] = true
	if s.format.Type == olap.Text {
		s.putBytes(row, nil)
	} else {
		s.ints[row] = 0
	}
}

func (s *sink) putBytes(row int, text []byte) {
	s.texts.Bytes = append(s.texts.Bytes[:s.texts.Start(row)], text...)
	s.texts.Ends[row] = len(s.texts.Bytes)
}

// putField takes text that a person may have typed, and reports whether it could.
func (s *sink) putField(row int, field []byte) bool {
	if n := len(field); n > 0 && (field[0]-'!' > '~'-'!' || field[n-1]-'!' > '~'-'!') {
		field = bytes.TrimSpace(field)
	}
	if len(field) == 0 || s.isNull(field) {
		s.putNull(row)
		return true
	}
	if s.observe {
		s.profile.Add(field)
		return true
	}
	if s.format.Type != olap.Text {
		return s.parse(row, field)
	}
	if !isASCII(field) {
		if !utf8.Valid(field) {
			return false
		}
		field = norm.NFC.Bytes(field)
	}
	s.putBytes(row, field)
	return true
}

func isASCII(text []byte) bool {
	var all byte
	for _, c := range text {
		all |= c
	}
	return all < utf8.RuneSelf
}

func (s *sink) isNull(field []byte) bool { return isListed(s.table.settings.Nulls, field) }

func isListed(nulls []string, field []byte) bool {
	for _, null := range nulls {
		if string(field) == null {
			return true
		}
	}
	return false
}

func (s *sink) parse(row int, field []byte) (ok bool) {
	if s.ints[row], ok = s.format.Parse(field); ok || !typing.IsMissing(field) {
		return ok
	}
	if string(field) != s.missing {
		s.missing = string(field)
		t := s.table
		t.source.warn("%s, %s: took %q for a missing value", t.title(t.relation), t.label(s.pick), s.missing)
	}
	s.putNull(row)
	return true
}

// takesBits reports whether the sink keeps its values in ints, with no look at how SQLite spells dates.
func (s *sink) takesBits() bool { return !s.observe && s.dates == nil && s.format.Type != olap.Text }

// plainKind returns the kind of cell whose bits the sink takes as they are, if there is one.
func (s *sink) plainKind() (cells.Kind, bool) {
	f := &s.format
	unchanged := f.Type == olap.Integer || f.Type == olap.Decimal || f.Type == olap.Boolean || f.Type == olap.Date && !f.Days
	return cells.KindOf(f.Type, f.Scale), unchanged && s.takesBits()
}

// putText takes a cell of text, and reports whether it could. What a program wrote is kept to the byte.
func (s *sink) putText(row int, text []byte, typedByHand bool) bool {
	if typedByHand || s.format.Type != olap.Text || s.isNull(text) {
		return s.putField(row, text)
	}
	s.putBytes(row, text)
	return utf8.Valid(text)
}

// putValue takes any cell, and reports whether it could.
func (s *sink) putValue(row int, v olap.Value, typedByHand bool) (ok bool) {
	if s.dates != nil {
		if v, ok = s.dates.Read(v); !ok {
			return false
		}
	}
	if v, ok = s.precision.Restore(v); !ok {
		return false
	}
	switch v = rounding.Denoise(v, s.places); {
	case v.IsEmpty():
		s.putNull(row)
	case v.Type() == olap.Text || s.format.Type == olap.Text:
		s.scratch = append(s.scratch[:0], v.String()...)
		return s.putText(row, s.scratch, typedByHand)
	case s.observe:
		s.profile.AddValue(v)
	default:
		s.ints[row], ok = s.format.Convert(v)
		return ok
	}
	return true
}
