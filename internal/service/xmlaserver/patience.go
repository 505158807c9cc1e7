package xmlaserver

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"
)

// patience bounds each wait for a client. Not every host has deadlines, so a
// failure to set one is passed over.
type patience struct {
	ctx        context.Context // cuts a wait short by ending
	controller *http.ResponseController
	limit      time.Duration
}

// wait reads or writes under a deadline, which it sets with setDeadline.
func (p patience) wait(setDeadline func(time.Time) error, transfer func([]byte) (int, error), data []byte) (int, error) {
	if p.ctx.Err() != nil {
		return 0, context.Cause(p.ctx)
	}
	_ = setDeadline(time.Now().Add(p.limit))
	cut := make(chan struct{})
	spare := context.AfterFunc(p.ctx, func() {
		_ = setDeadline(time.Now())
		close(cut)
	})
	n, err := transfer(data)
	if !spare() {
		<-cut
		return n, context.Cause(p.ctx)
	}
	return n, err
}

// impatientReader gives up on a client that stops sending.
type impatientReader struct {
	in io.Reader
	patience
}

func (r *impatientReader) Read(p []byte) (int, error) {
	n, err := r.wait(r.controller.SetReadDeadline, r.in.Read, p)
	if errors.Is(err, io.EOF) {
		_ = r.controller.SetReadDeadline(time.Time{}) // or its passing would cancel the request
	}
	return n, err
}

// impatientWriter gives up on a client that stops reading.
type impatientWriter struct {
	out io.Writer
	patience
	giveUp context.CancelCauseFunc
}

func (w *impatientWriter) Write(p []byte) (int, error) {
	n, err := w.wait(w.controller.SetWriteDeadline, w.out.Write, p)
	if err != nil {
		w.giveUp(err)
	}
	return n, err
}
