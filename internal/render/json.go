package render

import (
	"bufio"
	"context"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/olap"
)

// writeJSON writes a result as one line. It is written piece by piece, so that
// a million cells need no second copy, and decimals keep all their digits.
func writeJSON(ctx context.Context, out *bufio.Writer, result *olap.Cellset) {
	j := jsonWriter{ctx, out, map[*olap.Member][]byte{}}
	switch {
	case !HasData(result):
		out.WriteString(`{"ok":true`)
	case result.Table != nil:
		j.table(result.Table)
		j.circumstances(result)
	default:
		out.WriteString(`{"axes":`)
		writeList(j, result.Axes, j.axis)
		out.WriteString(`,"slicer":`)
		j.axis(result.Slicer)
		out.WriteString(`,"cells":`)
		writeList(j, result.Cells, j.cell)
		j.circumstances(result)
	}
	if len(result.Warnings) > 0 {
		out.WriteString(`,"warnings":`)
		writeList(j, result.Warnings, func(text string) { j.text("", text) })
	}
	out.WriteString("}\n")
}

type jsonWriter struct {
	ctx     context.Context
	out     *bufio.Writer
	members map[*olap.Member][]byte
}

func writeList[T any](j jsonWriter, items []T, write func(T)) {
	j.out.WriteByte('[')
	for i, item := range until(j.ctx, items) {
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

func (j jsonWriter) axis(axis olap.Axis) {
	j.text(`{"name":`, axis.Name)
	j.out.WriteString(`,"hierarchies":`)
	writeList(j, axis.Hierarchies, func(name string) { j.text("", name) })
	j.out.WriteString(`,"tuples":`)
	writeList(j, axis.Tuples, func(tuple olap.Tuple) { writeList(j, tuple, j.member) })
	j.out.WriteByte('}')
}

// maxRememberedMembers bounds the memory spent on an axis whose members never repeat.
const maxRememberedMembers = 1 << 14

func (j jsonWriter) member(m *olap.Member) {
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

func (j jsonWriter) cell(cell olap.Cell) {
	b := AppendJSONValue(append(j.out.AvailableBuffer(), `{"value":`...), cell.Value)
	b = appendText(append(b, `,"formatted":`...), cell.Formatted())
	if cell.Err != nil {
		b = appendText(append(b, `,"error":`...), cell.Err.Error())
	}
	if cell.Style != nil {
		b = appendProperties(b, cell.Style.Properties)
	}
	j.out.Write(append(b, '}'))
}

func (j jsonWriter) table(table *olap.Table) {
	j.out.WriteString(`{"columns":`)
	writeList(j, table.Columns, func(column olap.Column) {
		j.text(`{"name":`, column.Name)
		if column.Type != olap.Empty {
			j.text(`,"type":`, column.Type.String())
		}
		j.out.WriteByte('}')
	})
	j.out.WriteString(`,"rows":`)
	writeList(j, table.Rows, func(row []olap.Value) {
		writeList(j, row, func(v olap.Value) { j.out.Write(AppendJSONValue(j.out.AvailableBuffer(), v)) })
	})
}

func (j jsonWriter) circumstances(result *olap.Cellset) {
	stats, fresh := result.Stats, result.Freshness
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

func appendProperties(b []byte, properties map[string]olap.Value) []byte {
	if len(properties) == 0 {
		return b
	}
	separator := `,"properties":{`
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		b = append(appendText(append(b, separator...), name), ':')
		b, separator = AppendJSONValue(b, properties[name]), ","
	}
	return append(b, '}')
}

// AppendJSONValue appends a value as JSON. Dates, infinities and NaN are strings.
func AppendJSONValue(b []byte, v olap.Value) []byte {
	switch f := v.Float(); {
	case v.IsEmpty():
		return append(b, "null"...)
	case v.Type() == olap.Text, v.Type() == olap.Date, math.IsInf(f, 0), math.IsNaN(f):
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
