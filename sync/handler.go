package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/remote"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/sync/internal/wire"
)

// Access is what one connection may use.
type Access struct {
	Source    olap.Source // as this user may see it; the handler does not close it
	Databases []string    // the names that the user could have asked for
}

// HandlerOptions connects a [Handler] to its host. Only Open is required.
//
// A call's context derives from that of the handshake's request, and the
// connection ends when that does.
type HandlerOptions struct {
	// Open admits a client to a database ("" for the default) in the given ones
	// of its roles (none for all). The client is told the text of an error.
	Open func(r *http.Request, database string, roles []string) (Access, error)

	Timeout         time.Duration // for a batch or a statement; 0 for none
	Heartbeat       time.Duration // how often to show life; 0 stands for 2 s
	MaxRequestBytes int64         // 0 stands for 16 MiB
	MaxReplyBytes   int64         // 0 stands for 1 GiB
	MaxConnections  int           // 0 stands for 1,000
	Origins         []string      // other sites whose pages may connect, such as "https://app.example"
}

// Handler serves clients. It checks Origin; the Host header and passwords are
// left to its host. Clients evaluate their own statements.
type Handler struct {
	options  HandlerOptions
	draining context.Context // ends when idle connections are to close
	drain    context.CancelFunc
	lifetime context.Context // ends when all are
	end      context.CancelFunc
	sessions sync.WaitGroup

	mu          sync.Mutex // orders sessions.Add before draining ends
	connections int
}

// NewHandler returns a handler, which the caller shuts down or closes.
func NewHandler(o HandlerOptions) *Handler {
	o.Heartbeat = cmp.Or(o.Heartbeat, 2*time.Second)
	o.MaxRequestBytes = cmp.Or(o.MaxRequestBytes, 16<<20)
	o.MaxReplyBytes = cmp.Or(o.MaxReplyBytes, 1<<30)
	o.MaxConnections = cmp.Or(o.MaxConnections, 1000)
	h := &Handler{options: o}
	h.lifetime, h.end = context.WithCancel(context.Background())
	h.draining, h.drain = context.WithCancel(h.lifetime)
	return h
}

// Shutdown refuses new connections and closes each of the others once it has no
// open call. When ctx ends it closes the rest, and returns the context's error.
func (h *Handler) Shutdown(ctx context.Context) error {
	h.mu.Lock()
	h.drain()
	h.mu.Unlock()
	stop := context.AfterFunc(ctx, h.end)
	h.sessions.Wait()
	if !stop() {
		return ctx.Err()
	}
	return nil
}

// Close ends all connections, and waits for their work to stop.
func (h *Handler) Close() error {
	h.end()
	return h.Shutdown(context.Background())
}

var errShuttingDown = &olap.Error{Kind: olap.ErrOffline, Message: "the server is shutting down"}

// ServeHTTP shakes hands, and serves the client until it goes.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.enter(r); err != nil {
		refuse(w, err)
		return
	}
	defer h.leave()
	query := r.URL.Query()
	access, err := h.options.Open(r, query.Get("database"), query["role"])
	if err != nil {
		refuse(w, err)
		return
	}
	upgrader := websocket.Upgrader{Subprotocols: []string{wire.Protocol}, CheckOrigin: h.allowsOrigin, HandshakeTimeout: h.patience()}
	if socket, err := upgrader.Upgrade(w, r, nil); err == nil { // if not, it has answered
		newSession(h, socket, access).run(r.Context())
	}
}

func (h *Handler) patience() time.Duration { return serverPatience * h.options.Heartbeat }

func (h *Handler) enter(r *http.Request) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	switch {
	case !h.allowsOrigin(r):
		return &olap.Error{Kind: olap.ErrDenied, Message: "pages of this origin may not call this server"}
	case !slices.Contains(websocket.Subprotocols(r), wire.Protocol):
		return &olap.Error{Kind: olap.ErrUnsupported, Message: "this is a WebSocket that speaks " + wire.Protocol + "; use a ws:// or wss:// URL, and a client of that version"}
	case h.draining.Err() != nil:
		return errShuttingDown
	case h.connections >= h.options.MaxConnections:
		return fmt.Errorf("%w: it has reached its limit of %d connections", olap.ErrBusy, h.options.MaxConnections)
	}
	h.connections++
	h.sessions.Add(1)
	return nil
}

func (h *Handler) leave() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.connections--
	h.sessions.Done()
}

func (h *Handler) allowsOrigin(r *http.Request) bool {
	return remote.AllowsOrigin(r, h.options.Origins)
}

func refuse(w http.ResponseWriter, err error) {
	for _, r := range refusals {
		if errors.Is(err, r.kind) {
			http.Error(w, err.Error(), r.status)
			return
		}
	}
	http.Error(w, err.Error(), http.StatusServiceUnavailable)
}
