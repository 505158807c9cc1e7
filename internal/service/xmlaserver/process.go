package xmlaserver

import (
	"cmp"
	"context"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

const multipleResultsSpace = "http://schemas.microsoft.com/analysisservices/2003/xmla-multipleresults"

// Processor carries out a Process or a Batch for an administrator.
type Processor func(context.Context, Job) (Outcome, error)

// Job is a processing command as it was sent.
type Job struct {
	Command *soap.Element
	Pushed  *olap.Table // the rows that came with it, in this request and those before; or nil
	// Database resolves a DatabaseID, or "" for the request's catalog, to a
	// database that the caller may open.
	Database func(id string) (string, error)
	Bindings bool // the caller may say where rows are read from
	DryRun   bool
}

// Outcome is what a job did.
type Outcome struct {
	Commands int         // the Process commands that it held
	Impact   *olap.Table // for a dry run, what it would change
	Warnings []string
}

// process runs outside the queries' workers and time limit, which a nightly
// load would exhaust.
func (c *call) process(ctx context.Context) (content, error) {
	processor := c.handler.options.Process
	if processor == nil {
		return nil, errs.New(olap.ErrDenied, "processing through XMLA is not enabled on this server")
	}
	if !c.caller.Admin {
		return nil, errs.New(olap.ErrDenied, "only an administrator may process")
	}
	job := Job{
		Command: c.request.command, Bindings: c.caller.Bindings, DryRun: c.request.impactAnalysis,
		Database: func(id string) (string, error) { return c.databaseNamed(cmp.Or(id, c.request.catalog)) },
	}
	var outcome Outcome
	err := c.withPushed(func(rows *olap.Table) (err error) {
		job.Pushed = rows
		outcome, err = processor(ctx, job)
		return err
	})
	return markup(func(w *writer) {
		switch {
		case outcome.Impact != nil:
			w.rowset(w.tabulated(outcome.Impact, outcome.Warnings))
		case c.request.command.Name != "Process":
			w.Open("results", "xmlns", multipleResultsSpace)
			for range outcome.Commands - 1 {
				writeEmpty(w)
			}
			w.done(outcome.Warnings)
			w.Close()
		default:
			w.done(outcome.Warnings)
		}
	}), err
}

func (w *writer) done(warnings []string) {
	w.Open("root", "xmlns", soap.EmptySpace)
	w.warnings(warnings)
	w.Close()
}
