package process

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// assemble makes the group's partitions of its pieces, and stores its keys.
func (g *group) assemble(ctx context.Context) error {
	parts, err := g.parts(ctx)
	if err != nil {
		return err
	}
	byPart := map[string][]piece{}
	for p := range g.pieces() {
		if slices.Contains(parts, p.part) {
			byPart[p.part] = append(byPart[p.part], p)
		} else if p.Held {
			g.batch.journal.count(Counts{Loaded: -g.loaded[p.Fragment], Skipped: g.loaded[p.Fragment]})
			letGo(p.Fragment)
			if home := g.home(p.part); slices.ContainsFunc(parts, func(part string) bool { return g.home(part) == home }) {
				g.batch.journal.warnf("the facts of %s have left the window, though partition %s/%s stays with those that were merged",
					p.part, g.Name, home)
			}
		}
	}
	var names []string
	pieces := map[string][]piece{}
	for _, part := range parts {
		name := g.home(part)
		if _, seen := pieces[name]; !seen {
			names = append(names, name)
		}
		pieces[name] = append(pieces[name], byPart[part]...)
		if byPart[part] == nil {
			pieces[name] = append(pieces[name], piece{Fragment: &catalog.Fragment{}, part: part})
		}
	}
	var partitions []*catalog.Partition
	g.used = make(usage, len(g.layout.Keys))
	for _, name := range names {
		p, err := g.partition(ctx, name, pieces[name])
		if err != nil {
			return fmt.Errorf("partition %s/%s: %w", g.Name, name, err)
		}
		if c, ok := g.news[name]; ok {
			g.note(name, c.action, c.detail())
		} else if old := g.stored.Partition(name); old != nil && old.Processed && p.Processed && 0 <= p.Rows &&
			p.Rows < old.Rows && !g.foretold.has(name) {
			g.note(name, "updated", counted(old.Rows-p.Rows, "row")+" removed")
		}
		partitions = append(partitions, p)
	}
	for _, old := range g.stored.Partitions {
		if pieces[old.Name] == nil && g.ledger.Merged[old.Name] == "" && !g.foretold.has(old.Name) && (g.ledger.Listed || g.listed()) {
			g.note(old.Name, "dropped", "")
		}
	}
	clear(g.news)
	g.stored.Partitions, g.stored.Pending = partitions, !g.listed() && !g.ledger.Listed
	if err := g.loadSpellings(ctx); err != nil {
		return err
	}
	return g.storeKeys(ctx)
}

func (g *group) partition(ctx context.Context, name string, pieces []piece) (*catalog.Partition, error) {
	p := &catalog.Partition{Name: name, Storage: g.spec(name).Storage}
	old := g.stored.Partition(name)
	if old != nil {
		p.Plan, p.Optimized = old.Plan, old.Optimized
	}
	used := make(usage, len(g.layout.Keys))
	for _, piece := range pieces {
		u, err := g.usage(ctx, piece.Used)
		if err != nil {
			return nil, err
		}
		used.add(u)
	}
	g.used.add(used)
	if slices.ContainsFunc(pieces, g.missing) {
		return p, nil
	}
	p.Processed, p.Time = true, time.Now().UTC()
	for _, piece := range pieces {
		p.Rows, p.Digest = p.Rows+piece.Rows, p.Digest+piece.Digest
	}
	if p.Storage != definition.MOLAP {
		p.Rows, p.SourceVersion = -1, g.ledger.Sources[pieces[0].feed].Version
	}
	p.Stamp = olap.Stamp(hashOf(g.stored.Layout, g.stored.Values, p.Storage, p.Rows, p.Digest))
	if old != nil && old.Processed && old.Stamp == p.Stamp {
		p.Time = old.Time
		p.Indexed = old.Indexed
		p.Aggregations = old.Aggregations
		p.Used = old.Used
		if p.Storage == definition.MOLAP {
			p.Facts, p.Bytes = old.Facts, old.Bytes
			return p, nil
		}
	}
	var err error
	if len(pieces) == 1 {
		p.Used = pieces[0].Used
	} else if p.Used, err = g.putUsage(p.Used, used); err != nil {
		return nil, err
	}
	return p, g.join(p, pieces)
}

// join gives a partition the facts of its pieces, if they all have some.
func (g *group) join(p *catalog.Partition, pieces []piece) (err error) {
	if p.Storage == definition.ROLAP || slices.ContainsFunc(pieces, func(p piece) bool { return p.Facts.IsZero() }) {
		return nil
	}
	all := &scan.Table{}
	for _, piece := range pieces {
		table, err := catalog.ReadTable(g.batch.store, piece.Facts)
		if err != nil {
			return err
		}
		all.Segments = append(all.Segments, table.Segments...)
	}
	p.Facts = pieces[0].Facts
	if len(pieces) > 1 {
		p.Facts, err = putTable(g.batch.store.putter(p.Storage == definition.MOLAP), all)
	}
	if p.Storage == definition.MOLAP {
		p.Bytes = all.Bytes()
	}
	return err
}

// storeKeys writes the keys that have changed, and says what the columns hold.
func (g *group) storeKeys(ctx context.Context) error {
	names := g.spaceNames()
	g.stored.Keys = names[:len(g.layout.Keys)]
	if len(g.stored.Values) != len(g.layout.Values) {
		g.stored.Values = make([]rowset.Kind, len(g.layout.Values))
	}
	for column, name := range names {
		if column >= len(g.layout.Keys) && g.spaces[name] == nil {
			continue
		}
		k, err := g.space(ctx, column)
		if err != nil {
			return err
		}
		if !k.changed {
			continue
		}
		if err := g.storeAliases(name, k); err != nil {
			return err
		}
		stored, err := catalog.WriteRows(ctx, g.batch.store.put, k.rows())
		if err != nil {
			return err
		}
		g.batch.mu.Lock()
		g.batch.catalog.Keys[name], k.changed = stored, false
		g.batch.mu.Unlock()
	}
	g.stored.Links = map[olap.DimensionID]catalog.Link{}
	g.stored.Measures = map[olap.MeasureID]catalog.Measure{}
	for _, l := range g.links {
		stored := catalog.Link{Column: l.column}
		if l.Bridge != nil {
			stored.Bridge = l.name
		}
		g.stored.Links[l.Dimension] = stored
	}
	for m, column := range g.layout.ColumnOf {
		stored := catalog.Measure{Column: column}
		value := column - len(g.layout.Keys)
		if g.batch.model.Measures[m].Aggregator == olap.DistinctCount && (value < 0 || g.coded(value, g.stored.Values[value])) {
			stored.Keys = names[column]
		}
		g.stored.Measures[m] = stored
	}
	return nil
}

// dropOrphans reads again the facts whose keys have left a dimension, where such facts are to be rejected.
func (g *group) dropOrphans(ctx context.Context) error {
	for _, l := range g.links {
		if g.BadRows.UnknownKey != definition.Reject || !l.key().Checked() || l.origin.trees == nil {
			continue
		}
		k, err := g.space(ctx, l.column)
		if err != nil {
			return err
		}
		rows, err := l.rowsOf(ctx, k.rows())
		if err != nil {
			return err
		}
		for p := range g.pieces() {
			u, err := g.usage(ctx, p.Used)
			if err != nil {
				return err
			}
			if u != nil && slices.ContainsFunc(slices.Collect(u[l.column].all()), func(id uint32) bool {
				return rows[id] == olap.None &&
					!k.rows().HasNull(int(id))
			}) {
				letGo(p.Fragment)
				g.whole.add(g.home(p.part))
				g.indexed.add(g.home(p.part))
			}
		}
	}
	return nil
}
