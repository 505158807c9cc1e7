package process

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/pivotkit/pivotkit/internal/base/connstring"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/commit"
	"github.com/pivotkit/pivotkit/localcube/internal/build/job"
	"github.com/pivotkit/pivotkit/localcube/internal/build/load"
	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// session is what the transactions of one call have in common.
type session struct {
	path    string
	options Options
	mode    staging.Mode
	// readsAll says that all is read anew, so that the stored ledger need not be sound.
	readsAll bool

	file    *staging.File
	journal *report.Journal
	plan    plan.Plan // of the transactions that have ended

	// These are nil until there is a definition.
	model   *resolve.Database
	recipe  *definition.Definition // what the file keeps of it
	sources *sources.Set
}

func newSession(path string, o Options) *session {
	s := &session{path: path, options: o, mode: staging.Edit, journal: report.NewJournal(o.Progress)}
	if o.DryRun {
		s.mode = staging.DryRun
	}
	return s
}

// run makes a transaction of each request.
func (s *session) run(ctx context.Context, requests ...request) (_ *Result, err error) {
	if s.options.MaxParallel < 0 || s.options.Memory < 0 {
		return nil, errors.New("the numbers of cores and of bytes cannot be negative")
	}
	if s.options.Definition != nil {
		if err := s.define(s.options.Definition); err != nil {
			return nil, err
		}
		warnOfDefinition(s.journal, s.model)
	}
	if s.file, err = staging.Open(ctx, s.path, s.mode, s.options.Write); err != nil {
		return nil, fmt.Errorf("open %s: %w", s.path, err)
	}
	defer func() { err = errors.Join(err, s.close()) }()
	for i, r := range requests {
		err := job.Guard(func() error { return s.transact(ctx, r) })
		if err != nil && i > 0 {
			return nil, fmt.Errorf("command %d failed, and what came before it stays committed: %w", i+1, err)
		}
		if err != nil {
			return nil, err
		}
	}
	return &Result{Plan: s.plan, Report: s.journal.Report()}, nil
}

func (s *session) close() (err error) {
	if s.sources != nil {
		err = s.sources.Close()
	}
	return errors.Join(err, s.file.Close())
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
	if s.options.Location != "" {
		s.recipe.Source = connstring.Redact(s.options.Location)
	}
	s.sources = sources.New(&mapping.Sources{
		Location: cmp.Or(s.options.Location, def.Source),
		Own:      s.options.Source,
		Config:   input.Config{Dir: dir, Warn: s.journal.Warn},
	})
	return nil
}

// transact tries a transaction until nothing that was learnt on the way calls for a new start.
func (s *session) transact(ctx context.Context, r request) error {
	before := s.journal.Report()
	for {
		err := s.attempt(ctx, r)
		if errors.Is(err, load.ErrStaleDimension) {
			s.options.DimensionInterval = 0
		} else if !input.Again(ctx, err) {
			return err
		}
		if err := s.file.Discard(); err != nil {
			return err
		}
		s.journal.Rewind(before)
	}
}

func (s *session) attempt(ctx context.Context, r request) error {
	c, ledger, err := s.stored()
	if err != nil {
		return fmt.Errorf("read %s: %w", s.path, err)
	}
	s.followDefinition(ledger)
	s.journal.RankPartitions(c)
	t := s.begin(c, ledger)
	err = t.run(ctx, r)
	warnings, closeErr := t.loader.Rejects.Close()
	if err := errors.Join(err, closeErr); err != nil {
		return err
	}
	if t.planner.Refreshing() && !s.options.DryRun {
		reportDrift(s.journal, t.version)
	}
	s.journal.Append(warnings...)
	if warning := t.loader.Budget.Shortfall(); warning != "" {
		s.journal.Append(warning)
	}
	s.journal.RankPartitions(c)
	s.plan = append(s.plan, t.planner.Plan()...)
	return nil
}

// begin starts a transaction on a private copy of a version.
func (s *session) begin(c *catalog.Catalog, ledger *catalog.Ledger) *transaction {
	o := &s.options
	cores := runtime.GOMAXPROCS(0)
	budget := job.NewBudget(min(cmp.Or(o.MaxParallel, cores), cores), cmp.Or(o.Memory, DefaultMemory))
	v := staging.New(s.model, c, ledger, s.file, budget)
	return &transaction{
		options: o,
		recipe:  s.recipe,
		version: v,
		journal: s.journal,
		planner: plan.New(v, s.sources, budget, plan.Options{
			NewDefinition: o.Definition != nil, Affected: o.Affected, DryRun: o.DryRun, DimensionInterval: o.DimensionInterval,
		}),
		loader: &load.Loader{
			Version: v, Sources: s.sources, Budget: budget, Journal: s.journal, Rejects: report.NewRejects(s.recipe.Dir, o.DryRun),
		},
		committer: commit.New(v, budget, s.journal, o.DryRun),
	}
}

// stored returns a private copy of the file's version, and takes its definition if none was given.
func (s *session) stored() (*catalog.Catalog, *catalog.Ledger, error) {
	if s.file.IsNew() {
		ledger := &catalog.Ledger{NoAggregations: s.options.NoAggregations, OwnSource: s.options.Source != nil, LooseKeys: true}
		return &catalog.Catalog{Database: rand.Text()}, ledger, nil
	}
	c, err := catalog.Decode(s.file.Head().Catalog)
	if err != nil {
		return nil, nil, err
	}
	if !c.AsOf.IsZero() {
		return nil, nil, fmt.Errorf("%w: it was saved from another cube, and has no sources of its own: use pivot refresh",
			olap.ErrUnsupported)
	}
	ledger, err := c.ReadLedger(s.file)
	if errors.Is(err, olap.ErrDamaged) && s.readsAll {
		ledger = &catalog.Ledger{}
	} else if err != nil {
		return nil, nil, err
	}
	if s.options.Location != "" || s.options.Definition != nil {
		ledger.OwnSource = s.options.Source != nil
	}
	if s.model != nil {
		return c, ledger, nil
	}
	def, err := catalog.ReadJSON[definition.Definition](s.file, c.Recipe)
	if err != nil {
		return nil, nil, err
	}
	if ledger.OwnSource { // whatever it names is not where the rows came from
		def.Source = ""
	}
	if err := s.define(def); err != nil {
		return nil, nil, err
	}
	keepRepetitions(s.model, &c.Schema)
	return c, ledger, nil
}
