package scan

import (
	"context"
	"errors"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/base/memory"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
)

// A grain such as customer by product has too many cells for a bitmap, and starts with a hash table. If hardly
// any two of its first rows share a cell, that table would grow as large as the rows, and still have to be
// sorted. So the scan starts again as a ranked one, which finds the ranks by sorting the rows.

// errFewRepeats ends a hashed scan that is better sorted.
var errFewRepeats = errors.New("nearly every row has a cell of its own")

// trialRows is how many rows a goroutine hashes before it decides.
const trialRows = 1 << 15

// repeatsLittle reports whether the first rows of a plan, which lie in so many cells, suggest that
// there are no more than a few rows to a cell in all. Among n rows that are spread over c cells, about n*n/2c repeat one.
func (p *plan) repeatsLittle(rows, cells int) bool {
	const rowsPerCell = 4
	repeats := float64(rows - cells)
	return 2*repeats*p.expectedRows() < rowsPerCell*float64(rows)*float64(rows)
}

// sortedCells is a [ranking] whose notes already hold their ranks.
type sortedCells struct{ words [][]uint32 }

func (c sortedCells) count() int { return len(c.words[0]) }

func (c sortedCells) ranks(_, noted []uint32) []uint32 { return noted }

func (c sortedCells) numbers(context.Context, *plan) ([][]uint32, error) { return c.words, nil }

// sortNotes replaces the numbers in some blocks, which have so many rows in all, by their ranks.
func (p *plan) sortNotes(ctx context.Context, blocks []*notedBlock, rows int) (ranking, error) {
	if err := memory.Reserve(ctx, int64(rows)*int64(12*len(p.sizes)+8)); err != nil {
		return nil, err
	}
	columns, err := makeColumns(ctx, len(p.sizes)+1, rows, p.workers(), p.makeNumbers)
	if err != nil {
		return nil, err
	}
	ranks := columns[0]
	words := columns[1:]
	at := 0
	for _, b := range blocks {
		n := b.rows.Count()
		for i, word := range words {
			copy(word[at:], b.cells[i*n:][:n])
		}
		b.cells = ranks[at : at+n]
		at += n
	}
	parts := make([]sortedPart, p.scanWorkers(p.sizes[0]))
	err = inParallel(ctx, len(parts), func(ctx context.Context, i int) error {
		size := int64(p.sizes[0])
		return parts[i].sort(ctx, p, words, uint32(size*int64(i)/int64(len(parts))), uint32(size*int64(i+1)/int64(len(parts))))
	})
	if err != nil {
		return nil, err
	}
	cells := sortedCells{make([][]uint32, len(words))}
	for i := range words {
		cells.words[i] = slices.Concat(convert(parts, func(part sortedPart) []uint32 { return part.cells[i] })...)
	}
	return cells, inParallel(ctx, len(parts), func(ctx context.Context, i int) error {
		var first uint32
		for _, earlier := range parts[:i] {
			first += uint32(len(earlier.cells[0]))
		}
		return cancel.Chunks(ctx, len(parts[i].rows), func(from, to int) {
			for at, row := range parts[i].rows[from:to] {
				ranks[row] = first + parts[i].ranks[from+at]
			}
		})
	})
}

// sortedPart is the rows whose first word lies in some range.
type sortedPart struct {
	rows  []uint32   // in the order of their cells
	ranks []uint32   // of each of those among the part's cells
	cells [][]uint32 // their numbers, each once
}

func (s *sortedPart) sort(ctx context.Context, p *plan, words [][]uint32, lo, hi uint32) error {
	n := 0
	for _, word := range words[0] {
		n += int(oneIf(word-lo < hi-lo))
	}
	s.rows = make([]uint32, n+1)
	n = 0
	for row, word := range words[0] {
		s.rows[n] = uint32(row)
		n += int(oneIf(word-lo < hi-lo))
	}
	s.rows = s.rows[:n]
	if err := rollup.Sort(ctx, s.rows, words, p.greatestWords()); err != nil {
		return err
	}
	s.ranks = make([]uint32, n) // at first, not 0 where the cell differs from the one before
	for _, word := range words {
		sorted := vector.Gather(word, s.rows)
		for i := 1; i < n; i++ {
			s.ranks[i] |= sorted[i] ^ sorted[i-1]
		}
		s.cells = append(s.cells, sorted)
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	var rank uint32
	for i, differs := range s.ranks {
		rank += uint32(oneIf(differs != 0))
		s.ranks[i] = rank
	}
	for c, cells := range s.cells {
		for i, rank := range s.ranks {
			cells[rank] = cells[i]
		}
		s.cells[c] = cells[:min(n, int(rank)+1)]
	}
	return ctx.Err()
}
