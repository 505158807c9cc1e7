package sparse

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/olap"
)

type testMeter struct{ *fault.Watcher }

func (testMeter) Step(int)                 {}
func (testMeter) AdmitRows(int, int)       {}
func (testMeter) Ints(n int) []int64       { return make([]int64, n) }
func (testMeter) Context() context.Context { return context.Background() }

// point has an ordinal for each axis, by its ID.
type point [3]uint32

// model is a column as a function, which the operations are checked against.
type model struct {
	*Column
	at func(point) scalar.Value
}

type trial struct {
	*testing.T
	*rand.Rand
	s Subspace
}

// eachTrial runs small subspaces, some with members far apart, and a few that are large enough for several cores.
func eachTrial(t *testing.T, check func(trial)) {
	t.Parallel()
	for seed := range uint64(300) {
		tr := trial{t, rand.New(rand.NewPCG(seed, 7)), Subspace{Meter: testMeter{new(fault.Watcher)}}}
		for id := range 3 {
			members := olap.Set{{Lo: 2, Hi: 48}}
			if seed%100 > 0 {
				ordinals := make([]uint32, 1+tr.IntN(6))
				for i := range ordinals {
					ordinals[i] = tr.Uint32N([]uint32{8, 5000}[seed%2])
				}
				members = olap.SetOf(ordinals...)
			}
			tr.s.Axes = append(tr.s.Axes, Axis{id, members})
		}
		check(tr)
		if t.Failed() {
			t.Fatal("seed", seed)
		}
	}
}

func points(s Subspace) []point {
	all := []point{{}}
	for _, axis := range s.Axes {
		var longer []point
		for _, p := range all {
			for p[axis.ID] = range axis.Members.All() {
				longer = append(longer, p)
			}
		}
		all = longer
	}
	return all
}

func (tr trial) value(kinds int) scalar.Value {
	n := int64(tr.IntN(9) - 3)
	return []scalar.Value{
		scalar.Decimal(n, 2), scalar.Empty(), scalar.Int(n), scalar.Float(float64(n) / 4), scalar.Int(math.MaxInt64 - 8 + n),
	}[tr.IntN(kinds)]
}

// column returns one with some of the axes and some of the first kinds of value. It may be a view.
func (tr trial) column(kinds int) model {
	ids := slices.DeleteFunc([]int{0, 1, 2}, func(int) bool { return tr.s.Len() < 1000 && tr.IntN(3) == 0 })
	along := tr.s.Along(ids)
	kinds = 1 + tr.IntN(kinds)
	density := 2 + tr.IntN(5)
	values := map[point]scalar.Value{}
	ordinals := make([][]uint32, len(ids))
	var rows []scalar.Value
	for _, p := range points(along) {
		if tr.IntN(density) > 0 {
			values[p] = tr.value(kinds)
			rows = append(rows, values[p])
			for i, id := range ids {
				ordinals[i] = append(ordinals[i], p[id])
			}
		}
	}
	m := model{
		New(along.NewCells(len(rows), ordinals), along.Tabulate(len(rows), func(row int) scalar.Value { return rows[row] })),
		func(p point) scalar.Value {
			var own point
			for _, id := range ids {
				own[id] = p[id]
			}
			return values[own]
		},
	}
	for !m.IsConstant() && tr.IntN(3) == 0 {
		m = tr.view(m, ids[tr.IntN(len(ids))])
	}
	if tr.IntN(4) > 0 {
		return m
	}
	one := scalar.Int(1)
	return model{
		tr.s.Combine(Addition(scalar.Add, 1), m.Column, Constant(one)), func(p point) scalar.Value { return scalar.Add(m.at(p), one) },
	}
}

func (tr trial) view(m model, axis int) model {
	members := slices.Collect(tr.s.Axes[axis].Members.All())
	leads := NewMap(tr.s.Axes[axis])
	for _, from := range members {
		if tr.IntN(5) > 0 {
			leads.Set(from, members[tr.IntN(len(members))])
		}
	}
	return model{m.Through(axis, leads), func(p point) scalar.Value {
		p[axis] = leads.at(p[axis])
		return m.at(p)
	}}
}

func (tr trial) compare(what string, c *Column, want func(point) scalar.Value) {
	reader := tr.s.Reader(c)
	for _, p := range points(tr.s) {
		got := reader.Value(reader.Part(0, p[0]) + reader.Part(1, p[1]) + reader.Part(2, p[2]))
		if !scalar.Identical(got, want(p)) {
			tr.Errorf("%s at %v: got %v, want %v", what, p, got, want(p))
			return
		}
	}
}

func TestOperatorsGiveWhatTheirFunctionsDo(t *testing.T) {
	less := func(a, b scalar.Value) scalar.Value { return scalar.Bool(scalar.Numbers(a, b) < 0) }
	eachTrial(t, func(tr trial) {
		a := tr.column(5)
		b := tr.column(5)
		for name, op := range map[string]Op{
			"+": Addition(scalar.Add, 1), "-": Addition(scalar.Subtract, -1), "*": Multiplication(scalar.Multiply),
			"/": Division(scalar.Divide), "<": Comparison(less), "IsEmpty": Test(true),
		} {
			tr.compare(name, tr.s.Combine(op, a.Column, b.Column), func(p point) scalar.Value { return op.Func(a.at(p), b.at(p)) })
		}
		holds := tr.s.Truths(b.Column)
		tr.compare("IIf", tr.s.Coalesce(tr.s.Where(a.Column, holds, true), tr.s.Where(b.Column, holds, false)), func(p point) scalar.Value {
			if b.at(p).Bool() {
				return a.at(p)
			}
			return b.at(p)
		})
	})
}

func TestNarrowingKeepsEachCellWhereAConditionHolds(t *testing.T) {
	eachTrial(t, func(tr trial) {
		condition := tr.column(3)
		narrow, all, some := tr.s.Narrowed(tr.s.Truths(condition.Column), true)
		for _, p := range points(tr.s) {
			inside := some && !slices.ContainsFunc(narrow.Axes, func(axis Axis) bool { return !axis.Members.Has(p[axis.ID]) })
			if holds := condition.at(p).Bool(); holds && !inside || all && inside && !holds {
				tr.Fatalf("at %v the condition is %v, in %v with all %v and some %v", p, holds, narrow.Axes, all, some)
			}
		}
	})
}

func TestEachEmptyCellLiesAroundTheEmptyOnes(t *testing.T) {
	eachTrial(t, func(tr trial) {
		m := tr.column(2)
		around, some := tr.s.AroundEmpty(m.Column)
		empty := slices.DeleteFunc(points(tr.s), func(p point) bool { return m.at(p).IsPresent() })
		if some != (len(empty) > 0) {
			tr.Fatalf("got %v with %d empty cells", some, len(empty))
		}
		for id := 0; some && id < len(around.Axes); id++ {
			var want []uint32
			for _, p := range empty {
				want = append(want, p[id])
			}
			if got := around.Axes[id].Members; !slices.Equal(got, olap.SetOf(want...)) {
				tr.Errorf("on axis %d got %v, want %v", id, got, olap.SetOf(want...))
			}
		}
	})
}

// relation leads each member of the first axis, or all at once, to a few members of the second, or of the first itself.
func (tr trial) relation(m model) (r *Relation, moved int, leads map[uint32][]uint32) {
	moved = tr.IntN(2)
	r = &Relation{Over: []int{0}, Sources: []*Source{{Piece: Piece{tr.s, m.Column}, Moved: slices.Compact([]int{0, moved})}}}
	source := r.Sources[0]
	members := slices.Collect(tr.s.Axes[moved].Members.All())
	from := slices.Collect(tr.s.Axes[0].Members.All())
	leads = map[uint32][]uint32{}
	for position, own := range from {
		if position > 0 && moved == 0 && tr.IntN(2) == 0 {
			r.Extends = append(r.Extends, Extension{int32(position), int32(position - 1)})
			leads[own] = slices.Clone(leads[from[position-1]])
		}
		for range tr.IntN(3) {
			to := members[tr.IntN(len(members))]
			leads[own] = append(leads[own], to)
			source.Links = append(source.Links, Link{From: int32(position)})
			if moved == 1 {
				source.Ranges = append(source.Ranges, olap.Range{Lo: own, Hi: own + 1})
			}
			source.Ranges = append(source.Ranges, olap.Range{Lo: to, Hi: to + 1})
		}
	}
	return r, moved, leads
}

func TestReductionsGiveWhatLoopsDo(t *testing.T) {
	eachTrial(t, func(tr trial) {
		m := tr.column(3)
		r, moved, leads := tr.relation(m)
		fold := func(p point, f Fold) (total scalar.Value, count int) {
			for _, p[moved] = range leads[p[0]] {
				if v := m.at(p); v.IsPresent() {
					total = f.Of(total, v)
					count++
				}
			}
			return total, count
		}
		count := func(p point) (v scalar.Value) {
			if _, n := fold(p, Count); n > 0 {
				return scalar.Int(n)
			}
			return v
		}
		tr.compare("count", tr.s.Reduce(r, Count), count)
		groups := tr.s.Group(r)
		tr.compare("groups", tr.s.Each(groups, func(group int) scalar.Value { return scalar.Int(groups.Size(group)) }), count)
		asFloat := func(v, _ scalar.Value) scalar.Value { return scalar.Multiply(v, scalar.Float(1)) } // equal extremes may differ in scale
		for _, f := range []Fold{Sum, Mean, Least, Greatest} {
			tr.compare("fold", tr.s.Apply(Op{Func: asFloat}, tr.s.Reduce(r, f)), func(p point) scalar.Value {
				total, n := fold(p, f)
				if f == Mean {
					total = scalar.Divide(total, scalar.Int(n))
				}
				return asFloat(total, total)
			})
		}
	})
}

// windows leads each member of an axis to some runs of its members, with signs. It may extend the member before.
func (tr trial) windows(m model, axis int) (r *Relation, signs map[uint32]map[uint32][]bool) {
	source := &Source{Piece: Piece{tr.s, m.Column}, Moved: []int{axis}}
	r = &Relation{Over: []int{axis}, Sources: []*Source{source}}
	members := slices.Collect(tr.s.Axes[axis].Members.All())
	signs = map[uint32]map[uint32][]bool{}
	for position, own := range members {
		signs[own] = map[uint32][]bool{}
		if position > 0 && tr.IntN(3) > 0 {
			r.Extends = append(r.Extends, Extension{int32(position), int32(position - 1)})
			signs[own] = maps.Clone(signs[members[position-1]])
		}
		for range tr.IntN(3) {
			run := tr.s.Axes[axis].Members[tr.IntN(len(tr.s.Axes[axis].Members))]
			run.Lo += tr.Uint32N(run.Hi - run.Lo)
			run.Hi = min(run.Hi, run.Lo+2)
			link := Link{From: int32(position), Negative: tr.IntN(4) == 0}
			source.Links = append(source.Links, link)
			source.Ranges = append(source.Ranges, run)
			for to := run.Lo; to < run.Hi; to++ {
				signs[own][to] = append(slices.Clip(signs[own][to]), link.Negative)
			}
		}
	}
	return r, signs
}

// reducesAt compares a sum and a count at some cells with loops. It reports whether they were computed there.
func (tr trial) reducesAt(axis int) bool {
	m := tr.column(3)
	r, signs := tr.windows(m, axis)
	wanted := tr.s.Present(tr.column(2).Column)
	sums := tr.s.ReduceAt(r, Sum, wanted)
	if sums == nil {
		return false
	}
	isWanted := tr.s.Reader(New(wanted, tr.s.Tabulate(wanted.rows, func(int) scalar.Value { return scalar.Int(1) })))
	fold := func(p point, add func(total, v scalar.Value, negative bool) scalar.Value) (total scalar.Value) {
		if isWanted.Value(isWanted.Part(0, p[0]) + isWanted.Part(1, p[1]) + isWanted.Part(2, p[2])).IsEmpty() {
			return total
		}
		for to, negatives := range signs[p[axis]] {
			p[axis] = to
			for i := 0; i < len(negatives) && m.at(p).IsPresent(); i++ {
				total = add(total, m.at(p), negatives[i])
			}
		}
		return total
	}
	tr.compare("sum", sums, func(p point) scalar.Value {
		return fold(p, func(total, v scalar.Value, negative bool) scalar.Value {
			if negative {
				return scalar.Subtract(total, v)
			}
			return scalar.Add(total, v)
		})
	})
	tr.compare("count", tr.s.ReduceAt(r, Count, wanted), func(p point) scalar.Value {
		return fold(p, func(total, _ scalar.Value, _ bool) scalar.Value { return scalar.Add(total, scalar.Int(1)) })
	})
	return true
}

func TestReductionsAtSomeCellsGiveWhatLoopsDo(t *testing.T) {
	reduced := 0
	eachTrial(t, func(tr trial) {
		for range 3 {
			if tr.reducesAt(tr.IntN(3)) {
				reduced++
			}
		}
	})
	if reduced < 100 {
		t.Errorf("only %d reductions were at some cells", reduced)
	}
}

func TestReductionsAtSomeCellsSpanTiles(t *testing.T) {
	t.Parallel()
	for axis := range 2 {
		tr := trial{t, rand.New(rand.NewPCG(uint64(axis), 7)), Subspace{Meter: testMeter{new(fault.Watcher)}}}
		for id := range 3 {
			tr.s.Axes = append(tr.s.Axes, Axis{id, olap.Set{{Lo: 5, Hi: 270}}})
		}
		tr.s.Axes[axis].Members = olap.Set{{Lo: 1, Hi: 4}}
		if !tr.reducesAt(axis) {
			t.Errorf("over axis %d, all cells were reduced", axis)
		}
	}
}

func TestASumOverWholeAxesIsTheSameOnSeveralCores(t *testing.T) {
	eachTrial(t, func(tr trial) {
		m := tr.column(3)
		for kept, add := range []func(a, b scalar.Value) scalar.Value{scalar.Add, scalar.Subtract} {
			source := &Source{Piece: Piece{tr.s, m.Column}, Moved: []int{1 - kept, 2}}
			for _, first := range tr.s.Axes[1-kept].Members {
				for _, last := range tr.s.Axes[2].Members {
					source.Links = append(source.Links, Link{Negative: kept == 1})
					source.Ranges = append(source.Ranges, first, last)
				}
			}
			want := map[uint32]scalar.Value{}
			for _, p := range points(tr.s) {
				want[p[kept]] = add(want[p[kept]], m.at(p))
			}
			tr.compare("sum", tr.s.Reduce(&Relation{Sources: []*Source{source}}, Sum), func(p point) scalar.Value { return want[p[kept]] })
		}
	})
}

func TestASumIntoOneCellOutgrowsItsIntegers(t *testing.T) {
	s := Subspace{Meter: testMeter{new(fault.Watcher)}, Axes: []Axis{{0, olap.Set{{Hi: 5000}}}}}
	for _, each := range []int64{math.MaxInt64 / 4000, math.MaxInt64 / 3, math.MinInt64} {
		column := New(s.All(), VectorOf(scalar.IntTag, slices.Repeat([]int64{each}, 5000), nil))
		source := &Source{Piece: Piece{s, column}, Moved: []int{0}, Links: []Link{{}}, Ranges: s.Axes[0].Members}
		got := s.Reduce(&Relation{Sources: []*Source{source}}, Sum).Default.Float()
		if want := 5000 * float64(each); math.Abs(got/want-1) > 1e-9 {
			t.Errorf("5000 times %d: got %v, want %v", each, got, want)
		}
	}
}

func TestPiecesJoin(t *testing.T) {
	eachTrial(t, func(tr trial) {
		half := tr.s.Half()
		if half.Members == nil {
			return
		}
		first := trial{tr.T, tr.Rand, tr.s.With(half)}
		second := trial{tr.T, tr.Rand, tr.s.With(Axis{half.ID, tr.s.Axes[half.ID].Members.Minus(half.Members)})}
		a := first.column(5)
		b := second.column(5)
		tr.compare("join", tr.s.Join([]Piece{{first.s, a.Column}, {second.s, b.Column}}), func(p point) scalar.Value {
			if half.Members.Has(p[half.ID]) {
				return a.at(p)
			}
			return b.at(p)
		})
	})
}
