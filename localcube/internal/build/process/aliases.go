package process

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// An alias is a fact's key that its dimension lacks, and that differs from just one
// of the dimension's keys in case or trailing blanks: "AB " where that has "ab".
//
// The alias has an id and a binding, so that a query on the facts' database can
// ask for it. Stored facts hold the id of "ab" in its place, so that a distinct
// count sees one key. If the dimension later gains "AB " or "Ab", those facts
// can no longer be told from the others, and the group is read again.

// adopt makes a new key an alias if it can be one, and reports whether it now
// leads to a member. The caller holds the keyspace's lock.
func (k *keyColumn) adopt(id int, l *link) (bool, error) {
	if !k.rows().HasText() || k.rows().HasNull(id) {
		return false, nil
	}
	index, err := k.loose()
	if err != nil {
		return false, err
	}
	row := index.Find(k.rows(), id)
	if row == olap.None {
		return false, nil
	}
	if l.origin.skipped { // it may have gained this very spelling
		return false, errStaleDimension
	}
	of := []uint32{olap.None}
	if k.known.Find(index.Keys().Take([]uint32{row}), of) && int(of[0]) != id {
		k.aliases = k.aliases.with(uint32(id), of[0])
	}
	return true, nil
}

// ambiguity names the dimension's keys that a stray matches loosely, if there are several.
func (k *keyColumn) ambiguity(keys rowset.Rows, row int) (string, error) {
	if !k.spec.Checked() || !keys.HasText() || keys.HasNull(row) {
		return "", nil
	}
	index, err := k.loose()
	if err != nil {
		return "", err
	}
	return index.Ambiguity(keys, row), nil
}

// resolve replaces the aliases among some ids, and lists the rows that had one.
func (k *keyspace) resolve(ids, rows []uint32) []uint32 {
	k.mu.RLock()
	defer k.mu.RUnlock()
	for row := 0; len(k.aliases) > 0 && row < len(ids); row++ {
		if of := k.aliases.at(ids[row]); of != olap.None {
			ids[row] = of
			rows = append(rows, uint32(row))
		}
	}
	return rows
}

// respell returns a column of a distinct count. If that is also a part of a
// key, the rows that had an alias are spelled as the dimension does.
func (e *encoder) respell(s *scratch, value int) *rowset.Column {
	values := s.values[value]
	column, part, ok := e.layout.KeyPart(e.layout.Values[value].Column)
	if !ok || len(s.aliased[column]) == 0 {
		return values
	}
	k := e.keys[column]
	k.mu.RLock()
	defer k.mu.RUnlock()
	keys := k.rows()[part]
	if keys.Kind != values.Kind {
		return values
	}
	respelled := &rowset.Column{Kind: values.Kind}
	aliased := s.aliased[column]
	for row := range values.Len() {
		if len(aliased) > 0 && int(aliased[0]) == row {
			respelled.Add(keys, int(s.rows.Keys[column][row]))
			aliased = aliased[1:]
		} else {
			respelled.Add(values, row)
		}
	}
	return respelled
}

// checkAliases has the group read again if a dimension has changed which keys are aliases, or of what.
func (g *group) checkAliases(ctx context.Context) error {
	for column := range g.layout.Keys {
		l := g.links[slices.IndexFunc(g.links, func(l *link) bool { return l.column == column })]
		due := l.origin.reread || g.batch.refreshing && !g.batch.ledger.LooseKeys
		if !due || !l.key().Checked() || len(g.ledger.Sources) == 0 {
			continue
		}
		k, err := g.space(ctx, column)
		if err != nil {
			return err
		}
		hold, err := l.aliasesHold(ctx, k)
		if err != nil {
			return err
		}
		if !hold {
			g.readAgain("keys that differ only in case or trailing blanks now join dimension " + l.name + " otherwise")
			return nil
		}
	}
	return nil
}

// aliasesHold reports whether the dimension, as it is now, gives some keys the aliases that they have.
func (l *link) aliasesHold(ctx context.Context, k *keyspace) (bool, error) {
	if !k.rows().HasText() {
		return true, nil
	}
	join, err := l.join(ctx, k.rows())
	if err != nil {
		return false, err
	}
	targets, err := k.rows().LookUp(ctx, join.Respelled().Take(join.Loose))
	if err != nil || slices.Contains(targets, olap.None) {
		return false, err
	}
	var aliases idMap
	for i, id := range join.Loose {
		aliases = aliases.with(id, targets[i])
	}
	return slices.Equal(aliases, k.aliases), nil
}

// storeAliases writes those of a key column, if it has any.
func (g *group) storeAliases(name string, k *keyspace) error {
	if len(k.aliases) == 0 {
		return nil
	}
	ref, err := g.batch.store.replace(g.stored.Aliases[name], catalog.EncodeArrays(k.aliases))
	if g.stored.Aliases == nil {
		g.stored.Aliases = map[string]catalog.Ref{}
	}
	g.stored.Aliases[name] = ref
	return err
}
