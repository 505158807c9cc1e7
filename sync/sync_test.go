package sync_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"github.com/pivotkit/pivotkit/cache"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// rig is a handler of a random database, behind a link.
type rig struct {
	*olaptest.Link
	db      *olaptest.Database
	source  *olaptest.Source
	handler *pivotsync.Handler
}

func newRig(t *testing.T, o pivotsync.HandlerOptions, before func(context.Context, olap.Batch) error) *rig {
	t.Helper()
	r := &rig{db: olaptest.Random(1)}
	r.source = olaptest.NewSource(r.db)
	r.source.Before = before
	o.Open = func(*http.Request, string, []string) (pivotsync.Access, error) {
		return pivotsync.Access{Source: r.source}, nil
	}
	r.handler = pivotsync.NewHandler(o)
	server := httptest.NewServer(r.handler)
	t.Cleanup(func() {
		r.handler.Close()
		server.Close()
		if n := r.source.Open.Load(); n != 0 {
			t.Errorf("the handler left %d snapshots open", n)
		}
	})
	r.Link = olaptest.NewLink(t, server.Listener.Addr().String(), 0)
	return r
}

func (r *rig) dial(t *testing.T, o pivotsync.Options) remote.Client {
	t.Helper()
	client, err := pivotsync.Dial(t.Context(), r.URL(), o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client.(remote.Client)
}

var often = pivotsync.Options{PingPeriod: 5 * time.Millisecond}

func (r *rig) by(level string, filter ...olap.Term) olap.Batch {
	return olap.Batch{
		Slices: []olap.Request{{Measures: []olap.MeasureID{0}, Grain: []olap.LevelID{r.db.Level(level)}, Filter: olap.AnyOf(filter)}},
	}
}

func TestContract(t *testing.T) {
	for _, o := range []pivotsync.Options{{}, {NoPing: true}} {
		olaptest.Contract(t, newRig(t, pivotsync.HandlerOptions{}, nil).dial(t, o), 1)
	}
}

func TestRoundTrips(t *testing.T) {
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	for _, c := range []struct {
		noPing bool
		checks int64
	}{{false, 0}, {true, 1}} {
		source := cache.New(r.dial(t, pivotsync.Options{NoPing: c.noPing}), cache.Options{})
		for _, step := range []struct {
			name  string
			batch olap.Batch
			want  int64
		}{
			{"a first request", r.by("Month"), 1},
			{"a repeat", r.by("Month"), 0},
			{"a subset", r.by("Month", olap.Term{Level: r.db.Level("Year"), Members: olap.SetOf(1)}), 0},
			{"a roll-up", r.by("Quarter"), 0},
		} {
			var trips atomic.Int64
			ctx := remote.WithRoundTrips(t.Context(), &trips)
			if _, _, err := read(ctx, source, step.batch); err != nil || trips.Load() != step.want+c.checks {
				t.Errorf("with a period of %v, %s took %d round trips (%v); want %d",
					c.noPing, step.name, trips.Load(), err, step.want+c.checks)
			}
		}
	}
}

func read(ctx context.Context, source olap.Source, batch olap.Batch) (olap.Reply, *olap.Version, error) {
	snap, err := source.Snapshot(ctx)
	if err != nil {
		return olap.Reply{}, nil, err
	}
	defer snap.Close()
	reply, err := snap.Read(ctx, batch)
	return reply, snap.Version(), err
}

// blocked holds up the requests for months until their context ends.
func blocked(started, stopped *atomic.Int64) func(context.Context, olap.Batch) error {
	return func(ctx context.Context, b olap.Batch) error {
		if len(b.Slices) == 0 || b.Slices[0].Grain[0] != 2 {
			return nil
		}
		started.Add(1)
		<-ctx.Done()
		stopped.Add(1)
		return ctx.Err()
	}
}

func TestCancellingStopsTheServersWorkAndNoOtherCall(t *testing.T) {
	var started, stopped atomic.Int64
	r := newRig(t, pivotsync.HandlerOptions{}, blocked(&started, &stopped))
	snap := olaptest.Pin(t, r.dial(t, pivotsync.Options{}))
	ctx, cancel := context.WithCancel(t.Context())
	failure := make(chan error)
	go func() {
		_, err := snap.Read(ctx, r.by("Month"))
		failure <- err
	}()
	olaptest.Eventually(t, "the server starts", func() bool { return started.Load() == 1 })
	olaptest.Check(t, r.db, snap, r.by("Year"))
	cancel()
	if err := <-failure; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	olaptest.Eventually(t, "the server stops", func() bool { return stopped.Load() == 1 })
	olaptest.Check(t, r.db, snap, r.by("City"))
}

func TestErrorsKeepTheirKind(t *testing.T) {
	var next atomic.Pointer[error]
	r := newRig(t, pivotsync.HandlerOptions{}, func(context.Context, olap.Batch) error { return *next.Load() })
	client := r.dial(t, pivotsync.Options{})
	for _, kind := range []error{olap.ErrOverflow, olap.ErrDamaged, olap.ErrUnprocessed, olap.ErrBusy, olap.ErrDenied} {
		sent := fmt.Errorf("partition 1997: %w", kind)
		next.Store(&sent)
		if _, _, err := read(t.Context(), client, r.by("Year")); !errors.Is(err, kind) || err.Error() != sent.Error() {
			t.Errorf("sent %v, got %v", sent, err)
		}
	}
}

func TestLargeRepliesComeInParts(t *testing.T) {
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	var batch olap.Batch
	for range 40 {
		batch.Pages = append(batch.Pages, olap.PageRequest{Level: r.db.Level("Customer"), Field: olap.NameField})
	}
	olaptest.Check(t, r.db, olaptest.Pin(t, r.dial(t, pivotsync.Options{})), batch)
	small := r.dial(t, pivotsync.Options{MaxReplyBytes: 2 * wire.MaxPart})
	if _, _, err := read(t.Context(), small, batch); !limited(err, "client's limit of 65536 bytes") {
		t.Errorf("past MaxReplyBytes: %v", err)
	}
	olaptest.Check(t, r.db, olaptest.Pin(t, small), r.by("Year"))

	client := newRig(t, pivotsync.HandlerOptions{MaxReplyBytes: 2 * wire.MaxPart}, nil).dial(t, pivotsync.Options{})
	if _, _, err := read(t.Context(), client, batch); !limited(err, "server's limit of 65536 bytes") {
		t.Errorf("past the server's MaxReplyBytes: %v", err)
	}
	olaptest.Check(t, r.db, olaptest.Pin(t, client), r.by("Year"))
}

// expect subscribes, and returns a function that waits for the next event.
func expect(t *testing.T, client remote.Client) func(remote.EventKind) {
	events := make(chan remote.Event, 100)
	t.Cleanup(client.Subscribe(func(e remote.Event) { events <- e }))
	return func(kind remote.EventKind) {
		t.Helper()
		olaptest.Eventually(t, "an event comes", func() bool { return len(events) > 0 })
		if e := <-events; e.Kind != kind {
			t.Fatalf("got the event %+v; want kind %d", e, kind)
		}
	}
}

func TestASnapshotKeepsItsVersionAfterAChange(t *testing.T) {
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	client := r.dial(t, often)
	old := olaptest.Pin(t, client)
	next := r.db.Reload(olaptest.Rand(1), olaptest.Sales, 0)
	await := expect(t, client)
	r.source.Set(next)
	await(remote.DataChanged)
	olaptest.Check(t, next, olaptest.Pin(t, client), r.by("Year"))
	olaptest.Check(t, r.db, old, r.by("Year"))
	old.Close()
	olaptest.Eventually(t, "the server lets the old version go", func() bool { return r.source.Open.Load() == 1 })
}

func TestTheCacheAnswersWhileTheServerIsAway(t *testing.T) {
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	client := r.dial(t, often)
	source := cache.New(client, cache.Options{})
	await := expect(t, client)
	olaptest.Check(t, r.db, olaptest.Pin(t, source), r.by("Month"))
	r.Down.Store(true)
	r.Cut()
	await(remote.Offline)
	snap := olaptest.Pin(t, source)
	olaptest.Check(t, r.db, snap, r.by("Year"))
	if f := snap.Freshness(); !f.Offline || f.AsOf.IsZero() {
		t.Errorf("the freshness is %+v", f)
	}
	if _, err := snap.Read(t.Context(), r.by("City")); !errors.Is(err, olap.ErrOffline) || !strings.Contains(err.Error(), r.URL()) {
		t.Errorf("a miss gives %v", err)
	}
	next := r.db.Reload(olaptest.Rand(1), olaptest.Sales, 0)
	r.source.Set(next)
	r.Down.Store(false)
	await(remote.Online)
	await(remote.DataChanged)
	olaptest.Check(t, next, olaptest.Pin(t, source), r.by("Year"))
	if _, err := snap.Read(t.Context(), r.by("City")); !errors.Is(err, olap.ErrVersionGone) {
		t.Errorf("the old snapshot gives %v", err)
	}
}

func TestASilentServerIsGivenUp(t *testing.T) {
	r := newRig(t, pivotsync.HandlerOptions{Heartbeat: 100 * time.Millisecond}, nil)
	client := r.dial(t, pivotsync.Options{ConnectTimeout: time.Second})
	r.Silent.Store(true)
	if _, _, err := read(t.Context(), client, r.by("Year")); !errors.Is(err, olap.ErrOffline) || !strings.Contains(err.Error(), "silent") {
		t.Errorf("got %v", err)
	}
	if _, err := pivotsync.Dial(t.Context(),
		r.URL(), pivotsync.Options{ConnectTimeout: 10 * time.Millisecond}); !errors.Is(err, olap.ErrOffline) {
		t.Errorf("dialling gives %v", err)
	}
	r.Silent.Store(false)
	olaptest.Eventually(t, "the client is back", client.Online)
}

func TestShutdownLetsCallsFinish(t *testing.T) {
	started := make(chan struct{})
	proceed := make(chan struct{})
	r := newRig(t, pivotsync.HandlerOptions{}, func(context.Context, olap.Batch) error {
		close(started)
		<-proceed
		return nil
	})
	snap := olaptest.Pin(t, r.dial(t, pivotsync.Options{}))
	var work sync.WaitGroup
	defer work.Wait()
	work.Go(func() {
		if _, err := snap.Read(t.Context(), r.by("Year")); err != nil {
			t.Error(err)
		}
	})
	<-started
	work.Go(func() {
		if err := r.handler.Shutdown(t.Context()); err != nil {
			t.Error(err)
		}
	})
	olaptest.Eventually(t, "new clients are refused", func() bool {
		client, err := pivotsync.Dial(t.Context(), r.URL(), pivotsync.Options{})
		if err == nil {
			client.Close()
		}
		return err != nil
	})
	close(proceed)
}

func TestHandshakesAndFramesThatAreWrong(t *testing.T) {
	r := newRig(t, pivotsync.HandlerOptions{Origins: []string{"https://app.example"}}, nil)
	for _, c := range []struct {
		protocol, origin string
		status           int
	}{
		{"pivotkit.v0", "", http.StatusUpgradeRequired},
		{wire.Protocol, "https://other.example", http.StatusForbidden},
		{wire.Protocol, "null", http.StatusForbidden},
		{wire.Protocol, "https://app.example", http.StatusSwitchingProtocols},
	} {
		socket, response, _ := (&websocket.Dialer{Subprotocols: []string{c.protocol}}).Dial(r.URL(), http.Header{"Origin": {c.origin}})
		response.Body.Close()
		if response.StatusCode != c.status {
			t.Errorf("%+v: status %d", c, response.StatusCode)
		}
		if socket == nil {
			continue
		}
		err := socket.WriteMessage(websocket.BinaryMessage, []byte{byte(wire.KindRead)})
		for err == nil {
			_, _, err = socket.ReadMessage()
		}
		socket.Close()
		if !strings.Contains(err.Error(), "malformed") {
			t.Errorf("half a frame gives %v", err)
		}
	}
}

// Clients with small and large caches ask at random, while versions change and connections are cut.
func TestEveryAnswerIsOfOneVersion(t *testing.T) {
	const clients, answersEach = 12, 25
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	var versions sync.Map
	var answers atomic.Int64
	versions.Store(r.db.Version.ID, r.db)
	var work sync.WaitGroup
	for i := range uint64(clients) {
		options := []pivotsync.Options{often, often, {NoPing: true}}[i%3]
		source := cache.New(r.dial(t, options), cache.Options{MaxBytes: []int64{cache.Unlimited, 20_000}[i%2]})
		for j := range uint64(2) {
			work.Go(func() {
				asker := olaptest.Asker{Rand: olaptest.Rand(2*i + j), Schema: r.db.Schema}
				request := asker.Request()
				for done := 0; done < answersEach && !t.Failed(); request = asker.Near(request) {
					batch := olap.Batch{Slices: []olap.Request{request, asker.Near(request)}}
					reply, version, err := read(t.Context(), source, batch)
					if errors.Is(err, olap.ErrOffline) || errors.Is(err, olap.ErrVersionGone) {
						time.Sleep(5 * time.Millisecond)
						continue
					} else if err == nil {
						db, _ := versions.Load(version.ID)
						err = db.(*olaptest.Database).Differs(batch, reply)
					}
					done++
					if err != nil {
						t.Errorf("client %d: %v", i, err)
					}
					answers.Add(1)
				}
			})
		}
	}
	random := olaptest.Rand(1)
	for step := int64(1); step < 2*clients*answersEach/10 && !t.Failed(); step++ {
		olaptest.Eventually(t, "more answers come", func() bool { return answers.Load() >= 10*step || t.Failed() })
		next := r.source.Current().Next(random)
		versions.Store(next.Version.ID, next)
		r.source.Set(next)
		if step%6 == 0 {
			r.Cut()
		}
	}
	work.Wait()
}
