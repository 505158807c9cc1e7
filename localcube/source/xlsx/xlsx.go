// Package xlsx lets a source be an Excel workbook. Import it for its effect.
//
// A sheet is read as a stream. Formulas give the results that were saved with them.
package xlsx

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

func (workbooks) Sheets(ctx context.Context, path string, limit int64) (sheets input.Sheets, err error) {
	b, err := openBook(ctx, path, limit)
	if err != nil {
		return sheets, err
	}
	defer b.close()
	for _, entry := range b.sheets {
		if entry.State != "" && entry.State != "visible" {
			continue
		}
		switch filled, wide := glance(ctx, b, entry); {
		case wide > 1:
			sheets.Tables = append(sheets.Tables, entry.Name)
		case filled > 0:
			sheets.Notes = append(sheets.Notes, entry.Name)
		}
	}
	return sheets, ctx.Err()
}

var errSeenEnough = errors.New("no more rows are wanted")

// glance counts the first rows that have a cell, and those that have several. A chart has none.
func glance(ctx context.Context, b *book, entry sheetEntry) (filled, wide int) {
	s := &sheet{book: b, entry: entry}
	err := s.read(ctx, func(_ int, row []olap.Value) error {
		cells := len(slices.DeleteFunc(row, olap.Value.IsEmpty))
		filled += min(cells, 1)
		if cells > 1 {
			wide++
		}
		if wide == 2 || filled == 200 {
			return errSeenEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errSeenEnough) && entry.part != nil { // it may be the table, and reading it reports the fault
		return 2, 2
	}
	return filled, wide
}

func (workbooks) Rows(ctx context.Context, path, name string, limit int64, visit input.SheetRow) ([]input.Merge, error) {
	b, err := openBook(ctx, path, limit)
	if err != nil {
		return nil, err
	}
	defer b.close()
	var names []string
	for _, entry := range b.sheets {
		names = append(names, entry.Name)
	}
	at := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
	if at < 0 {
		return nil, fmt.Errorf("there is no sheet %q; the sheets are %q", name, names)
	}
	s := &sheet{book: b, entry: b.sheets[at]}
	room := limit
	err = s.read(ctx, func(number int, row []olap.Value) error {
		if room -= int64(len(row)) * leastCellBytes; room < 0 {
			return tooLarge(limit)
		}
		if s.formulas.unsaved != nil {
			return s.formulas.unsaved
		}
		return visit(number, row)
	})
	if err == nil {
		err = b.texts.verify()
	}
	if err == nil {
		err = s.formulas.checkBlanks(ctx, b, s.entry.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("sheet %s, %w", name, err)
	}
	return s.merges, nil
}
