package bind

import (
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/mdxparse"
)

// CutFrom says that b's cube is a part of another, which has some stored
// calculations. The name of a set, a hierarchy or a measure that the part lacks
// is then unknown, where it would have passed to a level or a member of that name.
func (b *Binder) CutFrom(whole *Binder, s *Stored) {
	whole.collect(s.statements, nil, func(_ mdxparse.Definition, declare func()) { _ = fault.Try(declare) })
	b.whole = whole
}

// standing is what the start of a name stands for. Of several, the highest counts.
type standing int

const (
	asLevelOrMember standing = iota
	asMeasure
	asStructure
	asSet
)

func (b *Binder) standing(segments []mdxparse.Segment) standing {
	_, structural := b.structure(segments[0])
	switch {
	case b.findSet(segments[0].Text) != nil && (!structural || len(segments) == 1):
		return asSet
	case structural:
		return asStructure
	case !b.measure(segments[0]).IsNull():
		return asMeasure
	}
	return asLevelOrMember
}
