package eval

import (
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// running folds sets that start alike and differ in length, such as a year to
// date or the head of a ranking, so that each tuple is visited only once.
type running struct {
	series Local[series]
	memo   Memo[prefixes]
}

type series struct {
	last  space.Set
	grows bool // sets with the start of last have come in several lengths
}

// prefixes is the total up to each tuple of a set.
type prefixes struct {
	set    space.Set
	totals []scalar.Value
}

// serves takes note of a set, and reports whether it is one of such a series.
func (r *running) serves(e *Eval, s space.Set) bool {
	const few = 16
	if s.Len() < few {
		return false
	}
	seen := r.series.In(e)
	seen.grows = s.StartsLike(seen.last) && (seen.grows || s.Len() != seen.last.Len())
	seen.last = s
	return seen.grows
}

func (p prefixes) bytes() int { return 24 * cap(p.totals) }

func (r *running) fold(e *Eval, l *Loop, s space.Set, combine func(a, b scalar.Value) scalar.Value) scalar.Value {
	misses := e.misses
	known := r.memo.revise(e, func(p prefixes) (prefixes, bool) {
		if !s.StartsLike(p.set) {
			p = prefixes{}
		}
		from := len(p.totals)
		total := scalar.Empty()
		if from >= s.Len() {
			return p, false
		} else if from > 0 {
			total = p.totals[from-1]
		}
		e.reads |= e.bit(0) // the measure may have chosen combine
		pad := func(n int) {
			for len(p.totals) < n {
				p.totals = append(p.totals, total)
			}
		}
		l.Scan(e, s.Slice(e, from, s.Len()), func(i int, v scalar.Value) {
			pad(from + i)
			total = combine(total, v)
		})
		pad(s.Len())
		return prefixes{s, p.totals}, true
	})
	if e.misses != misses {
		return scalar.Pending()
	}
	return known.totals[s.Len()-1]
}
