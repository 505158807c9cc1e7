package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqlexpr"
	"github.com/pivotkit/pivotkit/olap"
)

// evaluator runs a program for one worker. The rows that its expressions do not
// compute go through a database in memory, so that nothing grows with the file.
type evaluator struct {
	*program
	db          *sqldb.DB // nil until the first batch
	loader      *loader
	expressions []*sqlexpr.Expression // one for each result, or none

	values    []cells.Column // of each result
	undecided []bool         // by row
	forSQLite []uint32       // those rows
}

// open has SQLite check the statement, even if it is never to compute a row.
func (e *evaluator) open(ctx context.Context) error {
	e.db = sqldb.OpenTemporary(cmp.Or(e.staged, ":memory:"))
	db := e.db.Pool
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, "PRAGMA temp_store = MEMORY"); err != nil {
		return err
	}
	var err error
	if e.loader, err = newLoader(ctx, db, batchTable, e.columns); err != nil {
		return err
	}
	for _, err := range e.db.Query(ctx, e.statement()) {
		return cmp.Or(err, errManyRows)
	}
	e.values = make([]cells.Column, len(e.results))
	for _, sql := range e.items {
		if expression, ok := sqlexpr.Compile(sql, e.columns); ok {
			e.expressions = append(e.expressions, expression)
		}
	}
	return nil
}

func (e *evaluator) close() {
	if e.db != nil {
		_ = e.db.Pool.Close() // it holds nothing to keep
	}
}

// evaluate fills the sinks of a program's expressions.
func (d *decoder) evaluate(ctx context.Context, e *evaluator) error {
	operands := Batch{Rows: d.batch.Rows, From: d.batch.From, chunk: d.batch.chunk}
	for _, i := range e.operands {
		operands.Vectors = append(operands.Vectors, d.sinks[i].vector(operands.Rows))
	}
	err := e.compute(ctx, &operands)
	for i := 0; err == nil && i < len(e.results); i++ {
		err = d.putCells(ctx, d.sinks[e.results[i]], &e.values[i], false)
	}
	if err == nil || errors.Is(err, errWider) {
		return err
	}
	t := d.plan.table
	var labels []string
	for _, i := range e.results {
		labels = append(labels, t.label(d.sinks[i].pick))
	}
	return fmt.Errorf("%s, %s: %w", t.title(t.relation), strings.Join(labels, " or "), err)
}

// compute sets the values.
func (e *evaluator) compute(ctx context.Context, operands *Batch) error {
	if e.db == nil {
		if err := e.open(ctx); err != nil {
			return err
		}
	}
	for i := range e.values {
		e.values[i].Reset()
	}
	if len(e.expressions) == 0 {
		for i := range e.values {
			e.values[i].Extend(cells.Empty, operands.Rows)
		}
		return e.askSQLite(ctx, operands, vector.Sequence(0, operands.Rows))
	}
	if err := e.runExpressions(ctx, operands); err != nil || !slices.Contains(e.undecided, true) {
		return err
	}
	e.forSQLite = e.forSQLite[:0]
	for row, undecided := range e.undecided {
		if undecided {
			e.forSQLite = append(e.forSQLite, uint32(row))
		}
	}
	return e.askSQLite(ctx, operands, e.forSQLite)
}

func (e *evaluator) runExpressions(ctx context.Context, b *Batch) error {
	e.undecided = resize(e.undecided, b.Rows)
	clear(e.undecided)
	operands := make([]sqlexpr.Operand, len(b.Vectors))
	for i := range b.Vectors {
		v := &b.Vectors[i]
		operands[i] = sqlexpr.Operand{Numbers: v.Numbers, Texts: v.texts}
		for row := 0; v.Type == olap.Decimal && row < b.Rows; row++ {
			if isTooLong(v.Ints[row]) { // the loader reports it
				e.undecided[row] = true
			}
		}
	}
	for i, expression := range e.expressions {
		for from := 0; from < b.Rows; from += rowsPerCheck {
			if err := ctx.Err(); err != nil {
				return err
			}
			expression.Compute(&e.values[i], operands, from, min(from+rowsPerCheck, b.Rows), e.undecided)
		}
	}
	return nil
}

// askSQLite replaces the values of some rows.
func (e *evaluator) askSQLite(ctx context.Context, operands *Batch, rows []uint32) error {
	if _, err := e.db.Pool.ExecContext(ctx, "DELETE FROM "+batchTable); err != nil {
		return err
	}
	if err := e.loader.load(ctx, operands, rows); err != nil {
		return err
	}
	for values, err := range e.db.Query(ctx, e.statement()) {
		if err != nil {
			return err
		}
		for i, v := range values {
			e.values[i].Set(int(rows[0]), v)
		}
		rows = rows[1:]
	}
	return nil
}
