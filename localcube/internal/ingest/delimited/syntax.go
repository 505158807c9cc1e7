// Package delimited takes CSV and its kin apart, as bytes and with no
// allocation for a field.
//
// A quote opens a field only at its start, after any spaces. Inside, two quotes
// stand for one, and separators and line breaks are text. Whatever follows the
// closing quote belongs to the field too, so 5" disk and "Big" Al are both read
// as written.
package delimited

import (
	"bytes"
	"maps"
	"slices"
)

// Syntax is the two bytes that divide a file.
type Syntax struct {
	Separator byte
	Newline   byte // '\n', or '\r' in a file that has no other
}

// Field returns the field that starts at data[at], and the place of the
// separator or newline that ends it, or len(data). The field lies in data or
// else in scratch, which is reused.
func (s Syntax) Field(data []byte, at int, scratch *[]byte) (field []byte, end int) {
	open := s.skipSpaces(data, at)
	if open == len(data) || data[open] != '"' {
		end = s.fieldEnd(data, open)
		return data[open:end], end
	}
	closing, doubled, closed := closingQuote(data, open)
	if !closed {
		return data[open:], len(data)
	}
	end = s.fieldEnd(data, closing+1)
	if end > closing+1 && len(bytes.TrimSpace(data[closing+1:end])) > 0 {
		return data[open:end], end
	}
	field = data[open+1 : closing]
	if !doubled && bytes.IndexByte(field, '\r') < 0 {
		return field, end
	}
	*scratch = unescape((*scratch)[:0], field)
	return *scratch, end
}

// unescape halves doubled quotes, and makes every line break a '\n'.
func unescape(out, field []byte) []byte {
	for i := 0; i < len(field); i++ {
		c := field[i]
		if c == '"' || c == '\r' && i+1 < len(field) && field[i+1] == '\n' {
			i++
		}
		if c == '\r' {
			c = '\n'
		}
		out = append(out, c)
	}
	return out
}

func (s Syntax) skipSpaces(data []byte, at int) int {
	for at < len(data) && data[at] == ' ' && s.Separator != ' ' {
		at++
	}
	return at
}

func (s Syntax) fieldEnd(data []byte, at int) int {
	for at < len(data) && data[at] != s.Separator && data[at] != s.Newline {
		at++
	}
	return at
}

// closingQuote returns the place of the quote that closes the one at open, and whether doubled ones lie between.
func closingQuote(data []byte, open int) (at int, doubled, closed bool) {
	for at = open + 1; ; at += 2 {
		i := bytes.IndexByte(data[at:], '"')
		if i < 0 {
			return 0, doubled, false
		}
		at += i
		if at+1 == len(data) || data[at+1] != '"' {
			return at, doubled, true
		}
		doubled = true
	}
}

// Record returns the trimmed fields of the record that starts at data[at], and
// where the next one starts.
func (s Syntax) Record(data []byte, at int) (fields []string, next int) {
	var scratch []byte
	for {
		field, end := s.Field(data, at, &scratch)
		fields = append(fields, string(bytes.TrimSpace(field)))
		if end == len(data) || data[end] == s.Newline {
			return fields, min(end+1, len(data))
		}
		at = end + 1
	}
}

// recordEnd returns where the record after the one at data[at] starts, unless data ends first.
func (s Syntax) recordEnd(data []byte, at int) (next int, whole bool) {
	start := at
	nextLine := at // where the line after that of at starts, once at has been searched from
	for {
		if nextLine <= at {
			i := bytes.IndexByte(data[at:], s.Newline)
			if i < 0 {
				return 0, false
			}
			nextLine = at + i + 1
		}
		i := bytes.IndexByte(data[at:nextLine-1], '"')
		if i < 0 {
			return nextLine, true
		}
		at += i
		if s.opens(data[start:at]) {
			var closed bool
			if at, _, closed = closingQuote(data, at); !closed {
				return 0, false
			}
		}
		at++
	}
}

// opens reports whether a quote after that much of a record starts a field.
func (s Syntax) opens(before []byte) bool {
	n := len(before)
	for n > 0 && before[n-1] == ' ' && s.Separator != ' ' {
		n--
	}
	return n == 0 || before[n-1] == s.Separator
}

// Line is a record and its place.
type Line struct {
	Fields     []string
	Number     int64 // of its first line, from 1
	Start, End int   // in bytes
}

// Lines returns up to limit whole records from the start of data.
func (s Syntax) Lines(data []byte, limit int) []Line {
	var lines []Line
	for at, number := 0, int64(1); len(lines) < limit; {
		end, whole := s.recordEnd(data, at)
		if !whole {
			break
		}
		fields, _ := s.Record(data[:end], at)
		lines = append(lines, Line{fields, number, at, end})
		number += int64(bytes.Count(data[at:end], []byte{s.Newline}))
		at = end
	}
	return lines
}

// Newline tells how the lines of a file end, from its start.
func Newline(head []byte) byte {
	if lone := bytes.Count(head, []byte("\r")) - bytes.Count(head, []byte("\r\n")); lone > 0 {
		first, whole := Syntax{Separator: ',', Newline: '\r'}.recordEnd(head, 0)
		if whole && !bytes.Contains(head[:min(first+2, len(head))], []byte("\r\n")) && lone >= bytes.Count(head, []byte("\n")) {
			return '\r'
		}
	}
	return '\n'
}

// Separator finds the usual separator that gives the most lines the same number
// of fields. Between equals it takes the one that is rarer in text.
func Separator(head []byte, newline byte) byte {
	best := byte(',')
	bestLines := 0
	bestWidth := 0
	for _, separator := range []byte("\t;|,") {
		counts := map[int]int{}
		stray := 0
		for _, line := range (Syntax{separator, newline}).Lines(head, 100) {
			if n := len(line.Fields); n > 1 {
				counts[n]++
				stray += countStray(line.Fields)
			}
		}
		for _, width := range slices.Sorted(maps.Keys(counts)) {
			if lines := 2*counts[width] - min(stray, counts[width]); lines > bestLines || lines == bestLines && width > bestWidth+1 {
				best = separator
				bestLines = lines
				bestWidth = width
			}
		}
	}
	return best
}

// countStray counts the fields that keep a quote at an end, as they do when a
// record is split at the wrong character.
func countStray(fields []string) int {
	n := 0
	for _, f := range fields {
		if f != "" && (f[0] == '"' || f[len(f)-1] == '"') {
			n++
		}
	}
	return n
}
