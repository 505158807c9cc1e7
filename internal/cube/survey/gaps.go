package survey

import (
	"cmp"
	"slices"

	"github.com/pivotkit/pivotkit/olap"
)

// Uncounted is the most that an [olap.Gap] counts. It stands for any greater number, and for one that is not known.
const Uncounted = 1 << 28

// GapsIn returns the gaps of a level's members in a range.
func GapsIn(l *olap.Level, r olap.Range) []olap.Gap {
	gaps := l.Omissions.Gaps
	byMember := func(g olap.Gap, member uint32) int { return cmp.Compare(g.Member, member) }
	lo, _ := slices.BinarySearchFunc(gaps, r.Lo, byMember)
	hi, _ := slices.BinarySearchFunc(gaps, r.Hi, byMember)
	return gaps[lo:max(lo, hi)]
}

// GapAt returns the gap of a member, whose counts are zero if nothing is missing beside it.
func GapAt(l *olap.Level, member uint32) olap.Gap {
	if gaps := GapsIn(l, olap.Range{Lo: member, Hi: member + 1}); len(gaps) > 0 {
		return gaps[0]
	}
	return olap.Gap{Member: member}
}
