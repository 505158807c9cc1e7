package fetch

import (
	"github.com/pivotkit/pivotkit/internal/engine/halt"
	"github.com/pivotkit/pivotkit/olap"
)

// need collects members of one level as ranges. Evaluation mostly repeats a
// member or steps to the next, and neither adds a range.
type need struct {
	ranges []olap.Range
	tidy   int // the number of ranges after the last merge
}

func (n *need) addRange(signal *halt.Signal, r olap.Range) {
	if len(n.ranges) > 0 {
		if last := &n.ranges[len(n.ranges)-1]; r.Lo >= last.Lo && r.Lo <= last.Hi {
			last.Hi = max(last.Hi, r.Hi)
			return
		}
		if merged := olap.Set(n.ranges[:n.tidy]); r.Len() == 1 && merged.Has(r.Lo) {
			return
		}
	}
	if n.ranges = append(n.ranges, r); len(n.ranges) > 2*n.tidy+8 {
		n.ranges = n.members(signal)
		n.tidy = len(n.ranges)
	}
}

func (n *need) members(signal *halt.Signal) olap.Set {
	return halt.Aside(signal, 4*len(n.ranges), func() olap.Set { return olap.SetOfRanges(n.ranges...) })
}
