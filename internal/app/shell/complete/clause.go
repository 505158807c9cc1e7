package complete

import (
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/lex"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

// following has, for a word of the grammar, the only words that may come next.
var following = map[string]string{
	"":             "SELECT,WITH,DRILLTHROUGH,EXPLAIN,CREATE,DROP,REFRESH CUBE",
	"WITH":         "MEMBER,SET,CELL CALCULATION",
	"CREATE":       "MEMBER,SET,SUBCUBE,CELL CALCULATION",
	"DROP":         "MEMBER,SET,SUBCUBE,CELL CALCULATION",
	"EXPLAIN":      "SELECT,WITH",
	"DRILLTHROUGH": "SELECT,MAXROWS",
	"REFRESH":      "CUBE",
	"NON":          "EMPTY",
	"CELL":         "PROPERTIES,CALCULATION",
	"ON":           "COLUMNS,ROWS,PAGES,SECTIONS,CHAPTERS",
}

// ending has, for a clause, the words that may follow a finished operand.
var ending = map[string]string{
	"MEMBER":  "AS",
	"SET":     "AS",
	"AS":      "SELECT,MEMBER,SET,AND,OR",
	"SELECT":  "ON,DIMENSION PROPERTIES,HAVING",
	"ON":      "FROM",
	"FROM":    "WHERE,CELL PROPERTIES",
	"WHERE":   "CELL PROPERTIES",
	"MAXROWS": "SELECT",
	"CASE":    "WHEN,THEN,ELSE,END",
	"":        "AND,OR,IS,AS",
}

const (
	operandWords     = "CASE,NOT,NULL,EXISTING"
	memberProperties = "FORMAT_STRING,SOLVE_ORDER,NON_EMPTY_BEHAVIOR,CAPTION,VISIBLE,LANGUAGE,FORE_COLOR,BACK_COLOR"
	cellProperties   = "VALUE,FORMATTED_VALUE,FORMAT_STRING,LANGUAGE,CELL_ORDINAL,FORE_COLOR,BACK_COLOR,FONT_FLAGS"
)

func (o *offer) byClause() {
	last := o.back(0)
	word := strings.ToUpper(last.Text)
	if o.back(1).Text == "." {
		word = "a name"
	}
	clause := o.clause("MEMBER", "SET", "AS", "SELECT", "ON", "FROM", "WHERE", "MAXROWS", "CELL", "CASE", "END")
	switch {
	case o.parameter:
		for _, name := range o.Parameters {
			o.add(name, "@"+name, "parameter")
		}
	case o.lead != "":
		o.afterDot()
	case following[word] != "":
		o.keywords(following[word])
	case word == "FROM", word == "CUBE", word == "SUBCUBE":
		o.cubeNames()
	case word == "(" && o.back(1).Is("FROM"):
		o.keywords("SELECT")
	case clause == "CELL" && (word == "PROPERTIES" || word == ","):
		o.keywords(cellProperties)
	case clause == "AS" && word == ",":
		o.keywords(memberProperties)
	case word != "EMPTY" && word != "HAVING" && endsOperand(last):
		o.keywords(ending[o.unfinished(clause)])
	default:
		if word == "SELECT" || word == "," && clause == "ON" {
			o.keywords("NON EMPTY")
		}
		o.operand()
		if o.typed != "" {
			o.keywords(operandWords)
		}
	}
}

// unfinished returns the clause that the operand before the cursor belongs to.
func (o *offer) unfinished(clause string) string {
	switch {
	case clause == "ON" && o.clause("ON", ",") == ",":
		return "SELECT"
	case clause == "END":
		return o.clause("AS", "SELECT", "WHERE")
	}
	return clause
}

func endsOperand(t lex.Token) bool {
	switch t.Kind {
	case lex.Keyword:
		return t.Is("END") || t.Is("NULL")
	case lex.Symbol:
		return slices.Contains([]string{")", "}"}, t.Text)
	}
	return true
}

func (o *offer) keywords(list string) {
	for word := range strings.SplitSeq(list, ",") {
		if !o.bracketed && word != "" && strings.HasPrefix(word, strings.ToUpper(o.typed)) {
			o.add(word, word, "")
		}
	}
}

func (o *offer) cubeNames() {
	for _, cube := range o.cubes {
		if !cube.Hidden {
			o.add(cube.Name, syntax.Quote(cube.Name), "cube")
		}
	}
}
