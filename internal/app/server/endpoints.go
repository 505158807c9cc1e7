package server

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/internal/service/xmlaprocess"
	"github.com/pivotkit/pivotkit/internal/service/xmlaserver"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

// host is a database as one connection sees it, with the server's services.
type host struct {
	olap.Source
	remote.Gate
	*evaluator
	observe func(ctx context.Context, kind string, elapsed time.Duration, err error)
}

var _ remote.Host = (*host)(nil)

func (h *host) Observe(ctx context.Context, kind string, elapsed time.Duration, err error) {
	h.observe(ctx, kind, elapsed, err)
}

func (s *Server) newSyncHandler() *pivotsync.Handler {
	const heartbeats = 15 // of silence, after which the handler gives up on a client
	o := &s.options
	return pivotsync.NewHandler(pivotsync.HandlerOptions{
		Open: func(r *http.Request, database string, roles []string) (pivotsync.Access, error) {
			u := userOf(r.Context())
			source, err := s.open(r, database, roles)
			if err != nil {
				return pivotsync.Access{}, err
			}
			s.clients.Add(1)
			context.AfterFunc(r.Context(), func() { s.clients.Add(-1) })
			s.log.Debug("connected", "user", u.Name, "from", r.RemoteAddr)
			return pivotsync.Access{Source: &host{source, s.pool, newEvaluator(u.Name, s.limits), s.observe},
				Databases: s.library.openTo(r.Context(), u)}, nil
		},
		Timeout: o.Timeout, Origins: o.Origins,
		MaxConnections: o.Connections, MaxRequestBytes: o.MaxRequest,
		MaxReplyBytes: max(s.limits.Memory, o.MaxRequest), Heartbeat: o.Patience / heartbeats,
	})
}

func (s *Server) newXMLAHandler() *xmlaserver.Handler {
	const memoryPerDefinedByte = 512 // parsed, they take up to a quarter of that
	o := xmlaserver.Options{
		Identify: func(r *http.Request) (xmlaserver.Caller, error) {
			u := userOf(r.Context())
			return xmlaserver.Caller{User: u.Name, Admin: u.Admin, Bindings: u.Bindings}, nil
		},
		Databases: func(r *http.Request) []string { return s.library.openTo(r.Context(), userOf(r.Context())) },
		Observe:   func(r *http.Request, e xmlaserver.Event) { s.observe(r.Context(), "xmla", e.Elapsed, e.Err) },
		Open:      s.open, Gate: s.pool,
		Limits: s.limits, Timeout: s.options.Timeout, Origins: s.options.Origins, Authenticated: s.options.Users != nil,
		MaxRequests: s.options.Connections, MaxRequestBytes: s.options.MaxRequest, Patience: s.options.Patience,
		MaxSessions: s.options.Connections, SessionIdle: s.options.SessionIdle, MaxDefinedBytes: s.options.Memory / memoryPerDefinedByte,
	}
	if s.options.Process {
		o.Process = xmlaprocess.New(s.process)
	}
	return xmlaserver.New(o)
}

func (s *Server) open(r *http.Request, database string, roles []string) (olap.Source, error) {
	u := userOf(r.Context())
	source, err := s.library.open(r.Context(), u, database, roles)
	if err != nil {
		s.log.Warn("refused", "user", u.Name, "from", r.RemoteAddr, "error", err)
	}
	return source, err
}

func (s *Server) process(
	ctx context.Context, database string, commands []localcube.Command, o localcube.ProcessOptions,
) (*localcube.Report, error) {
	s.log.Info("processing", "user", userOf(ctx).Name, "database", database, "commands", len(commands))
	return localcube.Process(ctx, s.library.named(database).Path, commands, o)
}

// observe counts and logs a request that has ended. A user's own mistakes are
// logged at the debug level only, since their messages quote the statement.
func (s *Server) observe(ctx context.Context, kind string, elapsed time.Duration, err error) {
	outcome, level := outcomeOf(err)
	s.metrics.requests.WithLabelValues(kind, outcome).Inc()
	s.metrics.seconds.WithLabelValues(kind).Observe(elapsed.Seconds())
	if !s.log.Enabled(ctx, level) {
		return
	}
	attributes := []slog.Attr{
		slog.String("kind", kind),
		slog.String("user", userOf(ctx).Name),
		slog.String("outcome", outcome),
		slog.Duration("elapsed", elapsed),
	}
	if err != nil {
		attributes = append(attributes, slog.String("error", err.Error()))
	}
	s.log.LogAttrs(ctx, level, "request", attributes...)
}

func outcomeOf(err error) (string, slog.Level) {
	switch {
	case err == nil:
		return "ok", slog.LevelDebug
	case errors.Is(err, context.Canceled), errors.Is(err, olap.ErrOffline): // the client went, or the server is stopping
		return "cancelled", slog.LevelDebug
	case errors.Is(err, olap.ErrBusy):
		return "busy", slog.LevelDebug
	case errors.Is(err, olap.ErrLimit):
		return "limit", slog.LevelWarn
	case errs.IsMistake(err), errors.Is(err, olap.ErrUnsupported), errors.Is(err, olap.ErrDenied),
		errors.Is(err, olap.ErrBadRequest), errors.Is(err, olap.ErrVersionGone):
		return "refused", slog.LevelDebug
	}
	return "failed", slog.LevelError
}
