package wire

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	"github.com/pivotkit/pivotkit/olap"
)

// Cellset answers an [Execute]. Of the statistics it carries SliceRequests
// alone, and it leaves the version and the freshness to the client.
type Cellset olap.Cellset

func (m *Cellset) layout(c *coder) {
	members := shared(memberSequence())
	tuple := func(c *coder, t *olap.Tuple) { list(c, t, members) }
	axis := func(c *coder, a *olap.Axis) {
		text(c, &a.Name)
		list(c, &a.Hierarchies, text)
		list(c, &a.Properties, text)
		c.admitList(1)
		list(c, &a.Tuples, tuple)
		list(c, &a.Outline, outlineLevel)
	}
	text(c, &m.Cube)
	list(c, &m.Axes, axis)
	axis(c, &m.Slicer)
	styles := shared(style)
	c.admitList(1)
	list(c, &m.Cells, func(c *coder, cell *olap.Cell) {
		styled := cell.Style != nil
		failed := cell.Err != nil
		flags(c, &styled, &failed)
		value(c, &cell.Value)
		if styled {
			styles(c, &cell.Style)
		}
		if failed {
			pointer(failure)(c, &cell.Err)
		}
	})
	optional(c, &m.Table, table)
	list(c, &m.Filters, text)
	flags(c, &m.Volatile)
	list(c, &m.CellProperties, text)
	list(c, &m.Warnings, text)
	signed(c, &m.Stats.SliceRequests)
}

// admitList refuses the list that comes next if its items, each of some cells, have more than the reader takes.
func (c *coder) admitList(cellsEach int) {
	code, _ := binary.Uvarint(c.data)
	if c.reading && c.maxCells > 0 && code > uint64(c.maxCells/max(cellsEach, 1))+1 {
		c.stop(fmt.Errorf("%w: the result has more than %d cells", olap.ErrLimit, c.maxCells))
	}
}

// shared lays out each item once, after a 0, and from then on as its number.
func shared[T any](item func(*coder, *T)) func(*coder, **T) {
	var read []*T
	written := map[*T]uint64{}
	return func(c *coder, p **T) {
		switch n := c.number(written[*p]); {
		case n == 0 && c.reading:
			pointer(item)(c, p)
			read = append(read, *p)
		case n == 0:
			item(c, *p)
			written[*p] = uint64(len(written) + 1)
		case !c.reading:
		case n > uint64(len(read)):
			c.fail("a reference leads nowhere")
		default:
			*p = read[n-1]
		}
	}
}

func outlineLevel(c *coder, l *olap.OutlineLevel) {
	text(c, &l.UniqueName)
	list(c, &l.Properties, text)
}

func style(c *coder, s *olap.Style) {
	formats := s.Format != nil
	text(c, &s.FormatString)
	signed(c, &s.Language)
	dictionary(c, &s.Properties, value)
	flags(c, &formats)
	if formats && c.reading {
		s.Format = numfmt.Compile(s.FormatString, s.Language).Format
	}
}

func table(c *coder, t *olap.Table) {
	list(c, &t.Columns, func(c *coder, column *olap.Column) {
		text(c, &column.Name)
		unsigned(c, &column.Type)
	})
	columns := make([]sharedTexts, max(len(t.Columns), 1))
	column := 0
	cell := func(c *coder, v *olap.Value) {
		valueWith(c, v, columns[min(column, len(columns)-1)].layout) // package check refuses a row that is too wide
		column++
	}
	c.admitList(len(t.Columns))
	list(c, &t.Rows, func(c *coder, row *[]olap.Value) {
		column = 0
		list(c, row, cell)
	})
}

// sharedTexts is [shared] for texts, which are the same if they are equal. The zero value works.
type sharedTexts struct {
	read    []string
	written map[string]uint64
	// The next text is often the same as the last, which spares looking it up.
	last       string
	lastNumber uint64
}

func (t *sharedTexts) layout(c *coder, s string) string {
	if !c.reading && (s != t.last || t.lastNumber == 0) {
		t.last = s
		t.lastNumber = t.written[s]
	}
	switch n := c.number(t.lastNumber); {
	case n == 0 && c.reading:
		s = plainText(c, s)
		t.read = append(t.read, s)
	case n == 0:
		plainText(c, s)
		if t.written == nil {
			t.written = map[string]uint64{}
		}
		t.written[s] = uint64(len(t.written) + 1)
	case !c.reading:
	case n > uint64(len(t.read)):
		c.fail("a reference leads nowhere")
	default:
		s = t.read[n-1]
	}
	return s
}

func plainText(c *coder, s string) string {
	text(c, &s)
	return s
}

func value(c *coder, p *olap.Value) { valueWith(c, p, plainText) }

// valueWith has its own layout for a text, which returns what it has written or read.
func valueWith(c *coder, p *olap.Value, text func(*coder, string) string) {
	v := *p
	kind := p.Type()
	unsigned(c, &kind)
	switch kind {
	case olap.Empty:
	case olap.Text:
		v = olap.TextValue(text(c, v.String()))
	case olap.Integer:
		n, _ := v.Decimal()
		v = olap.IntValue(c.signedNumber(n))
	case olap.Decimal:
		n, scale := v.Decimal()
		signed(c, &n)
		unsigned(c, &scale)
		if scale > olap.MaxScale && c.reading {
			c.fail("a decimal has too many places")
		}
		v = olap.DecimalValue(n, scale)
	case olap.Float:
		f := v.Float()
		float(c, &f)
		v = olap.FloatValue(f)
	case olap.Boolean:
		b := v.Bool()
		flags(c, &b)
		v = olap.BoolValue(b)
	case olap.Date:
		v = olap.DateValue(time.UnixMicro(c.signedNumber(v.Time().UnixMicro())).UTC())
	default:
		c.fail("a value has an unknown type")
	}
	if c.reading {
		*p = v
	}
}
