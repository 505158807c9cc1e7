package blobfile

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"time"
)

// idRange is the blob ids from lo up to, but without, hi.
type idRange struct{ lo, hi int64 }

// encodeIDs writes ids as pairs of varints: a gap, and the length of a run.
func encodeIDs(ids []int64) []byte {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	encoded := []byte{}
	for end := int64(0); len(ids) > 0; {
		run := 1
		for run < len(ids) && ids[run] == ids[0]+int64(run) {
			run++
		}
		encoded = binary.AppendUvarint(binary.AppendUvarint(encoded, uint64(ids[0]-end)), uint64(run))
		end = ids[0] + int64(run)
		ids = ids[run:]
	}
	return encoded
}

// idRanges reads as much of what encodeIDs wrote as makes sense.
func idRanges(encoded []byte) (ranges []idRange) {
	for end := int64(0); ; {
		gap, n := binary.Uvarint(encoded)
		if n <= 0 {
			return ranges
		}
		run, m := binary.Uvarint(encoded[n:])
		if m <= 0 {
			return ranges
		}
		lo := end + int64(gap)
		end = lo + int64(run)
		encoded = encoded[n+m:]
		ranges = append(ranges, idRange{lo, end})
	}
}

// sweep frees the blobs that no version in use refers to: those of retired
// versions, and those that an interrupted writer left.
func (w *Writer) sweep() error {
	held, err := pinned(w.path)
	if err != nil {
		return err
	}
	return w.transaction(func() error {
		retired, err := w.conn.query("SELECT generation, since, blobs FROM retired")
		if err != nil {
			return err
		}
		keep := idRanges(w.head.blobs)
		for _, row := range retired {
			generation, _ := row[0].(int64)
			since, _ := row[1].(int64)
			blobs, _ := row[2].([]byte)
			if held[generation] || time.Since(time.UnixMilli(since)).Abs() < w.grace {
				keep = append(keep, idRanges(blobs)...)
			} else if err := w.conn.exec("DELETE FROM retired WHERE generation = ?", generation); err != nil {
				return err
			}
		}
		return w.deleteAllBut(keep)
	})
}

// Discard frees the blobs that were put since the last commit.
func (w *Writer) Discard() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.sweep()
}

func (w *Writer) deleteAllBut(keep []idRange) error {
	slices.SortFunc(keep, func(a, b idRange) int { return cmp.Compare(a.lo, b.lo) })
	from := int64(0)
	for _, r := range append(keep, idRange{math.MaxInt64, math.MaxInt64}) {
		if r.lo > from {
			if err := w.conn.exec("DELETE FROM blob WHERE id >= ? AND id < ?", from, r.lo); err != nil {
				return err
			}
		}
		from = max(from, r.hi)
	}
	return nil
}
