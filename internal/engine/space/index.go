package space

// Index numbers distinct tuples of one shape. A visual total is the same as
// the member that it stands for. The zero Index is empty.
type Index struct {
	singles map[uint64]int
	// A tuple is known by its start and its last member. A start of one member is
	// that member's key, and a longer one has a number, so no key holds a pointer.
	tuples map[[2]uint64]int
	starts map[[2]uint64]uint64

	// Once there are many single members, those of one tier are kept by ordinal.
	tier      *Tier
	byOrdinal []int32 // the number plus one, or 0
}

// Key packs a member's identity into a word.
func (m Member) Key() uint64 { return uint64(m.ID)<<32 | uint64(m.Ordinal) }

// IndexBytes estimates the memory that some tuples take with an index of them.
func IndexBytes(tuples, arity int) int64 { return int64(tuples) * int64(72+32*arity) }

// IndexOf maps each tuple of s to its first position.
func IndexOf(meter Meter, s Set) *Index {
	meter.Reserve(IndexBytes(s.n, s.Arity()))
	x := &Index{}
	for i, tuple := range s.Tuples() {
		tick(meter, i)
		x.Add(tuple, i)
	}
	return x
}

// Find returns the number that a tuple was added with.
func (x *Index) Find(t Tuple) (int, bool) {
	if len(t) == 1 {
		m := t[0].Base()
		if m.Tier == x.tier {
			n := int(x.byOrdinal[m.Ordinal])
			return max(0, n-1), n > 0
		}
		n, ok := x.singles[m.Key()]
		return n, ok
	}
	key, ok := x.key(t, false)
	if !ok {
		return 0, false
	}
	n, ok := x.tuples[key]
	return n, ok
}

// key returns the key of a tuple of several members. It reports false if its
// start is new, unless that is to be added.
func (x *Index) key(t Tuple, add bool) (key [2]uint64, ok bool) {
	const numbered = 1 << 63 // above any member's key
	if len(t) == 0 {
		return key, false
	}
	key = [2]uint64{t[0].Base().Key(), t[1].Base().Key()}
	for _, m := range t[2:] {
		start, known := x.starts[key]
		if !known && !add {
			return key, false
		} else if !known {
			start = numbered | uint64(len(x.starts))
			x.starts[key] = start
		}
		key = [2]uint64{start, m.Base().Key()}
	}
	return key, true
}

// Has reports whether a tuple was added.
func (x *Index) Has(t Tuple) bool {
	_, ok := x.Find(t)
	return ok
}

// Add gives a new tuple the number n, and reports whether it was new.
func (x *Index) Add(t Tuple, n int) bool {
	if x.Has(t) {
		return false
	}
	if x.singles == nil {
		x.singles = map[uint64]int{}
		x.tuples = map[[2]uint64]int{}
		x.starts = map[[2]uint64]uint64{}
	}
	switch m := t[0].Base(); {
	case len(t) > 1:
		key, _ := x.key(t, true)
		x.tuples[key] = n
	case m.Tier == x.tier:
		x.byOrdinal[m.Ordinal] = int32(n + 1)
	default:
		x.singles[m.Key()] = n
		x.spread(m.Tier)
	}
	return true
}

// spread moves the members of a tier from the map to an array, if that pays.
func (x *Index) spread(t *Tier) {
	const many, slotsPerMember = 64, 256
	if x.tier != nil || len(x.singles) < many || int(t.Count) < len(x.singles) || int(t.Count) > slotsPerMember*len(x.singles) {
		return
	}
	x.tier = t
	x.byOrdinal = make([]int32, t.Count)
	for key, n := range x.singles {
		if uint32(key>>32) == t.ID {
			x.byOrdinal[uint32(key)] = int32(n + 1)
			delete(x.singles, key)
		}
	}
}

// Distinct returns s without the later occurrences of its tuples.
func (s Set) Distinct(meter Meter) Set {
	if _, _, ok := s.AsRun(); ok || s.n < 2 {
		return s
	}
	if s.product != nil {
		var factors []Set
		for _, f := range s.Factors() {
			factors = append(factors, f.Distinct(meter))
		}
		return Cross(factors...)
	}
	meter.Reserve(IndexBytes(s.n, s.Arity()))
	var seen Index
	return s.Keep(meter, func(t Tuple) bool { return seen.Add(t, 0) })
}
