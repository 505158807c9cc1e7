package input

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// loader fills a table of SQLite's with batches.
type loader struct {
	db      *sql.DB
	table   string
	columns []source.Column
}

func newLoader(ctx context.Context, db *sql.DB, table string, columns []source.Column) (*loader, error) {
	definitions := []string{"`pivot row`"}
	if len(columns) > 0 {
		definitions = nil
	}
	for _, c := range columns {
		affinity := map[olap.Type]string{
			olap.Text:    "TEXT",
			olap.Date:    "TEXT",
			olap.Decimal: "REAL",
			olap.Float:   "REAL",
			olap.Integer: "INTEGER",
			olap.Boolean: "INTEGER",
		}
		definitions = append(definitions, staging.Quote(c.Name)+" "+affinity[c.Type])
	}
	_, err := db.ExecContext(ctx, fmt.Sprintf("DROP TABLE IF EXISTS %s; CREATE TABLE %[1]s (%s)", table, strings.Join(definitions, ", ")))
	return &loader{db, table, columns}, err
}

// load adds some rows of a batch.
func (l *loader) load(ctx context.Context, b *Batch, rows []uint32) error {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	step := max(1, 256/max(1, len(l.columns)))
	whole := len(rows) - len(rows)%step
	if err = l.insert(ctx, tx, b, rows[:whole], step); err == nil {
		err = l.insert(ctx, tx, b, rows[whole:], len(rows)-whole)
	}
	if err != nil {
		return errors.Join(err, ignoreDone(tx.Rollback()))
	}
	return tx.Commit()
}

func ignoreDone(err error) error {
	if errors.Is(err, sql.ErrTxDone) {
		return nil
	}
	return err
}

// insert adds some rows, step at a time.
func (l *loader) insert(ctx context.Context, tx *sql.Tx, b *Batch, rows []uint32, step int) error {
	if len(rows) == 0 {
		return nil
	}
	row := "(NULL)"
	if len(l.columns) > 0 {
		row = "(?" + strings.Repeat(",?", len(l.columns)-1) + ")"
	}
	statement, err := tx.PrepareContext(ctx, "INSERT INTO "+l.table+" VALUES "+row+strings.Repeat(","+row, step-1))
	if err != nil {
		return err
	}
	defer statement.Close()
	var values []any
	for ; len(rows) > 0 && ctx.Err() == nil; rows = rows[step:] {
		values = values[:0]
		for _, at := range rows[:step] {
			row := int(at)
			for i := range b.Vectors {
				v := &b.Vectors[i]
				if v.Type == olap.Decimal && isTooLong(v.Ints[row]) {
					return fmt.Errorf("%s: column %s: %w: SQL over files keeps 15 digits, and %s has more",
						b.Place(row), l.columns[i].Name, olap.ErrOverflow, v.Value(row))
				}
				values = append(values, sqliteValue(v, row))
			}
		}
		// The driver starts a goroutine for each call that can be cancelled.
		if _, err := statement.ExecContext(context.WithoutCancel(ctx), values...); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// isTooLong reports whether a decimal has more digits than SQLite keeps.
func isTooLong(unscaled int64) bool { return max(unscaled, -unscaled) >= rounding.FloatLimit }

func sqliteValue(v *Vector, row int) any {
	switch {
	case v.IsNull(row):
		return nil
	case v.Type == olap.Integer || v.Type == olap.Boolean:
		return v.Ints[row]
	case v.Type == olap.Decimal || v.Type == olap.Float:
		return v.Value(row).Float()
	}
	return v.Value(row).String()
}
