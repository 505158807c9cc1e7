package source_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/provider"
)

// forEachDatabase runs a test on an empty database of each kind that has snapshots.
func forEachDatabase(t *testing.T, test func(t *testing.T, kind string, db *inputtest.Database)) {
	for _, kind := range []string{"sqlite", "postgres", "mysql"} {
		t.Run(kind, func(t *testing.T) {
			db := inputtest.NewDatabase(t, kind)
			if kind == "sqlite" { // so that a writer need not wait for readers
				db.Exec("PRAGMA journal_mode = WAL")
			}
			test(t, kind, db)
		})
	}
}

// sales defines the cube C on the table f (sold, shop, amt), with some more settings.
func sales(settings string) string {
	return `
cubes:
  - name: C
    from: f
    dimensions:
      - {name: Date, date: sold}
      - {name: Shop, levels: [{name: shop}]}
    measures: [{name: Amt, sum: amt}]
    ` + settings + "\n"
}

const (
	grandTotal = "SELECT Measures.Amt ON 0 FROM C"
	eachShop   = "SELECT Measures.Amt ON 0, Shop.Members ON 1 FROM C"
	eachMonth  = "SELECT Measures.Amt ON 0, NON EMPTY Date.Month.Members ON 1 FROM C"
)

func tryBuild(t *testing.T, location, yaml string, o localcube.BuildOptions) (string, error) {
	t.Helper()
	def, err := localcube.ParseDefinition("c.yaml", []byte(yaml))
	inputtest.Must(t, err)
	def.Source = location
	path := filepath.Join(t.TempDir(), "c.cub")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err = localcube.Build(ctx, def, path, o)
	return path, err
}

func build(t *testing.T, location, yaml string) string {
	t.Helper()
	path, err := tryBuild(t, location, yaml, localcube.BuildOptions{})
	inputtest.Must(t, err)
	return path
}

func refresh(t *testing.T, path, location string) {
	t.Helper()
	_, err := localcube.Refresh(t.Context(), path, localcube.ProcessOptions{Location: location})
	inputtest.Must(t, err)
}

func connect(t *testing.T, connection string) *provider.Conn {
	t.Helper()
	conn, err := provider.Open(t.Context(), connection)
	inputtest.Must(t, err)
	t.Cleanup(func() { inputtest.Must(t, conn.Close()) })
	return conn
}

// open connects to a cube file, which may contact its database.
func open(t *testing.T, path, location string) *provider.Conn {
	t.Helper()
	return connect(t, fmt.Sprintf("Data Source=%s;Source_DSN=%q", path, location))
}

// ask returns the cells of a query with spaces between them, or "error: " and a message.
func ask(t *testing.T, conn *provider.Conn, mdx string) string {
	t.Helper()
	result, err := conn.Query(t.Context(), mdx)
	if err != nil {
		return "error: " + err.Error()
	}
	var cells []string
	for _, cell := range result.Cells {
		if cell.Err != nil {
			return "error: " + cell.Err.Error()
		}
		if cell.Value.IsEmpty() {
			cells = append(cells, "∅")
		} else {
			cells = append(cells, cell.Value.String())
		}
	}
	return strings.Join(cells, " ")
}

func expect(t *testing.T, conn *provider.Conn, mdx, want string) {
	t.Helper()
	inputtest.Expect(t, ask(t, conn, mdx), want)
}

// keepWriting runs the same statements again and again, as one transaction, until the test ends.
func keepWriting(t *testing.T, db *inputtest.Database, statements ...string) {
	stop := make(chan struct{})
	written := make(chan struct{})
	once := func() error {
		tx, err := db.DB.Begin()
		if err != nil {
			return err
		}
		for _, statement := range statements {
			if _, err := tx.Exec(statement); err != nil {
				_ = tx.Rollback()
				return err
			}
		}
		return tx.Commit()
	}
	var writer sync.WaitGroup
	writer.Go(func() {
		begun := sync.OnceFunc(func() { close(written) })
		defer begun()
		for {
			if err := once(); err != nil {
				t.Errorf("the writer failed: %v", err)
				return
			}
			begun()
			select {
			case <-stop:
				return
			case <-time.After(200 * time.Microsecond):
			}
		}
	})
	t.Cleanup(func() {
		close(stop)
		writer.Wait()
	})
	<-written
}
