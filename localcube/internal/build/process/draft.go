package process

import (
	"context"
	"math"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
)

// draft is a piece in the making.
type draft struct {
	put      scan.Put       // nil if no segments are kept
	open     *scan.Rows     // the rows that wait for their segment to fill, after those of runs
	runs     []scan.Segment // on disk
	inRuns   int
	segments []*scan.Segment

	mu sync.Mutex // guards Digest and used
	catalog.Fragment
	used usage
}

// unsealed is rows that have their place in a draft.
type unsealed struct {
	draft   *draft
	runs    []scan.Segment // come before rows
	rows    *scan.Rows
	segment *scan.Segment
}

// reserve gives the draft's runs, and some rows after them, the next segment.
func (d *draft) reserve(rows *scan.Rows) unsealed {
	u := unsealed{d, d.runs, rows, &scan.Segment{}}
	d.segments = append(d.segments, u.segment)
	d.Rows = d.Rows + int64(d.inRuns+rows.Len)
	d.runs = nil
	d.inRuns = 0
	return u
}

func (e *encoder) newRows() *scan.Rows {
	return &scan.Rows{Keys: make([][]uint32, len(e.keys)), Values: make([]scan.Values, len(e.codes))}
}

func (e *encoder) seal(ctx context.Context, u unsealed) (err error) {
	if len(u.runs) > 0 {
		all := e.newRows()
		for i := range u.runs {
			run, err := scan.Unseal(ctx, reader.Segments{Blobs: e.batch.store}, &u.runs[i])
			if err != nil {
				return err
			}
			appendRows(all, run, 0, run.Len)
		}
		if u.rows.Len > 0 {
			appendRows(all, u.rows, 0, u.rows.Len)
		}
		u.rows = all
	}
	if u.draft.put != nil {
		if *u.segment, err = scan.Seal(u.rows, u.draft.put); err != nil {
			return err
		}
	}
	digest := e.digest(u.rows)
	used := mapped(u.rows.Keys, func(ids []uint32) idSet { return idSet(nil).with(ids[:u.rows.Len]) })
	u.draft.mu.Lock()
	defer u.draft.mu.Unlock()
	u.draft.Digest += digest
	u.draft.used.add(used)
	return nil
}

// digest returns the sum of a hash of each fact. It depends neither on their order nor on their ids.
func (e *encoder) digest(rows *scan.Rows) (sum uint64) {
	e.hashFacts(rows, func(hashes []uint64) {
		var part uint64
		for _, hash := range hashes {
			part += hash | 1
		}
		sum += part
	})
	return sum
}

// hashFacts passes on a hash of the values of each fact, a block at a time.
func (e *encoder) hashFacts(rows *scan.Rows, visit func(hashes []uint64)) {
	keys := mapped(e.keys, func(k *keyColumn) []uint64 { return k.hashed() })
	codes := mapped(e.codes, func(k *keyspace) []uint64 {
		if k == nil {
			return nil
		}
		return k.hashed()
	})
	var block [1024]uint64
	for from := 0; from < rows.Len; from += len(block) {
		hashes := block[:min(len(block), rows.Len-from)]
		clear(hashes)
		for i, ids := range rows.Keys {
			of := keys[i]
			for row, id := range ids[from:][:len(hashes)] {
				hashes[row] = rowset.Mix(hashes[row], of[id])
			}
		}
		for i := range rows.Values {
			mixValues(hashes, &rows.Values[i], from, codes[i])
		}
		visit(hashes)
	}
}

func mixValues(hashes []uint64, v *scan.Values, from int, codes []uint64) {
	if v.Nulls == nil && v.Floats == nil && codes == nil {
		for row, n := range v.Ints[from:][:len(hashes)] {
			hashes[row] = rowset.Mix(hashes[row], uint64(n))
		}
		return
	}
	for row := range hashes {
		var bits uint64
		switch at := from + row; {
		case v.Nulls != nil && v.Nulls[at]:
			bits = rowset.NullHash
		case v.Floats != nil:
			bits = math.Float64bits(v.Floats[at])
		case codes != nil:
			bits = codes[v.Ints[at]]
		default:
			bits = uint64(v.Ints[at])
		}
		hashes[row] = rowset.Mix(hashes[row], bits)
	}
}
