// Package xmlaserver answers XMLA over HTTP. It evaluates statements itself, over
// an [olap.Source], so none of them can reach a file or run SQL.
package xmlaserver

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/olap"
)

// Options connects a handler to its host. Databases and Open are required.
type Options struct {
	// Identify says who sent a request. Without it all callers are anonymous.
	Identify func(*http.Request) (Caller, error)
	// Databases lists those that the caller may open. The first is the default.
	Databases func(*http.Request) []string
	// Open returns one of those as the caller may see it, in the given ones of
	// their roles or else in all. The handler does not close the source.
	Open func(r *http.Request, database string, roles []string) (olap.Source, error)
	// Gate, if set, gives out workers. A Cancel command waits for none.
	Gate remote.Gate
	// Observe, if set, is told of each request once it has been worked out.
	Observe func(*http.Request, Event)
	// Process carries out Process and Batch commands. Without it they are refused.
	Process Processor

	Limits          engine.Limits
	Timeout         time.Duration // for one query or Discover; 0 for none
	MaxRequestBytes int64         // 0 stands for 16 MiB
	MaxRequests     int           // open at once, but for those that Gate has admitted; 0 stands for 1,000
	Patience        time.Duration // with a client that sends or takes nothing; 0 stands for 30 s
	MaxSessions     int           // 0 stands for 1,000
	MaxDefinedBytes int64         // of the definitions of all sessions; 0 stands for four times MaxRequestBytes
	SessionIdle     time.Duration // how long an unused session lasts; 0 stands for an hour
	Origins         []string      // other sites whose pages may call, such as "https://app.example"
	Authenticated   bool          // whether callers have to log in, as DISCOVER_DATASOURCES reports
}

// Caller is who sent a request.
type Caller struct {
	User     string
	Admin    bool // may process, and cancel others' requests
	Bindings bool // may also say where processing reads its rows
}

// Event describes a request that has ended.
type Event struct {
	Method  string // Discover, Execute, or "" if the request could not be read
	Detail  string // the rowset or the command
	Elapsed time.Duration
	Err     error
}

// Handler is an XMLA endpoint. It starts no goroutine.
type Handler struct {
	options  Options
	sessions *sessions
	gated    bool          // the gate bounds the requests that it has admitted
	open     remote.Places // for the other requests
	parsing  remote.Turns  // held to parse a large one
}

// New returns a handler.
func New(options Options) *Handler {
	options.MaxRequestBytes = cmp.Or(options.MaxRequestBytes, 16<<20)
	options.MaxRequests = cmp.Or(options.MaxRequests, 1000)
	options.Patience = cmp.Or(options.Patience, 30*time.Second)
	options.MaxDefinedBytes = cmp.Or(options.MaxDefinedBytes, 4*options.MaxRequestBytes)
	gated := options.Gate != nil
	if !gated {
		options.Gate = remote.OpenGate{}
	}
	return &Handler{
		options: options, gated: gated, open: remote.Places{Limit: options.MaxRequests},
		sessions: newSessions(cmp.Or(options.MaxSessions, 1000), cmp.Or(options.SessionIdle, time.Hour)),
	}
}

// Close ends all sessions, and cancels what runs in them.
func (h *Handler) Close() error {
	h.sessions.endAll()
	return nil
}

// ServeHTTP answers a Discover or an Execute. Faults go with status 200, since
// with any other most clients hide their text.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.allowOrigin(w, r) {
		http.Error(w, "pages of this origin may not call this server", http.StatusForbidden)
		return
	}
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", "POST, OPTIONS")
		if r.Method == http.MethodOptions {
			w.WriteHeader(http.StatusNoContent)
		} else {
			http.Error(w, "this is an XMLA endpoint: POST a Discover or an Execute to it", http.StatusMethodNotAllowed)
		}
		return
	}
	start := time.Now()
	ctx, end := context.WithCancelCause(r.Context())
	defer end(nil)
	c := &call{handler: h, http: r, end: end, leave: func() {}}
	defer c.finish()
	body, err := c.serve(ctx, w)
	if h.options.Observe != nil {
		h.options.Observe(r, Event{c.request.method, c.detail, time.Since(start), err})
	}
	c.respond(ctx, w, body, err)
}

// allowOrigin keeps other sites' pages out, and tells a browser of those that may call.
func (h *Handler) allowOrigin(w http.ResponseWriter, r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if remote.AllowsOrigin(r, nil) {
		return true
	}
	if !remote.AllowsOrigin(r, h.options.Origins) {
		return false
	}
	w.Header().Add("Vary", "Origin")
	w.Header().Set("Access-Control-Allow-Origin", origin)
	w.Header().Set("Access-Control-Allow-Credentials", "true")
	w.Header().Set("Access-Control-Allow-Methods", "POST")
	w.Header().Set("Access-Control-Allow-Headers", "Authorization, Content-Type, SOAPAction, X-Requested-With")
	return true
}

// explain puts the reason that a context ended in place of its bare error.
func explain(ctx context.Context, err error) error {
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded)) {
		return context.Cause(ctx)
	}
	return err
}
