package fair

import (
	"context"
	"log/slog"
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/olap"
)

// The accounts of requests are estimates, and leave out the caches. So the real heap
// is checked too: before each large reservation, and every so often. When it is
// full, the pool collects garbage, then empties the caches, and then stops the
// largest request of the user whose accounts hold most.
const (
	largeReservation = 4 << 20
	// heapPeriod is how often the heap is checked. A scan can take tens of megabytes in that time.
	heapPeriod = 20 * time.Millisecond
	// allocationTime is how long a request may take to allocate what it has reserved.
	allocationTime = 100 * time.Millisecond
)

// The runtime's measures of the heap.
const (
	liveObjects = "/gc/heap/live:bytes" // as the last collection found them
	allObjects  = "/memory/classes/heap/objects:bytes"
)

var errMemory = &olap.Error{
	Kind: olap.ErrLimit, Message: "the request was stopped at the server's memory limit; ask for less, or raise --memory",
}

// heap is the process's real memory.
type heap struct {
	limit       int64
	emptyCaches func()
	measure     func(metric string) int64
	wasFull     atomic.Bool // it was over the limit, caches emptied, when a request last ran

	mu           sync.Mutex // guards what follows
	promised     int64      // bytes that were reserved lately, and may not show in the heap yet
	lastPromised time.Time
}

// promise reports whether some more bytes fit, and if so keeps the room for them.
func (h *heap) promise(bytes int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.lastPromised) > allocationTime {
		h.promised = 0
	}
	if h.measure(allObjects)+h.promised+bytes > h.limit {
		// A collection gives earlier requests the time to allocate, and then counts what they did.
		h.promised = 0
		if !h.makeRoom(bytes) {
			return false
		}
	}
	h.promised += bytes
	h.lastPromised = time.Now()
	return true
}

// makeRoom collects garbage and, if it must, empties the caches. It reports whether some more bytes then fit.
func (h *heap) makeRoom(bytes int64) bool {
	fits := func() bool {
		runtime.GC()
		return h.measure(liveObjects)+bytes <= h.limit
	}
	if fits() {
		return true
	}
	h.emptyCaches()
	return fits()
}

// awaitRoom returns once some more bytes fit in the heap. If they do not, requests
// that hold more than r are stopped before r is refused.
func (r *request) awaitRoom(ctx context.Context, bytes int64) error {
	for !r.pool.heap.promise(bytes) {
		if turns.TaskOf(ctx) == nil {
			return errMemory // it holds a lock, which the request to be stopped may be waiting for
		}
		victim, gone := r.pool.stopLargest(errMemory)
		if victim == nil || victim == r {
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

// WatchHeap keeps the heap within the pool's memory, until ctx ends.
func (p *Pool) WatchHeap(ctx context.Context, log *slog.Logger) {
	tick := time.NewTicker(heapPeriod)
	defer tick.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-tick.C:
		}
		live := p.heap.measure(liveObjects)
		p.setTight(live > p.limits.Memory/4*3)
		over := live > p.limits.Memory
		if stats := p.Stats(); over && stats.Running+stats.Waiting == 0 {
			continue // there is nobody to stop
		}
		full := over && !p.heap.makeRoom(0)
		if was := p.heap.wasFull.Swap(full); full && !was {
			log.Warn("at the memory limit", "bytes", p.limits.Memory)
		}
		if !full {
			continue
		}
		if victim, gone := p.stopLargest(errMemory); victim != nil {
			select {
			case <-ctx.Done():
			case <-gone:
			case <-time.After(time.Second):
			}
		}
	}
}

// OverMemory reports whether the heap is over the pool's memory even with the caches empty.
func (p *Pool) OverMemory() bool { return p.heap.wasFull.Load() && !p.heap.makeRoom(0) }

func heapBytes(metric string) int64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}
