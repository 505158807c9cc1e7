package frame

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/delimited"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/source"
)

func filled(fields []string) int {
	n := 0
	for _, f := range fields {
		if f != "" {
			n++
		}
	}
	return n
}

func hasValue(fields []string) bool { return slices.ContainsFunc(fields, typing.IsValue) }

// FindHeader sets the frame from the first lines.
func (f *Frame) FindHeader(lines []delimited.Line) error {
	var rows []int // the lines that are not blank
	for i, line := range lines {
		if filled(line.Fields) > 0 {
			rows = append(rows, i)
		}
	}
	if len(rows) == 0 {
		return fmt.Errorf("%s %w", f.Name, ErrEmpty)
	}
	switch row := int64(f.settings.HeaderRow); {
	case f.settings.NoHeader:
		return f.nameColumns(make([]string, len(lines[rows[0]].Fields)), lines)
	case row > 0:
		at := slices.IndexFunc(lines, func(l delimited.Line) bool { return l.Number == row })
		if at < 0 || filled(lines[at].Fields) == 0 {
			return fmt.Errorf("%s: `headerRow` is %d, but no names are on that %s", f.Name, row, f.Unit)
		}
		f.HeaderAt = at
		f.BodyAt = at + 1
		return f.nameColumns(lines[at].Fields, lines[f.BodyAt:])
	}
	width := usualWidth(lines, rows)
	titles := 0
	for titles < len(rows)-1 && isTitle(lines, rows[titles:], width) {
		titles++
	}
	header := lines[rows[titles]]
	if looksLikeData(header.Fields) {
		return fmt.Errorf(
			"%s, %s %d looks like data, and not like the names of columns: %w, where N is the %[2]s that has them, or -1 if none does",
			f.Name, f.Unit, header.Number, errs.ReadAdvice{Key: "headerRow", Value: "N"})
	}
	if titles > 0 {
		f.settings.Warn("%s: took %s %d for the header, and left out what is above it (the setting is `headerRow`)",
			f.Name, f.Unit, header.Number)
	}
	f.HeaderAt = rows[titles]
	f.BodyAt = rows[titles] + 1
	if body := rows[titles+1:]; len(body) > 2 && isUnits(lines[body[0]].Fields, lines[body[1]].Fields, lines[body[2]].Fields) {
		f.settings.Warn("%s: took %s %d for the units of the columns, and left it out (the setting is `headerRow`)",
			f.Name, f.Unit, lines[body[0]].Number)
		f.BodyAt = body[0] + 1
	}
	return f.nameColumns(header.Fields, lines[f.BodyAt:])
}

// isUnits reports whether a row has gaps, and otherwise only short words above numbers.
func isUnits(fields []string, below ...[]string) bool {
	units := 0
	for i, field := range fields {
		if field == "" || typing.IsMissing([]byte(field)) {
			continue
		}
		notNumber := func(row []string) bool { return i >= len(row) || !typing.IsNumber(row[i]) }
		units++
		if len(field) > 12 || typing.IsValue(field) || slices.ContainsFunc(below, notNumber) {
			return false
		}
	}
	return units > 0 && units < filled(below[0])
}

// usualWidth returns how many fields the fullest line fills, among those with
// the commonest number of fields.
func usualWidth(lines []delimited.Line, rows []int) int {
	counts := map[int]int{}
	fullest := map[int]int{}
	best := 0
	for _, i := range rows {
		n := len(lines[i].Fields)
		counts[n]++
		fullest[n] = max(fullest[n], filled(lines[i].Fields))
		if counts[n] > counts[best] || counts[n] == counts[best] && n > best {
			best = n
		}
	}
	return fullest[best]
}

// isTitle judges the first of at least two rows.
func isTitle(lines []delimited.Line, rows []int, width int) bool {
	this := lines[rows[0]].Fields
	n := filled(this)
	apart := rows[1] > rows[0]+1
	if 2*n <= width && width > 1 || strings.HasPrefix(this[0], "# ") || n < width && hasValue(this) && looksLikeData(this) {
		return true
	}
	// Otherwise it takes a better header below: words alone, above values.
	for i, row := range rows[1:min(len(rows)-1, 8)] {
		next := lines[row].Fields
		if filled(next) >= width && !hasValue(next) {
			return (apart || n < width || len(this) != len(next) || hasValue(this)) && namesValues(next, lines, rows[i+2:])
		}
		if filled(next) >= width && (width > 2 || n == width && sameNumbers(next, lines[rows[len(rows)-1]].Fields)) {
			break
		}
		apart = apart || rows[i+2] > row+1
	}
	return false
}

// sameNumbers reports whether two rows have numbers in the same fields.
func sameNumbers(a, b []string) bool {
	return slices.EqualFunc(a, b, func(x, y string) bool { return typing.IsNumber(x) == typing.IsNumber(y) })
}

// namesValues reports whether some column has a word in names, and a value in every row.
func namesValues(names []string, lines []delimited.Line, rows []int) bool {
	for column, name := range names {
		values := 0
		for _, row := range rows[:min(len(rows), 5)] {
			if fields := lines[row].Fields; column < len(fields) && typing.IsValue(fields[column]) {
				values++
			}
		}
		if values == min(len(rows), 5) && name != "" && !typing.IsMissing([]byte(name)) && lines[rows[0]-1].Fields[0] == names[0] {
			return true
		}
	}
	return false
}

// looksLikeData allows names that are values only where they head a run of periods.
func looksLikeData(names []string) bool {
	var values []string
	for _, name := range names {
		if typing.IsValue(name) {
			values = append(values, name)
		}
	}
	if len(values) < 2 {
		return len(values) == 1 && (len(names) < 3 || !isPeriod(values[0]) || len(values[0]) != 4)
	}
	return slices.ContainsFunc(values, func(v string) bool { return !isPeriod(v) })
}

func isPeriod(name string) bool {
	if year, err := strconv.Atoi(name); err == nil {
		return year >= 1900 && year <= 2100
	}
	return !typing.IsNumber(name)
}

// nameColumns makes columns of the fields that have a name, or values below.
func (f *Frame) nameColumns(names []string, body []delimited.Line) error {
	body = slices.DeleteFunc(slices.Clone(body), func(l delimited.Line) bool { return filled(l.Fields) == 0 })
	f.labelled = make([]bool, len(names))
	taken := map[string]bool{}
	for place, name := range names {
		if !utf8.ValidString(name) {
			return fmt.Errorf("%s: the name %q %w", f.Name, name, typing.ErrNotUTF8)
		}
		cell := func(l delimited.Line) string {
			if place < len(l.Fields) {
				return l.Fields[place]
			}
			return ""
		}
		if name = strings.Join(strings.Fields(name), " "); name == "" {
			if !f.settings.NoHeader && !slices.ContainsFunc(body, func(l delimited.Line) bool { return cell(l) != "" }) {
				continue
			}
			name = "column" + strconv.Itoa(place+1)
		}
		unique := name
		for n := 2; taken[strings.ToLower(unique)]; n = max(n+1, len(taken)/64) {
			unique = name + "_" + strconv.Itoa(n)
		}
		taken[strings.ToLower(unique)] = true
		if unique != name {
			f.settings.Warn("%s: more than one column is called %q; column %d goes by %q", f.Name, name, place+1, unique)
		}
		f.Header = append(f.Header, source.Column{Name: unique})
		f.Places = append(f.Places, place)
		labels := 0
		for _, line := range body[:max(0, len(body)-1)] { // the last may be a total
			if isLabel(cell(line)) {
				labels++
			}
		}
		f.labelled[place] = len(body) > 2 && labels == len(body)-1
		if !f.hasLabel && 2*labels > len(body)-1 {
			f.firstLabel = place
			f.hasLabel = true
		}
	}
	return nil
}

func isLabel(field string) bool { return field != "" && !typing.IsNumber(field) }
