package server_test

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/app/server/users"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

func TestOverTheMemoryLimitRequestsAreStoppedAndHealthSaysSo(t *testing.T) {
	source, db := random("Open")
	source.Before = func(ctx context.Context, _ olap.Batch) error {
		<-ctx.Done()
		return ctx.Err()
	}
	runtime.GC() // the live heap is as the last collection found it
	r := start(t, server.Options{Memory: 1000}, db)
	snap := olaptest.Pin(t, r.dial(pivotsync.Options{}))
	if _, err := snap.Read(t.Context(), byYear); !errors.Is(err, olap.ErrLimit) || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("the request gets %v", err)
	}
	if status, text := r.fetch(http.MethodGet, "/healthz", "", nil); status != http.StatusServiceUnavailable ||
		!strings.Contains(text, "memory") {
		t.Errorf("/healthz gives %d %s", status, text)
	}
}

// Bob's request is the older, and it is his array that does not fit.
func TestWhoHoldsMostMemoryGivesWay(t *testing.T) {
	const limit = 512 << 20
	source, db := random("Open")
	annHolds := make(chan struct{})
	source.Before = func(ctx context.Context, b olap.Batch) error {
		if len(b.Searches) == 0 {
			select {
			case <-annHolds:
			case <-ctx.Done():
			}
			return memory.Reserve(ctx, limit/4)
		}
		err := memory.Reserve(ctx, limit/4*3)
		array := make([]byte, limit/4*3)
		close(annHolds)
		<-ctx.Done()
		runtime.KeepAlive(array)
		return cmp.Or(err, ctx.Err())
	}
	d, _ := directory(t, users.User{Name: "ann"}, users.User{Name: "bob"})
	r := start(t, server.Options{Users: d, Memory: limit, Workers: 4}, db)
	ann := olaptest.Pin(t, r.dial(as("ann")))
	bob := olaptest.Pin(t, r.dial(as("bob")))
	var work sync.WaitGroup
	defer work.Wait()
	defer r.stop()
	work.Go(func() {
		olaptest.Eventually(t, "bob's request runs", func() bool { return source.Reads.Load() == 1 })
		if _, err := ann.Read(t.Context(), search("a", 1)); !errors.Is(err, olap.ErrLimit) || !strings.Contains(err.Error(), "--memory") {
			t.Errorf("ann gets %v", err)
		}
	})
	olaptest.Check(t, source.Current(), bob, byYear)
	work.Wait()
}

// search returns a batch that no other text's answers, of about so many bytes for each of the text's.
func search(text string, size int) olap.Batch {
	return olap.Batch{Searches: []olap.Search{{Field: olap.NameField, Text: strings.Repeat(text, size)}}}
}

func TestAScanIsRefusedAnArrayThatDoesNotFit(t *testing.T) {
	source, db := random("Open")
	var size atomic.Int64
	source.Before = func(ctx context.Context, _ olap.Batch) error { return memory.Reserve(ctx, size.Load()) }
	snap := olaptest.Pin(t, start(t, server.Options{Memory: 1 << 30}, db).dial(pivotsync.Options{}))
	size.Store(1 << 30)
	if _, err := snap.Read(t.Context(), byYear); !errors.Is(err, olap.ErrLimit) || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("got %v", err)
	}
	size.Store(8 << 20)
	olaptest.Check(t, source.Current(), snap, byYear)
}

func TestRepliesThatAreNotTakenFillOnlyTheirShare(t *testing.T) {
	const mdx = `WITH MEMBER Measures.Text AS String(1000000, "x") SELECT Measures.Text ON 0, Head([Customer].Members, 24) ON 1 FROM Sales`
	const refusal = "limit of 67108864 bytes"
	source, db := random("Open")
	r := start(t, server.Options{Memory: 256 << 20, Workers: 1, Queue: 10, Patience: time.Hour}, db)
	var deaf []net.Conn
	for range 3 {
		deaf = append(deaf, r.send(post(statement(mdx))))
	}
	olaptest.Eventually(t, "the replies are ready", func() bool { return r.shows(`pivot_queries_total{kind="xmla",outcome="ok"} 3`) })
	client := r.dial(pivotsync.Options{})
	snap := olaptest.Pin(t, client)
	padding := strings.Repeat(" ", 1<<20)
	for _, large := range []string{strings.Replace(mdx, "24", "1", 1), "SELECT FROM Sales" + padding} {
		if _, text := r.fetch(http.MethodPost, "/xmla", statement(large), nil); !strings.Contains(text, refusal) {
			t.Errorf("XMLA gives %.300s", text)
		}
		_, err := client.Execute(t.Context(), remote.Statement{Version: snap.Version().ID, Text: large})
		if !errors.Is(err, olap.ErrBusy) || !strings.Contains(err.Error(), refusal) {
			t.Errorf("/sync gives %v", err)
		}
	}
	olaptest.Check(t, source.Current(), snap, byYear)
	deaf[0].Close()
	olaptest.Eventually(t, "there is room again", func() bool {
		_, err := client.Execute(t.Context(), remote.Statement{Version: snap.Version().ID, Text: "SELECT FROM Sales" + padding})
		return err == nil
	})
}

func TestLargeRequestsTakeTurnsAndSmallOnesPass(t *testing.T) {
	source, db := random("Open")
	proceed := make(chan struct{})
	begun := atomic.Int64{}
	source.Before = func(_ context.Context, b olap.Batch) error {
		if len(b.Searches) > 0 {
			begun.Add(1)
			<-proceed
		}
		return nil
	}
	r := start(t, server.Options{Memory: 512 << 20, Workers: 4, Queue: 10}, db)
	snap := olaptest.Pin(t, r.dial(pivotsync.Options{}))
	var work sync.WaitGroup
	defer work.Wait()
	defer close(proceed)
	for _, letter := range []string{"a", "b"} {
		work.Go(func() { olaptest.Check(t, source.Current(), snap, search(letter, 2<<20)) })
	}
	olaptest.Eventually(t, "both have come", func() bool { return begun.Load() > 0 && r.underWay() == 2 })
	olaptest.Check(t, source.Current(), snap, byYear)
	if begun.Load() != 1 {
		t.Error("both large requests have begun")
	}
}

func TestARefusalSaysThatTheLimitIsTheServers(t *testing.T) {
	_, db := random("Open")
	r := start(t, server.Options{}, db)
	nested := "SELECT " + strings.Repeat("{", 6000) + strings.Repeat("}", 6000) + " ON 0 FROM Sales"
	for _, door := range []string{"ws://" + r.address + "/sync;Execution Location=Server", "http://" + r.address + "/xmla"} {
		_, err := connect(t, "Data Source="+door+";Max Nesting=7000").Query(t.Context(), nested)
		if !errors.Is(err, olap.ErrLimit) || !strings.Contains(err.Error(), "Max Nesting (this ran on the server") {
			t.Errorf("%s: got %v", door, err)
		}
	}
}
