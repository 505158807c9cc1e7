package resolve

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
)

func (r *resolver) checkTables() {
	tables := namespace{kind: "table"}
	for _, t := range r.def.Tables {
		tables.add(t.At, t.Name)
		if t.From != "" && isQuery(t) {
			fail(t.At, `table %q has both "from" and "sql": keep one`, t.Name)
		}
		checkDialects(t.At, t.Dialects)
		columns := namespace{kind: "column"}
		for _, c := range t.Columns {
			columns.add(c.At, c.Name)
			checkType(c.At, c.Type)
			checkDialects(c.At, c.Dialects)
		}
	}
}

func isQuery(t Table) bool { return t.SQL != "" || len(t.Dialects) > 0 }

func checkDialects(at definition.Place, dialects map[string]string) {
	for name := range dialects {
		if known := oneOf(at, "SQL dialect", dialect.Dialect(name), dialect.Known()...); string(known) != name {
			fail(at, "write the SQL dialect %q as %q", name, known)
		}
	}
}

func checkType(at definition.Place, t definition.Type) definition.Type {
	return oneOf(at, "type", t, definition.Text, definition.Integer, definition.Decimal, definition.Float,
		definition.Number, definition.Boolean, definition.Date)
}

// table returns what is known of the named table. One that the definition does
// not describe is the source's table of that name.
func (r *resolver) table(at definition.Place, name string) Table {
	t := Table{Name: name, At: at}
	if i := slices.IndexFunc(r.def.Tables, func(t Table) bool { return strings.EqualFold(t.Name, name) }); i >= 0 {
		t = r.def.Tables[i]
	}
	if !isQuery(t) {
		t.From = cmp.Or(t.From, t.Name)
	}
	t.Read = withDefaults(t.Read, r.def.Read)
	return t
}

// withDefaults returns settings, a struct, with its zero fields taken from defaults.
func withDefaults[T any](settings, defaults T) T {
	to := reflect.ValueOf(&settings).Elem()
	from := reflect.ValueOf(defaults)
	for i := range to.NumField() {
		if to.Field(i).IsZero() {
			to.Field(i).Set(from.Field(i))
		}
	}
	return settings
}

func (r *resolver) badRows(at definition.Place, own definition.BadRows) definition.BadRows {
	const stop, unknown, reject = definition.Stop, definition.Unknown, definition.Reject
	b := withDefaults(own, r.def.BadRows)
	b.UnknownKey = cmp.Or(oneOf(at, "unknownKey action", b.UnknownKey, stop, unknown, reject), stop)
	b.NullKey = cmp.Or(oneOf(at, "nullKey action", b.NullKey, stop, unknown, reject), b.UnknownKey)
	b.DuplicateKey = cmp.Or(oneOf(at, "duplicateKey action", b.DuplicateKey, stop, reject), stop)
	b.BadValue = cmp.Or(oneOf(at, "badValue action", b.BadValue, stop, reject), stop)
	if b.Limit < 0 {
		fail(at, "the limit of bad rows is %d, but cannot be negative", b.Limit)
	}
	return b
}

// scope is the tables that the names of columns refer to.
type scope []Table

// column finds the table of a column as far as the definition tells.
func (s scope) column(at definition.Place, name string, as definition.Type) Column {
	if name == "" {
		return Column{}
	}
	c := Column{Name: name, Type: checkType(at, as)}
	if len(s) > 1 {
		c.AnyTable = true
		for i, t := range s {
			if n := len(t.Name); len(name) > n+1 && name[n] == '.' && strings.EqualFold(name[:n], t.Name) {
				c = Column{Table: i, Name: name[n+1:], Type: c.Type}
				break
			}
		}
	}
	for i, t := range s {
		if !c.AnyTable && c.Table != i {
			continue
		}
		for _, described := range t.Columns {
			if strings.EqualFold(described.Name, c.Name) {
				return Column{Table: i, Name: described.Name, Type: cmp.Or(c.Type, checkType(at, described.Type))}
			}
		}
	}
	return c
}

func (s scope) columns(at definition.Place, names []string) []Column {
	return mapped(names, func(name string) Column {
		if name == "" {
			fail(at, "a list of columns has an empty name")
		}
		return s.column(at, name, "")
	})
}

// sameColumn reports whether two columns of a dimension table may be one.
func sameColumn(a, b Column) bool {
	return strings.EqualFold(a.Name, b.Name) && (a.Table == b.Table || a.AnyTable || b.AnyTable)
}

func hasColumn(columns []Column, c Column) bool {
	return slices.ContainsFunc(columns, func(other Column) bool { return sameColumn(c, other) })
}

func hasColumns(columns, wanted []Column) bool {
	return !slices.ContainsFunc(wanted, func(c Column) bool { return !hasColumn(columns, c) })
}

func addColumns(columns, more []Column) []Column {
	columns = slices.Clone(columns)
	for _, c := range more {
		if !hasColumn(columns, c) {
			columns = append(columns, c)
		}
	}
	return columns
}

func columnNames(columns []Column) []string {
	return mapped(columns, func(c Column) string { return c.Name })
}
