package pushdown

import (
	"context"

	"github.com/pivotkit/pivotkit/localcube/internal/ingest/input"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/catalog"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// aliasedKey is a key that facts may spell in more ways than its dimension does, and
// the part of it that a distinct count counts. The database would count each spelling.
type aliasedKey struct {
	key
	part    int
	aliases []uint32 // see [catalog.Group.Aliases]
}

// aliasedKeys finds the fields of distinct counts that are a part of such a key.
func (r *remote) aliasedKeys(p *partition, layout *mapping.Layout) (map[*input.LiveField]*aliasedKey, error) {
	found := map[*input.LiveField]*aliasedKey{}
	stored := r.version.Catalog().Groups[r.group]
	for id := range p.Measures {
		m := &r.recipe.model.Measures[id]
		column, part, ok := layout.KeyPart(m.Column)
		if !ok || m.Aggregator != olap.DistinctCount || p.fieldOf(id).Format.Type != olap.Text {
			continue
		}
		k := &aliasedKey{key: p.Keys[column], part: part}
		ref, aliased := stored.Aliases[stored.Keys[column]]
		if aliased {
			var err error
			if k.aliases, err = catalog.ReadIndexes(r.version.Blobs(), ref, k.Known.Len()); err != nil {
				return nil, err
			}
		}
		if aliased || k.Respellable {
			found[p.fieldOf(id)] = k
		}
	}
	return found, nil
}

// addTo groups a statement by the whole key, and returns the reader of the part as the dimension spells it.
func (k *aliasedKey) addTo(ctx context.Context, s *statement, facts *input.Live, counted *input.LiveField) valueReader {
	own := s.groupValues(counted)
	var places []int
	for _, field := range k.Fields {
		places = append(places, s.groupValues(&facts.Fields[field]))
	}
	key := rowset.New(k.Known.Rows().Kinds())
	id := make([]uint32, 1)
	return func(row []olap.Value) (olap.Value, error) {
		for i, field := range k.Fields {
			v, err := facts.Fields[field].Convert(row[places[i]])
			if err != nil { // it is no key of the dimension's, so it is no alias
				return counted.Convert(row[own])
			}
			key[i].Reset(key[i].Kind)
			addValue(key[i], v)
		}
		known := k.Known.Find(key, id)
		if !known && k.Respellable && !key.HasNull(0) {
			joined, err := k.Joined(ctx, key)
			if err != nil {
				return olap.Value{}, err
			}
			if joined != nil {
				return joined[k.part].Value(0), nil
			}
		}
		if known && int(id[0]) < len(k.aliases) && k.aliases[id[0]] != olap.None {
			return k.Known.Rows()[k.part].Value(int(k.aliases[id[0]])), nil
		}
		return counted.Convert(row[own])
	}
}
