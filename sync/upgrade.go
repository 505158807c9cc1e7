package sync

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// upgrade takes over a request's connection. If it cannot, it answers the request.
func (h *Handler) upgrade(w http.ResponseWriter, r *http.Request) (*websocket.Conn, error) {
	upgrader := websocket.Upgrader{Subprotocols: []string{wire.Protocol}, CheckOrigin: h.allowsOrigin, HandshakeTimeout: h.patience()}
	through := &hijacker{ResponseWriter: w}
	upgrader.Error = func(_ http.ResponseWriter, _ *http.Request, status int, reason error) {
		if !errors.Is(through.err, http.ErrNotSupported) {
			w.Header().Set("Sec-Websocket-Version", "13")
			http.Error(w, reason.Error(), status)
			return
		}
		err := fmt.Errorf("%w: middleware on the server hides the connection, which a WebSocket needs, behind a %T; "+
			"give that type the method Unwrap() http.ResponseWriter, or mount the sync handler outside the middleware",
			olap.ErrUnsupported, innermost(w))
		logFor(r).Printf("pivotkit/sync: %v", err)
		refuse(w, err)
	}
	return upgrader.Upgrade(through, r, nil)
}

// hijacker lets the WebSocket library, which follows no Unwrap method, reach a
// connection behind wrappers.
type hijacker struct {
	http.ResponseWriter
	err error // of Hijack
}

func (h *hijacker) Hijack() (conn net.Conn, buffers *bufio.ReadWriter, err error) {
	conn, buffers, h.err = http.NewResponseController(h.ResponseWriter).Hijack()
	return conn, buffers, h.err
}

// innermost returns the writer at which Unwrap methods end.
func innermost(w http.ResponseWriter) http.ResponseWriter {
	for {
		wrapper, ok := w.(interface{ Unwrap() http.ResponseWriter })
		if !ok {
			return w
		}
		w = wrapper.Unwrap()
	}
}

// logFor returns where net/http reports the faults of a request's handler.
func logFor(r *http.Request) *log.Logger {
	if server, ok := r.Context().Value(http.ServerContextKey).(*http.Server); ok {
		return cmp.Or(server.ErrorLog, log.Default())
	}
	return log.Default()
}
