package pushdown

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// Bounds on one condition. SQLite nests each OR, to a depth of 1,000.
const (
	mostRanges    = 200
	mostListed    = 5000
	mostListBytes = 64 << 10
	shortestRange = 4
	// mostExcluded bounds the ranges that a value is to lie outside, since each is tried on every fact.
	mostExcluded = 8
)

// among writes a condition that holds where a field has the value of one of the
// ids, and reports whether it holds only there. It is "" if it would always hold.
func among(ctx context.Context, d dialect.Dialect, f *input.LiveField, keys *rowset.Column, ids []uint32) (condition string, exact bool) {
	present := slices.DeleteFunc(slices.Clone(ids), func(id uint32) bool { return keys.IsNull(int(id)) })
	null := len(present) < len(ids)
	if null && d == dialect.SQLite && keys.Type != olap.Text { // which has other spellings of null
		return "", false
	}
	var parts []string
	switch {
	case keys.Type == olap.Text && (f.Native == input.Letters || f.Native == input.Loose):
		parts, exact = amongTexts(d, f, keys, present)
	case keys.Type == olap.Integer && f.Native == input.Whole:
		parts, exact = amongIntegers(f.SQL, runsOf(ctx, keys, present, 1))
	case keys.Type == olap.Integer && f.Native == input.Exact:
		parts, _ = amongIntegers(f.SQL, runsOf(ctx, keys, present, 1))
	case keys.Type == olap.Date && (f.Native == input.Dates || d == dialect.SQLite && f.Native != input.Opaque) &&
		(!null || d != dialect.MySQL): // or its zero date
		parts, exact = amongDates(ctx, d, f, keys, present)
	default:
		return "", false
	}
	if len(parts) == 0 && len(present) > 0 {
		return "", false
	}
	if null {
		parts = append(parts, f.SQL+" IS NULL")
	}
	return "(" + strings.Join(parts, " OR ") + ")", exact
}

// notAmong writes a condition that holds at least where a field has the value of
// none of the ids. It is "" if no short one says much.
func notAmong(ctx context.Context, d dialect.Dialect, f *input.LiveField, keys *rowset.Column, ids []uint32) string {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id uint32) bool { return keys.IsNull(int(id)) })
	if len(ids) == 0 {
		return ""
	}
	field := f.SQL
	condition, exact := among(ctx, d, f, keys, ids)
	if keys.Type == olap.Date && condition != "" {
		var parts []string
		parts, exact = dayRanges(ctx, d, f, keys, ids)
		field = f.Date()
		condition = "(" + strings.Join(parts, " OR ") + ")"
	}
	if !exact || condition == "" || keys.Type != olap.Text && strings.Count(condition, " OR ") >= mostExcluded {
		return ""
	}
	return fmt.Sprintf("(NOT %s OR %s IS NULL)", condition, field)
}

// run is the values from first to last, with no step left out.
type run struct{ first, last int64 }

func runsOf(ctx context.Context, keys *rowset.Column, ids []uint32, step int64) []run {
	values := make([]int64, len(ids))
	for i, id := range ids {
		values[i] = keys.Ints[id]
	}
	if cancel.SortOrdered(ctx, values) != nil {
		values = values[:1] // no statement will be sent
	}
	var runs []run
	for _, v := range slices.Compact(values) {
		if n := len(runs); n > 0 && runs[n-1].last+step == v {
			runs[n-1].last = v
		} else {
			runs = append(runs, run{v, v})
		}
	}
	return runs
}

func amongIntegers(field string, runs []run) (parts []string, exact bool) {
	hull := func() ([]string, bool) {
		return []string{fmt.Sprintf("%s BETWEEN %d AND %d", field, runs[0].first, runs[len(runs)-1].last)}, false
	}
	if len(runs) > mostRanges+mostListed {
		return hull()
	}
	var listed []string
	longestFirst := slices.SortedStableFunc(slices.Values(runs), func(a, b run) int { return cmp.Compare(b.last-b.first, a.last-a.first) })
	for _, r := range longestFirst {
		length := r.last - r.first + 1
		if length >= shortestRange && len(parts) < mostRanges {
			parts = append(parts, fmt.Sprintf("%s BETWEEN %d AND %d", field, r.first, r.last))
			continue
		}
		if int64(len(listed))+length > mostListed {
			return hull()
		}
		for i := range length {
			listed = append(listed, fmt.Sprint(r.first+i))
		}
	}
	if len(listed) > 0 {
		parts = append(parts, field+" IN ("+strings.Join(listed, ", ")+")")
	}
	return parts, true
}

func amongDates(
	ctx context.Context, d dialect.Dialect, f *input.LiveField, keys *rowset.Column, ids []uint32,
) (parts []string, exact bool) {
	parts, exact = dayRanges(ctx, d, f, keys, ids)
	if d == dialect.SQLite { // in a spelling that it cannot read
		return append(parts, f.Date()+" IS NULL"), false
	}
	return parts, exact
}

// dayRanges is amongDates for the dates that the database can read.
func dayRanges(ctx context.Context, d dialect.Dialect, f *input.LiveField, keys *rowset.Column, ids []uint32) (parts []string, exact bool) {
	runs := runsOf(ctx, keys, ids, typing.Day)
	timed := slices.ContainsFunc(ids, func(id uint32) bool { return keys.Ints[id]%typing.Day != 0 })
	exact = f.Format.Days
	if len(runs) > mostRanges || timed {
		runs = []run{{runs[0].first, runs[len(runs)-1].last}}
		exact = false
	}
	field := f.Date()
	day := func(micros int64) string { return f.Midnight(d, micros) }
	for _, r := range runs {
		if keys.Kind.Value(r.last).Time().Year() >= 9999 { // no later day can be written
			parts = append(parts, fmt.Sprintf("%s >= %s", field, day(r.first)))
			exact = false
			break
		}
		parts = append(parts, fmt.Sprintf("%s >= %s AND %[1]s < %[3]s", field, day(r.first), day(r.last+typing.Day)))
	}
	return parts, exact
}

func amongTexts(d dialect.Dialect, f *input.LiveField, keys *rowset.Column, ids []uint32) (parts []string, exact bool) {
	var literals []string
	size := 0
	plain := true
	seen := map[string]bool{}
	for _, id := range ids {
		text := string(keys.Text(int(id)))
		if seen[text] || d == dialect.Postgres && strings.Contains(text, "\x00") { // which it cannot hold
			continue
		}
		if size += len(text) + len("'', "); size > mostListBytes || f.Native == input.Loose && typing.IsNumber(text) {
			return nil, false // SQLite may hold 7.0 for "7"
		}
		seen[text] = true
		literals = append(literals, d.Literal(olap.TextValue(text)))
		plain = plain && !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '\\' })
	}
	if len(literals) == 0 {
		return nil, len(ids) == 0
	}
	list := " IN (" + strings.Join(literals, ", ") + ")"
	condition := d.Bytewise(f.SQL) + list
	if plain && d != dialect.Trino { // an index serves only the column's own collation
		condition = f.SQL + list + " AND " + condition
	}
	return []string{condition}, true
}

// amongSpellings writes a condition that holds at least where a field differs from the
// text of one of the ids only in case or trailing blanks. It is "" if no short one does.
// Databases agree on the case of ASCII alone, so it may admit all other text.
func amongSpellings(d dialect.Dialect, f *input.LiveField, keys *rowset.Column, ids []uint32) string {
	if f.Native != input.Letters && f.Native != input.Loose {
		return ""
	}
	var literals []string
	size := 0
	beyond := false
	for _, id := range ids {
		if keys.IsNull(int(id)) {
			return ""
		}
		text := string(rowset.AppendFolded(nil, bytes.TrimRight(keys.Text(int(id)), " ")))
		size += len(text) + len("'', ")
		if size > mostListBytes || strings.Contains(text, "\x00") || f.Native == input.Loose && typing.IsNumber(text) {
			return ""
		}
		ascii := !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
		beyond = beyond || !ascii || strings.ContainsAny(text, "KS") // the Kelvin sign and the long s are cases of these
		if ascii {
			literals = append(literals, d.Literal(olap.TextValue(text)))
		}
	}
	if len(literals) == 0 {
		return d.BeyondASCII(f.SQL)
	}
	listed := d.Folded(f.SQL) + " IN (" + strings.Join(literals, ", ") + ")"
	if !beyond {
		return listed
	}
	return "(" + listed + " OR " + d.BeyondASCII(f.SQL) + ")"
}
