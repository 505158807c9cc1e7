package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
)

// A cell is numbered in mixed radix, so that numbers sort as rows must. Each
// run of the grain's levels that share an axis is a digit. The number is cut
// into words, of which most grains need one.

// digit numbers, in order, the combinations of some levels' members that the filter admits.
type digit struct {
	axis    int
	radix   int
	codes   []uint32   // for each entry of the axis, until its step takes them over
	members [][]uint32 // for each level, by code
	word    int
	stride  uint32
}

// step looks up a key. The result is added to a word of the cell's number.
type step struct {
	axis    int
	word    int
	table   []uint32 // by entry
	filters bool     // some entries are marked as rejected; the word is 0
	numbers bool     // some admitted entries are not 0
}

func (p *plan) numberCells(ctx context.Context) error {
	for _, level := range p.grain {
		at := p.axisOf(level)
		next, err := rankMembers(ctx, p.axes[at].ordinals[level], p.axes[at].verdicts, p.db.Schema.Levels[level].Count)
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		next.axis = at
		if last := len(p.numbering) - 1; last >= 0 && p.numbering[last].axis == at {
			p.numbering[last].refine(ctx, next, p.axes[at].verdicts)
		} else {
			p.numbering = append(p.numbering, next)
		}
	}
	p.cutWords()
	return ctx.Err()
}

// rankMembers returns the digit of one level. None, and then Absent, come last.
func rankMembers(ctx context.Context, ordinals, verdicts []uint32, count uint32) (*digit, error) {
	// Rejected entries share a last place, which gets no code.
	places := make([]uint32, len(ordinals))
	ranks := make([]uint32, count+3)
	for from, to := range cancel.Spans(ctx, len(ordinals)) {
		for i := from; i < to; i++ {
			place := ordinals[i]
			if place >= count {
				if place < Absent {
					return nil, damaged("a key leads to a member that its level does not have")
				}
				place = count + ^place
			}
			if verdicts != nil {
				place = max(place, (count+2)&uint32(int32(verdicts[i])>>31))
			}
			places[i], ranks[place] = place, 1
		}
	}
	ranks[count+2] = 0
	members := make([]uint32, 0, min(len(ordinals), len(ranks)))
	for place, used := range ranks {
		if used == 0 {
			continue
		}
		member := uint32(place)
		if member >= count {
			member = ^(member - count)
		}
		ranks[place], members = uint32(len(members)), append(members, member)
	}
	for from, to := range cancel.Spans(ctx, len(places)) {
		for i := from; i < to; i++ {
			places[i] = ranks[places[i]]
		}
	}
	return &digit{radix: len(members), codes: places, members: [][]uint32{members}}, nil
}

// refine adds the level of next, as the least significant.
func (d *digit) refine(ctx context.Context, next *digit, verdicts []uint32) {
	entries := make([]uint32, 0, len(d.codes))
	for i := range d.codes {
		if verdicts == nil || verdicts[i] == 0 {
			entries = append(entries, uint32(i))
		}
	}
	entries = sortByCode(ctx, sortByCode(ctx, entries, next.codes, next.radix), d.codes, d.radix)
	var major, minor []uint32
	for i := range cancel.Range(ctx, len(entries)) {
		entry := entries[i]
		if last := len(major) - 1; last < 0 || major[last] != d.codes[entry] || minor[last] != next.codes[entry] {
			major = append(major, d.codes[entry])
			minor = append(minor, next.codes[entry])
		}
		d.codes[entry] = uint32(len(major) - 1)
	}
	for i, members := range d.members {
		d.members[i] = vector.Gather(members, major)
	}
	d.radix, d.members = len(major), append(d.members, vector.Gather(next.members[0], minor))
}

// sortByCode sorts entries stably.
func sortByCode(ctx context.Context, entries, codes []uint32, radix int) []uint32 {
	if radix <= 1 || ctx.Err() != nil {
		return entries
	}
	starts := make([]uint32, radix+1)
	sorted := make([]uint32, len(entries))
	for i := range cancel.Range(ctx, len(entries)) {
		starts[codes[entries[i]]+1]++
	}
	for i := range radix {
		starts[i+1] += starts[i]
	}
	for i := range cancel.Range(ctx, len(entries)) {
		at := &starts[codes[entries[i]]]
		sorted[*at] = entries[i]
		*at++
	}
	return sorted
}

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

// makeSteps turns verdicts and digits into look-ups, the most selective first.
// A digit with one code needs none. It uses up the verdicts and the codes.
func (p *plan) makeSteps() {
	for at, a := range p.axes {
		if a.verdicts != nil {
			p.steps = append(p.steps, &step{axis: at, table: a.verdicts, filters: true})
		}
	}
	slices.SortStableFunc(p.steps, func(a, b *step) int { return cmp.Compare(p.axes[a.axis].share, p.axes[b.axis].share) })
	for _, d := range p.numbering {
		if d.radix <= 1 {
			continue
		}
		at := slices.IndexFunc(p.steps, func(s *step) bool { return s.axis == d.axis && s.word == d.word })
		if at < 0 {
			for i := range d.codes {
				d.codes[i] *= d.stride
			}
			p.steps = append(p.steps, &step{axis: d.axis, word: d.word, table: d.codes, numbers: true})
			continue
		}
		s := p.steps[at]
		for i, code := range d.codes {
			s.table[i] += code * d.stride
		}
		s.numbers = true
	}
}

// codesIn returns the digit's code in each of some cells' numbers.
func (d *digit) codesIn(ctx context.Context, words [][]uint32) []uint32 {
	codes := make([]uint32, len(words[d.word]))
	radix, stride := uint32(d.radix), d.stride
	if radix <= 1 {
		return codes
	}
	for from, to := range cancel.Spans(ctx, len(codes)) {
		into := codes[from:to]
		for i, word := range words[d.word][from:to] {
			if stride > 1 {
				word /= stride
			}
			if word >= radix {
				word %= radix
			}
			into[i] = word
		}
	}
	return codes
}

// membersIn returns, for each level of the grain, the members of some cells.
func (p *plan) membersIn(ctx context.Context, words [][]uint32) [][]uint32 {
	columns := make([][]uint32, 0, len(p.grain))
	for _, d := range p.numbering {
		codes := d.codesIn(ctx, words)
		for _, members := range d.members {
			columns = append(columns, vector.Gather(members, codes))
		}
	}
	return columns
}
