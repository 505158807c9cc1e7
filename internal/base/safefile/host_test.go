//go:build unix

package safefile_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/mattn/go-sqlite3"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/localcube"
	_ "github.com/pivotkit/pivotkit/localcube/source/parquet"
	_ "github.com/pivotkit/pivotkit/localcube/source/xlsx"
	"github.com/pivotkit/pivotkit/provider"
)

// TestMain lets the test binary be the other process, or an unprivileged one.
func TestMain(m *testing.M) {
	path := os.Getenv("OTHER_DATABASE")
	if os.Getenv("OTHER_SQL") == askIfInUse {
		fmt.Print(isInUse(path))
		return
	} else if path != "" {
		var answer string
		db, err := sql.Open("sqlite3", path+"?_busy_timeout=0")
		if err == nil {
			err = db.QueryRow(os.Getenv("OTHER_SQL")).Scan(&answer)
			_ = db.Close()
		}
		if err != nil {
			answer = err.Error()
		}
		fmt.Print(answer)
		return
	}
	if os.Getenv("AS_NOBODY") != "" {
		if err := syscall.Setuid(65534); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

const askIfInUse = "is it in use?"

// isInUse asks what SQLite does before it deletes a write-ahead log: whether
// another process holds the shared lock. The latest versions look at the -shm file
// too, which would hide a lost lock, but the other program may have any version.
func isInUse(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK, Start: 0x40000002, Len: 510}
	return syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock) == nil && lock.Type != syscall.F_UNLCK
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// elsewhere runs a statement in another process, and returns its value or its error.
func elsewhere(t *testing.T, path, statement string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), os.Args[0])
	command.Env = append(os.Environ(), "OTHER_DATABASE="+path, "OTHER_SQL="+statement, "GORACE=atexit_sleep_ms=0")
	output, err := command.Output()
	must(t, err)
	return string(output)
}

// hold opens a database on one connection, as an application does.
func hold(t *testing.T, path string) (db *sql.DB, run func(statements string)) {
	t.Helper()
	db, err := sql.Open("sqlite3", path+"?_sync=0")
	must(t, err)
	db.SetMaxOpenConns(1)
	t.Cleanup(func() { _ = db.Close() })
	return db, func(statements string) {
		t.Helper()
		_, err := db.Exec(statements)
		must(t, err)
	}
}

const sales = "PRAGMA journal_mode = WAL; CREATE TABLE sales(shop TEXT, amount INTEGER); INSERT INTO sales VALUES ('a', 1), ('b', 2)"

func total(ctx context.Context, location string) string {
	conn, err := provider.Open(ctx, location)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	result, err := conn.Query(ctx, "SELECT Measures.Amount ON 0 FROM Sales")
	if err != nil {
		return err.Error()
	}
	return result.At(0).Formatted()
}

func build(ctx context.Context, location, from, cube string) error {
	def, err := localcube.ParseDefinition("sales.yaml", fmt.Appendf(nil,
		`{source: %q, tables: [{name: sales, from: %q}], cubes: [{name: Sales, from: sales,
		  dimensions: [{name: Shop, levels: [{name: Shop, column: shop}]}], measures: [{name: Amount, sum: amount}]}]}`, location, from))
	if err == nil {
		_, err = localcube.Build(ctx, def, cube, localcube.BuildOptions{})
	}
	return err
}

// touch names a file wherever a file can be named. Most of these fail, as they should.
func touch(t *testing.T, path string) {
	ctx := t.Context()
	dir := filepath.Dir(path)
	cube := filepath.Join(t.TempDir(), "other.cub")
	total(ctx, path)
	total(ctx, dir)
	_, _ = localcube.Infer(ctx, path, localcube.InferOptions{})
	_, _ = localcube.Infer(ctx, path+"*", localcube.InferOptions{})
	_, _ = localcube.ReadDefinition(path)
	_ = build(ctx, dir, filepath.Base(path), cube)
	if err := safefile.Replace(path, []byte("text"), 0o666); err == nil {
		t.Errorf("%s was replaced", path)
	}
}

func TestTheHostKeepsItsRows(t *testing.T) {
	for _, name := range []string{"app.db", "app.csv", "app.txt", "app.yaml", "app.xlsx", "app.parquet", "app.cub"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), name)
			_, run := hold(t, path)
			run(sales)
			if got := total(t.Context(), path); name == "app.db" && got != "3" {
				t.Errorf("the total is %s", got)
			}
			touch(t, path)
			if err := build(t.Context(), path, "sales", path); err == nil {
				t.Error("a cube has replaced the database")
			}
			if elsewhere(t, path, askIfInUse) != "true" {
				t.Error("the host has lost its lock")
			}
			elsewhere(t, path, "SELECT count(*) FROM sales")
			run("INSERT INTO sales VALUES ('c', 4)")
			if got := elsewhere(t, path, "SELECT sum(amount) FROM sales"); got != "7" {
				t.Errorf("another process finds %s, want 7", got)
			}
		})
	}
}

func TestTheHostKeepsItsWriteLock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "app.db")
	link := filepath.Join(filepath.Dir(path), "link.csv")
	_, run := hold(t, path)
	run(sales + "; BEGIN IMMEDIATE")
	must(t, os.Symlink(path+"-shm", link))
	for _, companion := range []string{path + "-shm", path + "-wal", link} {
		touch(t, companion)
		if got := elsewhere(t, path, "BEGIN IMMEDIATE"); got != "database is locked" {
			t.Fatalf("after %s, a second writer gets: %s", companion, got)
		}
	}
}

func TestACubeFileKeepsItsLock(t *testing.T) {
	data := filepath.Join(t.TempDir(), "sales.csv")
	cube := filepath.Join(t.TempDir(), "sales.cub")
	must(t, os.WriteFile(data, []byte("shop,amount\na,1\n"), 0o666))
	must(t, build(t.Context(), data, "sales", cube))
	_, run := hold(t, cube)
	run("BEGIN IMMEDIATE") // as a refresh in this process does
	touch(t, cube)
	if got := elsewhere(t, cube, "BEGIN IMMEDIATE"); got != "database is locked" {
		t.Errorf("a second writer gets: %s", got)
	}
}

// On Unix, //tmp is /tmp, and has the form of a network share.
func TestPathsWithTwoLeadingSlashes(t *testing.T) {
	dir := "/" + t.TempDir()
	_, run := hold(t, dir+"/50% #1.db")
	run(sales)
	must(t, build(t.Context(), dir+"/50% #1.db", "sales", dir+"/sales.cub"))
	if got := total(t.Context(), dir+"/sales.cub"); got != "3" {
		t.Errorf("the total is %s", got)
	}
}

// ranAsNobody runs the test in a process that permissions apply to, if this is none.
func ranAsNobody(t *testing.T) bool {
	if os.Getuid() != 0 {
		return false
	}
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), "AS_NOBODY=1", "TMPDIR=/tmp", "GOTMPDIR=")
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}
	return true
}

// frozen copies some of the files of an open database to a folder that cannot be written.
func frozen(t *testing.T, path string, suffixes ...string) string {
	dir := t.TempDir()
	for _, suffix := range suffixes {
		must(t, exec.CommandContext(t.Context(), "cp", path+suffix, dir).Run())
	}
	must(t, os.Chmod(dir, 0o555))
	t.Cleanup(func() { _ = os.Chmod(dir, 0o755) })
	return filepath.Join(dir, filepath.Base(path))
}

func TestWriteAheadLogInAReadOnlyFolder(t *testing.T) {
	if ranAsNobody(t) {
		return
	}
	path := filepath.Join(t.TempDir(), "app.db")
	_, run := hold(t, path)
	run(sales + "; PRAGMA wal_checkpoint(TRUNCATE)")
	closed := frozen(t, path, "")
	run("INSERT INTO sales VALUES ('c', 4)")
	for copied, want := range map[string]string{closed: "3", frozen(t, path, "", "-wal"): "7", frozen(t, path, "", "-wal", "-shm"): "7"} {
		before, _ := filepath.Glob(copied + "*")
		got := total(t.Context(), copied)
		after, _ := filepath.Glob(copied + "*")
		if got != want || len(after) != len(before) {
			t.Errorf("%v: the total is %s, want %s; it leaves %v", before, got, want, after)
		}
	}
}

func TestAWriterStartsInAReadOnlyFolder(t *testing.T) {
	if ranAsNobody(t) {
		return
	}
	path := filepath.Join(t.TempDir(), "app.db")
	owner, run := hold(t, path)
	run(sales)
	must(t, owner.Close())
	dir := filepath.Dir(path)
	must(t, os.Chmod(dir, 0o555))
	reader := sql.OpenDB(dialer(path))
	defer reader.Close()
	rows, err := reader.Query("SELECT amount FROM sales")
	must(t, os.Chmod(dir, 0o755))
	must(t, err)
	defer rows.Close()
	rows.Next()

	_, run = hold(t, path)
	run("INSERT INTO sales VALUES ('c', 4)")
	for rows.Next() {
		continue
	}
	if err := rows.Err(); err == nil || !strings.Contains(err.Error(), "changed while it was read") {
		t.Errorf("the query in progress ends with %v", err)
	}
	var sum int
	must(t, reader.QueryRow("SELECT sum(amount) FROM sales").Scan(&sum))
	if sum != 7 {
		t.Errorf("the next query finds %d, want 7", sum)
	}
}

type dialer string

func (dialer) Driver() driver.Driver { return &sqlite3.SQLiteDriver{} }

func (path dialer) Connect(context.Context) (driver.Conn, error) {
	return safefile.Dial(path.Driver(), string(path))
}
