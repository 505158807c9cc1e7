package rowset

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/olap"
)

// AppendFolded appends text in one case, so that texts come out equal if
// [strings.EqualFold] finds them so.
func AppendFolded(to, text []byte) []byte {
	for len(text) > 0 {
		if c := text[0]; c < utf8.RuneSelf {
			if 'a' <= c && c <= 'z' {
				c -= 'a' - 'A'
			}
			to = append(to, c)
			text = text[1:]
			continue
		}
		r, size := utf8.DecodeRune(text)
		least := r
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			least = min(least, other)
		}
		to = utf8.AppendRune(to, least)
		text = text[size:]
	}
	return to
}

// HasText reports whether any of the columns is of text.
func (r Rows) HasText() bool {
	return slices.ContainsFunc(r, func(c *Column) bool { return c.Type == olap.Text })
}

// addFolded appends a row of a table of the same kinds, with its texts in one case and without trailing blanks.
func (r Rows) addFolded(from Rows, row int) {
	var buffer [64]byte
	for i, c := range r {
		if c.Type == olap.Text && !from[i].IsNull(row) {
			c.AddText(AppendFolded(buffer[:0], bytes.TrimRight(from[i].Text(row), " ")))
		} else {
			c.Add(from[i], row)
		}
	}
}

// LooseIndex finds keys as many databases join them: ignoring case and trailing
// blanks. It is for probes that equal no key exactly, and is safe for concurrent use.
type LooseIndex struct {
	keys   Rows
	folded *Dictionary
	first  []uint32            // for each folded key, the first row that has it
	others map[uint32][]uint32 // and the first row of each further spelling
}

// mostSpellings is how many spellings of one key are kept, for a message.
const mostSpellings = 5

// NewLooseIndex indexes some keys for probes of the given kinds, which are at least as wide as theirs.
func NewLooseIndex(ctx context.Context, keys Rows, kinds []Kind) (*LooseIndex, error) {
	keys, err := keys.As(ctx, kinds)
	if err != nil {
		return nil, err
	}
	x := &LooseIndex{keys: keys, folded: NewDictionary(kinds), others: map[uint32][]uint32{}}
	err = cancel.Chunks(ctx, keys.Len(), func(from, to int) {
		chunk := New(kinds)
		for row := from; row < to; row++ {
			chunk.addFolded(keys, row)
		}
		for i, id := range x.folded.Add(chunk) {
			x.enter(id, from+i)
		}
	})
	if err != nil {
		return nil, err
	}
	return x, nil
}

func (x *LooseIndex) enter(id uint32, row int) {
	if int(id) == len(x.first) {
		x.first = append(x.first, uint32(row))
		return
	}
	spelledAlike := func(other uint32) bool { return x.keys.equal(row, x.keys, int(other)) }
	if !spelledAlike(x.first[id]) && !slices.ContainsFunc(x.others[id], spelledAlike) && 1+len(x.others[id]) < mostSpellings {
		x.others[id] = append(x.others[id], uint32(row))
	}
}

// Keys returns the keys, in the kinds of the probes.
func (x *LooseIndex) Keys() Rows { return x.keys }

// idOf returns the id of a probe's folded key, or olap.None. A null matches nothing.
func (x *LooseIndex) idOf(probes Rows, row int) uint32 {
	if probes.HasNull(row) {
		return olap.None
	}
	folded := New(probes.Kinds())
	folded.addFolded(probes, row)
	return x.folded.find(folded, 0)
}

// Find returns the first row of the one spelling that a probe matches. With none or several it returns olap.None.
func (x *LooseIndex) Find(probes Rows, row int) uint32 {
	id := x.idOf(probes, row)
	if id == olap.None || x.others[id] != nil {
		return olap.None
	}
	return x.first[id]
}

// Matches reports whether a probe matches any spelling.
func (x *LooseIndex) Matches(probes Rows, row int) bool { return x.idOf(probes, row) != olap.None }

// Ambiguity names the spellings that a probe matches, as the end of a
// sentence that says it is no key. It is "" unless there are several.
func (x *LooseIndex) Ambiguity(probes Rows, row int) string {
	id := x.idOf(probes, row)
	if x.others[id] == nil {
		return ""
	}
	names := []string{x.keys.Describe(int(x.first[id]))}
	for _, other := range x.others[id] {
		names = append(names, x.keys.Describe(int(other)))
	}
	return fmt.Sprintf(", and differs only in case or trailing blanks from several that are (%s)", strings.Join(names, ", "))
}

// Join is the keys that some probes match.
type Join struct {
	// Found has, for each probe, the first key that equals it; failing that, the
	// first of the one spelling that matches it loosely; failing that, olap.None.
	Found []uint32
	// Loose lists the probes that matched loosely.
	Loose []uint32

	probes Rows        // in the kinds of the index
	index  *LooseIndex // nil if it was not needed
}

// Join matches some probes with the rows of r. As in SQL, a null equals nothing. The probes may be of other kinds.
func (r Rows) Join(ctx context.Context, probes Rows) (*Join, error) {
	kinds := Widest(r.Kinds(), probes.Kinds())
	probes, err := probes.As(ctx, kinds)
	if err != nil {
		return nil, err
	}
	j := &Join{probes: probes}
	if j.Found, err = r.LookUp(ctx, probes); err != nil {
		return nil, err
	}
	missed := false
	for row, key := range j.Found {
		if probes.HasNull(row) {
			j.Found[row] = olap.None
		} else if key == olap.None {
			missed = true
		}
	}
	if missed && probes.HasText() {
		if err := j.matchLoosely(ctx, r); err != nil {
			return nil, err
		}
	}
	return j, nil
}

// matchLoosely tries the probes that equal no key again, ignoring case and trailing blanks.
func (j *Join) matchLoosely(ctx context.Context, keys Rows) (err error) {
	if j.index, err = NewLooseIndex(ctx, keys, j.probes.Kinds()); err != nil {
		return err
	}
	return cancel.Chunks(ctx, len(j.Found), func(from, to int) {
		for row := from; row < to; row++ {
			if j.Found[row] != olap.None {
				continue
			}
			if j.Found[row] = j.index.Find(j.probes, row); j.Found[row] != olap.None {
				j.Loose = append(j.Loose, uint32(row))
			}
		}
	})
}

// Ambiguity is [LooseIndex.Ambiguity] for a probe that was not found.
func (j *Join) Ambiguity(probe int) string {
	if j.index == nil {
		return ""
	}
	return j.index.Ambiguity(j.probes, probe)
}

// Respelled returns the probes, with those that matched loosely spelled as their keys are.
func (j *Join) Respelled() Rows {
	if len(j.Loose) == 0 {
		return j.probes
	}
	respelled := New(j.probes.Kinds())
	loose := j.Loose
	for row := range j.Found {
		if len(loose) > 0 && int(loose[0]) == row {
			respelled.Add(j.index.keys, int(j.Found[row]))
			loose = loose[1:]
		} else {
			respelled.Add(j.probes, row)
		}
	}
	return respelled
}
