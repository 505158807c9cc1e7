package cancel

import (
	"context"
	"io"
	"slices"
)

// Writer passes what it is given on to w in pieces, and fails once ctx has ended.
func Writer(ctx context.Context, w io.Writer) io.Writer { return writer{ctx, w} }

type writer struct {
	ctx context.Context
	to  io.Writer
}

func (w writer) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, 4*step) {
		if err := w.ctx.Err(); err != nil {
			return written, err
		}
		n, err := w.to.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
