package eval

import (
	"encoding/binary"

	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
)

// What a computation has read is a set of bits. A hierarchy gets its bit when
// it is first used, and the last few of a very large cube share one.
const (
	sharedBit     uint64 = 1 << 60
	readsContext         = sharedBit<<1 - 1
	readsScript   uint64 = 1 << 61 // which assignments count, and which are in progress
	readsEpoch    uint64 = 1 << 62 // an alias or an axis
	readsVolatile uint64 = 1 << 63 // something that no key can capture
)

// tracking finds out, by watching, which part of the context a result depends on.
type tracking struct {
	digest
	reads       uint64
	bits        []uint64 // by hierarchy
	tracked     []int    // the hierarchies that have a bit
	epoch       int      // rises when an alias or an axis changes
	volatile    int      // rises with each read that is volatile
	cursorReads int      // rises with those that ask where a block is in its iteration
	key         []byte
	remembered  int64 // bytes in memos
}

func (e *Eval) bit(h int) uint64 {
	if e.bits[h] == 0 {
		e.bits[h] = min(1<<min(len(e.tracked), 63), sharedBit)
		e.tracked = append(e.tracked, h)
	}
	return e.bits[h]
}

// Volatile keeps the computations in progress from being remembered.
func (e *Eval) Volatile() {
	e.reads |= readsVolatile
	e.volatile++
}

// watch returns a result, and what of the context its computation read.
func watch[T any](e *Eval, compute func(*Eval) T) (value T, read uint64) {
	reads := e.reads
	own := e.own
	e.reads = 0
	e.own = 0
	value = compute(e)
	read = e.reads
	e.reads = reads | read&^own
	e.own = own
	return value, read
}

// Memo remembers the results of one computation, each for the part of the
// context that the computation read. The zero Memo is empty.
type Memo[T any] struct {
	// Size estimates a result's bytes, where that is more than a few.
	Size func(T) int

	kept Local[memoEntries[T]]
}

func valueBytes(v scalar.Value) int { return v.Bytes() }

// memoEntries is what one evaluation has in a memo.
type memoEntries[T any] struct {
	reads   uint64
	entries map[string]memoEntry[T]
	bytes   int64
}

type memoEntry[T any] struct {
	value       T
	bytes       int64
	round       int32 // the only round in which the value holds, if it is provisional
	provisional bool
}

// worthKeeping is the work below which a look-up costs more than it saves.
const worthKeeping = 24

// Get returns what compute gives in the current context.
func (m *Memo[T]) Get(e *Eval, compute func(*Eval) T) T {
	if !e.remembers() {
		return compute(e)
	}
	if value, ok := m.find(e); ok {
		return value
	}
	work := e.work
	misses := e.misses
	value, read := watch(e, compute)
	if e.work-work >= worthKeeping && read&readsVolatile == 0 {
		m.keep(e, read, value, e.misses != misses)
	}
	return value
}

func (e *Eval) remembers() bool { return !e.Exhaustive && !e.tracer.recording() }

// revise lets change build on what is remembered for the current context, or on
// the zero value, and keeps the result if change reports a new one.
func (m *Memo[T]) revise(e *Eval, change func(T) (T, bool)) T {
	misses := e.misses
	changed := false
	value, read := watch(e, func(e *Eval) T {
		value, _ := m.find(e)
		value, changed = change(value)
		return value
	})
	if changed && read&readsVolatile == 0 {
		m.keep(e, read, value, e.misses != misses)
	}
	return value
}

// find counts as reading, and as missing, all that the remembered result did.
func (m *Memo[T]) find(e *Eval) (value T, ok bool) {
	kept := m.kept.ifUsed(e)
	if kept == nil || len(kept.entries) == 0 {
		return value, false
	}
	entry, ok := kept.entries[string(e.memoKey(kept.reads))]
	if !ok || entry.provisional && entry.round != int32(e.round) {
		return value, false
	}
	if entry.provisional {
		e.misses++
	}
	e.reads |= kept.reads &^ e.own
	return entry.value, true
}

func (m *Memo[T]) keep(e *Eval, read uint64, value T, provisional bool) {
	const entryBytes = 160
	size := int64(entryBytes)
	if m.Size != nil {
		size += int64(m.Size(value))
	}
	kept := m.kept.In(e)
	if budget := e.MaxMemory / 4; read&^kept.reads != 0 || kept.entries == nil || e.remembered+size > budget || kept.bytes > budget/8 {
		e.remembered -= kept.bytes
		kept.reads |= read
		kept.entries = map[string]memoEntry[T]{}
		kept.bytes = 0
		if e.remembered+size > budget {
			return
		}
	}
	key := e.memoKey(kept.reads)
	entry := memoEntry[T]{value: value, bytes: size, round: int32(e.round), provisional: provisional}
	size -= kept.entries[string(key)].bytes
	kept.entries[string(key)] = entry
	kept.bytes += size
	e.remembered += size
}

// memoKey writes down the given part of the context. It is valid until the next call.
func (e *Eval) memoKey(reads uint64) []byte {
	key := binary.AppendUvarint(e.key[:0], e.space.id)
	key = binary.AppendUvarint(key, e.lifted)
	if e.strict {
		key = binary.AppendUvarint(append(key, 0x80, 0), e.beyond) // no number starts so
	}
	if reads&readsEpoch != 0 {
		key = binary.AppendUvarint(key, uint64(e.epoch))
	}
	if reads&readsScript != 0 {
		key = binary.AppendUvarint(key, uint64(wholeScript-e.horizon))
		key = binary.AppendUvarint(key, uint64(e.activation.number()))
	}
	e.key = e.appendMembers(key, reads)
	return e.key
}

// appendMembers writes down the current members of some hierarchies, as far as
// they differ from the slicer's.
func (e *Eval) appendMembers(key []byte, hierarchies uint64) []byte {
	for _, h := range e.tracked {
		if m := e.cur[h]; hierarchies&e.bits[h] != 0 && m != e.space.base[h] {
			key = binary.LittleEndian.AppendUint64(key, m.Key())
		}
	}
	return key
}

// Remembered wraps a set or a value in a memo of its own.
func Remembered(expr Expr) Expr {
	switch compute := expr.(type) {
	case SetExpr:
		memo := &Memo[space.Set]{Size: space.Set.Bytes}
		counted := func(e *Eval) space.Set {
			s := compute(e)
			e.Step(s.Bytes() / memberBytes)
			return s
		}
		return SetExpr(func(e *Eval) space.Set { return memo.Get(e, counted) })
	case ScalarExpr:
		return ScalarExpr(remembered(compute, valueBytes))
	case MemberExpr:
		return MemberExpr(remembered(compute, nil))
	}
	return expr
}

func remembered[T any](compute func(*Eval) T, size func(T) int) func(*Eval) T {
	memo := &Memo[T]{Size: size}
	return func(e *Eval) T { return memo.Get(e, compute) }
}
