package server_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/app/server"
	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

const (
	// patience is short, for the tests in which the server has to give up.
	patience = 1500 * time.Millisecond
	// hugeResult is far more than a socket's buffers take.
	hugeResult = `WITH MEMBER Measures.Text AS String(200000, "x") SELECT Measures.Text ON 0, Head([Customer].Members, 100) ON 1 FROM Sales`
)

func statement(mdx string) string {
	return "<Envelope><Body><Execute><Command><Statement>" + mdx + "</Statement></Command></Execute></Body></Envelope>"
}

func post(body string) string {
	return fmt.Sprintf("POST /xmla HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

// send opens a connection to the server, and writes something on it.
func (r *running) send(text string) net.Conn {
	r.t.Helper()
	conn, err := net.Dial("tcp", r.address)
	if err == nil {
		r.t.Cleanup(func() { conn.Close() })
		_, err = io.WriteString(conn, text)
	}
	if err != nil {
		r.t.Fatal(err)
	}
	return conn
}

// untilClosed returns all that the server says before it hangs up.
func untilClosed(t *testing.T, conn net.Conn) string {
	t.Helper()
	_ = conn.SetReadDeadline(time.Now().Add(30 * time.Second))
	said, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the server keeps the connection, after %.200q", said)
	}
	return string(said)
}

func TestTheServerHangsUpOnSilenceAndGarbage(t *testing.T) {
	t.Parallel()
	_, db := random("Open")
	r := start(t, server.Options{Patience: patience}, db)
	query := post(statement("SELECT FROM Sales"))
	const upgrade = "GET /sync HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n" +
		"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Protocol: pivotkit.v2\r\n\r\n"
	conns := map[string]net.Conn{}
	for name, text := range map[string]string{
		"nothing":             "",
		"garbage":             "\x16\x03\x01\xff\x00\r\n\r\n",
		"half a header":       query[:30],
		"half a body":         query[:len(query)-20],
		"half a stray body":   strings.Replace(query[:len(query)-20], "/xmla", "/other", 1),
		"a body that is junk": post("\x00\xff<<"),
		"an idle connection":  query,
		"a mute socket":       upgrade,
	} {
		conns[name] = r.send(text)
	}
	for name, frame := range map[string]string{
		"half a frame": "\x82\x85\x00\x00", "a frame that is junk": "\xff\xff\xff\xff",
		"a frame of 2^62 bytes": "\x82\xff\x40\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00",
	} {
		conns[name] = r.socket(nil).NetConn()
		_, _ = io.WriteString(conns[name], frame) // on a loaded machine the server may have gone first
	}
	for name, conn := range conns {
		t.Run(name, func(t *testing.T) { untilClosed(t, conn) })
	}
	olaptest.Eventually(t, "no client is left", func() bool { return r.shows("pivot_connections 0") })
}

func TestASlowRequestIsAnsweredAndHoldsNoWorker(t *testing.T) {
	_, db := random("Open")
	r := start(t, server.Options{Workers: 1, Connections: 2}, db)
	query := statement("SELECT FROM Sales")
	begin := func() net.Conn {
		conn := r.send(fmt.Sprintf("POST /xmla HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n",
			len(query)))
		if _, err := io.ReadFull(conn, make([]byte, len("HTTP/1.1 100 Continue\r\n\r\n"))); err != nil {
			t.Fatal(err)
		}
		return conn
	}
	slow := begin()
	if _, text := r.fetch(http.MethodPost, "/xmla", query, nil); !strings.Contains(text, "<Value") {
		t.Errorf("beside a slow request: %s", text)
	}
	begin()
	if _, text := r.fetch(http.MethodPost, "/xmla", query, nil); !strings.Contains(text, "limit of 2 open requests") {
		t.Errorf("beside two: %s", text)
	}
	for _, b := range []byte(query) {
		if _, err := slow.Write([]byte{b}); err != nil {
			t.Fatal(err)
		}
	}
	response, err := http.ReadResponse(bufio.NewReader(slow), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if text, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(text), "<Value") {
		t.Errorf("the slow request gets %s (%v)", text, err)
	}
}

// deafen sends a huge query through each protocol, and reads neither reply.
func deafen(t *testing.T, r *running) {
	t.Helper()
	r.send(post(statement(hugeResult)))
	client := r.dial(pivotsync.Options{NoPing: true})
	version := olaptest.Pin(t, client).Version().ID
	client.Close()
	if err := r.socket(nil).WriteMessage(websocket.BinaryMessage, frame(kindExecute, version, executing(hugeResult))); err != nil {
		t.Fatal(err)
	}
	olaptest.Eventually(t, "both replies are ready", func() bool {
		return r.shows(`pivot_queries_total{kind="execute",outcome="ok"} 1`) && r.shows(`pivot_queries_total{kind="xmla",outcome="ok"} 1`)
	})
}

func TestAClientThatNeverReadsHoldsUpNeitherOthersNorStopping(t *testing.T) {
	source, db := random("Open")
	r := start(t, server.Options{Workers: 1, Queue: 1, Patience: time.Hour}, db)
	deafen(t, r)
	olaptest.Check(t, source.Current(), olaptest.Pin(t, r.dial(pivotsync.Options{})), byYear)
	go r.stop()
	olaptest.Eventually(t, "the server has stopped", func() bool { return strings.Contains(r.log.String(), "msg=stopped") })
}

func TestAnXMLAClientThatNeverReadsIsGivenUp(t *testing.T) {
	t.Parallel()
	_, db := random("Open")
	r := start(t, server.Options{Connections: 1, Patience: patience}, db)
	r.send(post(statement(hugeResult)))
	olaptest.Eventually(t, "the reply is ready", func() bool { return r.shows(`pivot_queries_total{kind="xmla",outcome="ok"} 1`) })
	olaptest.Eventually(t, "its place is free", func() bool {
		_, text := r.fetch(http.MethodPost, "/xmla", statement("SELECT FROM Sales"), nil)
		return strings.Contains(text, "<Value")
	})
}

func TestAnXMLAClientThatGoesStopsItsWork(t *testing.T) {
	source, db := random("Open")
	source.Before = func(ctx context.Context, _ olap.Batch) error {
		<-ctx.Done()
		return ctx.Err()
	}
	r := start(t, server.Options{}, db)
	body := statement("SELECT FROM Sales")
	conn := r.send(fmt.Sprintf(
		"POST /xmla HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n1\r\n \r\n0\r\n\r\n", len(body), body))
	olaptest.Eventually(t, "it runs", func() bool { return r.shows("pivot_workers_busy 1") })
	conn.Close()
	olaptest.Eventually(t, "it is cancelled", func() bool { return r.shows(`pivot_queries_total{kind="xmla",outcome="cancelled"} 1`) })
}
