package xmlaprocess

import (
	"path/filepath"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// bind gives a ProcessAdd the query or the table that its new rows come from.
func (b *batch) bind(binding *soap.Element) error {
	if !b.job.Bindings {
		return errs.New(olap.ErrDenied, "bindings carry SQL, and this user does not have the permission to send them")
	}
	object, err := b.object(binding)
	if err != nil {
		return err
	}
	var table definition.Table
	switch from := binding.Child("Source"); typeOf(from) {
	case "QueryBinding":
		table.SQL = from.Value("QueryDefinition")
	case "TableBinding":
		table.From = from.Value("DbTableName")
		table.Schema = from.Value("DbSchemaName")
	}
	if table.SQL == "" && table.From == "" {
		return errs.New(olap.ErrUnsupported,
			"the Source of a Binding must be a QueryBinding with a QueryDefinition, or a TableBinding with a DbTableName")
	}
	for _, name := range []string{table.From, table.Schema} {
		if name != "" && !filepath.IsLocal(name) { // a folder's tables are its files
			return errs.New(olap.ErrDenied, "a TableBinding names a table of the cube's source, and %q lies outside it", name)
		}
	}
	for i := range b.commands {
		c := &b.commands[i]
		if c.Type == localcube.ProcessAdd && strings.EqualFold(c.Object, object) && c.Table.SQL == "" && c.Table.From == "" {
			c.Table = table
			return nil
		}
	}
	return errs.New(olap.ErrUnsupported, "a Binding says what a ProcessAdd adds, and there is none for %q", object)
}

// push gives the rows that came with the request to its one command.
func (b *batch) push() error {
	rows := b.job.Pushed
	switch {
	case rows == nil && !b.pushes:
		return nil
	case rows == nil || !b.pushes:
		return errs.New(olap.ErrBadRequest, "pushed rows need both a PushedDataSource and the parameter InputRowset")
	case len(b.commands) != 1 || b.commands[0].Type != localcube.ProcessAdd || len(b.bindings) > 0:
		return errs.New(olap.ErrUnsupported, "pushed rows go with one ProcessAdd, and no Binding")
	}
	b.commands[0].Rows = tableOf(rows)
	return nil
}

func tableOf(rows *olap.Table) *source.Table {
	table := &source.Table{}
	for i, c := range rows.Columns {
		column := source.Column{Name: c.Name, Type: c.Type}
		for _, row := range rows.Rows {
			_, scale := row[i].Decimal()
			if c.Type == olap.Decimal {
				column.Scale = max(column.Scale, scale)
			}
		}
		table.Columns = append(table.Columns, column)
	}
	table.Rows = func(yield func([]any, error) bool) {
		values := make([]any, len(rows.Columns))
		for _, row := range rows.Rows {
			for i, v := range row {
				values[i] = v
			}
			if !yield(values, nil) {
				return
			}
		}
	}
	return table
}
