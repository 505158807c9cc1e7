package input

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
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
		db := sql.OpenDB(sourceFile(path))
		return connect(ctx, &database{db: db, dialect: dialect.SQLite, where: path}, config)
	}
	files, err := openFolder(path, config.Options)
	if err != nil {
		return nil, err
	}
	s := newSource(files, config)
	files.pins.warn, files.pins.forget = s.warn, s.forgetTables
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
	u, err := url.Parse(strings.TrimPrefix(location, "jdbc:"))
	if err != nil || strings.Contains(u.Path+u.Fragment, "@") { // the parser's message would quote the password
		return nil, fmt.Errorf("%s is not a valid URL; in a password, write / as %%2F, # as %%23, ? as %%3F and %% as %%25",
			connstring.Redact(location))
	}
	d := &database{dialect: kind, where: connstring.Redact(location), secrets: connstring.Secrets(u)}
	if d.db, err = open(*u); err != nil {
		return nil, d.fail(err)
	}
	return connect(ctx, d, config)
}

func connect(ctx context.Context, d *database, config Config) (*Source, error) {
	if err := d.db.PingContext(ctx); err != nil {
		if err = d.fail(err); len(d.secrets) == 0 && strings.Contains(err.Error(), "password") {
			err = fmt.Errorf(
				"%w; the URL has no password, and no cube file keeps one: give it in the source's URL, or in PGPASSWORD or MYSQL_PWD", err)
		}
		return nil, errors.Join(err, d.db.Close())
	}
	s := newSource(d, config)
	s.onClose(d.db.Close)
	return s, nil
}
