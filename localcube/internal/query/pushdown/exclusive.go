package pushdown

import (
	"cmp"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
)

// exclusive returns a listed partition's table without the rows that an earlier
// one, which also stays in the database, admits. Processing has found none, but
// one that has come since would count twice until a refresh refuses it.
func (r *remote) exclusive(src *input.Source, spec *resolve.Partition) mapping.Table {
	g := &r.recipe.model.Groups[r.group]
	table := spec.Table
	own := mapping.Table{Source: src, Spec: &table}
	if g.By != nil || len(spec.Slice) > 0 { // its bounds keep it apart
		return own
	}
	d := dialect.Dialect(src.Dialect())
	form, simple := d.Selection(own.Query().Table.SQL)
	var outer, inner []string
	for i := 0; i < len(g.Partitions) && &g.Partitions[i] != spec; i++ {
		earlier := &g.Partitions[i]
		stored := r.version.Catalog().Groups[r.group].Partition(earlier.Name)
		if stored == nil || stored.Storage == definition.MOLAP || len(earlier.Slice) > 0 || earlier.Table.Source != table.Source {
			continue
		}
		other, ok := d.Selection(mapping.Table{Source: src, Spec: &earlier.Table}.Query().Table.SQL)
		switch {
		case earlier.SharesTable(spec):
			outer = append(outer, earlier.Table.Where)
		case simple && ok && other.With("") == form.With("") && earlier.Table.Where == table.Where:
			inner = append(inner, other.Where)
		}
	}
	if outer != nil {
		table.Where = without(d, table.Where, outer)
	}
	if inner != nil {
		table.SQL = form.With(without(d, form.Where, inner))
		table.Dialects = nil
	}
	return own
}

// without returns the condition that holds where one does and none of some others. Any may be "" for all rows.
func without(d dialect.Dialect, condition string, others []string) string {
	var b strings.Builder
	b.WriteString(d.Embed(cmp.Or(condition, "1 = 1")) + " AND CASE")
	for _, other := range others {
		b.WriteString(" WHEN " + d.Embed(cmp.Or(other, "1 = 1")) + " THEN 1")
	}
	return b.String() + " ELSE 0 END = 0"
}
