package dialect

import (
	"slices"
	"strings"
)

// CommonTerms returns the terms that AND joins to each of some conditions. Of
//
//	status = 'ok' AND day < '2025-01-01'
//	(day >= '2025-01-01' AND STATUS='ok')
//
// that is status = 'ok'.
func (d Dialect) CommonTerms(conditions []string) (common []string) {
	var shared [][]Token
	for i, condition := range conditions {
		own := termsOf(d.Tokens(d.Statement(condition)))
		if i == 0 {
			shared = own
		}
		shared = slices.DeleteFunc(shared, func(term []Token) bool {
			return !slices.ContainsFunc(own, func(other []Token) bool { return slices.EqualFunc(term, other, sameToken) })
		})
	}
	for _, term := range shared {
		common = append(common, spell(term))
	}
	return common
}

func sameToken(a, b Token) bool {
	return a.Text == b.Text || a.Kind == Word && strings.EqualFold(a.Text, b.Text)
}

// termsOf splits a condition at each AND that has to hold for it to hold.
func termsOf(condition []Token) (terms [][]Token) {
	if len(condition) == 0 {
		return nil
	}
	var ands []int
	depth := 0
	between := false
	outermost := 0 // tokens, of which a parenthesis is one
	for i, t := range condition {
		if depth == 0 {
			outermost++
		}
		switch {
		case t.Text == "(" || t.Is("CASE"):
			depth++
		case depth > 0 && (t.Text == ")" || t.Is("END")):
			depth--
		case depth > 0:
		case t.Is("OR", "XOR") || t.Text == "|": // MySQL takes || for OR
			return [][]Token{condition}
		case t.Is("BETWEEN"):
			between = true
		case t.Is("AND") && between:
			between = false
		case t.Is("AND"):
			ands = append(ands, i)
		}
	}
	if outermost == 1 && len(condition) > 2 && condition[0].Text == "(" && !condition[1].Is("SELECT", "WITH") {
		return termsOf(condition[1 : len(condition)-1])
	}
	if len(ands) == 0 {
		return [][]Token{condition}
	}
	from := 0
	for _, to := range append(ands, len(condition)) {
		terms = append(terms, termsOf(condition[from:to])...)
		from = to + 1
	}
	return terms
}
