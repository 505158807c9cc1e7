package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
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
	MaxConnections  int           // 0 stands for 1,000; past it, the address with the most gives one up to another
	Origins         []string      // other sites whose pages may connect, such as "https://app.example"
}

// Handler serves clients. It checks Origin; the Host header and passwords are
// left to its host. Clients evaluate their own statements.
//
// It takes over each client's connection. So middleware that wraps the
// [http.ResponseWriter] has to give its wrapper an Unwrap method, as
// [http.ResponseController] describes, or a Hijack method.
type Handler struct {
	options  HandlerOptions
	draining context.Context // ends when idle connections are to close
	drain    context.CancelFunc
	lifetime context.Context // ends when all are
	end      context.CancelFunc
	sessions sync.WaitGroup

	places   remote.Places
	thinkers thinkers

	mu sync.Mutex // orders sessions.Add before draining ends
}

// NewHandler returns a handler, which the caller shuts down or closes.
func NewHandler(o HandlerOptions) *Handler {
	o.Heartbeat = cmp.Or(o.Heartbeat, 2*time.Second)
	o.MaxRequestBytes = cmp.Or(o.MaxRequestBytes, 16<<20)
	o.MaxReplyBytes = cmp.Or(o.MaxReplyBytes, 1<<30)
	o.MaxConnections = cmp.Or(o.MaxConnections, 1000)
	h := &Handler{options: o, places: remote.Places{Limit: o.MaxConnections}}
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

var (
	errShuttingDown = &olap.Error{Kind: olap.ErrOffline, Message: "the server is shutting down"}
	errDisplaced    = &olap.Error{
		Kind: olap.ErrBusy, Message: "the server is at its limit of connections, and gave this one to a user who had fewer",
	}
)

// ServeHTTP shakes hands, and serves the client until it goes.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := h.enter(r); err != nil {
		refuse(w, err)
		return
	}
	defer h.sessions.Done()
	query := r.URL.Query()
	access, err := h.options.Open(r, query.Get("database"), query["role"])
	if err != nil {
		refuse(w, err)
		return
	}
	user := remote.SenderOf(r)
	ctx, end := context.WithCancelCause(remote.WithUser(r.Context(), user))
	defer end(nil)
	leave := h.places.Take(user, func() { end(errDisplaced) })
	if leave == nil {
		refuse(w, fmt.Errorf("%w: it has reached its limit of %d connections", olap.ErrBusy, h.options.MaxConnections))
		return
	}
	defer leave()
	socket, err := h.upgrade(w, r)
	if err == nil { // if not, the client has been told
		newSession(h, socket, access).run(ctx)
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
		return wrongProtocol(websocket.Subprotocols(r))
	case h.draining.Err() != nil:
		return errShuttingDown
	}
	h.sessions.Add(1)
	return nil
}

// wrongProtocol refuses a request that offers only other subprotocols, or none.
func wrongProtocol(offered []string) error {
	for _, name := range offered {
		if strings.HasPrefix(name, wire.ProtocolFamily) {
			return errs.New(olap.ErrUnsupported, "the client speaks %.40s, and this server %s: upgrade whichever is older",
				name, wire.Protocol)
		}
	}
	return errs.New(olap.ErrUnsupported, "this is a WebSocket that speaks %s; use a ws:// or wss:// URL, and a client of that version",
		wire.Protocol)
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
