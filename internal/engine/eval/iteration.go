package eval

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/engine/sparse"
)

// Iteration is the tuples that a set has for each cell of a block, as a [Loop] would visit them for one.
//
// A set that depends on cells is taken as the set inside it, and a sieve. So
// Count(Filter(S, c)) computes c for all of S, in all the cells at once, and counts where it holds.
type Iteration struct {
	*moves
	sieves []Sieve
	sizes  []int // by position
	// twins leads each position to the first that has the same set, which alone has links. It is nil if none differ so.
	twins *sparse.Map
	// Ascends says that each set is a run, alone or crossed with single tuples.
	Ascends bool
	long    []*space.Hierarchy // those that the runs are of
}

// Iterate returns the iteration of a set. It reports false if the round has misses.
func (b *Block) Iterate(set *Node) (*Iteration, bool) {
	misses := b.e.misses
	set, sieves := b.sievesOf(set)
	if b.e.misses != misses {
		return nil, false
	}
	it, ok := b.IterateWhole(set)
	if ok {
		it.sieves = sieves
	}
	return it, ok
}

func (b *Block) requireUnwatched(set *Node) {
	if set.Cursor.watched(b.e) != nil {
		giveUp("an expression asks where the iteration is")
	}
}

type iterationKey struct {
	set       *Node
	block     string
	inFormula bool
}

type knownIteration struct {
	*Iteration
	reads uint64
}

// IterateWhole is Iterate for a set that is taken as it is. Finding where a large one leads
// takes as long as reducing it, so that is remembered for the next round.
func (b *Block) IterateWhole(set *Node) (*Iteration, bool) {
	const large = 1 << 10
	e := b.e
	b.requireUnwatched(set)
	key := iterationKey{set, b.key(), e.inFormula}
	if known, ok := e.columns.iterations[key]; ok && !e.foreseeing {
		e.reads |= known.reads &^ e.own
		return known.of(b), true
	}
	volatile := e.volatile
	shifting := e.shifting
	it, read := watch(e, func(*Eval) *Iteration {
		it, _ := b.iterateOver(set.Expr.(SetExpr))
		return it
	})
	if it == nil {
		return nil, false
	}
	size := it.links + len(it.sizes)
	if size >= large && e.volatile == volatile && e.shifting == shifting && e.columns.admit(e, 48*size) {
		e.columns.iterations[key] = knownIteration{it.of(b), read}
	}
	return it, true
}

// of returns a copy of an iteration, with no sieves or columns, for a block that has the same cells.
func (it *Iteration) of(b *Block) *Iteration {
	own := *it
	own.moves = new(*it.moves)
	own.positions = new(*it.positions)
	own.Block = b
	own.destinations = nil
	own.relation.Sources = nil
	for _, d := range it.destinations {
		d := *d
		own.destinations = append(own.destinations, &d)
		own.relation.Sources = append(own.relation.Sources, &d.Source)
	}
	return &own
}

// iterateOver is [Block.IterateWhole] for a set that is no expression of the statement.
func (b *Block) iterateOver(set SetExpr) (*Iteration, bool) {
	e := b.e
	if e.foreseeing {
		giveUp("it is not needed yet")
	}
	misses := e.misses
	it := &Iteration{}
	b.survey(func(p *positions) { it.link(p, set) })
	if e.misses != misses {
		return nil, false
	}
	it.settle()
	return it, true
}

// start is what sets have in common if one is the start of the other, but for their lengths.
type start struct {
	growing space.Start // of the factor that they may differ in
	rest    string
}

// link gives each position the links of its set. One whose set starts with another's extends that.
// For Ytd(), January links to January, February extends January and links to February, and so on: 12 links, not 78.
func (it *Iteration) link(p *positions, set SetExpr) {
	e := p.e
	misses := e.misses
	p.AdmitRows(p.cells.Len(), 160)
	sets := make([]space.Set, p.cells.Len())
	if !p.each(func(position int) { sets[position] = set(e) }) || e.misses != misses {
		return
	}
	*it = Iteration{moves: newMoves(p), sizes: make([]int, len(sets)), Ascends: true}
	series := map[start]int{}
	seriesOf := make([]int, len(sets))
	growing := make([]int, len(sets))
	for position, s := range sets {
		e.Step(1)
		it.sizes[position] = s.Len()
		it.Ascends = it.Ascends && it.noteRun(s)
		seriesOf[position] = position
		if key, k, ok := startOf(s, p.hierarchies); ok {
			growing[position] = k
			if first, known := series[key]; known {
				seriesOf[position] = first
			} else {
				series[key] = position
			}
		}
	}
	order := space.Positions(e, len(sets))
	slices.SortFunc(order, func(i, j int) int {
		e.Check()
		return cmp.Or(seriesOf[i]-seriesOf[j], it.sizes[i]-it.sizes[j], i-j)
	})
	longest := 0 // so far in the series
	for i, position := range order {
		s := sets[position]
		continues := i > 0 && seriesOf[longest] == seriesOf[position]
		switch {
		case continues && it.sizes[longest] == s.Len() && len(p.hierarchies) == 1:
			it.addTwin(position, longest)
			continue
		case continues:
			it.relation.Extends = append(it.relation.Extends, sparse.Extension{Position: int32(position), Start: int32(longest)})
			factors := slices.Clone(s.Factors())
			k := growing[position]
			factors[k] = factors[k].Slice(e, sets[longest].Factors()[k].Len(), factors[k].Len())
			s = space.Cross(factors...)
		}
		longest = position
		if !p.visit(position, func() { it.linkSet(sparse.Link{From: int32(position)}, s, e.Move) }) {
			return
		}
	}
}

// noteRun reports whether a set is a run, alone or crossed with single tuples.
func (it *Iteration) noteRun(s space.Set) bool {
	runs := 0
	for _, factor := range s.Factors() {
		if factor.Len() <= 1 {
			continue
		}
		runs++
		t, _, ok := factor.AsRun()
		if !ok || runs > 1 {
			return false
		} else if !slices.Contains(it.long, t.Hierarchy) {
			it.long = append(it.long, t.Hierarchy)
		}
	}
	return true
}

// startOf also returns which factor may grow. It reports false where a set leads to other cells from each
// position, as it does unless it has all the hierarchies that decide it.
func startOf(s space.Set, deciding []*space.Hierarchy) (key start, growing int, ok bool) {
	if len(deciding) == 0 || s.Len() == 0 || slices.ContainsFunc(deciding, func(h *space.Hierarchy) bool { return !s.Has(h) }) {
		return key, 0, false
	}
	var rest []byte
	for k, factor := range s.Factors() {
		if factor.Has(deciding[0]) {
			key.growing = factor.Start()
			growing = k
			rest = append(rest, 0)
			continue
		}
		if _, _, isRun := factor.AsRun(); !isRun {
			return key, 0, false
		}
		rest = binary.AppendUvarint(binary.AppendUvarint(rest, uint64(factor.Len())), factor.Member(0, 0).Key())
	}
	key.rest = string(rest)
	return key, growing, true
}

func (it *Iteration) addTwin(position, first int) {
	ordinals := it.ordinals[0]
	if it.twins == nil {
		it.twins = sparse.NewMap(it.along.Axes[0])
		for _, ordinal := range ordinals {
			it.twins.Set(ordinal, ordinal)
		}
	}
	it.twins.Set(ordinals[position], ordinals[first])
}

// Shared gives each twin what a reduction has for the first that has its set.
func (it *Iteration) Shared(c *sparse.Column) *sparse.Column {
	if it.twins == nil || !slices.Contains(c.Axes(), it.twins.Axis) {
		return c
	}
	return c.Through(it.twins.Axis, it.twins)
}

// Sizes returns the number of tuples that the set has before any sieve.
func (it *Iteration) Sizes() *sparse.Column {
	return sparse.New(it.cells, it.Tabulate(len(it.sizes), func(position int) scalar.Value { return scalar.Int(it.sizes[position]) }))
}

// Values computes a value at the tuples, and returns the relation that leads to it.
func (it *Iteration) Values(value Operator) *sparse.Relation {
	for _, d := range it.destinations {
		it.within(d, func(inner *Block) {
			s := Sifting{Block: inner, iteration: it, destination: d}
			d.Column = s.through(it.sieves).Kept(value)
		})
	}
	return &it.relation
}

// Fold makes one of the values that a value has at the tuples.
func (it *Iteration) Fold(value Operator, fold sparse.Fold) *sparse.Column {
	return it.foldAt(value, fold, it.aroundNeeded())
}

// foldAt is Fold whose result need only be right in some cells, unless those are nil. The value is computed for all.
func (it *Iteration) foldAt(value Operator, fold sparse.Fold, wanted *sparse.Cells) *sparse.Column {
	relation := it.Values(value)
	if wanted != nil && it.twins == nil {
		if c := it.ReduceAt(relation, fold, wanted); c != nil {
			it.e.partial++
			return c
		}
	}
	return it.Shared(it.Reduce(relation, fold))
}
