package scalar

// Tag is a value's kind and scale. With 64 bits more it tells any value but a text,
// so that many values can lie in arrays which hold no pointers.
type Tag uint8

const scaleBits = 5

// The tags of the kinds that have no scale, and that of integers.
const (
	EmptyTag = Tag(KindEmpty) << scaleBits
	IntTag   = Tag(KindExact) << scaleBits
	FloatTag = Tag(KindFloat) << scaleBits
	BoolTag  = Tag(KindBool) << scaleBits
	TextTag  = Tag(KindText) << scaleBits
)

// Kind returns the kind of the values that have the tag.
func (t Tag) Kind() Kind { return Kind(t >> scaleBits) }

// Split returns a value's tag and bits.
func (v Value) Split() (Tag, int64) { return Tag(v.kind)<<scaleBits | Tag(v.scale), v.bits }

// Join undoes [Value.Split] for any value but a text. The bits of an empty one may be anything.
func Join(t Tag, bits int64) Value {
	if t == EmptyTag {
		bits = 0
	}
	return Value{kind: t.Kind(), scale: uint8(t) & (1<<scaleBits - 1), bits: bits}
}

// Identical reports whether two values are one, down to their kind and scale.
func Identical(a, b Value) bool {
	return a == b || a.kind == KindText && b.kind == KindText && *a.text == *b.text
}
