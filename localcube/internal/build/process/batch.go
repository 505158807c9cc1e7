package process

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// shelfShare is the part of the budget, as one in so many, that keeps dimensions' rows at hand between jobs.
const shelfShare = 8

// batch is one attempt at a transaction: a private copy of a version, and the demands on it.
type batch struct {
	*session
	budget  *budget
	pool    *spill.Pool // the rows of dimensions and bridges
	cached  *holding    // the session's segments
	rejects *rejects
	ledger  *catalog.Ledger
	origins []*dimensionTable
	groups  []*group
	goal    *Goal // of an optimization, or nil
	// refreshing says that the batch is to end with the answers of a new build.
	refreshing bool
	// checked is each dimension's stamp when the aggregations were last known to fit it.
	checked map[string]olap.Stamp

	views sync.Map // from an *input.Source to the names of its views, once they are needed

	mu      sync.Mutex // guards catalog.Keys
	catalog *catalog.Catalog
}

func (s *session) newBatch() *batch {
	b := &batch{
		session: s, budget: newBudget(s.cores, s.memory),
		rejects: &rejects{dir: s.recipe.Dir, dry: s.options.DryRun, tallies: map[string]*tally{}, files: map[string]*rejectsFile{}},
	}
	room := s.memory / shelfShare
	b.pool = spill.NewPool(room, s.store, func(data []byte) (catalog.Ref, error) { return putBlob(s.store.putter(false), data) })
	b.budget.holding("the rows of dimensions").set(room)
	b.cached = b.budget.holding("the aggregations")
	return b
}

// adopt matches a stored version's objects to the model's by name. What no
// longer fits its definition is forgotten.
func (b *batch) adopt(c *catalog.Catalog, ledger *catalog.Ledger) {
	origins := c.DimensionTables
	groups := c.Groups
	ledgers := ledger.Groups
	b.catalog = c
	b.ledger = ledger
	b.checked = map[string]olap.Stamp{}
	c.DimensionTables = nil
	c.Groups = nil
	ledger.Groups = map[string]*catalog.GroupLedger{}
	for i := range b.model.DimensionTables {
		o := &dimensionTable{DimensionTable: &b.model.DimensionTables[i], batch: b, columns: b.model.DimensionTables[i].Columns()}
		o.stored, o.held = &catalog.DimensionTable{Name: o.Name}, b.budget.holding("dimension "+o.Name)
		if at := slices.IndexFunc(origins, func(old *catalog.DimensionTable) bool { return old.Name == o.Name }); at >= 0 {
			o.stored, b.checked[o.Name] = origins[at], origins[at].Stamp
		}
		b.origins = append(b.origins, o)
		c.DimensionTables = append(c.DimensionTables, o.stored)
	}
	keys := map[string]catalog.Keys{}
	for i := range b.model.Groups {
		stored := &catalog.Group{Name: b.model.Groups[i].Name}
		if at := slices.IndexFunc(groups, func(old *catalog.Group) bool { return old.Name == stored.Name }); at >= 0 {
			stored = groups[at]
		}
		g := b.adoptGroup(olap.GroupID(i), stored, ledgers[stored.Name])
		b.groups = append(b.groups, g)
		c.Groups = append(c.Groups, stored)
		ledger.Groups[g.Name] = g.ledger
		for _, name := range g.spaceNames() {
			if stored, ok := c.Keys[name]; ok {
				keys[name] = stored
			}
		}
	}
	c.Keys = keys
}

func (b *batch) adoptGroup(id olap.GroupID, stored *catalog.Group, ledger *catalog.GroupLedger) *group {
	g := &group{
		Group: &b.model.Groups[id], id: id, batch: b, layout: mapping.NewLayout(b.model, &b.model.Groups[id]),
		stored: stored, ledger: ledger,
		spaces: map[string]*keyspace{}, usages: map[catalog.Ref]usage{}, loaded: map[*catalog.Fragment]int64{}, news: map[string]change{},
	}
	g.keysHeld, g.mapsHeld = map[string]*holding{}, b.budget.holding("the aggregations of "+g.Name)
	bridges := map[string]*catalog.Bridge{}
	for i := range g.Links {
		d := &b.model.Dimensions[g.Links[i].Dimension]
		l := &link{
			Link:   &g.Links[i],
			group:  g,
			column: g.layout.KeyOf[g.Links[i].Dimension],
			origin: b.origins[d.DimensionTable],
			name:   d.Name,
		}
		if l.Bridge != nil {
			if l.bridge = stored.Bridges[l.name]; l.bridge == nil {
				l.bridge = &catalog.Bridge{}
			}
			bridges[l.name] = l.bridge
		}
		g.links, l.origin.uses = append(g.links, l), append(l.origin.uses, l)
	}
	stored.Bridges = bridges
	if ledger == nil {
		g.ledger = &catalog.GroupLedger{}
	}
	if g.ledger.Sources == nil {
		g.ledger.Sources = map[string]*catalog.Source{}
	}
	layout := g.layoutHash()
	if stored.Layout != layout || ledger == nil ||
		slices.ContainsFunc(g.links, func(l *link) bool { return l.origin.Rows == resolve.FromTable && !l.origin.stored.Processed }) {
		g.clear("its definition has changed")
	}
	stored.Layout = layout
	if g.listed() {
		maps.DeleteFunc(g.ledger.Sources, func(name string, _ *catalog.Source) bool {
			return !slices.ContainsFunc(g.Partitions, func(p resolve.Partition) bool { return p.Name == name })
		})
	}
	return g
}

func (b *batch) table(ctx context.Context, spec *resolve.Table) (mapping.Table, error) {
	src, err := b.sources.Of(ctx, spec)
	return mapping.Table{Source: src, Spec: spec}, err
}

// keyedTable opens the table of a dimension or a bridge, whose equal rows count once.
func (b *batch) keyedTable(ctx context.Context, spec *resolve.Table) (mapping.Table, error) {
	t, err := b.table(ctx, spec)
	t.Keyed = true
	return t, err
}

// identify returns what decides which rows a table has. Files may move, as their fingerprints tell them apart.
func (b *batch) identify(t *resolve.Table) resolve.Table {
	same := *t
	if same.Source == "" {
		same.Source = b.sources.Location
	}
	if same.Source = input.Redact(same.Source); !strings.Contains(same.Source, "://") {
		same.Source = t.Source
	}
	return same
}

// commit makes the catalog the file's version. Its name changes only with what queries can see.
func (b *batch) commit(ctx context.Context) (err error) {
	c := b.catalog
	if b.options.DryRun {
		return nil
	}
	uncounted := c.Schema
	uncounted.Levels = mapped(c.Schema.Levels, func(l olap.Level) olap.Level {
		l.Count = 0
		return l
	})
	c.SchemaStamp = olap.Stamp(hashOf(uncounted))
	stamps := []any{c.SchemaStamp, c.Dimensions}
	for _, g := range c.Groups {
		stamps = append(stamps, g.Pending, mapped(g.Partitions, func(p *catalog.Partition) any { return []any{p.Name, p.Stamp, p.Bounds} }))
	}
	if content := hashOf(stamps...); content != c.Content {
		c.Content = content
		c.Version = rand.Text()
		c.Time = time.Now().UTC()
	}
	if c.Recipe, err = b.store.replaceJSON(c.Recipe, b.recipe); err != nil {
		return err
	}
	if c.Ledger, err = b.store.replaceJSON(c.Ledger, b.ledger); err != nil {
		return err
	}
	encoded, err := c.Encode()
	if err != nil {
		return err
	}
	if _, err := catalog.Decode(encoded); err != nil {
		return fmt.Errorf("%w: %s", errInternal, err.Error())
	}
	b.journal.report.Version = c.Version
	if slices.Equal(encoded, b.store.writer.Head().Catalog) {
		return nil
	}
	blobs, err := catalog.Blobs(b.store, append(c.Objects(), c.Fragments(b.ledger)))
	if err != nil {
		return err
	}
	return b.publish(ctx, encoded, blobs)
}
