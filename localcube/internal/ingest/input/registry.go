package input

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/delta"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// The heavy libraries fill these in from their packages' init functions, so
// that a program links only those that it imports.
var (
	drivers   = map[dialect.Dialect]func(url.URL) (*sql.DB, error){}
	workbooks Workbooks
	parquet   TypedFiles
)

var schemes = map[string]dialect.Dialect{
	"postgres": dialect.Postgres, "postgresql": dialect.Postgres, "pg": dialect.Postgres,
	"mysql": dialect.MySQL, "mariadb": dialect.MySQL,
	"sqlserver": dialect.SQLServer, "mssql": dialect.SQLServer,
	"trino": dialect.Trino, "trinos": dialect.Trino,
}

// RegisterDriver makes the URLs of a dialect open. Only an init function may call it.
func RegisterDriver(d dialect.Dialect, open func(url.URL) (*sql.DB, error)) { drivers[d] = open }

// Workbooks reads .xlsx files, which may unpack to at most limit bytes.
type Workbooks interface {
	// Sheets lists the sheets that are visible and not empty.
	Sheets(ctx context.Context, path string, limit int64) (Sheets, error)
	// Rows reads a sheet from its top, and returns the cells that are merged over several rows.
	Rows(ctx context.Context, path, sheet string, limit int64, visit SheetRow) ([]Merge, error)
}

// SheetRow takes a row that has cells, and its number from 1. It may change the cells, and does not keep them.
type SheetRow func(number int, row []olap.Value) error

// Merge is a merged cell: its first place in a row, from 0, and the numbers of its first and last rows.
type Merge struct{ Place, Top, Bottom int }

// Sheets names those of a workbook. Notes have no two rows of more than one cell.
type Sheets struct{ Tables, Notes []string }

// RegisterWorkbooks makes .xlsx files open. Only an init function may call it.
func RegisterWorkbooks(w Workbooks) { workbooks = w }

// TypedFile is an open file that declares its columns.
type TypedFile interface {
	Columns() []source.Column
	Count() int64
	// Open starts a pass over some columns.
	Open(columns []int) TypedRows
	delta.Parquet
}

// TypedRows is a pass over a [TypedFile].
type TypedRows interface {
	// Read adds the next rows, at most so many, to a block that has none. At the end it adds none.
	Read(ctx context.Context, into *cells.Block, most int) error
	Close()
}

// TypedFiles opens such a file, which the caller keeps open for as long as it
// reads. What is read may unpack to at most limit bytes.
type TypedFiles func(file *os.File, size, limit int64) (TypedFile, error)

// RegisterParquet makes .parquet files open. Only an init function may call it.
func RegisterParquet(open TypedFiles) { parquet = open }

func notLinked(what, pkg string) error {
	return fmt.Errorf(`%s: %w: the program must import _ "github.com/pivotkit/pivotkit/localcube/source/%s"`,
		what, olap.ErrUnsupported, pkg)
}
