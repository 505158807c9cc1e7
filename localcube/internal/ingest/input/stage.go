package input

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/safefile"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/dialect"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/rounding"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/sqldb"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// staging is the SQL that runs over files.
const staging = dialect.SQLite

// staged is a temporary database with the tables that some SQL names.
type staged struct {
	uri     string
	columns []source.Column // of all its tables
}

// stageQuery makes a query over files stand for a table. It also returns the precision of each column.
func (s *Source) stageQuery(ctx context.Context, table Table, name string) (relation, []rounding.Precision, error) {
	tokens := staging.Tokens(table.SQL)
	copies, err := s.stage(ctx, tokens, table)
	if err != nil {
		return nil, nil, err
	}
	db := &database{sqldb.OpenTemporary(copies.uri)}
	s.onClose(db.Pool.Close)
	estimate := rounding.EstimateOf(tokens, copies.columns)
	t, err := db.open(ctx, estimate.SQL(), name)
	if err != nil {
		return nil, nil, err
	}
	precisions := make([]rounding.Precision, len(t.header))
	for i, c := range t.header {
		precisions[i] = estimate.Column(c.Name)
	}
	return t, precisions, nil
}

// stage copies the columns that some SQL names, of the tables that it names.
func (s *Source) stage(ctx context.Context, tokens []dialect.Token, reader Table) (staged, error) {
	dir, err := os.MkdirTemp("", "pivot-")
	if err != nil {
		return staged{}, err
	}
	s.onClose(func() error { return os.RemoveAll(dir) })
	copies := staged{uri: safefile.URI(filepath.Join(dir, "staged.db"), "_sync=0&_journal=OFF&_busy_timeout=10000")}
	db := sqldb.OpenTemporary(copies.uri).Pool
	defer db.Close()
	db.SetMaxOpenConns(1)
	// A source of their own keeps these reads from waiting for the table that
	// needs them, and from restarting the caller's work.
	own := newSource(s.catalog, Config{Options: s.config.Options, Warn: func(message string) { s.warn("%s", message) }})
	names, err := s.Tables(ctx)
	if err != nil {
		return staged{}, err
	}
	options := reader.Options
	options.Sheet = ""
	options.Types = nil
	for _, name := range tableUses(tokens, names) {
		err := Retry(func() error {
			columns, err := own.copyTable(ctx, db, Table{Name: name, Options: options}, reader.Options.Types, tokens)
			copies.columns = append(copies.columns, columns...)
			return err
		})
		if err != nil {
			return staged{}, err
		}
	}
	return copies, nil
}

// tableUses returns the tables that some SQL selects from, as it spells them.
func tableUses(tokens []dialect.Token, names []string) []string {
	var used []string
	inFrom := []bool{false} // at each depth of parentheses
	for i, t := range tokens {
		top := len(inFrom) - 1
		switch {
		case t.Text == "(":
			inFrom = append(inFrom, inFrom[top])
		case t.Text == ")" && top > 0:
			inFrom = inFrom[:top]
		case t.Is("FROM", "SELECT", "WHERE", "GROUP", "ORDER"):
			inFrom[top] = t.Is("FROM")
		case inFrom[top] && t.Name != "" && (tokens[i-1].Is("FROM", "JOIN") || tokens[i-1].Text == "," || tokens[i-1].Text == "("):
			known := hasName(t.Name, names) || t.Kind == dialect.QuotedName && strings.ContainsAny(t.Name, ".*")
			if known && !slices.ContainsFunc(used, func(u string) bool { return strings.EqualFold(u, t.Name) }) {
				used = append(used, t.Name)
			}
		}
	}
	return used
}

func selectsAll(tokens []dialect.Token) bool {
	for i, t := range tokens {
		if t.Is("NATURAL") || t.Text == "*" && i > 0 &&
			(tokens[i-1].Is("SELECT", "DISTINCT", "ALL") || tokens[i-1].Text == "," || tokens[i-1].Text == ".") {
			return true
		}
	}
	return false
}

func (s *Source) copyTable(
	ctx context.Context, db *sql.DB, table Table, types map[string]string, tokens []dialect.Token,
) ([]source.Column, error) {
	all, err := s.Columns(ctx, table)
	if err != nil {
		return nil, err
	}
	uses := columnUses(tokens, namesOf(all))
	for _, c := range all {
		if selectsAll(tokens) && !slices.ContainsFunc(uses, func(u columnUse) bool { return u.field.Column == c.Name }) {
			uses = append(uses, columnUse{name: c.Name, field: Field{Column: c.Name}})
		}
	}
	query := Query{Table: table}
	for _, use := range uses {
		column, _ := findName(use.field.Column, namesOf(all)) // it was taken from them
		if fixed, err := parseType(types[use.name]); err == nil {
			use.field.As = fixed.As
			use.field.Scale = fixed.Scale
		} else if use.arithmetic && all[column].Type == olap.Text {
			use.field.As = Number
		}
		query.Fields = append(query.Fields, use.field)
	}
	rows, err := s.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	for i, use := range uses {
		rows.Columns[i].Name = use.name
	}
	into, err := newLoader(ctx, db, staging.Quote(table.Name), rows.Columns)
	if err != nil {
		return nil, err
	}
	err = rows.Each(ctx, 1, func(_ int, b *Batch) error {
		if err := b.Err(); err != nil {
			return err
		}
		return into.load(ctx, b, vector.Sequence(0, b.Rows))
	})
	if err != nil {
		return nil, err
	}
	return rows.Columns, nil
}
