// Package server is what pivot serve runs: cube files behind /sync and /xmla,
// with the users, roles, limits, logs and metrics that the two share.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/app/server/fair"
	"github.com/pivotkit/pivotkit/internal/app/server/users"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// Options configures a [Server]. The zero value works.
type Options struct {
	Users       *users.Directory // nil lets everyone in, to everything
	Certificate *tls.Certificate // nil serves without TLS
	Hosts       []string         // the names that clients may call the server by, besides localhost and the certificate's
	Origins     []string         // other sites whose pages may call it
	Proxies     []netip.Prefix   // those whose X-Forwarded-For header is believed
	Process     bool             // whether administrators may process through XMLA

	Workers     int           // 0 stands for twice the cores
	Queue       int           // the requests that may be under way without a worker
	Connections int           // to /sync, and as many XMLA requests and sessions; 0 stands for 1,000
	MaxRequest  int64         // the bytes of one; 0 stands for 16 MiB
	Patience    time.Duration // with a client that sends or takes nothing; 0 stands for 30 s
	SessionIdle time.Duration // how long an unused XMLA session lasts; 0 stands for an hour
	Timeout     time.Duration // for one request; 0 for none
	Memory      int64         // 0 stands for half of the machine's
	Grace       time.Duration // how long running requests get when the server stops

	Log      *slog.Logger
	QueryLog io.Writer // nil keeps none
	Sample   float64   // the share of slice requests that go in the query log
}

// The memory is shared out in quarters: one for slices, one for what files keep
// of themselves, and two for running statements.
const quarter = 4

// FileCache returns the bytes that each of some files may keep.
func (o Options) FileCache(files int) int64 { return o.MemoryLimit() / quarter / int64(files) }

// MemoryLimit returns Memory or its default.
func (o Options) MemoryLimit() int64 { return cmp.Or(o.Memory, memory.Percent(50)) }

// Server serves databases.
type Server struct {
	options Options
	log     *slog.Logger
	limits  engine.Limits
	library *library
	pool    *fair.Pool
	metrics *metrics
	sync    *pivotsync.Handler
	xmla    *xmlaserver.Handler
	clients atomic.Int64 // of /sync
	serving sync.RWMutex // shared by requests, and taken for good when the server stops
}

// New returns a server of some databases, the first being the default. It does
// not close their sources.
func New(ctx context.Context, databases []Database, o Options) (*Server, error) {
	o.Memory = o.MemoryLimit()
	o.Workers = cmp.Or(o.Workers, 2*runtime.GOMAXPROCS(0))
	o.Connections = cmp.Or(o.Connections, 1000)
	o.MaxRequest = cmp.Or(o.MaxRequest, 16<<20)
	o.Patience = cmp.Or(o.Patience, 30*time.Second)
	shared := fair.Limits{Workers: o.Workers, Queue: o.Queue, Memory: o.Memory, Pending: max(o.Memory/quarter, 2*o.MaxRequest)}
	s := &Server{
		options: o, log: cmp.Or(o.Log, slog.New(slog.DiscardHandler)),
		limits: engine.Limits{Memory: shared.StatementMemory()},
	}
	s.pool = fair.NewPool(shared, func() { s.library.views.clearCaches() })
	databases = slices.Clone(databases)
	for i := range databases {
		databases[i].Source = intercept(databases[i].Source, readAndRefund)
	}
	var err error
	if s.library, err = newLibrary(ctx, databases, o.Memory/quarter, newQueryLog(o.QueryLog, o.Sample, s.log)); err != nil {
		return nil, err
	}
	s.sync = s.newSyncHandler()
	s.xmla = s.newXMLAHandler()
	s.metrics = newMetrics(s)
	return s, nil
}

// Names lists the databases.
func (s *Server) Names() (names []string) {
	for _, db := range s.library.databases {
		names = append(names, db.name)
	}
	return names
}

func (s *Server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/sync", s.loggedIn(s.sync))
	mux.Handle("/xmla", s.loggedIn(s.xmla))
	mux.Handle("OPTIONS /xmla", s.xmla) // a browser sends no password with its preflight
	mux.Handle("GET /metrics", s.loggedIn(forAdministrators(s.metrics.handler)))
	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "this is a pivot server; it answers at /sync, /xmla, /metrics and /healthz", http.StatusNotFound)
	})
	guarded := s.behindProxies(s.forOwnHost(mux))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.serving.TryRLock() {
			http.Error(w, "the server is shutting down", http.StatusServiceUnavailable)
			return
		}
		defer s.serving.RUnlock()
		guarded.ServeHTTP(w, r)
	})
}

// Serve answers on a listener until ctx ends, and then gives running requests
// their grace. It may be called once.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	const headerBytes = 64 << 10
	patience := s.options.Patience
	web := &http.Server{
		Handler: s.routes(), MaxHeaderBytes: headerBytes,
		ReadTimeout: patience, IdleTimeout: 2 * patience,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	if s.options.Certificate != nil {
		listener = tls.NewListener(listener, &tls.Config{
			Certificates: []tls.Certificate{*s.options.Certificate}, MinVersion: tls.VersionTLS12,
		})
	}
	ctx, stop := context.WithCancel(ctx)
	var work sync.WaitGroup
	work.Go(func() { s.watch(ctx) })
	work.Go(func() { s.pool.WatchHeap(ctx, s.log) })
	work.Go(func() {
		<-ctx.Done()
		s.shutDown(context.WithoutCancel(ctx), web)
	})
	err := web.Serve(listener)
	stop()
	work.Wait()
	if errors.Is(err, http.ErrServerClosed) {
		return nil
	}
	return err
}

func (s *Server) shutDown(ctx context.Context, web *http.Server) {
	stats := s.pool.Stats()
	s.log.Info("stopping", "running", stats.Running, "queued", stats.Waiting)
	ctx, cancel := context.WithTimeout(ctx, s.options.Grace)
	defer cancel()
	sockets := make(chan error)
	go func() { sockets <- s.sync.Shutdown(ctx) }()
	if err := errors.Join(web.Shutdown(ctx), <-sockets); err != nil && s.options.Grace > 0 {
		s.log.Warn("the grace period is over; ending the requests that still run")
	}
	if err := errors.Join(s.xmla.Close(), web.Close()); err != nil {
		s.log.Warn("cannot close", "error", err)
	}
	s.serving.Lock()
	s.log.Info("stopped")
}
