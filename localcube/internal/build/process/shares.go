package process

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
)

// share is the rows that a listed partition takes of some tables.
type share struct {
	*resolve.Partition
	batch    *batch
	location string
	tables   []dialect.TableName

	table mapping.Table // once it is open
	// form is its rows as a query. From is "" where it has no SQL, and all is zero where that is of another shape.
	form dialect.Selection
}

func (b *batch) newShare(p *resolve.Partition) *share {
	s := &share{Partition: p, batch: b, location: b.identify(&p.Table).Source}
	if !s.hasSQL() {
		s.tables = []dialect.TableName{{Schema: p.Table.Schema, Name: p.Table.From}}
	}
	for _, query := range append(slices.Collect(maps.Values(p.Table.Dialects)), p.Table.SQL) {
		s.tables = append(s.tables, dialect.SQLite.TablesOf(query)...) // which knows every kind of quote
	}
	return s
}

// shareOf returns the share of a table that is no partition's.
func (b *batch) shareOf(t mapping.Table) *share {
	s := b.newShare(&resolve.Partition{Table: *t.Spec})
	s.table = t
	return s
}

func (s *share) hasSQL() bool { return s.Table.SQL != "" || len(s.Table.Dialects) > 0 }

func (s *share) isRemote() bool { return strings.Contains(s.location, "://") }

func (s *share) open(ctx context.Context) (err error) {
	if s.table.Source != nil {
		return nil
	}
	if s.table, err = s.batch.table(ctx, &s.Table); err != nil {
		return err
	}
	if s.hasSQL() {
		if form, ok := s.dialect().Selection(s.table.Query().Table.SQL); ok {
			s.form = form
		}
	} else if s.Table.Schema == "" && (strings.EqualFold(s.Table.Name, s.Table.From) || !strings.Contains(s.Where, ".")) {
		s.form = dialect.Selection{Columns: "*", Table: s.Table.From, Where: s.Where}
	}
	return nil
}

func (s *share) dialect() dialect.Dialect { return dialect.Dialect(s.table.Source.Dialect()) }

// embed returns a condition, which may be "" for all rows, in parentheses.
func (s *share) embed(condition string) string { return s.dialect().Embed(cmp.Or(condition, "1 = 1")) }

// anyOf returns the condition that holds where one of some shares' does, and never is null.
func (s *share) anyOf(shares []*share, condition func(*share) string) string {
	branches := mapped(shares, func(other *share) string { return " WHEN " + s.embed(condition(other)) + " THEN 1" })
	return "CASE" + strings.Join(branches, "") + " ELSE 0 END"
}

// noneOf returns the condition that holds where none of some shares' does. A term
// that several have, and none lacks, says which rows they divide: so it must hold.
func (s *share) noneOf(shares []*share, condition func(*share) string) string {
	none := s.anyOf(shares, condition) + " = 0"
	if len(shares) > 1 {
		for _, term := range s.dialect().CommonTerms(mapped(shares, condition)) {
			none += " AND " + s.embed(term)
		}
	}
	return none
}

// under returns the rows of a share that has SQL, with another WHERE in that.
func (s *share) under(condition string) mapping.Table {
	spec := s.Table
	spec.SQL, spec.Dialects = s.form.With(condition), nil
	return mapping.Table{Source: s.table.Source, Spec: &spec}
}

// picksAmong reports whether two open shares pick from the same rows, by conditions that can be put together.
func (s *share) picksAmong(other *share) bool {
	a, b := s.form, other.form
	sameFrom := a.From != "" && a.From == b.From || a.Table != "" && strings.EqualFold(a.Table, b.Table)
	return sameFrom && a.Named == b.Named && s.table.Source == other.table.Source
}

// givesAlike reports whether two shares make the same fact of a row that both pick.
func (s *share) givesAlike(other *share) bool {
	return strings.EqualFold(s.form.Columns, other.form.Columns) && strings.EqualFold(s.form.GroupBy, other.form.GroupBy) &&
		s.outerWhere() == other.outerWhere()
}

// outerWhere returns the condition on the rows of the share's form.
func (s *share) outerWhere() string {
	if s.hasSQL() {
		return s.Table.Where
	}
	return s.TableWhere
}

// mayShare reports whether two shares may have a row of one table, or of its copy
// in another database. It contacts a second server only if the names say so.
func (s *share) mayShare(ctx context.Context, other *share) (bool, error) {
	apart := s.location != other.location
	named := s.sharesBy(other, func(a, b dialect.TableName) bool {
		return (apart || a.Schema == "" || b.Schema == "" || strings.EqualFold(a.Schema, b.Schema)) && sameTable(a.Name, b.Name)
	})
	if apart && (s.isRemote() || other.isRemote()) {
		return named, nil
	}
	if s.open(ctx) != nil || other.open(ctx) != nil { // reading it will say why
		return false, ctx.Err()
	}
	if s.table.Source.DB() == nil && other.table.Source.DB() == nil {
		own, others := s.places(ctx), other.places(ctx)
		if len(own) == 0 { // an application's rows
			return named && !apart, nil
		}
		return s.sharesBy(other, func(a, b dialect.TableName) bool {
			return slices.ContainsFunc(own[a], func(place string) bool { return slices.Contains(others[b], place) })
		}), nil
	}
	if named || apart {
		return named, nil
	}
	views, err := s.batch.viewsOf(ctx, s.table.Source)
	return slices.ContainsFunc(slices.Concat(s.tables, other.tables), func(t dialect.TableName) bool {
		return slices.ContainsFunc(views, func(view string) bool { return sameTable(t.Name, view) })
	}), err
}

// sharesBy reports whether a table of one share is the same as one of another. One that both only
// join to their facts does not count, as product does not in "web JOIN product" and "store JOIN product".
func (s *share) sharesBy(other *share, same func(own, others dialect.TableName) bool) bool {
	for _, a := range s.tables {
		for _, b := range other.tables {
			lookedUp := a.Joined && b.Joined && !sameTable(a.Name, s.Table.Name)
			if !lookedUp && same(a, b) {
				return true
			}
		}
	}
	return false
}

// sameTable compares names, either of which may have its schema before it.
func sameTable(a, b string) bool {
	own := func(name string) string { return strings.TrimPrefix(path.Ext(name), ".") }
	return strings.EqualFold(a, b) || strings.EqualFold(own(a), b) || strings.EqualFold(a, own(b))
}

// places lists the files that an open share reads, by table.
func (s *share) places(ctx context.Context) map[dialect.TableName][]string {
	places := map[dialect.TableName][]string{}
	for _, t := range s.tables {
		found, _ := s.table.Source.Places(ctx, input.Table{Name: t.Name, Options: s.Table.Read}) // a query also names what is no file
		if len(found) > 0 {
			places[t] = found
		}
	}
	return places
}

func (b *batch) viewsOf(ctx context.Context, src *input.Source) ([]string, error) {
	if views, ok := b.views.Load(src); ok {
		return views.([]string), nil
	}
	views, err := src.Views(ctx)
	if err == nil {
		b.views.Store(src, views)
	}
	return views, err
}
