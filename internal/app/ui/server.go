// Package ui serves a pivot table as a local web page. It reaches the data
// through package provider's public API alone.
package ui

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/provider"
)

//go:embed assets
var assets embed.FS

// Server is the page and its API, under a path that is this run's secret.
type Server struct {
	conn     *provider.Conn
	listener net.Listener
	token    string

	mu   sync.Mutex
	last answer // so that turning a page computes nothing
}

// Listen takes a port on the loopback interface; 0 picks a free one.
func Listen(conn *provider.Conn, port int) (*Server, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, err
	}
	return &Server{conn: conn, listener: listener, token: strings.ToLower(rand.Text())}, nil
}

// URL returns the page's address, which holds the secret.
func (s *Server) URL() string { return fmt.Sprintf("http://%s/%s/", s.listener.Addr(), s.token) }

// Serve answers requests until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	server := &http.Server{
		Handler:           s.guard(s.routes()),
		ReadHeaderTimeout: 10 * time.Second,
		BaseContext:       func(net.Listener) context.Context { return ctx },
	}
	defer context.AfterFunc(ctx, func() { server.Close() })()
	if err := server.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *Server) routes() http.Handler {
	files, _ := fs.Sub(assets, "assets") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("GET /", withTypes(http.FileServerFS(files)))
	mux.HandleFunc("GET /api/events", s.events)
	mux.Handle("POST /api/catalog", endpoint(s.catalog))
	mux.Handle("POST /api/members", endpoint(s.members))
	mux.Handle("POST /api/query", endpoint(s.query))
	mux.Handle("POST /api/facts", endpoint(s.facts))
	mux.Handle("POST /api/why", endpoint(s.why))
	mux.Handle("POST /api/export", endpoint(s.export))
	return http.NewCrossOriginProtection().Handler(mux)
}

// withTypes names the type of scripts, which Windows's registry often has wrong.
func withTypes(files http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".js") {
			w.Header().Set("Content-Type", "text/javascript; charset=utf-8")
		}
		files.ServeHTTP(w, r)
	})
}

// guard admits requests that name a loopback host, as a rebound DNS name does
// not, and that carry the token.
func (s *Server) guard(next http.Handler) http.Handler {
	next = http.StripPrefix("/"+s.token, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")

		host := (&url.URL{Host: r.Host}).Hostname()
		token, _, hasSlash := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		switch {
		case host != "localhost" && !net.ParseIP(host).IsLoopback(), subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
			http.Error(w, "Open the address that pivot ui printed. It is new on each run.", http.StatusForbidden)
		case !hasSlash:
			http.Redirect(w, r, r.URL.Path+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// events tells the page, as server-sent events, when to look again.
func (s *Server) events(w http.ResponseWriter, r *http.Request) {
	news := make(chan struct{}, 1)
	defer s.conn.Subscribe(func(provider.Event) {
		select {
		case news <- struct{}{}:
		default:
		}
	})()
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, "retry: 1000\n\n")
	for http.NewResponseController(w).Flush() == nil {
		select {
		case <-r.Context().Done():
			return
		case <-news:
			fmt.Fprint(w, "data: changed\n\n")
		}
	}
}
