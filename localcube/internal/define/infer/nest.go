package infer

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

// level is a column that groups rows, perhaps with another that names its values.
type level struct{ key, label *column }

func (l level) name() string {
	if l.label == nil {
		return title(l.key.name)
	}
	if name := without("name title description desc label", l.label.name); !anyIn("name title description", words(name)) {
		return name
	}
	return without(codeWords, l.key.name)
}

// strays counts the values of fine that occur with more than one value of
// coarse, and gives up past most.
func strays(fine, coarse *column, most int) int {
	const stray = math.MaxUint32
	parents := make([]uint32, len(fine.values)) // each plus one
	found := 0
	for row, id := range fine.ids {
		switch parent := coarse.ids[row] + 1; {
		case parents[id] == 0:
			parents[id] = parent
		case parents[id] != parent && parents[id] != stray && !fine.values[id].IsEmpty():
			parents[id] = stray
			if found++; found > most {
				return found
			}
		}
	}
	return found
}

// nests reports whether the values of fine lie within those of coarse. In a few
// rows that can happen by chance, so it takes either enough repeated values or
// names that say so. With such names a few may stray, as two Springfields do.
func nests(fine, coarse *column) bool {
	if fine.distinct() < coarse.distinct() {
		return false
	}
	if _, ok := ladderOf([]*column{coarse, fine}); ok {
		return strays(fine, coarse, fine.distinct()/4) <= fine.distinct()/4
	}
	if fine.distinct() == coarse.distinct() || strays(fine, coarse, 0) > 0 {
		return false
	}
	agree := 0.0 // the chance that two rows have the same coarse value
	for _, n := range coarse.counts {
		agree += math.Pow(float64(n)/float64(len(coarse.ids)), 2)
	}
	repeats := float64(len(fine.ids) - fine.nulls - fine.distinct())
	return math.Pow(agree, repeats) < 0.01 || coarse.distinct() > 1 && commonWord([]*column{coarse, fine}) != ""
}

// ladderOf returns the name of a ladder that the columns descend, from first to last.
func ladderOf(columns []*column) (string, bool) {
	for _, ladder := range ladders {
		top := rung(ladder.rungs, columns[0])
		bottom := rung(ladder.rungs, columns[len(columns)-1])
		if top >= 0 && top < bottom {
			return ladder.name, true
		}
	}
	return "", false
}

// commonWord returns the word that the names of all the columns start with, or "".
func commonWord(columns []*column) string {
	for _, c := range columns {
		if len(c.words) == 0 || c.words[0] != columns[0].words[0] {
			return ""
		}
	}
	return columns[0].words[0]
}

// pair makes levels of columns, and gives each code the column that names it.
func pair(columns []*column) []level {
	var levels []level
	labels := map[*column]bool{}
	for _, c := range columns {
		l := level{key: c}
		if classify(c) == code || c.period() != "" && c.isNumeric() {
			if i := slices.IndexFunc(columns, func(name *column) bool { return !labels[name] && namesCode(name, c) }); i >= 0 {
				l.label = columns[i]
				labels[columns[i]] = true
			}
		}
		levels = append(levels, l)
	}
	return slices.DeleteFunc(levels, func(l level) bool { return labels[l.key] })
}

func namesCode(name, key *column) bool {
	if name == key || name.isNumeric() || classify(name) != category || name.distinct()*10 < key.distinct()*9 ||
		name.period() != key.period() {
		return false
	}
	related := strings.EqualFold(without(codeWords, key.name), without("name title description desc label", name.name)) ||
		key.period() != "" || len(name.words) == 1 && endsIn("name title description", name.words)
	return related && strays(key, name, 0) == 0
}

// chains arranges levels into hierarchies, the deepest first. A level that
// nests with no other is a chain of its own.
func chains(levels []level) [][]level {
	levels = slices.Clone(levels)
	var all [][]level
	if calendar := periodChain(levels); calendar != nil {
		all = append(all, calendar)
		levels = slices.DeleteFunc(levels, func(l level) bool { return slices.Contains(calendar, l) })
	}
	slices.SortStableFunc(levels, func(a, b level) int { return cmp.Compare(a.key.distinct(), b.key.distinct()) })
	known := map[[2]level]bool{}
	under := func(fine, coarse level) bool {
		if _, ok := known[[2]level{fine, coarse}]; !ok {
			known[[2]level{fine, coarse}] = fine.key.period() == "" && coarse.key.period() == "" && nests(fine.key, coarse.key)
		}
		return known[[2]level{fine, coarse}]
	}
	for len(levels) > 0 {
		chain := longest(levels, under)
		all = append(all, chain)
		levels = slices.DeleteFunc(levels, func(l level) bool { return slices.Contains(chain, l) })
	}
	return all
}

// longest returns the best chain among levels, which ascend by their number of
// values. A step that the names vouch for counts double.
func longest(levels []level, under func(fine, coarse level) bool) []level {
	paths := make([][]level, len(levels))
	scores := make([]int, len(levels))
	best := 0
	for i, fine := range levels {
		paths[i] = []level{fine}
		for j, coarse := range levels[:i] {
			score := scores[j] + 1
			if _, ok := ladderOf([]*column{coarse.key, fine.key}); ok {
				score++
			}
			if score > scores[i] && under(fine, coarse) {
				paths[i] = append(slices.Clone(paths[j]), fine)
				scores[i] = score
			}
		}
		if scores[i] > scores[best] {
			best = i
		}
	}
	return paths[best]
}

// periodChain returns the first column of each period, from Year down, if there are several.
func periodChain(levels []level) []level {
	var chain []level
	for _, period := range []definition.Period{definition.Year, definition.Quarter, definition.Month, definition.Week, definition.Day} {
		i := slices.IndexFunc(levels, func(l level) bool { return l.key.period() == period })
		straddles := period == definition.Week && len(chain) > 0 && chain[len(chain)-1].key.period() != definition.Year
		if i >= 0 && !straddles {
			chain = append(chain, levels[i])
		}
	}
	if len(chain) < 2 {
		return nil
	}
	return chain
}

// chainName returns what to call the dimension of a chain.
func chainName(chain []level) string {
	last := chain[len(chain)-1]
	var columns []*column
	for _, l := range chain {
		columns = append(columns, l.key)
	}
	ladder, _ := ladderOf(columns)
	switch {
	case len(chain) == 1:
		return last.name()
	case last.key.period() != "":
		return "Time"
	case commonWord(columns) != "":
		return title(commonWord(columns))
	}
	return cmp.Or(ladder, without("name", last.name()))
}
