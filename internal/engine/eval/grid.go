package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Fill computes the cells of some axes, of which the first varies fastest. Unless it is asked for values, they get only their styles.
func (e *Eval) Fill(axes []space.Set, cells []olap.Cell, values bool) {
	g := &grid{e: e, cells: cells, values: values}
	var factors [][]*strand
	stride := 1
	for _, axis := range axes {
		own, _ := e.strandsOfFactors(axis)
		if own == nil || e.Exhaustive {
			own = [][]*strand{{{set: axis, stride: 1}}}
		}
		for _, strands := range own {
			for _, s := range strands {
				s.stride *= stride
			}
		}
		factors = slices.Concat(own, factors)
		stride *= axis.Len()
	}
	var waiting []*gridBlock
	if blockCount(factors) > mostBlocks {
		for i, strands := range factors {
			factors[i] = []*strand{{set: strands[0].set, stride: strands[0].stride}}
		}
	}
	eachBlock(factors, nil, func(block []*strand) {
		mixed := slices.ContainsFunc(block, func(s *strand) bool { return s.first == nil })
		waiting = append(waiting, &gridBlock{strands: slices.Clone(block), byCell: mixed || !values || e.Exhaustive})
	})
	e.Settle(func() {
		waiting = slices.DeleteFunc(waiting, func(b *gridBlock) bool {
			misses := e.misses
			g.fill(b)
			return e.misses == misses
		})
	})
}

// grid is the cells of a query while they are being computed.
type grid struct {
	e      *Eval
	cells  []olap.Cell
	values bool
	done   []bool // once any go cell by cell

	cell    olap.Cell
	compute func() // computes the current cell into cell
}

type gridBlock struct {
	strands []*strand
	byCell  bool
}

func (g *grid) fill(b *gridBlock) {
	e := g.e
	defer e.Restore(e.Mark())
	var reader *sparse.Reader
	if !b.byCell {
		block := e.enterBlock(b.strands, e.placeAll, true)
		c := block.covering()
		switch {
		case c == nil:
			b.byCell = true
		case c.IsPending():
			return
		default:
			block.Meter = outMeter{meter{e}}
			reader = block.Reader(c)
			if style := e.styles.commonStyle(); style != nil {
				g.copy(b.strands, block.numbered(b.strands, reader), reader, style, 0, 0)
				return
			}
		}
	}
	if g.done == nil {
		g.done = make([]bool, len(g.cells))
	}
	g.compute = func() {
		g.cell = olap.Cell{}
		if reader != nil {
			g.cell.Value = reader.Value(numberOf(reader, e.cur)).Export()
		} else if g.values {
			g.cell.Value = e.Cell().Export()
		}
		g.cell.Style = e.Style()
	}
	g.walk(b.strands, 0)
}

func (e *Eval) placeAll(members ...space.Member) {
	for _, m := range members {
		e.Place(m)
	}
}

// copy gives some cells their values from a column. Parts has what each tuple of each strand adds to a cell's number there.
func (g *grid) copy(strands []*strand, parts [][]uint64, reader *sparse.Reader, style *olap.Style, at int, number uint64) {
	if len(strands) == 0 {
		g.cells[at] = olap.Cell{Value: reader.Value(number).Export(), Style: style}
		g.holdText(&g.cells[at])
		return
	}
	s := strands[0]
	g.e.Step(len(parts[0]))
	for i, part := range parts[0] {
		if len(strands) > 1 {
			g.copy(strands[1:], parts[1:], reader, style, at+s.position(i)*s.stride, number+part)
			continue
		}
		cell := &g.cells[at+s.position(i)*s.stride]
		cell.Value = reader.Value(number + part).Export()
		cell.Style = style
		g.holdText(cell)
	}
}

// walk computes, one by one, those of some cells that are still missing.
func (g *grid) walk(strands []*strand, at int) {
	e := g.e
	if len(strands) == 0 {
		misses := e.misses
		if err := e.Try(g.compute); err != nil {
			g.cell = olap.Cell{Err: err}
		}
		if e.misses == misses {
			g.cells[at] = g.cell
			g.done[at] = true
			g.holdText(&g.cell)
		}
		return
	}
	s := strands[0]
	mark := e.Mark()
	var buffer [8]space.Member
	for i := range s.len() {
		e.Check()
		if next := at + s.position(i)*s.stride; len(strands) > 1 || !g.done[next] {
			e.placeAll(s.set.AppendTuple(buffer[:0], s.position(i))...)
			g.walk(strands[1:], next)
			e.Restore(mark)
		}
	}
}

// holdText accounts for the text of a cell, if it has one.
func (g *grid) holdText(cell *olap.Cell) {
	if cell.Err != nil {
		g.e.Hold(len(cell.Err.Message))
	} else if cell.Value.Type() == olap.Text {
		g.e.Hold(len(cell.Value.String()))
	}
}
