package scan_test

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"testing"

	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scantest"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
	"github.com/pivotkit/pivotkit/olap"
)

func TestAFlippedBitIsFoundOrHarmless(t *testing.T) {
	eachWorld(t, 20, 1500, func(t *testing.T, w *scantest.World) {
		if len(w.Blobs) == 0 {
			t.Skip("all columns of this world are small enough to stay in their directories")
		}
		w.DB.Cache = nil
		blob := w.Blobs[w.Rand.IntN(len(w.Blobs))]
		blob[w.Rand.IntN(len(blob))] ^= 1 << w.Rand.IntN(8)
		var found error
		for _, p := range w.DB.Groups[0].Partitions {
			found = errors.Join(found, segment.Verify(t.Context(), w, p.Facts))
		}
		if !errors.Is(found, olap.ErrDamaged) {
			t.Errorf("Verify returned %v", found)
		}
		for range 4 {
			r := w.Request(w.Grain(4, false))
			if _, _, err := w.DB.Read(t.Context(), []olap.Request{r}); !errors.Is(err, olap.ErrDamaged) {
				check(t, w, r)
			}
		}
	})
}

// FuzzTable forges a directory, with the right checksum and with its columns
// inline. Its numbers may then be anything, but reading them must not crash.
func FuzzTable(f *testing.F) {
	const worlds, facts = 8, 60
	for seed := range uint8(worlds) {
		w := scantest.New(uint64(seed), facts)
		p := w.DB.Groups[0].Partitions[0]
		aggregation, _ := w.DB.Aggregate(f.Context(), 0, p, w.Grain(3, true), scan.Output{})
		for _, table := range []*segment.Table{p.Facts, aggregation} {
			if table != nil {
				data, _ := table.MarshalBinary()
				f.Add(seed, data[:len(data)-crc32.Size])
			}
		}
	}
	f.Fuzz(func(t *testing.T, seed uint8, body []byte) {
		expected := func(err error) {
			if err != nil && !errors.Is(err, olap.ErrDamaged) && !errors.Is(err, olap.ErrOverflow) {
				t.Fatal(err)
			}
		}
		sum := crc32.Checksum(body, crc32.MakeTable(crc32.Castagnoli))
		table, err := segment.ParseTable(binary.LittleEndian.AppendUint32(body[:len(body):len(body)], sum))
		expected(err)
		if err != nil {
			return
		}
		w := scantest.New(uint64(seed%worlds), facts)
		levels := w.Grain(3, true)
		p := &w.DB.Groups[0].Partitions[0]
		if table.Name() == "" {
			p.Facts = table
		} else {
			p.Facts = nil
			p.Aggregations = []*segment.Table{table}
		}
		expected(segment.Verify(t.Context(), w, table))
		_, err = w.DB.Stale(t.Context(), 0, table)
		expected(err)
		for range 4 {
			r := w.Request(levels)
			_, _, err := w.DB.Read(t.Context(), []olap.Request{r})
			expected(err)
			for _, err := range w.DB.Facts(t.Context(),
				olap.FactRequest{Measures: r.Measures, Levels: levels, Filter: r.Filter, Limit: 500}) {
				expected(err)
			}
		}
	})
}
