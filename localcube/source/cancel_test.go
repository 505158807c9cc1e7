package source_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/inputtest"
	"github.com/pivotkit/pivotkit/provider"
)

// slowCube builds a cube on a view of MySQL's, and then makes each read of that take 20 seconds.
// The amounts are text, so the first query samples them to find their spelling.
func slowCube(t *testing.T) (db *inputtest.Database, conn *provider.Conn, await func(sleepers int)) {
	db = inputtest.NewDatabase(t, "mysql")
	db.Exec("CREATE TABLE pause (seconds int)", "INSERT INTO pause VALUES (0)",
		"CREATE TABLE raw (sold date, shop varchar(9), amt varchar(9))", "INSERT INTO raw VALUES ('2025-01-01', 'A', '1')",
		"CREATE VIEW f AS SELECT * FROM raw WHERE SLEEP((SELECT seconds FROM pause)) = 0")
	conn = open(t, build(t, db.Location, sales("partitions: {storage: rolap}")), db.Location)
	return db, conn, func(sleepers int) {
		t.Helper()
		const count = "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User sleep'"
		found := -1
		for start := time.Now(); found != sleepers && time.Since(start) < 4*time.Second; time.Sleep(10 * time.Millisecond) {
			inputtest.Must(t, db.DB.QueryRowContext(t.Context(), count).Scan(&found))
		}
		if found != sleepers {
			t.Errorf("the server runs %d slow queries, want %d", found, sleepers)
		}
	}
}

// inBackground sends a query, and returns how to cancel it and wait for its end.
func inBackground(t *testing.T, conn *provider.Conn, mdx string) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { _, _ = conn.Query(ctx, mdx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func TestAQueryThatWaitsForAnothersSampleCanBeStopped(t *testing.T) {
	db, conn, await := slowCube(t)
	db.Exec("UPDATE pause SET seconds = 20")
	defer inBackground(t, conn, grandTotal)()
	await(1)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	start := time.Now()
	_, err := conn.Query(ctx, grandTotal+" WHERE Shop.A")
	if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > 10*time.Second {
		t.Errorf("after %v it gave %v", time.Since(start), err)
	}
}

func TestACancelledStatementLeavesNoQueryInMySQL(t *testing.T) {
	db, conn, await := slowCube(t)
	expect(t, conn, grandTotal, "1")
	db.Exec("UPDATE pause SET seconds = 20")
	stop := inBackground(t, conn, grandTotal)
	await(1)
	stop()
	await(0)
}
