package cancel

import "context"

// Chunks cuts the numbers from 0 up to n into chunks, and calls work with where
// each starts and ends. Between two chunks it checks ctx. If that has ended it
// returns its error, and the work is unfinished.
func Chunks(ctx context.Context, n int, work func(from, to int)) error {
	for from := 0; from < n; from += step {
		if from > 0 {
			if err := ctx.Err(); err != nil {
				return err
			}
		}
		work(from, min(from+step, n))
	}
	return nil
}
