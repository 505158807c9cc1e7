package process

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// DefaultMemory is the budget of a batch that is given none.
const DefaultMemory = 512 << 20

// budget shares out cores and memory among the jobs that run at once.
type budget struct {
	cores     int
	memory    int64
	coresFree *semaphore.Weighted

	mu      sync.Mutex
	held    int64 // by what outlasts the jobs
	granted int64 // to the jobs that run
	running []*need
	freed   chan struct{} // closed when memory comes free
	// peak is the most that was held and that one job, on one core, needed beside it.
	peak int64
	// The largest holding or job so far.
	largest     int64
	largestName string
}

// need is what a job asks for.
type need struct {
	job         string // for people
	cores       int
	least, most int64
	perCore     int64 // that its least grows by
}

func newBudget(cores int, memory int64) *budget {
	return &budget{cores: cores, memory: memory, coresFree: semaphore.NewWeighted(int64(cores)), freed: make(chan struct{})}
}

// affordable returns as many of a job's cores as the memory allows, and at
// least one. It leaves a quarter for what grows while the job runs.
func (b *budget) affordable(n need) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return int(max(1, min(int64(n.cores), (b.memory-b.held-n.least)/4*3/n.perCore)))
}

// run waits for a job's cores and its least memory, and tells it how much it
// has. A job whose least cannot come free runs when no other does.
func (b *budget) run(ctx context.Context, n need, job func(memory int64) error) error {
	cores := int64(min(n.cores, b.cores))
	if err := b.coresFree.Acquire(ctx, cores); err != nil {
		return err
	}
	defer b.coresFree.Release(cores)
	granted, freed := b.grant(&n, cores)
	for ; freed != nil; granted, freed = b.grant(&n, cores) {
		select {
		case <-freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.granted, b.running = b.granted-granted, slices.DeleteFunc(b.running, func(other *need) bool { return other == &n })
		b.wake()
	}()
	return job(granted)
}

// grant gives a job up to its cores' share of the memory or, if it has to wait, what to wait for.
func (b *budget) grant(n *need, cores int64) (granted int64, freed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	free, least := b.memory-b.held-b.granted, n.least+cores*n.perCore
	if least > max(0, free) && len(b.running) > 0 {
		return 0, b.freed
	}
	granted = max(least, min(n.most, free, (b.memory-b.held)/int64(b.cores)*cores))
	b.granted, b.running = b.granted+granted, append(b.running, n)
	b.measure(n.job, n.least+n.perCore)
	return granted, nil
}

func (b *budget) wake() {
	close(b.freed)
	b.freed = make(chan struct{})
}

// measure takes note of a job that starts, or of a holding that changes.
func (b *budget) measure(name string, bytes int64) {
	if bytes > b.largest {
		b.largest, b.largestName = bytes, name
	}
	b.peak = max(b.peak, b.held)
	for _, n := range b.running {
		b.peak = max(b.peak, b.held+n.least+n.perCore)
	}
}

// shortfall returns a warning if the least that the work could do with has passed the budget, and otherwise "".
func (b *budget) shortfall() string {
	if b.peak <= b.memory {
		return ""
	}
	return fmt.Sprintf("the work needed about %d MiB, which is over its memory budget; the largest part was for %s",
		b.peak>>20+1, b.largestName)
}

// holding is memory that outlasts a job and cannot spill. Jobs share what is left.
type holding struct {
	budget *budget
	what   string // for people
	bytes  int64
}

func (b *budget) holding(what string) *holding { return &holding{budget: b, what: what} }

func (h *holding) set(bytes int64) {
	b := h.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.held += bytes - h.bytes
	if bytes < h.bytes {
		b.wake()
	}
	h.bytes = bytes
	b.measure(h.what, bytes)
}
