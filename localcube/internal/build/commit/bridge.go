package commit

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/cancel"
	"github.com/pivotkit/pivotkit/internal/cube/rollup"
	"github.com/pivotkit/pivotkit/internal/cube/vector"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/localcube/internal/build/report"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// loadSpellings gives each of a group's bridges the keys of a dimension that the same columns of the
// facts lead to. It is done with the group, since that dimension later lets go of its rows.
func loadSpellings(ctx context.Context, g *staging.Group) error {
	sameName := func(a, b resolve.Column) bool { return strings.EqualFold(a.Name, b.Name) }
	for _, l := range g.Links {
		at := slices.IndexFunc(g.Links, func(direct *staging.Link) bool {
			return direct.FactKey().Checked() && direct.To.Stored.Processed && slices.EqualFunc(direct.Via, l.Via, sameName)
		})
		if l.Bridge == nil || at < 0 {
			continue
		}
		dictionary, err := g.Dictionary(ctx, l.Column)
		if err == nil && dictionary.Keys().HasText() {
			l.Spellings, err = g.Links[at].Targets(ctx)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// bindBridge stores the rows of a dimension that each key id leads to through a bridge.
func bindBridge(ctx context.Context, file *staging.File, l *staging.Link) error {
	pairs, err := bridgePairs(ctx, l)
	if err != nil {
		return err
	}
	if err := cancel.SortOrdered(ctx, pairs); err != nil {
		return err
	}
	pairs = slices.Compact(pairs)
	ids := make([]uint32, len(pairs))
	rows := make([]uint32, len(pairs))
	for i, pair := range pairs {
		ids[i] = uint32(pair >> 32)
		rows[i] = uint32(pair)
	}
	starts := rollup.Starts(ids, l.Keys().Len())
	l.StoredBridge.Pairs, err = file.Replace(l.StoredBridge.Pairs, catalog.EncodeArrays(starts, rows))
	return err
}

// bridgePairs returns what a bridge joins: a key id in the high half of each number, and a dimension's row in the low.
func bridgePairs(ctx context.Context, l *staging.Link) (pairs []uint64, err error) {
	stored, err := l.BridgeRows()
	if err != nil {
		return nil, err
	}
	rows, err := stored.Load(ctx)
	if err != nil {
		return nil, err
	}
	from := rows[:len(l.Bridge.Key)]
	to := rows[len(l.Bridge.Key):]
	ids, next, err := idsOfBridge(ctx, l, from)
	if err != nil {
		return nil, err
	}
	join, err := l.Join(ctx, to)
	if err != nil {
		return nil, err
	}
	l.StoredBridge.Unknown = false
	for row, id := range ids {
		if join.Found[row] == olap.None {
			bad := report.UnknownKey(l.Group.BadRows, l.Bridge.Member, to, row, "dimension "+l.Name+join.Ambiguity(row))
			bad.Place = "bridge " + l.Bridge.Table.Name
			if bad.Action == definition.Stop {
				return nil, bad.Err()
			}
			if bad.Action == definition.Reject {
				continue
			}
			l.StoredBridge.Unknown = true
		}
		for ; id != olap.None; id = next.At(id) {
			pairs = append(pairs, uint64(id)<<32|uint64(join.Found[row]))
		}
	}
	return pairs, nil
}

// idsOfBridge returns, for each of a bridge's keys, the first id of the facts' keys that
// joins it, or olap.None. Next leads from such an id to a further one that does.
func idsOfBridge(ctx context.Context, l *staging.Link, from rowset.Rows) (ids []uint32, next staging.IDMap, err error) {
	keys, from, err := respellBridge(ctx, l, from)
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
	if err != nil {
		return nil, nil, err
	}
	for id, head := range first {
		if int(head) != id {
			next = next.With(uint32(id), next.At(head))
			next = next.With(head, uint32(id))
		}
	}
	return ids, next, nil
}

// respellBridge returns the keys of the facts and of the bridge, spelled alike where they join.
func respellBridge(ctx context.Context, l *staging.Link, from rowset.Rows) (ofFacts, ofBridge rowset.Rows, err error) {
	keys := l.Keys()
	l.StoredBridge.Respelled = 0
	if !keys.HasText() {
		return keys, from, nil
	}
	spellings := from
	if l.Spellings != nil {
		spellings = l.Spellings
		join, err := spellings.Join(ctx, from)
		if err != nil {
			return nil, nil, err
		}
		from = join.Respelled()
		for _, row := range join.Loose {
			l.StoredBridge.Respelled += from.Hash(int(row))
		}
	}
	join, err := spellings.Join(ctx, keys)
	if err != nil {
		return nil, nil, err
	}
	respelled := join.Respelled()
	for id := range l.Group.Used[l.Column].All() {
		if _, loose := slices.BinarySearch(join.Loose, id); loose {
			l.StoredBridge.Respelled += vector.Mix(keys.Hash(int(id)), respelled.Hash(int(id)))
		}
		if join.Found[id] != olap.None || l.Spellings != nil || l.Group.BadRows.UnknownKey != definition.Stop {
			continue
		}
		if ambiguity := join.Ambiguity(int(id)); ambiguity != "" {
			bad := report.UnknownKey(l.Group.BadRows, l.Via, keys, int(id), "bridge "+l.Bridge.Table.Name+ambiguity)
			bad.Place = "the facts of " + l.Group.Name
			return nil, nil, bad.Err()
		}
	}
	return respelled, from, nil
}
