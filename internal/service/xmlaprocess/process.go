// Package xmlaprocess carries out XMLA's Process and Batch commands on cube files.
package xmlaprocess

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// Run processes the file of a database, as [localcube.Process] does.
type Run func(
	ctx context.Context, database string, commands []localcube.Command, options localcube.ProcessOptions,
) (*localcube.Report, error)

// New returns a processor that reads each job whole, and only then has it run.
func New(run Run) xmlaserver.Processor {
	return func(ctx context.Context, job xmlaserver.Job) (xmlaserver.Outcome, error) {
		b, err := readBatch(job)
		if err != nil {
			return xmlaserver.Outcome{}, err
		}
		report, err := run(ctx, b.database, b.commands, b.options)
		if err != nil {
			return xmlaserver.Outcome{}, err
		}
		outcome := xmlaserver.Outcome{Commands: len(b.commands), Warnings: report.Warnings}
		if job.DryRun {
			outcome.Impact = impact(report.Changes)
		}
		return outcome, nil
	}
}

func impact(changes []localcube.Change) *olap.Table {
	table := &olap.Table{}
	for _, name := range []string{"KIND", "OBJECT", "IMPACT", "DETAIL"} {
		table.Columns = append(table.Columns, olap.Column{Name: name, Type: olap.Text})
	}
	for _, c := range changes {
		table.Rows = append(table.Rows,
			[]olap.Value{olap.TextValue(c.Kind), olap.TextValue(c.Object), olap.TextValue(c.Action), olap.TextValue(c.Detail)})
	}
	return table
}
