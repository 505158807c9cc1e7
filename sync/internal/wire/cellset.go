package wire

import (
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	"github.com/pivotkit/pivotkit/olap"
)

// Cellset answers an [Execute]. Of the statistics it carries SliceRequests
// alone, and it leaves the version and the freshness to the client.
type Cellset olap.Cellset

func (m *Cellset) layout(c *coder) {
	members := shared(member)
	styles := shared(style)
	tuple := func(c *coder, t *olap.Tuple) { list(c, t, members) }
	axis := func(c *coder, a *olap.Axis) {
		text(c, &a.Name)
		list(c, &a.Hierarchies, text)
		list(c, &a.Properties, text)
		list(c, &a.Tuples, tuple)
		list(c, &a.Outline, outlineLevel)
	}
	text(c, &m.Cube)
	list(c, &m.Axes, axis)
	axis(c, &m.Slicer)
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

func member(c *coder, m *olap.Member) {
	texts(c, &m.UniqueName, &m.Name, &m.Caption, &m.Hierarchy, &m.Level, &m.Parent)
	for _, n := range []*int{&m.LevelNumber, &m.Depth, &m.Ordinal, &m.ChildCount} {
		signed(c, n)
	}
	unsigned(c, &m.Kind)
	dictionary(c, &m.Properties, value)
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
	list(c, &t.Rows, func(c *coder, row *[]olap.Value) { list(c, row, value) })
}

func value(c *coder, p *olap.Value) {
	v := *p
	kind := p.Type()
	unsigned(c, &kind)
	switch kind {
	case olap.Empty:
	case olap.Text:
		s := v.String()
		text(c, &s)
		v = olap.TextValue(s)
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
