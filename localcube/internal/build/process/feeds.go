package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// feed is a file or a query that gives a group facts.
type feed struct {
	name  string
	spec  *resolve.Partition
	table mapping.Table
	file  string // or "" for all of the table
	part  string // that all its rows belong to, or "" if their keys decide

	version string        // what its version query gave, before anything else was asked
	hasher  *input.Hasher // once it is needed
	// unsure says that its table may have changed, whether or not its own rows have.
	unsure bool
}

func (f *feed) query(fields ...input.Field) input.Query {
	q := f.table.Query(fields...)
	q.File = f.file
	return q
}

func (g *group) binding(f *feed) uint64 { return hashOf(g.batch.identify(f.table.Spec)) }

// feeds lists the feeds that may give facts to the partitions that are in demand.
func (g *group) feeds(ctx context.Context) (feeds []*feed, err error) {
	add := func(name string, spec *resolve.Partition, file, part string) error {
		if part != "" && (g.ledger.Dropped[part] || !g.whole.has(g.home(part))) {
			return nil
		}
		t, err := g.batch.table(ctx, &spec.Table)
		feeds = append(feeds, &feed{name: name, spec: spec, table: t, file: file, part: part})
		return err
	}
	if g.listed() {
		for i := 0; err == nil && i < len(g.Partitions); i++ {
			err = add(g.Partitions[i].Name, &g.Partitions[i], "", g.Partitions[i].Name)
		}
		return feeds, err
	}
	t, err := g.batch.table(ctx, &g.Default.Table)
	if err != nil {
		return nil, err
	}
	files, err := t.Source.Files(ctx, t.Query().Table)
	switch {
	case err != nil:
		return nil, err
	case len(files) == 0 && g.ByFile:
		return nil, fmt.Errorf(`"byFile" needs files, and table %s is not made of any`, g.Table.Name)
	case len(files) == 0:
		err = add(g.Name, &g.Default, "", "")
	}
	for i := 0; err == nil && i < len(files); i++ {
		if g.ByFile {
			err = add(files[i], g.spec(files[i]), files[i], files[i])
		} else {
			err = add(files[i], &g.Default, files[i], "")
		}
	}
	return feeds, err
}

// reading is one pass over a feed.
type reading struct {
	*feed
	why     string
	filters [][]input.Bound // a query for each; none reads all rows
	since   input.Fingerprint
	// appends adds to the feed's pieces, in place of replacing them.
	appends bool
	// grown is the one part whose rows the filters admit, where that is known and it appends.
	grown string
	// only says which parts are read. The others' pieces stay. It is nil for all.
	only func(part string) bool
	// intake is nil unless the rows are not the feed's own.
	intake *intake
	// otherSource says that they do not even come from its source.
	otherSource bool
	// levels says that, with the other readings of the feed, it brings all pieces up to date.
	levels bool
}

func (r *reading) foreign() bool { return r.intake != nil }

func (r *reading) covers(part string) bool { return r.only == nil || r.only(part) }

// meet reads the facts that are in demand.
func (g *group) meet(ctx context.Context) error {
	if !g.whole.any() {
		return nil
	}
	defer func() {
		g.whole = selection{}
		g.fresh = selection{}
		g.appending = false
	}()
	if err := g.dropMisplaced(ctx); err != nil {
		return err
	}
	g.demandAdded()
	feeds, err := g.feeds(ctx)
	if err != nil {
		return err
	}
	changes, err := g.changes(ctx, feeds)
	if err != nil {
		return err
	}
	if err := g.load(ctx, changes); err != nil {
		return err
	}
	gaps, err := g.gaps(ctx, feeds)
	if err != nil {
		return err
	}
	if err := g.load(ctx, gaps); err != nil {
		return err
	}
	g.ledger.Listed = g.ledger.Listed || g.whole.all
	return g.checkDivision(ctx, feeds, slices.Concat(changes, gaps))
}

// demandAdded puts the partitions that have rows from elsewhere in demand, as those may be what another now brings.
func (g *group) demandAdded() {
	for name, record := range g.ledger.Sources {
		if record.Added && g.fresh.any() && g.By == nil && !g.whole.has(g.home(name)) {
			g.whole.add(g.home(name))
			g.indexed.add(g.home(name))
		}
	}
}

func (g *group) dropMisplaced(ctx context.Context) error {
	if g.By == nil || len(g.ledger.Sources) == 0 {
		return nil
	}
	d, err := g.newDivider(ctx)
	if err != nil {
		return err
	}
	misplaced, err := g.misplaced(ctx, d)
	if misplaced {
		indexed := g.indexed.any()
		g.readAgain("the members that divide it have changed")
		g.indexed.all = indexed
	}
	return err
}

// readAgain forgets all facts, and demands them and their aggregations.
func (g *group) readAgain(why string) {
	g.batch.journal.warnf("%s is read again, as %s", g.Name, why)
	for name, record := range g.ledger.Sources {
		if record.Added {
			g.warnOfAdded(name)
		}
	}
	g.reset()
	g.whole.all = true
	g.indexed.all = true
}

func (g *group) warnOfAdded(feed string) {
	g.batch.journal.warnf("%s: what was added by command gives way to the rows of %s", g.Name, feed)
}

// changes plans the reading of the feeds that are new or have changed, and forgets those that are gone.
func (g *group) changes(ctx context.Context, feeds []*feed) (readings []*reading, err error) {
	moved := false
	if g.fresh.all && !g.appending {
		before := len(g.ledger.Sources)
		maps.DeleteFunc(g.ledger.Sources, func(name string, _ *catalog.Source) bool {
			return !slices.ContainsFunc(feeds, func(f *feed) bool { return f.name == name })
		})
		moved = len(g.ledger.Sources) < before
	}
	planned := make([][]*reading, len(feeds))
	for i, f := range feeds {
		if planned[i], err = g.plan(ctx, f); err != nil {
			return nil, err
		}
		moved = moved || len(planned[i]) > 0
	}
	for i, f := range feeds {
		// Rows that were added by command may be the very ones that another file now brings.
		if record := g.ledger.Sources[f.name]; moved && record != nil && record.Added && len(planned[i]) == 0 {
			planned[i] = []*reading{g.everything(f, "rows were added by command")}
		}
		for _, r := range planned[i] {
			if record := g.ledger.Sources[f.name]; g.appending && !r.appends && record != nil && r.filters == nil {
				return nil, fmt.Errorf("cannot tell which rows of %s are new (%s): say which to add, or refresh", f.name, r.why)
			}
			if r.only != nil && !g.whole.all {
				if r.filters, err = g.rangesOf(ctx, f, g.partsOf(g.whole.names)); err != nil {
					return nil, err
				}
			}
		}
	}
	return slices.Concat(planned...), nil
}

// everything reads a feed again, for the partitions in demand.
func (g *group) everything(f *feed, why string) *reading {
	r := &reading{feed: f, why: why}
	if !g.whole.all && f.part == "" {
		whole := g.whole
		r.only = func(part string) bool { return part != "" && whole.has(g.home(part)) }
	}
	return r
}

// plan decides among nothing, adding and reading again.
func (g *group) plan(ctx context.Context, f *feed) ([]*reading, error) {
	record := g.ledger.Sources[f.name]
	fresh := g.fresh.any() && (f.part == "" || g.fresh.has(g.home(f.part)))
	switch {
	case record == nil && (fresh || g.listed() || !g.ledger.Listed):
		return []*reading{g.everything(f, "")}, nil
	case record == nil:
		return nil, nil
	case f.part == "" && g.whole.all && !g.ledger.Listed:
		return []*reading{{feed: f, why: "it was read for some partitions only"}}, nil
	case record.Binding != g.binding(f):
		return []*reading{{feed: f, why: "its definition has changed"}}, nil
	case !fresh:
		return nil, nil
	case record.Members != 0 && record.Members != g.memberDigest() && !g.appending:
		return []*reading{g.everything(f, "rejected rows may fit the changed dimensions")}, nil
	}
	change, current, err := f.table.Source.Recheck(ctx, f.query(), input.Fingerprint(record.Fingerprint))
	record.Fingerprint = string(current)
	switch {
	case err != nil || change == input.Unchanged:
		return nil, err
	case change == input.Appended && !record.Added && (g.whole.all || f.part != ""):
		return []*reading{{feed: f, why: "the file has grown", appends: true, since: input.Fingerprint(record.Fingerprint)}}, nil
	case change != input.Unknown:
		return []*reading{g.everything(f, "the file has changed")}, nil
	}
	if err := f.askVersion(ctx); err != nil {
		return nil, err
	}
	sameVersion := f.version != "" && f.version == record.Version
	f.unsure = !sameVersion || f.spec.VersionQuery != g.Default.VersionQuery
	if sameVersion && (g.appending || !g.lacksChecksum(f, record)) {
		return nil, nil
	}
	readings, err := g.byWatermarks(ctx, f, record)
	if errors.Is(err, errNoWatermarks) {
		return []*reading{g.everything(f, "its source may have changed")}, nil
	} else if len(readings) == 0 && (g.whole.all || f.part != "") {
		record.Version = f.version
	}
	return readings, err
}

func (f *feed) askVersion(ctx context.Context) (err error) {
	if f.spec.VersionQuery != "" && f.version == "" {
		f.version, err = f.table.Source.Version(ctx, f.spec.VersionQuery)
	}
	return err
}

// gaps plans the reading of the pieces that the partitions in demand lack.
func (g *group) gaps(ctx context.Context, feeds []*feed) (readings []*reading, err error) {
	parts, err := g.parts(ctx)
	if err != nil {
		return nil, err
	}
	lacking := map[string][]string{}
	for p := range g.pieces() {
		if g.whole.has(g.home(p.part)) && g.missing(p) && slices.Contains(parts, p.part) {
			lacking[p.feed] = append(lacking[p.feed], p.part)
		}
	}
	for name := range lacking {
		if !slices.ContainsFunc(feeds, func(f *feed) bool { return f.name == name }) {
			delete(g.ledger.Sources, name) // its file is gone
		}
	}
	for _, f := range feeds {
		wanted := lacking[f.name]
		if len(wanted) == 0 {
			continue
		}
		r := &reading{feed: f}
		if f.part == "" {
			r.only = func(part string) bool { return slices.Contains(wanted, part) }
			if r.filters, err = g.rangesOf(ctx, f, wanted); err != nil {
				return nil, err
			}
		}
		readings = append(readings, r)
	}
	return readings, nil
}
