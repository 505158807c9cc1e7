// Package inputtest helps the tests of row sources.
package inputtest

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/olap"
)

// Folder writes files, given as names and contents in turn, and returns where.
func Folder(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(t, os.WriteFile(path, []byte(files[i+1]), 0o644))
	}
	return dir
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Open opens a location for the length of a test.
func Open(t testing.TB, location string, config input.Config) *input.Source {
	t.Helper()
	s, err := input.Open(t.Context(), location, config)
	Must(t, err)
	t.Cleanup(func() { Must(t, s.Close()) })
	return s
}

// Dump spells out what a query reads: a line of names and types, then a line a
// row, with ∅ for null. With no fields it reads all columns. A failure gives
// "error: " and its message.
func Dump(ctx context.Context, s *input.Source, query input.Query) string {
	var lines []string
	err := input.Retry(func() (err error) {
		lines, err = dump(ctx, s, query)
		return err
	})
	if err != nil {
		return "error: " + err.Error()
	}
	return strings.Join(lines, "\n")
}

func dump(ctx context.Context, s *input.Source, query input.Query) ([]string, error) {
	if query.Fields == nil {
		columns, err := s.Columns(ctx, query.Table)
		if err != nil {
			return nil, err
		}
		for _, c := range columns {
			query.Fields = append(query.Fields, input.Field{Column: c.Name})
		}
	}
	rows, err := s.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	cells := make([]string, len(rows.Columns))
	for i, c := range rows.Columns {
		cells[i] = fmt.Sprint(c.Name, ":", c.Type)
		if c.Type == olap.Decimal {
			cells[i] += fmt.Sprint(c.Scale)
		}
	}
	lines := []string{strings.Join(cells, "|")}
	err = rows.Each(ctx, 1, func(_ int, b *input.Batch) error {
		for row := range b.Rows {
			for i := range b.Vectors {
				cells[i] = b.Vectors[i].Value(row).String()
				if b.Vectors[i].IsNull(row) {
					cells[i] = "∅"
				}
			}
			lines = append(lines, strings.Join(cells, "|"))
		}
		return b.Err()
	})
	return lines, err
}

// Expect compares a dump with what it should be. An error need only contain the
// wanted text.
func Expect(t testing.TB, got, want string) {
	t.Helper()
	part, wantsError := strings.CutPrefix(want, "error: ")
	if got != want && (!wantsError || !strings.HasPrefix(got, "error: ") || !strings.Contains(got, part)) {
		t.Errorf("got\n%.2000s\nwant\n%.2000s", got, want)
	}
}

// Database is an empty database of a test's own.
type Database struct {
	Location string
	DB       *sql.DB
	t        testing.TB
}

// NewDatabase makes a database of the kind "sqlite", "postgres", "mysql" or
// "trino". For a server, it skips the test unless PIVOT_TEST_POSTGRES or its
// like has a URL. The test imports the driver's package.
func NewDatabase(t testing.TB, kind string) *Database {
	t.Helper()
	if kind == "sqlite" {
		path := filepath.Join(t.TempDir(), "source.db")
		db, err := sql.Open("sqlite3", path+"?_sync=0")
		Must(t, err)
		t.Cleanup(func() { Must(t, db.Close()) })
		d := &Database{path, db, t}
		d.Exec("PRAGMA user_version = 1")
		return d
	}
	variable := "PIVOT_TEST_" + strings.ToUpper(kind)
	server := os.Getenv(variable)
	if server == "" {
		t.Skipf("%s is not set", variable)
	}
	u, err := url.Parse(server)
	Must(t, err)
	name := "pivot_" + strings.ToLower(rand.Text())
	create := "CREATE DATABASE " + name
	drop := "DROP DATABASE " + name
	switch kind {
	case "postgres":
		u.Path = "/" + name
		drop += " WITH (FORCE)"
	case "trino":
		u.Path = "/memory/" + name
		create = "CREATE SCHEMA memory." + name
		drop = "DROP SCHEMA memory." + name + " CASCADE"
	default:
		u.Path = "/" + name
	}
	admin := &Database{server, Open(t, server, input.Config{}).DB(), t}
	admin.Exec(create)
	t.Cleanup(func() { admin.Exec(drop) })
	return &Database{u.String(), Open(t, u.String(), input.Config{}).DB(), t}
}

// Exec runs statements, and ends the test if one fails.
func (d *Database) Exec(statements ...string) {
	d.t.Helper()
	for _, statement := range statements {
		if _, err := d.DB.Exec(statement); err != nil {
			d.t.Fatalf("%.300s: %v", statement, err)
		}
	}
}
