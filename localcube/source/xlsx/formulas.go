package xlsx

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/xuri/excelize/v2"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
)

// formulas tells a formula whose result is "" from one that was never worked out, which some programs write alike.
// Working one out is slow, so the first of a column speaks for the rest.
type formulas struct {
	anyResult bool  // some formula has one that is not blank
	unsaved   error // of the first that is known to have none
	doubtful  []blankFormula
	columns   map[int]bool // of those
}

// blankFormula is a formula whose cell has no value.
type blankFormula struct {
	at        address
	text      string // "" if it repeats that of another cell
	isText    bool   // the cell says that the result is text
	hasResult bool   // and it has a place for that, which is empty
}

func (f *blankFormula) refuse() error {
	what := "the formula"
	if f.text != "" {
		what += " =" + f.text
	}
	return fmt.Errorf("cell %s: %s was saved without its result: open the workbook in a spreadsheet program and save it", f.at, what)
}

func (f *formulas) noteBlank(blank blankFormula, text []byte) {
	if f.unsaved != nil || blank.isText && f.columns[blank.at.column] {
		return
	}
	blank.text = string(text)
	if !blank.isText {
		f.unsaved = blank.refuse()
		return
	}
	if f.columns == nil {
		f.columns = map[int]bool{}
	}
	f.columns[blank.at.column] = true
	f.doubtful = append(f.doubtful, blank)
}

// smallBook is the unpacked size up to which holding a workbook whole costs little.
const smallBook = 1 << 20

var errCalculation = errors.New("working out a formula failed")

// checkBlanks works the doubtful formulas out, for which the library holds the workbook whole. A large one is
// spared that, and its empty results are believed, if the program that saved it is seen to work formulas out.
func (f *formulas) checkBlanks(ctx context.Context, b *book, sheet string) error {
	if b.unpacked > smallBook && (f.anyResult || b.hasChain) {
		f.doubtful = slices.DeleteFunc(f.doubtful, func(blank blankFormula) bool { return blank.hasResult })
	}
	if len(f.doubtful) == 0 {
		return nil
	}
	done := make(chan error, 1)
	go func() { // the library's calls cannot be stopped, so this may outlast the context
		done <- errs.Guard(errCalculation, func() error { return calculate(ctx, b.path, b.unpacked, sheet, f.doubtful) })
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// calculate fails for the first formula whose result is not blank.
func calculate(ctx context.Context, path string, size int64, sheet string, blanks []blankFormula) error {
	whole, err := excelize.OpenFile(path, excelize.Options{RawCellValue: true, UnzipSizeLimit: size, UnzipXMLSizeLimit: size})
	if err != nil {
		return err
	}
	defer whole.Close()
	for _, blank := range blanks {
		if err := ctx.Err(); err != nil {
			return err
		}
		if result, err := whole.CalcCellValue(sheet, blank.at.String()); result != "" && err == nil {
			return blank.refuse()
		}
	}
	return nil
}
