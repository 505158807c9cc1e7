package input

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/delimited"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/frame"
	"github.com/pivotkit/pivotkit/olap"
)

var powers = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18}

// textDecoder reads the rows of one file. It first tries each in a single pass
// that expects nothing odd, and takes it apart with care only if that fails.
type textDecoder struct {
	textRow
	steps []step // one for each field of a row
	// careful says that no row may be tried twice.
	careful bool
	// suspect marks the bytes that a row which is to be skipped may start with.
	suspect [256]bool
}

// textRow takes one row of a file apart at a time.
type textRow struct {
	file    *textFile
	least   int // the fields that a row must have
	fields  [][]byte
	scratch [][]byte
}

func newTextRow(file *textFile) textRow {
	return textRow{file: file, least: file.Places[len(file.Places)-1] + 1, scratch: make([][]byte, file.width+1)}
}

// step is what to do with one field.
type step struct {
	ints  []int64   // where plain digits go; nil unless all sinks take them alike
	twins [][]int64 // the same of the sinks after the first
	scale int
	mark  byte // the decimal mark, or 0 where there may be no decimals
	end   byte // what follows the field
	spare bool // it lies past the last column, and must be empty
	label bool // see frame.Frame.IsFirstLabel
	sinks []*sink
}

func (d *decoder) prepareText(c *chunk) {
	t := &d.text
	if file := c.file; t.file != file {
		*t = textDecoder{textRow: newTextRow(file), steps: make([]step, file.width)}
		for i := range t.steps {
			t.steps[i] = step{end: file.Separator, spare: i >= t.least, label: file.IsFirstLabel(i)}
		}
		t.steps[file.width-1].end = file.Newline
		for i, p := range d.plan.picks {
			if place := c.placeOf(i, p); place.inRow {
				t.steps[place.index].sinks = append(t.steps[place.index].sinks, d.byPick[i]...)
			}
		}
		for _, b := range append([]byte{file.Separator, ' ', '\t', '\r', '\n', '"', byteOrderMark[0]},
			file.headerLine[:min(1, len(file.headerLine))]...) {
			t.suspect[b] = true
		}
	}
	for i := range t.steps {
		step := &t.steps[i]
		t.careful = t.careful || slices.ContainsFunc(step.sinks, func(s *sink) bool { return s.observe })
		if t.careful || !takeDigitsAlike(step.sinks) {
			continue
		}
		first := step.sinks[0]
		step.ints = first.ints
		step.scale = int(first.format.Scale)
		if first.format.Mark != c.file.Separator {
			step.mark = first.format.Mark
		}
		step.twins = step.twins[:0]
		for _, s := range step.sinks[1:] {
			step.twins = append(step.twins, s.ints)
		}
	}
}

// takeDigitsAlike reports whether there are sinks, and plain digits are the same exact number to all of them.
func takeDigitsAlike(sinks []*sink) bool {
	hasDigit := func(null string) bool { return strings.ContainsAny(null, "0123456789") }
	for _, s := range sinks {
		f := s.format
		isExact := f.Type == olap.Integer || f.Type == olap.Decimal
		hasNumberForNull := slices.ContainsFunc(s.table.settings.Nulls, hasDigit)
		if !isExact || hasNumberForNull || f.Scale != sinks[0].format.Scale || f.Mark != sinks[0].format.Mark {
			return false
		}
	}
	return len(sinks) > 0
}

func (d *decoder) decodeText(ctx context.Context, c *chunk) error {
	d.prepareText(c)
	t := &d.text
	data := c.text
	c.starts = resize(c.starts, c.rows)
	row := 0
	for at := 0; at < len(data); {
		if t.suspect[data[at]] {
			if next := t.skip(data, at); next > at {
				at = next
				continue
			}
		}
		if row%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		c.starts[row] = int32(at)
		var next int
		done := false
		if !t.careful {
			next, done = t.quickRow(data, at, row)
		}
		if !done {
			var count int
			count, next = t.split(data, at)
			skipped, err := t.file.IsSkipped(ctx, t.fields, t.file.walk)
			if err != nil {
				return err
			}
			if skipped {
				d.forget(row)
				at = next
				continue
			}
			if err := d.carefulRow(count, row); err != nil {
				return err
			}
		}
		at = next
		row++
	}
	c.starts = c.starts[:row]
	d.batch.Rows = row
	return nil
}

// skip passes over a row that is blank or repeats the header.
func (t *textDecoder) skip(data []byte, at int) int {
	file := t.file
	end := at
	if rest, ok := bytes.CutPrefix(bytes.TrimPrefix(data[at:], []byte(byteOrderMark)), file.headerLine); ok && len(file.Header) > 1 {
		end = len(data) - len(rest)
	}
	for ; ; end++ {
		switch c := data[end]; {
		case c == file.Newline:
			return end + 1
		case c == '"' && data[end+1] == '"' && data[end+2] != '"':
			end++
		case c != file.Separator && c != ' ' && c != '\t' && c != '\r':
			return at
		}
	}
}

// quickRow returns where the next row starts, unless this one is odd in any way.
func (t *textDecoder) quickRow(data []byte, at, row int) (next int, ok bool) {
	padded := data[:len(data)+delimited.Padding]
	for i := range t.steps {
		step := &t.steps[i]
		if step.ints != nil {
			end := at
			if padded[at] == '-' {
				end++
			}
			first := padded[end]
			value, digits := delimited.Digits(padded, end)
			end += digits
			if digits == 8 && padded[end]-'0' <= 9 {
				more, n := delimited.Digits(padded, end)
				value = value*uint64(powers[n]) + more
				digits += n
				end += n
			}
			shift := step.scale
			if padded[end] == step.mark && step.mark != 0 {
				fraction, n := delimited.Digits(padded, end+1)
				value = value*uint64(powers[n]) + fraction
				shift -= n
				end += 1 + n
			}
			if padded[end] == '\r' && step.end == '\n' {
				end++
			}
			if padded[end] == step.end && shift >= 0 && uint(digits-1) < uint(max(0, 18-step.scale)) && (first != '0' || digits == 1) {
				n := int64(value) * powers[shift]
				if padded[at] == '-' {
					n = -n
				}
				step.ints[row] = n
				for _, twin := range step.twins {
					twin[row] = n
				}
				at = end + 1
				continue
			}
		}
		if at, ok = t.otherField(step, data, at, row); !ok {
			return 0, false
		}
	}
	return at, true
}

// otherField is quickRow's way for anything but plain digits.
func (t *textDecoder) otherField(step *step, data []byte, at, row int) (next int, ok bool) {
	field, end := t.file.Field(data, at, &t.scratch[0])
	if end == len(data) || data[end] != step.end || step.spare && frame.HasText(field) || frame.MayBeTotal(field, step.label) {
		return 0, false
	}
	for _, s := range step.sinks {
		if !s.putField(row, field) {
			return 0, false
		}
	}
	return end + 1, true
}

// split sets fields to those of a row that the header has places for. It returns
// how many there are in all, not counting empty ones past the last column.
func (t *textRow) split(data []byte, at int) (count, next int) {
	t.fields = t.fields[:0]
	for n := 1; ; n++ {
		field, end := t.file.Field(data, at, &t.scratch[len(t.fields)])
		if n <= t.least || frame.HasText(field) {
			count = n
		}
		if n <= t.least {
			t.fields = append(t.fields, field)
		}
		at = end + 1
		if end == len(data) || data[end] == t.file.Newline {
			return count, at
		}
	}
}

// forget undoes what quickRow did to a row that is then left out.
func (d *decoder) forget(row int) {
	for _, s := range d.sinks {
		if s.anyNull {
			s.nulls[row] = false
		}
	}
}

// carefulRow takes the row that was last split, which has count fields.
func (d *decoder) carefulRow(count, row int) error {
	t := &d.text
	if count != t.least {
		for _, s := range d.sinks {
			s.putNull(row)
		}
		d.batch.Bad = append(d.batch.Bad, BadValue{Row: row, WholeRow: true, Cause: t.wrongShape(count)})
		return nil
	}
	for i, field := range t.fields {
		for _, s := range t.steps[i].sinks {
			if !s.putField(row, field) {
				if err := d.reject(s, row, olap.TextValue(string(field))); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (t *textDecoder) wrongShape(count int) error {
	err := fmt.Errorf("the header has %d fields, but this row has %d", t.least, count)
	if count > t.least {
		return fmt.Errorf("%w: a value with %q in it needs quotes", err, string(t.file.Separator))
	}
	return err
}
