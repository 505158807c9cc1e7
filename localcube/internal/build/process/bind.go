package process

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/olap"
)

// bindingBytes estimates what leading the facts' keys to the origin's rows takes:
// a copy of them, or two if the rows follow from them, and a look-up table.
func (o *dimensionTable) bindingBytes() (bytes int64) {
	const perRow = 20
	for _, l := range o.uses {
		own := l.keys().Bytes() + perRow*int64(l.keys().Len())
		if o.Rows != resolve.FromTable {
			own += l.keys().Bytes()
		} else if l.Bridge != nil {
			for _, c := range l.bridge.Input.Rows {
				own += c.Bytes() + perRow*int64(c.Len)
			}
		}
		bytes = max(bytes, own)
	}
	return bytes
}

// bind leads every key to its row, and reports whether some facts lie under Unknown.
func (o *dimensionTable) bind(ctx context.Context) (unknown bool, err error) {
	bindings := map[string]catalog.Ref{}
	for _, l := range o.uses {
		if l.Bridge != nil {
			if err := l.bindBridge(ctx, l.keys()); err != nil {
				return false, err
			}
			unknown = unknown || l.bridge.Unknown
			continue
		}
		rows, err := l.binding(ctx, l.keys())
		if err != nil {
			return false, err
		}
		for id := range l.group.used[l.column].all() {
			if rows[id] != olap.None {
				continue
			}
			unknown = true
			if l.group.BadRows.UnknownKey == definition.Stop && !l.keys().HasNull(int(id)) {
				if err := l.orphaned(id); err != nil {
					return false, err
				}
				break
			}
		}
		name := l.key().Name
		if bindings[name], err = o.batch.store.replace(o.stored.Bindings[name], catalog.EncodeArrays(rows)); err != nil {
			return false, err
		}
	}
	o.stored.Bindings = bindings
	for _, l := range o.uses {
		outside := slices.ContainsFunc(l.group.stored.Partitions, func(p *catalog.Partition) bool { return p.Storage != definition.MOLAP })
		if unknown && outside && l.key().Rejects(l.group.BadRows) { // a query could not tell the rejected facts from the unknown ones
			return false, fmt.Errorf(
				`it has an Unknown member, so the facts of %s, which stay in their database, cannot be rejected for their keys: `+
					`leave those out with "where"`, l.group.Name)
		}
	}
	return unknown, nil
}

// orphaned refuses a dimension that has lost the key of some facts. A dry run only
// warns, as it cannot tell whether the facts that it would read still hold that key.
func (l *link) orphaned(id uint32) error {
	err := fmt.Errorf(`it no longer has %s, which facts of %s hold; keep that row, process those facts too, `+
		"or %w", spellKey(l.key().Columns, l.keys(), int(id)), l.group.Name, errs.BadRowsAdvice{
		Key: "unknownKey", Choices: "unknown or reject",
	})
	if !l.group.batch.options.DryRun {
		return err
	}
	l.group.batch.journal.warnf("dimension %s: %v", l.origin.Name, err)
	return nil
}
