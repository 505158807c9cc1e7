// Package input reads the rows of any source as typed columnar batches.
//
// The types of a large file are taken from its first rows. If a later row needs
// a wider one (a third decimal, a letter in a column of digits), the read fails
// with [ErrRetyped], having surveyed the whole table. The same [Source] then
// knows the final types, so the caller starts its work again: see [Retry].
//
// A source reads one version of each file, however many passes it makes. If a
// file becomes another, the read fails, and [Again] says whether to start again.
package input

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/pinned"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// ErrRetyped says that the types of a table have changed, and that what was
// read of it must be read again.
var ErrRetyped = errors.New("the type of a column changed")

// Retry runs work again for as long as it fails with [ErrRetyped], which each
// table of a source causes a bounded number of times.
func Retry(work func() error) error {
	for {
		if err := work(); !errors.Is(err, ErrRetyped) {
			return err
		}
	}
}

// Again reports whether work that has ended with err is to start again, and
// readies the source for that. It is so for [ErrRetyped], and a few times for a
// file that changed while it was read. Nothing else may be using the source.
func Again(ctx context.Context, err error) bool {
	if changed, ok := errors.AsType[pinned.ChangedError](err); ok {
		return changed.Restart(ctx)
	}
	return errors.Is(err, ErrRetyped)
}

// Config is what a location is opened with.
type Config struct {
	Dir     string // what relative paths start from; "" for the working folder
	Options definition.Read
	// Warn receives what a person should know, such as a title that was passed
	// over. It may be nil.
	Warn func(message string)
}

// Source is an open set of tables. It is safe for concurrent use.
type Source struct {
	catalog catalog
	config  Config

	mu      sync.Mutex
	tables  map[string]*table
	warned  map[string]bool
	closers []func() error
}

// catalog is one kind of source.
type catalog interface {
	names(ctx context.Context) ([]string, error)
	// relation finds a table by name, or the only one for "".
	relation(ctx context.Context, name string, with *settings) (relation, error)
}

// relation is rows before they have types.
type relation interface {
	// columns have the type Empty where the source declares none.
	columns() []source.Column
	scan(ctx context.Context, s *scan) error
}

func newSource(c catalog, config Config) *Source {
	return &Source{catalog: c, config: config, tables: map[string]*table{}, warned: map[string]bool{}}
}

// From opens an application's own rows.
func From(rows source.Source, config Config) *Source {
	switch db := rows.(type) {
	case source.Database:
		return From(&db, config)
	case *source.Database:
		return newSource(&database{sqldb.Borrow(db.DB, dialect.Of(db.DB, db.Dialect))}, config)
	}
	own := newApplication(rows)
	s := newSource(own, config)
	s.onClose(own.close)
	return s
}

// Close releases connections and removes staged copies.
func (s *Source) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var errs []error
	for _, release := range slices.Backward(s.closers) {
		errs = append(errs, release())
	}
	s.closers = nil
	return errors.Join(errs...)
}

func (s *Source) onClose(release func() error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, release)
}

// warn passes a message on, once.
func (s *Source) warn(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.warned[message] && s.config.Warn != nil {
		s.warned[message] = true
		s.config.Warn(message)
	}
}

// Dialect names the SQL that expressions are to be in: "sqlite" (for files
// too), "postgres", "mysql", "sqlserver" or "trino".
func (s *Source) Dialect() string {
	if d, ok := s.catalog.(*database); ok {
		return string(d.Dialect)
	}
	return string(dialect.SQLite)
}

// DB returns the connections of a database, and nil for any other source.
func (s *Source) DB() *sql.DB {
	if d, ok := s.catalog.(*database); ok {
		return d.Pool
	}
	return nil
}

// Tables lists the tables, sheets or files' stems.
func (s *Source) Tables(ctx context.Context) ([]string, error) { return s.catalog.names(ctx) }

// Columns lists a table's columns, each with the type that [Any] gives it.
func (s *Source) Columns(ctx context.Context, name Table) ([]source.Column, error) {
	t, err := s.table(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.typedColumns(ctx)
}

// Files lists the files that make up a table, by names relative to the
// source's folder. A database's table has none.
func (s *Source) Files(ctx context.Context, name Table) ([]string, error) {
	t, err := s.table(ctx, name)
	if err != nil {
		return nil, err
	}
	if files, ok := t.relation.(*fileSet); ok {
		return files.names, nil
	}
	return nil, nil
}

// Places returns texts that two tables have in common if they read the same file,
// sheet, or table of one source, however they name it.
func (s *Source) Places(ctx context.Context, name Table) (places []string, err error) {
	if name.SQL != "" {
		return nil, nil
	}
	t, err := s.table(ctx, name)
	if err != nil {
		return nil, err
	}
	switch rows := t.relation.(type) {
	case *sqlTable:
		places = append(places, fmt.Sprintf("%p %s", s, rows.from))
	case *fileSet:
		for _, file := range rows.names {
			path, err := filepath.Abs(rows.folder.path(file))
			if err != nil {
				return nil, err
			}
			places = append(places, path+"\x00"+rows.settings.Sheet)
		}
	}
	return places, nil
}

func (s *Source) forgetTables() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.tables)
}

// table opens a table, once.
func (s *Source) table(ctx context.Context, name Table) (*table, error) {
	key := fmt.Sprintf("%#v", name)
	s.mu.Lock()
	t := s.tables[key]
	if t == nil {
		t = &table{source: s, name: name, learning: semaphore.NewWeighted(1)}
		s.tables[key] = t
	}
	s.mu.Unlock()
	return t, t.open(ctx)
}
