package server

import (
	"context"
	"runtime"
	runtimemetrics "runtime/metrics"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/alloc"
	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/olap"
)

// memoryPeriod is how often the heap is looked at. A scan can take tens of megabytes in that time.
const memoryPeriod = 20 * time.Millisecond

var errMemory = &olap.Error{
	Kind: olap.ErrLimit, Message: "the request was stopped at the server's memory limit; ask for less, or raise --memory",
}

// readWithinMemory has a scan ask before it takes much. How large a slice is shows
// only as it is read, so one that is too large has to be stopped then.
func (s *Server) readWithinMemory(ctx context.Context, from olap.Snapshot, batch olap.Batch) (olap.Reply, error) {
	if worker := turns.TaskOf(ctx); worker != nil {
		before := s.pool.Held(worker)
		defer func() { worker.Hold(before - s.pool.Held(worker)) }() // the scan's arrays are garbage by then
	}
	guard := func(bytes int64, allocate func()) error { return s.allocate(ctx, bytes, allocate) }
	return from.Read(alloc.WithGuard(ctx, guard), batch)
}

// allocate is an [alloc.Guard]. If the bytes do not fit, those who hold more than
// the request of ctx are stopped before it is.
func (s *Server) allocate(ctx context.Context, bytes int64, allocate func()) error {
	for !s.allocateIfRoom(bytes, allocate) {
		worker := turns.TaskOf(ctx)
		if worker == nil || bytes > s.options.Memory {
			return errMemory
		}
		victim, gone := s.pool.StopLargest(errMemory)
		if victim == nil || victim == worker {
			return errMemory
		}
		select {
		case <-gone:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Server) allocateIfRoom(bytes int64, allocate func()) bool {
	s.allocating.Lock()
	defer s.allocating.Unlock()
	if heapBytes(allObjects)+bytes > s.options.Memory && !s.makeRoom(bytes) {
		return false
	}
	allocate()
	return true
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
// not enough, it stops the request that holds most, and then looks again.
func (s *Server) watchMemory(ctx context.Context) {
	tick := time.NewTicker(memoryPeriod)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		live, stats := heapBytes(liveObjects), s.pool.Stats()
		s.pool.SetTight(live > s.options.Memory/quarter*3)
		if live > s.options.Memory && stats.Running+stats.Waiting == 0 {
			continue // there is nobody to stop
		}
		short := live > s.options.Memory && !s.makeRoom(0)
		if was := s.short.Swap(short); short && !was {
			s.log.Warn("at the memory limit", "bytes", s.options.Memory)
		}
		if !short {
			continue
		}
		victim, gone := s.pool.StopLargest(errMemory)
		if victim == nil {
			continue
		}
		select {
		case <-ctx.Done():
		case <-gone:
		case <-time.After(time.Second):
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
