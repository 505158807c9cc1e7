package fetch

import (
	"cmp"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/olap"
)

// need collects members of one level as ranges. Evaluation mostly repeats a
// member or steps to the next, and neither adds a range.
type need struct {
	ranges []olap.Range
	tidy   int // the number of ranges after the last merge
}

func (n *need) addRange(watcher *fault.Watcher, r olap.Range) {
	if len(n.ranges) > 0 {
		if last := &n.ranges[len(n.ranges)-1]; r.Lo >= last.Lo && r.Lo <= last.Hi {
			last.Hi = max(last.Hi, r.Hi)
			return
		}
		if merged := olap.Set(n.ranges[:n.tidy]); r.Len() == 1 && merged.Has(r.Lo) {
			return
		}
	}
	n.ranges = append(n.ranges, r)
	if len(n.ranges) > 2*n.tidy+8 {
		n.members(watcher)
	}
}

// members merges the ranges, and returns them. The set is valid until a range is added.
func (n *need) members(watcher *fault.Watcher) olap.Set {
	watcher.AbortOn(cancel.Sort(watcher.Context(), n.ranges, func(a, b olap.Range) int { return cmp.Compare(a.Lo, b.Lo) }))
	n.ranges = olap.SetOfRanges(n.ranges...)
	n.tidy = len(n.ranges)
	return n.ranges
}
