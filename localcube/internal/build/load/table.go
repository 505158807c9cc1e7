package load

import (
	"cmp"
	"context"
	"sort"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// table is some columns of a dimension's table or of a bridge, read whole.
type table struct {
	columns     []resolve.Column
	rows        spill.Rows
	fingerprint string
	lines       []lineRun
	reject      func(*report.BadRow) error
}

// lineRun is the rows, from one on, that lie on one line after another.
type lineRun struct {
	from   uint32
	line   int64
	prefix string // "shop.csv, line "
}

// badRows says what becomes of the bad rows of an object, such as "dimension Shop".
type badRows struct {
	object string
	rules  definition.BadRows
}

// readTable reads some columns of a table for a dimension, as a job of its own.
func (l *Loader) readTable(
	ctx context.Context, d *staging.Dimension, from mapping.Table, columns []resolve.Column, bad badRows,
) (*table, error) {
	t := &table{columns: columns}
	t.reject = func(row *report.BadRow) error { return l.Rejects.Add(bad.object, bad.rules, row) }
	fields := make([]input.Field, len(columns))
	for i, c := range columns {
		fields[i] = from.Field(c, input.Any)
	}
	need := job.Need{Job: d.Title(), Cores: 1, Min: 2 * job.WorkerMemory, Max: l.Budget.Memory()}
	err := l.Budget.Run(ctx, need, func(memory int64) error {
		rows, err := from.Source.Read(ctx, from.Query(fields...))
		if err != nil {
			return err
		}
		w := l.Version.Pool.NewWriter(mapping.KindsOf(rows.Columns), memory-job.WorkerMemory)
		return t.fill(ctx, rows, w, bad.rules.BadValue)
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// fill takes all rows but those with a bad value.
func (t *table) fill(ctx context.Context, rows *input.Rows, w *spill.Writer, badValue definition.Action) error {
	views := rowset.New(mapping.KindsOf(rows.Columns))
	count := uint32(0)
	err := rows.Each(ctx, 1, func(_ int, batch *input.Batch) error {
		if batch.Rows == 0 {
			return nil
		}
		if err := t.rejectBadValues(batch, rows.Header, badValue); err != nil {
			return err
		}
		for i, view := range views {
			viewOf(view, &batch.Vectors[i], batch.Rows)
		}
		good := sources.GoodRows(batch)
		t.noteLines(batch, good, count)
		count += uint32(len(good))
		if len(good) < batch.Rows {
			return w.Append(ctx, views.Take(good))
		}
		return w.Append(ctx, views)
	})
	if err != nil {
		return err
	}
	t.fingerprint = string(rows.Fingerprint())
	t.rows, err = w.Close(ctx)
	return err
}

// rejectBadValues reports each row that has any once.
func (t *table) rejectBadValues(batch *input.Batch, header []string, action definition.Action) error {
	for i, bad := range batch.Bad {
		if i > 0 && batch.Bad[i-1].Row == bad.Row {
			continue
		}
		row := &report.BadRow{
			Action: action, Setting: "badValue", Place: batch.Place(bad.Row), Cause: bad.Cause,
			Header: header, Record: batch.Record(bad.Row),
		}
		if err := t.reject(row); err != nil {
			return err
		}
	}
	return nil
}

// noteLines records where some rows of a batch lie, which are the table's from one on.
func (t *table) noteLines(batch *input.Batch, rows []uint32, from uint32) {
	prefix := strings.TrimRight(batch.Place(0), "0123456789")
	for i, row := range rows {
		if line := batch.Line(int(row)); i == 0 || line != batch.Line(int(rows[i-1]))+1 {
			t.lines = append(t.lines, lineRun{from + uint32(i), line, prefix})
		}
	}
}

// place says where a row was read.
func (t *table) place(row uint32) string {
	run := t.lines[sort.Search(len(t.lines), func(i int) bool { return t.lines[i].from > row })-1]
	return run.prefix + strconv.FormatInt(run.line+int64(row-run.from), 10)
}

// rejectRows reports some of the table's rows. Describe says what is wrong with each, by its index among them.
func (t *table) rejectRows(ctx context.Context, rows []uint32, describe func(i int) *report.BadRow) error {
	const atOnce = 1 << 16
	var header []string
	for _, c := range t.columns {
		header = append(header, c.Name)
	}
	for from := 0; from < len(rows); from += atOnce {
		chunk := rows[from:min(from+atOnce, len(rows))]
		records, err := t.rows.Take(ctx, chunk)
		if err != nil {
			return err
		}
		for i, row := range chunk {
			bad := describe(from + i)
			bad.Place = t.place(row)
			bad.Header = header
			for _, c := range records {
				bad.Record = append(bad.Record, c.Value(i).String())
			}
			if err := cmp.Or(t.reject(bad), ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

// pick returns some of the table's columns, in memory.
func (t *table) pick(ctx context.Context, columns []resolve.Column) (rowset.Rows, error) {
	return staging.Pick(t.rows, t.columns, columns).Load(ctx)
}
