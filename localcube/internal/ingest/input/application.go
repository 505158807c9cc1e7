package input

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"sync"
	"time"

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
	p := &pushed{Table: table, name: name, stop: end, spool: spool{news: make(chan struct{})}}
	p.start = sync.OnceFunc(func() {
		a.running.Go(func() {
			err := errors.New("the iterator ended its goroutine")
			defer func() { p.spool.end(err) }()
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
		err = errors.Join(err, p.spool.close())
	}
	return err
}

// pushed is a table of an application's.
type pushed struct {
	source.Table
	name  string
	spool spool
	// start and stop control the iterator's goroutine.
	start, stop func()
}

func (p *pushed) columns() []source.Column { return p.Columns }

// produce writes each row as a byte, which lets a row have no columns, and its values.
func (p *pushed) produce(ctx context.Context) error {
	if p.Rows == nil {
		return nil
	}
	var block []byte
	var number int64
	for row, err := range p.Rows {
		number++
		if err == nil {
			block, err = p.appendRow(block, row)
		}
		if err != nil {
			return fmt.Errorf("table %s, row %d: %w", p.name, number, err)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if len(block) >= spoolBlock {
			if err := p.spool.add(block); err != nil {
				return err
			}
			block = block[:0]
		}
	}
	if len(block) == 0 {
		return nil
	}
	return p.spool.add(block)
}

func (p *pushed) appendRow(block []byte, row []any) ([]byte, error) {
	if len(row) != len(p.Columns) {
		return nil, fmt.Errorf("it has %d values for %d columns", len(row), len(p.Columns))
	}
	block = append(block, 0)
	for i, v := range row {
		value, err := goValue(v)
		if err != nil {
			return nil, fmt.Errorf("column %s: %w", p.Columns[i].Name, err)
		}
		block = appendValue(block, value)
	}
	return block, nil
}

func (p *pushed) scan(ctx context.Context, s *scan) error {
	pattern := chunk{name: "table " + p.name, unit: "row", width: len(p.Columns)}
	for i := range p.Columns {
		pattern.places = append(pattern.places, i)
	}
	p.start()
	out := rowWriter{scan: s, pattern: &pattern}
	var number int64
	for index := 0; ; index++ {
		block, err := p.spool.block(ctx, index)
		if err != nil {
			return err
		}
		if block == nil {
			out.flush()
			return nil
		}
		for values := (blockReader{data: block, text: string(block)}); values.at < len(block); {
			values.at++
			number++
			cells, err := out.add(ctx, number)
			if err != nil {
				return err
			}
			for i := range cells {
				cells[i] = values.value()
			}
		}
	}
}

// goValue converts what an application or a driver gives.
func goValue(v any) (olap.Value, error) {
	switch v := v.(type) {
	case nil:
		return olap.Value{}, nil
	case int64:
		return olap.IntValue(v), nil
	case int:
		return olap.IntValue(int64(v)), nil
	case float64:
		return olap.FloatValue(v), nil
	case float32:
		return olap.FloatValue(Widen(v)), nil
	case string:
		return olap.TextValue(v), nil
	case []byte:
		return olap.TextValue(string(v)), nil
	case bool:
		return olap.BoolValue(v), nil
	case time.Time:
		return olap.DateValue(v), nil
	case olap.Value:
		return v, nil
	}
	switch r := reflect.ValueOf(v); {
	case r.CanUint() && r.Uint() > math.MaxInt64:
		return olap.TextValue(strconv.FormatUint(r.Uint(), 10)), nil
	case r.Kind() == reflect.Pointer && !r.IsNil() && !r.Type().Implements(reflect.TypeFor[driver.Valuer]()):
		return goValue(r.Elem().Interface())
	}
	plain, err := driver.DefaultParameterConverter.ConvertValue(v)
	if err != nil {
		return olap.Value{}, err
	}
	if !driver.IsValue(plain) || reflect.TypeOf(plain) == reflect.TypeOf(v) {
		return olap.Value{}, fmt.Errorf("a %T cannot be read", v)
	}
	return goValue(plain)
}

// Widen returns the float64 that is spelled as f is, so that 1.1 stays 1.1.
func Widen(f float32) float64 {
	wide, _ := strconv.ParseFloat(strconv.FormatFloat(float64(f), 'g', -1, 32), 64)
	return wide
}
