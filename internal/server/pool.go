package server

import (
	"container/list"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/pivotkit/pivotkit/internal/remote"
	"github.com/pivotkit/pivotkit/olap"
)

// A request can take a hundred times its size once it is parsed, so large ones
// run together only while their sizes add up to a small part of the memory.
const (
	largeRequest  = 64 << 10
	memoryPerByte = 512
)

// pool bounds the requests that run and those that wait. They are served in order.
type pool struct {
	workers  chan struct{} // has an entry for each that is taken
	large    *semaphore.Weighted
	maxLarge int64 // the bytes that it has
	budget   remote.Budget
	queue    int64
	queued   atomic.Int64
	refused  atomic.Int64
	short    atomic.Bool // of memory

	mu    sync.Mutex
	stops list.List // a context.CancelCauseFunc for each request that runs, the oldest first
}

func newPool(o *Options) *pool {
	maxLarge := max(o.Memory/memoryPerByte, 1)
	return &pool{
		workers: make(chan struct{}, o.Workers), queue: int64(o.Queue), large: semaphore.NewWeighted(maxLarge), maxLarge: maxLarge,
		budget: remote.Budget{Limit: max(o.Memory/quarter, 2*o.MaxRequest)},
	}
}

func (p *pool) running() int { return len(p.workers) }

// Budget implements [remote.Gate].
func (p *pool) Budget() *remote.Budget { return &p.budget }

// Admit implements [remote.Gate].
func (p *pool) Admit(ctx context.Context, size int, stop context.CancelCauseFunc) (done func(), err error) {
	if p.short.Load() && p.running() > 0 {
		return nil, p.refuse("it is at its memory limit")
	}
	var weight int64
	if size > largeRequest {
		weight = min(int64(size), p.maxLarge)
		if !p.large.TryAcquire(weight) {
			if err := p.wait(func() error { return p.large.Acquire(ctx, weight) }); err != nil {
				return nil, err
			}
		}
	}
	if err := p.takeWorker(ctx); err != nil {
		p.large.Release(weight)
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	place := p.stops.PushBack(stop)
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stops.Remove(place)
		p.large.Release(weight)
		<-p.workers
	}, nil
}

func (p *pool) takeWorker(ctx context.Context) error {
	select {
	case p.workers <- struct{}{}:
		return nil
	default:
	}
	return p.wait(func() error {
		select {
		case p.workers <- struct{}{}:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// wait takes a place in the queue for as long as it calls until.
func (p *pool) wait(until func() error) error {
	defer p.queued.Add(-1)
	if p.queued.Add(1) > p.queue {
		return p.refuse(fmt.Sprintf("its %d workers and its queue of %d are taken", cap(p.workers), p.queue))
	}
	return until()
}

func (p *pool) refuse(why string) error {
	p.refused.Add(1)
	return fmt.Errorf("%w: %s; try again shortly", olap.ErrBusy, why)
}

// stopOldest stops the request that has had the most time to grow, of those that have not been told to.
func (p *pool) stopOldest(why error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if oldest := p.stops.Front(); oldest != nil {
		if stop, ok := p.stops.Remove(oldest).(context.CancelCauseFunc); ok {
			stop(why)
		}
	}
}
