package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/pivotkit/pivotkit/olap"
)

// How long a check of health waits for a worker, and for each database.
const (
	workerPatience   = time.Second
	databasePatience = 5 * time.Second
)

// health says whether a light query would be answered. It names nothing, since it needs no password.
func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if trouble := s.trouble(r.Context()); trouble != "" {
		http.Error(w, trouble, http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n") // a caller that has gone needs no answer
}

// trouble returns what is wrong, or "".
func (s *Server) trouble(ctx context.Context) string {
	probe, cancel := context.WithTimeout(ctx, workerPatience)
	defer cancel()
	switch err := s.pool.Probe(probe); {
	case errors.Is(err, olap.ErrBusy):
		return "the queue is full, and has no room for a new user"
	case err != nil:
		return "no worker came free within " + workerPatience.String()
	case s.pool.OverMemory():
		return "the server is over its memory limit"
	}
	for _, db := range s.library.databases {
		reading, cancel := context.WithTimeout(ctx, databasePatience)
		_, _, err := db.current(reading)
		cancel()
		if err != nil {
			return "a database cannot be read; see the server's log"
		}
	}
	return ""
}
