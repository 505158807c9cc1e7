package sparse

import (
	"math"

	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
)

// totals is a fold in progress for each slot.
type totals struct {
	fold   Fold
	values Vector  // unless they are only counted
	counts []int64 // of the values that are not empty, where the fold needs that
}

func newTotals(fold Fold, slots int) *totals {
	t := &totals{fold: fold}
	if fold != Count {
		t.values = NewVector(slots)
	}
	if fold == Count || fold == Mean {
		t.counts = make([]int64, slots)
	}
	return t
}

// add folds some rows into the slots that their numbers are.
func (t *totals) add(some steps, v *Vector) {
	if t.counts != nil {
		t.count(&some, v)
	}
	if t.fold == Count {
		return
	}
	for i, slot := range some.numbers {
		row := some.row(i)
		tag := v.tag
		if v.tags != nil {
			tag = v.tags[row]
		}
		negative := some.rows != nil && some.negatives[i]
		switch {
		case tag.Kind() == scalar.KindExact && v.bits[row] != math.MinInt64:
			x := v.bits[row]
			if negative {
				x = -x
			}
			have := t.values.bits[slot]
			if t.values.tags[slot] == tag && t.fold <= Mean && (have+x > have) == (x > 0) {
				t.values.bits[slot] = have + x
			} else if t.fold == Last || t.values.tags[slot] == scalar.EmptyTag {
				t.values.tags[slot] = tag
				t.values.bits[slot] = x
			} else {
				t.addExact(int(slot), tag, x)
			}
		case tag != scalar.EmptyTag || v.truths != nil:
			t.addAny(int(slot), v.At(row), negative)
		}
	}
}

func (t *totals) count(some *steps, v *Vector) {
	for i, slot := range some.numbers {
		t.counts[slot] += bit(v.tags == nil || v.tags[some.row(i)] != scalar.EmptyTag)
	}
}

func (t *totals) addExact(slot int, tag scalar.Tag, x int64) {
	have := &t.values.bits[slot]
	switch {
	case t.values.tags[slot] == tag && t.fold == Least:
		*have = min(*have, x)
	case t.values.tags[slot] == tag && t.fold == Greatest:
		*have = max(*have, x)
	default:
		t.addAny(slot, scalar.Join(tag, x), false)
	}
}

func (t *totals) addAny(slot int, value scalar.Value, negative bool) {
	if t.fold <= Greatest && !value.IsNumber() {
		fault.Raise("a value is no number")
	} else if negative {
		value = scalar.Negate(value)
	}
	t.values.Set(slot, t.fold.Of(t.values.At(slot), value))
}

// extend puts the totals of one position before those of another, in some slots of each.
// The usual sums take no branch on whether they are empty, which cannot be foreseen.
func (t *totals) extend(slots []uint64, position, start uint64) {
	tags := t.values.tags
	bits := t.values.bits
	for _, slot := range slots {
		to := slot + position
		from := slot + start
		if t.fold != Sum {
			t.merge(int(to), t, int(from), true)
			continue
		}
		tag := tags[to] | tags[from]
		sum := bits[to] + bits[from]
		differ := int(tags[to])*int(tags[to]^tag) | int(tags[from])*int(tags[from]^tag)
		overflows := (sum^bits[to])&(sum^bits[from]) < 0
		if differ != 0 || overflows || tag >= scalar.FloatTag {
			t.merge(int(to), t, int(from), true)
			continue
		}
		tags[to] = tag
		bits[to] = sum
	}
}

// merge folds a slot of some totals, which may be these, into one of these. Its values are the earlier or the later ones.
func (t *totals) merge(slot int, other *totals, from int, earlier bool) {
	if t.counts != nil {
		t.counts[slot] += other.counts[from]
	}
	if t.fold == Count || other.values.tags[from] == scalar.EmptyTag {
		return
	}
	tag := other.values.tags[from]
	x := other.values.bits[from]
	have := t.values.bits[slot]
	switch {
	case tag.Kind() == scalar.KindExact && t.values.tags[slot] == scalar.EmptyTag:
		t.values.tags[slot] = tag
		t.values.bits[slot] = x
	case tag.Kind() == scalar.KindExact && t.values.tags[slot] == tag && t.fold <= Mean && (have+x > have) == (x > 0):
		t.values.bits[slot] = have + x
	case earlier:
		t.values.Set(slot, t.fold.Of(other.values.At(from), t.values.At(slot)))
	default:
		t.values.Set(slot, t.fold.Of(t.values.At(slot), other.values.At(from)))
	}
}

// results returns the value of each slot.
func (t *totals) results() Vector {
	if t.fold == Count {
		t.values = Vector{tags: make([]scalar.Tag, len(t.counts)), bits: t.counts}
	}
	for slot, count := range t.counts {
		if count > 0 && t.fold == Count {
			t.values.tags[slot] = scalar.IntTag
		} else if count > 0 {
			t.values.Set(slot, scalar.Divide(t.values.At(slot), scalar.Int(count)))
		}
	}
	return t.values
}
