package scripttest

import (
	"slices"
)

// layer has a value for every cell of one measure.
type layer []value

// reference is every cell of a cube under a filter, after each pass of a script.
type reference struct {
	sight
	script []assignment
	order  []cell // parts come before their totals, and a month before the next
	// lifted has, for each filtered dimension, the same without that filter.
	lifted [dimensions]*reference

	facts []layer // by measure
	// passes[n][m][k] is measure m after k assignments, in the cube whose script is the first n.
	passes [][][]layer
}

func newReference(s sight, script []assignment) *reference {
	r := &reference{sight: s, script: script, order: []cell{{}}}
	for d, t := range s.trees {
		var cells []cell
		for _, at := range r.order {
			for m := range t.members {
				cells = append(cells, at.with(d, m))
			}
		}
		r.order = cells
		wider := s
		if s.leaves[d] != nil {
			wider.leaves[d] = nil
			r.lifted[d] = newReference(wider, script)
		}
	}
	height := func(at cell) (sum int) {
		for d, m := range at {
			sum += s.trees[d].members[m].height
		}
		return sum
	}
	slices.SortStableFunc(r.order, func(a, b cell) int { return height(a) - height(b) })
	for _, m := range s.measures[:s.stored] {
		r.facts = append(r.facts, r.factsLayer(m))
	}
	for n := range len(script) + 1 {
		r.passes = append(r.passes, nil)
		for m := range s.measures {
			r.fill(n, m)
		}
	}
	return r
}

func (r *reference) index(at cell) (i int) {
	for d, m := range at {
		i = i*len(r.trees[d].members) + m
	}
	return i
}

// final returns a cell of the cube whose script is the first n assignments.
func (r *reference) final(n, m int, at cell) value { return r.passes[n][m][n][r.index(at)] }

// moved returns the reference that a formula reads once it has named a member, or nil if it may not.
// It is a script's for a stored cell, or any other.
func (r *reference) moved(d, m int, stored bool) *reference {
	switch {
	case r.lifted[d] != nil && (stored || !r.role):
		return r.lifted[d]
	case r.shows(d, m):
		return r
	}
	return nil
}

func (r *reference) factsLayer(m measure) layer {
	l := make(layer, len(r.order))
	for _, at := range r.order {
		switch {
		case at[shopDim] == r.difference:
		case r.isSigned(m, at[accountDim]):
			l[r.index(at)] = r.bySigns(at, func(part cell) value { return l[r.index(part)] })
		default:
			l[r.index(at)] = r.aggregate(m, at)
		}
	}
	return l
}

// fill computes every pass of a measure: first for the stored members, and then for the calculated one, which reads those.
func (r *reference) fill(n, m int) {
	layers := make([]layer, n+1)
	for k := range layers {
		layers[k] = make(layer, len(r.order))
	}
	r.passes[n] = append(r.passes[n], layers)
	for _, calculated := range []bool{false, true} {
		cells := slices.DeleteFunc(slices.Clone(r.order), func(at cell) bool { return (at[shopDim] == r.difference) != calculated })
		for _, at := range cells {
			layers[0][r.index(at)] = r.unassigned(n, m, at)
		}
		for k := 1; k <= n; k++ {
			p := pass{
				reference:  r,
				n:          n,
				k:          k,
				m:          m,
				assignment: &r.script[k-1],
				before:     layers[k-1],
				after:      layers[k],
				changed:    make([]bool, len(r.order)),
			}
			for _, at := range cells {
				p.fill(at)
			}
		}
	}
}

// unassigned returns a cell as its facts or its calculated members give it.
func (r *reference) unassigned(n, m int, at cell) value {
	def := r.measures[m]
	if at[shopDim] == r.difference && r.solveOrder > def.solveOrder {
		operands := r.trees[shopDim].members[r.difference].children
		return minus(r.look(n, m, at, shopDim, operands[0], false), r.look(n, m, at, shopDim, operands[1], false))
	}
	switch {
	case m < r.stored:
		return r.facts[m][r.index(at)]
	case def.b < 0:
		return times(r.final(n, def.a, at), num(2))
	}
	a := r.final(n, def.a, at)
	return minus(times(a, a), r.final(n, def.b, at))
}

// look reads a cell at another member of one dimension.
func (r *reference) look(n, m int, at cell, d, member int, stored bool) value {
	there := r.moved(d, member, stored)
	if there == nil {
		return value{kind: hidden}
	}
	return there.final(n, m, at.with(d, member))
}

// pass is the k-th assignment at work on a measure, in the cube whose script is the first n.
type pass struct {
	*reference
	*assignment
	n, k, m       int
	before, after layer
	changed       []bool // the assignment gives the cell, or one below it, another value
}

func (p *pass) fill(at cell) {
	i := p.index(at)
	p.after[i] = p.before[i]
	if !p.has(p.m) || p.action == keep {
		return
	}
	if p.covers(p.assignment, p.m, at) {
		p.after[i] = p.assigned(at)
		p.changed[i] = p.after[i].isError() || !p.after[i].equals(p.before[i])
		if p.action == limit && !p.passesLimit(at) {
			p.changed[i] = false
		}
		return
	}
	d, isTotal := p.split(at)
	if !isTotal {
		return
	}
	signed := d == accountDim && p.isSigned(p.measures[p.m], at[d])
	p.changed[i] = slices.ContainsFunc(p.parts(d, at[d]), func(part int) bool {
		return p.changed[p.index(at.with(d, part))] && (!signed || p.trees[d].members[part].sign != '~')
	})
	switch {
	case p.changed[i] && signed:
		p.after[i] = p.bySigns(at, p.part)
	case p.changed[i]:
		p.after[i] = p.addUp(at, d)
	}
}

func (p *pass) isStored(at cell) bool { return p.m < p.stored && at[shopDim] != p.difference }

func (p *pass) part(at cell) value { return p.after[p.index(at)] }

func (p *pass) this(at cell) value { return p.final(p.k-1, p.m, at) }

func (p *pass) passesLimit(at cell) bool {
	this := p.this(at)
	return this.kind > number || this.n > p.assignment.n
}

func (p *pass) assigned(at cell) value {
	n := num(p.assignment.n)
	this := p.this(at)
	switch p.action {
	case scale:
		return times(this, n)
	case add:
		return plus(this, n)
	case blank:
		return value{}
	case limit:
		if !p.passesLimit(at) {
			return p.before[p.index(at)]
		} else if compared := minus(this, n); compared.isError() {
			return compared
		}
		return n
	case follow:
		return times(p.final(p.n, p.other, at), n)
	case look:
		return p.look(p.n, p.other, at, p.dim, p.at, p.isStored(at))
	case freeze:
		return this
	case fail:
		return value{kind: failed}
	case text:
		return value{kind: word}
	case share:
		return times(p.parent(at), num(0.5))
	case carry:
		return plus(this, p.monthBefore(at))
	default:
		return n
	}
}

// monthBefore reads the cell of the month before, to which this pass is the last.
func (p *pass) monthBefore(at cell) value {
	if at[timeDim] == p.trees[timeDim].atHeight(0)[0] {
		return value{}
	}
	at[timeDim]--
	there := p.moved(timeDim, at[timeDim], p.isStored(at))
	if there == nil {
		return value{kind: hidden}
	}
	return there.passes[p.n][p.m][p.k][p.index(at)]
}

// parent reads a cell's parent. Where that adds up the cell itself, it is as the earlier assignments left it.
func (p *pass) parent(at cell) value {
	own := p.trees[p.dim].members[at[p.dim]]
	if own.selected {
		return value{kind: failed} // there is no one current member
	}
	there := *p
	there.reference = p.moved(p.dim, own.parent, p.isStored(at))
	at = at.with(p.dim, own.parent)
	if there.reference == nil {
		return value{kind: hidden}
	}
	if _, leadsBack := there.split(at); leadsBack {
		return there.this(at)
	}
	return there.passes[p.n][p.m][p.k-1][p.index(at)]
}

// standing is how a member lies to those of a region.
type standing int

const (
	inside standing = iota
	above
	outside
)

func (r *reference) standing(a *assignment, m, d, member int) standing {
	t := r.trees[d]
	region := a.region[d]
	own := t.members[member]
	within := func(m int) bool { return slices.Contains(region, m) }
	switch {
	case region == nil || within(member):
		return inside
	case own.formula || !slices.ContainsFunc(t.under(member), within):
		return outside
	case !own.selected || slices.ContainsFunc(own.children, func(child int) bool { return !within(child) }):
		return above
	case m >= r.stored || !r.addsUp(m, d, member) ||
		!slices.ContainsFunc(own.children, func(child int) bool { return !within(t.members[child].parent) }):
		return inside
	}
	return above
}

func (r *reference) covers(a *assignment, m int, at cell) bool {
	for d, member := range at {
		if r.standing(a, m, d, member) != inside {
			return false
		}
	}
	return a.has(m)
}

// addsUp reports whether a stored measure follows, at a member, from its values at the children.
func (r *reference) addsUp(m, d, member int) bool {
	def := r.measures[m]
	switch {
	case def.function == "distinctCount" || d == tagDim:
		return false
	case !def.coarse:
		return true
	}
	return d != accountDim && (member == 0 || def.isRate() || !r.repeatsBelowGrain(def))
}

// split returns the dimension along which a cell adds up cells of the region, and whether it does.
func (p *pass) split(at cell) (int, bool) {
	if !p.isStored(at) {
		return 0, false
	}
	first := -1
	for d, member := range at {
		switch p.standing(p.assignment, p.m, d, member) {
		case outside:
			return 0, false
		case above:
			if first < 0 || p.trees[d].members[member].selected {
				first = d
			}
		default:
		}
	}
	def := p.measures[p.m]
	account := at[accountDim]
	assignedBelow := p.region[accountDim] == nil ||
		slices.ContainsFunc(p.trees[accountDim].under(account)[1:], func(m int) bool {
			return slices.Contains(p.region[accountDim], m) && p.shows(accountDim, m)
		})
	if p.isSigned(def, account) && (def.isSparse() || p.hasFactor(account)) && assignedBelow {
		first = accountDim
	}
	frozen := slices.ContainsFunc(p.script[:p.k-1], func(a assignment) bool { return a.action == freeze && p.covers(&a, p.m, at) })
	return first, !frozen && p.addsUp(p.m, first, at[first])
}

// addUp combines the parts of a cell along a dimension by the measure's own function.
func (p *pass) addUp(at cell, d int) (total value) {
	def := p.measures[p.m]
	weights := 0.0
	if def.isSemiAdditive() {
		return p.addUpOverMonths(at, d)
	}
	for _, member := range p.parts(d, at[d]) {
		part := at.with(d, member)
		switch v := p.part(part); {
		case def.function == "min":
			total = extreme(total, v, -1)
		case def.function == "max":
			total = extreme(total, v, 1)
		case def.function == "avg" && v.kind != empty:
			weight := float64(max(len(p.factsOf(def, part)), 1))
			total = plus(total, times(v, num(weight)))
			weights += weight
		default:
			total = plus(total, v)
		}
	}
	if def.function == "avg" {
		return times(total, num(1/weights))
	}
	return total
}

// addUpOverMonths combines the parts whose values are of the month that the rule picks, or averages over all months.
func (p *pass) addUpOverMonths(at cell, d int) (total value) {
	def := p.measures[p.m]
	byMonth := map[int]value{}
	for _, member := range p.parts(d, at[d]) {
		part := at.with(d, member)
		v := p.part(part)
		if v.kind == empty && def.isSparse() {
			continue
		}
		months, failure := p.monthsBehind(part)
		if v.isError() || failure.isError() {
			return plus(v, failure)
		}
		for _, month := range months {
			byMonth[month] = plus(byMonth[month], v)
		}
	}
	for _, month := range p.monthsOf(def, at) {
		v, counts := byMonth[month]
		if counts && def.function != "averageOfChildren" {
			return v
		}
		total = plus(total, v)
	}
	return times(total, num(1/float64(len(byMonth))))
}

// monthsBehind lists the months that a cell's value is of, unless one of them fails.
func (p *pass) monthsBehind(at cell) (months []int, failure value) {
	def := p.measures[p.m]
	all := p.monthsOf(def, at)
	for _, month := range all {
		v := p.part(at.with(timeDim, month))
		if !def.isSparse() || len(all) == 1 || months != nil && def.function != "averageOfChildren" {
			break
		}
		if v.isError() {
			return nil, v
		}
		if v.kind != empty {
			months = append(months, month)
		}
	}
	switch {
	case months != nil:
		return months, value{}
	case def.function == "averageOfChildren":
		return all, value{}
	}
	return all[:min(len(all), 1)], value{}
}
