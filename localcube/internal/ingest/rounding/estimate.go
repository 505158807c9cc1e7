package rounding

import (
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// Estimate is the precisions in some SQL.
type Estimate struct {
	tokens  []dialect.Token
	columns []source.Column
	Whole   Precision // of an expression, or of any column of a query
	// earlier has the aliases that the last pass found. A subquery comes after the
	// list that uses it, so there is a pass for each SELECT.
	earlier, aliases map[string]Precision
	// A compound query, or WITH, puts other values under a column's name. Floor is then what any list can give.
	compound, nestedCompound bool
	floor, lists             Precision
	wrapped                  []wrapping

	at, depth int
}

// EstimateOf reads an expression or a query over some columns.
func EstimateOf(tokens []dialect.Token, columns []source.Column) *Estimate {
	e := &Estimate{tokens: tokens, columns: columns, floor: wholePrecision}
	e.pass()
	for _, t := range tokens[min(1, len(tokens)):] {
		if t.Is("SELECT") {
			e.pass()
		}
	}
	if e.nestedCompound {
		e.floor = e.lists
		e.pass()
		if e.lists.places > e.floor.places { // it multiplies, perhaps without end
			e.floor = Precision{}
			e.pass()
		}
	}
	return e
}

func (e *Estimate) pass() {
	e.earlier = e.aliases
	e.aliases = map[string]Precision{}
	e.at = 0
	e.wrapped = nil
	e.lists = wholePrecision
	e.Whole = e.list()
}

// Column returns the precision of a query's column, whose name is an alias, a column's or an expression.
func (e *Estimate) Column(name string) Precision {
	if e.compound {
		return e.lists
	}
	inner := &Estimate{tokens: dialect.SQLite.Tokens(name), columns: e.columns, floor: e.floor, aliases: e.aliases}
	inner.pass()
	if p, known := inner.named(name); known {
		return p
	}
	return inner.Whole
}

func (e *Estimate) peek(offset int) dialect.Token {
	if at := e.at + offset; at >= 0 && at < len(e.tokens) {
		return e.tokens[at]
	}
	return dialect.Token{}
}

func (e *Estimate) named(name string) (p Precision, known bool) {
	p = e.floor
	p.text = false
	p.noisy = false
	if alias, ok := e.earlier[strings.ToLower(name)]; ok {
		p = p.or(alias)
		known = true
	}
	for _, c := range e.columns {
		if strings.EqualFold(c.Name, name) {
			own := Precision{exact: c.Type != olap.Float, places: int(c.Scale), text: c.Type == olap.Text || c.Type == olap.Date}
			p = p.or(own)
			known = true
		}
	}
	return p, known
}

// anyColumn is the precision of a *.
func (e *Estimate) anyColumn() Precision {
	all := wholePrecision
	for _, c := range e.columns {
		p, _ := e.named(c.Name)
		all = all.or(p)
	}
	for _, p := range e.earlier {
		all = all.or(p)
	}
	return all
}

// list reads up to the end of a parenthesis or of a CASE, and returns what that can give.
func (e *Estimate) list() Precision {
	result := wholePrecision
	inCase := e.peek(-1).Is("CASE")
	gives := !inCase // what is here is a value, and no condition
	several := false
	between := false
	for e.at < len(e.tokens) {
		t := e.peek(0)
		switch {
		case t.Text == ")" && e.depth > 0, t.Is("END") && inCase && endsValue(e.peek(-1)):
			result.noisy = result.noisy && !several // a list of values cannot be rounded as one
			return result
		case t.Is("SELECT", "THEN", "ELSE"):
			gives = true
		case t.Is("WITH", "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "WINDOW", "WHEN") && !e.peek(-1).Is("DISTINCT"):
			gives = false
		case t.Is("UNION", "EXCEPT", "INTERSECT"):
			e.compound = true
			e.nestedCompound = e.nestedCompound || e.depth > 0
		case t.Is("BETWEEN"):
			between = true
		case t.Text == "*" && gives && e.peek(-1).Text != "(":
			result = result.or(e.anyColumn())
			e.lists = e.lists.or(e.anyColumn())
		case t.Text == ",":
			several = several || gives
		case t.Is("AS", "COLLATE") && e.peek(1).Name != "":
			e.at++
		case (!t.Is(connectives...) || t.Is("END")) && (t.Kind != dialect.Symbol || t.Text == "(" || isSign(t)):
			compared := isComparison(e.peek(-1)) || between
			between = between && !e.peek(-1).Is("AND")
			p := e.item(compared, gives)
			if gives {
				result = result.or(p)
				e.lists = e.lists.or(p)
			}
			continue
		}
		e.at++
	}
	return result
}

// connectives are the keywords that stand between expressions.
var connectives = []string{
	"AND", "OR", "NOT", "IS", "IN", "LIKE", "GLOB", "ESCAPE", "ISNULL", "NOTNULL", "EXISTS", "DISTINCT", "ALL", "AS", "BY", "ON", "USING",
	"JOIN", "FROM", "WHERE", "GROUP", "HAVING",
	"ORDER", "LIMIT", "WINDOW", "UNION", "EXCEPT", "INTERSECT", "BETWEEN", "COLLATE", "WHEN", "THEN", "ELSE", "END",
}

// endsValue tells the END of a CASE from a column of that name, by what comes before.
func endsValue(t dialect.Token) bool {
	return t.Text == ")" || t.Is("END", "ISNULL", "NOTNULL") || t.Kind != dialect.Symbol && !t.Is(connectives...) && !t.Is("CASE")
}

func isComparison(t dialect.Token) bool {
	return t.Kind == dialect.Symbol && t.Text != "" && strings.Contains("=<>!", t.Text)
}

// item reads an expression and its alias, and has it rounded where noise would do harm.
func (e *Estimate) item(compared, gives bool) Precision {
	from := e.at
	p := e.sum()
	next := e.peek(0)
	alias := next
	if next.Is("AS") {
		alias = e.peek(1)
	}
	hasAlias := gives && (next.Is("AS") || alias.Kind == dialect.String || alias.Name != "" && !alias.Is(connectives...))
	harmful := compared || hasAlias || isComparison(next) || next.Is("BETWEEN", "IN") || next.Is("NOT") && e.peek(1).Is("BETWEEN", "IN")
	if harmful && p.noisy && !p.text && p.RoundsTo() > 0 {
		e.round(from, p)
		p.noisy = false
	}
	if hasAlias {
		name := strings.ToLower(alias.Name)
		if alias.Kind == dialect.String {
			name = strings.ToLower(strings.Trim(alias.Text, "'"))
		}
		if other, ok := e.aliases[name]; ok {
			e.aliases[name] = other.or(p)
		} else {
			e.aliases[name] = p
		}
		if !next.Is("AS") {
			e.at++
		}
	}
	return p
}
