package process

import (
	"context"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

const (
	// smallFeed is the size up to which a file is read on one core.
	smallFeed = 4 << 20
	// workerMemory is about what a core needs to read a batch and seal a segment.
	workerMemory = 16 << 20
)

// load carries out some readings, and enters what they gave in the ledger.
func (g *group) load(ctx context.Context, readings []*reading) error {
	if len(readings) == 0 {
		return nil
	}
	if err := g.checkComparable(ctx, readings); err != nil {
		return err
	}
	if g.batch.options.DryRun {
		return g.foretell(ctx, readings)
	}
	var loaders []*loader
	err := g.batch.budget.run(ctx, need{job: "the keys of " + g.Name, cores: 1, least: g.seedingBytes()}, func(int64) (err error) {
		loaders, err = g.prepare(ctx, readings)
		return err
	})
	if err != nil {
		return err
	}
	err = each(ctx, loaders, func(ctx context.Context, l *loader) error {
		n := need{job: "the facts of " + g.Name, cores: g.batch.cores, perCore: 2 * workerMemory, most: g.batch.memory}
		if size := l.queries[0].Size; size == 0 {
			n.cores /= len(loaders)
		} else if size < smallFeed || len(loaders) >= 4*n.cores {
			n.cores = 1
		}
		n.cores = g.batch.budget.affordable(n)
		return g.batch.budget.run(ctx, n, func(memory int64) error {
			buffers := (memory - int64(n.cores)*workerMemory) / 4 // they grow by doubling, and so does the heap
			if err := l.run(ctx, n.cores, buffers); err != nil {
				return err
			}
			if l.foreign() {
				return l.checkRepeats(ctx)
			}
			return g.checkOverlap(ctx, l.reading)
		})
	})
	for i := 0; err == nil && i < len(loaders); i++ {
		err = g.enter(ctx, loaders[i])
	}
	return err
}

// enter records what a reading gave.
func (g *group) enter(ctx context.Context, l *loader) error {
	record := g.ledger.Sources[l.name]
	if record == nil {
		record = &catalog.Source{}
		g.ledger.Sources[l.name] = record
	}
	old := record.Fragments
	record.Fragments = map[string]*catalog.Fragment{}
	for part, p := range old {
		if l.appends || !l.covers(part) {
			record.Fragments[part] = p
		}
	}
	for _, part := range slices.Sorted(maps.Keys(l.drafts)) {
		p, err := g.finish(ctx, l, part, old[part])
		if err != nil {
			return err
		}
		record.Fragments[part] = p
	}
	if l.only == nil && !l.appends {
		record.Members = 0
	}
	if digest := g.memberDigest(); l.strays && record.Members != digest {
		record.Members += digest // with rejections under two sets of members, it equals neither
	}
	g.batch.journal.count(l.counts)
	return g.mark(ctx, l, record)
}

// mark records how up to date a feed's pieces are.
func (g *group) mark(ctx context.Context, l *loader, record *catalog.Source) error {
	if l.foreign() {
		return g.record(l.intake, record)
	}
	record.Binding = g.binding(l.feed)
	switch {
	case l.only == nil && !l.appends:
		if record.Added {
			g.warnOfAdded(l.name)
		}
		record.Version, record.Fingerprint, record.Uneven = l.version, string(l.queries[0].Fingerprint()), false
		record.Added, record.Additions = false, nil
	case l.since != "":
		record.Fingerprint = string(l.queries[0].Fingerprint())
	case l.levels:
		record.Version, record.Uneven = l.version, false
		confirmAdded(record)
	case !l.appends:
		change, err := l.table.Source.Changed(ctx, l.query(), input.Fingerprint(record.Fingerprint))
		if change != input.Unchanged && (l.version == "" || l.version != record.Version) {
			record.Fingerprint = ""
			record.Version = ""
			record.Uneven = true
		}
		return err
	}
	return nil
}

// finish makes a piece of a draft, which follows or replaces old. That may be nil.
func (g *group) finish(ctx context.Context, l *loader, part string, old *catalog.Fragment) (*catalog.Fragment, error) {
	d := l.drafts[part]
	action := "loaded"
	why := l.why
	p, rows := &d.Fragment, d.Rows
	if stored := g.stored.Partition(g.home(part)); stored == nil || !stored.Processed {
		why = "" // it needs no reason
	} else if l.appends || old == nil {
		action = "added to"
	}
	if l.appends && old != nil {
		tallyPiece(p, old)
	}
	if !p.Held {
		return p, nil
	}
	if l.appends && old != nil {
		if err := g.prepend(ctx, d, old); err != nil {
			return nil, err
		}
	}
	g.loaded[p] = rows
	if old == nil || g.missing(piece{old, l.name, part}) || old.Rows != p.Rows || old.Digest != p.Digest {
		g.news[g.home(part)] = g.news[g.home(part)].plus(action, why, rows)
	} else if g.lasting(part) {
		p.Facts, p.Used = old.Facts, old.Used
		return p, nil
	}
	return p, g.keep(d)
}

// prepend puts a piece's rows before those of a draft.
func (g *group) prepend(ctx context.Context, d *draft, old *catalog.Fragment) error {
	u, err := g.usage(ctx, old.Used)
	if err != nil {
		return err
	}
	d.used.add(u)
	d.Rows, d.Digest = d.Rows+old.Rows, d.Digest+old.Digest
	if old.Facts.IsZero() {
		d.put = nil
		return nil
	}
	table, err := catalog.ReadTable(g.batch.store, old.Facts)
	if err == nil {
		d.segments = append(mapped(table.Segments, func(s scan.Segment) *scan.Segment { return &s }), d.segments...)
	}
	return err
}

// keep stores the directories of a draft.
func (g *group) keep(d *draft) (err error) {
	if d.Used, err = g.putUsage(catalog.Ref{}, d.used); err == nil && d.put != nil {
		d.Facts, err = putTable(d.put, &scan.Table{Segments: mapped(d.segments, func(s *scan.Segment) scan.Segment { return *s })})
	}
	return err
}

// newDraft returns an empty piece of a part. ROLAP needs no segments.
func (g *group) newDraft(part string) *draft {
	d := &draft{Fragment: catalog.Fragment{Held: true}, used: make(usage, len(g.layout.Keys))}
	if g.spec(g.home(part)).Storage != definition.ROLAP {
		d.put = g.batch.store.putter(g.lasting(part))
	}
	return d
}
