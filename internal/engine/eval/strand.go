package eval

import (
	"encoding/binary"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/fetch"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// A crossjoin is searched by walking the rows of slices, in place of testing its
// tuples. Each factor falls into strands, and a block takes one strand from each
// factor, so that all its cells lie in the same slices.

// strand is the tuples of a factor that have the same tiers and the same measure.
type strand struct {
	set       space.Set
	first     space.Tuple
	positions []int // nil for the whole factor, which is then a run
	stride    int   // what one step in the factor is in the crossjoin
	finders   map[string]map[string][]int
}

func (e *Eval) strandsOf(s space.Set, stride int) []*strand {
	if t, _, ok := s.AsRun(); ok && t.Kind != space.MeasureTier {
		return []*strand{{set: s, first: s.Tuple(0), stride: stride}}
	}
	var strands []*strand
	var found *strand
	var key []byte
	byKey := map[string]*strand{}
	for i, tuple := range s.Tuples() {
		e.Check()
		if found == nil || !slices.EqualFunc(found.first, tuple, alike) {
			key = key[:0]
			for _, m := range tuple {
				key = binary.LittleEndian.AppendUint64(key, kindKey(m))
			}
			found = byKey[string(key)]
		}
		if found == nil {
			found = &strand{set: s, first: slices.Clone(tuple), stride: stride}
			byKey[string(key)] = found
			strands = append(strands, found)
		}
		found.positions = append(found.positions, i)
	}
	return strands
}

func (s *strand) len() int {
	if s.positions == nil {
		return s.set.Len()
	}
	return len(s.positions)
}

// position returns that of the strand's i-th tuple in its factor.
func (s *strand) position(i int) int {
	if s.positions == nil {
		return i
	}
	return s.positions[i]
}

func (s *strand) all(e *Eval) []int {
	if s.positions == nil {
		return space.Positions(e, s.set.Len())
	}
	return s.positions
}

// members returns the members of t at or above the strand's k-th ones.
func (s *strand) members(e *Eval, k int, t *space.Tier) olap.Set {
	var members olap.Set
	if _, r, ok := s.set.AsRun(); ok {
		members = olap.Set{r}
	} else {
		ordinals := make([]uint32, len(s.positions))
		for i, position := range s.positions {
			ordinals[i] = s.set.Member(position, k).Ordinal
		}
		members = space.Ordinals(e, ordinals)
	}
	return t.Hierarchy.Cube.Schema.Ancestors(s.first[k].StoredID, members, t.StoredID)
}

// mostBlocks is how many are worth telling apart.
const mostBlocks = 1 << 14

// strandsOfFactors splits each factor of some sets, or returns nil if that makes too many blocks.
func (e *Eval) strandsOfFactors(sets ...space.Set) (strands [][]*strand, blocks int) {
	for _, s := range sets {
		stride := s.Len()
		for _, factor := range s.Factors() {
			stride /= factor.Len()
			strands = append(strands, e.strandsOf(factor, stride))
		}
	}
	if blockCount(strands) > mostBlocks {
		return nil, 0
	}
	return strands, blockCount(strands)
}

// blockCount returns how many blocks some factors make, or else more than the most.
func blockCount(factors [][]*strand) int {
	blocks := 1
	for _, strands := range factors {
		blocks = min(blocks*len(strands), mostBlocks+1)
	}
	return blocks
}

// eachBlock calls visit with every choice of one strand from each factor.
func eachBlock(strands [][]*strand, block []*strand, visit func([]*strand)) {
	if len(strands) == 0 {
		visit(block)
		return
	}
	for _, s := range strands[0] {
		eachBlock(strands[1:], append(block, s), visit)
	}
}

// probe is a table whose rows show where a block may have values.
type probe struct {
	table    *fetch.Table
	measures []olap.MeasureID // none, to ask only which rows there are
	tiers    []*space.Tier
	pinned   []space.Member // for each tier its one member, or null where the block decides
}

func (p *probe) equal(q *probe) bool { return p.table == q.table && slices.Equal(p.pinned, q.pinned) }

// source returns the strand and the place in its tuples that decide the i-th tier, or -1.
func (p *probe) source(block []*strand, i int) (strand, place int) {
	for j := 0; p.pinned[i].IsNull() && j < len(block); j++ {
		if k := slices.Index(block[j].set.Hierarchies(), p.tiers[i].Hierarchy); k >= 0 {
			return j, k
		}
	}
	return -1, -1
}

// box returns the members that a block spans at each of the probe's tiers.
func (p *probe) box(e *Eval, block []*strand) []olap.Set {
	box := make([]olap.Set, len(p.tiers))
	for i, t := range p.tiers {
		if j, k := p.source(block, i); j >= 0 {
			box[i] = block[j].members(e, k, t)
		} else {
			box[i] = olap.SetOf(p.pinned[i].Ordinal)
		}
	}
	return box
}

// finder returns, for a row of a slice, the positions of a strand's tuples that lie there.
type finder func(row int) []int

func (p *probe) finder(e *Eval, block []*strand, j int, members [][]uint32) finder {
	s := block[j]
	var columns, places []int
	for i := range p.tiers {
		if strand, k := p.source(block, i); strand == j {
			columns = append(columns, i)
			places = append(places, k)
		}
	}
	if len(columns) == 0 {
		all := s.all(e)
		return func(int) []int { return all }
	}
	if t, r, ok := s.set.AsRun(); ok && t == p.tiers[columns[0]] {
		ordinals := members[columns[0]]
		one := make([]int, 1)
		return func(row int) []int {
			if one[0] = int(ordinals[row]) - int(r.Lo); one[0] < 0 || one[0] >= r.Len() {
				return nil
			}
			return one
		}
	}
	var key []byte
	for _, i := range columns {
		key = binary.LittleEndian.AppendUint32(key, p.tiers[i].ID)
	}
	index := s.finders[string(key)]
	if index == nil {
		index = map[string][]int{}
		if s.finders == nil {
			s.finders = map[string]map[string][]int{}
		}
		s.finders[string(key)] = index
		for _, position := range s.all(e) {
			e.Check()
			key = key[:0]
			for c, i := range columns {
				key = binary.LittleEndian.AppendUint32(key, s.set.Member(position, places[c]).AncestorAt(p.tiers[i]).Ordinal)
			}
			index[string(key)] = append(index[string(key)], position)
		}
	}
	return func(row int) []int {
		key = key[:0]
		for _, i := range columns {
			key = binary.LittleEndian.AppendUint32(key, members[i][row])
		}
		return index[string(key)]
	}
}
