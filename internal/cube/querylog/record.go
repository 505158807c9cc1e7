package querylog

import (
	"context"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/olap"
)

// Recorder is a source that remembers the requests for facts that pass through it.
type Recorder struct {
	olap.Source

	mu       sync.Mutex
	requests []olap.Request
}

// Snapshot implements [olap.Source].
func (r *Recorder) Snapshot(ctx context.Context) (olap.Snapshot, error) {
	s, err := r.Source.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	return recording{s, r}, nil
}

// Requests returns the requests so far.
func (r *Recorder) Requests() []olap.Request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), readsNoFacts)
}

type recording struct {
	olap.Snapshot
	recorder *Recorder
}

func (s recording) Read(ctx context.Context, batch olap.Batch) (olap.Reply, error) {
	s.recorder.mu.Lock()
	s.recorder.requests = append(s.recorder.requests, batch.Slices...)
	s.recorder.mu.Unlock()
	return s.Snapshot.Read(ctx, batch)
}

func readsNoFacts(r olap.Request) bool { return r.Group == olap.NoGroup || r.Filter.Nothing() }
