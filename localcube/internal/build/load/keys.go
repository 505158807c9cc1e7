package load

import (
	"context"
	"sync"

	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/build/staging"
	"github.com/pivotkit/pivotkit/localcube/internal/define/resolve"
	"github.com/pivotkit/pivotkit/localcube/internal/mapping"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// keyColumn is the dictionary of a key column while facts are read, and which of its keys lead to no member.
type keyColumn struct {
	*staging.Dictionary
	spec  *mapping.Key
	field int             // the first of its fields
	links []*staging.Link // that start from it
	// partitioner is nil unless the column divides the group. It is guarded by the dictionary's lock.
	partitioner *staging.Partitioner
	// unknownIn has, for some ids, a link whose dimension lacks the key. It is guarded by the dictionary's lock.
	unknownIn []*staging.Link
	// loose indexes the dimension's keys, when a key first turns up that it lacks.
	loose func() (*rowset.LooseIndex, error)
}

// watch finds the keys that lead to no member, and goes on doing so as keys are added.
func (k *keyColumn) watch(ctx context.Context) error {
	kinds := k.Keys().Kinds()
	k.loose = sync.OnceValues(func() (*rowset.LooseIndex, error) {
		targets, err := k.links[0].Targets(ctx)
		if err != nil {
			return nil, err
		}
		return rowset.NewLooseIndex(ctx, targets, kinds)
	})
	k.Observe(k.learn)
	if !k.spec.Checked() {
		return k.learn(ctx, 0)
	}
	for _, l := range k.links {
		rows, err := l.Binding(ctx)
		if err != nil {
			return err
		}
		for id, row := range rows {
			if row == olap.None {
				k.markUnknown(id, l)
			}
		}
	}
	return nil
}

// learn finds the member and the base partition of the keys from an id on.
func (k *keyColumn) learn(ctx context.Context, from int) error {
	for id := from; id < k.Len(); id++ {
		known, err := k.hasMember(id)
		if err != nil {
			return err
		}
		if !known {
			k.markUnknown(id, k.links[0])
		}
	}
	if k.partitioner == nil {
		return nil
	}
	if k.spec.Checked() && k.partitioner.Link == k.links[0] {
		k.partitionWithoutSearch()
	}
	return k.partitioner.Learn(ctx, k.Keys())
}

// hasMember reports whether a new key leads to one. All keys of a dimension's table
// were there before, so there it does only as an alias, which it is then made.
func (k *keyColumn) hasMember(id int) (bool, error) {
	keys := k.Keys()
	if !k.spec.Checked() {
		return k.spec.Rows != resolve.Calendar || !keys.HasNull(id), nil
	}
	if !keys.HasText() || keys.HasNull(id) {
		return false, nil
	}
	index, err := k.loose()
	if err != nil {
		return false, err
	}
	row := index.Find(keys, id)
	if row == olap.None {
		return false, nil
	}
	if k.links[0].To.Skipped { // it may have gained this very spelling
		return false, ErrStaleDimension
	}
	k.AddAlias(id, index.Keys().Take([]uint32{row}))
	return true, nil
}

func (k *keyColumn) markUnknown(id int, l *staging.Link) {
	k.unknownIn = append(k.unknownIn, make([]*staging.Link, max(0, id+1-len(k.unknownIn)))...)
	k.unknownIn[id] = l
}

// partitionWithoutSearch gives the next ids their base partitions for as long as
// they are aliases or unknown, which spares a search of the dimension's table.
func (k *keyColumn) partitionWithoutSearch() {
	p := k.partitioner
	for id := len(p.Of); id < k.Len(); id++ {
		switch of := k.Aliases().At(uint32(id)); {
		case of != olap.None && int(of) < id:
			p.Add(p.BaseOf(of))
		case id < len(k.unknownIn) && k.unknownIn[id] != nil:
			p.Add(members.UnknownName)
		default:
			return
		}
	}
}

// ambiguity names the dimension's keys that an unknown key matches loosely, if there are several.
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
