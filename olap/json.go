package olap

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// WriteJSON writes the result as "pivot query --format json" does, but for the
// end of the line. It writes piece by piece, so that a million cells need no
// second copy. If ctx ends, what was written is cut short.
func (c *Cellset) WriteJSON(ctx context.Context, w io.Writer) error {
	j := newJSONWriter(ctx, w)
	j.cellset(c)
	return cmp.Or(j.out.Flush(), ctx.Err())
}

// MarshalJSON returns what [Cellset.WriteJSON] writes.
func (c Cellset) MarshalJSON() ([]byte, error) { return marshal(jsonWriter.cellset, &c) }

// MarshalJSON returns the axis as it stands in the JSON of a [Cellset].
func (a Axis) MarshalJSON() ([]byte, error) { return marshal(jsonWriter.axis, a) }

// MarshalJSON returns the cell as it stands in the JSON of a [Cellset].
func (c Cell) MarshalJSON() ([]byte, error) { return marshal(jsonWriter.cell, c) }

// MarshalJSON returns the columns and rows as they stand in the JSON of a [Cellset].
func (t Table) MarshalJSON() ([]byte, error) {
	return marshal(func(j jsonWriter, t *Table) {
		j.table(t)
		j.out.WriteByte('}')
	}, &t)
}

// MarshalJSON returns null for an empty value, and a decimal with all its
// digits. Dates, infinities and NaN are strings.
func (v Value) MarshalJSON() ([]byte, error) { return appendValue(nil, v), nil }

func marshal[T any](write func(jsonWriter, T), part T) ([]byte, error) {
	var text bytes.Buffer
	j := newJSONWriter(context.Background(), &text)
	write(j, part)
	err := j.out.Flush()
	return text.Bytes(), err
}

type jsonWriter struct {
	ctx     context.Context
	out     *bufio.Writer
	members map[*Member][]byte
}

func newJSONWriter(ctx context.Context, w io.Writer) jsonWriter {
	return jsonWriter{ctx, bufio.NewWriter(w), map[*Member][]byte{}}
}

func (j jsonWriter) cellset(result *Cellset) {
	switch {
	case result.Table != nil:
		j.table(result.Table)
		j.circumstances(result)
	case len(result.Axes)+len(result.Cells) == 0:
		j.out.WriteString(`{"ok":true`)
	default:
		j.out.WriteString(`{"axes":`)
		writeList(j, result.Axes, j.axis)
		j.out.WriteString(`,"slicer":`)
		j.axis(result.Slicer)
		j.out.WriteString(`,"cells":`)
		writeList(j, result.Cells, j.cell)
		j.circumstances(result)
	}
	j.textsIfAny(`,"filters":`, result.Filters)
	j.textsIfAny(`,"warnings":`, result.Warnings)
	j.out.WriteByte('}')
}

func (j jsonWriter) textsIfAny(prefix string, texts []string) {
	if len(texts) > 0 {
		j.out.WriteString(prefix)
		writeList(j, texts, func(text string) { j.text("", text) })
	}
}

func writeList[T any](j jsonWriter, items []T, write func(T)) {
	j.out.WriteByte('[')
	for i, item := range items {
		if j.ctx.Err() != nil {
			return
		}
		if i > 0 {
			j.out.WriteByte(',')
		}
		write(item)
	}
	j.out.WriteByte(']')
}

func (j jsonWriter) text(prefix, text string) {
	j.out.Write(appendText(append(j.out.AvailableBuffer(), prefix...), text))
}

func (j jsonWriter) axis(axis Axis) {
	j.text(`{"name":`, axis.Name)
	j.out.WriteString(`,"hierarchies":`)
	writeList(j, axis.Hierarchies, func(name string) { j.text("", name) })
	j.out.WriteString(`,"tuples":`)
	writeList(j, axis.Tuples, func(tuple Tuple) { writeList(j, tuple, j.member) })
	j.out.WriteByte('}')
}

// maxRememberedMembers bounds the memory spent on an axis whose members never repeat.
const maxRememberedMembers = 1 << 14

func (j jsonWriter) member(m *Member) {
	if encoded, ok := j.members[m]; ok {
		j.out.Write(encoded)
		return
	}
	b := appendText(append(j.out.AvailableBuffer(), `{"uniqueName":`...), m.UniqueName)
	b = appendText(append(b, `,"name":`...), m.Name)
	if m.Caption != "" && m.Caption != m.Name {
		b = appendText(append(b, `,"caption":`...), m.Caption)
	}
	b = appendText(append(b, `,"level":`...), m.Level)
	b = strconv.AppendInt(append(b, `,"depth":`...), int64(m.Depth), 10)
	b = append(appendProperties(b, m.Properties), '}')
	if len(j.members) < maxRememberedMembers {
		j.members[m] = slices.Clone(b)
	}
	j.out.Write(b)
}

func (j jsonWriter) cell(cell Cell) {
	b := appendValue(append(j.out.AvailableBuffer(), `{"value":`...), cell.Value)
	b = appendText(append(b, `,"formatted":`...), cell.Formatted())
	if cell.Err != nil {
		b = appendText(append(b, `,"error":`...), cell.Err.Error())
	}
	if cell.Style != nil {
		b = appendProperties(b, cell.Style.Properties)
	}
	j.out.Write(append(b, '}'))
}

func (j jsonWriter) table(table *Table) {
	j.out.WriteString(`{"columns":`)
	writeList(j, table.Columns, func(column Column) {
		j.text(`{"name":`, column.Name)
		if column.Type != Empty {
			j.text(`,"type":`, column.Type.String())
		}
		j.out.WriteByte('}')
	})
	j.out.WriteString(`,"rows":`)
	writeList(j, table.Rows, func(row []Value) {
		writeList(j, row, func(v Value) { j.out.Write(appendValue(j.out.AvailableBuffer(), v)) })
	})
}

func (j jsonWriter) circumstances(result *Cellset) {
	stats := result.Stats
	fresh := result.Freshness
	b := append(j.out.AvailableBuffer(), `,"stats":{"elapsedMs":`...)
	b = strconv.AppendFloat(b, float64(stats.Elapsed)/float64(time.Millisecond), 'f', -1, 64)
	b = strconv.AppendInt(append(b, `,"sliceRequests":`...), int64(stats.SliceRequests), 10)
	b = strconv.AppendInt(append(b, `,"cacheHits":`...), int64(stats.CacheHits), 10)
	b = strconv.AppendInt(append(b, `,"roundTrips":`...), int64(stats.RoundTrips), 10)
	b = appendText(append(b, `},"version":`...), result.Version)
	j.out.Write(strconv.AppendBool(append(b, `,"offline":`...), fresh.Offline))
	if fresh.Offline && !fresh.AsOf.IsZero() {
		j.text(`,"asOf":`, fresh.AsOf.UTC().Format(time.RFC3339))
	}
	if fresh.Covers != "" {
		j.text(`,"covers":`, fresh.Covers)
	}
}

func appendProperties(b []byte, properties map[string]Value) []byte {
	if len(properties) == 0 {
		return b
	}
	separator := `,"properties":{`
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		b = append(appendText(append(b, separator...), name), ':')
		b = appendValue(b, properties[name])
		separator = ","
	}
	return append(b, '}')
}

func appendValue(b []byte, v Value) []byte {
	switch f := v.Float(); {
	case v.IsEmpty():
		return append(b, "null"...)
	case v.Type() == Text, v.Type() == Date, math.IsInf(f, 0), math.IsNaN(f):
		return appendText(b, v.String())
	}
	return append(b, v.String()...)
}

func appendText(b []byte, text string) []byte {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c == '"' || c == '\\' || c >= utf8.RuneSelf {
			quoted, _ := json.Marshal(text) // a string always encodes
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), text...), '"')
}
