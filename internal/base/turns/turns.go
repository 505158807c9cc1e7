// Package turns lets a request share a server's processors and database
// connections with other requests.
//
// A server runs its requests by short turns. It puts a [Task] in the context of
// each, and that context's Err method waits for the next turn if the present one
// is over. So a loop that checks for cancellation also lets others run, and most
// code never names this package. Code does so when it holds a lock that other
// requests need ([WithoutYield]), waits for something else than a processor
// ([Suspend]), or queries a database ([Query]).
//
// Outside a server there is no task, and each function costs a look-up in the context.
package turns

import "context"

// Task is a request as a server's scheduler knows it. All the goroutines of the
// request may use it at once. A method that waits returns early when the request ends.
type Task interface {
	// Yield waits for the task's next turn, if its present one is over.
	Yield()
	// Suspend gives up the task's turns until resume is called, for a wait that
	// needs no processor. If the wait is for the work of another task, that one is
	// awaited and gets the turns. Otherwise awaited is nil.
	Suspend(awaited Task) (resume func())
	// Query calls query, which reads a database, once the task may have a
	// connection. It may stop query and call it again.
	Query(ctx context.Context, query func(context.Context) error) error
}

type taskKey struct{}

// WithTask returns a context whose Err method first yields.
func WithTask(ctx context.Context, task Task) context.Context { return &taskContext{ctx, task} }

// TaskOf returns the task of a context, or nil.
func TaskOf(ctx context.Context) Task {
	task, _ := ctx.Value(taskKey{}).(Task)
	return task
}

// WithoutYield returns a context under which a request never waits for a turn.
// It is for work under a lock that other requests need.
func WithoutYield(ctx context.Context) context.Context {
	if TaskOf(ctx) == nil {
		return ctx
	}
	return &taskContext{Context: ctx}
}

// WithCancel is like [context.WithCancel], and the new context yields if ctx does.
func WithCancel(ctx context.Context) (context.Context, context.CancelFunc) {
	child, cancel := context.WithCancel(ctx)
	if task := TaskOf(ctx); task != nil {
		return WithTask(child, task), cancel
	}
	return child, cancel
}

// Suspend is [Task.Suspend] for the task of a context, if it has one.
func Suspend(ctx context.Context, awaited Task) (resume func()) {
	if task := TaskOf(ctx); task != nil {
		return task.Suspend(awaited)
	}
	return func() {}
}

// Query is [Task.Query] for the task of a context. With none it just calls query.
func Query(ctx context.Context, query func(context.Context) error) error {
	if task := TaskOf(ctx); task != nil {
		return task.Query(WithoutYield(ctx), query)
	}
	return query(ctx)
}

// taskContext is a context with a task, or one that hides the task of its parent.
type taskContext struct {
	context.Context
	task Task
}

func (c *taskContext) Value(key any) any {
	if key == (taskKey{}) {
		return c.task
	}
	return c.Context.Value(key)
}

func (c *taskContext) Err() error {
	if c.task != nil && !c.ended() {
		c.task.Yield()
	}
	if !c.ended() {
		return nil // the parent's own Err might yield
	}
	return c.Context.Err()
}

func (c *taskContext) ended() bool {
	select {
	case <-c.Done():
		return true
	default:
		return false
	}
}
