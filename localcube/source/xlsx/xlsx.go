// Package xlsx lets a source be an Excel workbook. Import it for its effect.
//
// A sheet is read whole into memory. Formulas give the results that were saved
// with them.
package xlsx

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/olap"
)

func init() { input.RegisterWorkbooks(workbooks{}) }

type workbooks struct{}

// leastCellBytes is about the least that a cell takes in a sheet's XML. It
// bounds the blank cells that a few far-flung ones stand for.
const leastCellBytes = 16

func tooLarge(limit int64) error {
	return fmt.Errorf("%w: it unpacks to more than %d bytes (the setting is `maxUnpackedBytes`)", olap.ErrLimit, limit)
}

func open(path string, limit int64) (*excelize.File, error) {
	archive, err := zip.OpenReader(path)
	if errors.Is(err, zip.ErrFormat) {
		return nil, errors.New("it is not an .xlsx workbook, or has a password, or is cut short: open it and save it as .xlsx")
	} else if err != nil {
		return nil, err
	}
	defer archive.Close()
	room := uint64(limit)
	for _, part := range archive.File {
		if part.UncompressedSize64 > room {
			return nil, tooLarge(limit)
		}
		room -= part.UncompressedSize64
	}
	return excelize.OpenFile(path, excelize.Options{RawCellValue: true, UnzipSizeLimit: limit, UnzipXMLSizeLimit: limit})
}

func (workbooks) Sheets(ctx context.Context, path string, limit int64) (sheets input.Sheets, err error) {
	book, err := open(path, limit)
	if err != nil {
		return sheets, err
	}
	defer book.Close()
	for _, name := range book.GetSheetList() {
		if err := ctx.Err(); err != nil {
			return sheets, err
		}
		visible, _ := book.GetSheetVisible(name)
		switch filled, wide := glance(book, name); {
		case visible && wide > 1:
			sheets.Tables = append(sheets.Tables, name)
		case visible && filled > 0:
			sheets.Notes = append(sheets.Notes, name)
		}
	}
	return sheets, nil
}

// glance counts the first rows that have a cell, and those that have several.
// A chart has none.
func glance(book *excelize.File, name string) (filled, wide int) {
	rows, err := book.Rows(name)
	if err != nil {
		return 0, 0
	}
	defer rows.Close()
	for wide < 2 && filled < 200 && rows.Next() {
		row, _ := rows.Columns() // reading the sheet reports any fault
		cells := len(slices.DeleteFunc(row, func(text string) bool { return text == "" }))
		filled += min(cells, 1)
		if cells > 1 {
			wide++
		}
	}
	return filled, wide
}

func (workbooks) Cells(ctx context.Context, path, name string, limit int64) ([][]olap.Value, error) {
	book, err := open(path, limit)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	if index, err := book.GetSheetIndex(name); err != nil || index < 0 {
		return nil, fmt.Errorf("there is no sheet %q; the sheets are %q", name, book.GetSheetList())
	}
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return nil, err
	}
	s := &sheet{book: book, name: name, looks: map[int]look{}, tried: map[string]bool{}}
	s.from1904 = properties.Date1904 != nil && *properties.Date1904
	return s.cells(ctx, limit)
}
