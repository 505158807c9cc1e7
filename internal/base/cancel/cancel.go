// Package cancel lets long work notice that its context has ended.
//
// A simple pass over an array needs nothing from here: check ctx.Err() between
// passes. For a costlier loop there is [Chunks], for a sort [Sort], and for output
// [Writer]. Each returns the context's error, and leaves no work running.
package cancel

import (
	"context"
	"io"
	"slices"
)

// chunk is how many items are handled between two checks of the context.
const chunk = 1 << 14

// Chunks cuts the numbers from 0 up to n into chunks, and calls work with where
// each starts and ends. Between two chunks it checks ctx. If that has ended it
// returns its error, and the work is unfinished.
func Chunks(ctx context.Context, n int, work func(from, to int)) error {
	for from := 0; from < n; from += chunk {
		if from > 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		work(from, min(from+chunk, n))
	}
	return nil
}

// Writer passes what it is given on to w in pieces, and fails once ctx has ended.
func Writer(ctx context.Context, w io.Writer) io.Writer { return writer{ctx, w} }

type writer struct {
	ctx context.Context
	to  io.Writer
}

func (w writer) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, 4*chunk) {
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
