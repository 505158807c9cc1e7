package input

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/dialect"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// program works out the expressions of a plan over rows that no database holds.
// Each batch's operands go through a table in memory, so that nothing grows
// with the file and every row keeps its line.
type program struct {
	operands  []int // outputs
	columns   []source.Column
	results   []int // outputs
	statement string
	staged    string // the file that has the tables of subqueries, or ""
}

const batchTable = "temp.`pivot batch`"

// addExpressions makes sure of what the plan's expressions need.
func (p *plan) addExpressions(ctx context.Context, pushed bool) error {
	if pushed && p.table.relation.(*sqlTable).dialect != dialect.SQLite {
		return nil
	}
	program := &program{}
	var items []string
	var all []dialect.Token
	for i := range len(p.outputs) {
		o := p.outputs[i]
		if o.column >= 0 {
			continue
		}
		tokens := staging.Tokens(o.sql)
		operands, err := p.operands(ctx, tokens)
		if err != nil {
			return err
		}
		var columns []source.Column
		for _, operand := range operands {
			columns = append(columns, operand.Column)
			if !pushed {
				program.addOperand(p, operand)
			}
		}
		p.outputs[i].places = exactPlaces(tokens, columns)
		program.results, items, all = append(program.results, i), append(items, overFiles(tokens)), append(all, tokens...)
	}
	if pushed || len(items) == 0 {
		return nil
	}
	if slices.ContainsFunc(all, func(t dialect.Token) bool { return t.Is("OVER") }) {
		return fmt.Errorf("%s: %w", p.table.title(p.table.relation), errManyRows)
	}
	stem, _ := splitName(p.table.name.Name)
	alias := staging.Quote(cmp.Or(p.table.name.Alias, stem, "rows"))
	program.statement = fmt.Sprintf("SELECT %s FROM %s AS %s ORDER BY %[3]s._rowid_", strings.Join(items, ", "), batchTable, alias)
	p.program = program
	if !slices.ContainsFunc(all, func(t dialect.Token) bool { return t.Is("SELECT") }) {
		return nil
	}
	staged, err := p.table.source.stage(ctx, all, p.table.name)
	program.staged = staged.uri
	return err
}

var errManyRows = fmt.Errorf("%w: an expression sees one row at a time; for sums and windows, let a query stand for the table", olap.ErrUnsupported)

// operand is a column that an expression names, under the name that it uses.
type operand struct {
	source.Column
	output output
}

func (p *plan) operands(ctx context.Context, tokens []dialect.Token) ([]operand, error) {
	var operands []operand
	for _, use := range columnUses(tokens, p.table.names) {
		outputs, err := p.table.outputs(ctx, []Field{use.field})
		if err == nil && use.field.As == Any && use.arithmetic && outputs[0].format.Type == olap.Text {
			outputs, err = p.table.outputs(ctx, []Field{{Column: use.field.Column, As: Number}})
		}
		if err != nil {
			return nil, err
		}
		format := outputs[0].format
		operands = append(operands, operand{source.Column{Name: use.name, Type: format.Type, Scale: format.Scale}, outputs[0]})
	}
	return operands, nil
}

func (g *program) addOperand(p *plan, o operand) {
	if i := slices.IndexFunc(g.columns, func(c source.Column) bool { return strings.EqualFold(c.Name, o.Name) }); i >= 0 {
		if o.output.kind == Number {
			g.columns[i], p.outputs[g.operands[i]] = o.Column, o.output
		}
		return
	}
	g.columns, g.operands = append(g.columns, o.Column), append(g.operands, len(p.outputs))
	p.outputs = append(p.outputs, o.output)
}

// columnUse is a column's name in some SQL.
type columnUse struct {
	name  string
	field Field
	// arithmetic says that it is added or multiplied, where SQLite would take
	// stray text for 0.
	arithmetic bool
}

func columnUses(tokens []dialect.Token, names []string) []columnUse {
	var uses []columnUse
	at := func(i int) dialect.Token {
		if i < 0 || i >= len(tokens) {
			return dialect.Token{}
		}
		return tokens[i]
	}
	isOperator := func(t dialect.Token) bool {
		return t.Kind == dialect.Symbol && t.Text != "" && strings.Contains("+-*/%", t.Text)
	}
	for i, t := range tokens {
		column := -1
		if next := at(i + 1).Text; t.Name != "" && next != "." && (next != "(" || t.Kind == dialect.QuotedName) {
			column = findName(t.Name, names)
		}
		if column < 0 {
			continue
		}
		before := i - 1
		if at(before).Text == "." {
			before -= 2
		}
		summed := at(before).Text == "(" && at(before-1).Is("SUM", "AVG", "TOTAL", "ABS", "ROUND") && (at(i+1).Text == ")" || at(i+1).Text == ",")
		arithmetic := summed || isOperator(at(i+1)) || isOperator(at(before))
		if seen := slices.IndexFunc(uses, func(u columnUse) bool { return strings.EqualFold(u.name, t.Name) }); seen >= 0 {
			uses[seen].arithmetic = uses[seen].arithmetic || arithmetic
		} else {
			uses = append(uses, columnUse{t.Name, Field{Column: names[column]}, arithmetic})
		}
	}
	return uses
}

// overFiles rewrites SQL for staged rows. Whether a file's column is of whole
// numbers is an accident of its values, so division never rounds.
func overFiles(tokens []dialect.Token) string {
	var b strings.Builder
	for _, t := range tokens {
		if t.Spaced {
			b.WriteByte(' ')
		}
		if t.Text == "/" {
			b.WriteString(" * 1.0 ")
		}
		b.WriteString(t.Text)
	}
	return staging.Embed(b.String())
}

// exactPlaces returns how many decimal places the results of some SQL can have,
// or 0 if that cannot be told. SQLite computes in floats, where 1000.01 - 1000
// is 0.00999999999999; sums and products of decimals are rounded back.
func exactPlaces(tokens []dialect.Token, columns []source.Column) int {
	most, sum, multiplies := 0, 0, false
	for i, t := range tokens {
		places := 0
		switch column := slices.IndexFunc(columns, func(c source.Column) bool { return strings.EqualFold(c.Name, t.Name) }); {
		case t.Text == "/" || column >= 0 && columns[column].Type == olap.Float:
			return 0
		case t.Text == "*":
			multiplies = true
		case t.Kind == dialect.Number:
			if strings.ContainsAny(t.Text, "eE") {
				return 0
			}
			_, fraction, _ := strings.Cut(t.Text, ".")
			places = len(fraction)
		case t.Kind == dialect.Word && i+1 < len(tokens) && tokens[i+1].Text == "(" && !keepsPlaces(t):
			return 0
		case column >= 0:
			places = int(columns[column].Scale)
		}
		most, sum = max(most, places), sum+places
	}
	if multiplies {
		return sum
	}
	return most
}

func keepsPlaces(t dialect.Token) bool {
	return t.Is("ABS", "COALESCE", "IFNULL", "NULLIF", "IIF", "MIN", "MAX", "SUM", "TOTAL", "COUNT", "ROUND", "CAST", "SIGN",
		"DATE", "STRFTIME", "SUBSTR", "LOWER", "UPPER", "TRIM", "LENGTH",
		"CASE", "WHEN", "THEN", "ELSE", "IN", "AND", "OR", "NOT", "EXISTS", "SELECT", "FROM", "JOIN", "ON", "USING", "WHERE", "AS", "BY", "OVER")
}

// denoise rounds a float to some places, if it is all but that already.
func denoise(v olap.Value, places int) olap.Value {
	if places == 0 || v.Type() != olap.Float || places > olap.MaxScale {
		return v
	}
	power := float64(powers[places])
	scaled := v.Float() * power
	if whole := math.Round(scaled); math.Abs(whole) < 1e15 && math.Abs(whole-scaled) < 0.05 {
		return olap.FloatValue(whole / power)
	}
	return v
}
