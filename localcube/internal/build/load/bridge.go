package load

import (
	"context"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/build/plan"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
)

// Bridge reads the bridge from a group to a dimension, whose rows must be there.
func (l *Loader) Bridge(ctx context.Context, step plan.ReadBridge) error {
	link := l.Version.Group(step.Group).Link(step.Dimension)
	return link.To.Wrap(l.readBridge(ctx, link))
}

func (l *Loader) readBridge(ctx context.Context, link *staging.Link) error {
	from, err := l.Sources.OpenKeyed(ctx, &link.Bridge.Table)
	if err != nil {
		return err
	}
	t, err := l.readTable(ctx, link.To, from, link.BridgeColumns(), badRows{"bridge " + link.Bridge.Table.Name, link.Group.BadRows})
	if err != nil {
		return err
	}
	link.SetBridgeRows(nil)
	return link.To.Work(ctx, t.rows, func() error {
		if err := checkBridge(ctx, link, t); err != nil {
			return err
		}
		return l.setBridgeRows(ctx, link, t)
	})
}

// checkBridge reports the rows that lead to no member. They are kept, as the dimension may gain it.
func checkBridge(ctx context.Context, link *staging.Link, t *table) error {
	keys, err := t.rows[len(link.Bridge.Key):].Load(ctx)
	if err != nil {
		return err
	}
	join, err := link.Join(ctx, keys)
	if err != nil {
		return err
	}
	unknown := unmatched(join.Found)
	return t.rejectRows(ctx, unknown, func(i int) *report.BadRow {
		row := int(unknown[i])
		return report.UnknownKey(link.Group.BadRows, link.Bridge.Member, keys, row, "dimension "+link.Name+join.Ambiguity(row))
	})
}

// setBridgeRows makes a table's rows the bridge's and reports that, unless they are the same as its own.
func (l *Loader) setBridgeRows(ctx context.Context, link *staging.Link, t *table) error {
	digest, err := t.rows.Digest(ctx)
	if err != nil {
		return err
	}
	old := link.StoredBridge.Input
	in := catalog.Input{
		Binding:      l.Sources.BridgeBinding(link),
		Digest:       digest,
		Rows:         old.Rows,
		Time:         time.Now().UTC(),
		Fingerprints: []string{t.fingerprint},
	}
	if in.Digest == old.Digest && in.Binding == old.Binding {
		t.rows.Drop()
	} else {
		link.SetBridgeRows(t.rows)
		if in.Rows, err = t.rows.Store(ctx, l.Version.File.Put); err != nil {
			return err
		}
		l.Journal.Note(report.Change{
			Kind: "bridge", Object: link.Group.Name + "/" + link.Name, Action: "loaded", Detail: report.Counted(t.rows.Len(), "row"),
		})
	}
	link.StoredBridge.Input = in
	return nil
}
