package sqlexpr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/source"
)

// deepest bounds the nesting of an expression.
const deepest = 200

// parser has a method for each of SQLite's levels of precedence, from the loosest. Once it has
// refused something it is at the end of its tokens, and the nodes that it returns are never run.
type parser struct {
	*Expression
	columns   []source.Column
	tokens    []dialect.Token
	at, depth int
	refused   bool
}

func (p *parser) refuse() node {
	p.refused = true
	p.at = len(p.tokens)
	return nil
}

func (p *parser) peek(offset int) dialect.Token {
	if p.at+offset < len(p.tokens) {
		return p.tokens[p.at+offset]
	}
	return dialect.Token{}
}

// take passes over some keywords or one-character symbols, if they all come next.
func (p *parser) take(sequence ...string) bool {
	for i, want := range sequence {
		if t := p.peek(i); !t.Is(want) && (t.Kind != dialect.Symbol || t.Text != want) {
			return false
		}
	}
	p.at += len(sequence)
	return true
}

func (p *parser) expect(want string) {
	if !p.take(want) {
		p.refuse()
	}
}

// nested reads a part that may hold itself.
func (p *parser) nested(read func() node) node {
	if p.depth == deepest {
		return p.refuse()
	}
	p.depth++
	n := read()
	p.depth--
	return n
}

// without reads a part, and refuses it if it has a token of some sort.
func (p *parser) without(sort func(dialect.Token) bool, read func() node) node {
	from := p.at
	n := p.nested(read)
	if slices.ContainsFunc(p.tokens[from:p.at], sort) {
		return p.refuse()
	}
	return n
}

func (p *parser) expression() node {
	left := p.nested(p.conjunction)
	for p.take("OR") {
		left = p.or(left, p.nested(p.conjunction))
	}
	return left
}

func (p *parser) conjunction() node {
	left := p.negation()
	for p.take("AND") {
		left = p.and(left, p.negation())
	}
	return left
}

func (p *parser) negation() node {
	if p.take("NOT") {
		return p.not(p.nested(p.negation))
	}
	return p.equality()
}

func (p *parser) equality() node {
	left := p.relation()
	for {
		switch {
		case p.take("=", "="), p.take("="):
			left = p.comparison(left, p.relation(), equal)
		case p.take("!", "="), p.take("<", ">"):
			left = p.comparison(left, p.relation(), less|greater)
		case p.take("IS", "NOT"):
			left = p.not(p.is(left, p.without(isTruthWord, p.relation)))
		case p.take("IS"):
			left = p.is(left, p.without(isTruthWord, p.relation))
		case p.take("IN", "("):
			left = p.in(left, p.list())
		case p.take("NOT", "IN", "("):
			left = p.not(p.in(left, p.list()))
		case p.take("BETWEEN"):
			left = p.bounds(left)
		case p.take("NOT", "BETWEEN"):
			left = p.not(p.bounds(left))
		default:
			return left
		}
	}
}

// isTruthWord finds what makes another operator of IS: 2 IS TRUE, but 2 IS NOT 1.
func isTruthWord(t dialect.Token) bool { return t.Is("TRUE", "FALSE") }

// bounds reads what follows BETWEEN.
func (p *parser) bounds(tested node) node {
	low := p.relation()
	p.expect("AND")
	return p.between(tested, low, p.relation())
}

// list reads one expression or more, and the parenthesis that ends them.
func (p *parser) list() []node {
	items := []node{p.expression()}
	for p.take(",") {
		items = append(items, p.expression())
	}
	p.expect(")")
	return items
}

func (p *parser) relation() node {
	left := p.sum()
	for {
		switch {
		case p.take("<", "="):
			left = p.comparison(left, p.sum(), less|equal)
		case p.take(">", "="):
			left = p.comparison(left, p.sum(), greater|equal)
		case p.peek(1).Text != ">" && p.take("<"):
			left = p.comparison(left, p.sum(), less)
		case p.take(">"):
			left = p.comparison(left, p.sum(), greater)
		default:
			return left
		}
	}
}

func (p *parser) sum() node {
	left := p.product()
	for {
		switch {
		case p.take("+"):
			left = p.add(left, p.product())
		case p.take("-"):
			left = p.subtract(left, p.product())
		default:
			return left
		}
	}
}

func (p *parser) product() node {
	left := p.concatenation()
	for {
		switch {
		case p.take("*"):
			left = p.multiply(left, p.concatenation())
		case p.take("/"):
			left = p.divide(left, p.concatenation())
		case p.take("%"):
			left = p.remainder(left, p.concatenation())
		default:
			return left
		}
	}
}

func (p *parser) concatenation() node {
	left := p.signed()
	for p.take("|", "|") {
		left = p.concatenate(left, p.signed())
	}
	return left
}

func (p *parser) signed() node {
	switch {
	case p.take("-"):
		return p.subtract(constant(integer(0)), p.without(isRealZero, p.signed))
	case p.take("+"):
		return p.nested(p.signed)
	}
	return p.primary()
}

// isRealZero finds the one case in which SQLite's -x is not 0 - x: the literal -0.0.
func isRealZero(t dialect.Token) bool {
	digits, _, _ := strings.Cut(strings.ToLower(t.Text), "e")
	return t.Kind == dialect.Number && t.Text != "0" && strings.Trim(digits, "0.") == ""
}

func constant(v value) node { return func(int) value { return v } }

func (p *parser) primary() node {
	t := p.peek(0)
	switch {
	case p.take("("):
		inner := p.expression()
		p.expect(")")
		return inner
	case p.take("NULL"):
		return constant(value{})
	case p.take("CASE"):
		return p.cases()
	case p.take("CAST", "("):
		return p.cast()
	case t.Kind == dialect.Symbol, t.Is("NOT", "SELECT", "DISTINCT", "ALL", "CURRENT_DATE", "CURRENT_TIME", "CURRENT_TIMESTAMP"):
		return p.refuse()
	}
	p.at++
	switch {
	case t.Kind == dialect.Number:
		return p.number(t.Text)
	case t.Kind == dialect.String:
		text := []byte(strings.ReplaceAll(strings.TrimSuffix(t.Text[1:], "'"), "''", "'"))
		return func(int) value { return p.text(text) }
	case p.take("("):
		return p.call(strings.ToUpper(t.Name), p.list())
	case p.peek(1).Name != "" && p.take("."): // the name of the one table
		t = p.peek(0)
		p.at++
	}
	return p.name(t)
}

func (p *parser) name(t dialect.Token) node {
	name := changeCase(nil, []byte(t.Name), 'A')
	for i, c := range p.columns {
		if slices.Equal(changeCase(nil, []byte(c.Name), 'A'), name) {
			return p.column(i, c)
		}
	}
	if isTruthWord(t) {
		return constant(truthOf(t.Is("TRUE")))
	}
	return p.refuse()
}

// plainReal matches the reals that are short enough for any reader to round alike.
var plainReal = regexp.MustCompile(`^[0-9.]{1,18}([eE][-+]?[0-2]?[0-9])?$`)

// number reads a literal whose first token has been taken. The sign of an exponent is a token of its own.
func (p *parser) number(text string) node {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return constant(integer(n))
	}
	if strings.HasSuffix(strings.ToLower(text), "e") && p.peek(1).Kind == dialect.Number {
		text += p.peek(0).Text + p.peek(1).Text
		p.at += 2
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil || !plainReal.MatchString(text) {
		return p.refuse()
	}
	return constant(realOf(f))
}

// cases reads what follows CASE.
func (p *parser) cases() node {
	var tested node
	if !p.peek(0).Is("WHEN") {
		tested = p.expression()
	}
	var branches []branch
	for p.take("WHEN") {
		condition := p.expression()
		if tested != nil {
			condition = p.comparison(tested, condition, equal)
		}
		p.expect("THEN")
		branches = append(branches, branch{condition, p.expression()})
	}
	otherwise := constant(value{})
	if p.take("ELSE") {
		otherwise = p.expression()
	}
	p.expect("END")
	return p.choose(branches, otherwise)
}

// cast reads what follows CAST and its parenthesis.
func (p *parser) cast() node {
	operand := p.expression()
	p.expect("AS")
	switch {
	case p.take("INTEGER", ")"), p.take("INT", ")"), p.take("BIGINT", ")"):
		return unary(operand, p.toInteger)
	case p.take("REAL", ")"), p.take("FLOAT", ")"), p.take("DOUBLE", ")"):
		return unary(operand, p.toReal)
	case p.take("TEXT", ")"):
		return unary(operand, p.toText)
	}
	return p.refuse()
}
