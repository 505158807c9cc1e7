package pushdown

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/pivotkit/pivotkit/localcube/internal/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/cubefile"
	"github.com/pivotkit/pivotkit/localcube/internal/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/model"
	"github.com/pivotkit/pivotkit/localcube/internal/reader"
	"github.com/pivotkit/pivotkit/localcube/internal/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/scan"
	"github.com/pivotkit/pivotkit/olap"
)

// mostStatements is how many statements of one batch run at once.
const mostStatements = 4

// remote is a partition of a cube file that connects when it is first asked.
type remote struct {
	recipe  *recipe
	version *reader.Version
	group   olap.GroupID
	stored  *catalog.Partition
	ready   atomic.Pointer[partition]
}

func (r *remote) Touches(filter olap.Filter) bool {
	if r.recipe.model.Groups[r.group].By != nil && len(r.stored.Bounds) == 0 { // its member is gone
		return false
	}
	return reader.Touches(r.version.Schema(), r.stored.Bounds, filter)
}

func (r *remote) Slices(ctx context.Context, requests []olap.Request) ([]*olap.Slice, []olap.Origin, error) {
	p, err := r.connect(ctx)
	if err != nil {
		return nil, nil, r.fail(err)
	}
	answers, origins := make([]*olap.Slice, len(requests)), make([]olap.Origin, len(requests))
	running, ctx := errgroup.WithContext(ctx)
	running.SetLimit(mostStatements)
	for i, request := range requests {
		running.Go(func() (err error) {
			answers[i], origins[i], err = p.read(ctx, request)
			return r.fail(err)
		})
	}
	return answers, origins, running.Wait()
}

func (r *remote) Facts(ctx context.Context, request olap.FactRequest) iter.Seq2[*olap.Slice, error] {
	return func(yield func(*olap.Slice, error) bool) {
		p, err := r.connect(ctx)
		if err == nil {
			err = p.list(ctx, request, func(s *olap.Slice) bool { return yield(s, nil) })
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
	return fmt.Errorf("partition %s/%s: %w", r.version.Catalog().Groups[r.group].Name, r.stored.Name, err)
}

func (r *remote) connect(ctx context.Context) (*partition, error) {
	if p := r.ready.Load(); p != nil {
		return p, nil
	}
	c, g := r.version.Catalog(), &r.recipe.model.Groups[r.group]
	layout, stored := mapping.NewLayout(r.recipe.model, g), c.Groups[r.group]
	if len(layout.Keys) != len(stored.Keys) || len(layout.Values) != len(stored.Values) {
		return nil, cubefile.Damaged("its definition does not fit its catalog")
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
		Schema: r.version.Schema(), Store: r.version, Slice: olap.AnyOf(r.stored.Bounds),
		Columns: layout.KeyOf, Measures: map[olap.MeasureID]int{},
	}
	var known []rowset.Rows
	var kinds []rowset.Kind // of each field
	for i, column := range layout.Keys {
		k := key{Optional: column.Checked() && column.Rejects(g.BadRows)}
		if k.Known, err = r.recipe.dictionary(ctx, stored.Keys[i], c.Keys[stored.Keys[i]], len(column.Columns)); err != nil {
			return nil, err
		}
		for _, kind := range k.Known.Rows().Kinds() {
			k.Fields, kinds = append(k.Fields, len(kinds)), append(kinds, kind)
		}
		p.Keys, known = append(p.Keys, k), append(known, k.Known.Rows())
	}
	for m, column := range layout.ColumnOf {
		if value := column - len(layout.Keys); value >= 0 {
			p.Measures[m] = len(kinds) + value
		} else if column != scan.NoColumn {
			p.Measures[m] = p.Keys[column].Fields[0]
		}
	}
	if p.Facts, err = live(ctx, mapping.Table{Source: src, Spec: &spec.Table}, layout, known, slices.Concat(kinds, stored.Values)); err != nil {
		return nil, err
	}
	r.ready.Store(p)
	return p, nil
}

// checkUnmerged refuses a partition that took in others while it was MOLAP, since it has one query.
func (r *remote) checkUnmerged(g *model.Group) error {
	ledger, err := catalog.ReadJSON[catalog.Ledger](r.version.Blobs(), r.version.Catalog().Ledger)
	if err != nil || g.By != nil || ledger.Groups[g.Name] == nil {
		return err
	}
	for part, into := range ledger.Groups[g.Name].Merged {
		if into == r.stored.Name {
			return fmt.Errorf("%w: %s was merged into it, so its facts cannot stay in the database; build the cube again", olap.ErrUnsupported, part)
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
