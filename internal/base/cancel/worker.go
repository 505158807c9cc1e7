package cancel

import "context"

// Worker is a request's share of a server, which runs many requests by turns.
// All the goroutines of the request may use it at once. A method that waits
// returns early when the request ends.
//
// Outside a server there is none, and the functions of this file cost a look-up
// in the context.
type Worker interface {
	// Yield waits for the request's next turn, if its present one is over.
	Yield()
	// Hold counts more bytes of memory as the request's, and waits until it may
	// have them. A negative number gives some back.
	Hold(bytes int64)
	// Leave gives up the request's turns until back is called, for a wait that
	// needs no processor of its own. If the wait is for another request's work,
	// that one gets the turns; otherwise heir is nil.
	Leave(heir Worker) (back func())
	// Ask calls query, which reads a database, once the request may have a
	// connection. It may stop query and call it again.
	Ask(ctx context.Context, query func(context.Context) error) error
}

type workerKey struct{}

// WithWorker returns a context whose Err method first yields. So each loop that
// notices the end of its request also lets others have their turn.
func WithWorker(ctx context.Context, w Worker) context.Context { return &worked{ctx, w} }

// Unpaused returns a context under which a request never waits for a turn. It
// is for work under a lock that other requests need.
func Unpaused(ctx context.Context) context.Context {
	if WorkerOf(ctx) == nil {
		return ctx
	}
	return &worked{Context: ctx}
}

// WithCancel is [context.WithCancel], but that the new context yields if ctx does.
func WithCancel(ctx context.Context) (context.Context, context.CancelFunc) {
	child, cancel := context.WithCancel(ctx)
	if w := WorkerOf(ctx); w != nil {
		return WithWorker(child, w), cancel
	}
	return child, cancel
}

// WorkerOf returns the worker of a context, or nil.
func WorkerOf(ctx context.Context) Worker {
	w, _ := ctx.Value(workerKey{}).(Worker)
	return w
}

// Leave is [Worker.Leave] for the worker of a context, if it has one.
func Leave(ctx context.Context, heir Worker) (back func()) {
	if w := WorkerOf(ctx); w != nil {
		return w.Leave(heir)
	}
	return func() {}
}

// Ask is [Worker.Ask] for the worker of a context. With none it just calls query.
func Ask(ctx context.Context, query func(context.Context) error) error {
	if w := WorkerOf(ctx); w != nil {
		return w.Ask(Unpaused(ctx), query)
	}
	return query(ctx)
}

// worked is a context with a worker, or one that hides the worker of its parent.
type worked struct {
	context.Context
	worker Worker
}

func (c *worked) Value(key any) any {
	if key == (workerKey{}) {
		return c.worker
	}
	return c.Context.Value(key)
}

func (c *worked) Err() error {
	if c.worker != nil && !c.ended() {
		c.worker.Yield()
	}
	if !c.ended() {
		return nil // the parent's own Err might yield
	}
	return c.Context.Err()
}

func (c *worked) ended() bool {
	select {
	case <-c.Done():
		return true
	default:
		return false
	}
}
