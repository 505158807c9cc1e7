package scripttest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// action is what an assignment does to a cell.
type action int

const (
	scale    action = iota // THIS * n
	add                    // THIS + n
	keep                   // THIS
	constant               // n
	blank                  // NULL
	limit                  // IF THIS > n THEN THIS = n
	follow                 // another measure * n
	look                   // another measure at a member
	freeze
	fail
	text     // for a calculated measure
	share    // the cell's own parent / 2
	carry    // THIS + the month before
	nActions = int(iota)
)

// assignment is one of a script's, with the cells that its SCOPE statements come to.
type assignment struct {
	targets []int             // measures
	region  [dimensions][]int // nil for all of a dimension
	action  action
	n       float64
	other   int // a measure before all of its own
	dim, at int // for look, and the dimension for share

	outer, inner []string // the sets of its SCOPE statements; outer may be nil
}

func (a *assignment) has(measure int) bool { return slices.Contains(a.targets, measure) }

// randomScript returns assignments in which a measure reads only those before it, and itself.
func randomScript(r *rand.Rand, c *cube) []assignment {
	script := make([]assignment, 1+r.IntN(5))
	favourite := r.IntN(c.stored)
	for i := len(script) - 1; i >= 0; i-- {
		a := &script[i]
		a.targets = pick(r, [][]int{{favourite}, {favourite}, {r.IntN(len(c.measures))}, some(r, []int{0, 1, 2}, 3)})
		isLast := !slices.ContainsFunc(script[i+1:], func(later assignment) bool { return slices.ContainsFunc(a.targets, later.has) })
		for !a.chooseAction(r, c, isLast) {
		}
		a.chooseRegion(r, c)
	}
	return script
}

// chooseAction reports whether the action that it tried suits the assignment.
func (a *assignment) chooseAction(r *rand.Rand, c *cube, isLast bool) bool {
	a.action = action(max(r.IntN(nActions+4)-4, 0))
	a.n = pick(r, []float64{2, 3, -1, 5, 10})
	a.dim = r.IntN(dimensions)
	first := a.targets[0]
	switch a.action {
	case follow, look:
		a.other = r.IntN(max(first, 1))
		a.at = r.IntN(c.trees[a.dim].stored)
		return first > 0 && c.trees[a.dim].exists()
	case fail:
		return r.IntN(3) == 0
	case text:
		return first >= c.stored
	case share:
		return isLast && first < c.stored && a.dim <= shopDim
	case carry:
		a.dim = timeDim
		return isLast && first < c.stored
	default:
		return true
	}
}

func (a *assignment) chooseRegion(r *rand.Rand, c *cube) {
	var measures []string
	for _, m := range a.targets {
		measures = append(measures, c.measureMDX(m))
	}
	a.inner = []string{"{" + strings.Join(measures, ", ") + "}"}
	if r.IntN(3) == 0 {
		a.outer = a.inner
		a.inner = nil
	}
	for d, t := range c.trees {
		navigates := (a.action == share || a.action == carry) && d == a.dim
		if !t.exists() || !navigates && r.IntN(2) == 0 {
			continue
		}
		members, mdx := randomSet(r, c, d, navigates)
		a.region[d] = members
		switch {
		case a.outer == nil:
			a.inner = append(a.inner, mdx)
		case r.IntN(2) == 0 || navigates:
			a.outer = append(a.outer, mdx)
		default:
			a.nest(r, c, d)
		}
	}
}

// nest names a dimension in both SCOPE statements.
func (a *assignment) nest(r *rand.Rand, c *cube, d int) {
	t := c.trees[d]
	outer := 1 + r.IntN(t.stored-1)
	inner := some(r, t.listed(), 3)
	if r.IntN(3) == 0 {
		inner = t.atHeight(0)
	}
	a.outer = append(a.outer, t.mdx(outer))
	a.inner = append(a.inner, t.setMDX(inner))
	a.region[d] = inner
	// A whole level under a coarser member subdivides it. All else overwrites.
	if slices.Equal(inner, t.atHeight(0)) && t.members[outer].height > 0 && (d != accountDim || !c.parentChild) {
		a.region[d] = t.leaves(outer)
	}
}

// randomSet returns some members of a dimension, and one of the ways to write them.
func randomSet(r *rand.Rand, c *cube, d int, leavesOnly bool) (members []int, mdx string) {
	t := c.trees[d]
	kind := r.IntN(9)
	levelled := d != accountDim || !c.parentChild
	parent := 1 + r.IntN(2)
	switch {
	case kind == 0 && d == timeDim:
		return t.atHeight(0), "[Time].[Month].[Month].Members"
	case kind == 1 && d == timeDim:
		month := pick(r, t.atHeight(0))
		return []int{month}, "[Time].[Month].[" + t.members[month].name + "]"
	case kind == 2 && d == timeDim && !leavesOnly:
		return t.under(parent), "[Time].[Year].[" + t.members[parent].name + "]"
	case kind <= 3 && levelled:
		return t.atHeight(0), t.hierarchy + ".[" + t.levels[len(t.levels)-1] + "].Members"
	case kind <= 5 || leavesOnly:
		members = some(r, t.atHeight(0), 2)
	case kind == 6 && levelled:
		return t.under(parent), "Descendants(" + t.mdx(parent) + ")"
	case kind == 7 && d == shopDim:
		members = []int{c.difference, r.IntN(t.stored)}
	default:
		members = some(r, t.listed(), 3)
	}
	return members, t.setMDX(members)
}

func (a *assignment) value(c *cube) string {
	t := c.trees[a.dim]
	switch a.action {
	case scale:
		return fmt.Sprint("THIS * ", a.n)
	case add:
		return fmt.Sprint("THIS + ", a.n)
	case keep:
		return "THIS"
	case blank:
		return "NULL"
	case follow:
		return fmt.Sprint(c.measureMDX(a.other), " * ", a.n)
	case look:
		return "(" + c.measureMDX(a.other) + ", " + t.mdx(a.at) + ")"
	case fail:
		return `CDbl("no number")`
	case text:
		return `"a text"`
	case share:
		return "(" + t.hierarchy + ".CurrentMember.Parent) / 2"
	case carry:
		return "THIS + (" + t.hierarchy + ".CurrentMember.PrevMember)"
	default:
		return fmt.Sprint(a.n)
	}
}

// statement writes the assignment in one of the forms that a script has.
func (a *assignment) statement(r *rand.Rand, c *cube, index int) string {
	body := "THIS = " + a.value(c)
	switch form := r.IntN(5); {
	case a.action == freeze:
		body = "FREEZE"
	case form == 0 && a.outer == nil:
		return "CREATE " + a.cellCalculation(c, index)
	case a.action == limit:
		body = fmt.Sprintf("IF THIS > %v THEN %s END IF", a.n, body)
	case form == 1 && a.outer == nil:
		return "(" + strings.Join(a.inner, ", ") + ") = " + a.value(c)
	}
	for _, sets := range [][]string{a.inner, a.outer} {
		if sets != nil {
			body = "SCOPE(" + strings.Join(sets, ", ") + "); " + body + "; END SCOPE"
		}
	}
	return body
}

func (a *assignment) cellCalculation(c *cube, solveOrder int) string {
	mdx := fmt.Sprintf("CELL CALCULATION [C%d] FOR '(%s)' AS '%s', SOLVE_ORDER = %d",
		solveOrder, strings.Join(a.inner, ", "), a.value(c), solveOrder)
	if a.action == limit {
		mdx += fmt.Sprintf(", CONDITION = 'THIS > %v'", a.n)
	}
	return mdx
}

// write returns a script as MDX. It also returns it parted into a shorter one,
// and the cell calculations of a query that do the rest by their solve orders.
func write(r *rand.Rand, c *cube, script []assignment) (whole, short, with string) {
	rest := len(script)
	for rest > 0 && script[rest-1].outer == nil && script[rest-1].action != freeze {
		rest--
	}
	for i := range script {
		whole += script[i].statement(r, c, i) + ";\n"
		if i < rest {
			short = whole
		}
	}
	for _, i := range r.Perm(len(script) - rest) {
		with += script[rest+i].cellCalculation(c, rest+i) + "\n"
	}
	if with != "" {
		with = "WITH " + with
	}
	return whole, short, with
}
