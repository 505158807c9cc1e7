package rounding

import (
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
)

// sum reads an expression, as far as the next comparison or keyword.
func (e *Estimate) sum() Precision {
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

func (e *Estimate) product() Precision {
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
			p = Precision{}
		case "|", "&":
			for e.peek(0).Text == "|" || e.peek(0).Text == "&" {
				e.at++
			}
			e.operand()
			p = Precision{text: true}
		default:
			return p
		}
		if !p.mustBeExact() {
			e.uncheck(start)
		}
	}
}

func (e *Estimate) operand() Precision {
	for isSign(e.peek(0)) {
		e.at++
	}
	for e.peek(0).Name != "" && e.peek(1).Text == "." { // a table's name
		e.at += 2
	}
	t := e.peek(0)
	if t.Text == "" || t.Text == ")" {
		return Precision{}
	}
	e.at++
	switch {
	case t.Text == "(" || t.Is("CASE"):
		return e.enclosed()
	case t.Kind == dialect.String:
		return textPrecision
	case t.Kind == dialect.Number:
		_, fraction, _ := strings.Cut(t.Text, ".")
		return Precision{exact: !strings.ContainsAny(t.Text, "eE"), places: len(fraction)}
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
func (e *Estimate) enclosed() Precision {
	if e.depth == deepest {
		e.at = len(e.tokens)
		return Precision{}
	}
	e.depth++
	p := e.list()
	e.depth--
	e.at = min(e.at+1, len(e.tokens))
	return p
}

func (e *Estimate) call(function dialect.Token) Precision {
	e.at++
	from := e.at
	arguments := e.enclosed()
	to := e.at - 1
	last := e.peek(-2)
	beforeLast := e.peek(-3)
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
		return Precision{exact: places <= finestPlaces, places: places}
	case function.Is("ROUND") && !hasComma(e.tokens[from:max(from, to)]):
		e.roundHalves(from, to, arguments, 0)
		return wholePrecision
	case function.Is("CAST") && last.Is("INTEGER", "INT"),
		function.Is("COUNT", "LENGTH", "SIGN", "INSTR", "ROW_NUMBER", "RANK", "DENSE_RANK"):
		return wholePrecision
	case function.Is("CAST") && last.Is("TEXT"), function.Is("DATE", "STRFTIME", "SUBSTR", "LOWER", "UPPER", "TRIM"):
		return textPrecision
	case function.Is("SUM", "TOTAL", "ABS", "ROUND", StepFunction), function.Is("CAST") && last.Is("REAL", "NUMERIC"):
		return arguments.computed()
	case function.Is("COALESCE", "IFNULL", "NULLIF", "IIF", "MIN", "MAX", "LAG", "LEAD"):
		arguments.noisy = true
		return arguments
	}
	e.uncheck(from)
	return Precision{}
}
