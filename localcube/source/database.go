package source

import (
	"context"
	"database/sql"
	"iter"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
)

// Database is a [Source] on a database that the application has opened, and
// will close. A build sends it SQL for only the columns and rows that it needs.
type Database struct {
	DB *sql.DB
	// Dialect is "sqlite", "postgres", "mysql", "sqlserver", "trino" or
	// "generic". With "", it is told from the driver.
	Dialect string
}

// Tables lists the tables and views of the current schema.
func (d Database) Tables(ctx context.Context) ([]string, error) {
	return dialect.Of(d.DB, d.Dialect).Tables(ctx, d.DB)
}

// Table returns all of a table, as the driver gives it.
func (d Database) Table(ctx context.Context, name string) (Table, error) {
	all := "SELECT * FROM " + dialect.Of(d.DB, d.Dialect).Quote(name)
	rows, err := d.DB.QueryContext(ctx, all+" WHERE 1 = 0")
	if err != nil {
		return Table{}, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return Table{}, err
	}
	table := Table{Rows: d.rows(ctx, all, len(names))}
	for _, name := range names {
		table.Columns = append(table.Columns, Column{Name: name})
	}
	return table, rows.Err()
}

func (d Database) rows(ctx context.Context, query string, width int) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		rows, err := d.DB.QueryContext(ctx, query)
		if err != nil {
			yield(nil, err)
			return
		}
		defer rows.Close()
		values := make([]any, width)
		targets := make([]any, width)
		for i := range values {
			targets[i] = &values[i]
		}
		for rows.Next() {
			if err := rows.Scan(targets...); !yield(values, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, err)
		}
	}
}
