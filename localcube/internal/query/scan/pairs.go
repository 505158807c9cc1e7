package scan

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/pivotkit/pivotkit/internal/base/bitset"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/olap"
)

// pair says that a value was seen in a cell.
type pair struct{ slot, code uint32 }

// pairList is pairs in no order, which may repeat. It grows by pages, so that nothing is copied.
type pairList struct {
	pages [][]pair
	len   int
}

const (
	pagePairs = 1 << 15
	pageBytes = 8 * pagePairs
)

var pairPages = sync.Pool{New: func() any { return new([pagePairs]pair) }}

// room adds at most a page of pairs, for the caller to set.
func (l *pairList) room(n int) []pair {
	if len(l.pages) == 0 || len(l.pages[len(l.pages)-1])+n > pagePairs {
		page, _ := pairPages.Get().(*[pagePairs]pair)
		l.pages = append(l.pages, page[:0])
	}
	last := &l.pages[len(l.pages)-1]
	*last = (*last)[:len(*last)+n]
	l.len += n
	return (*last)[len(*last)-n:]
}

// bySlot is codes in the order of their slots.
type bySlot struct {
	codes []uint32
	ends  []uint32 // for each slot
}

// release lets other scans reuse the array of the codes.
func (b *bySlot) release() {
	numberArrays.Put(b.codes)
	b.codes = nil
}

func (b *bySlot) of(slot int) []uint32 {
	if slot == 0 {
		return b.codes[:b.ends[0]]
	}
	return b.codes[b.ends[slot-1]:b.ends[slot]]
}

// sort empties the list. Each worker counts, and then places, its own share of the pages.
func (l *pairList) sort(ctx context.Context, slots, workers int) (*bySlot, error) {
	if int64(l.len) > math.MaxUint32 {
		return nil, fmt.Errorf("%w: a distinct count would keep more than %d values; ask for fewer members",
			olap.ErrLimit, uint32(math.MaxUint32))
	}
	places := make([][]uint32, max(1, min(workers, l.len/max(slots, rowsPerWorker)))) // by worker and slot
	eachPage := func(f func(places []uint32, page []pair)) error {
		return inParallel(ctx, len(places), func(ctx context.Context, w int) error {
			if places[w] == nil {
				places[w] = make([]uint32, slots)
			}
			for i := len(l.pages) * w / len(places); i < len(l.pages)*(w+1)/len(places); i++ {
				if err := ctx.Err(); err != nil {
					return err
				}
				f(places[w], l.pages[i])
			}
			return nil
		})
	}
	if err := eachPage(func(counts []uint32, page []pair) {
		for _, p := range page {
			counts[p.slot]++
		}
	}); err != nil {
		return nil, err
	}
	var total uint32
	for slot := range slots {
		for _, counts := range places {
			counts[slot], total = total, total+counts[slot]
		}
	}
	if err := memory.Reserve(ctx, 4*int64(l.len)); err != nil {
		return nil, err
	}
	codes := numberArrays.Make(l.len)
	err := eachPage(func(places []uint32, page []pair) {
		for _, p := range page {
			codes[places[p.slot]] = p.code
			places[p.slot]++
		}
		pairPages.Put((*[pagePairs]pair)(page[:pagePairs]))
	})
	*l = pairList{}
	if err != nil {
		return nil, err
	}
	return &bySlot{codes, places[len(places)-1]}, nil
}

// unique moves the first of each code to the front. It leaves seen as it found it, clear.
func unique(codes []uint32, seen bitset.Set) []uint32 {
	kept := 0
	for _, code := range codes {
		word := seen[code/64]
		codes[kept] = code
		seen[code/64] = word | 1<<(code%64)
		kept += int(^word >> (code % 64) & 1) // 1 if it is new
	}
	for _, code := range codes[:kept] {
		seen[code/64] = 0
	}
	return codes[:kept]
}

// dropRepeats leaves each pair once.
func (l *pairList) dropRepeats(ctx context.Context, slots, codes int) error {
	sorted, err := l.sort(ctx, slots, 1)
	if err != nil {
		return err
	}
	defer sorted.release()
	seen := bitset.New(codes)
	for slot := range slots {
		if err := ctx.Err(); err != nil {
			return err
		}
		for part := range slices.Chunk(unique(sorted.of(slot), seen), blockRows) {
			pairs := l.room(len(part))
			for i, code := range part {
				pairs[i] = pair{uint32(slot), code}
			}
		}
	}
	return nil
}

// countDistinct returns how many codes each slot has, and empties the list.
func (l *pairList) countDistinct(ctx context.Context, slots, codes, workers int) ([]int64, error) {
	workers = max(1, min(workers, l.len/rowsPerWorker))
	sorted, err := l.sort(ctx, slots, workers)
	if err != nil {
		return nil, err
	}
	defer sorted.release()
	counts := make([]int64, slots)
	batch := int64(1 + slots/(16*workers))
	var next atomic.Int64
	return counts, inParallel(ctx, workers, func(ctx context.Context, _ int) error {
		seen := bitset.New(codes)
		for from := next.Add(batch) - batch; from < int64(slots); from = next.Add(batch) - batch {
			for slot := int(from); slot < min(int(from+batch), slots); slot++ {
				if err := ctx.Err(); err != nil {
					return err
				}
				counts[slot] = int64(len(unique(sorted.of(slot), seen)))
			}
		}
		return nil
	})
}
