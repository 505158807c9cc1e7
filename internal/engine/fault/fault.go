// Package fault carries a failure from deep inside an evaluation to the cell or
// the statement that it spoils. Compiled expressions return bare values, so a
// failure travels as a panic, and the engine's entry points recover it.
package fault

import (
	"fmt"
	"path"
	"runtime"
	"strings"

	"github.com/pivotkit/pivotkit/olap"
)

// raised spoils the nearest enclosing cell or, outside a cell, the statement.
type raised struct{ err *olap.Error }

// aborted always ends the statement.
type aborted struct{ err error }

// Raise fails the current cell with [olap.ErrEvaluation].
func Raise(format string, args ...any) {
	At(olap.Span{}, olap.ErrEvaluation, format, args...)
}

// Missing fails the current cell with [olap.ErrMissing], which IsError does not catch.
func Missing(format string, args ...any) { At(olap.Span{}, olap.ErrMissing, format, args...) }

// At fails the current cell, pointing at a piece of the statement.
func At(span olap.Span, kind error, format string, args ...any) {
	Throw(&olap.Error{Kind: kind, Span: span, Message: fmt.Sprintf(format, args...)})
}

// Throw fails the current cell with err.
func Throw(err *olap.Error) { panic(raised{err}) }

// Abort ends the statement: it was cancelled, passed a limit or could not read.
func Abort(err error) { panic(aborted{err}) }

// Limit ends the statement with [olap.ErrLimit].
func Limit(format string, args ...any) {
	Abort(&olap.Error{Kind: olap.ErrLimit, Message: fmt.Sprintf(format, args...)})
}

// Try runs f and returns the failure that it raised, or nil. An abort passes through.
func Try(f func()) *olap.Error {
	failure, abort := catch(f)
	if abort != nil {
		// To panic again before the stack has unwound would take time quadratic in its depth.
		Abort(abort)
	}
	return failure
}

func catch(f func()) (failure *olap.Error, abort error) {
	defer func() {
		r := recover()
		if own, ok := r.(raised); ok {
			failure = own.err
		} else if r != nil {
			abort = errorOf(r)
		}
	}()
	f()
	return nil, nil
}

// Recover turns any failure or panic into *err. It must be deferred.
func Recover(err *error) {
	if r := recover(); r != nil {
		*err = errorOf(r)
	}
}

// errorOf returns the error that the panic in progress stands for.
func errorOf(recovered any) error {
	switch r := recovered.(type) {
	case raised:
		return r.err
	case aborted:
		return r.err
	}
	return fmt.Errorf("internal error in the MDX engine, at %s: %v", panicSite(), recovered)
}

// panicSite names the place of the panic in progress, for a bug report.
func panicSite() string {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	place := ""
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if strings.HasPrefix(frame.Function, "runtime.") {
			place = "" // the frames so far are those that recover it
		} else if place == "" {
			place = fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line)
		}
	}
	return place
}

// Pointing runs f, and gives its error a place if it has none.
func Pointing(span olap.Span, f func()) {
	if err := Try(f); err != nil {
		if err.Span.Start.Line == 0 {
			placed := *err
			placed.Span = span
			err = &placed
		}
		Throw(err)
	}
}
