package sync_test

import (
	"errors"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pivotkit/pivotkit/internal/cube/olaptest"
	"github.com/pivotkit/pivotkit/olap"
	pivotsync "github.com/pivotkit/pivotkit/sync"
)

type opaqueWriter struct{ http.ResponseWriter }

type unwrappingWriter struct{ http.ResponseWriter }

func (w unwrappingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

// behind serves a rig's handler through middleware that wraps each writer.
func (r *rig) behind(t *testing.T, faults *strings.Builder, wrap func(http.ResponseWriter) http.ResponseWriter) (url string, stop func()) {
	t.Helper()
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.handler.ServeHTTP(wrap(w), request)
	}))
	server.Config.ErrorLog = log.New(faults, "", 0)
	server.Start()
	t.Cleanup(server.Close)
	return "ws://" + server.Listener.Addr().String(), server.Close
}

func TestBehindMiddlewareThatUnwraps(t *testing.T) {
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	url, _ := r.behind(t, &strings.Builder{}, func(w http.ResponseWriter) http.ResponseWriter {
		return unwrappingWriter{unwrappingWriter{w}}
	})
	client, err := pivotsync.Dial(t.Context(), url, pivotsync.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	olaptest.Check(t, r.db, olaptest.Pin(t, client), r.by("Year"))
}

func TestBehindMiddlewareThatHidesTheConnection(t *testing.T) {
	const cause, cure = "behind a sync_test.opaqueWriter", "Unwrap() http.ResponseWriter"
	r := newRig(t, pivotsync.HandlerOptions{}, nil)
	var faults strings.Builder
	url, stop := r.behind(t, &faults, func(w http.ResponseWriter) http.ResponseWriter { return unwrappingWriter{opaqueWriter{w}} })
	_, err := pivotsync.Dial(t.Context(), url, pivotsync.Options{Redial: true})
	if !errors.Is(err, olap.ErrUnsupported) {
		t.Fatalf("the client gets %v", err)
	}
	stop()
	for side, said := range map[string]string{"client": err.Error(), "server": faults.String()} {
		if !strings.Contains(said, cause) || !strings.Contains(said, cure) {
			t.Errorf("the %s is told %q", side, said)
		}
	}
}
