package xlsx

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/pivotkit/pivotkit/olap"
)

// sheet gives the cells of a sheet their types.
type sheet struct {
	book     *excelize.File
	name     string
	from1904 bool
	looks    map[int]look    // by style
	tried    map[string]bool // by column: see resultIsBlank
}

// look is what a number format says of a number's meaning.
type look struct {
	date, clock bool
	digits      int // of a code that is padded with zeros
}

func (s *sheet) cells(ctx context.Context, limit int64) ([][]olap.Value, error) {
	raw, err := s.rawRows(ctx, limit)
	if err != nil {
		return nil, err
	}
	// This parses the whole sheet, and so finds damage that reading rows passes over.
	merged, err := s.book.GetMergeCells(s.name, true)
	if err != nil {
		return nil, err
	}
	if len(merged) > 0 { // or each look at a cell would search them
		if err := s.book.UnmergeCell(s.name, "A1", "XFD1048576"); err != nil {
			return nil, err
		}
	}
	cells := make([][]olap.Value, len(raw))
	for row, texts := range raw {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		cells[row] = make([]olap.Value, len(texts))
		for column, text := range texts {
			cell, _ := excelize.CoordinatesToCellName(column+1, row+1) // they came from a name
			if cells[row][column], err = s.value(cell, text); err != nil {
				return nil, fmt.Errorf("sheet %s, cell %s: %w", s.name, cell, err)
			}
		}
	}
	for _, m := range merged {
		fillDown(cells, m)
	}
	return cells, nil
}

func (s *sheet) rawRows(ctx context.Context, limit int64) ([][]string, error) {
	rows, err := s.book.Rows(s.name)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var raw [][]string
	for room := limit; rows.Next() && ctx.Err() == nil; {
		row, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		if room -= int64(len(row)) * leastCellBytes; room < 0 {
			return nil, tooLarge(limit)
		}
		raw = append(raw, row)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return raw, rows.Error()
}

// fillDown gives a label that is merged over several rows to each of them. A
// number stays in the first, so that it adds up once.
func fillDown(cells [][]olap.Value, m excelize.MergeCell) {
	column, top, err := excelize.CellNameToCoordinates(m.GetStartAxis())
	_, bottom, _ := excelize.CellNameToCoordinates(m.GetEndAxis())
	if err != nil || top > len(cells) || column > len(cells[top-1]) || cells[top-1][column-1].IsNumber() {
		return
	}
	for row := top; row < min(bottom, len(cells)); row++ {
		if len(cells[row]) == 0 {
			continue
		}
		cells[row] = append(cells[row], make([]olap.Value, max(0, column-len(cells[row])))...)
		cells[row][column-1] = cells[top-1][column-1]
	}
}

func (s *sheet) value(cell, text string) (olap.Value, error) {
	number, notNumber := strconv.ParseFloat(text, 64)
	if notNumber != nil && text != "" {
		return olap.TextValue(text), nil
	}
	switch kind, err := s.book.GetCellType(s.name, cell); {
	case err != nil:
		return olap.Value{}, err
	case text == "":
		if formula, _ := s.book.GetCellFormula(s.name, cell); formula != "" && !s.resultIsBlank(cell, kind) {
			return olap.Value{}, fmt.Errorf(
				"the formula =%s was saved without its result: open the workbook in a spreadsheet program and save it", formula)
		}
		return olap.Value{}, nil
	case kind == excelize.CellTypeBool:
		return olap.BoolValue(number != 0), nil
	case kind != excelize.CellTypeUnset && kind != excelize.CellTypeNumber:
		return olap.TextValue(text), nil
	}
	look, err := s.lookOf(cell)
	whole, notWhole := strconv.ParseInt(text, 10, 64)
	switch {
	case look.date && number >= 0 && number <= lastSerial:
		return olap.DateValue(s.date(number)), nil
	case look.clock && number >= 0 && number < 1:
		return olap.TextValue(s.date(number).Format(time.TimeOnly)), nil
	case notWhole != nil:
		return olap.FloatValue(number), err
	case len(text) < look.digits && whole >= 0:
		return olap.TextValue(fmt.Sprintf("%0*d", look.digits, whole)), nil
	}
	return olap.IntValue(whole), err
}

// resultIsBlank tells a formula whose result is "" from one that was never worked
// out, which some programs write alike. Working one out is slow, so the first
// of a column speaks for the rest.
func (s *sheet) resultIsBlank(cell string, kind excelize.CellType) bool {
	column := strings.TrimRight(cell, "0123456789")
	if kind != excelize.CellTypeFormula || s.tried[column] {
		return kind == excelize.CellTypeFormula
	}
	s.tried[column] = true
	result, err := s.book.CalcCellValue(s.name, cell)
	return result == "" || err != nil
}

// lastSerial is the end of the year 9999.
const lastSerial = 2958466

// date keeps milliseconds, which is all that a workbook does.
func (s *sheet) date(serial float64) time.Time {
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if s.from1904 {
		epoch = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	} else if serial < 60 { // Excel counts a 29 February 1900
		serial++
	}
	return time.UnixMilli(epoch.UnixMilli() + int64(math.Round(serial*24*60*60*1000))).UTC()
}

func (s *sheet) lookOf(cell string) (look, error) {
	id, err := s.book.GetCellStyle(s.name, cell)
	l, known := s.looks[id]
	if known || err != nil || id == 0 {
		return l, err
	}
	style, err := s.book.GetStyle(id)
	if err != nil {
		return l, err
	}
	n := style.NumFmt
	if style.CustomNumFmt != nil {
		l = lookOfCode(*style.CustomNumFmt)
	} else { // the formats that ECMA-376 numbers, with those of East Asia and Thailand
		l.clock = n >= 18 && n <= 21 || n == 32 || n == 33 || n == 45 || n == 47
		l.date = !l.clock && (n >= 14 && n <= 22 || n >= 27 && n <= 36 || n >= 50 && n <= 58 || n >= 71 && n <= 81)
	}
	s.looks[id] = l
	return l, nil
}

// literals matches the parts of a format's code that show no part of the number.
var literals = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)

func lookOfCode(code string) look {
	code, _, _ = strings.Cut(literals.ReplaceAllString(strings.ToLower(code), ""), ";")
	switch {
	case strings.ContainsAny(code, "yd") || strings.Contains(code, "mmm"):
		return look{date: true}
	case strings.ContainsAny(code, "hs"):
		return look{clock: true}
	case strings.Trim(code, "0") == "":
		return look{digits: len(code)}
	}
	return look{}
}
