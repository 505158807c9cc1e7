package process

import (
	"cmp"
	"context"
	"sort"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// sheet is some columns of a dimension's table or of a bridge, read whole.
type sheet struct {
	columns     []resolve.Column
	rows        spill.Rows
	fingerprint string
	stretches   []stretch
}

// stretch is the rows, from one on, that lie on one line after another.
type stretch struct {
	from   uint32
	line   int64
	prefix string
}

func (s *sheet) place(row uint32) string {
	in := s.stretches[sort.Search(len(s.stretches), func(i int) bool { return s.stretches[i].from > row })-1]
	return in.prefix + strconv.FormatInt(in.line+int64(row-in.from), 10)
}

// readSheet reads some columns of a table, as a job of its own. Rows with a bad value go to bad.
func (o *dimensionTable) readSheet(
	ctx context.Context, t mapping.Table, columns []resolve.Column, rules definition.BadRows, bad func(*badRow) error,
) (*sheet, error) {
	s, b := &sheet{columns: columns}, o.batch
	return s, b.budget.run(ctx, need{job: o.held.what, cores: 1, least: 2 * workerMemory, most: b.memory}, func(memory int64) error {
		rows, err := t.Source.Read(ctx, t.Query(mapped(columns, func(c resolve.Column) input.Field { return t.Field(c, input.Any) })...))
		if err != nil {
			return err
		}
		views := rowset.New(mapping.KindsOf(rows.Columns))
		w := b.pool.NewWriter(views.Kinds(), memory-workerMemory)
		count := uint32(0)
		err = rows.Each(ctx, 1, func(_ int, batch *input.Batch) error {
			if batch.Rows == 0 {
				return nil
			}
			sound, err := soundRows(batch, func(row int, fault error) error {
				return bad(&badRow{rules.BadValue, "badValue", batch.Place(row), fault, rows.Header, batch.Record(row)})
			})
			if err != nil {
				return err
			}
			for i, view := range views {
				viewOf(view, &batch.Vectors[i], batch.Rows)
			}
			s.locate(batch, sound, count)
			count += uint32(len(sound))
			if len(sound) < batch.Rows {
				return w.Append(ctx, views.Take(sound))
			}
			return w.Append(ctx, views)
		})
		if err == nil {
			s.fingerprint = string(rows.Fingerprint())
			s.rows, err = w.Close(ctx)
		}
		return err
	})
}

// soundRows lists a batch's rows but for those with a bad value, each of which it reports once.
func soundRows(batch *input.Batch, report func(row int, fault error) error) ([]uint32, error) {
	sound, faults := make([]uint32, 0, batch.Rows), batch.Bad
	for row := range batch.Rows {
		if len(faults) == 0 || faults[0].Row != row {
			sound = append(sound, uint32(row))
		} else if err := report(row, faults[0].Cause); err != nil {
			return nil, err
		}
		for len(faults) > 0 && faults[0].Row == row {
			faults = faults[1:]
		}
	}
	return sound, nil
}

// locate notes where some rows of a batch lie, which are the sheet's from one on.
func (s *sheet) locate(batch *input.Batch, rows []uint32, from uint32) {
	prefix := strings.TrimRight(batch.Place(0), "0123456789")
	for i, row := range rows {
		if line := batch.Line(int(row)); i == 0 || line != batch.Line(int(rows[i-1]))+1 {
			s.stretches = append(s.stretches, stretch{from + uint32(i), line, prefix})
		}
	}
}

// report gives bad some of the sheet's rows, with the fault of each by its index among them.
func (s *sheet) report(ctx context.Context, rows []uint32, bad func(*badRow) error, fault func(i int) *badRow) error {
	const atOnce = 1 << 16
	for from := 0; from < len(rows); from += atOnce {
		part := rows[from:min(from+atOnce, len(rows))]
		records, err := s.rows.Take(ctx, part)
		for i := 0; err == nil && i < len(part); i++ {
			row := fault(from + i)
			row.place = s.place(part[i])
			row.header = namesOf(s.columns)
			row.record = spellRow(records, i)
			err = cmp.Or(bad(row), ctx.Err())
		}
		if err != nil {
			return err
		}
	}
	return nil
}
