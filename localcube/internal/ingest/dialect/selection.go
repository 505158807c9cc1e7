package dialect

import (
	"slices"
	"strings"
)

// Selection is a query whose WHERE alone decides which rows of its tables it stands for.
type Selection struct {
	Named         string // its WITH clause, or ""
	Columns, From string
	Where         string // or ""
	GroupBy       string // likewise
	// Table is the name that From consists of, or "" if it is more than one name.
	Table string
}

// With returns the query under another condition.
func (s Selection) With(condition string) string {
	query := "SELECT " + s.Columns + " FROM " + s.From + " WHERE " + condition
	if s.Named != "" {
		query = s.Named + " " + query
	}
	if s.GroupBy != "" {
		query += " GROUP " + s.GroupBy
	}
	return query
}

// Selection takes a query apart, and reports whether it is a [Selection].
func (d Dialect) Selection(query string) (Selection, bool) {
	named, tokens := cutWith(d.Tokens(d.Statement(query)))
	if len(tokens) == 0 || !tokens[0].Is("SELECT") {
		return Selection{}, false
	}
	clauses := map[string][]Token{}
	clause := "SELECT"
	depth := 0
	aggregates := false
	for i, t := range tokens[1:] {
		before := tokens[i]
		switch {
		case t.Text == "(":
			depth++
			aggregates = aggregates || clause == "SELECT" && before.Is("SUM", "TOTAL", "COUNT", "COUNT_BIG", "MIN", "MAX", "AVG")
		case t.Text == ")":
			depth--
		case depth > 0 || before.Text == ".":
		case t.Is("UNION", "INTERSECT", "EXCEPT", "HAVING", "QUALIFY", "WINDOW", "LIMIT", "OFFSET", "FETCH", "TOP", "FOR"),
			t.Is("ON") && before.Is("DISTINCT"):
			return Selection{}, false
		case t.Is("WHERE", "GROUP", "ORDER") && clause != "SELECT", t.Is("FROM") && clause == "SELECT" && !before.Is("DISTINCT"):
			clause = strings.ToUpper(t.Text)
			continue
		}
		clauses[clause] = append(clauses[clause], t)
	}
	s := Selection{
		Columns: spell(clauses["SELECT"]),
		From:    spell(clauses["FROM"]),
		Where:   spell(clauses["WHERE"]),
		GroupBy: spell(clauses["GROUP"]),
	}
	s.Named = spell(named)
	if len(clauses["FROM"]) == 1 {
		s.Table = clauses["FROM"][0].Name
	}
	// An aggregate of no rows is still a row.
	return s, s.From != "" && (!aggregates || s.GroupBy != "")
}

// cutWith parts a query's WITH clause from the rest.
func cutWith(tokens []Token) (named, rest []Token) {
	depth := 0
	for i, t := range tokens {
		switch {
		case !tokens[0].Is("WITH"):
			return nil, tokens
		case t.Text == "(":
			depth++
		case t.Text == ")":
			depth--
		case depth == 0 && t.Is("SELECT"):
			return tokens[:i], tokens[i:]
		}
	}
	return nil, tokens
}

func spell(tokens []Token) string {
	var b strings.Builder
	for i, t := range tokens {
		if i > 0 && t.Spaced {
			b.WriteByte(' ')
		}
		b.WriteString(t.Text)
	}
	return b.String()
}

// TableName is a table as a query names it.
type TableName struct {
	Schema, Name string
	Joined       bool // it is joined to another table
}

// TablesOf lists the tables that a query takes rows from: all that follow a FROM
// or a JOIN, at any depth, but for those of subqueries in its conditions.
func (d Dialect) TablesOf(query string) (tables []TableName) {
	type level struct{ inFrom, inCondition, nested bool }
	levels := []level{{}}
	tokens := d.Tokens(query)
	for i, t := range tokens {
		top := &levels[len(levels)-1]
		tableIsDue := top.inFrom && (tokens[i-1].Is("FROM", "JOIN", "ONLY") || tokens[i-1].Text == "," || tokens[i-1].Text == "(")
		switch {
		case t.Text == "(":
			levels = append(levels, level{inFrom: tableIsDue, nested: top.nested || top.inCondition})
		case t.Text == ")" && len(levels) > 1:
			levels = levels[:len(levels)-1]
		case t.Is("FROM", "JOIN", "SELECT", "WHERE", "HAVING", "GROUP", "ORDER"):
			top.inFrom = t.Is("FROM", "JOIN")
			top.inCondition = t.Is("WHERE", "HAVING")
		case tableIsDue && !top.nested && t.Name != "":
			table := qualifiedName(tokens[i:])
			table.Joined = len(tables) > 0 && (tokens[i-1].Is("JOIN") || tokens[i-1].Text == ",")
			if !slices.Contains(tables, table) {
				tables = append(tables, table)
			}
		}
	}
	return tables
}

// qualifiedName reads the last two parts of the dotted name that some tokens start with.
func qualifiedName(tokens []Token) TableName {
	table := TableName{Name: tokens[0].Name}
	for ; len(tokens) > 2 && tokens[1].Text == "." && tokens[2].Name != ""; tokens = tokens[2:] {
		table = TableName{Schema: table.Name, Name: tokens[2].Name}
	}
	return table
}
