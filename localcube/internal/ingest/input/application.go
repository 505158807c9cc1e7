package input

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/cells"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/spool"
	"github.com/pivotkit/pivotkit/localcube/internal/ingest/typing"
	"github.com/pivotkit/pivotkit/localcube/source"
	"github.com/pivotkit/pivotkit/olap"
)

// application is the catalog of a [source.Source]. It asks for each table once,
// and runs its iterator once, since a channel or a cursor cannot start again.
type application struct {
	source.Source
	running sync.WaitGroup // the iterators

	mu     sync.Mutex
	tables map[string]*pushed
}

func newApplication(rows source.Source) *application {
	return &application{Source: rows, tables: map[string]*pushed{}}
}

func (a *application) names(ctx context.Context) ([]string, error) { return a.Tables(ctx) }

func (a *application) relation(ctx context.Context, name string, _ *settings) (relation, error) {
	names, err := a.Tables(ctx)
	if err != nil {
		return nil, err
	}
	if name, err = findTable(name, names, "the source"); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.tables[name] == nil {
		p, err := a.open(ctx, name)
		if err != nil {
			return nil, err
		}
		a.tables[name] = p
	}
	return a.tables[name], nil
}

func (a *application) open(ctx context.Context, name string) (*pushed, error) {
	// An iterator may keep the context, and must outlast the read that happens to be first.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	release := context.AfterFunc(ctx, end)
	table, err := a.Table(life, name)
	if !release() {
		return nil, ctx.Err()
	}
	if err != nil {
		end()
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
	for _, c := range table.Columns {
		if c.Type > olap.Date || c.Scale > olap.MaxScale {
			end()
			return nil, fmt.Errorf("table %s: column %q has no valid type and scale", name, c.Name)
		}
	}
	p := &pushed{Table: table, name: name, stop: end, spool: spool.New()}
	p.start = sync.OnceFunc(func() {
		a.running.Go(func() {
			err := errors.New("the iterator ended its goroutine")
			defer func() { p.spool.End(err) }()
			err = guard(func() error { return p.produce(life) })
		})
	})
	return p, nil
}

// close stops the iterators that have rows left, and waits for them.
func (a *application) close() (err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, p := range a.tables {
		p.stop()
	}
	a.running.Wait()
	for _, p := range a.tables {
		err = errors.Join(err, p.spool.Close())
	}
	return err
}

// pushed is a table of an application's.
type pushed struct {
	source.Table
	name  string
	spool *spool.Spool
	// start and stop control the iterator's goroutine.
	start, stop func()
}

func (p *pushed) columns() []source.Column { return p.Columns }

// produce runs the iterator to its end, without waiting for a pass. Were it held up
// after a sample, it might keep a lock or a connection that another table needs.
func (p *pushed) produce(ctx context.Context) error {
	if p.Rows == nil {
		return nil
	}
	var number int64
	for row, err := range p.Rows {
		number++
		if err == nil {
			err = p.spool.AddWith(len(p.Columns), func(columns []cells.Column) error { return p.convert(columns, row) })
		}
		if err != nil {
			return fmt.Errorf("table %s, row %d: %w", p.name, number, err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

// convert adds a row to some columns.
func (p *pushed) convert(columns []cells.Column, row []any) error {
	if len(row) != len(columns) {
		return fmt.Errorf("it has %d values for %d columns", len(row), len(columns))
	}
	for i, v := range row {
		c := &columns[i]
		switch v := v.(type) { // the commonest types are spared two calls
		case int:
			c.AddBits(cells.Integer, int64(v))
		case int64:
			c.AddBits(cells.Integer, v)
		case float64:
			c.AddBits(cells.Float, int64(math.Float64bits(v)))
		case string:
			cells.AddText(c, v)
		default:
			value, err := typing.GoValue(v)
			if err != nil {
				return fmt.Errorf("column %s: %w", p.Columns[i].Name, err)
			}
			c.Add(value)
		}
	}
	return nil
}

func (p *pushed) scan(ctx context.Context, s *scan) error {
	pattern := chunk{name: "table " + p.name, unit: "row", firstLine: 1}
	for i := range p.Columns {
		pattern.places = append(pattern.places, place{i, true})
	}
	p.start()
	rows := p.spool.Reader()
	for {
		if more, err := rows.Next(ctx); !more {
			return err
		}
		c, err := s.next(ctx, &pattern)
		if err != nil {
			return err
		}
		rows.Rows(&c.cells, s.BatchRows)
		c.rows = c.cells.Rows
		pattern.firstLine += int64(c.rows)
		s.send(c)
	}
}
