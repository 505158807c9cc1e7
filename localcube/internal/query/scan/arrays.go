package scan

import (
	"context"

	"github.com/pivotkit/pivotkit/internal/base/recycle"
)

// The large arrays that one scan is done with serve the next.
var (
	valueArrays  recycle.Bin[int64]
	numberArrays recycle.Bin[uint32]
)

// makeAccumulators recycles none where the job's memory is bounded, since the spare room would not count.
func (p *plan) makeAccumulators(n int) []int64 {
	if p.memory == 0 {
		return valueArrays.Make(n)
	}
	return make([]int64, n)
}

// makeValues returns an array for a result. Only a band's is recycled: any other may go to a cache, which would not count its spare room.
func (p *plan) makeValues(n int) []int64 {
	if p.isBand {
		return valueArrays.Make(n)
	}
	return make([]int64, n)
}

// makeNumbers is makeValues for the numbers of cells, or for members.
func (p *plan) makeNumbers(n int) []uint32 {
	if p.isBand {
		return numberArrays.Make(n)
	}
	return make([]uint32, n)
}

// makeColumns allocates some columns. Long ones take time to clear, which the workers share.
func makeColumns[T uint32 | int64](ctx context.Context, n, rows, workers int, makeOne func(int) []T) ([][]T, error) {
	columns := make([][]T, n)
	return columns, ForEach(ctx, n, min(workers, 1+rows/chunkItems), func(_ context.Context, i int) error {
		columns[i] = makeOne(rows)
		return nil
	})
}
