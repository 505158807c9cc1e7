package load

import (
	"math"

	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/segment"
)

// digest returns the sum of a hash of each fact. It depends neither on their order nor on their ids.
func (e *encoder) digest(rows *segment.Rows) (sum uint64) {
	e.hashFacts(rows, func(hashes []uint64) {
		var block uint64
		for _, hash := range hashes {
			block += hash | 1
		}
		sum += block
	})
	return sum
}

// factHashes returns all that [encoder.hashFacts] visits.
func (e *encoder) factHashes(rows *segment.Rows) []uint64 {
	all := make([]uint64, 0, rows.Len)
	e.hashFacts(rows, func(hashes []uint64) { all = append(all, hashes...) })
	return all
}

// hashFacts passes on a hash of the values of each fact, a block at a time.
func (e *encoder) hashFacts(rows *segment.Rows, visit func(hashes []uint64)) {
	keys := make([][]uint64, len(e.keys))
	for i, k := range e.keys {
		keys[i] = k.Hashes()
	}
	codes := make([][]uint64, len(e.codes))
	for i, d := range e.codes {
		if d != nil {
			codes[i] = d.Hashes()
		}
	}
	var block [1024]uint64
	for from := 0; from < rows.Len; from += len(block) {
		hashes := block[:min(len(block), rows.Len-from)]
		clear(hashes)
		for i, ids := range rows.Keys {
			of := keys[i]
			for row, id := range ids[from:][:len(hashes)] {
				hashes[row] = vector.Mix(hashes[row], of[id])
			}
		}
		for i := range rows.Values {
			mixValues(hashes, &rows.Values[i], from, codes[i])
		}
		visit(hashes)
	}
}

// mixValues folds a column's values from a row on into hashes. Codes has the hash of each id, if it holds ids.
func mixValues(hashes []uint64, v *vector.Numbers, from int, codes []uint64) {
	if v.Nulls == nil && v.Floats == nil && codes == nil {
		for row, n := range v.Ints[from:][:len(hashes)] {
			hashes[row] = vector.Mix(hashes[row], uint64(n))
		}
		return
	}
	for row := range hashes {
		var bits uint64
		switch at := from + row; {
		case v.Nulls != nil && v.Nulls[at]:
			bits = vector.NullHash
		case v.Floats != nil:
			bits = math.Float64bits(v.Floats[at])
		case codes != nil:
			bits = codes[v.Ints[at]]
		default:
			bits = uint64(v.Ints[at])
		}
		hashes[row] = vector.Mix(hashes[row], bits)
	}
}
