package overlap

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/build/sources"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
)

// entry is a listed partition, as the rows that it takes of some tables.
type entry struct {
	*resolve.Partition
	sources  *sources.Set
	location string
	tables   []dialect.TableName

	table mapping.Table // once it is open
	// form is its rows as a query. From is "" where it has no SQL, and all is zero where that is of another shape.
	form dialect.Selection
}

func newEntry(set *sources.Set, p *resolve.Partition) *entry {
	e := &entry{Partition: p, sources: set, location: set.Identify(&p.Table).Source}
	if !e.hasSQL() {
		e.tables = []dialect.TableName{{Schema: p.Table.Schema, Name: p.Table.From}}
	}
	for _, query := range append(slices.Collect(maps.Values(p.Table.Dialects)), p.Table.SQL) {
		e.tables = append(e.tables, dialect.SQLite.TablesOf(query)...) // which knows every kind of quote
	}
	return e
}

// entryOf returns the entry of a table that is no partition's.
func entryOf(set *sources.Set, t mapping.Table) *entry {
	e := newEntry(set, &resolve.Partition{Table: *t.Spec})
	e.table = t
	return e
}

func (e *entry) hasSQL() bool { return e.Table.SQL != "" || len(e.Table.Dialects) > 0 }

func (e *entry) isRemote() bool { return strings.Contains(e.location, "://") }

func (e *entry) open(ctx context.Context) (err error) {
	if e.table.Source != nil {
		return nil
	}
	if e.table, err = e.sources.Open(ctx, &e.Table); err != nil {
		return err
	}
	if e.hasSQL() {
		if form, ok := e.dialect().Selection(e.table.Query().Table.SQL); ok {
			e.form = form
		}
	} else if e.Table.Schema == "" && (strings.EqualFold(e.Table.Name, e.Table.From) || !strings.Contains(e.Where, ".")) {
		e.form = dialect.Selection{Columns: "*", Table: e.Table.From, Where: e.Where}
	}
	return nil
}

func (e *entry) dialect() dialect.Dialect { return dialect.Dialect(e.table.Source.Dialect()) }

// embed returns a condition, which may be "" for all rows, in parentheses.
func (e *entry) embed(condition string) string { return e.dialect().Embed(cmp.Or(condition, "1 = 1")) }

// anyOf returns the condition that holds where one of some entries' does, and never is null.
func (e *entry) anyOf(entries []*entry, condition func(*entry) string) string {
	text := "CASE"
	for _, other := range entries {
		text += " WHEN " + e.embed(condition(other)) + " THEN 1"
	}
	return text + " ELSE 0 END"
}

// noneOf returns the condition that holds where none of some entries' does. A term
// that several have, and none lacks, says which rows they divide: so it must hold.
func (e *entry) noneOf(entries []*entry, condition func(*entry) string) string {
	none := e.anyOf(entries, condition) + " = 0"
	if len(entries) == 1 {
		return none
	}
	var conditions []string
	for _, other := range entries {
		conditions = append(conditions, condition(other))
	}
	for _, term := range e.dialect().CommonTerms(conditions) {
		none += " AND " + e.embed(term)
	}
	return none
}

// under returns the rows of an entry that has SQL, with another WHERE in that.
func (e *entry) under(condition string) mapping.Table {
	spec := e.Table
	spec.SQL = e.form.With(condition)
	spec.Dialects = nil
	return mapping.Table{Source: e.table.Source, Spec: &spec}
}

// picksAmong reports whether two open entries pick from the same rows, by conditions that can be put together.
func (e *entry) picksAmong(other *entry) bool {
	a := e.form
	b := other.form
	sameFrom := a.From != "" && a.From == b.From || a.Table != "" && strings.EqualFold(a.Table, b.Table)
	return sameFrom && a.Named == b.Named && e.table.Source == other.table.Source
}

// givesAlike reports whether two entries make the same fact of a row that both pick.
func (e *entry) givesAlike(other *entry) bool {
	return strings.EqualFold(e.form.Columns, other.form.Columns) && strings.EqualFold(e.form.GroupBy, other.form.GroupBy) &&
		e.outerWhere() == other.outerWhere()
}

// outerWhere returns the condition on the rows of the entry's form.
func (e *entry) outerWhere() string {
	if e.hasSQL() {
		return e.Table.Where
	}
	return e.TableWhere
}

// mayShare reports whether two entries may have a row of one table, or of its copy
// in another database. It contacts a second server only if the names say so.
func (e *entry) mayShare(ctx context.Context, other *entry) (bool, error) {
	apart := e.location != other.location
	named := e.sharesBy(other, func(a, b dialect.TableName) bool {
		return (apart || a.Schema == "" || b.Schema == "" || strings.EqualFold(a.Schema, b.Schema)) && sameTable(a.Name, b.Name)
	})
	if apart && (e.isRemote() || other.isRemote()) {
		return named, nil
	}
	if e.open(ctx) != nil || other.open(ctx) != nil { // reading it will say why
		return false, ctx.Err()
	}
	if e.table.Source.DB() == nil && other.table.Source.DB() == nil {
		own := e.places(ctx)
		others := other.places(ctx)
		if len(own) == 0 { // an application's rows
			return named && !apart, nil
		}
		return e.sharesBy(other, func(a, b dialect.TableName) bool {
			return slices.ContainsFunc(own[a], func(place string) bool { return slices.Contains(others[b], place) })
		}), nil
	}
	if named || apart {
		return named, nil
	}
	views, err := e.sources.Views(ctx, e.table.Source)
	return slices.ContainsFunc(slices.Concat(e.tables, other.tables), func(t dialect.TableName) bool {
		return slices.ContainsFunc(views, func(view string) bool { return sameTable(t.Name, view) })
	}), err
}

// sharesBy reports whether a table of one entry is the same as one of another. One that both only
// join to their facts does not count, as product does not in "web JOIN product" and "store JOIN product".
func (e *entry) sharesBy(other *entry, same func(own, others dialect.TableName) bool) bool {
	for _, a := range e.tables {
		for _, b := range other.tables {
			lookedUp := a.Joined && b.Joined && !sameTable(a.Name, e.Table.Name)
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

// places lists the files that an open entry reads, by table.
func (e *entry) places(ctx context.Context) map[dialect.TableName][]string {
	places := map[dialect.TableName][]string{}
	for _, t := range e.tables {
		found, _ := e.table.Source.Places(ctx, input.Table{Name: t.Name, Options: e.Table.Read}) // a query also names what is no file
		if len(found) > 0 {
			places[t] = found
		}
	}
	return places
}

// TablesHash returns a hash of where an open table lies, and of the names of the tables that it reads.
func TablesHash(set *sources.Set, t mapping.Table) uint64 {
	e := entryOf(set, t)
	names := make([]string, len(e.tables))
	for i, table := range e.tables {
		names[i] = strings.ToLower(table.Name)
	}
	return staging.Hash(e.location, names)
}

// MayShare reports whether an open table may have rows that a partition has too.
func MayShare(ctx context.Context, set *sources.Set, t mapping.Table, p *resolve.Partition) (bool, error) {
	return entryOf(set, t).mayShare(ctx, newEntry(set, p))
}
