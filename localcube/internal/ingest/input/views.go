package input

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
)

// Views lists the names, without their schemas, of a database's views. Their rows
// may be those of any table. Other sources have none.
func (s *Source) Views(ctx context.Context) (names []string, err error) {
	d, ok := s.catalog.(*database)
	if !ok {
		return nil, nil
	}
	var query string
	switch d.dialect {
	case dialect.SQLite:
		query = "SELECT name FROM sqlite_master WHERE type = 'view'"
	case dialect.Postgres: // a partition, or a table that inherits, shares its rows as a view does
		query = "SELECT CAST(relname AS text) FROM pg_class WHERE relkind IN ('v', 'm', 'p') OR relkind = 'r' AND relhassubclass"
	case dialect.MySQL, dialect.SQLServer, dialect.Trino:
		query = "SELECT TABLE_NAME FROM INFORMATION_SCHEMA.TABLES WHERE TABLE_TYPE = 'VIEW'"
	default:
		return nil, nil
	}
	for row, err := range d.query(ctx, query) {
		if err != nil {
			return nil, err
		}
		names = append(names, row[0].String())
	}
	return names, nil
}
