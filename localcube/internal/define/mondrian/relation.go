package mondrian

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/definition"
)

var relationTags = []string{"Table", "View", "InlineTable", "Join"}

// table is a relation of the schema, as one of the definition's tables.
type table struct {
	alias string // what the schema calls it
	index int    // in the definition's Tables
}

func (r *reader) nameOf(t table) string { return r.def.Tables[t.index].Name }

// table adds a <Table>, <View> or <InlineTable>, unless an equal one is there.
func (r *reader) table(e *element) table {
	var t definition.Table
	switch e.tag {
	case "View":
		t.Name = r.need(e, "alias")
		t.SQL, t.Dialects = r.sql(e)
	case "InlineTable":
		t.Name = r.need(e, "alias")
		t.SQL = r.inline(e, strings.NewReplacer("'", "''"))
		if mysql := r.inline(e, strings.NewReplacer("'", "''", `\`, `\\`)); mysql != t.SQL {
			t.Dialects = map[string]string{"mysql": mysql}
		}
	default:
		t.From = r.need(e, "name")
		t.Schema = e.get("schema")
		t.Name = cmp.Or(e.get("alias"), t.From)
		filter := e.one("SQL")
		filter.accept("dialect")
		t.Where = filter.content()
		for _, hint := range e.all("Hint") {
			hint.settle()
		}
	}
	alias := t.Name
	if i := slices.IndexFunc(r.relations, func(other definition.Table) bool { return reflect.DeepEqual(t, other) }); i >= 0 {
		return table{alias, i}
	}
	r.relations = append(r.relations, t)
	for n := 2; slices.ContainsFunc(r.def.Tables, func(other definition.Table) bool { return strings.EqualFold(other.Name, t.Name) }); n++ {
		t.Name = fmt.Sprintf("%s_%d", alias, n)
	}
	t.Where = requalify(t.Where, alias, t.Name)
	t.At = e.at
	if t.From == t.Name {
		t.From = ""
	}
	r.def.Tables = append(r.def.Tables, t)
	return table{alias, len(r.def.Tables) - 1}
}

// isPlain reports whether there is nothing to say about a table.
func isPlain(t definition.Table) bool {
	return reflect.DeepEqual(t, definition.Table{Name: t.Name, At: t.At})
}

// qualifier matches a table's name before a column, and any string literal.
func qualifier(alias string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)'[^']*'|\b` + regexp.QuoteMeta(alias) + "[\"`\\]]?\\.")
}

// requalify changes the name by which SQL refers to a table.
func requalify(sql, from, to string) string {
	if from == to {
		return sql
	}
	return qualifier(from).ReplaceAllStringFunc(sql, func(match string) string {
		if match[0] == '\'' {
			return match
		}
		return to + strings.TrimLeftFunc(match, func(r rune) bool { return !strings.ContainsRune("\"`].", r) })
	})
}

// sql returns the text of an element's <SQL> children: the general one, and
// those for particular databases.
func (r *reader) sql(e *element) (general string, dialects map[string]string) {
	ours := map[string]string{
		"sqlite": "sqlite", "postgres": "postgres", "mysql": "mysql", "mariadb": "mysql", "mssql": "sqlserver",
		"trino": "trino", "presto": "trino",
	}
	variants := e.all("SQL")
	dialects = map[string]string{}
	for _, variant := range variants {
		switch dialect := strings.ToLower(variant.get("dialect")); {
		case dialect == "" || dialect == "generic":
			general = variant.content()
		case ours[dialect] != "" && dialects[ours[dialect]] == "":
			dialects[ours[dialect]] = variant.content()
		}
	}
	switch {
	case len(variants) == 0:
		r.fail(e, "<%s> has no <SQL>", e.tag)
	case general == "": // files need some SQL, and that of PostgreSQL is nearest to theirs
		general = cmp.Or(dialects["sqlite"], dialects["postgres"], variants[0].content())
	}
	maps.DeleteFunc(dialects, func(_, sql string) bool { return sql == general })
	if len(dialects) == 0 {
		dialects = nil
	}
	return general, dialects
}

// inline returns a query for the rows of an <InlineTable>.
func (r *reader) inline(e *element, escape *strings.Replacer) string {
	columns := e.one("ColumnDefs").all("ColumnDef")
	var selects []string
	for _, row := range e.one("Rows").all("Row") {
		values := map[string]*element{}
		for _, value := range row.all("Value") {
			values[value.get("column")] = value
		}
		var items []string
		for _, column := range columns {
			name := r.need(column, "name")
			items = append(items, r.literal(column, values[name], escape)+` AS "`+strings.ReplaceAll(name, `"`, `""`)+`"`)
		}
		selects = append(selects, "SELECT "+strings.Join(items, ", "))
	}
	if len(selects) == 0 || len(columns) == 0 {
		r.fail(e, "<InlineTable> needs <ColumnDefs> and at least one <Row>")
	}
	return strings.Join(selects, "\nUNION ALL ")
}

var sqlNumber = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)

func (r *reader) literal(column, value *element, escape *strings.Replacer) string {
	numeric := column.is("type", "Numeric") || column.is("type", "Integer")
	text := value.content()
	switch {
	case value == nil:
		return "NULL"
	case numeric:
		if !sqlNumber.MatchString(text) {
			r.fail(value, "%q is not a number", text)
		}
		return text
	default:
		return "'" + escape.Replace(text) + "'"
	}
}

// snowflake is the tables of a relation, and the equalities that join them.
type snowflake struct {
	tables []table
	edges  []edge
}

type edge struct {
	tables [2]table
	keys   [2]string
	at     definition.Place
}

func (r *reader) snowflake(e *element) snowflake {
	if e.tag != "Join" {
		return snowflake{tables: []table{r.table(e)}}
	}
	sides := e.all(relationTags...)
	if len(sides) != 2 {
		r.fail(e, "<Join> needs two tables")
		return snowflake{tables: []table{r.table(e)}}
	}
	var all snowflake
	join := edge{at: e.at}
	for i, side := range []string{"left", "right"} {
		part := r.snowflake(sides[i])
		join.tables[i] = r.find(e, side+"Alias", part.tables)
		join.keys[i] = r.need(e, side+"Key")
		all.tables = append(all.tables, part.tables...)
		all.edges = append(all.edges, part.edges...)
	}
	all.edges = append(all.edges, join)
	return all
}

// find returns the table that an attribute names, or without one the first.
func (r *reader) find(e *element, attribute string, tables []table) table {
	alias := e.get(attribute)
	for _, t := range tables {
		if alias == "" || strings.EqualFold(t.alias, alias) {
			return t
		}
	}
	r.fail(e, "%s=%q on <%s> names none of the tables that it can refer to", attribute, alias, e.tag)
	return tables[0]
}

// joins lists a snowflake's joins outwards from one of its tables.
func (r *reader) joins(s snowflake, root table) []definition.Join {
	var joins []definition.Join
	for reached, i := []table{root}, 0; i < len(reached); i++ {
		for _, e := range s.edges {
			for near, t := range e.tables {
				if far := 1 - near; t == reached[i] && !slices.Contains(reached, e.tables[far]) {
					reached = append(reached, e.tables[far])
					joins = append(joins, definition.Join{
						Table: r.nameOf(e.tables[far]), Key: []string{e.keys[far]},
						Via: []string{r.nameOf(t) + "." + e.keys[near]}, At: e.at,
					})
				}
			}
		}
	}
	return joins
}

// computed adds an expression to a table's columns, and returns its name there.
func (r *reader) computed(t table, expression *element, purpose string) string {
	target := &r.def.Tables[t.index]
	column := definition.Column{Name: purpose + " expression", At: expression.at}
	column.SQL, column.Dialects = r.sql(expression)
	column.SQL = requalify(column.SQL, t.alias, target.Name)
	for dialect, sql := range column.Dialects {
		column.Dialects[dialect] = requalify(sql, t.alias, target.Name)
	}
	for _, other := range target.Columns {
		if other.SQL == column.SQL && maps.Equal(other.Dialects, column.Dialects) {
			return other.Name
		}
	}
	for n := 2; slices.ContainsFunc(target.Columns, func(c definition.Column) bool { return strings.EqualFold(c.Name, column.Name) }); n++ {
		column.Name = fmt.Sprintf("%s expression %d", purpose, n)
	}
	target.Columns = append(target.Columns, column)
	return column.Name
}
