package process

import (
	"context"
	"iter"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/pivotkit/pivotkit/localcube/internal/build/members"
	"github.com/pivotkit/pivotkit/localcube/internal/store/rowset"
	"github.com/pivotkit/pivotkit/olap"
)

// keyspace gives the values of a stored column their ids. While facts are read,
// it is safe for concurrent use.
type keyspace struct {
	mu      sync.RWMutex
	known   *rowset.Dictionary
	held    *holding
	changed bool     // since it was stored
	hashes  []uint64 // of the first ids' values
	aliases idMap    // see [catalog.Group.Aliases]
	// years says that the keys are days. They come a year at a time, so that ids follow the calendar.
	years bool
	// learn is told of the keys from an id on, before any fact is given one of them. It may be nil.
	learn func(ctx context.Context, keys rowset.Rows, from int) error
}

func (k *keyspace) rows() rowset.Rows { return k.known.Rows() }

// account tells the budget what the keys take, with their hashes.
func (k *keyspace) account() { k.held.set(k.known.Bytes() + 8*int64(k.known.Len())) }

// widen makes the keys hold values of some other kinds too.
func (k *keyspace) widen(ctx context.Context, kinds []rowset.Kind) error {
	if kinds = rowset.Widest(k.rows().Kinds(), kinds); slices.Equal(kinds, k.rows().Kinds()) {
		return nil
	}
	wide, err := k.rows().As(ctx, kinds)
	if err == nil {
		k.changed, k.hashes = true, nil
		k.known, err = rowset.DictionaryOf(ctx, wide)
	}
	return err
}

// seed adds some keys, before facts are read.
func (k *keyspace) seed(ctx context.Context, keys rowset.Rows) error {
	if err := k.widen(ctx, keys.Kinds()); err != nil {
		return err
	}
	keys, err := keys.As(ctx, k.rows().Kinds())
	if err != nil {
		return err
	}
	before := k.known.Len()
	err = k.known.Seed(ctx, keys)
	k.changed = k.changed || k.known.Len() > before
	k.account()
	return err
}

// encode sets ids[i] to the id of row i, which it adds if need be.
func (k *keyspace) encode(ctx context.Context, keys rowset.Rows, ids []uint32) error {
	k.mu.RLock()
	all := k.known.Find(keys, ids)
	k.mu.RUnlock()
	if all {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.known.Ready(ctx); err != nil {
		return err
	}
	before := k.known.Len()
	for row := 0; k.years && row < len(ids); row++ {
		if ids[row] == olap.None && !keys.HasNull(row) {
			year := yearOf(keys[0].Ints[row])
			k.known.Add(rowset.Rows{members.WholeYears(year, year)})
			k.known.Find(keys, ids)
		}
	}
	k.known.Complete(keys, ids)
	if k.known.Len() == before {
		return nil
	}
	k.account()
	k.changed = true
	if k.learn == nil {
		return nil
	}
	return k.learn(ctx, k.rows(), before)
}

func yearOf(micros int64) int { return time.UnixMicro(micros).UTC().Year() }

// hashed returns a hash of the value of every id.
func (k *keyspace) hashed() []uint64 {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.hashes = slices.Grow(k.hashes, k.known.Len()-len(k.hashes))
	for id := len(k.hashes); id < k.known.Len(); id++ {
		k.hashes = append(k.hashes, k.rows().Hash(id))
	}
	return k.hashes
}

// idMap leads from some ids to others.
type idMap []uint32

// at returns olap.None for an id that leads nowhere.
func (m idMap) at(id uint32) uint32 {
	if int(id) < len(m) {
		return m[id]
	}
	return olap.None
}

func (m idMap) with(id, to uint32) idMap {
	for len(m) <= int(id) {
		m = append(m, olap.None)
	}
	m[id] = to
	return m
}

// idSet is a bitmap of key ids.
type idSet []uint32

func (s idSet) with(ids []uint32) idSet {
	last := uint32(olap.None)
	for _, id := range ids {
		if id == last { // in a run, each store would wait for the one before
			continue
		}
		if int(id/32) >= len(s) {
			s = s.grown(int(id/32) + 1)
		}
		s[id/32] |= 1 << (id % 32)
		last = id
	}
	return s
}

func (s idSet) grown(words int) idSet { return append(s, make(idSet, max(0, words-len(s)))...) }

// union may change s, and never other.
func (s idSet) union(other idSet) idSet {
	s = s.grown(len(other))
	for i, word := range other {
		s[i] |= word
	}
	return s
}

func (s idSet) all() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(uint32(i*32 + bits.TrailingZeros32(word))) {
					return
				}
			}
		}
	}
}

// usage is the ids that some facts hold, by key column.
type usage []idSet

func (u usage) add(other usage) {
	for i, ids := range other {
		u[i] = u[i].union(ids)
	}
}
