package scripttest

import "slices"

// cell is a member of each dimension.
type cell [dimensions]int

func (at cell) with(d, m int) cell {
	at[d] = m
	return at
}

// sight is the cube under a filter.
type sight struct {
	*cube
	leaves [dimensions][]int // those that pass; nil for all
	role   bool              // only the script leaves the filter, and only for a stored cell
}

// leavesOf lists the leaves under a member that pass the filter.
func (s *sight) leavesOf(d, m int) []int {
	all := s.trees[d].leaves(m)
	if s.leaves[d] == nil {
		return all
	}
	return slices.DeleteFunc(all, func(leaf int) bool { return !slices.Contains(s.leaves[d], leaf) })
}

func (s *sight) shows(d, m int) bool { return len(s.leavesOf(d, m)) > 0 }

// parts lists the children of a member that show.
func (s *sight) parts(d, m int) []int {
	return slices.DeleteFunc(slices.Clone(s.trees[d].members[m].children), func(child int) bool { return !s.shows(d, child) })
}

func (m measure) isRate() bool {
	return m.function == "min" || m.function == "max" || m.function == "avg"
}

func (m measure) isSparse() bool {
	return m.function == "lastNonEmpty" || m.function == "firstNonEmpty" || m.function == "averageOfChildren"
}

func (m measure) isSemiAdditive() bool {
	return m.isSparse() || m.function == "lastChild" || m.function == "firstChild"
}

func (m measure) takesLast() bool { return m.function == "lastNonEmpty" || m.function == "lastChild" }

func (c *cube) repeatsBelowGrain(m measure) bool {
	return c.repeats == "true" || c.repeats == "" && m.isRate()
}

// factsOf lists the facts of a cell.
func (s *sight) factsOf(m measure, at cell) (found []fact) {
	if m.coarse {
		return s.coarseFactsOf(m, at)
	}
	var leaves [dimensions][]int
	for d := range leaves {
		leaves[d] = s.leavesOf(d, at[d])
	}
	for _, f := range s.facts {
		tagged := at[tagDim] == 0 && s.leaves[tagDim] == nil ||
			slices.ContainsFunc(f.tags, func(tag int) bool { return slices.Contains(leaves[tagDim], tag) })
		if tagged && slices.Contains(leaves[0], f.at[0]) && slices.Contains(leaves[1], f.at[1]) && slices.Contains(leaves[2], f.at[2]) {
			found = append(found, f)
		}
	}
	return found
}

func (s *sight) coarseFactsOf(m measure, at cell) []fact {
	for _, d := range []int{accountDim, tagDim} {
		if s.repeats == "false" && (at[d] != 0 || s.leaves[d] != nil && !s.role) {
			return nil
		}
	}
	return slices.DeleteFunc(slices.Clone(s.coarse), func(f fact) bool {
		for _, d := range []int{timeDim, shopDim} {
			own := s.trees[d].leaves(f.at[d])
			within := s.leavesOf(d, at[d])
			inside := len(slices.DeleteFunc(slices.Clone(own), func(leaf int) bool { return !slices.Contains(within, leaf) }))
			below := inside < len(own) || s.trees[d].members[at[d]].height == 0
			if inside == 0 || below && !s.repeatsBelowGrain(m) {
				return true
			}
		}
		return false
	})
}

// aggregate returns what the facts of a cell come to, with no regard to signs.
func (s *sight) aggregate(m measure, at cell) (total value) {
	if m.isSemiAdditive() {
		return s.overMonths(m, at)
	}
	facts := s.factsOf(m, at)
	buyers := map[int]bool{}
	for _, f := range facts {
		buyers[f.buyer] = true
		v := num(float64(f.value))
		switch m.function {
		case "min":
			total = extreme(total, v, -1)
		case "max":
			total = extreme(total, v, 1)
		case "count":
			total = plus(total, num(1))
		case "distinctCount":
			total = num(float64(len(buyers)))
		default:
			total = plus(total, v)
		}
	}
	if m.function == "avg" && total.kind == number {
		total.n /= float64(len(facts))
	}
	return total
}

// monthsOf lists the months of a cell, in the order in which a semi-additive measure looks at them.
func (s *sight) monthsOf(m measure, at cell) []int {
	months := s.leavesOf(timeDim, at[timeDim])
	if m.takesLast() {
		slices.Reverse(months)
	}
	return months
}

func (s *sight) overMonths(m measure, at cell) (total value) {
	filled := 0
	for _, month := range s.monthsOf(m, at) {
		v := s.aggregate(measure{function: "sum"}, at.with(timeDim, month))
		switch {
		case !m.isSparse() || v.kind == number && m.function != "averageOfChildren":
			return v
		case v.kind == number:
			total = plus(total, v)
			filled++
		}
	}
	return times(total, num(1/float64(filled)))
}

// hasFactor reports whether an account that multiplies lies below one, under a parent that shows.
func (s *sight) hasFactor(account int) bool {
	t := s.trees[accountDim]
	return slices.ContainsFunc(t.under(account)[1:], func(m int) bool {
		return t.members[m].sign == '*' &&
			s.shows(accountDim, t.members[m].parent)
	})
}

// isSigned reports whether unary operators decide a measure at an account.
func (s *sight) isSigned(m measure, account int) bool {
	t := s.trees[accountDim]
	signed := func(below int) bool { return t.members[below].sign != '+' && s.shows(accountDim, below) }
	return !m.coarse && (m.function == "sum" || m.isSemiAdditive()) &&
		(s.hasFactor(account) || slices.ContainsFunc(t.under(account)[1:], signed))
}

// bySigns combines the values of an account's children.
func (s *sight) bySigns(at cell, part func(cell) value) (total value) {
	t := s.trees[accountDim]
	for _, child := range t.members[at[accountDim]].children {
		var v value
		if s.shows(accountDim, child) {
			v = part(at.with(accountDim, child))
		}
		switch t.members[child].sign {
		case '+':
			total = plus(total, v)
		case '-':
			total = minus(total, v)
		case '*':
			total = times(total, v)
		}
	}
	return total
}
