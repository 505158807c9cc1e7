package space

import (
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/valuetext"
	"github.com/pivotkit/pivotkit/olap"
)

const (
	// A range this small is read and compared here. A larger one is searched by the source.
	localSearch = 4 * olap.PageSize
	// After this many lookups in a column, if they have passed over as many members as it has, it
	// is read whole and indexed, so that a long list of members resolves in linear time.
	manyLookups = 32
)

// Find returns the first member in a range of t whose name or key is text. It
// ignores case, but prefers an exact match.
func (r *Reader) Find(t *Tier, within olap.Range, field olap.Field, text string) Member {
	var first Member
	for _, ordinal := range r.matches(t, within, field, text) {
		m := Member{t, ordinal}
		if ordinal < within.Lo || ordinal >= within.Hi {
			continue
		}
		if found, _ := r.text(m, field); found == text {
			return m
		} else if first.IsNull() {
			first = m
		}
	}
	return first
}

// matches lists the members whose field equals text but for case: all of those
// in the range, and maybe others.
func (r *Reader) matches(t *Tier, within olap.Range, field olap.Field, text string) []uint32 {
	c := r.column(t, field)
	if within.Len() > manyLookups {
		c.lookups++
		c.searched += int64(within.Len())
		if c.byText == nil && c.lookups >= manyLookups && c.searched >= int64(t.Count) {
			r.index(c)
		}
		if c.byText != nil {
			return c.byText[strings.ToLower(text)]
		}
	}
	var found []uint32
	if within.Len() > localSearch {
		search := olap.Search{Level: t.StoredID, Field: field, Within: within, Text: text}
		for ordinal := range r.Read(t.Hierarchy.Cube, olap.Batch{Searches: []olap.Search{search}}).Found[0].All() {
			found = append(found, ordinal)
		}
		return found
	}
	r.Want(t, field, within)
	for ordinal := within.Lo; ordinal < within.Hi; ordinal++ {
		if value, _ := r.text(Member{t, ordinal}, field); strings.EqualFold(value, text) {
			found = append(found, ordinal)
		}
	}
	return found
}

func (r *Reader) index(c *column) {
	r.Want(c.tier, c.field, olap.Range{Hi: c.tier.Count})
	c.byText = make(map[string][]uint32, c.tier.Count)
	for ordinal := range c.tier.Count {
		r.watcher.Check()
		value, _ := r.text(Member{c.tier, ordinal}, c.field)
		value = strings.ToLower(value)
		c.byText[value] = append(c.byText[value], ordinal)
	}
}

// Child returns the stored member below parent that has a name or a key. It
// looks through placeholders, and finds one only where nothing visible matches.
func (r *Reader) Child(parent Member, field olap.Field, text string) Member {
	t, below, ok := parent.Below().AsRun()
	if !ok {
		return Member{}
	}
	found := r.Find(t, below, field, text)
	if !found.IsNull() && found.IsData() && found.Ordinal+1 < below.Hi {
		// A data member has its parent's name, which a real child may have too.
		if child := r.Find(t, olap.Range{Lo: found.Ordinal + 1, Hi: below.Hi}, field, text); !child.IsNull() {
			return child
		}
	}
	if !found.IsNull() && !found.IsPlaceholder() {
		return found
	}
	for ordinal := range t.Stored.Placeholders.Intersect(olap.Set{below}).All() {
		if deeper := r.Child(Member{t, ordinal}, field, text); !deeper.IsNull() && !deeper.IsPlaceholder() {
			return deeper
		}
	}
	return found
}

// ChildByKeys is Child for a key in parts.
func (r *Reader) ChildByKeys(parent Member, keys []string) Member {
	t, _, ok := parent.Below().AsRun()
	if !ok {
		return Member{}
	}
	if m := r.Child(parent, olap.KeyField, valuetext.Key(t.Stored.KeyTypes, keys)); !m.IsNull() || len(keys) == 1 {
		return m
	}
	if m := r.FindByKeys(t, keys); parent.Contains(m) {
		return m
	}
	return Member{}
}

// FindByKeys returns the member of t that has a key. A key with more parts than
// the level's own starts with the keys of ancestors, or ends with them.
func (r *Reader) FindByKeys(t *Tier, keys []string) Member {
	own := max(1, len(t.Stored.KeyTypes))
	if len(keys) <= own {
		return r.Find(t, olap.Range{Hi: t.Count}, olap.KeyField, valuetext.Key(t.Stored.KeyTypes, keys))
	}
	if t.Depth == 0 {
		return Member{}
	}
	cut := len(keys) - own
	for _, split := range [][2][]string{{keys[:cut], keys[cut:]}, {keys[own:], keys[:own]}} {
		if parent := r.FindByKeys(t.above, split[0]); !parent.IsNull() {
			if m := r.Find(t, parent.Under(t), olap.KeyField, valuetext.Key(t.Stored.KeyTypes, split[1])); !m.IsNull() {
				return m
			}
		}
	}
	return Member{}
}
