package sync_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// faultyServer welcomes a client, answers its first check with some frames, and says no more.
func faultyServer(t *testing.T, answer ...[]byte) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		socket, err := (&websocket.Upgrader{Subprotocols: []string{wire.Protocol}}).Upgrade(w, r, nil)
		if err != nil {
			return
		}
		defer socket.Close()
		welcome := wire.Frame{Kind: wire.KindWelcome, Body: wire.Append(nil, &wire.Welcome{Heartbeat: time.Minute, MaxRequestBytes: 1000})}
		for frames := [][]byte{welcome.Bytes()}; err == nil; frames, answer = answer, nil {
			for _, frame := range frames {
				_ = socket.WriteMessage(websocket.BinaryMessage, frame) // the client may have seen enough
			}
			_, _, err = socket.ReadMessage()
		}
	}))
	t.Cleanup(server.Close)
	return "ws" + strings.TrimPrefix(server.URL, "http")
}

func TestAFaultyServerIsOffline(t *testing.T) {
	state := func(schema *olap.Schema) []byte {
		return wire.Frame{Kind: wire.KindResult, Call: 1,
			Body: wire.Append(nil, &wire.State{Version: tiny{}.Version(), Schema: schema})}.Bytes()
	}
	whole := state(tiny{}.Schema())
	unsound := tiny{}.Schema()
	unsound.Measures[0].Group = 9
	for want, frame := range map[string][]byte{
		"header is cut off":   {},
		"unexpected frame":    {byte(wire.KindResult), 9},
		"faulty reply":        whole[:len(whole)-3],
		"measure 0":           state(unsound),
		"has no schema":       state(nil),
		"read limit exceeded": make([]byte, 2*wire.MaxPart),
	} {
		if _, err := pivotsync.Dial(t.Context(), faultyServer(t, frame), pivotsync.Options{}); !errors.Is(err, olap.ErrOffline) ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("got %v; want %q", err, want)
		}
	}
	options := pivotsync.Options{ConnectTimeout: 100 * time.Millisecond}
	if _, err := pivotsync.Dial(t.Context(), faultyServer(t), options); !errors.Is(err, olap.ErrOffline) ||
		!strings.Contains(err.Error(), "connect timeout") {
		t.Errorf("a server that sends no schema gives %v", err)
	}
}
