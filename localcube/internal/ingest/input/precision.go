package input

import (
	"math"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// SQLite computes in floats, where 1000.01 - 1000 is 0.00999999999999. But a sum
// of decimals has as many places as its finest term, and a product as many as its
// factors together, so rounding to those gives the exact result back, as long as
// that has at most 15 digits. This file works the places out from the SQL.
//
// With a price of 2 places and a rate of 3,
//
//	SELECT SUM(price * rate) AS fee, price / 3 AS third FROM t WHERE price - 1 > 0.1
//
// has 5 places for fee and a float for third, and is run as
//
//	SELECT ROUND(SUM(price * rate), 5) AS fee, price * 1.0 / 3 AS third FROM t WHERE ROUND(price - 1, 2) > 0.1

const (
	// moneyPlaces is the most places that must be exact. Finer values with too many digits are floats, as they are in a file.
	moneyPlaces = 4
	// finestPlaces is the most that are worth rounding to.
	finestPlaces = 12
)

// precision is what is known of the values of an expression.
type precision struct {
	exact  bool // a number among them has at most places decimals
	places int
	text   bool // some may be text, which arithmetic would read as any number
	noisy  bool // arithmetic has made them
}

var (
	wholePrecision = precision{exact: true}
	textPrecision  = precision{exact: true, text: true}
)

// or is the precision of a value that may be either.
func (p precision) or(q precision) precision {
	return precision{p.exact && q.exact, max(p.places, q.places), p.text || q.text, p.noisy || q.noisy}
}

// computed is the precision of a sum of such values.
func (p precision) computed() precision {
	return precision{exact: p.exact && !p.text && p.places <= finestPlaces, places: p.places, noisy: true}
}

func (p precision) times(q precision) precision {
	product := p.or(q)
	product.places = p.places + q.places
	return product.computed()
}

func (p precision) mustBeExact() bool { return p.exact && !p.text && p.places <= moneyPlaces }

// roundsTo returns the places to round to, or 0 if there is no need or no way.
func (p precision) roundsTo() int {
	if !p.exact {
		return 0
	}
	return p.places
}

// restore returns the decimal that a result stands for. It reports false if digits that must be exact are lost.
func (p precision) restore(v olap.Value) (olap.Value, bool) {
	if !p.exact || v.Type() != olap.Float || p.places > finestPlaces {
		return v, true
	}
	power := float64(powers[p.places])
	scaled := v.Float() * power
	whole := math.Round(scaled)
	switch {
	case math.Abs(whole) >= floatDigits:
		return v, p.places > moneyPlaces
	case !p.noisy || p.places == 0:
		return v, true
	}
	return olap.FloatValue(whole / power), true
}

// denoise rounds a float to some places, if it is all but that already. It is
// for a database of SQLite's own, whose columns promise no number of places.
func denoise(v olap.Value, places int) olap.Value {
	if places == 0 || v.Type() != olap.Float || places > olap.MaxScale {
		return v
	}
	power := float64(powers[places])
	scaled := v.Float() * power
	if whole := math.Round(scaled); math.Abs(whole) < floatDigits && math.Abs(whole-scaled) < 0.05 {
		return olap.FloatValue(whole / power)
	}
	return v
}

// estimate is the precisions in some SQL.
type estimate struct {
	tokens  []dialect.Token
	columns []source.Column
	whole   precision // of an expression, or of any column of a query
	// earlier has the aliases that the last pass found. A subquery comes after the
	// list that uses it, so there is a pass for each SELECT.
	earlier, aliases map[string]precision
	// A compound query, or WITH, puts other values under a column's name. Floor is then what any list can give.
	compound, nestedCompound bool
	floor, lists             precision
	wrapped                  []wrapping

	at, depth int
}

func estimateOf(tokens []dialect.Token, columns []source.Column) *estimate {
	e := &estimate{tokens: tokens, columns: columns, floor: wholePrecision}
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
			e.floor = precision{}
			e.pass()
		}
	}
	return e
}

func (e *estimate) pass() {
	e.earlier, e.aliases = e.aliases, map[string]precision{}
	e.at = 0
	e.wrapped = nil
	e.lists = wholePrecision
	e.whole = e.list()
}

// column returns the precision of a query's column, whose name is an alias, a column's or an expression.
func (e *estimate) column(name string) precision {
	if e.compound {
		return e.lists
	}
	inner := &estimate{tokens: staging.Tokens(name), columns: e.columns, floor: e.floor, aliases: e.aliases}
	inner.pass()
	if p, known := inner.named(name); known {
		return p
	}
	return inner.whole
}

func (e *estimate) peek(offset int) dialect.Token {
	if at := e.at + offset; at >= 0 && at < len(e.tokens) {
		return e.tokens[at]
	}
	return dialect.Token{}
}

func (e *estimate) named(name string) (p precision, known bool) {
	p = e.floor
	p.text, p.noisy = false, false
	if alias, ok := e.earlier[strings.ToLower(name)]; ok {
		p, known = p.or(alias), true
	}
	for _, c := range e.columns {
		if strings.EqualFold(c.Name, name) {
			own := precision{exact: c.Type != olap.Float, places: int(c.Scale), text: c.Type == olap.Text || c.Type == olap.Date}
			p, known = p.or(own), true
		}
	}
	return p, known
}

// anyColumn is the precision of a *.
func (e *estimate) anyColumn() precision {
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
func (e *estimate) list() precision {
	result := wholePrecision
	inCase := e.peek(-1).Is("CASE")
	gives := !inCase // what is here is a value, and no condition
	several, between := false, false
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
			e.compound, e.nestedCompound = true, e.nestedCompound || e.depth > 0
		case t.Is("BETWEEN"):
			between = true
		case t.Text == "*" && gives && e.peek(-1).Text != "(":
			result, e.lists = result.or(e.anyColumn()), e.lists.or(e.anyColumn())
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
func (e *estimate) item(compared, gives bool) precision {
	from := e.at
	p := e.sum()
	next := e.peek(0)
	alias := next
	if next.Is("AS") {
		alias = e.peek(1)
	}
	hasAlias := gives && (next.Is("AS") || alias.Kind == dialect.String || alias.Name != "" && !alias.Is(connectives...))
	harmful := compared || hasAlias || isComparison(next) || next.Is("BETWEEN", "IN") || next.Is("NOT") && e.peek(1).Is("BETWEEN", "IN")
	if harmful && p.noisy && !p.text && p.roundsTo() > 0 {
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

func (e *estimate) sum() precision {
	start := e.at
	p := e.product()
	if !isSign(e.peek(0)) {
		return p
	}
	e.checkTerm(start, p)
	for isSign(e.peek(0)) {
		e.at++
		from := e.at
		term := e.product()
		e.checkTerm(from, term)
		p = p.or(term).computed()
	}
	if !p.mustBeExact() {
		e.uncheck(start)
	}
	return p
}

func isSign(t dialect.Token) bool { return t.Text == "+" || t.Text == "-" }

func (e *estimate) product() precision {
	start := e.at
	p := e.operand()
	for {
		switch e.peek(0).Text {
		case "*":
			e.at++
			p = p.times(e.operand())
		case "%": // SQLite makes both sides whole
			e.at++
			e.operand()
			p = wholePrecision
		case "/":
			e.at++
			e.operand()
			p = precision{}
		case "|", "&":
			for e.peek(0).Text == "|" || e.peek(0).Text == "&" {
				e.at++
			}
			e.operand()
			p = precision{text: true}
		default:
			return p
		}
		if !p.mustBeExact() {
			e.uncheck(start)
		}
	}
}

func (e *estimate) operand() precision {
	for isSign(e.peek(0)) {
		e.at++
	}
	for e.peek(0).Name != "" && e.peek(1).Text == "." { // a table's name
		e.at += 2
	}
	t := e.peek(0)
	if t.Text == "" || t.Text == ")" {
		return precision{}
	}
	e.at++
	switch {
	case t.Text == "(" || t.Is("CASE"):
		return e.enclosed()
	case t.Kind == dialect.String:
		return textPrecision
	case t.Kind == dialect.Number:
		_, fraction, _ := strings.Cut(t.Text, ".")
		return precision{exact: !strings.ContainsAny(t.Text, "eE"), places: len(fraction)}
	case t.Is("NULL", "TRUE", "FALSE"):
		return wholePrecision
	case t.Kind == dialect.Word && e.peek(0).Text == "(":
		return e.call(t)
	}
	p, known := e.named(t.Name)
	p.exact = p.exact && known
	return p
}

// hasComma reports whether some arguments are more than one.
func hasComma(arguments []dialect.Token) bool {
	depth := 0
	for _, t := range arguments {
		switch {
		case t.Text == "(":
			depth++
		case t.Text == ")":
			depth--
		case t.Text == "," && depth == 0:
			return true
		}
	}
	return false
}

// deepest is SQLite's own limit on the nesting of an expression.
const deepest = 1000

// enclosed reads the rest of a parenthesis or of a CASE.
func (e *estimate) enclosed() precision {
	if e.depth == deepest {
		e.at = len(e.tokens)
		return precision{}
	}
	e.depth++
	p := e.list()
	e.depth--
	e.at = min(e.at+1, len(e.tokens))
	return p
}

func (e *estimate) call(function dialect.Token) precision {
	e.at++
	from := e.at
	arguments := e.enclosed()
	to := e.at - 1
	last, beforeLast := e.peek(-2), e.peek(-3)
	if e.peek(0).Is("AS") && (e.peek(1).Text == "(" || e.peek(1).Is("NOT", "MATERIALIZED")) { // WITH name(columns) AS
		e.nestedCompound = true
	}
	for e.peek(0).Is("FILTER", "OVER") && (e.peek(1).Text == "(" || e.peek(1).Name != "") {
		e.at += 2
		if e.peek(-1).Text == "(" {
			lists := e.lists
			e.enclosed()
			e.lists = lists
		}
	}
	switch places, err := strconv.Atoi(last.Text); {
	case function.Is("ROUND") && beforeLast.Text == "," && err == nil:
		e.roundHalves(from, to-2, arguments, places)
		return precision{exact: places <= finestPlaces, places: places}
	case function.Is("ROUND") && !hasComma(e.tokens[from:max(from, to)]):
		e.roundHalves(from, to, arguments, 0)
		return wholePrecision
	case function.Is("CAST") && last.Is("INTEGER", "INT"),
		function.Is("COUNT", "LENGTH", "SIGN", "INSTR", "ROW_NUMBER", "RANK", "DENSE_RANK"):
		return wholePrecision
	case function.Is("CAST") && last.Is("TEXT"), function.Is("DATE", "STRFTIME", "SUBSTR", "LOWER", "UPPER", "TRIM"):
		return textPrecision
	case function.Is("SUM", "TOTAL", "ABS", "ROUND", stepFunction), function.Is("CAST") && last.Is("REAL", "NUMERIC"):
		return arguments.computed()
	case function.Is("COALESCE", "IFNULL", "NULLIF", "IIF", "MIN", "MAX", "LAG", "LEAD"):
		arguments.noisy = true
		return arguments
	}
	e.uncheck(from)
	return precision{}
}
