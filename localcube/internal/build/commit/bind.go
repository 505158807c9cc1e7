package commit

import (
	"context"
	"fmt"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// bindingBytes estimates what leading the facts' keys to a dimension's rows takes:
// a copy of them, or two if the rows follow from them, and a look-up table.
func bindingBytes(d *staging.Dimension) (bytes int64) {
	const perRow = 20
	for _, l := range d.Links {
		own := l.Keys().Bytes() + perRow*int64(l.Keys().Len())
		if d.Rows != resolve.FromTable {
			own += l.Keys().Bytes()
		} else if l.Bridge != nil {
			for _, c := range l.StoredBridge.Input.Rows {
				own += c.Bytes() + perRow*int64(c.Len)
			}
		}
		bytes = max(bytes, own)
	}
	return bytes
}

// bind stores the row of a dimension that each key of the facts leads to, and reports whether some facts lie under Unknown.
func (c *Committer) bind(ctx context.Context, d *staging.Dimension) (unknown bool, err error) {
	file := c.version.File
	bindings := map[string]catalog.Ref{}
	for _, l := range d.Links {
		if l.Bridge != nil {
			if err := bindBridge(ctx, file, l); err != nil {
				return false, err
			}
			unknown = unknown || l.StoredBridge.Unknown
			continue
		}
		rows, err := l.Binding(ctx)
		if err != nil {
			return false, err
		}
		unbound, err := c.checkBinding(l, rows)
		if err != nil {
			return false, err
		}
		unknown = unknown || unbound
		name := l.FactKey().Name
		if bindings[name], err = file.Replace(d.Stored.Bindings[name], catalog.EncodeArrays(rows)); err != nil {
			return false, err
		}
	}
	d.Stored.Bindings = bindings
	for _, l := range d.Links {
		if unknown && l.Group.AnyInDatabase() && l.FactKey().Rejects(l.Group.BadRows) { // a query could not tell the two kinds apart
			return false, fmt.Errorf(
				`it has an Unknown member, so the facts of %s, which stay in their database, cannot be rejected for their keys: `+
					`leave those out with "where"`, l.Group.Name)
		}
	}
	return unknown, nil
}

// checkBinding reports whether some facts have a key that leads to no row. It fails if the dimension has
// lost one, and that is to stop the work. A dry run only warns, as the facts that it would read may lack that key.
func (c *Committer) checkBinding(l *staging.Link, rows []uint32) (unbound bool, err error) {
	keys := l.Keys()
	for id := range l.Group.Used[l.Column].All() {
		if rows[id] != olap.None {
			continue
		}
		unbound = true
		if l.Group.BadRows.UnknownKey != definition.Stop || keys.HasNull(int(id)) {
			continue
		}
		advice := errs.BadRowsAdvice{Key: "unknownKey", Choices: "unknown or reject"}
		lost := fmt.Errorf("it no longer has %s, which facts of %s hold; keep that row, process those facts too, or %w",
			report.Key(l.FactKey().Columns, keys, int(id)), l.Group.Name, advice)
		if !c.dryRun {
			return false, lost
		}
		c.journal.Warnf("%s: %v", l.To.Title(), lost)
		break
	}
	return unbound, nil
}
