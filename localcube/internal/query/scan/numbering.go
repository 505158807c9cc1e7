package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/store/column"
	"github.com/pivotkit/pivotkit/olap"
)

// A cell is numbered in mixed radix, so that numbers sort as rows must. Each
// run of the grain's levels that share a join is a digit. The number is cut
// into words of 31 bits, of which most grains need one.
//
// Take the grain Year, Month, Brand, with 3 years of 12 months, and 500 brands. Year and Month are one
// digit of radix 36, since only the combinations that occur get a code. Brand is a second, of radix 500.
// The strides are 500 and 1, so the month with code 13 and the brand with code 7 are cell 6,507.

// digit numbers, in order, the combinations of some levels' members that the filter admits.
type digit struct {
	join    int
	radix   int
	codes   []uint32   // for each entry of the join, and 0 for a rejected one; never changed, as they may be the store's
	members [][]uint32 // for each level, by code
	word    int
	stride  uint32
}

// lookup gives each entry of a join what it adds to a word of the cell's number.
type lookup struct {
	join    int
	word    int
	table   []uint32 // by entry
	filters bool     // some entries are marked as rejected; the word is 0
	numbers bool     // some admitted entries are not 0
}

func (p *plan) numberCells(ctx context.Context) error {
	for _, level := range p.grain {
		at := p.joinOf(level)
		j := p.joins[at]
		next, err := rankMembers(j, j.ordinals[level], p.db.Schema.Levels[level].Count)
		if err = firstError(ctx, err); err != nil {
			return err
		}
		next.join = at
		last := len(p.numbering) - 1
		if len(p.numbering) == 0 || p.numbering[last].join != at {
			p.numbering = append(p.numbering, next)
			continue
		}
		if err := p.numbering[last].refine(ctx, next, j); err != nil {
			return err
		}
	}
	p.cutWords()
	return nil
}

// rankMembers returns the digit of one level, which has count members. None, and then Absent, come last.
func rankMembers(j *join, ordinals []uint32, count uint32) (*digit, error) {
	// A member's place is its ordinal. The three after those are for None, Absent and any other.
	placeOf := func(ordinal uint32) uint32 {
		if ordinal < count {
			return ordinal
		}
		return count + min(olap.None-ordinal, 2)
	}
	used := make([]bool, count+3)
	if j.admitted == nil {
		for _, ordinal := range ordinals {
			used[placeOf(ordinal)] = true
		}
	}
	for entry := range j.admitted.All() {
		used[placeOf(ordinals[entry])] = true
	}
	if used[count+2] {
		return nil, damaged("a key leads to a member that its level does not have")
	}
	if j.admitted == nil && slices.Index(used, false) == int(count) && !used[count+1] { // the ordinals will do as codes
		return &digit{radix: int(count), codes: ordinals, members: [][]uint32{vector.Sequence(0, int(count))}}, nil
	}
	ranks := make([]uint32, len(used))
	members := make([]uint32, 0, min(len(ordinals), len(used)))
	for place, is := range used {
		if !is {
			continue
		}
		member := uint32(place)
		if member >= count {
			member = olap.None - (member - count)
		}
		ranks[place] = uint32(len(members))
		members = append(members, member)
	}
	codes := make([]uint32, len(ordinals))
	for entry := range j.eachAdmitted() {
		codes[entry] = ranks[placeOf(ordinals[entry])]
	}
	return &digit{radix: len(members), codes: codes, members: [][]uint32{members}}, nil
}

// decides returns the code of next for each of d's, if entries that share one of d's all agree there.
func (d *digit) decides(next *digit, j *join) (codes []uint32, ok bool) {
	codes = make([]uint32, d.radix)
	for entry := range j.eachAdmitted() {
		codes[d.codes[entry]] = next.codes[entry]
	}
	for entry := range j.eachAdmitted() {
		if codes[d.codes[entry]] != next.codes[entry] {
			return nil, false
		}
	}
	return codes, true
}

// refine adds the level of next, as the least significant.
func (d *digit) refine(ctx context.Context, next *digit, j *join) error {
	if codes, ok := d.decides(next, j); ok { // as a customer does a segment
		d.members = append(d.members, vector.Gather(next.members[0], codes))
		return nil
	}
	entries := slices.AppendSeq(make([]uint32, 0, j.size), j.eachAdmitted())
	if err := rollup.Sort(ctx, entries, [][]uint32{d.codes, next.codes}, []uint32{d.lastCode(), next.lastCode()}); err != nil {
		return err
	}
	codes := make([]uint32, j.size)
	var major, minor []uint32 // for each new code, the two old ones
	err := cancel.Chunks(ctx, len(entries), func(from, to int) {
		for _, entry := range entries[from:to] {
			if last := len(major) - 1; last < 0 || major[last] != d.codes[entry] || minor[last] != next.codes[entry] {
				major = append(major, d.codes[entry])
				minor = append(minor, next.codes[entry])
			}
			codes[entry] = uint32(len(major) - 1)
		}
	})
	if err != nil {
		return err
	}
	for i, members := range d.members {
		d.members[i] = vector.Gather(members, major)
	}
	d.members = append(d.members, vector.Gather(next.members[0], minor))
	d.radix = len(major)
	d.codes = codes
	return nil
}

func (d *digit) lastCode() uint32 { return uint32(max(d.radix, 1) - 1) }

// cutWords gives each digit its word and stride.
func (p *plan) cutWords() {
	p.sizes = []int{1}
	for _, d := range p.numbering {
		if int64(p.sizes[len(p.sizes)-1])*int64(d.radix) >= rejected {
			p.sizes = append(p.sizes, 1)
		}
		d.word = len(p.sizes) - 1
		p.sizes[d.word] *= max(1, d.radix)
	}
	left := slices.Clone(p.sizes)
	for _, d := range p.numbering {
		left[d.word] /= max(1, d.radix)
		d.stride = uint32(left[d.word])
	}
}

// makeLookups turns the admitted entries and the digits into lookups, the most selective first.
// A digit with one code needs none.
func (p *plan) makeLookups() {
	for at, j := range p.joins {
		if j.admitted == nil {
			continue
		}
		table := make([]uint32, j.size)
		column.Fill(table, rejected)
		for entry := range j.admitted.All() {
			table[entry] = 0
		}
		p.lookups = append(p.lookups, &lookup{join: at, table: table, filters: true})
	}
	selectivity := func(l *lookup) float64 { return p.joins[l.join].selectivity }
	slices.SortStableFunc(p.lookups, func(a, b *lookup) int { return cmp.Compare(selectivity(a), selectivity(b)) })
	for _, d := range p.numbering {
		if d.radix <= 1 {
			continue
		}
		at := slices.IndexFunc(p.lookups, func(l *lookup) bool { return l.join == d.join && l.word == d.word })
		if at < 0 {
			p.lookups = append(p.lookups, &lookup{join: d.join, word: d.word, table: d.parts(), numbers: true})
			continue
		}
		l := p.lookups[at]
		for entry := range p.joins[d.join].eachAdmitted() {
			l.table[entry] += d.codes[entry] * d.stride
		}
		l.numbers = true
	}
}

// parts returns what each entry adds to the digit's word. No digit of that word follows one whose stride is 1, so its codes can be shared.
func (d *digit) parts() []uint32 {
	if d.stride == 1 {
		return d.codes
	}
	stride := d.stride
	return convert(d.codes, func(code uint32) uint32 { return code * stride })
}

// codesIn returns, in buf, the digit's code in each of some values of its word.
func (d *digit) codesIn(buf, words []uint32) []uint32 {
	takeDigit(buf, words, divisorOf(d.stride), divisorOf(uint32(max(d.radix, 1))))
	return buf[:len(words)]
}

// codesAreMembers reports whether the digit has one level, and all of its members up to some.
func (d *digit) codesAreMembers() bool {
	return len(d.members) == 1 && d.radix > 0 && d.members[0][d.radix-1] == d.lastCode()
}

// greatestWords returns the greatest value of each word of a cell's number.
func (p *plan) greatestWords() []uint32 {
	return convert(p.sizes, func(size int) uint32 { return uint32(size - 1) })
}

// membersIn returns, for each level of the grain, the members of some cells. It uses up their numbers.
func (p *plan) membersIn(ctx context.Context, words [][]uint32) ([][]uint32, error) {
	if len(p.grain) == 0 {
		return [][]uint32{}, nil
	}
	columns, err := makeColumns(ctx, len(p.grain)-1, len(words[0]), p.workers(), p.makeNumbers)
	if err != nil {
		return nil, err
	}
	columns = append(columns, words[len(words)-1]) // nothing reads a number after its last level is written
	return columns, inChunks(ctx, len(words[0]), chunkItems, p.workers(), func(from, end int) {
		var buf [blockRows]uint32
		for ; from < end; from += blockRows {
			to := min(from+blockRows, end)
			level := 0
			for _, d := range p.numbering {
				if d.codesAreMembers() {
					d.codesIn(columns[level][from:to], words[d.word][from:to])
					level++
					continue
				}
				if d.radix == 1 {
					for _, members := range d.members {
						column.Fill(columns[level][from:to], members[0])
						level++
					}
					continue
				}
				codes := d.codesIn(buf[:], words[d.word][from:to])
				for _, members := range d.members {
					vector.GatherInto(columns[level][from:to], members, codes)
					level++
				}
			}
		}
	})
}
