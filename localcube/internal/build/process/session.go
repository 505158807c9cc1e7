package process

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/scan"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// session is what the transactions of one call have in common.
type session struct {
	path     string
	options  Options
	model    *resolve.Database
	recipe   definition.Definition
	sources  *mapping.Sources
	pushed   map[pushedRows]*input.Source // kept across attempts, since rows may come only once
	store    *store
	head     func() *blobfile.Head
	cores    int
	memory   int64
	segments *scan.Cache // spares the aggregations of a partition most of their reading
	journal  *journal

	interval    time.Duration  // as in Options, until a fact shows that a dimension is behind
	unpublished bool           // the file is a new one, that has yet to take its place
	order       map[string]int // of the partitions, for the report
	ranked      int            // the greatest in order
}

// cacheBytes bounds the facts that are kept in memory between aggregations.
func (s *session) cacheBytes() int64 { return min(s.memory/4, 112<<20) }

// step is the commands of one transaction.
type step func(context.Context, *batch) error

// Build makes a new cube file from [Options.Definition].
func Build(ctx context.Context, path string, o Options) (*Report, error) {
	return run(ctx, path, o, true, commandStep(Command{Type: Default}))
}

// Run carries out some commands.
func Run(ctx context.Context, path string, commands []Command, o Options) (*Report, error) {
	o.everything = len(commands) > 0 && commands[0].Type == Full && commands[0].Object == ""
	if o.Separately {
		return run(ctx, path, o, false, mapped(commands, func(c Command) step { return commandStep(c) })...)
	}
	return run(ctx, path, o, false, commandStep(commands...))
}

// Refresh reads what has changed.
func Refresh(ctx context.Context, path string, o Options) (*Report, error) {
	return run(ctx, path, o, false, func(_ context.Context, b *batch) error {
		b.refresh()
		return nil
	})
}

func commandStep(commands ...Command) step {
	return func(ctx context.Context, b *batch) error {
		for _, c := range commands {
			if err := b.apply(ctx, c); err != nil {
				return err
			}
		}
		return nil
	}
}

func run(ctx context.Context, path string, o Options, fresh bool, steps ...step) (report *Report, err error) {
	if o.MaxParallel < 0 || o.Memory < 0 {
		return nil, errors.New("the numbers of cores and of bytes cannot be negative")
	}
	s := &session{
		path: path, options: o, store: &store{}, journal: &journal{watch: o.Progress}, interval: o.DimensionInterval, unpublished: fresh,
		order: map[string]int{}, pushed: map[pushedRows]*input.Source{},
		cores: min(cmp.Or(o.MaxParallel, runtime.GOMAXPROCS(0)), runtime.GOMAXPROCS(0)), memory: cmp.Or(o.Memory, DefaultMemory),
	}
	s.segments = scan.NewCache(s.cacheBytes())
	if o.Definition != nil {
		if err := s.define(o.Definition); err != nil {
			return nil, err
		}
	}
	closeFile, err := s.open(ctx)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	defer func() { err = errors.Join(err, s.close(), closeFile()) }()
	for i, step := range steps {
		if err := guard(func() error { return s.transact(ctx, step) }); err != nil && i > 0 {
			return nil, fmt.Errorf("command %d failed, and what came before it stays committed: %w", i+1, err)
		} else if err != nil {
			return nil, err
		}
	}
	kinds := []string{"dimension", "bridge", "group", "partition"}
	slices.SortStableFunc(s.journal.report.Changes, func(a, b Change) int {
		return cmp.Or(slices.Index(kinds, a.Kind)-slices.Index(kinds, b.Kind), cmp.Compare(s.rank(a), s.rank(b)))
	})
	return &s.journal.report, nil
}

// rank puts changes, which jobs report as they end, in an order that is always the same.
func (s *session) rank(c Change) string {
	if order, ok := s.order[c.Object]; ok && c.Kind == "partition" {
		return fmt.Sprintf("~%09d", order)
	}
	return c.Object
}

// noteOrder ranks a catalog's partitions after any that an earlier one had and it lacks.
func (s *session) noteOrder(c *catalog.Catalog) {
	for _, g := range c.Groups {
		for _, p := range g.Partitions {
			s.ranked++
			s.order[g.Name+"/"+p.Name] = s.ranked
		}
	}
}

// define resolves a definition, and keeps a copy of it that holds no password.
func (s *session) define(def *definition.Definition) (err error) {
	if s.model, err = resolve.Resolve(def); err != nil {
		return err
	}
	dir, err := filepath.Abs(def.Dir)
	if err != nil {
		return err
	}
	s.recipe = redacted(*def)
	s.recipe.Dir = dir
	s.sources = &mapping.Sources{
		Location: cmp.Or(s.options.Location, def.Source), Own: s.options.Source,
		Config: input.Config{Dir: dir, Warn: s.journal.warn},
	}
	if s.options.Location != "" {
		s.recipe.Source = input.Redact(s.options.Location)
	}
	if s.options.Definition != nil {
		s.journal.report.Warnings = slices.Clone(s.model.Warnings)
		s.warnOfIdleAggregations()
	}
	return nil
}

func (s *session) warnOfIdleAggregations() {
	idle := func(p resolve.Partition) bool { return p.Storage == definition.HOLAP && p.VersionQuery == "" }
	for _, g := range s.model.Groups {
		if slices.ContainsFunc(g.Partitions, idle) || (g.By != nil || g.ByFile) && idle(g.Default) {
			s.journal.warnf(`%s is "holap" with no "versionQuery", so queries on its database will not use its aggregations: `+
				`nothing tells that they are current`, g.Name)
		}
	}
}

func redacted(def definition.Definition) definition.Definition {
	partitions := func(p definition.Partitions) definition.Partitions {
		p.List = mapped(p.List, func(one definition.Partition) definition.Partition {
			one.Source = input.Redact(one.Source)
			return one
		})
		if len(p.List) == 0 {
			p.List = nil
		}
		return p
	}
	def.Source = input.Redact(def.Source)
	def.Tables = mapped(def.Tables, func(t definition.Table) definition.Table {
		t.Source = input.Redact(t.Source)
		return t
	})
	def.Cubes = mapped(def.Cubes, func(c definition.Cube) definition.Cube {
		c.Partitions = partitions(c.Partitions)
		c.Groups = mapped(c.Groups, func(g definition.Group) definition.Group {
			g.Partitions = partitions(g.Partitions)
			return g
		})
		return c
	})
	return def
}

// open takes the file for writing or, in a dry run, for reading.
func (s *session) open(ctx context.Context) (closeFile func() error, err error) {
	if s.options.DryRun {
		path, err := blobfile.Resolve(s.path)
		if err != nil {
			return nil, err
		}
		file, err := blobfile.Open(path)
		if err != nil {
			return nil, err
		}
		unpin := blobfile.Pin(path, file.Head().Generation)
		s.store.file, s.head = file, file.Head
		return func() error {
			unpin()
			return file.Close()
		}, nil
	}
	open := catalog.Edit
	if s.unpublished {
		open = catalog.Create
	}
	if s.store.writer, err = open(ctx, s.path, s.options.Write); err != nil {
		return nil, err
	}
	s.store.file = s.store.writer
	s.head = func() *blobfile.Head { return s.store.writer.Head() }
	return func() error { return s.store.writer.Close() }, nil
}

func (s *session) close() error {
	err := s.store.spill.close()
	for _, src := range s.pushed {
		err = errors.Join(err, src.Close())
	}
	if s.sources != nil {
		err = errors.Join(err, s.sources.Close())
	}
	return err
}

// transact tries a step until nothing that was learnt on the way calls for a new start.
func (s *session) transact(ctx context.Context, do step) error {
	before := s.journal.report
	for before.Changes = slices.Clone(before.Changes); ; s.journal.rewind(before) {
		err := s.attempt(ctx, do)
		if errors.Is(err, errStaleDimension) {
			s.interval = 0
		} else if !input.Again(ctx, err) {
			return err
		}
		if s.store.writer != nil {
			if err := s.store.writer.Discard(); err != nil {
				return err
			}
		}
	}
}

func (s *session) attempt(ctx context.Context, do step) error {
	c, ledger, err := s.stored()
	if err != nil {
		return fmt.Errorf("read %s: %w", s.path, err)
	}
	s.followDefinition(ledger)
	b := s.newBatch()
	s.noteOrder(c)
	b.adopt(c, ledger)
	if err = do(ctx, b); err == nil {
		err = b.finish(ctx)
	}
	warnings, failed := b.rejects.close()
	if err != nil || failed != nil {
		return errors.Join(err, failed)
	}
	if b.refreshing && !s.options.DryRun {
		b.reportDrift()
	}
	if warning := b.budget.shortfall(); warning != "" {
		warnings = append(warnings, warning)
	}
	s.journal.report.Warnings = append(s.journal.report.Warnings, warnings...)
	s.journal.report.Version = c.Version
	s.noteOrder(c)
	return nil
}

// stored returns a private copy of the file's version, and takes its recipe if no definition was given.
func (s *session) stored() (*catalog.Catalog, *catalog.Ledger, error) {
	if s.unpublished {
		ledger := &catalog.Ledger{NoAggregations: s.options.NoAggregations, OwnSource: s.options.Source != nil, LooseKeys: true}
		return &catalog.Catalog{Database: rand.Text()}, ledger, nil
	}
	c, err := catalog.Decode(s.head().Catalog)
	if err != nil {
		return nil, nil, err
	}
	if !c.AsOf.IsZero() {
		return nil, nil, fmt.Errorf("%w: it was saved from another cube, and has no sources of its own: use pivot refresh",
			olap.ErrUnsupported)
	}
	ledger, err := c.ReadLedger(s.store)
	if errors.Is(err, olap.ErrDamaged) && s.options.everything {
		ledger, err = &catalog.Ledger{}, nil
	}
	if err == nil && (s.options.Location != "" || s.options.Definition != nil) {
		ledger.OwnSource = s.options.Source != nil
	}
	if err != nil || s.model != nil {
		return c, ledger, err
	}
	def, err := catalog.ReadJSON[definition.Definition](s.store, c.Recipe)
	if err != nil {
		return nil, nil, err
	}
	if ledger.OwnSource { // whatever it names is not where the rows came from
		def.Source = ""
	}
	if err := s.define(def); err != nil {
		return nil, nil, err
	}
	s.keepRepetitions(&c.Schema)
	return c, ledger, nil
}

// keepRepetitions leaves each group the rule that it was built with, whatever
// the default is now, so that a refresh changes no answer.
func (s *session) keepRepetitions(stored *olap.Schema) {
	for i := range s.model.Groups {
		g := &s.model.Groups[i]
		at := slices.IndexFunc(stored.Groups, func(old olap.MeasureGroup) bool { return old.Name == g.Name })
		if at >= 0 {
			g.Repeats = stored.Groups[at].Repeats
		}
	}
}

// publish commits a catalog. A new file then takes its place, and is edited there from then on.
func (s *session) publish(ctx context.Context, encoded []byte, blobs []int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	w := s.store.writer
	if err := w.Commit(encoded, blobs); err != nil || !s.unpublished {
		return err
	}
	if err := w.Publish(); err != nil {
		return err
	}
	s.unpublished = false
	if !s.options.LazyAggregations {
		return nil
	}
	if err := w.Close(); err != nil {
		return err
	}
	edited, err := catalog.Edit(ctx, s.path, s.options.Write)
	if err != nil {
		return err
	}
	s.store.writer, s.store.file = edited, edited
	if !slices.Equal(edited.Head().Catalog, encoded) {
		return errs.New(olap.ErrBusy, "another writer changed %s before its aggregations were computed", s.path)
	}
	return nil
}
