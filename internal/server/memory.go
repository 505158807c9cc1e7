package server

import (
	"context"
	"runtime"
	runtimemetrics "runtime/metrics"
	"time"

	"github.com/pivotkit/pivotkit/internal/alloc"
	"github.com/pivotkit/pivotkit/olap"
)

// memoryPeriod is how often the heap is looked at. A scan can take tens of megabytes in that time.
const memoryPeriod = 20 * time.Millisecond

var errMemory = &olap.Error{Kind: olap.ErrLimit, Message: "the request was stopped at the server's memory limit; ask for less, or raise --memory"}

// readWithinMemory has a scan ask before it takes much. How large a slice is shows
// only as it is read, so one that is too large has to be stopped then.
func (s *Server) readWithinMemory(ctx context.Context, from olap.Snapshot, batch olap.Batch) (olap.Reply, error) {
	return from.Read(alloc.WithGuard(ctx, s.allocate), batch)
}

// allocate is an [alloc.Guard].
func (s *Server) allocate(bytes int64, allocate func()) error {
	s.allocating.Lock()
	defer s.allocating.Unlock()
	if heapBytes(allObjects)+bytes > s.options.Memory && !s.makeRoom(bytes) {
		return errMemory
	}
	allocate()
	return nil
}

// makeRoom collects garbage and, if it must, empties the caches. It reports whether some more bytes then fit.
func (s *Server) makeRoom(bytes int64) bool {
	fits := func() bool {
		runtime.GC()
		return heapBytes(liveObjects)+bytes <= s.options.Memory
	}
	if fits() {
		return true
	}
	s.library.views.clearCaches()
	return fits()
}

// watchMemory empties the caches when more than the limit is in use. If that is
// not enough, it stops the oldest request, and no request starts beside another.
func (s *Server) watchMemory(ctx context.Context) {
	tick := time.NewTicker(memoryPeriod)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		short := s.pool.running() > 0 && heapBytes(liveObjects) > s.options.Memory && !s.makeRoom(0)
		if was := s.pool.short.Swap(short); short && !was {
			s.log.Warn("at the memory limit", "bytes", s.options.Memory)
		}
		if short {
			s.pool.stopOldest(errMemory)
		}
	}
}

// The runtime's measures of the heap.
const (
	liveObjects = "/gc/heap/live:bytes" // as the last collection found them
	allObjects  = "/memory/classes/heap/objects:bytes"
)

func heapBytes(metric string) int64 {
	sample := []runtimemetrics.Sample{{Name: metric}}
	runtimemetrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
