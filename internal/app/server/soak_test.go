package server_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

var soak = flag.Duration("soak", 0, "run TestSoak for this long")

// TestSoak has clients come and go through each protocol, while the file is
// refreshed or replaced every second and links are cut. Between its ten rounds
// it weighs what is left, which must not grow.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give -soak a duration")
	}
	f, r := serveShop(t)
	link := olaptest.NewLink(t, r.address, time.Millisecond)
	standing := connect(t, "Data Source="+link.URL())
	var answers atomic.Int64
	var firstHeap uint64
	var firstGoroutines int
	for round, loads := 0, 0; round < 10 && !t.Failed(); round++ {
		ctx, cancel := context.WithTimeout(t.Context(), *soak/10)
		var work sync.WaitGroup
		work.Go(func() {
			for ctx.Err() == nil {
				askSome(t, standing, &answers)
			}
		})
		for _, source := range []string{link.URL(), link.URL() +
			";Execution Location=Server", link.URL() + ";Auto Synch Period=0", "http://" + r.address + "/xmla"} {
			work.Go(func() { keepVisiting(ctx, t, "Data Source="+source, &answers) })
		}
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			loads++
			f.load(loads)
			if loads%10 == 0 {
				f.build()
				link.Cut()
			} else {
				f.refresh()
			}
		}
		work.Wait()
		cancel()
		r.log.forget()
		heap, goroutines := weigh()
		t.Logf("%d versions, %d answers: heap %d KiB, %d goroutines", loads, answers.Load(), heap>>10, goroutines)
		if round == 0 {
			firstHeap = heap
			firstGoroutines = goroutines
		} else if heap > firstHeap+2<<20 || goroutines > firstGoroutines+10 {
			t.Error("more is held than after the first round")
		}
	}
}

func (r *record) forget() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.text = bytes.Buffer{}
}

func weigh() (heap uint64, goroutines int) {
	time.Sleep(time.Second) // for the server to see the clients go
	runtime.GC()
	runtime.GC() // pools last through one
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return memory.HeapAlloc, runtime.NumGoroutine()
}

func keepVisiting(ctx context.Context, t *testing.T, connection string, answers *atomic.Int64) {
	for ctx.Err() == nil {
		conn, err := provider.Open(t.Context(), connection)
		if err == nil {
			askSome(t, conn, answers)
			_, err = conn.Query(t.Context(), "CREATE SET Sales.Mine AS Geo.Members") // over XMLA, this begins a session
			conn.Close()
		}
		if err != nil && !errors.Is(err, olap.ErrOffline) {
			t.Error(err)
			return
		}
	}
}

// askSome asks a hundred different questions, in which the two countries must agree.
func askSome(t *testing.T, conn *provider.Conn, answers *atomic.Int64) {
	for range 100 {
		time.Sleep(50 * time.Millisecond)
		mdx := fmt.Sprintf("WITH MEMBER Measures.N AS Measures.Units + %d SELECT Geo.Country.Members ON 0 FROM Sales "+
			"WHERE (Date.[2025], Measures.N)", answers.Load())
		result, err := conn.Query(t.Context(), mdx)
		switch {
		case errors.Is(err, olap.ErrOffline):
		case err != nil || result.Cells[0].Value != result.Cells[1].Value:
			t.Errorf("got %+v (%v)", result, err)
			return
		default:
			answers.Add(1)
		}
	}
}
