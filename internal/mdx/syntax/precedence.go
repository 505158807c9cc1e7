package syntax

import "strings"

// Precedence is higher for operators that bind tighter.
type Precedence int

// The levels, loosest first.
const (
	NoOperator Precedence = iota
	OrLevel
	XorLevel
	AndLevel
	NotLevel
	CompareLevel
	ExistingLevel
	AddLevel
	MultiplyLevel
	SignLevel
	PowerLevel
	AliasLevel // below the range, where Microsoft has it above: a member takes no alias
	RangeLevel
	DistinctLevel
	IsLevel
	PostfixLevel
)

// As gives an expression an alias. It has a precedence, but no [Binary] holds it.
const As Operator = "AS"

// InfixLevel returns the precedence of an operator that follows an operand.
func InfixLevel(op Operator) Precedence {
	switch op {
	case Or:
		return OrLevel
	case Xor:
		return XorLevel
	case And:
		return AndLevel
	case Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual, In, NotIn, Matches, NotMatches, IsEmpty:
		return CompareLevel
	case Plus, Minus, Concat:
		return AddLevel
	case Times, Divide:
		return MultiplyLevel
	case Power:
		return PowerLevel
	case As:
		return AliasLevel
	case Range:
		return RangeLevel
	case Is:
		return IsLevel
	default:
		return NoOperator
	}
}

// PrefixLevel returns the precedence of an operator that precedes its operand.
func PrefixLevel(op Operator) Precedence {
	switch op {
	case Not:
		return NotLevel
	case Existing:
		return ExistingLevel
	case Plus, Minus:
		return SignLevel
	case Distinct:
		return DistinctLevel
	default:
		return NoOperator
	}
}

// IsCastType reports whether a word after AS names a type, and so cannot be a bare alias.
func IsCastType(word string) bool {
	switch strings.ToUpper(word) {
	case "STRING", "NUMERIC", "INTEGER", "BOOLEAN", "DECIMAL", "DOUBLE", "DATE", "DATETIME":
		return true
	}
	return false
}
