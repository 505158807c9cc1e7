package xmlaserver

import (
	"context"
	"io"

	"github.com/pivotkit/pivotkit/internal/cube/remote"
)

// pieceBytes is as much XML as takes a millisecond or two to write.
const pieceBytes = 256 << 10

// turnWriter has a long reply made by turns, as its result was. Each piece but
// the first is made with a worker, and each is sent without.
type turnWriter struct {
	ctx    context.Context
	stop   context.CancelCauseFunc
	ticket remote.Ticket // or nil, for a request that needed no worker
	out    io.Writer
	piece  []byte
}

func (w *turnWriter) Write(p []byte) (int, error) {
	w.piece = append(w.piece, p...)
	if len(w.piece) < pieceBytes {
		return len(p), nil
	}
	err := w.flush()
	if err == nil && w.ticket != nil {
		err = w.ticket.Resume(w.ctx, w.stop)
	}
	return len(p), err
}

func (w *turnWriter) flush() error {
	w.release()
	_, err := w.out.Write(w.piece)
	w.piece = w.piece[:0]
	return err
}

func (w *turnWriter) release() {
	if w.ticket != nil {
		w.ticket.Release()
	}
}
