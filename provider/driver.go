package provider

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"math"
	"slices"
	"sync"

	"github.com/pivotkit/pivotkit/internal/cube/flatten"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/olap"
)

func init() { sql.Register("pivot", sqlDriver{}) }

// NewConnector lets [sql.OpenDB] use a connection that is already open, and
// stays the caller's to close. sql.Open("pivot", connection) opens its own.
//
// A [sql.DB] is one session, however many connections its pool makes: a member
// that one Exec creates is there for every later Query. Results are flattened,
// with a row for each tuple after the first axis. An empty cell is NULL, a
// decimal is a string with all its digits, and a failed cell fails the query.
// A drill-through with no MAXROWS gives all its facts.
// Parameters are given with [sql.Named]. There are no transactions.
func NewConnector(conn *Conn) driver.Connector { return &connector{conn: conn} }

type sqlDriver struct{}

func (d sqlDriver) Open(connection string) (driver.Conn, error) {
	conn, err := Open(context.Background(), connection)
	if err != nil {
		return nil, err
	}
	return &sqlConn{conn: conn, owned: true}, nil
}

func (sqlDriver) OpenConnector(connection string) (driver.Connector, error) {
	config, err := ParseConfig(connection)
	if err != nil {
		return nil, err
	}
	return &connector{config: &config}, nil
}

type connector struct {
	config *Config // nil if conn is the caller's

	mu   sync.Mutex
	conn *Conn
}

func (c *connector) Driver() driver.Driver { return sqlDriver{} }

func (c *connector) Connect(ctx context.Context) (_ driver.Conn, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn == nil && c.config == nil {
		return nil, errNoDataSource
	}
	if c.conn == nil {
		if c.conn, err = OpenConfig(ctx, *c.config); err != nil {
			return nil, err
		}
	}
	return &sqlConn{conn: c.conn}, nil
}

// Close is called by [sql.DB.Close].
func (c *connector) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.config == nil || c.conn == nil {
		return nil
	}
	return c.conn.Close()
}

type sqlConn struct {
	conn  *Conn
	owned bool
}

func (c *sqlConn) Close() error {
	if c.owned {
		return c.conn.Close()
	}
	return nil
}

func (c *sqlConn) Begin() (driver.Tx, error) {
	return nil, &Error{
		Kind: olap.ErrUnsupported, Message: "there are no transactions; to read one version throughout, set Default Isolation Mode=True",
	}
}

func (c *sqlConn) Ping(ctx context.Context) error {
	_, err := c.conn.Status(ctx)
	return err
}

// CheckNamedValue lets through what [Param] takes, and leaves the rest to database/sql.
func (c *sqlConn) CheckNamedValue(arg *driver.NamedValue) error {
	if _, ok := arg.Value.(driver.Valuer); ok {
		return driver.ErrSkip
	}
	_, err := valueOf(arg.Value)
	return err
}

func (c *sqlConn) run(ctx context.Context, mdx string, args []driver.NamedValue) (*Cellset, error) {
	params := make([]Param, len(args))
	for i, arg := range args {
		params[i] = Param{arg.Name, arg.Value}
	}
	return c.conn.measure(ctx, mdx, params, func(ctx context.Context, b backend, s *run.Statement) (*Cellset, error) {
		return c.conn.execute(ctx, b, withAllFacts(s))
	})
}

// withAllFacts lifts the bound on a drill-through that names none, as rows
// cannot warn that there are more. Max Cells still holds.
func withAllFacts(s *run.Statement) *run.Statement {
	drill, ok := s.Tree().(*syntax.DrillThrough)
	if !ok || drill.MaxRows > 0 {
		return s
	}
	all := *drill // other statements may share the tree
	all.MaxRows = math.MaxInt32
	return s.Rewritten(&all)
}

func (c *sqlConn) ExecContext(ctx context.Context, mdx string, args []driver.NamedValue) (driver.Result, error) {
	if _, err := c.run(ctx, mdx, args); err != nil {
		return nil, err
	}
	return driver.RowsAffected(0), nil
}

func (c *sqlConn) QueryContext(ctx context.Context, mdx string, args []driver.NamedValue) (driver.Rows, error) {
	result, err := c.run(ctx, mdx, args)
	if err != nil {
		return nil, err
	}
	table, err := flatten.Table(ctx, result, c.conn.Members)
	if err != nil {
		return nil, err
	}
	return &sqlRows{c.typed(ctx, result, table.Columns), table.Rows}, nil
}

// typed gives a column of cells that has no value the type of its measure, so
// that the types do not depend on the data.
func (c *sqlConn) typed(ctx context.Context, result *Cellset, columns []olap.Column) []olap.Column {
	if len(result.Axes) == 0 || !slices.ContainsFunc(columns, func(c olap.Column) bool { return c.Type == olap.Empty }) {
		return columns
	}
	cube, err := c.conn.Cube(ctx, result.Cube)
	if err != nil {
		return columns // VARIANT is vague, but true
	}
	tuples := result.Axes[0].Tuples
	for i, tuple := range tuples {
		column := &columns[len(columns)-len(tuples)+i]
		empty := true
		for cell := i; cell < len(result.Cells); cell += len(tuples) {
			empty = empty && result.Cells[cell].Value.IsEmpty()
		}
		for _, measure := range cube.Measures {
			if empty && slices.ContainsFunc(tuple, func(m *Member) bool { return m.UniqueName == measure.UniqueName }) {
				column.Type = measure.Type
			}
		}
	}
	return columns
}

func (c *sqlConn) Prepare(mdx string) (driver.Stmt, error) {
	s, err := c.conn.db.parse(context.Background(), mdx)
	if err != nil {
		return nil, err
	}
	if s.Mistake() != nil && c.conn.db.xmla == nil {
		return nil, s.Mistake()
	}
	return &sqlStmt{c, mdx}, nil
}

type sqlStmt struct {
	conn *sqlConn
	mdx  string
}

func (s *sqlStmt) Close() error { return nil }

// NumInput tells database/sql, in its own convention, not to count the arguments.
func (s *sqlStmt) NumInput() int { return -1 }

func (s *sqlStmt) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.mdx, args)
}

func (s *sqlStmt) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.mdx, args)
}

// Exec and Query are required of a statement, but database/sql calls the two above.
func (s *sqlStmt) Exec([]driver.Value) (driver.Result, error) { return nil, olap.ErrUnsupported }
func (s *sqlStmt) Query([]driver.Value) (driver.Rows, error)  { return nil, olap.ErrUnsupported }
