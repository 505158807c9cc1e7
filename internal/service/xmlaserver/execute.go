package xmlaserver

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/flatten"
	"github.com/pivotkit/pivotkit/internal/cube/wire"
	"github.com/pivotkit/pivotkit/internal/service/run"
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// execute answers a Statement.
func (c *call) execute(ctx context.Context) (content, error) {
	statement, err := run.Parse(ctx, mdxparse.Limits{}, c.request.command.Text)
	if err != nil {
		return nil, err
	}
	if err := run.XMLAServer.Check(&statement); err != nil { // before anything is charged or opened for it
		return nil, err
	}
	statement.Params, err = c.request.values()
	if err != nil {
		return nil, err
	}
	if statement.Class() == run.Defines {
		if err := c.chargeText(statement.Text); err != nil {
			return nil, err
		}
	}
	return c.restarting(func() (content, error) { return c.answer(ctx, &statement) })
}

// answer runs a statement, and reads at the same version what its reply needs besides.
func (c *call) answer(ctx context.Context, statement *run.Statement) (content, error) {
	db, err := c.database(c.request.catalog)
	if err != nil {
		return nil, err
	}
	if statement.Class() == run.Defines {
		if err := c.keepDefinitions(ctx, db); err != nil {
			return nil, err
		}
	}
	runner := run.Runner{Door: run.XMLAServer, Backend: db, Catalogs: func() (*discover.Server, error) {
		server, err := c.view()
		server.Catalog = db.name
		return server, err
	}}
	result, err := runner.Run(ctx, statement)
	switch {
	case err != nil:
		return nil, err
	case result.Table == nil && statement.Class() != run.Reads:
		return markup(writeEmpty), nil
	case c.packs() && (result.Table != nil || !c.request.tabular):
		return c.pack(ctx, (*wire.Result)(result))
	case result.Table != nil:
		return c.tabular(ctx, result.Table, result)
	case c.request.tabular:
		table, err := flatten.Table(ctx, result, db.Members)
		if err != nil {
			return nil, err
		}
		return c.tabular(ctx, table, result)
	}
	return c.multidimensional(ctx, db, result)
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
	return markup(write), c.hold(ctx, &olap.Cellset{Table: table})
}

// multidimensional answers with a result's axes and cells.
func (c *call) multidimensional(ctx context.Context, db *database, result *olap.Cellset) (content, error) {
	snapshot, err := db.pin(ctx)
	if err != nil {
		return nil, err
	}
	d := &dataset{Cellset: *result, updated: snapshot.Version().Time}
	if !c.request.detailed {
		d.cube, err = run.FindCube(ctx, db, result.Cube, olap.Span{})
		if err != nil {
			return nil, err
		}
		if err := d.addDefaults(ctx, db); err != nil {
			return nil, err
		}
	}
	return markup(func(w *writer) { w.dataset(d) }), c.hold(ctx, result)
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
