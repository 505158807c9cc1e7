package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/olap"
)

// sheet is one pass over a sheet's XML, which is like this:
//
//	<worksheet>
//	  <cols><col min="2" max="2" style="1"/></cols>
//	  <sheetData>
//	    <row r="4">
//	      <c r="A4" t="s"><v>7</v></c>                 the shared text 7
//	      <c r="C4" s="1"><f>B1+1</f><v>45306</v></c>  a formula's result, which style 1 may show as a date
//	    </row>
//	  </sheetData>
//	  <mergeCells><mergeCell ref="A4:A6"/></mergeCells>
//	</worksheet>
type sheet struct {
	book  *book
	entry sheetEntry

	markup       *markup
	columnStyles []int // from column A on; they hold where neither the cell nor its row has one
	merges       []input.Merge
	formulas     formulas

	row []olap.Value
	// These are of the current cell.
	text, formula []byte
}

// read shows visit each row that has a value or a formula.
func (s *sheet) read(ctx context.Context, visit input.SheetRow) (err error) {
	if s.entry.part == nil {
		return errors.New("which the workbook lists, is missing from it")
	}
	if s.markup, err = openMarkup(ctx, s.entry.part); err != nil {
		return err
	}
	m := s.markup
	defer m.close()
	for m.child(0); m.child(1); {
		switch string(m.name) {
		case "cols":
			s.readColumnStyles()
		case "sheetData":
			if err := s.readRows(ctx, visit); err != nil {
				return err
			}
		case "mergeCells":
			s.readMerges()
		}
	}
	return m.finish()
}

// integer returns an attribute of the current element, or 0 if there is none.
func (s *sheet) integer(attribute string) int {
	text := s.markup.attribute(attribute)
	if len(text) == 0 {
		return 0
	}
	n, err := strconv.Atoi(string(bytes.TrimSpace(text)))
	if err != nil {
		s.markup.fail(err)
	}
	return n
}

func (s *sheet) readColumnStyles() {
	s.columnStyles = make([]int, excelize.MaxColumns)
	for s.markup.child(2) {
		style := s.integer("style")
		last := min(s.integer("max"), excelize.MaxColumns)
		for i := max(s.integer("min"), 1) - 1; i < last; i++ {
			s.columnStyles[i] = cmp.Or(s.columnStyles[i], style)
		}
	}
}

func (s *sheet) readMerges() {
	for m := s.markup; m.child(2); {
		first, last, isRange := strings.Cut(string(m.attribute("ref")), ":")
		if !isRange {
			continue
		}
		left, top, firstErr := excelize.CellNameToCoordinates(first)
		right, bottom, lastErr := excelize.CellNameToCoordinates(last)
		if err := cmp.Or(firstErr, lastErr); err != nil {
			m.fail(err)
		} else if top != bottom {
			s.merges = append(s.merges, input.Merge{Place: min(left, right) - 1, Top: min(top, bottom), Bottom: max(top, bottom)})
		}
	}
}

func (s *sheet) readRows(ctx context.Context, visit input.SheetRow) error {
	m := s.markup
	for number := 0; m.child(2); {
		if !m.is("row") {
			continue
		}
		previous := number
		number = cmp.Or(s.integer("r"), previous+1)
		if number <= previous || number > excelize.TotalRows {
			m.fail(fmt.Errorf("row %d follows row %d", number, previous))
		}
		if err := s.readCells(ctx, number); err != nil {
			return err
		}
		if len(s.row) > 0 && m.err == nil {
			if err := visit(number, s.row); err != nil {
				return err
			}
		}
	}
	return nil
}

// readCells sets row, which ends with the last cell that has a value or a formula.
func (s *sheet) readCells(ctx context.Context, number int) error {
	m := s.markup
	rowStyle := s.integer("s")
	s.row = s.row[:0]
	for column := 0; m.child(3); {
		if !m.is("c") {
			continue
		}
		column = cmp.Or(columnOf(m.attribute("r")), column+1)
		if column > excelize.MaxColumns {
			m.fail(fmt.Errorf("row %d has too many columns", number))
			break
		}
		style := cmp.Or(s.integer("s"), rowStyle)
		if style == 0 && s.columnStyles != nil {
			style = s.columnStyles[column-1]
		}
		value, isUsed, err := s.readCell(ctx, address{column, number}, style)
		if err != nil {
			return fmt.Errorf("cell %s: %w", address{column, number}, err)
		}
		if isUsed {
			s.row = append(s.row, make([]olap.Value, max(0, column-len(s.row)))...)
			s.row[column-1] = value
		}
	}
	return nil
}

// address is where a cell is. Both count from 1.
type address struct{ column, row int }

func (a address) String() string {
	name, _ := excelize.CoordinatesToCellName(a.column, a.row) // both have been checked
	return name
}

// columnOf returns 28 for AB7, and 0 for "".
func columnOf(cell []byte) (column int) {
	for _, c := range bytes.TrimPrefix(cell, []byte("$")) {
		letter := c | 0x20 - 'a'
		if letter >= 26 || column > excelize.MaxColumns {
			break
		}
		column = 26*column + int(letter) + 1
	}
	return column
}

// readCell also reports whether the cell has more than a style.
func (s *sheet) readCell(ctx context.Context, at address, style int) (value olap.Value, isUsed bool, err error) {
	m := s.markup
	kind := string(m.attribute("t"))
	var hasResult, hasFormula, isShared bool
	s.text = s.text[:0]
	for m.child(4) {
		switch {
		case m.is("v") && len(s.text) == 0:
			hasResult = true
			s.text = m.appendText(s.text)
		case m.is("is") && kind == "inlineStr":
			s.text = readRuns(m, s.text)
		case m.is("f"):
			hasFormula = true
			isShared = string(m.attribute("t")) == "shared"
			s.formula = m.appendText(s.formula[:0])
		}
	}
	if value, err = s.value(ctx, kind, style); err != nil {
		return value, false, err
	}
	switch {
	case !hasFormula || len(s.formula) == 0 && !isShared:
	case !value.IsEmpty():
		s.formulas.anyResult = true
	default:
		s.formulas.noteBlank(blankFormula{at: at, isText: kind == "str", hasResult: hasResult}, s.formula)
	}
	return value, hasFormula || !value.IsEmpty(), nil
}

// value gives the current cell's text its type.
func (s *sheet) value(ctx context.Context, kind string, style int) (olap.Value, error) {
	text := s.text
	if kind == "s" && len(text) > 0 {
		index, err := strconv.Atoi(string(bytes.TrimSpace(text)))
		if err != nil {
			return olap.Value{}, fmt.Errorf("the workbook is damaged: %w", err)
		}
		if text, err = s.book.texts.at(ctx, index); err != nil {
			return olap.Value{}, err
		}
	}
	if len(text) == 0 {
		return olap.Value{}, nil
	}
	switch kind {
	case "s", "str", "inlineStr", "d", "e":
	case "b":
		if number, err := strconv.ParseFloat(string(text), 64); err == nil {
			return olap.BoolValue(number != 0), nil
		}
	default:
		return s.book.number(text, style)
	}
	return olap.TextValue(string(text)), nil
}
