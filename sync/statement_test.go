package sync_test

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/pivotkit/pivotkit/internal/base/scope"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// transactions stands for a database: it begins one for each scope that reads.
type transactions struct {
	mu          sync.Mutex
	begun, open int
}

func (all *transactions) read(ctx context.Context, _ olap.Batch) error {
	scope.Value(scope.Of(ctx), all, func() *transactions {
		all.mu.Lock()
		defer all.mu.Unlock()
		all.begun++
		all.open++
		return all
	})
	return nil
}

func (all *transactions) Close() error {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.open--
	return nil
}

func (all *transactions) await(t *testing.T, what string, begun, open int) {
	t.Helper()
	olaptest.Eventually(t, what, func() bool {
		all.mu.Lock()
		defer all.mu.Unlock()
		return all.begun == begun && all.open == open
	})
}

func TestAStatementHasOneTransactionWhileItsConnectionLasts(t *testing.T) {
	var all transactions
	r := newRig(t, pivotsync.HandlerOptions{}, all.read)
	r.db.Version.Partitions[olaptest.Sales][0].InDatabase = true
	client := r.dial(t, often)
	await := expect(t, client)

	first := olaptest.Pin(t, client)
	second := olaptest.Pin(t, client)
	for _, snapshot := range []olap.Snapshot{first, second, first} {
		olaptest.Check(t, r.db, snapshot, r.by("Year"))
	}
	all.await(t, "each statement has a transaction", 2, 2)
	first.Close()
	all.await(t, "the first ends with its statement", 2, 1)

	r.Cut()
	await(remote.Offline)
	await(remote.Online)
	all.await(t, "the second ends with the connection", 2, 0)
	if _, err := second.Read(t.Context(), r.by("Month")); !errors.Is(err, olap.ErrVersionGone) {
		t.Errorf("a read on the next connection gives %v", err)
	}
	olaptest.Check(t, r.db, olaptest.Pin(t, client), r.by("Month"))
}

func TestFewStatementsKeepATransactionWhileTheyCompute(t *testing.T) {
	var all transactions
	r := newRig(t, pivotsync.HandlerOptions{}, all.read)
	r.db.Version.Partitions[olaptest.Sales][0].InDatabase = true
	var snapshots []olap.Snapshot
	for range 2 {
		client := r.dial(t, often)
		for range 10 {
			snapshot := olaptest.Pin(t, client)
			olaptest.Check(t, r.db, snapshot, r.by("Year"))
			snapshots = append(snapshots, snapshot)
		}
	}
	all.await(t, "the server ends all transactions but 16", 20, 16)
	busy := 0
	for _, snapshot := range snapshots {
		if _, err := snapshot.Read(t.Context(), r.by("Month")); errors.Is(err, olap.ErrBusy) {
			busy++
		} else if err != nil {
			t.Error(err)
		}
	}
	if busy != 4 {
		t.Errorf("%d statements were refused, want 4", busy)
	}
}
