package server_test

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
)

// These are as docs/internals/protocol.md gives them.
const (
	kindRead, kindFacts, kindExecute, kindNext = 0x02, 0x03, 0x04, 0x06
	kindChunk, kindResult, kindFailure         = 0x83, 0x84, 0x85
)

func text(s string) []byte { return append(binary.AppendUvarint(nil, uint64(len(s))), s...) }

// frame returns the start of call 1.
func frame(kind byte, version string, rest []byte) []byte {
	return slices.Concat([]byte{kind, 1}, text(version), rest)
}

func executing(mdx string) []byte { return append(text(mdx), 0, 0, 0, 0) }

func (r *running) socket(header http.Header) *websocket.Conn {
	r.t.Helper()
	socket, response, err := (&websocket.Dialer{Subprotocols: []string{"pivotkit.v2"}}).Dial("ws://"+r.address+"/sync", header)
	if err != nil {
		r.t.Fatal(err)
	}
	response.Body.Close()
	r.t.Cleanup(func() { socket.Close() })
	return socket
}

// exchange makes one call, and returns the bodies of all its replies.
func exchange(socket *websocket.Conn, request []byte) (bodies []byte, failed bool, err error) {
	for err = socket.WriteMessage(websocket.BinaryMessage, request); err == nil; {
		var reply []byte
		if _, reply, err = socket.ReadMessage(); err != nil {
			break
		}
		bodies = append(bodies, reply[2:]...)
		switch reply[0] {
		case kindChunk:
			err = socket.WriteMessage(websocket.BinaryMessage, []byte{kindNext, 1})
		case kindResult, kindFailure:
			return bodies, reply[0] == kindFailure, nil
		}
	}
	return nil, false, err
}

// FuzzFrames sends any request as a restricted user. Each must be answered, and
// with nothing hidden that it did not name itself.
func FuzzFrames(f *testing.F) {
	r := serveGuarded(f, server.Options{Timeout: time.Second, Patience: time.Hour})
	login := http.Request{Header: http.Header{}}
	login.SetBasicAuth("Full", password)
	socket := r.socket(login.Header)
	version := olaptest.Pin(f, r.dial(as("Full"))).Version().ID
	for _, seed := range []struct {
		kind byte
		rest []byte
	}{
		{kindRead, []byte{2, 0, 3, 0, 2, 2, 2, 2, 2, 0, 2, 0, 0, 0, 0}},         // two measures by city, in one country
		{kindRead, []byte{0, 3, 2, 1, 0, 0, 3, 0, 2, 2, 1, 0, 2, 2, 1, 'e', 0}}, // two pages and a search
		{kindFacts, []byte{0, 2, 0, 3, 0, 2, 2, 1, 0, 0}},
		{kindExecute, executing("SELECT Measures.AllMembers ON 0, Geo.Members ON 1 FROM Sales")},
		{kindExecute, executing("DRILLTHROUGH SELECT Geo.France ON 0 FROM Sales")},
	} {
		if reply, failed, err := exchange(socket, frame(seed.kind, version, seed.rest)); failed || err != nil {
			f.Fatalf("the seed %v gives %q (%v)", seed, reply, err)
		}
		f.Add(seed.kind-kindRead, seed.rest)
	}
	f.Fuzz(func(t *testing.T, kind byte, rest []byte) {
		reply, _, err := exchange(socket, frame(kindRead+kind%3, version, rest))
		leaks := bytes.Contains(bytes.ToLower(reply), []byte("secret")) && !bytes.Contains(bytes.ToLower(rest), []byte("secret"))
		if err != nil || leaks || bytes.Contains(reply, []byte("internal error")) {
			t.Fatalf("got %q (%v)", reply, err)
		}
	})
}
