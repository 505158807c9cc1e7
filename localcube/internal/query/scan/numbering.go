package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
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
	codes   []uint32   // for each entry of the join, until its lookup takes them over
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
		next, err := rankMembers(j.ordinals[level], j.verdicts, p.db.Schema.Levels[level].Count)
		if err = firstError(ctx, err); err != nil {
			return err
		}
		next.join = at
		last := len(p.numbering) - 1
		if len(p.numbering) == 0 || p.numbering[last].join != at {
			p.numbering = append(p.numbering, next)
			continue
		}
		if err := p.numbering[last].refine(ctx, next, j.verdicts); err != nil {
			return err
		}
	}
	p.cutWords()
	return nil
}

// rankMembers returns the digit of one level, which has count members. None, and then Absent, come last.
func rankMembers(ordinals, verdicts []uint32, count uint32) (*digit, error) {
	// A member's place is its ordinal. The three after those are for None, Absent and all rejected entries.
	rejectedPlace := count + 2
	places := make([]uint32, len(ordinals))
	ranks := make([]uint32, rejectedPlace+1) // at first, 1 for each place that is used
	for i, place := range ordinals {
		if place >= count {
			if place < Absent {
				return nil, damaged("a key leads to a member that its level does not have")
			}
			place = count + (olap.None - place)
		}
		if verdicts != nil {
			place = max(place, rejectedPlace&uint32(int32(verdicts[i])>>31))
		}
		places[i] = place
		ranks[place] = 1
	}
	ranks[rejectedPlace] = 0
	members := make([]uint32, 0, min(len(ordinals), len(ranks)))
	for place, used := range ranks {
		if used == 0 {
			continue
		}
		member := uint32(place)
		if member >= count {
			member = olap.None - (member - count)
		}
		ranks[place] = uint32(len(members))
		members = append(members, member)
	}
	for i, place := range places {
		places[i] = ranks[place]
	}
	return &digit{radix: len(members), codes: places, members: [][]uint32{members}}, nil
}

// refine adds the level of next, as the least significant.
func (d *digit) refine(ctx context.Context, next *digit, verdicts []uint32) error {
	entries := make([]uint32, 0, len(d.codes))
	for i := range d.codes {
		if verdicts == nil || verdicts[i] == 0 {
			entries = append(entries, uint32(i))
		}
	}
	if err := rollup.Sort(ctx, entries, [][]uint32{d.codes, next.codes}, []uint32{d.lastCode(), next.lastCode()}); err != nil {
		return err
	}
	var major, minor []uint32 // for each new code, the two old ones
	err := cancel.Chunks(ctx, len(entries), func(from, to int) {
		for _, entry := range entries[from:to] {
			if last := len(major) - 1; last < 0 || major[last] != d.codes[entry] || minor[last] != next.codes[entry] {
				major = append(major, d.codes[entry])
				minor = append(minor, next.codes[entry])
			}
			d.codes[entry] = uint32(len(major) - 1)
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

// makeLookups turns verdicts and digits into lookups, the most selective first.
// A digit with one code needs none. It uses up the verdicts and the codes.
func (p *plan) makeLookups() {
	for at, j := range p.joins {
		if j.verdicts != nil {
			p.lookups = append(p.lookups, &lookup{join: at, table: j.verdicts, filters: true})
		}
	}
	selectivity := func(l *lookup) float64 { return p.joins[l.join].selectivity }
	slices.SortStableFunc(p.lookups, func(a, b *lookup) int { return cmp.Compare(selectivity(a), selectivity(b)) })
	for _, d := range p.numbering {
		if d.radix <= 1 {
			continue
		}
		at := slices.IndexFunc(p.lookups, func(l *lookup) bool { return l.join == d.join && l.word == d.word })
		if at < 0 {
			for i := range d.codes {
				d.codes[i] *= d.stride
			}
			p.lookups = append(p.lookups, &lookup{join: d.join, word: d.word, table: d.codes, numbers: true})
			continue
		}
		l := p.lookups[at]
		for i, code := range d.codes {
			l.table[i] += code * d.stride
		}
		l.numbers = true
	}
}

// codesIn returns the digit's code in each of some cells' numbers.
func (d *digit) codesIn(words [][]uint32) []uint32 {
	codes := make([]uint32, len(words[d.word]))
	radix := uint32(d.radix)
	stride := d.stride
	if radix <= 1 {
		return codes
	}
	for i, word := range words[d.word] {
		if stride > 1 {
			word /= stride
		}
		if word >= radix {
			word %= radix
		}
		codes[i] = word
	}
	return codes
}

// membersIn returns, for each level of the grain, the members of some cells.
func (p *plan) membersIn(ctx context.Context, words [][]uint32) ([][]uint32, error) {
	columns := make([][]uint32, 0, len(p.grain))
	for _, d := range p.numbering {
		codes := d.codesIn(words)
		for _, members := range d.members {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			columns = append(columns, vector.Gather(members, codes))
		}
	}
	return columns, nil
}
