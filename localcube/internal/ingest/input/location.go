package input

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
)

// Open opens a file, a folder, a glob or a database URL.
func Open(ctx context.Context, location string, config Config) (*Source, error) {
	scheme, path := connstring.SplitLocation(location)
	if scheme == "" || path != "" {
		return openPath(ctx, path, config)
	}
	return openURL(ctx, scheme, location, config)
}

// KindOf returns the SQL that runs over a location, and whether it is a
// database's and not that of staged files. It contacts nothing.
func KindOf(location string) (kind dialect.Dialect, isDatabase bool) {
	scheme, _ := connstring.SplitLocation(location)
	if kind, ok := schemes[scheme]; ok {
		return kind, true
	}
	return staging, strings.HasPrefix(scheme, "sqlite") || safefile.IsDatabase(location)
}

func openPath(ctx context.Context, path string, config Config) (*Source, error) {
	if connstring.Redact(path) != path {
		return nil, errors.New("a database is named by a URL, such as postgres://user@host/database")
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(config.Dir, path, ".")
	}
	if safefile.IsDatabase(path) {
		if strings.EqualFold(filepath.Ext(path), ".cub") {
			return nil, fmt.Errorf("%s is a cube already: pivot save copies it, and pivot info --definition prints its definition", path)
		}
		db, err := sqldb.OpenFile(ctx, path)
		if err != nil {
			return nil, err
		}
		return newDatabaseSource(db, config), nil
	}
	files, err := openFolder(path, config.Options)
	if err != nil {
		return nil, err
	}
	s := newSource(files, config)
	files.onClose = s.onClose
	files.pins.Warn = s.warn
	files.pins.Forget = s.forgetTables
	return s, nil
}

func openURL(ctx context.Context, scheme, location string, config Config) (*Source, error) {
	kind, ok := schemes[scheme]
	if !ok {
		return nil, fmt.Errorf("%s: a source is a file, a folder, or a URL that starts with postgres, mysql, sqlserver, trino or sqlite",
			connstring.Redact(location))
	}
	open := drivers[kind]
	if open == nil {
		return nil, notLinked(connstring.Redact(location), string(kind))
	}
	db, err := sqldb.Connect(ctx, kind, location, open)
	if err != nil {
		return nil, err
	}
	return newDatabaseSource(db, config), nil
}

// newDatabaseSource returns a source that closes the database's pool.
func newDatabaseSource(db *sqldb.DB, config Config) *Source {
	s := newSource(&database{db}, config)
	s.onClose(db.Pool.Close)
	return s
}
