package scan

import (
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/olap"
)

// askRemotes adds, to the answers from the file, those of the partitions that
// stay in their source. Each gets one batch.
func (db *DB) askRemotes(
	ctx context.Context, queries []*query, requests []olap.Request, answers []*olap.Slice, origins []olap.Origin,
) error {
	var remotes []*Partition
	asked := map[*Partition][]int{}
	for _, q := range queries {
		for _, p := range q.remotes {
			remotes = appendNew(remotes, p)
			asked[p] = append(asked[p], q.requests...)
		}
	}
	parts := convert(answers, func(s *olap.Slice) []*olap.Slice { return []*olap.Slice{s} })
	for _, p := range remotes {
		var got []*olap.Slice
		var from []olap.Origin
		err := turns.Query(ctx, func(ctx context.Context) (err error) {
			got, from, err = p.Remote.Slices(ctx, convert(asked[p], func(i int) olap.Request { return requests[i] }))
			return err
		})
		if err != nil {
			return err
		}
		for at, i := range asked[p] {
			parts[i] = append(parts[i], got[at])
			addOrigin(&origins[i], from[at])
		}
	}
	for i, list := range parts {
		list = slices.DeleteFunc(list, func(s *olap.Slice) bool { return s.Rows == 0 })
		if len(list) == 1 {
			answers[i] = list[0]
		} else if len(list) > 1 {
			start := time.Now()
			merged, err := db.merge(ctx, requests[i], list)
			if err != nil {
				return err
			}
			answers[i] = merged
			origins[i].Elapsed += time.Since(start)
		}
	}
	return nil
}

func addOrigin(to *olap.Origin, more olap.Origin) {
	to.RowsRead += more.RowsRead
	to.Elapsed += more.Elapsed
	if to.Where == noFacts {
		to.Where = more.Where
	} else if !strings.Contains(to.Where, more.Where) {
		to.Where += "; " + more.Where
	}
}

// merge combines the answers of several partitions to one request.
func (db *DB) merge(ctx context.Context, r olap.Request, parts []*olap.Slice) (*olap.Slice, error) {
	s, err := rollup.Merge(ctx, db.Schema, r, parts...)
	if err != nil {
		return nil, err
	}
	rows := 0
	for _, part := range parts {
		rows += part.Rows
	}
	for i, m := range r.Measures {
		if db.Schema.Measures[m].Aggregator == olap.DistinctCount && s.Rows < rows { // some cell is in two parts
			if s.Values[i].Ints, err = db.countFromFacts(ctx, r, m, s); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// countFromFacts counts distinct values for the rows of a slice. Partitions
// may share values, so their counts cannot be added.
func (db *DB) countFromFacts(ctx context.Context, r olap.Request, m olap.MeasureID, s *olap.Slice) ([]int64, error) {
	var key []byte
	cellKey := func(members [][]uint32, row int) []byte {
		key = key[:0]
		for _, level := range members {
			key = binary.LittleEndian.AppendUint32(key, level[row])
		}
		return key
	}
	rows := map[string]int{}
	err := cancel.Chunks(ctx, s.Rows, func(from, to int) {
		for row := from; row < to; row++ {
			rows[string(cellKey(s.Members, row))] = row
		}
	})
	if err != nil {
		return nil, err
	}
	type cellValue struct {
		row    int
		number int64
		text   string
	}
	counts := make([]int64, s.Rows)
	seen := map[cellValue]bool{}
	request := olap.FactRequest{Group: r.Group, Measures: []olap.MeasureID{m}, Levels: r.Grain, Filter: r.Filter}
	for facts, err := range db.Facts(ctx, request) {
		if err != nil {
			return nil, err
		}
		v := &facts.Values[0]
		for i := range facts.Rows {
			row, ok := rows[string(cellKey(facts.Members, i))]
			if !ok || v.IsEmpty(i) {
				continue
			}
			one := cellValue{row: row}
			if v.Texts != nil {
				one.text = v.Texts[i]
			} else {
				one.number = v.Ints[i]
			}
			if !seen[one] {
				seen[one] = true
				counts[row]++
			}
		}
	}
	return counts, ctx.Err()
}
