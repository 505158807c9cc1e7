package server

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/server/users"
	"github.com/pivotkit/pivotkit/internal/cube/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// forOwnHost refuses requests for a name that is not the server's. A page can
// point its own site's name at this address, and would then pass any check of
// Origin; it cannot do so with an address or with localhost.
func (s *Server) forOwnHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !s.answersTo(r.Host) {
			s.log.Warn("unknown host name", "host", r.Host, "from", r.RemoteAddr)
			http.Error(w, "the server does not answer to this host name; if it should, start it with --host NAME", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) answersTo(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	host = strings.TrimSuffix(host, ".")
	is := func(name string) bool { return strings.EqualFold(name, host) }
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil || is("localhost") || slices.ContainsFunc(s.options.Hosts, is) {
		return true
	}
	certificate := s.options.Certificate
	return certificate != nil && certificate.Leaf != nil && certificate.Leaf.VerifyHostname(host) == nil
}

type userKey struct{}

// withUser returns a context for a user's work, which counts against the share of some name.
func withUser(ctx context.Context, u *users.User, share string) context.Context {
	return remote.WithUser(context.WithValue(ctx, userKey{}, u), share)
}

// userOf returns who the work of ctx is for. Without a users file that is a nameless administrator.
func userOf(ctx context.Context) *users.User {
	if u, ok := ctx.Value(userKey{}).(*users.User); ok {
		return u
	}
	return &users.User{}
}

// loggedIn asks for a password, and ends the request if the user's entry changes meanwhile.
func (s *Server) loggedIn(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.options.Users == nil {
			next.ServeHTTP(w, r.WithContext(withUser(r.Context(), &users.User{Admin: true}, remote.AddressOf(r))))
			return
		}
		name, password, ok := r.BasicAuth()
		if !ok {
			challenge(w, "this server needs a user name and a password")
			return
		}
		from, _ := netip.ParseAddrPort(r.RemoteAddr) // callers with no address count as one
		account, err := s.options.Users.Login(r.Context(), from.Addr(), name, password)
		if errors.Is(err, olap.ErrBusy) {
			s.metrics.failedLogins.Inc()
			http.Error(w, err.Error(), http.StatusTooManyRequests)
			return
		}
		if err != nil {
			// The name stays out of the log: it may be a password typed in the wrong field.
			s.log.Warn("login failed", "from", r.RemoteAddr)
			s.metrics.failedLogins.Inc()
			challenge(w, err.Error())
			return
		}
		ctx, cancel := context.WithCancelCause(withUser(r.Context(), &account.User, account.Name))
		defer cancel(nil)
		defer context.AfterFunc(account.Valid, func() { cancel(context.Cause(account.Valid)) })()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

func challenge(w http.ResponseWriter, reason string) {
	w.Header().Set("WWW-Authenticate", `Basic realm="pivot", charset="UTF-8"`)
	http.Error(w, reason, http.StatusUnauthorized)
}

// forAdministrators guards the metrics, which name every database and count rows that roles hide.
func forAdministrators(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !userOf(r.Context()).Admin {
			http.Error(w, "this is for administrators", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}
