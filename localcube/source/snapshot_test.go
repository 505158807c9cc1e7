package source_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// newHalves makes the tables a and b, whose amounts add up to 4,096 each, with a row each to move an amount between.
func newHalves(db *inputtest.Database) {
	for _, table := range []string{"a", "b"} {
		db.Exec("CREATE TABLE "+table+" (sold date, shop varchar(9), amt int, mover int)",
			"INSERT INTO "+table+" VALUES ('2025-01-01', 'A', 1, 0)")
		for range 12 {
			db.Exec("INSERT INTO " + table + " SELECT * FROM " + table)
		}
		db.Exec("CREATE INDEX " + table + "_mover ON " + table + " (mover)")
	}
	db.Exec("INSERT INTO a VALUES ('2025-01-01', 'A', 0, 1)", "INSERT INTO b VALUES ('2025-01-01', 'A', 0, 1)")
}

// respelled returns another location of the same database.
func respelled(t *testing.T, kind, location string) string {
	if kind != "sqlite" {
		return strings.NewReplacer("postgres://", "postgresql://", "mysql://", "mariadb://", "127.0.0.1", "localhost").Replace(location)
	}
	link := filepath.Join(t.TempDir(), "link.db")
	if err := os.Symlink(location, link); err != nil {
		t.Skip(err)
	}
	return link
}

func halves(second string) string {
	return strings.Replace(sales("partitions: {list: [{name: A, from: a}, {name: B, "+second+"}]}"), "from: f", "from: a", 1)
}

func TestABuildReadsOneSnapshot(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, kind string, db *inputtest.Database) {
		newHalves(db)
		keepWriting(t, db, "UPDATE a SET amt = amt + 1 WHERE mover = 1", "UPDATE b SET amt = amt - 1 WHERE mover = 1")
		single := ownPool(t, kind, db.Location)
		single.SetMaxOpenConns(1)
		for name, c := range map[string]struct {
			second string
			own    source.Source
		}{
			"one location":      {"from: b", nil},
			"two spellings":     {fmt.Sprintf("from: b, source: %q", respelled(t, kind, db.Location)), nil},
			"own pool":          {"from: b", source.Database{DB: ownPool(t, kind, db.Location)}},
			"own pool of one":   {"from: b", source.Database{DB: single}},
			"a query, in turns": {"sql: SELECT * FROM b", nil},
		} {
			t.Run(name, func(t *testing.T) {
				for cores := 1; cores <= 4; cores++ {
					path, err := tryBuild(t, db.Location, halves(c.second), localcube.BuildOptions{
						Source: c.own, Resources: localcube.Resources{MaxParallel: cores},
					})
					inputtest.Must(t, err)
					expect(t, connect(t, path), grandTotal, "8192")
				}
			})
		}
	})
}

func TestARefreshReadsOneSnapshot(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
		db.Exec("CREATE TABLE f (id int PRIMARY KEY, sold date, shop varchar(9), amt int)",
			"INSERT INTO f VALUES (1, '2025-01-01', 'A', 1), (2, '2025-02-01', 'A', 10), (3, "+
				"'2025-03-01', 'A', 100), (4, '2025-01-01', 'A', 1000)")
		path := build(t, db.Location, sales("partitions: {by: Date.Month, inserted: id}"))
		keepWriting(t, db, "UPDATE f SET sold = CASE sold WHEN '2025-01-01' THEN (SELECT MAX(sold) FROM (SELECT sold "+
			"FROM f) g) ELSE '2025-01-01' END WHERE id = 4")
		conn := connect(t, path)
		for range 10 {
			refresh(t, path, db.Location)
			expect(t, conn, grandTotal, "1111")
		}
	})
}

func TestTheDatabasesOfAMySQLServerShareASnapshot(t *testing.T) {
	db := inputtest.NewDatabase(t, "mysql")
	archive := inputtest.NewDatabase(t, "mysql")
	newHalves(db)
	u, err := url.Parse(archive.Location)
	inputtest.Must(t, err)
	old := u.Path[1:] + ".old"
	db.Exec("RENAME TABLE b TO " + old)
	keepWriting(t, db, "UPDATE a SET amt = amt + 1 WHERE mover = 1", "UPDATE "+old+" SET amt = amt - 1 WHERE mover = 1")
	for range 4 {
		expect(t, connect(t, build(t, db.Location, halves(fmt.Sprintf("from: old, source: %q", archive.Location)))), grandTotal, "8192")
	}
}

// atOneSnapshot opens a database, and reads it for the first time.
func atOneSnapshot(t *testing.T, db *inputtest.Database) *input.Source {
	s := inputtest.Open(t, db.Location, input.Config{})
	snapshot := sqldb.NewSnapshot()
	t.Cleanup(func() { inputtest.Must(t, snapshot.Close()) })
	s.ReadAt(snapshot)
	_, err := s.Tables(t.Context())
	inputtest.Must(t, err)
	return s
}

var countOfA = input.Query{Table: input.Table{SQL: "SELECT COUNT(*) AS n FROM a"}}

func TestASnapshotOutlastsQueriesThatGoWrong(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, kind string, db *inputtest.Database) {
		newHalves(db)
		s := atOneSnapshot(t, db)
		db.Exec("DELETE FROM a")
		inputtest.Expect(t, inputtest.Dump(t.Context(), s, input.Query{Table: input.Table{SQL: "SELECT missing FROM a"}}), "error: missing")

		// Each of these would run for far longer than the test may.
		endless := input.Query{
			Table: input.Table{SQL: "SELECT x.amt FROM a x, a y, a z"}, Fields: []input.Field{{Column: "amt", As: input.Text}},
		}
		rows, err := s.Read(t.Context(), endless)
		inputtest.Must(t, err)
		enough := errors.New("enough")
		if err := rows.Each(t.Context(), 1, func(int, *input.Batch) error { return enough }); !errors.Is(err, enough) {
			t.Errorf("stopping gave %v", err)
		}
		soon, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		if _, err := s.Version(soon, "SELECT SUM(x.amt + y.amt + z.amt) FROM a x, a y, a z"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("cancelling gave %v", err)
		}

		limited, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		inputtest.Expect(t, inputtest.Dump(limited, s, countOfA), "n:integer\n4097")
	})
}

func TestAQueryInsideAnotherDoesNotWaitForIt(t *testing.T) {
	forEachDatabase(t, func(t *testing.T, _ string, db *inputtest.Database) {
		newHalves(db)
		s := atOneSnapshot(t, db)
		db.Exec("DELETE FROM a") // after which no connection of SQLite's can join
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
		defer cancel()
		fields := []input.Field{{Column: "amt", As: input.Integer}, {Column: "shop", As: input.Text}, {Column: "sold", As: input.Day}}
		rows, err := s.Read(ctx, input.Query{Table: input.Table{Name: "b"}, Fields: fields, BatchRows: 16})
		inputtest.Must(t, err)
		seen := map[string]int{}
		inputtest.Must(t, rows.Each(ctx, 1, func(_ int, b *input.Batch) error {
			if b.Index == 0 {
				inputtest.Expect(t, inputtest.Dump(ctx, s, countOfA), "n:integer\n4097")
			}
			for row := range b.Rows {
				seen[fmt.Sprint(b.Vectors[0].Value(row), b.Vectors[1].Value(row), b.Vectors[2].Value(row))]++
			}
			return b.Err()
		}))
		inputtest.Expect(t, fmt.Sprint(seen), "map[0 A 2025-01-01:1 1 A 2025-01-01:4096]")
	})
}

func TestATableThatWasTruncatedIsNotReadAsEmpty(t *testing.T) {
	for _, c := range []struct{ kind, change string }{
		{"postgres", "TRUNCATE a; INSERT INTO a SELECT * FROM b"},
		{"postgres", "DROP TABLE a; CREATE TABLE a AS SELECT * FROM b"},
		{"postgres", "ALTER TABLE a RENAME TO gone; ALTER TABLE b RENAME TO a"},
		{"mysql", "TRUNCATE a; INSERT INTO a SELECT * FROM b"},
	} {
		t.Run(c.kind, func(t *testing.T) {
			db := inputtest.NewDatabase(t, c.kind)
			newHalves(db)
			s := atOneSnapshot(t, db)
			db.Exec(strings.Split(c.change, "; ")...)
			if _, err := s.Version(t.Context(), "SELECT COUNT(*) FROM a"); !errors.Is(err, olap.ErrVersionGone) {
				t.Errorf("%s gave %v", c.change, err)
			}
		})
	}
}
