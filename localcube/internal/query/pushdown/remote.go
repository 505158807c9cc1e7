package pushdown

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/pivotkit/pivotkit/internal/base/turns"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/query/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/store/blobfile"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// mostStatements is how many statements of one batch run at once.
const mostStatements = 4

// remote is a partition of a cube file that connects when it is first asked.
type remote struct {
	sources *Sources
	recipe  *recipe
	version *reader.Version
	group   olap.GroupID
	stored  *catalog.Partition
	ready   atomic.Pointer[partition]
}

func (r *remote) Touches(filter olap.Filter) bool {
	if r.recipe.model.Groups[r.group].By != nil && len(r.stored.Bounds) == 0 && r.stored.Name != restName { // its member is gone
		return false
	}
	return reader.Touches(r.version.Schema(), r.stored.Bounds, filter)
}

func (r *remote) Slices(ctx context.Context, requests []olap.Request) (_ []*olap.Slice, _ []olap.Origin, err error) {
	ctx, done := visiting(ctx)
	defer func() { done(err == nil) }()
	p, err := r.begin(ctx)
	if err != nil {
		return nil, nil, r.fail(err)
	}
	answers := make([]*olap.Slice, len(requests))
	origins := make([]olap.Origin, len(requests))
	running, each := errgroup.WithContext(ctx)
	running.SetLimit(mostStatements)
	for i, request := range requests {
		running.Go(func() (err error) {
			answers[i], origins[i], err = p.read(each, request)
			return r.fail(err)
		})
	}
	if err := running.Wait(); err != nil {
		return nil, nil, err
	}
	return answers, origins, r.fail(r.end(ctx, p))
}

func (r *remote) Facts(ctx context.Context, request olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return func(yield func(*olap.Slice, error) bool) {
		ctx, done := visiting(ctx)
		defer done(true)
		p, err := r.begin(ctx)
		more := true
		if err == nil {
			err = p.list(ctx, request, func(s *olap.Slice) bool {
				more = yield(s, nil)
				return more
			})
		}
		if err == nil && more {
			err = r.end(ctx, p)
		}
		if err != nil {
			yield(nil, r.fail(err))
		}
	}
}

func (r *remote) fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("partition %s/%s: %w", r.version.Catalog().Groups[r.group].Name, strings.TrimSpace(r.stored.Name), err)
}

// begin connects, and makes sure that the statement may read the partition.
func (r *remote) begin(ctx context.Context) (*partition, error) {
	ctx = turns.WithoutYield(ctx) // other statements wait for the same tables
	p, err := r.connect(ctx)
	if err != nil {
		return nil, err
	}
	if p.Facts.HasSnapshots() {
		err = checkOnce(ctx, r.version, func() error { return r.sources.checkVersion(ctx, r.version) })
	}
	if err == nil && p.MayHaveChanged && r.recipe.model.Groups[r.group].By == nil {
		err = checkOnce(ctx, r, func() error { return p.checkBounds(ctx, r.group, r.version.ProcessedBounds(r.stored)) })
	}
	if err == nil && p.Gap != nil {
		err = checkOnce(ctx, p.Gap.gapQuery, func() error { return p.Gap.check(ctx) })
	}
	return p, err
}

// end fails if a database with no snapshots has changed by the end of a read.
func (r *remote) end(ctx context.Context, p *partition) error {
	if p.Facts.HasSnapshots() {
		return nil
	}
	return r.sources.checkVersion(ctx, r.version)
}

func (r *remote) connect(ctx context.Context) (*partition, error) {
	if p := r.ready.Load(); p != nil {
		return p, nil
	}
	c := r.version.Catalog()
	g := &r.recipe.model.Groups[r.group]
	layout := mapping.NewLayout(r.recipe.model, g)
	stored := c.Groups[r.group]
	if len(layout.Keys) != len(stored.Keys) || len(layout.Values) != len(stored.Values) {
		return nil, blobfile.Damaged("its definition does not fit its catalog")
	}
	if err := r.checkUnmerged(g); err != nil {
		return nil, err
	}
	spec := r.recipe.spec(r.group, r.stored.Name)
	src, err := r.recipe.source(ctx, &spec.Table)
	if err != nil {
		return nil, err
	}
	p := &partition{
		Schema: r.version.Schema(), Store: r.version, Bounds: olap.AnyOf(r.version.ProcessedBounds(r.stored)),
		Columns: layout.KeyOf, Measures: map[olap.MeasureID]int{}, MayHaveChanged: r.version.MayHaveChanged(r.stored),
	}
	if err := r.divide(ctx, p); err != nil {
		return nil, err
	}
	var known []rowset.Rows
	var kinds []rowset.Kind // of each field
	for i, column := range layout.Keys {
		k := key{Optional: column.Rejects(g.BadRows), Closed: closedLevels(r.recipe.model, p.Schema, &column)}
		if k.Known, err = r.recipe.dictionary(ctx, stored.Keys[i], c.Keys[stored.Keys[i]], len(column.Columns)); err != nil {
			return nil, err
		}
		k.Respellable = p.MayHaveChanged && column.Checked() && k.Known.Rows().HasText()
		k.Joined = r.joining(&column, k.Known.Rows().Kinds())
		k.Rejected = rejection(&column, g.BadRows, k.Joined)
		for _, kind := range k.Known.Rows().Kinds() {
			k.Fields = append(k.Fields, len(kinds))
			kinds = append(kinds, kind)
		}
		p.Keys = append(p.Keys, k)
		known = append(known, k.Known.Rows())
	}
	for m, in := range layout.Inputs {
		switch {
		case in.EveryFact:
		case in.Column < len(layout.Keys):
			p.Measures[m] = p.Keys[in.Column].Fields[0]
		default:
			p.Measures[m] = len(kinds) + in.Column - len(layout.Keys)
		}
	}
	if p.Facts, err = live(ctx, r.exclusive(src, spec), layout, known, slices.Concat(kinds, stored.Values)); err != nil {
		return nil, err
	}
	if p.Aliased, err = r.aliasedKeys(p, layout); err != nil {
		return nil, err
	}
	if p.MayHaveChanged {
		if p.Gap, err = r.gapOf(ctx, src); err != nil {
			return nil, err
		}
	}
	r.ready.Store(p)
	return p, nil
}

// divide says who sees to the facts that lie outside a partition's bounds: the
// group's rest, or for a listed partition [partition.checkBounds].
func (r *remote) divide(ctx context.Context, p *partition) (err error) {
	g := &r.recipe.model.Groups[r.group]
	if r.stored.Name == restName {
		p.Bounds = olap.Filter{}
		p.Except, err = takenOf(ctx, r.version, r.group, g)
		return err
	}
	if g.By == nil || hasRest(g) {
		for _, term := range r.stored.Bounds {
			p.Decided = append(p.Decided, p.Columns[p.Schema.DimensionOf(term.Level)])
		}
	}
	return nil
}

// checkUnmerged refuses a partition that took in others while it was MOLAP, since it has one query.
func (r *remote) checkUnmerged(g *resolve.Group) error {
	if g.By != nil {
		return nil
	}
	ledger, err := ledgerOf(r.version, g)
	if err != nil {
		return err
	}
	for part, into := range ledger.Merged {
		if into == r.stored.Name {
			return fmt.Errorf("%w: %s was merged into it, so its facts cannot stay in the database; build the cube again",
				olap.ErrUnsupported, part)
		}
	}
	return nil
}

// live prepares the query of a table's facts, with each field of the kind that the file has for it.
func live(ctx context.Context, t mapping.Table, layout *mapping.Layout, keys []rowset.Rows, kinds []rowset.Kind) (*input.Live, error) {
	fields, err := t.Fields(ctx, layout, keys)
	if err != nil {
		return nil, err
	}
	return t.Source.Live(ctx, t.Query(layout.As(fields, kinds)...))
}
