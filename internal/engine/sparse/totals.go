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

func (s Subspace) newTotals(fold Fold, slots int) *totals {
	t := &totals{fold: fold}
	if fold != Count {
		t.values = s.newVector(slots)
	}
	if fold == Count || fold == Mean {
		t.counts = s.Ints(slots)
	}
	return t
}

func (t *totals) clear() {
	clear(t.values.tags)
	clear(t.values.bits)
	clear(t.counts)
}

// add folds some rows into the slots that their numbers are.
func (t *totals) add(some steps, v *Vector) {
	if t.counts != nil {
		t.count(&some, v)
	}
	switch {
	case t.fold == Count:
	case some.rows != nil || some.negative || v.truths != nil:
		t.addEach(&some, v)
	case t.fold <= Mean && some.oneSlot && t.addToOne(some.numbers[0], v, some.first, len(some.numbers)):
	case t.fold <= Mean:
		t.addInOrder(some.numbers, v, some.first)
	case t.fold == Last && v.tags == nil:
		for i, slot := range some.numbers {
			t.values.tags[slot] = v.tag
			t.values.bits[slot] = v.bits[some.first+i]
		}
	default:
		t.addEach(&some, v)
	}
}

// addToOne adds a chunk of rows to one slot, if they are small exact numbers of one scale, or empty. It reports whether they are.
func (t *totals) addToOne(slot uint64, v *Vector, first, rows int) bool {
	const small = math.MaxInt64 / (2 * chunkRows)
	tag := v.tag
	common := v.tag // the bits that each tag has, but that of an empty value
	var sum, sizes int64
	if v.tags == nil {
		for _, x := range v.bits[first:][:rows] {
			sum += x
			sizes |= x ^ x>>63
		}
	} else {
		tag = scalar.EmptyTag
		common = ^tag
		bits := v.bits[first:][:rows]
		for i, own := range v.tags[first:][:rows] {
			present := -bit(own != scalar.EmptyTag)
			x := bits[i] & present
			sum += x
			sizes |= x ^ x>>63
			tag |= own
			common &= own | ^scalar.Tag(present)
		}
	}
	if tag != common || sizes > small || !addsPlainly(t.values.tags[slot], tag, t.values.bits[slot], sum) {
		return tag == scalar.EmptyTag
	}
	t.values.tags[slot] |= tag
	t.values.bits[slot] += sum
	return true
}

// addInOrder is add for a sum of rows that follow each other. It takes no branch on what is empty, which cannot be foreseen.
func (t *totals) addInOrder(slots []uint64, v *Vector, first int) {
	tags := t.values.tags
	bits := t.values.bits[:len(tags)]
	addends := v.bits[first:][:len(slots)]
	for i, slot := range slots {
		tag := v.tag
		if v.tags != nil {
			tag = v.tags[first+i]
		}
		x := addends[i] & -bit(tag != scalar.EmptyTag)
		if addsPlainly(tags[slot], tag, bits[slot], x) {
			tags[slot] |= tag
			bits[slot] += x
		} else if tag != scalar.EmptyTag {
			t.addAny(int(slot), v.At(first+i), false)
		}
	}
}

// addsPlainly reports whether two values are exact numbers of one scale whose sum fits. Either may be empty, with the bits 0.
func addsPlainly(a, b scalar.Tag, x, y int64) bool {
	tag := a | b
	differ := int64(a)*int64(a^tag) | int64(b)*int64(b^tag)
	overflows := ((x + y) ^ x) & ((x + y) ^ y) >> 63
	return differ|overflows == 0 && tag < scalar.FloatTag
}

func (t *totals) addEach(some *steps, v *Vector) {
	for i, slot := range some.numbers {
		row := some.row(i)
		tag := v.tag
		if v.tags != nil {
			tag = v.tags[row]
		}
		negative := some.negative || some.rows != nil && some.negatives[i]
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
	if some.oneSlot {
		count := len(some.numbers)
		if v.tags != nil {
			count = (&Vector{tags: v.tags[some.first:][:count]}).present()
		}
		t.counts[some.numbers[0]] += int64(count)
		return
	}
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
func (t *totals) extend(slots []uint64, position, start uint64) {
	tags := t.values.tags
	bits := t.values.bits
	for _, slot := range slots {
		to := slot + position
		from := slot + start
		if t.fold != Sum || !addsPlainly(tags[to], tags[from], bits[to], bits[from]) {
			t.merge(int(to), t, int(from), true)
			continue
		}
		tags[to] |= tags[from]
		bits[to] += bits[from]
	}
}

// copyTo gives some rows of other totals what the slots of their numbers have.
func (t *totals) copyTo(other *totals, some steps) {
	if t.counts != nil {
		for i, slot := range some.numbers {
			other.counts[some.row(i)] = t.counts[slot]
		}
	}
	if t.fold == Count {
		return
	}
	for i, slot := range some.numbers {
		row := some.row(i)
		other.values.tags[row] = t.values.tags[slot]
		other.values.bits[row] = t.values.bits[slot]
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
