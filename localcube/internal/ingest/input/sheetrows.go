package input

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/spool"
	"github.com/pivotkit/pivotkit/olap"
)

// sheetRows is the rows of a sheet, set aside for any number of passes. Parsing them is
// slow, and only the end of a sheet tells which of its cells are merged.
type sheetRows struct {
	spool  *spool.Spool // each row starts with its number and its length
	merges []Merge      // by their top rows
}

const rowPrefix = 2

func loadSheetRows(ctx context.Context, path, sheet string, limit int64) (*sheetRows, error) {
	r := &sheetRows{spool: spool.New()}
	var prefixed []olap.Value
	err := guard(func() (err error) {
		r.merges, err = workbooks.Rows(ctx, path, sheet, limit, func(number int, row []olap.Value) error {
			prefixed = append(prefixed[:0], olap.IntValue(int64(number)), olap.IntValue(int64(len(row))))
			prefixed = append(prefixed, row...)
			return r.spool.Add(prefixed)
		})
		return err
	})
	r.spool.End(err)
	if err != nil {
		return nil, errors.Join(err, r.spool.Close())
	}
	slices.SortStableFunc(r.merges, func(a, b Merge) int { return cmp.Compare(a.Top, b.Top) })
	return r, nil
}

// mergedLabel is the value of a merged cell.
type mergedLabel struct {
	Merge
	value olap.Value
}

// each shows visit the rows that have cells, after one number and up to another, until that returns false.
// A label that is merged over several rows is given to each of them. A number stays in the first, so that it adds up once.
func (r *sheetRows) each(ctx context.Context, after, last int, visit func(number int, row []olap.Value) bool) error {
	reader := r.spool.Reader()
	merges := r.merges
	var labels []mergedLabel
	var stored []olap.Value
	for {
		more, err := reader.Next(ctx)
		if err = cmp.Or(err, ctx.Err()); err != nil || !more {
			return err
		}
		stored = reader.Row(stored)
		number := int(stored[0].Float())
		row := stored[rowPrefix:][:int(stored[1].Float())]
		labels = slices.DeleteFunc(labels, func(l mergedLabel) bool { return l.Bottom < number })
		for _, l := range labels {
			row = append(row, make([]olap.Value, max(0, l.Place+1-len(row)))...)
			row[l.Place] = l.value
		}
		for ; len(merges) > 0 && merges[0].Top <= number; merges = merges[1:] {
			if m := merges[0]; m.Top == number && m.Place < len(row) && !row[m.Place].IsNumber() {
				labels = append(labels, mergedLabel{m, row[m.Place]})
			}
		}
		if number > last || number > after && !visit(number, row) {
			return nil
		}
	}
}
