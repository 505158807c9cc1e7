package process

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pivotkit/pivotkit/internal/pace"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/model"
	"github.com/pivotkit/pivotkit/localcube/internal/rowset"
	"github.com/pivotkit/pivotkit/localcube/internal/shelf"
	"github.com/pivotkit/pivotkit/olap"
)

func (l *link) bridgeColumns() []model.Column { return slices.Concat(l.Bridge.Key, l.Bridge.Member) }

func (l *link) bridgeRows() (shelf.Rows, error) {
	if l.pairs == nil {
		rows, err := l.group.batch.shelf.Open(l.bridge.Input.Rows, len(l.bridgeColumns()))
		if err != nil {
			return nil, err
		}
		l.pairs = rows
	}
	return l.pairs, nil
}

// meetBridge reads the link's bridge, if its dimension's demand or a new definition calls for that.
func (l *link) meetBridge(ctx context.Context, demand urge) (err error) {
	b, in := l.group.batch, &l.bridge.Input
	binding := hashOf(b.identify(&l.Bridge.Table), l.bridgeColumns())
	due := demand == always || in.Binding != binding
	if !due && demand == ifChanged && !l.origin.skipped {
		due, err = b.changed(ctx, []*model.Table{&l.Bridge.Table}, in.Fingerprints)
	}
	if err != nil || !due {
		return err
	}
	t, err := b.table(ctx, &l.Bridge.Table)
	if err != nil {
		return err
	}
	s, err := l.origin.readSheet(ctx, t, l.bridgeColumns(), l.group.BadRows, l.badPair)
	if err != nil {
		return err
	}
	l.pairs.Drop()
	l.pairs = nil
	return l.origin.work(ctx, s.rows, func() error {
		if err := l.checkBridge(ctx, s); err != nil {
			return err
		}
		digest, err := s.rows.Digest(ctx)
		if err != nil || in.Digest == digest && in.Binding == binding {
			s.rows.Drop()
		} else {
			b.journal.note("bridge", l.group.Name+"/"+l.name, "loaded", counted(s.rows.Len(), "row"))
			l.pairs = s.rows
			in.Rows, err = s.rows.Store(ctx, b.store.put)
		}
		*in = catalog.Input{Binding: binding, Digest: digest, Rows: in.Rows, Time: time.Now().UTC(), Fingerprints: []string{s.fingerprint}}
		return err
	})
}

func (l *link) badPair(row *badRow) error {
	return l.group.batch.rejects.add("bridge "+l.Bridge.Table.Name, l.group.BadRows, row)
}

// checkBridge reports the rows that lead to no member. They are kept, as the dimension may gain it.
func (l *link) checkBridge(ctx context.Context, s *sheet) error {
	keys, err := s.rows[len(l.Bridge.Key):].Load(ctx)
	if err != nil {
		return err
	}
	found, err := l.rowsOf(ctx, keys)
	if err != nil {
		return err
	}
	strays := unmatched(found)
	return s.report(ctx, strays, l.badPair, func(i int) *badRow {
		return strayKey(l.group.BadRows, l.Bridge.Member, keys, int(strays[i]), "dimension "+l.name)
	})
}

// bindBridge stores the rows of the origin that each key id leads to.
func (l *link) bindBridge(ctx context.Context, keys rowset.Rows) error {
	stored, err := l.bridgeRows()
	if err != nil {
		return err
	}
	rows, err := stored.Load(ctx)
	if err != nil {
		return err
	}
	from, to := rows[:len(l.Bridge.Key)], rows[len(l.Bridge.Key):]
	ids, err := match(ctx, shelf.InMemory(keys), from)
	if err != nil {
		return err
	}
	found, err := l.rowsOf(ctx, to)
	if err != nil {
		return err
	}
	var pairs []uint64
	l.bridge.Unknown = false
	for row, id := range ids {
		if found[row] == olap.None {
			bad := strayKey(l.group.BadRows, l.Bridge.Member, to, row, "dimension "+l.name)
			if bad.place = "bridge " + l.Bridge.Table.Name; bad.action == definition.Stop {
				return bad.stop()
			} else if bad.action == definition.Reject {
				continue
			}
			l.bridge.Unknown = true
		}
		if id != olap.None {
			pairs = append(pairs, uint64(id)<<32|uint64(found[row]))
		}
	}
	if err := pace.Sort(ctx, pairs, cmp.Compare); err != nil {
		return err
	}
	pairs = slices.Compact(pairs)
	starts := make([]uint32, keys.Len()+1)
	for _, pair := range pairs {
		starts[pair>>32+1]++
	}
	for id := range keys.Len() {
		starts[id+1] += starts[id]
	}
	l.bridge.Pairs, err = l.group.batch.store.replace(l.bridge.Pairs, catalog.EncodeArrays(starts, mapped(pairs, func(pair uint64) uint32 { return uint32(pair) })))
	return err
}
