package resolve

import (
	"cmp"
	"reflect"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

func (r *resolver) partitions(g *Group, spec definition.Group, aggregations Aggregations) {
	p := spec.Partitions
	at := cmp.Or(p.At, spec.At)
	switch {
	case p.By != "" && p.ByFile:
		fail(at, `partitions take "by" or "byFile", not both`)
	case p.Keep < 0 || p.Keep > 0 && p.By == "":
		fail(at, `"keep" is the number of latest partitions to keep, and needs "by"`)
	case p.ByFile && isQuery(g.Table):
		fail(at, `"byFile" needs a pattern of files, but table %q is a query`, g.Table.Name)
	case p.By != "":
		by := r.level(at, g, p.By)
		if g.link(by.Dimension).Bridge != nil || r.tableOf(by.Dimension).Hierarchies[by.Hierarchy].Parent != nil {
			fail(at, "facts cannot be partitioned by %q, which is many-to-many or parent-child", p.By)
		}
		g.By = &by
	}
	g.Keep = p.Keep
	g.ByFile = p.ByFile
	g.Inserted = scope{g.Table}.column(at, p.Inserted, "")
	g.Updated = scope{g.Table}.column(at, p.Updated, "")
	g.Default = Partition{
		Name: g.Name, Table: g.Table, TableWhere: g.Table.Where, Storage: cmp.Or(storage(at, p.Storage), definition.MOLAP),
		VersionQuery: p.VersionQuery, Aggregations: aggregations, At: at,
	}
	names := namespace{kind: "partition"}
	for _, listed := range p.List {
		names.add(listed.At, listed.Name)
		g.Partitions = append(g.Partitions, r.partition(g, listed))
	}
	if g.By != nil || g.ByFile {
		return
	}
	if len(g.Partitions) == 0 {
		g.Partitions = []Partition{g.Default}
	}
	checkDistinctRows(g.Partitions)
}

func storage(at definition.Place, s definition.Storage) definition.Storage {
	return oneOf(at, "storage mode", s, definition.MOLAP, definition.HOLAP, definition.ROLAP)
}

func (r *resolver) partition(g *Group, spec definition.Partition) Partition {
	p := g.Default
	p.Name = spec.Name
	p.At = spec.At
	p.Storage = cmp.Or(storage(spec.At, spec.Storage), p.Storage)
	p.VersionQuery = cmp.Or(spec.VersionQuery, p.VersionQuery)
	if !reflect.ValueOf(spec.Aggregations).IsZero() {
		p.Aggregations = r.aggregations(g, spec.Aggregations)
	}
	t := &p.Table
	switch {
	case spec.From != "" && spec.SQL != "":
		fail(spec.At, `partition %q has both "from" and "sql": keep one`, spec.Name)
	case spec.SQL != "":
		t.From = ""
		t.SQL = spec.SQL
		t.Dialects = nil
	case spec.From != "": // it keeps the name and the computed columns of the group's table
		other := r.table(spec.At, spec.From)
		t.From = other.From
		t.SQL = other.SQL
		t.Dialects = other.Dialects
		t.Source = cmp.Or(other.Source, t.Source)
		t.Schema = cmp.Or(other.Schema, t.Schema)
		t.Where = both(t.Where, other.Where)
		t.Read = withDefaults(other.Read, t.Read)
	}
	p.Where = spec.Where
	p.TableWhere = t.Where
	t.Source = cmp.Or(spec.Source, t.Source)
	t.Where = both(t.Where, spec.Where)
	for _, member := range spec.Slice {
		p.Slice = append(p.Slice, r.member(spec.At, g.dimensions(), member))
	}
	return p
}

// both returns the SQL condition that holds where a and b do.
func both(a, b string) string {
	if a == "" || b == "" || a == b {
		return cmp.Or(a, b)
	}
	return "(" + a + ") AND (" + b + ")"
}

// checkDistinctRows refuses partitions that would plainly count facts twice.
func checkDistinctRows(partitions []Partition) {
	for i, p := range partitions {
		for _, first := range partitions[:i] {
			if p.SharesTable(&first) && p.Table.Where == first.Table.Where {
				fail(p.At, `partitions %q and %q read the same rows, which would count twice: give each its own "from", "sql" or "where"`,
					first.Name, p.Name)
			}
		}
	}
}

// SharesTable reports whether two partitions pick their facts from the same rows.
func (p *Partition) SharesTable(other *Partition) bool {
	a := &p.Table
	b := &other.Table
	return a.Source == b.Source && a.Schema == b.Schema && a.From == b.From && a.SQL == b.SQL && a.Read.Sheet == b.Read.Sheet
}
