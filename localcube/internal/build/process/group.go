package process

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// group is a measure group while a batch works on it.
type group struct {
	*resolve.Group
	id     olap.GroupID
	batch  *batch
	layout *mapping.Layout
	links  []*link
	stored *catalog.Group
	ledger *catalog.GroupLedger

	spaces map[string]*keyspace        // those that were needed so far
	usages map[catalog.Ref]usage       // likewise
	used   usage                       // by all partitions, as last assembled
	loaded map[*catalog.Fragment]int64 // the rows that this batch has counted as loaded
	news   map[string]change           // by partition, until they are reported

	keysHeld map[string]*holding // by each of spaces
	mapsHeld *holding            // while aggregations are computed

	rekeyed  bool      // its keys were given new ids in this batch
	foretold selection // the partitions that a dry run would read

	// What the commands ask for.
	whole   selection // the partitions to make whole
	fresh   selection // those to compare with their sources
	indexed selection // those to give their aggregations
	// appending fails where being fresh takes more than adding rows.
	appending bool
}

// selection is some partitions of a group.
type selection struct {
	all   bool
	names []string
}

func (s *selection) has(name string) bool { return s.all || slices.Contains(s.names, name) }

func (s *selection) any() bool { return s.all || len(s.names) > 0 }

// add selects one partition or, with "", all.
func (s *selection) add(name string) { s.all, s.names = s.all || name == "", append(s.names, name) }

// layoutHash covers all that gives stored facts their meaning.
func (g *group) layoutHash() uint64 {
	var by []string
	if g.By != nil {
		for _, l := range g.byLink().origin.Hierarchies[g.By.Hierarchy].Levels[:g.By.Depth+1] {
			by = append(by, g.byLink().name, l.Name)
		}
	}
	return hashOf(g.layout.Keys, g.layout.Values, actionsOf(g.BadRows), by, g.ByFile, g.Inserted, g.Updated)
}

func (g *group) link(d olap.DimensionID) *link {
	return g.links[slices.IndexFunc(g.links, func(l *link) bool { return l.Dimension == d })]
}

func (g *group) byLink() *link { return g.link(g.By.Dimension) }

// listed reports whether the definition names all partitions.
func (g *group) listed() bool { return g.By == nil && !g.ByFile }

// spec returns the settings of a part.
func (g *group) spec(part string) *resolve.Partition {
	if i := slices.IndexFunc(g.Partitions, func(p resolve.Partition) bool { return strings.EqualFold(p.Name, part) }); i >= 0 {
		return &g.Partitions[i]
	}
	return &g.Default
}

// home returns the partition that a part's facts belong to.
func (g *group) home(part string) string { return cmp.Or(g.ledger.Merged[part], part) }

// partsOf returns, once each, the parts whose facts belong to some partitions.
func (g *group) partsOf(partitions []string) []string {
	parts := slices.Clone(partitions)
	for part, home := range g.ledger.Merged {
		if slices.Contains(partitions, home) {
			parts = append(parts, part)
		}
	}
	slices.Sort(parts)
	return slices.Compact(parts)
}

// lasting reports whether a part's facts are kept in the file.
func (g *group) lasting(part string) bool { return g.spec(g.home(part)).Storage == definition.MOLAP }

// piece is a piece of the ledger with its names.
type piece struct {
	*catalog.Fragment
	feed, part string
}

// pieces yields the pieces that belong to a part, feed by feed.
func (g *group) pieces() iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for _, name := range slices.Sorted(maps.Keys(g.ledger.Sources)) {
			pieces := g.ledger.Sources[name].Fragments
			for _, part := range slices.Sorted(maps.Keys(pieces)) {
				if part != "" && !yield(piece{pieces[part], name, part}) {
					return
				}
			}
		}
	}
}

// missing reports whether a piece lacks what its partition needs of it.
func (g *group) missing(p piece) bool {
	return !p.Held || g.lasting(p.part) && (p.Facts.IsZero() || p.Facts.ID >= firstSpilled)
}

// release lets go of the facts of a partition.
func (g *group) release(name string) {
	for p := range g.pieces() {
		if g.home(p.part) == name {
			letGo(p.Fragment)
		}
	}
	if p := g.stored.Partition(name); p != nil {
		invalidate(p)
	}
}

func invalidate(p *catalog.Partition) {
	p.Processed = false
	p.Aggregations = nil
	p.Indexed = 0
}

func letGo(p *catalog.Fragment) {
	*p = catalog.Fragment{Seen: p.Seen, Inserted: p.Inserted, Checksum: p.Checksum, Summed: p.Summed, Key: p.Key}
}

// reset forgets all facts, and their keys.
func (g *group) reset() {
	g.ledger.Sources, g.ledger.Listed = map[string]*catalog.Source{}, false
	g.spaces = map[string]*keyspace{}
	g.stored.Values = nil
	g.rekeyed = true
	g.stored.Aliases, g.ledger.Labels = nil, nil
	g.batch.mu.Lock()
	defer g.batch.mu.Unlock()
	for _, name := range g.spaceNames() {
		delete(g.batch.catalog.Keys, name)
	}
	for _, p := range g.stored.Partitions {
		invalidate(p)
	}
}

// clear is reset for the record.
func (g *group) clear(why string) {
	for _, p := range g.stored.Partitions {
		if p.Processed {
			g.note(p.Name, "cleared", why)
		}
	}
	g.reset()
}

func (g *group) note(partition, action, detail string) {
	g.batch.journal.note("partition", g.Name+"/"+partition, action, detail)
}

func (g *group) spaceNames() []string {
	return append(mapped(g.layout.Keys, func(k mapping.Key) string { return k.Name }),
		mapped(g.layout.Values, func(v mapping.Value) string { return v.Name })...)
}

// space returns the keys of a stored column.
func (g *group) space(ctx context.Context, column int) (*keyspace, error) {
	name := g.spaceNames()[column]
	width := 1
	years := false
	if k := g.spaces[name]; k != nil {
		return k, nil
	}
	if column < len(g.layout.Keys) {
		width = len(g.layout.Keys[column].Columns)
		years = g.layout.Keys[column].Rows == resolve.Calendar
	}
	g.batch.mu.Lock()
	stored, ok := g.batch.catalog.Keys[name]
	g.batch.mu.Unlock()
	rows := rowset.New(make([]rowset.Kind, width))
	var err error
	if stored.Len() > 0 {
		if rows, err = stored.Read(ctx, g.batch.store, width); err != nil {
			return nil, fmt.Errorf("the keys of %s: %w", g.Name, err)
		}
	}
	if g.keysHeld[name] == nil {
		g.keysHeld[name] = g.batch.budget.holding("the keys of " + g.Name)
	}
	k := &keyspace{held: g.keysHeld[name], changed: !ok, years: years}
	if k.known, err = rowset.DictionaryOf(ctx, rows); err != nil {
		return nil, err
	}
	if ref, ok := g.stored.Aliases[name]; ok {
		if k.aliases, err = catalog.ReadIndexes(g.batch.store, ref, rows.Len()); err != nil {
			return nil, fmt.Errorf("the keys of %s: %w", g.Name, err)
		}
	}
	k.account()
	g.spaces[name] = k
	return k, nil
}

// coded reports whether a value column of some kind holds ids in place of values.
func (g *group) coded(value int, kind rowset.Kind) bool {
	return g.layout.Values[value].Use == mapping.Identity && kind.Type != olap.Integer
}

// usage reads the ids that some facts hold. The caller must not change them.
func (g *group) usage(ctx context.Context, ref catalog.Ref) (usage, error) {
	if u, ok := g.usages[ref]; ok || ref.IsZero() {
		return u, nil
	}
	arrays, err := catalog.ReadArrays(g.batch.store, ref, len(g.layout.Keys))
	if err != nil {
		return nil, err
	}
	u := mapped(arrays, func(words []uint32) idSet { return words })
	for column, ids := range u {
		k, err := g.space(ctx, column)
		if err != nil {
			return nil, err
		}
		if len(ids) > (k.known.Len()+31)/32 {
			return nil, blobfile.Damaged("blob %d does not fit the keys of %s", ref.ID, g.Name)
		}
	}
	g.usages[ref] = u
	return u, nil
}

func (g *group) putUsage(old catalog.Ref, u usage) (catalog.Ref, error) {
	ref, err := g.batch.store.replace(old, catalog.EncodeArrays(mapped(u, func(ids idSet) []uint32 { return ids })...))
	g.usages[ref] = u
	return ref, err
}

// memberDigest is a hash of the rows of the tables that keys are checked against.
func (g *group) memberDigest() uint64 {
	return hashOf(mapped(g.links, func(l *link) uint64 { return l.origin.stored.Input.Digest }))
}
