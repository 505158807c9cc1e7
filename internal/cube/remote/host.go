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
	// Admit waits for a request's first turn, or refuses with [olap.ErrBusy]. The
	// work is to be done under the context that it returns, which pauses it
	// between turns. Stop ends ctx if the request has to give way.
	Admit(ctx context.Context, shape Shape, stop context.CancelCauseFunc) (context.Context, Ticket, error)
	// Budget returns the one for what waits on clients, or nil.
	Budget() *Budget
}

// Shape is what can be told of a request before it is read. Those that one
// program sends in a burst mostly have one shape, or at least one size.
type Shape struct {
	Bytes int
	Words uint64 // a digest of what it asks for, without its numbers
}

// ShapeOf returns the shape of a request of some bytes, of which text is the part that says what to do.
// A word counts once, so lists of members are alike whatever their length.
func ShapeOf[T string | []byte](bytes int, text T) Shape {
	const firstBytes, prime = 512, 1099511628211
	shape := Shape{Bytes: bytes}
	seen := make([]uint64, 0, firstBytes/2)
	var word uint64
	for i := range min(len(text)+1, firstBytes) { // a word that is cut short does not count
		if i < len(text) && 'a' <= text[i]|' ' && text[i]|' ' <= 'z' {
			word = (word ^ uint64(text[i]|' ')) * prime
			continue
		}
		if word != 0 && !slices.Contains(seen, word) {
			seen = append(seen, word)
			shape.Words = (shape.Words ^ word) * prime
		}
		word = 0
	}
	return shape
}

// Ticket is a request's admission.
type Ticket interface {
	// Release gives back the worker and the memory, which are not to be held while
	// the client is waited for. A second call does nothing.
	Release()
	// Resume waits for a turn after a Release. A request that has begun to reply
	// is never refused. Even if ctx ends first, the ticket has to be released again.
	Resume(ctx context.Context, stop context.CancelCauseFunc) error
}

// OpenGate lets everything through.
type OpenGate struct{}

// Admit implements [Gate].
func (OpenGate) Admit(ctx context.Context, _ Shape, _ context.CancelCauseFunc) (context.Context, Ticket, error) {
	return ctx, freeTicket{}, nil
}

type freeTicket struct{}

func (freeTicket) Release() {}

func (freeTicket) Resume(ctx context.Context, _ context.CancelCauseFunc) error { return ctx.Err() }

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
