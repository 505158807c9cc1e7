package input

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
)

// evaluator is one worker's database in memory.
type evaluator struct {
	*sqldb.DB
	loader *loader
}

func (d *decoder) openEvaluator(ctx context.Context) error {
	g := d.plan.program
	d.evaluator = &evaluator{DB: sqldb.OpenTemporary(cmp.Or(g.staged, ":memory:"))}
	db := d.evaluator.Pool
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(ctx, "PRAGMA temp_store = MEMORY"); err != nil {
		return err
	}
	var err error
	if d.evaluator.loader, err = newLoader(ctx, db, batchTable, g.columns); err != nil {
		return err
	}
	for _, err := range d.evaluator.Query(ctx, g.statement) {
		return cmp.Or(err, errManyRows)
	}
	return nil
}

func (e *evaluator) close() { _ = e.Pool.Close() } // it holds nothing to keep

// evaluate fills the sinks of expressions.
func (d *decoder) evaluate(ctx context.Context) error {
	err := d.runProgram(ctx)
	if err == nil || errors.Is(err, errWider) {
		return err
	}
	t := d.plan.table
	var labels []string
	for _, i := range d.plan.program.results {
		labels = append(labels, t.label(d.sinks[i].pick))
	}
	return fmt.Errorf("%s, %s: %w", t.title(t.relation), strings.Join(labels, " or "), err)
}

func (d *decoder) runProgram(ctx context.Context) error {
	if d.evaluator == nil {
		if err := d.openEvaluator(ctx); err != nil {
			return err
		}
	}
	g := d.plan.program
	e := d.evaluator
	operands := Batch{Rows: d.batch.Rows, From: d.batch.From, chunk: d.batch.chunk}
	for _, i := range g.operands {
		operands.Vectors = append(operands.Vectors, d.sinks[i].vector(operands.Rows))
	}
	if _, err := e.Pool.ExecContext(ctx, "DELETE FROM "+batchTable); err != nil {
		return err
	}
	if err := e.loader.load(ctx, &operands); err != nil {
		return err
	}
	row := 0
	for values, err := range e.Query(ctx, g.statement) {
		if err != nil {
			return err
		}
		for i, v := range values {
			if s := d.sinks[g.results[i]]; !s.putValue(row, v, false) {
				if err := d.reject(s, row, v); err != nil {
					return err
				}
			}
		}
		row++
	}
	return nil
}
