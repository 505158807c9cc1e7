package server

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math/rand/v2"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/querylog"
	"github.com/pivotkit/pivotkit/olap"
)

// queryLog writes a sample of the slice requests, cache hits included, for pivot optimize.
type queryLog struct {
	sample float64
	log    *slog.Logger

	mu      sync.Mutex // guards what follows
	out     io.Writer
	failing bool
}

func newQueryLog(out io.Writer, sample float64, log *slog.Logger) *queryLog {
	return &queryLog{out: out, sample: sample, log: log}
}

func (q *queryLog) around(source olap.Source) olap.Source {
	if q.out == nil {
		return source
	}
	return observe(source, q.write)
}

// write reports a failure once, and never fails the request.
func (q *queryLog) write(ctx context.Context, schema *olap.Schema, request olap.Request, origin olap.Origin) {
	if rand.Float64() >= q.sample {
		return
	}
	entry, ok := querylog.Describe(schema, userOf(ctx).Name, request, origin)
	if !ok {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	err := json.NewEncoder(q.out).Encode(entry)
	if err != nil && !q.failing {
		q.log.Error("cannot write the query log", "error", err)
	}
	q.failing = err != nil
}
