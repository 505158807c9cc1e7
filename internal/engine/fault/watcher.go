package fault

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/turns"
)

// Watcher aborts a statement whose context has ended, at the statement's next check.
//
// Check once a cell or a tuple, and once after each simple pass over an array.
// A check usually costs one load. On a server some also call the context's Err
// method, which is where the statement lets other requests have their turn.
type Watcher struct {
	ctx     context.Context
	active  atomic.Bool // the statement takes turns, or alerted is set
	alerted atomic.Bool
	work    int // since the last call of ctx.Err
}

// Watch returns the watcher of a context. Call release when the statement is over.
func Watch(ctx context.Context) (w *Watcher, release func() bool) {
	w = &Watcher{ctx: ctx}
	w.active.Store(turns.TaskOf(ctx) != nil)
	if ctx.Err() != nil {
		w.Alert()
	}
	return w, context.AfterFunc(ctx, w.Alert)
}

// Context returns the statement's context.
func (w *Watcher) Context() context.Context { return w.ctx }

// Alert makes every later check call the context's Err method.
func (w *Watcher) Alert() {
	w.alerted.Store(true)
	w.active.Store(true)
}

// Check aborts the statement if its context has ended.
func (w *Watcher) Check() { w.CheckAfter(1) }

// CheckAfter is Check for after a pass over so many items.
func (w *Watcher) CheckAfter(items int) {
	if w.active.Load() {
		w.poll(items)
	}
}

func (w *Watcher) poll(items int) {
	const itemsPerYield = 128 // a yield reads the clock
	w.work += items
	if w.work < itemsPerYield && !w.alerted.Load() {
		return
	}
	w.work = 0
	w.AbortOn(w.ctx.Err())
}

// AbortOn aborts the statement if err is not nil. If the context has ended, the
// statement fails with the cause of that instead, which says more.
func (w *Watcher) AbortOn(err error) {
	if err != nil {
		Abort(cmp.Or(context.Cause(w.ctx), err))
	}
}
