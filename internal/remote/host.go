package remote

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// Host is a source that a server hands to a sync.Handler, with the server's own
// services. Over any other source, clients evaluate their statements themselves.
type Host interface {
	olap.Source
	Gate
	// Execute evaluates a statement at one of the source's snapshots.
	Execute(context.Context, olap.Snapshot, Statement) (*olap.Cellset, error)
	// Observe is told of each call that has ended, but for version checks. The
	// kind is "read", "facts" or "execute".
	Observe(ctx context.Context, kind string, elapsed time.Duration, err error)
}

// Gate shares out a server's workers and memory.
type Gate interface {
	// Admit waits for a worker, or refuses with [olap.ErrBusy]. A worker is not
	// to be held while the client is waited for. Size is the request's bytes, and
	// stop ends its work if the server runs short of memory.
	Admit(ctx context.Context, size int, stop context.CancelCauseFunc) (done func(), err error)
	// Budget returns the one for what waits on clients, or nil.
	Budget() *Budget
}

// OpenGate lets everything through.
type OpenGate struct{}

// Admit implements [Gate].
func (OpenGate) Admit(context.Context, int, context.CancelCauseFunc) (func(), error) {
	return func() {}, nil
}

// Budget implements [Gate].
func (OpenGate) Budget() *Budget { return nil }

// AllowsOrigin reports whether a request comes from no page, from one of the
// server's own, or from one of some other sites. A browser would send any page's
// request with the user's credentials.
func AllowsOrigin(r *http.Request, sites []string) bool {
	origin := r.Header.Get("Origin")
	page, err := url.Parse(origin)
	return origin == "" || err == nil && strings.EqualFold(page.Host, r.Host) ||
		slices.ContainsFunc(sites, func(site string) bool { return strings.EqualFold(strings.TrimSuffix(site, "/"), origin) })
}
