package input

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqlexpr"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// program works out some expressions of a plan, batch by batch, over rows that no
// database holds. Package sqlexpr knows either all of its items or none.
type program struct {
	operands []int // outputs
	columns  []source.Column
	results  []int    // outputs
	items    []string // the SQL of each
	alias    string   // of the table, quoted
	staged   string   // the file that has the tables of subqueries, or ""
}

func (g *program) statement() string {
	return fmt.Sprintf("SELECT %s FROM %s AS %s ORDER BY %[3]s._rowid_", strings.Join(g.items, ", "), batchTable, g.alias)
}

const batchTable = "temp.`pivot batch`"

// addExpressions makes sure of what the plan's expressions need.
func (p *plan) addExpressions(ctx context.Context, pushed bool) error {
	if pushed && p.table.relation.(*sqlTable).Dialect != dialect.SQLite {
		return nil
	}
	program := &program{}
	var all []dialect.Token
	for i := range len(p.outputs) {
		o := p.outputs[i]
		if !o.isExpression() {
			if p.table.precisions != nil {
				p.outputs[i].precision = p.table.precisions[o.column]
			}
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
		if pushed {
			p.outputs[i].places = rounding.EstimateOf(tokens, columns).Whole.RoundsTo()
		}
		program.results = append(program.results, i)
		all = append(all, tokens...)
	}
	if pushed || len(program.results) == 0 {
		return nil
	}
	return p.compile(ctx, program, all)
}

// compile divides a program between sqlexpr and SQLite, given the tokens of all its expressions, and stages the tables of their subqueries.
func (p *plan) compile(ctx context.Context, whole *program, all []dialect.Token) error {
	if slices.ContainsFunc(all, func(t dialect.Token) bool { return t.Is("OVER") }) {
		return fmt.Errorf("%s: %w", p.table.title(p.table.relation), errManyRows)
	}
	stem, _ := splitName(p.table.name.Name)
	alias := staging.Quote(cmp.Or(p.table.name.Alias, stem, "rows"))
	known := &program{alias: alias}
	others := &program{alias: alias}
	columns := whole.columns
	if slices.ContainsFunc(all, func(t dialect.Token) bool { return t.Is("SELECT") }) {
		staged, err := p.table.source.stage(ctx, all, p.table.name)
		if err != nil {
			return err
		}
		others.staged = staged.uri
		columns = slices.Concat(columns, staged.columns)
	}
	for _, i := range whole.results {
		tokens := staging.Tokens(p.outputs[i].sql)
		estimate := rounding.EstimateOf(tokens, columns)
		p.outputs[i].precision = estimate.Whole
		part := others
		if _, ok := sqlexpr.Compile(estimate.SQL(), whole.columns); ok {
			part = known
		}
		part.results = append(part.results, i)
		part.items = append(part.items, estimate.SQL())
		part.takeOperands(whole, tokens)
	}
	p.programs = slices.DeleteFunc([]*program{known, others}, func(g *program) bool { return len(g.results) == 0 })
	return nil
}

// takeOperands adds those of another program's operands that some SQL names.
func (g *program) takeOperands(whole *program, tokens []dialect.Token) {
	for i, c := range whole.columns {
		named := slices.ContainsFunc(tokens, func(t dialect.Token) bool { return strings.EqualFold(t.Name, c.Name) })
		if named && !slices.Contains(g.operands, whole.operands[i]) {
			g.operands = append(g.operands, whole.operands[i])
			g.columns = append(g.columns, c)
		}
	}
}

var errManyRows = fmt.Errorf("%w: an expression sees one row at a time; for sums and windows, let a query stand for the table",
	olap.ErrUnsupported)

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
			g.columns[i] = o.Column
			p.outputs[g.operands[i]] = o.output
		}
		return
	}
	g.columns = append(g.columns, o.Column)
	g.operands = append(g.operands, len(p.outputs))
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
		if next := at(i + 1).Text; t.Name == "" || next == "." || next == "(" && t.Kind != dialect.QuotedName {
			continue // no name, or that of a table or a function
		}
		column, ok := findName(t.Name, names)
		if !ok {
			continue
		}
		before := i - 1
		if at(before).Text == "." {
			before -= 2
		}
		summed := at(before).Text == "(" && at(before-1).Is("SUM", "AVG", "TOTAL", "ABS", "ROUND") &&
			(at(i+1).Text == ")" || at(i+1).Text == ",")
		arithmetic := summed || isOperator(at(i+1)) || isOperator(at(before))
		if seen := slices.IndexFunc(uses, func(u columnUse) bool { return strings.EqualFold(u.name, t.Name) }); seen >= 0 {
			uses[seen].arithmetic = uses[seen].arithmetic || arithmetic
		} else {
			uses = append(uses, columnUse{t.Name, Field{Column: names[column]}, arithmetic})
		}
	}
	return uses
}
