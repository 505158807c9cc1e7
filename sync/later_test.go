package sync_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// upgrade is what a server of a later release does otherwise than ours.
type upgrade struct {
	protocol string
	welcome  func(*wire.Welcome)
	state    func(*wire.State) // of one that has a version and a schema
	away     bool
}

// relay stands before a server, and makes it seem one of a later release.
type relay struct {
	url    string
	server string

	mu      sync.Mutex
	upgrade upgrade
	sockets []*websocket.Conn
}

func newRelay(t *testing.T, server string) *relay {
	r := &relay{server: server}
	listener := httptest.NewServer(r)
	t.Cleanup(func() {
		r.restart(upgrade{away: true})
		listener.Close()
	})
	r.url = "ws" + strings.TrimPrefix(listener.URL, "http")
	return r
}

// restart ends all connections.
func (r *relay) restart(as upgrade) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.upgrade = as
	for _, socket := range r.sockets {
		socket.Close()
	}
	r.sockets = nil
}

func (r *relay) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	client, server, as := r.connect(w, request)
	if client == nil {
		return
	}
	var back sync.WaitGroup
	back.Go(func() { forward(server, client, as) })
	forward(client, server, as)
	back.Wait()
}

func (r *relay) connect(w http.ResponseWriter, request *http.Request) (client, server *websocket.Conn, as upgrade) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.upgrade.away:
		panic(http.ErrAbortHandler)
	case r.upgrade.protocol != "":
		http.Error(w, "this server speaks "+r.upgrade.protocol, http.StatusUpgradeRequired)
		return nil, nil, as
	}
	server, response, err := (&websocket.Dialer{Subprotocols: []string{wire.Protocol}}).Dial(r.server, nil)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	response.Body.Close()
	client, err = (&websocket.Upgrader{Subprotocols: []string{wire.Protocol}}).Upgrade(w, request, nil)
	if err != nil {
		server.Close()
		return nil, nil, as
	}
	r.sockets = append(r.sockets, client, server)
	return client, server, r.upgrade
}

func forward(from, to *websocket.Conn, as upgrade) {
	defer to.Close()
	for {
		_, data, err := from.ReadMessage()
		if err != nil || to.WriteMessage(websocket.BinaryMessage, as.rewrite(data)) != nil {
			return
		}
	}
}

func (u upgrade) rewrite(data []byte) []byte {
	frame, _ := wire.ParseFrame(data) // both sides are ours
	var welcome wire.Welcome
	var state wire.State
	switch ctx := context.Background(); {
	case u.welcome != nil && frame.Kind == wire.KindWelcome && wire.Decode(ctx, frame.Body, &welcome) == nil:
		u.welcome(&welcome)
		frame.Body = wire.Append(nil, &welcome)
	case u.state != nil && frame.Kind == wire.KindCheck:
		frame.Body = wire.Append(nil, &wire.Check{}) // as if the client's version were out of date
	case u.state != nil && frame.Kind == wire.KindResult && wire.Decode(ctx, frame.Body, &state) == nil && state.Schema != nil:
		u.state(&state)
		frame.Body = wire.Append(nil, &state)
	}
	return frame.Bytes()
}

// upgrades has servers that this release would misread, by what its refusal says.
var upgrades = map[string]upgrade{
	`the server needs the feature "tickets"`: {welcome: func(w *wire.Welcome) { w.Requires = []string{"roles", "tickets"} }},
	`needs the feature "currencies"`: {state: func(s *wire.State) {
		s.Requires = append(s.Requires, "currencies")
		s.Schema.Measures[0].Group = 99 // it may mean something with that feature
	}},
	`the value "aggregator 6"`: {state: func(s *wire.State) { s.Schema.Measures[0].Aggregator = olap.DistinctCount + 1 }},
	`the value "dialect 2"`:    {state: func(s *wire.State) { s.Schema.Dialect = olap.Mondrian + 1 }},
	"speaks pivotkit.v99":      {protocol: "pivotkit.v99"},
}

func isRefusal(err error, words string) bool {
	return errors.Is(err, olap.ErrUnsupported) && !errors.Is(err, olap.ErrOffline) && strings.Contains(err.Error(), words)
}

func TestALaterServerIsRefusedByName(t *testing.T) {
	r := newRelay(t, newRig(t, pivotsync.HandlerOptions{}, nil).URL())
	for want, later := range upgrades {
		r.restart(later)
		if _, err := pivotsync.Dial(t.Context(), r.url, pivotsync.Options{Redial: true}); !isRefusal(err, want) {
			t.Errorf("got %v; want %s", err, want)
		}
	}
}

func TestNoCacheOrOfflineFileHidesARefusal(t *testing.T) {
	r := newRelay(t, newRig(t, pivotsync.HandlerOptions{}, nil).URL())
	open := func(connection string) *provider.Conn {
		conn, err := provider.Open(t.Context(), connection)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		return conn
	}
	saver := open(r.url + ";Auto Synch Period=0")
	cubes, err := saver.Cubes(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	file := t.TempDir() + "/saved.cub"
	if _, err := saver.Save(t.Context(), file, provider.SaveOptions{}); err != nil {
		t.Fatal(err)
	}
	query := func(conn *provider.Conn) error {
		_, err := conn.Query(t.Context(), "SELECT FROM ["+cubes[0].Name+"]")
		return err
	}
	await := func(conn *provider.Conn, what string, done func(error) bool) {
		t.Helper()
		for deadline := time.Now().Add(20 * time.Second); !done(query(conn)); time.Sleep(5 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("got %v; want %s", query(conn), what)
			}
		}
	}
	withFile := ";Offline File=" + file
	for want, later := range upgrades {
		var conns []*provider.Conn
		r.restart(upgrade{})
		for _, settings := range []string{";Auto Synch Period=5", ";Auto Synch Period=5" + withFile, ";Auto Synch Period=0" + withFile} {
			conns = append(conns, open(r.url+settings))
			await(conns[len(conns)-1], "an answer", func(err error) bool { return err == nil })
		}
		r.restart(later)
		for _, conn := range conns {
			await(conn, want, func(err error) bool { return isRefusal(err, want) })
		}
		if _, err := provider.Open(t.Context(), r.url+withFile); !isRefusal(err, want) {
			t.Errorf("opening gives %v; want %s", err, want)
		}

		r.restart(upgrade{away: true})
		for _, conn := range conns {
			if _, err := conn.Query(t.Context(), "REFRESH CUBE ["+cubes[0].Name+"]"); err == nil {
				t.Errorf("%s: REFRESH CUBE succeeds once the server is away", want)
			}
			if err := query(conn); !isRefusal(err, want) {
				t.Errorf("once the server is away, got %v; want %s", err, want)
			}
		}

		r.restart(upgrade{})
		for _, conn := range conns {
			await(conn, "an answer again", func(err error) bool { return err == nil })
			conn.Close()
		}
	}
}
