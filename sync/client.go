package sync

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/check"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/olap"
)

// Options adjusts [Dial]. The zero value works.
type Options struct {
	Database       string // "" for the server's first
	User, Password string
	Roles          []string // put only these of the user's roles in force
	TLS            *tls.Config

	ConnectTimeout time.Duration // 0 stands for 15 s
	PingPeriod     time.Duration // 0 stands for 250 ms
	MaxReplyBytes  int64         // 0 stands for 1 GiB
	// NoPing starts no ping goroutine. Each snapshot asks the server for its version first.
	NoPing bool
	// Redial lets [Dial] succeed while the server is out of reach.
	Redial bool
}

// client is a database on a server.
type client struct {
	address  address
	options  Options
	lifetime context.Context
	end      context.CancelFunc
	loops    sync.WaitGroup
	turn     chan struct{} // held by the one check that may run
	lost     chan struct{} // wakes the ping goroutine

	mu          sync.Mutex // guards what follows, and every state
	link        *link      // the latest, or nil
	current     *state     // nil until the server has answered once
	offline     error      // why the server cannot be asked, or nil
	checks      checks
	readers     map[string]int // the open snapshots of each version
	subscribers []*subscriber
	statements  statementsSent
}

var _ remote.Client = (*client)(nil)

// Dial connects to a URL such as ws://localhost:8790/sync and loads the schema.
// The context bounds the connecting only.
//
// While the server is out of reach, the source's snapshots are of the last version
// that it saw and are marked offline, and reading them fails with [olap.ErrOffline].
// While the server refuses the user, it gives no snapshots but [olap.ErrDenied], and
// while it or its database needs a feature of a later release, none but [olap.ErrUnsupported].
func Dial(ctx context.Context, url string, o Options) (olap.Source, error) {
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, 15*time.Second)
	o.PingPeriod = cmp.Or(o.PingPeriod, 250*time.Millisecond)
	o.MaxReplyBytes = cmp.Or(o.MaxReplyBytes, 1<<30)
	address, err := parseAddress(url, &o)
	if err != nil {
		return nil, err
	}
	c := &client{address: address, options: o, turn: make(chan struct{}, 1), lost: make(chan struct{}, 1), readers: map[string]int{}}
	c.lifetime, c.end = context.WithCancel(context.Background())
	if err := c.greet(ctx); err != nil && (!o.Redial || !errors.Is(err, olap.ErrOffline)) {
		return nil, errors.Join(err, c.Close())
	}
	if c.pings() {
		c.loops.Go(c.ping)
	}
	return c, nil
}

// greet is the first check, all of which counts as connecting.
func (c *client) greet(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, c.options.ConnectTimeout)
	defer cancel()
	err := c.check(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = c.address.late(&c.options)
		c.mu.Lock()
		defer c.mu.Unlock()
		c.goOfflineLocked(err)
	}
	return err
}

func (c *client) pings() bool { return !c.options.NoPing && c.options.PingPeriod > 0 }

var errClosed = fmt.Errorf("the connection to the server is %w", olap.ErrClosed)

// Close fails the calls in progress and waits for the client's goroutines. A
// second call does nothing.
func (c *client) Close() error {
	c.mu.Lock()
	c.end()
	c.mu.Unlock()
	c.loops.Wait()
	return nil
}

func (c *client) Online() bool {
	_, err := c.connected()
	return err == nil
}

// connected returns the link, or why there is none to use.
func (c *client) connected() (*link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.lifetime.Err() != nil {
		return nil, errClosed
	}
	return c.link, c.offline
}

func (c *client) Databases() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return nil
	}
	return slices.Clone(c.link.welcome.Databases)
}

func (c *client) Latency() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link == nil {
		return 0
	}
	return c.link.latency
}

func (c *client) Refresh(ctx context.Context) error {
	remote.CountRoundTrip(ctx)
	return c.check(ctx)
}

// Snapshot pins the latest version that is known. The server keeps it for as
// long as the snapshot is open and the connection lasts.
func (c *client) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	s := &snapshot{client: c}
	var err error
	if s.state, err = c.pin(s.scope.Enter(ctx)); err != nil {
		return nil, errors.Join(err, s.scope.Close())
	}
	return s, nil
}

func (c *client) pin(ctx context.Context) (*state, error) {
	c.mu.Lock()
	contended := c.contendedLocked()
	ask := (!c.pings() || contended) && !time.Now().Before(c.checks.notBefore)
	c.checks.waiting++
	c.mu.Unlock()
	if contended {
		ctx = c.inStatement(ctx)
	}
	if ask {
		_ = c.Refresh(ctx) // a failure shows below, or in the snapshot's freshness
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.checks.waiting--
	switch {
	case c.lifetime.Err() != nil:
		return nil, errClosed
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case c.current == nil, isRefusal(c.offline):
		return nil, c.offline
	}
	pinned := c.current
	if s := statementOf(ctx); s != nil && s.checked != nil && c.offline == nil {
		pinned = s.checked // another check may have followed its own
	}
	c.readers[pinned.version.ID]++
	return pinned, nil
}

func (c *client) Execute(ctx context.Context, s remote.Statement) (*olap.Cellset, error) {
	result := &olap.Cellset{Version: s.Version}
	ctx, leave := c.inCheckedStatement(ctx, s.Version)
	defer leave()
	err := c.call(ctx, wire.KindExecute, (*wire.Execute)(&s), (*wire.Cellset)(result), func() error { return check.Cellset(result) })
	if err != nil {
		return nil, err
	}
	return result, nil
}

// call sends a request, and fills in its one reply.
func (c *client) call(ctx context.Context, kind wire.Kind, request, reply wire.Message, verify func() error) error {
	call, err := c.start(ctx, kind, request)
	if err != nil {
		return err
	}
	defer call.abandon()
	return c.explain(ctx, call.result(ctx, reply, verify))
}

func (c *client) start(ctx context.Context, kind wire.Kind, request wire.Message) (*call, error) {
	link, err := c.connected()
	if err != nil {
		return nil, err
	}
	remote.CountRoundTrip(ctx)
	return link.start(ctx, kind, request)
}

// explain brings the client up to date with what a failure shows, so that a
// caller who starts again gets a version that exists.
func (c *client) explain(ctx context.Context, err error) error {
	if !errors.Is(err, olap.ErrVersionGone) {
		return err
	}
	c.mu.Lock()
	c.statements.missed = time.Now()
	ask := c.pings() && !c.contendedLocked() // otherwise the next snapshot asks
	c.mu.Unlock()
	if ask {
		return cmp.Or(c.Refresh(withoutStatement(ctx)), err)
	}
	return err
}
