package space

import (
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/cube/valuetext"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Reader reads the names, keys and properties of members for one statement,
// and holds on to their pages until it ends. A failed read aborts the statement.
type Reader struct {
	expected []string // properties
	watcher  *fault.Watcher
	snap     olap.Snapshot
	columns  map[columnKey]*column
	recent   *column
	wanted   []olap.PageRequest
}

type columnKey struct {
	tier  *Tier
	field olap.Field
}

// column is one field of one tier.
type column struct {
	columnKey
	pages    []*olap.Page
	asked    []bool
	stalls   int // reads that had to wait for a page
	lookups  int
	searched int64               // how many members the lookups passed over
	byText   map[string][]uint32 // by lower-case value, once lookups are many
}

// NewReader returns a reader of a snapshot's members.
func NewReader(watcher *fault.Watcher, snap olap.Snapshot) *Reader {
	return &Reader{watcher: watcher, snap: snap, columns: map[columnKey]*column{}}
}

func (r *Reader) column(t *Tier, field olap.Field) *column {
	key := columnKey{t, field}
	if r.recent != nil && r.recent.columnKey == key {
		return r.recent
	}
	if r.recent = r.columns[key]; r.recent == nil {
		n := (t.Count + olap.PageSize - 1) / olap.PageSize
		r.recent = &column{columnKey: key, pages: make([]*olap.Page, n), asked: make([]bool, n)}
		r.columns[key] = r.recent
	}
	return r.recent
}

// Want notes that a field of some members will be read. The pages travel with
// the next batch, whoever sends it.
func (r *Reader) Want(t *Tier, field olap.Field, members olap.Range) {
	if t.Stored == nil || members.Len() <= 0 {
		return
	}
	c := r.column(t, field)
	for page := members.Lo / olap.PageSize; page <= (members.Hi-1)/olap.PageSize; page++ {
		if !c.asked[page] {
			c.asked[page] = true
			r.wanted = append(r.wanted, olap.PageRequest{Level: t.StoredID, Field: field, Page: page})
		}
	}
}

// Read sends a batch, and the wanted pages with it.
func (r *Reader) Read(cube *Cube, batch olap.Batch) olap.Reply {
	batch.Pages = r.wanted
	r.wanted = nil
	if len(batch.Pages)+len(batch.Slices)+len(batch.Searches) == 0 {
		return olap.Reply{}
	}
	reply, err := r.snap.Read(r.watcher.Context(), batch)
	if err != nil {
		fault.Abort(err)
	}
	for i, request := range batch.Pages {
		r.column(cube.Tier(request.Level), request.Field).pages[request.Page] = reply.Pages[i]
	}
	return reply
}

// Coarsen is [grain.Filter] on the reader's snapshot.
func (r *Reader) Coarsen(measure *olap.Measure, f olap.Filter) olap.Filter {
	rule := grain.RuleOf(r.snap.Schema(), measure)
	coarse, err := grain.Filter(r.watcher.Context(), r.snap, measure.Group, rule, f)
	if err != nil {
		fault.Abort(err)
	}
	return coarse
}

// text returns a field of a stored member as the page has it.
func (r *Reader) text(m Member, field olap.Field) (text string, null bool) {
	c := r.column(m.Tier, field)
	number := m.Ordinal / olap.PageSize
	if c.pages[number] == nil {
		// A formula that walks a level would wait for each page in turn, so
		// every wait reads further ahead, and the third reads all.
		ahead := olap.Range{Lo: m.Ordinal, Hi: min(m.Count, m.Ordinal+1+uint32(c.stalls)*16*olap.PageSize)}
		if c.stalls++; c.stalls > 2 {
			ahead = olap.Range{Hi: m.Count}
		}
		r.Want(m.Tier, field, ahead)
		r.Read(m.Hierarchy.Cube, olap.Batch{})
	}
	page := c.pages[number]
	i := m.Ordinal % olap.PageSize
	return page.At(int(i)), len(page.Nulls) > 0 && page.Nulls.Has(i)
}

// Name returns a member's name.
func (r *Reader) Name(m Member) string {
	switch m.Kind {
	case StoredTier:
		name, _ := r.text(m, olap.NameField)
		return name
	case TopTier:
		return m.Hierarchy.Stored.AllName
	case MeasureTier:
		return m.Measure().Name
	case CalculatedTier:
		if m.Calculated.Name == "" {
			return r.Name(m.Base())
		}
		return m.Calculated.Name
	default:
		return "(several members)"
	}
}

// Caption returns what a member shows as.
func (r *Reader) Caption(m Member) string {
	caption := ""
	switch {
	case m.Kind == StoredTier && m.Stored.Captions:
		caption, _ = r.text(m, olap.CaptionField)
	case m.Kind == MeasureTier:
		caption = m.Measure().Caption
	case m.Kind == CalculatedTier && m.Calculated.Name == "":
		return r.Caption(m.Base())
	case m.Kind == CalculatedTier:
		caption = m.Calculated.Caption
	}
	if caption == "" {
		return r.Name(m)
	}
	return caption
}

// UniqueName returns the MDX that names m and no other member: its path of
// names, with a key in place of a name that an earlier sibling has too.
func (r *Reader) UniqueName(m Member) string {
	m = m.Base()
	prefix := m.Hierarchy.UniqueName
	if up := m.Up(); !up.IsNull() && (up.Kind != TopTier || m.Calculated != nil) {
		prefix = r.UniqueName(up)
	}
	return r.UniqueNameUnder(prefix, m)
}

// UniqueNameUnder is UniqueName for a caller that knows the path above m.
func (r *Reader) UniqueNameUnder(path string, m Member) string {
	switch {
	case m.Stored == nil:
	case m.IsData():
		return path + ".DataMember"
	case len(m.Stored.Namesakes) > 0 && m.Stored.Namesakes.Has(m.Ordinal):
		path += "."
		key, _ := r.text(m, olap.KeyField)
		for part := range strings.SplitSeq(key, olap.KeySeparator) {
			path += "&" + syntax.Quote(part)
		}
		return path
	}
	return path + "." + syntax.Quote(r.Name(m))
}

// Keys returns the parts of a stored member's key, and nil for any other member.
func (r *Reader) Keys(m Member) []olap.Value {
	if m = m.Base(); m.Stored == nil {
		return nil
	}
	key, null := r.text(m, olap.KeyField)
	if null {
		return []olap.Value{{}}
	}
	var keys []olap.Value
	for i, part := range strings.Split(key, olap.KeySeparator) {
		kind := olap.Text
		if i < len(m.Stored.KeyTypes) {
			kind = m.Stored.KeyTypes[i]
		}
		keys = append(keys, typed(kind, part))
	}
	return keys
}

// Field returns the i-th property of a stored member's level.
func (r *Reader) Field(m Member, i int) olap.Value {
	text, null := r.text(m, olap.PropertyField(i))
	if null {
		return olap.Value{}
	}
	return typed(m.Stored.Properties[i].Type, text)
}

// typed reads a page's text. What is not of the level's type, such as the key
// of an unknown member, stays text.
func typed(kind olap.Type, text string) olap.Value {
	v, err := valuetext.Parse(kind, text)
	switch {
	case err == nil:
		return v
	case text == "":
		return olap.Value{}
	}
	return olap.TextValue(text)
}
