package sync_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

func limited(err error, words string) bool {
	return errors.Is(err, olap.ErrLimit) && strings.Contains(err.Error(), words)
}

func TestLimits(t *testing.T) {
	var started, stopped atomic.Int64
	r := newRig(t, pivotsync.HandlerOptions{Timeout: time.Millisecond}, blocked(&started, &stopped))
	if _, _, err := read(t.Context(), r.dial(t, pivotsync.Options{}), r.by("Month")); !limited(err, "time limit of 1ms") {
		t.Errorf("past the time limit: %v", err)
	}
	r = newRig(t, pivotsync.HandlerOptions{MaxConnections: 1, MaxRequestBytes: 100}, nil)
	search := olap.Batch{Searches: []olap.Search{{Field: olap.NameField, Text: strings.Repeat("x", 100)}}}
	if _, _, err := read(t.Context(), r.dial(t, pivotsync.Options{}), search); !limited(err, "takes at most 100") {
		t.Errorf("a long request: %v", err)
	}
	if _, err := pivotsync.Dial(t.Context(), r.URL(), pivotsync.Options{}); !errors.Is(err, olap.ErrBusy) ||
		!strings.Contains(err.Error(), "limit of 1 connections") {
		t.Errorf("a second connection: %v", err)
	}
}

func TestCallsPastTheLimitWaitInTheClient(t *testing.T) {
	var started atomic.Int64
	proceed := make(chan struct{})
	r := newRig(t, pivotsync.HandlerOptions{}, func(context.Context, olap.Batch) error {
		started.Add(1)
		<-proceed
		return nil
	})
	client := r.dial(t, pivotsync.Options{})
	snap := olaptest.Pin(t, client)
	var work sync.WaitGroup
	for range 3 * wire.FewCalls {
		work.Go(func() { olaptest.Check(t, r.db, snap, r.by("Year")) })
	}
	olaptest.Eventually(t, "the calls start", func() bool { return started.Load() >= wire.FewCalls })
	if err := client.Refresh(t.Context()); err != nil || started.Load() != wire.FewCalls {
		t.Errorf("%d calls are open, and a check gives %v", started.Load(), err)
	}
	close(proceed)
	work.Wait()
}

func TestVersionsPastTheLimitAreDropped(t *testing.T) {
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	client := r.dial(t, pivotsync.Options{NoPing: true})
	random := olaptest.Rand(1)
	var snaps []olap.Snapshot
	for range 17 {
		snaps = append(snaps, olaptest.Pin(t, client))
		r.source.Set(r.source.Current().Reload(random, olaptest.Sales, 0))
	}
	if open := r.source.Open.Load(); open != 16 {
		t.Errorf("the server keeps %d versions", open)
	}
	olaptest.Check(t, r.db, snaps[0], r.by("Year"))
	if _, err := snaps[1].Read(t.Context(), r.by("Year")); !errors.Is(err, olap.ErrVersionGone) {
		t.Errorf("the second version gives %v", err)
	}
}

func TestALongBatchGoesAsSeveralCalls(t *testing.T) {
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	batch := r.by("Year")
	batch.Searches = slices.Repeat([]olap.Search{{Field: olap.NameField}}, wire.MaxEntries+1)
	batch.Searches[wire.MaxEntries] = olap.Search{Field: olap.NameField, Within: olap.Range{Hi: 2}, Text: "Year 1"}
	reply := olaptest.Read(t, olaptest.Pin(t, r.dial(t, pivotsync.Options{})), batch)
	if len(reply.Slices) != 1 || !slices.Equal(reply.Found[wire.MaxEntries], olap.SetOf(1)) || r.source.Reads.Load() != 2 {
		t.Errorf("%d reads give %d slices, and find %v", r.source.Reads.Load(), len(reply.Slices), reply.Found[wire.MaxEntries:])
	}
}

// Our own client keeps these limits, so the frames are sent by hand.
func TestAnotherClientIsToldTheLimit(t *testing.T) {
	var started, stopped atomic.Int64
	r := newRig(t, pivotsync.HandlerOptions{}, blocked(&started, &stopped))
	reading := func(batch olap.Batch) []byte {
		return wire.Append(nil, &wire.Read{Version: r.db.Version.ID, Batch: batch})
	}
	var levels olap.Product
	for level := range olap.LevelID(257) {
		levels = append(levels, olap.Term{Level: level, Members: olap.SetOf(0)})
	}
	for want, bodies := range map[string][][]byte{
		"limit of 100000 entries": {reading(olap.Batch{Pages: make([]olap.PageRequest, wire.MaxEntries+1)})},
		"limit of 256 levels":     {reading(r.by("Year", levels...))},
		"limit of 64 open calls":  slices.Repeat([][]byte{reading(r.by("Month"))}, wire.FewCalls+1),
	} {
		socket, response, err := (&websocket.Dialer{Subprotocols: []string{wire.Protocol}}).Dial(r.URL(), nil)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		for i, body := range bodies {
			err = errors.Join(err,
				socket.WriteMessage(websocket.BinaryMessage, wire.Frame{Kind: wire.KindRead, Call: uint64(i + 1), Body: body}.Bytes()))
		}
		var said []byte
		for err == nil && !bytes.Contains(said, []byte("limit of")) {
			_, said, err = socket.ReadMessage()
		}
		socket.Close()
		if !strings.Contains(fmt.Sprint(string(said), err), want) {
			t.Errorf("got %q and %v; want %q", said, err, want)
		}
	}
}
