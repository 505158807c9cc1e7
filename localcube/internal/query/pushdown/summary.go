package pushdown

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/olap"
)

// reliance is how much of a request's arithmetic the database does.
type reliance uint8

const (
	listValues    reliance = iota // it only counts the facts that have each value
	addUp                         // it finds sums and extremes
	countDistinct                 // and distinct counts, which do not add up
)

// errUnsure says that a result cannot be trusted, and that the statement must
// be written again with less reliance.
var errUnsure = errors.New("the database's arithmetic may differ")

// summary is one try at answering a request.
type summary struct {
	statement
	sql      string
	result   *result
	request  olap.Request
	reliance reliance
	// parts has, for each measure of the request, the result's measure and, under
	// Avg, that of the divisor.
	parts [][]olap.MeasureID
	facts int   // the place of a row's number of facts
	flags []int // the places that are 1 if a value is not what its sum took it for
	// rows counts a cell's rows, of which there may be just one. It is nil if they are not counted.
	rows *olap.MeasureID
}

func (p *partition) summary(ctx context.Context, r olap.Request, keys []*keyPlan, level reliance) *summary {
	s := &summary{statement: statement{dialect: p.Facts.Dialect}, request: r, reliance: level}
	s.result = newResult(ctx, p, r.Group, keys, &s.statement)
	s.facts = s.add("COUNT(*)")
	for _, id := range r.Measures {
		m := p.Schema.Measures[id]
		f := p.fieldOf(id)
		var parts []olap.MeasureID
		switch m.Aggregator {
		case olap.Count:
			parts = append(parts, s.count(m, f))
		case olap.DistinctCount:
			parts = append(parts, s.distinct(ctx, m, f))
		case olap.Avg:
			m.Aggregator = olap.Sum
			parts = append(parts, s.combine(m, f), s.count(m, f))
		default:
			parts = append(parts, s.combine(m, f))
		}
		s.parts = append(s.parts, parts)
	}
	return s
}

func (s *summary) addCounter(m olap.Measure, read valueReader) olap.MeasureID {
	return s.result.addMeasure(olap.Measure{Label: m.Label, Type: olap.Integer}, read)
}

func at(place int) valueReader {
	return func(row []olap.Value) (olap.Value, error) { return row[place], nil }
}

// flag makes a try unsure if any fact meets a condition.
func (s *summary) flag(condition string) {
	s.flags = append(s.flags, s.add("MAX(CASE WHEN "+condition+" THEN 1 ELSE 0 END)"))
}

// plain returns SQL that is null just where a field is, and equal just where it
// is, or "" if the database is not to be relied on for that.
func (s *summary) plain(f *input.LiveField) string {
	switch to := f.Format.Type; {
	case s.reliance == listValues || f.Native == input.Opaque:
	case to == olap.Text && f.Native == input.Loose:
		s.flag("typeof(" + f.SQL + ") IN ('real', 'blob')")
		return s.dialect.Bytewise(f.SQL)
	case to == olap.Text && f.Native == input.Letters:
		return s.dialect.Bytewise(f.SQL)
	case to == olap.Date && f.Native == input.Dates && !f.Format.Days && s.dialect != dialect.MySQL: // which has a zero date
		return f.SQL
	case to != olap.Integer && to != olap.Decimal && to != olap.Float || f.Native == input.Letters || f.Native == input.Dates:
	case s.dialect == dialect.SQLite:
		number := s.dialect.Comparable(f.SQL, to)
		s.flag(f.SQL + " <> " + number) // text that is no number, which a cast takes for 0
		if to == olap.Float {
			s.flag(f.SQL + " IN (9e999, -9e999)") // the sum of both infinities is null
		}
		return number
	default:
		s.flagNaN(f)
		return f.SQL
	}
	return ""
}

// flagNaN makes a try unsure if a field has a NaN or an infinity. A database
// counts those as values, where a read takes them for missing or refuses them.
func (s *summary) flagNaN(f *input.LiveField) {
	switch {
	case s.dialect == dialect.MySQL: // which has none
	case f.Native == input.Double || f.Native == input.Single:
		s.flag(f.SQL + " * 0 <> 0")
	case f.Native == input.Exact && s.dialect == dialect.Postgres:
		s.flags = append(s.flags, s.add("CASE WHEN SUM("+f.SQL+") * 0 <> 0 THEN 1 ELSE 0 END"))
	}
}

func (s *summary) count(m olap.Measure, f *input.LiveField) olap.MeasureID {
	if f == nil {
		return s.addCounter(m, at(s.facts))
	}
	if value := s.plain(f); value != "" {
		return s.addCounter(m, at(s.add("COUNT("+value+")")))
	}
	place := s.groupValues(f)
	return s.addCounter(m, func(row []olap.Value) (olap.Value, error) {
		if v, err := f.Convert(row[place]); v.IsEmpty() || err != nil {
			return olap.IntValue(0), err
		}
		return row[s.facts], nil
	})
}

func (s *summary) distinct(ctx context.Context, m olap.Measure, f *input.LiveField) olap.MeasureID {
	noisy := f.Format.Type == olap.Decimal && f.Native != input.Exact // two floats may be read as one decimal
	if s.reliance == countDistinct && !noisy && s.result.partition.Aliased[f] == nil {
		if value := s.plain(f); value != "" {
			if s.rows == nil {
				s.rows = new(s.addCounter(m, func([]olap.Value) (olap.Value, error) { return olap.IntValue(1), nil }))
			}
			return s.addCounter(m, at(s.add("COUNT(DISTINCT "+value+")")))
		}
	}
	return s.result.addFact(ctx, &s.statement, m, f)
}

// combine adds a sum, a minimum or a maximum.
func (s *summary) combine(m olap.Measure, f *input.LiveField) olap.MeasureID {
	if f.Native == input.Single && s.dialect == dialect.MySQL { // which cannot spell one with more than 6 digits
		return s.combineListed(m, f)
	}
	value := s.plain(f)
	if value == "" {
		return s.combineListed(m, f)
	}
	function := map[olap.Aggregator]string{olap.Sum: "SUM", olap.Min: "MIN", olap.Max: "MAX"}[m.Aggregator]
	scaled := false
	switch {
	case m.Type == olap.Float:
		value = s.dialect.Double(value, f.Native == input.Single)
	case m.Type != olap.Date && (s.dialect == dialect.SQLite || f.Native == input.Double || f.Native == input.Single):
		// Decimals that are kept as floats add up exactly as whole numbers.
		if s.dialect != dialect.SQLite {
			value = s.dialect.Double(value, f.Native == input.Single)
		}
		value = fmt.Sprintf("%s * %.0f", value, math.Pow10(int(m.Scale)))
		s.flag(fmt.Sprintf("ABS(%[1]s - ROUND(%[1]s)) > 1e-15 * ABS(%[1]s) OR ABS(%[1]s) > 1e13", value))
		value = s.dialect.Wide("ROUND(" + value + ")")
		scaled = true
	}
	place := s.add(function + "(" + value + ")")
	return s.result.addMeasure(m, func(row []olap.Value) (olap.Value, error) {
		if scaled && row[place].Type() != olap.Text {
			return row[place], nil
		}
		v, err := f.Convert(row[place])
		if err != nil || scaled { // one value, or only their sum?
			return v, errUnsure
		}
		return v, nil
	})
}

// combineListed is combine for values that come back one by one.
func (s *summary) combineListed(m olap.Measure, f *input.LiveField) olap.MeasureID {
	place := s.groupValues(f)
	return s.result.addMeasure(m, func(row []olap.Value) (olap.Value, error) {
		v, err := f.Convert(row[place])
		facts := bitsOf(row[s.facts])
		switch {
		case err != nil || v.IsEmpty() || m.Aggregator != olap.Sum:
			return v, err
		case m.Type == olap.Float:
			return olap.FloatValue(v.Float() * float64(facts)), nil
		}
		sum := new(big.Int).Mul(big.NewInt(bitsOf(v)), big.NewInt(facts))
		if !sum.IsInt64() {
			return v, fmt.Errorf("measure %s: %w", m.Name, olap.ErrOverflow)
		}
		return olap.IntValue(sum.Int64()), nil
	})
}

func (s *summary) run(ctx context.Context) (_ *olap.Slice, err error) {
	facts := s.result.partition.Facts
	if s.sql, err = s.write(facts, true); err != nil {
		return nil, err
	}
	for row, err := range facts.Rows(ctx, s.sql) {
		switch {
		case err != nil:
		case slices.ContainsFunc(s.flags, func(place int) bool { return bitsOf(row[place]) != 0 }):
			err = errUnsure
		case s.result.total == mostRows:
			err = fmt.Errorf("%w: the database returns more than %d rows for one request; narrow the query", olap.ErrLimit, mostRows)
		case bitsOf(row[s.facts]) > 0: // with nothing to group by, no facts still make a row
			err = s.result.add(row)
		}
		if err != nil {
			return nil, err
		}
	}
	return s.rollUp(ctx)
}

func (s *summary) rollUp(ctx context.Context) (*olap.Slice, error) {
	db, err := s.result.take()
	if err != nil {
		return nil, err
	}
	request := s.request
	request.Measures = nil
	for m := range s.result.measures {
		request.Measures = append(request.Measures, olap.MeasureID(m))
	}
	answers, _, err := db.Read(ctx, []olap.Request{request})
	if err != nil {
		return nil, err
	}
	all := answers[0]
	if s.rows != nil && slices.ContainsFunc(all.Values[*s.rows].Ints, func(rows int64) bool { return rows > 1 }) {
		return nil, errUnsure
	}
	slice := &olap.Slice{Rows: all.Rows, Members: all.Members}
	for _, parts := range s.parts {
		values := all.Values[parts[0]]
		if len(parts) > 1 {
			values.Counts = all.Values[parts[1]].Ints
		}
		slice.Values = append(slice.Values, values)
	}
	return slice, nil
}
