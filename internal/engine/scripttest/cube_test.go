package scripttest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// The dimensions, in the cube's order.
const (
	timeDim = iota
	shopDim
	accountDim // has unary operators
	tagDim     // is many-to-many
	dimensions
)

// member is one of a tree's. The first of a tree is its All member.
type member struct {
	name     string
	parent   int
	children []int
	height   int // 0 for a leaf
	sign     byte

	formula  bool // it is its first child less its second, which are not its own
	data     bool // it holds a parent's own facts, and MDX does not list it
	selected bool // it stands for its children, as a set in WHERE does
}

// tree is a dimension. One that the cube lacks has the All member alone.
type tree struct {
	dimension, hierarchy string
	levels               []string
	members              []member
	stored               int // how many of the members can be named, but for a calculated one
}

func (t *tree) add(parent int, name string, height int) int {
	t.members = append(t.members, member{name: name, parent: parent, height: height, sign: '+'})
	t.stored = len(t.members)
	if parent >= 0 {
		t.members[parent].children = append(t.members[parent].children, t.stored-1)
	}
	return t.stored - 1
}

// newTree makes a tree of two levels, with so many leaves under each parent.
func newTree(dimension, hierarchy string, levels []string, sizes ...int) *tree {
	t := &tree{dimension: dimension, hierarchy: hierarchy, levels: levels}
	t.add(-1, "All", 2)
	for i := range sizes {
		t.add(0, fmt.Sprint(levels[0][:1], i+1), 1)
	}
	for i, size := range sizes {
		for range size {
			t.add(i+1, fmt.Sprint(levels[1][:1], t.stored-len(sizes)), 0)
		}
	}
	return t
}

func (t *tree) exists() bool { return t.stored > 1 }

func (t *tree) mdx(m int) string { return t.hierarchy + ".[" + t.members[m].name + "]" }

func (t *tree) setMDX(members []int) string {
	names := make([]string, len(members))
	for i, m := range members {
		names[i] = t.mdx(m)
	}
	return "{" + strings.Join(names, ", ") + "}"
}

func (t *tree) atHeight(height int) (members []int) {
	for m := range t.stored {
		if t.members[m].height == height {
			members = append(members, m)
		}
	}
	return members
}

// listed lists the stored members that have names of their own.
func (t *tree) listed() []int {
	return slices.DeleteFunc(t.under(0), func(m int) bool { return t.members[m].data })
}

// under lists the members below some, with those.
func (t *tree) under(members ...int) (all []int) {
	for _, m := range members {
		all = append(append(all, m), t.under(t.members[m].children...)...)
	}
	return all
}

func (t *tree) leaves(members ...int) []int {
	return slices.DeleteFunc(t.under(members...), func(m int) bool { return t.members[m].children != nil })
}

// measure is a stored or a calculated one.
type measure struct {
	name     string
	function string // as a definition has it; "" for a calculated measure
	coarse   bool   // its facts are by year and region alone

	// A calculated measure is a * a - b, or with no b twice a.
	a, b       int
	solveOrder int
}

type fact struct {
	at           [dimensions]int // but for tags
	tags         []int
	value, buyer int
}

// cube is the members, measures and facts of one random cube.
type cube struct {
	trees       [dimensions]*tree
	parentChild bool // of the accounts
	measures    []measure
	stored      int // how many of the measures are
	facts       []fact
	coarse      []fact
	repeats     string // the coarse group's ignoreUnrelatedDimensions, or ""

	difference int // the shops' calculated member
	solveOrder int // of that
}

func pick[T any](r *rand.Rand, list []T) T { return list[r.IntN(len(list))] }

// some picks from one up to so many of a list, in its order.
func some(r *rand.Rand, list []int, most int) []int {
	var picked []int
	for range 1 + r.IntN(most) {
		picked = append(picked, pick(r, list))
	}
	slices.Sort(picked)
	return slices.Compact(picked)
}

func randomCube(r *rand.Rand) *cube {
	c := &cube{parentChild: r.IntN(2) == 0, repeats: pick(r, []string{"", "", "true", "false"}), solveOrder: pick(r, []int{1, 3, 5})}
	c.trees[timeDim] = newTree("Time", "[Time].[Calendar]", []string{"Year", "Month"}, 2, 2+r.IntN(2))
	c.trees[shopDim] = newTree("Shop", "[Shop]", []string{"Region", "Store"}, 2, 1+r.IntN(2))
	c.trees[accountDim] = newTree("Account", "[Account]", nil)
	c.trees[tagDim] = newTree("Tag", "[Tag]", nil)
	if r.IntN(3) > 0 {
		c.addAccounts(r)
	}
	if !c.trees[accountDim].exists() || r.IntN(6) == 0 {
		tags := c.trees[tagDim]
		tags.levels = []string{"Label"}
		tags.members[0].height = 1
		tags.add(0, "T1", 0)
		tags.add(0, "T2", 0)
	}
	shops := c.trees[shopDim]
	c.difference = len(shops.members)
	shops.members = append(shops.members, member{
		name: "Gap", formula: true, height: 3, children: []int{r.IntN(shops.stored), r.IntN(shops.stored)},
	})
	c.addMeasures(r)
	c.addFacts(r)
	return c
}

func (c *cube) addAccounts(r *rand.Rand) {
	accounts := newTree("Account", "[Account]", []string{"Group", "Line"}, 2, 1+r.IntN(2))
	for m := 1; m < accounts.stored; m++ {
		accounts.members[m].sign = pick(r, []byte("+++--~"))
	}
	if r.IntN(6) == 0 {
		accounts.members[accounts.members[1].children[1]].sign = '*'
	}
	for _, parent := range accounts.atHeight(1) {
		if c.parentChild {
			data := member{name: accounts.members[parent].name, parent: parent, sign: '+', data: true}
			accounts.members[parent].children = slices.Insert(accounts.members[parent].children, 0, len(accounts.members))
			accounts.members = append(accounts.members, data)
		}
	}
	c.trees[accountDim] = accounts
}

func (c *cube) addMeasures(r *rand.Rand) {
	kinds := []measure{
		{function: "sum"}, {function: "count"}, {function: "min"}, {function: "max"}, {function: "avg"}, {function: "distinctCount"},
		{function: "lastNonEmpty"}, {function: "firstNonEmpty"}, {function: "lastChild"},
		{function: "firstChild"}, {function: "averageOfChildren"},
		{function: "sum", coarse: true}, {function: "sum", coarse: true}, {function: "avg", coarse: true}, {function: "max", coarse: true},
	}
	c.measures = []measure{kinds[0], pick(r, kinds), pick(r, kinds)}
	r.Shuffle(len(c.measures), func(i, j int) { c.measures[i], c.measures[j] = c.measures[j], c.measures[i] })
	c.stored = len(c.measures)
	c.measures = append(c.measures, measure{a: r.IntN(c.stored), b: r.IntN(c.stored), solveOrder: 2}, measure{
		a: c.stored, b: -1, solveOrder: 4,
	})
	for i := range c.measures {
		c.measures[i].name = fmt.Sprint("X", i)
	}
}

func (c *cube) addFacts(r *rand.Rand) {
	for range 4 + r.IntN(20) {
		f := fact{value: r.IntN(40) - 8, buyer: r.IntN(4)}
		for d, t := range c.trees[:tagDim] {
			f.at[d] = pick(r, t.leaves(0))
		}
		f.tags = slices.DeleteFunc(slices.Clone(c.trees[tagDim].members[0].children), func(int) bool { return r.IntN(3) == 0 })
		c.facts = append(c.facts, f)
	}
	for range 2 + r.IntN(4) {
		c.coarse = append(c.coarse, fact{at: [dimensions]int{1 + r.IntN(2), 1 + r.IntN(2)}, value: 10 * (1 + r.IntN(20))})
	}
}

func (c *cube) name(d, m int) string { return c.trees[d].members[m].name }

// files returns the cube's tables as CSV, by file name.
func (c *cube) files() map[string]string {
	files := map[string]string{
		"facts.csv": "id,month,store,line,value,buyer\n", "coarse.csv": "year,region,value\n",
		"tagged.csv": "id,label\n0,T1\n", "tags.csv": "label\nT1\nT2\n",
		"months.csv": "year,month\n", "stores.csv": "region,store\n", "lines.csv": "group,groupSign,line,sign\n",
		"accounts.csv": "line,parent,sign\n",
	}
	for i, f := range c.facts {
		files["facts.csv"] += fmt.Sprintf("%d,%s,%s,%s,%d,%d\n",
			i+1, c.name(timeDim, f.at[0]), c.name(shopDim, f.at[1]), c.name(accountDim, f.at[2]), f.value, f.buyer)
		for _, tag := range f.tags {
			files["tagged.csv"] += fmt.Sprintf("%d,%s\n", i+1, c.name(tagDim, tag))
		}
	}
	for _, f := range c.coarse {
		files["coarse.csv"] += fmt.Sprintf("%s,%s,%d\n", c.name(timeDim, f.at[0]), c.name(shopDim, f.at[1]), f.value)
	}
	for d, file := range []string{"months.csv", "stores.csv"} {
		for _, m := range c.trees[d].leaves(0) {
			files[file] += c.name(d, c.trees[d].members[m].parent) + "," + c.name(d, m) + "\n"
		}
	}
	accounts := c.trees[accountDim].members
	for _, m := range accounts[1:c.trees[accountDim].stored] {
		parent := accounts[m.parent]
		if m.height > 0 {
			parent.name = ""
		} else {
			files["lines.csv"] += fmt.Sprintf("%s,%c,%s,%c\n", parent.name, parent.sign, m.name, m.sign)
		}
		files["accounts.csv"] += fmt.Sprintf("%s,%s,%c\n", m.name, parent.name, m.sign)
	}
	return files
}

// definition returns the YAML of a cube with a name and a script.
func (c *cube) definition(name, script string) string {
	var y strings.Builder
	fmt.Fprintf(&y, `  - name: %s
    from: facts
    dimensions:
      - name: Time
        from: months
        key: month
        via: month
        attributes: [{name: Year, period: year}, {name: Month, period: month}]
        hierarchies: [{name: Calendar, levels: [{name: Year}, {name: Month}]}]
      - {name: Shop, from: stores, key: store, via: store, levels: [{name: Region}, {name: Store}]}
`, name)
	switch {
	case !c.trees[accountDim].exists():
	case c.parentChild:
		y.WriteString(
			"      - {name: Account, from: accounts, key: line, via: line, levels: [{name: Line, parent: parent, operator: sign}]}\n")
	default:
		y.WriteString("      - {name: Account, from: lines, key: line, via: line, levels: [{name: Group, operator: " +
			"groupSign}, {name: Line, operator: sign}]}\n")
	}
	if c.trees[tagDim].exists() {
		y.WriteString("      - {name: Tag, from: tags, key: label, bridge: {from: tagged, key: id, member: " +
			"label}, via: id, levels: [{name: Label}]}\n")
	}
	stored := map[bool][]string{}
	y.WriteString("    calculated:\n")
	for _, m := range c.measures {
		if m.function == "" {
			fmt.Fprintf(&y, "      - {name: %s, mdx: %q, solveOrder: %d}\n", m.name, c.formula(m), m.solveOrder)
			continue
		}
		column := map[bool]string{false: "value", true: "buyer"}[m.function == "distinctCount"]
		stored[m.coarse] = append(stored[m.coarse], fmt.Sprintf("{name: %s, %s: %s}", m.name, m.function, column))
	}
	shops := c.trees[shopDim]
	operands := shops.members[c.difference].children
	fmt.Fprintf(&y, "      - {name: Gap, parent: \"[Shop]\", mdx: \"%s - %s\", solveOrder: %d}\n",
		shops.mdx(operands[0]), shops.mdx(operands[1]), c.solveOrder)
	fmt.Fprintf(&y, "    measures: [%s]\n    script: %q\n", strings.Join(stored[false], ", "), script)
	if stored[true] != nil {
		fmt.Fprintf(&y, "    groups:\n      - name: %s plans\n        from: coarse\n        measures: [%s]\n",
			name, strings.Join(stored[true], ", "))
		y.WriteString("        links: [{dimension: Time, level: Year, via: year}, {dimension: Shop, level: Region, via: region}]\n")
	}
	if stored[true] != nil && c.repeats != "" {
		fmt.Fprintf(&y, "        ignoreUnrelatedDimensions: %s\n", c.repeats)
	}
	return y.String()
}

func (c *cube) measureMDX(m int) string { return "[Measures].[" + c.measures[m].name + "]" }

func (c *cube) formula(m measure) string {
	if m.b < 0 {
		return c.measureMDX(m.a) + " * 2"
	}
	return c.measureMDX(m.a) + " * " + c.measureMDX(m.a) + " - " + c.measureMDX(m.b)
}
