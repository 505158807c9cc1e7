package xmlaserver

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/flatten"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// execute runs a Statement. Only those listed here are ever run, so one that
// writes a file or carries SQL is refused whatever the evaluator would do.
func (c *call) execute(ctx context.Context) (content, error) {
	text := c.request.command.Text
	statement, err := engine.Parse(ctx, mdxparse.Limits{}, text)
	if err != nil {
		return nil, errs.OnServer(err)
	}
	params, err := c.request.values()
	if err != nil {
		return nil, err
	}
	switch statement := statement.(type) {
	case *syntax.Select, *syntax.DrillThrough, *syntax.Explain:
		return c.evaluate(ctx, statement, params)
	case *syntax.Create, *syntax.CreateSubcube, *syntax.Drop:
		return writeEmpty, c.define(ctx, statement, params, len(text))
	case *syntax.SystemSelect:
		return c.selectSystem(ctx, statement, params)
	case *syntax.RefreshCube: // every request reads the current version anyway
		db, err := c.open(ctx, c.request.catalog, false)
		if err == nil && !statement.Cube.Last().Is("CURRENTCUBE") {
			_, err = db.cube(ctx, statement.Cube.Last().Text)
		}
		return writeEmpty, err
	case *syntax.CreateCube, *syntax.InsertInto, *syntax.CreateGlobalCube:
		return nil, errs.New(olap.ErrDenied, "a server does not make cube files for its clients; run pivot save against it")
	default:
		return nil, errs.New(olap.ErrUnsupported, "this statement belongs in a cube's script")
	}
}

func (c *call) define(ctx context.Context, statement syntax.Statement, params map[string]olap.Value, size int) error {
	if c.session == nil {
		return errs.New(olap.ErrBadRequest, "CREATE and DROP need an XMLA session: send a BeginSession header, or use WITH")
	}
	if err := c.handler.sessions.charge(c.session, int64(size), &c.handler.options); err != nil {
		return err
	}
	db, err := c.open(ctx, c.request.catalog, true)
	if err == nil {
		err = c.change(ctx, db, statement, params)
	}
	return err
}

func (c *call) selectSystem(ctx context.Context, statement *syntax.SystemSelect, params map[string]olap.Value) (content, error) {
	server, err := c.view()
	if err != nil {
		return nil, err
	}
	if server.Catalog, err = c.databaseNamed(c.request.catalog); err != nil {
		return nil, err
	}
	table, err := server.Select(ctx, statement, params)
	if err != nil {
		return nil, err
	}
	return c.tabular(ctx, table, &olap.Cellset{})
}

// tabular answers with the rows that a result has, or was flattened to.
func (c *call) tabular(ctx context.Context, table *olap.Table, result *olap.Cellset) (content, error) {
	remarks := &olap.Cellset{Version: result.Version, Volatile: result.Volatile, Filters: result.Filters}
	warnings := result.Warnings
	write := func(w *writer) {
		rows := w.tabulated(table, warnings)
		rows.remarks = remarks
		w.rowset(rows)
	}
	return write, c.hold(ctx, &olap.Cellset{Table: table})
}

func (c *call) evaluate(ctx context.Context, statement syntax.Statement, params map[string]olap.Value) (content, error) {
	db, err := c.open(ctx, c.request.catalog, false)
	if err != nil {
		return nil, err
	}
	result, err := db.engine.Execute(ctx, db.snapshot, statement, params)
	if err != nil {
		return nil, errs.OnServer(err)
	}
	result.Version = db.snapshot.Version().ID
	table := result.Table
	if table == nil && c.request.tabular {
		if table, err = flatten.Table(ctx, result, db.Members); err != nil {
			return nil, err
		}
	}
	if table != nil {
		return c.tabular(ctx, table, result)
	}
	d := &dataset{Cellset: *result, updated: db.snapshot.Version().Time}
	if !c.request.detailed {
		if d.cube, err = db.cube(ctx, result.Cube); err == nil {
			err = d.addDefaults(ctx, db)
		}
	}
	if err != nil {
		return nil, err
	}
	return func(w *writer) { w.dataset(d) }, c.hold(ctx, result)
}

// addDefaults puts in the slicer the default member of every hierarchy that the
// statement does not mention, as Excel expects.
func (d *dataset) addDefaults(ctx context.Context, db *database) error {
	used := slices.Clone(d.Slicer.Hierarchies)
	for _, axis := range d.Axes {
		used = append(used, axis.Hierarchies...)
	}
	var defaults olap.Tuple
	for _, dimension := range d.cube.Dimensions {
		for _, h := range dimension.Hierarchies {
			if h.DefaultMember == "" || slices.Contains(used, h.UniqueName) {
				continue
			}
			found, err := db.Members(ctx, olap.MemberQuery{Cube: d.Cube, Of: h.DefaultMember, Limit: 1})
			if err != nil {
				return err
			}
			defaults = append(defaults, found...)
		}
	}
	written := d.Slicer
	if len(written.Hierarchies) == 0 {
		written.Tuples = []olap.Tuple{nil}
	}
	d.Slicer = olap.Axis{Hierarchies: slices.Clone(written.Hierarchies)}
	for _, m := range defaults {
		d.Slicer.Hierarchies = append(d.Slicer.Hierarchies, m.Hierarchy)
	}
	for _, tuple := range written.Tuples {
		d.Slicer.Tuples = append(d.Slicer.Tuples, slices.Concat(tuple, defaults))
	}
	return nil
}
