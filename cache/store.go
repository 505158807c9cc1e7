package cache

import (
	"math"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/pivotkit/pivotkit/cache/internal/derive"
	"github.com/pivotkit/pivotkit/olap"
)

// maxCandidates bounds the slices of one grain that are tried for a request
// with no equal, so that a miss stays cheap however full the cache is.
const maxCandidates = 256

// store holds entries within a size, and drops the least recently used.
type store struct {
	mu        sync.Mutex
	epoch     int64 // the one that every entry is right for
	entries   *simplelru.LRU[string, *entry]
	buckets   map[olap.GroupID]map[string]*bucket
	maxBytes  int64
	bytes     int64
	evictions int64
}

// bucket is the slices of one group and grain, the newer mostly last.
type bucket struct {
	key     string
	grain   []olap.LevelID
	entries []*entry
}

func newStore(maxBytes int64) *store {
	s := &store{maxBytes: maxBytes, buckets: map[olap.GroupID]map[string]*bucket{}}
	s.entries, _ = simplelru.NewLRU(math.MaxInt, s.forgetLocked) // fails only for a size below 1
	return s
}

// get returns the entry that a snapshot of the epoch may use, or nil.
func (s *store) get(epoch int64, key string) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e, ok := s.entries.Get(key); ok && e.since <= epoch {
		return e
	}
	return nil
}

// put keeps a copy of e, if the epoch is still current and e fits.
func (s *store) put(epoch int64, e entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if epoch != s.epoch {
		return
	}
	if old, ok := s.entries.Peek(e.key); ok {
		if e.slice == nil || old.has(e.request.Measures) || old.slice.Rows != e.slice.Rows {
			return
		}
		e.slice, e.request.Measures = derive.Join(old.slice, old.request.Measures, e.slice, e.request.Measures)
	}
	e.since = epoch
	e.bytes = e.size()
	if e.bytes > s.maxBytes {
		return
	}
	s.entries.Remove(e.key)
	s.entries.Add(e.key, &e)
	s.bytes += e.bytes
	if e.slice != nil {
		s.addToBucketLocked(&e)
	}
	s.trimLocked()
}

func (s *store) addToBucketLocked(e *entry) {
	r := e.request
	if s.buckets[r.Group] == nil {
		s.buckets[r.Group] = map[string]*bucket{}
	}
	key := string(appendIDs(nil, r.Group, r.Grain))
	f := s.buckets[r.Group][key]
	if f == nil {
		f = &bucket{key: key, grain: r.Grain}
		s.buckets[r.Group][key] = f
	}
	e.bucket = f
	e.place = len(f.entries)
	f.entries = append(f.entries, e)
}

// forgetLocked is told of every entry that leaves the list.
func (s *store) forgetLocked(_ string, e *entry) {
	s.bytes -= e.bytes
	f := e.bucket
	if f == nil {
		return
	}
	last := len(f.entries) - 1
	f.entries[last].place = e.place
	f.entries[e.place] = f.entries[last]
	f.entries = slices.Delete(f.entries, last, last+1)
	if last == 0 {
		delete(s.buckets[e.request.Group], f.key)
	}
}

func (s *store) trimLocked() {
	for s.bytes > s.maxBytes {
		s.entries.RemoveOldest()
		s.evictions++
	}
}

// finer lists slices whose grain can give the given one.
func (s *store) finer(epoch int64, facts derive.Facts, grain []olap.LevelID) []*entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []*entry
	for _, f := range s.buckets[facts.Group] {
		start := len(found)
		for _, e := range f.entries[max(len(f.entries)-maxCandidates, 0):] {
			if e.since > epoch {
				continue
			}
			// Only now is it known that the bucket's levels are those of the caller's schema.
			if len(found) == start && !facts.Refines(f.grain, grain) {
				break
			}
			found = append(found, e)
		}
	}
	return found
}

// advance moves on to an epoch, and drops the entries that it does not keep.
func (s *store) advance(epoch int64, keeps func(*entry) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.epoch = epoch
	for _, e := range s.entries.Values() {
		if !keeps(e) {
			s.entries.Remove(e.key)
		}
	}
}

func (s *store) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.entries.Purge()
}

func (s *store) limit() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.maxBytes
}

func (s *store) resize(maxBytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.maxBytes = maxBytes
	s.trimLocked()
}

func (s *store) stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Stats{Bytes: s.bytes, Entries: int64(s.entries.Len()), Evictions: s.evictions}
}
