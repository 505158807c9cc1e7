// Package job runs the work of processing: tasks in the order of their
// dependencies, and their jobs within a budget of cores and memory.
package job

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"
)

// WorkerMemory is about what a core needs to read a batch of rows and to seal a segment.
const WorkerMemory = 16 << 20

// Budget shares out cores and memory among the jobs that run at once.
type Budget struct {
	cores     int
	memory    int64
	coresFree *semaphore.Weighted

	mu      sync.Mutex
	held    int64 // by what outlasts the jobs
	granted int64 // to the jobs that run
	running []*Need
	freed   chan struct{} // closed when memory comes free
	// peak is the most that was held and that one job, on one core, needed beside it.
	peak int64
	// The largest holding or job so far.
	largest     int64
	largestName string
}

// Need is what a job asks for.
type Need struct {
	Job   string // for people
	Cores int
	// The job waits for Min bytes, and PerCore more for each core. It gets up to Max if that much is free.
	Min, Max, PerCore int64
}

// NewBudget returns a budget of some cores and bytes.
func NewBudget(cores int, memory int64) *Budget {
	return &Budget{cores: cores, memory: memory, coresFree: semaphore.NewWeighted(int64(cores)), freed: make(chan struct{})}
}

// Cores returns how many cores there are in all.
func (b *Budget) Cores() int { return b.cores }

// Memory returns how many bytes there are in all.
func (b *Budget) Memory() int64 { return b.memory }

// Affordable returns as many of a job's cores as the memory allows, and at
// least one. It leaves a quarter for what grows while the job runs.
func (b *Budget) Affordable(n Need) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return int(max(1, min(int64(n.Cores), (b.memory-b.held-n.Min)/4*3/n.PerCore)))
}

// Run waits for a job's cores and its minimum of memory, and tells it how much it
// has. A job whose minimum cannot come free runs when no other does.
func (b *Budget) Run(ctx context.Context, n Need, job func(memory int64) error) error {
	cores := int64(min(n.Cores, b.cores))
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
		b.granted -= granted
		b.running = slices.DeleteFunc(b.running, func(other *Need) bool { return other == &n })
		b.wake()
	}()
	return job(granted)
}

// grant gives a job up to its cores' share of the memory or, if it has to wait, what to wait for.
func (b *Budget) grant(n *Need, cores int64) (granted int64, freed <-chan struct{}) {
	b.mu.Lock()
	defer b.mu.Unlock()
	free := b.memory - b.held - b.granted
	least := n.Min + cores*n.PerCore
	if least > max(0, free) && len(b.running) > 0 {
		return 0, b.freed
	}
	granted = max(least, min(n.Max, free, (b.memory-b.held)/int64(b.cores)*cores))
	b.granted += granted
	b.running = append(b.running, n)
	b.measure(n.Job, n.Min+n.PerCore)
	return granted, nil
}

func (b *Budget) wake() {
	close(b.freed)
	b.freed = make(chan struct{})
}

// measure takes note of a job that starts, or of a holding that changes.
func (b *Budget) measure(name string, bytes int64) {
	if bytes > b.largest {
		b.largest = bytes
		b.largestName = name
	}
	b.peak = max(b.peak, b.held)
	for _, n := range b.running {
		b.peak = max(b.peak, b.held+n.Min+n.PerCore)
	}
}

// Shortfall returns a warning if the least that the work could do with has passed the budget, and otherwise "".
func (b *Budget) Shortfall() string {
	if b.peak <= b.memory {
		return ""
	}
	return fmt.Sprintf("the work needed about %d MiB, which is over its memory budget; the largest part was for %s",
		b.peak>>20+1, b.largestName)
}

// Holding is memory that outlasts a job and cannot spill. Jobs share what is left.
type Holding struct {
	budget *Budget
	what   string // for people
	bytes  int64
}

// Holding returns an empty holding, with a name for people.
func (b *Budget) Holding(what string) *Holding { return &Holding{budget: b, what: what} }

// Set says how many bytes are held now.
func (h *Holding) Set(bytes int64) {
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
