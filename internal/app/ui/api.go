package ui

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"unicode/utf16"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/app/render/export"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
	"github.com/pivotkit/pivotkit/provider"
)

const (
	maxRequestBytes = 16 << 20
	membersPerPage  = 100
	factsShown      = 500
	factsExported   = 1_000_000
)

// download is a reply that is not JSON.
type download []byte

// failure is an error as the page gets it. From and To are what to select in
// MDX, in a browser's units.
type failure struct {
	Message string `json:"message"`
	MDX     string `json:"mdx,omitempty"`
	From    int    `json:"from"`
	To      int    `json:"to"`
}

func (f *failure) Error() string { return f.Message }

// failureIn ties an error to the statement that caused it.
func failureIn(mdx string, err error) error {
	f := &failure{Message: err.Error(), MDX: mdx}
	if mistake, ok := errors.AsType[*provider.Error](err); ok {
		units := func(p olap.Position) int { return len(utf16.Encode([]rune(mdx[:min(max(p.Offset, 0), len(mdx))]))) }
		f.From = units(mistake.Span.Start)
		f.To = units(mistake.Span.End)
	}
	return f
}

func endpoint[Request, Reply any](serve func(context.Context, Request) (Reply, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request Request
		var reply any
		err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequestBytes)).Decode(&request)
		if err != nil {
			err = fmt.Errorf("the view in the address cannot be read: %w", err)
		} else {
			reply, err = serve(r.Context(), request)
		}
		if file, ok := reply.(download); ok && err == nil {
			w.Header().Set("Content-Type", "application/octet-stream")
			_, _ = w.Write(file) // a browser that has gone needs no answer
			return
		}
		w.Header().Set("Content-Type", "application/json")
		if err != nil {
			f, ok := errors.AsType[*failure](err)
			if !ok {
				f = &failure{Message: err.Error()}
			}
			reply = map[string]*failure{"error": f}
		}
		_ = json.NewEncoder(w).Encode(reply) // likewise
	})
}

// catalog is the database as the field list shows it.
type catalog struct {
	Database string         `json:"database"`
	Notice   string         `json:"notice"`
	Cubes    []string       `json:"cubes"`
	Cube     *olap.CubeInfo `json:"cube"`
}

func (s *Server) catalog(ctx context.Context, v view) (*catalog, error) {
	status, err := s.conn.Status(ctx)
	if err != nil {
		return nil, err
	}
	cubes, err := s.conn.Cubes(ctx)
	if err != nil {
		return nil, err
	}
	c := &catalog{Database: status.Database, Notice: render.FreshnessNote(status.Freshness)}
	if c.Cube, err = s.conn.Cube(ctx, v.Cube); err != nil {
		return nil, err
	}
	for _, cube := range cubes {
		if !cube.Hidden || cube.Name == c.Cube.Name {
			c.Cubes = append(c.Cubes, cube.Name)
		}
	}
	return c, nil
}

type memberPage struct {
	Members []member `json:"members"`
	More    bool     `json:"more"`
}

func (s *Server) members(ctx context.Context, query struct {
	Cube, Of, Search string
	Children         bool
	Offset           int
}) (*memberPage, error) {
	q := provider.MemberQuery{Cube: query.Cube, Of: query.Of, Search: query.Search, Offset: query.Offset, Limit: membersPerPage + 1}
	if query.Children {
		q.Relatives = olap.Children
	}
	found, err := s.conn.Members(ctx, q)
	return &memberPage{describeAll(found[:min(len(found), membersPerPage)]), len(found) > membersPerPage}, err
}

// answer is a statement with its result.
type answer struct {
	mdx    string
	result *provider.Cellset
}

// run answers a view, from the last answer if reuse allows and the data has not changed.
func (s *Server) run(ctx context.Context, v view, reuse bool) (answer, error) {
	mdx := v.MDX
	if mdx == "" {
		var err error
		if mdx, err = v.write(ctx, s.conn); err != nil {
			return answer{}, err
		}
	}
	s.mu.Lock()
	last := s.last
	s.mu.Unlock()
	if reuse && last.mdx == mdx {
		status, err := s.conn.Status(ctx)
		if err == nil && status.Version == last.result.Version && status.Freshness.Offline == last.result.Freshness.Offline {
			return last, nil
		}
	}
	if err := checkStatement(ctx, mdx); err != nil {
		return answer{}, failureIn(mdx, err)
	}
	result, err := s.conn.Query(ctx, mdx)
	if err != nil {
		return answer{}, failureIn(mdx, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.last = answer{mdx, result}
	return s.last, nil
}

// checkStatement refuses those that change anything, since a link can carry a view.
func checkStatement(ctx context.Context, mdx string) error {
	statement, err := run.Parse(ctx, mdxparse.Limits{}, mdx)
	if err != nil {
		return err
	}
	return run.Page.Check(&statement)
}

func (s *Server) query(ctx context.Context, v view) (*window, error) {
	a, err := s.run(ctx, v, v.RowPage+v.ColumnPage > 0)
	if err != nil {
		return nil, err
	}
	w := newWindow(ctx, a.result, v.RowPage, v.ColumnPage, rowsPerPage)
	w.MDX = a.mdx
	return w, nil
}

// cellOf names one cell of a result that the page shows.
type cellOf struct {
	MDX     string
	Version string
	Cell    int
}

var errMoved = errors.New("the data has changed since the table was drawn; choose the cell again")

func (s *Server) drillThrough(ctx context.Context, c cellOf, limit int) (*provider.Cellset, error) {
	result, err := s.conn.DrillThrough(ctx, c.MDX, c.Cell, limit)
	if err != nil {
		return nil, err
	}
	if result.Version != c.Version {
		return nil, errMoved
	}
	result.Table = render.WithShortNames(result.Table)
	return result, nil
}

func (s *Server) facts(ctx context.Context, c cellOf) (*window, error) {
	result, err := s.drillThrough(ctx, c, factsShown+1)
	if err != nil {
		return nil, err
	}
	return newWindow(ctx, result, 0, 0, factsShown), nil
}

// step is a [olap.Derivation] with its values as text.
type step struct {
	Tuple   []string `json:"tuple"`
	Value   string   `json:"value"`
	Rule    string   `json:"rule"`
	Formula string   `json:"formula"`
	Filters []string `json:"filters"`
	Inputs  []step   `json:"inputs"`
	Omitted int      `json:"omitted"`
}

func stepOf(d *olap.Derivation) step {
	s := step{Tuple: d.Tuple, Value: d.Cell.Formatted(), Rule: d.Rule, Formula: d.Formula, Filters: d.Filters, Omitted: d.Omitted}
	for i := range d.Inputs {
		s.Inputs = append(s.Inputs, stepOf(&d.Inputs[i]))
	}
	return s
}

func (s *Server) why(ctx context.Context, c cellOf) (step, error) {
	derivation, err := s.conn.Why(ctx, c.MDX, c.Cell)
	if err != nil {
		return step{}, err
	}
	if status, err := s.conn.Status(ctx); err == nil && status.Version != c.Version {
		return step{}, errMoved
	}
	return stepOf(derivation), nil
}

// export writes the whole of a view, or the facts of a cell.
func (s *Server) export(ctx context.Context, request struct {
	Format string
	View   view
	Facts  *cellOf
}) (download, error) {
	format, err := render.ParseFormat(request.Format)
	if err != nil {
		return nil, err
	}
	var a answer
	if request.Facts != nil {
		if a.result, err = s.drillThrough(ctx, *request.Facts, factsExported+1); err == nil && len(a.result.Table.Rows) > factsExported {
			err = fmt.Errorf("the cell has more than %d facts; narrow it, or use DRILLTHROUGH MAXROWS in pivot query", factsExported)
		}
	} else {
		// A total would dwarf the rest of a chart.
		request.View.Totals = request.View.Totals && format != render.SVG && format != render.PNG
		a, err = s.run(ctx, request.View, true)
	}
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	err = export.Write(ctx, &file, a.result, format, render.Options{Chart: render.ChartKind(request.View.Chart)})
	return file.Bytes(), err
}
