package process

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/spill"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

func (l *link) bridgeColumns() []resolve.Column { return slices.Concat(l.Bridge.Key, l.Bridge.Member) }

func (l *link) bridgeRows() (spill.Rows, error) {
	if l.pairs == nil {
		rows, err := l.group.batch.pool.Open(l.bridge.Input.Rows, len(l.bridgeColumns()))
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
		due, err = b.changed(ctx, []*resolve.Table{&l.Bridge.Table}, in.Fingerprints)
	}
	if err != nil || !due {
		return err
	}
	t, err := b.keyedTable(ctx, &l.Bridge.Table)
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
	join, err := l.join(ctx, keys)
	if err != nil {
		return err
	}
	strays := unmatched(join.Found)
	return s.report(ctx, strays, l.badPair, func(i int) *badRow {
		return strayKey(l.group.BadRows, l.Bridge.Member, keys, int(strays[i]), "dimension "+l.name+join.Ambiguity(int(strays[i])))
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
	ids, next, err := l.idsOfBridge(ctx, keys, from)
	if err != nil {
		return err
	}
	join, err := l.join(ctx, to)
	if err != nil {
		return err
	}
	found := join.Found
	var pairs []uint64
	l.bridge.Unknown = false
	for row, id := range ids {
		if found[row] == olap.None {
			bad := strayKey(l.group.BadRows, l.Bridge.Member, to, row, "dimension "+l.name+join.Ambiguity(row))
			bad.place = "bridge " + l.Bridge.Table.Name
			if bad.action == definition.Stop {
				return bad.stop()
			} else if bad.action == definition.Reject {
				continue
			}
			l.bridge.Unknown = true
		}
		for ; id != olap.None; id = next.at(id) {
			pairs = append(pairs, uint64(id)<<32|uint64(found[row]))
		}
	}
	if err := cancel.Sort(ctx, pairs, cmp.Compare); err != nil {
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
	l.bridge.Pairs, err = l.group.batch.store.replace(l.bridge.Pairs,
		catalog.EncodeArrays(starts, mapped(pairs, func(pair uint64) uint32 { return uint32(pair) })))
	return err
}

// loadSpellings gives each bridge the keys of a dimension that the same columns of
// the facts lead to. Those say which spellings are one key, and which are several.
func (g *group) loadSpellings(ctx context.Context) (err error) {
	sameName := func(a, b resolve.Column) bool { return strings.EqualFold(a.Name, b.Name) }
	for _, l := range g.links {
		at := slices.IndexFunc(g.links, func(direct *link) bool {
			return direct.key().Checked() && direct.origin.stored.Processed && slices.EqualFunc(direct.Via, l.Via, sameName)
		})
		if l.Bridge == nil || at < 0 {
			continue
		}
		k, err := g.space(ctx, l.column)
		if err == nil && k.rows().HasText() {
			l.spellings, err = g.links[at].targets(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// idsOfBridge returns, for each of a bridge's keys, the first id of the facts' keys that
// joins it, or olap.None. Next leads from such an id to a further one that does.
func (l *link) idsOfBridge(ctx context.Context, keys, from rowset.Rows) (ids []uint32, next idMap, err error) {
	keys, from, err = l.respellBridge(ctx, keys, from)
	if err != nil {
		return nil, nil, err
	}
	if ids, err = keys.LookUp(ctx, from); err != nil {
		return nil, nil, err
	}
	for row := range ids {
		if from.HasNull(row) {
			ids[row] = olap.None
		}
	}
	if !keys.HasText() {
		return ids, nil, nil
	}
	first, err := keys.LookUp(ctx, keys)
	for id, head := range first {
		if int(head) != id {
			next = next.with(uint32(id), next.at(head))
			next = next.with(head, uint32(id))
		}
	}
	return ids, next, err
}

// respellBridge returns the keys of the facts and of the bridge, spelled alike where they join.
func (l *link) respellBridge(ctx context.Context, keys, from rowset.Rows) (_, _ rowset.Rows, err error) {
	l.bridge.Respelled = 0
	if !keys.HasText() {
		return keys, from, nil
	}
	used := l.group.used[l.column]
	spellings := from
	if l.spellings != nil {
		spellings = l.spellings
		join, err := spellings.Join(ctx, from)
		if err != nil {
			return nil, nil, err
		}
		from = join.Respelled()
		for _, row := range join.Loose {
			l.bridge.Respelled += from.Hash(int(row))
		}
	}
	join, err := spellings.Join(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	respelled := join.Respelled()
	for id := range used.all() {
		if _, loose := slices.BinarySearch(join.Loose, id); loose {
			l.bridge.Respelled += rowset.Mix(keys.Hash(int(id)), respelled.Hash(int(id)))
		}
		if join.Found[id] != olap.None || l.spellings != nil || l.group.BadRows.UnknownKey != definition.Stop {
			continue
		}
		if ambiguity := join.Ambiguity(int(id)); ambiguity != "" {
			bad := strayKey(l.group.BadRows, l.Via, keys, int(id), "bridge "+l.Bridge.Table.Name+ambiguity)
			bad.place = "the facts of " + l.group.Name
			return nil, nil, bad.stop()
		}
	}
	return respelled, from, nil
}
