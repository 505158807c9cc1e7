package subset

import (
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
)

// speller writes the view's objects as MDX. It keeps its first error.
type speller struct {
	*View
	part *engine.Inspection
	err  error
}

// name returns the unique name of an object, or nil if it has none.
func (s *speller) name(o calcs.Object) *syntax.Name {
	text, err := s.part.Name(o)
	if s.err == nil {
		s.err = err
	}
	parsed, _ := mdxparse.ParseExpr(text) // "" is no name
	name, _ := parsed.(*syntax.Name)
	return name
}

func (s *speller) member(o calcs.Object) syntax.Expr {
	if name := s.name(o); name != nil {
		return name
	}
	return &syntax.Null{}
}

// set writes tuples in their order, with a range for each run of neighbours.
func (s *speller) set(tuples calcs.Tuples) syntax.Expr {
	set := &syntax.Set{}
	if tuples.Arity > 1 {
		for _, tuple := range tuples.List() {
			spelt := &syntax.Tuple{}
			for _, m := range tuple {
				spelt.Items = append(spelt.Items, s.member(m))
			}
			set.Items = append(set.Items, spelt)
		}
		return set
	}
	for members := tuples.Members; len(members) > 0; {
		n := s.runLength(members)
		item := s.member(members[0])
		if n > 1 {
			item = &syntax.Binary{Op: syntax.Range, Left: item, Right: s.member(members[n-1])}
		}
		set.Items = append(set.Items, item)
		members = members[n:]
	}
	return set
}

// runLength counts the members at the start of a list that a range would give.
func (s *speller) runLength(members []calcs.Object) (n int) {
	next := members[0]
	if next.Kind != calcs.MemberObject || s.Schema.Hierarchies[next.Hierarchy].ParentChild {
		return 1
	}
	placeholders := s.Schema.Levels[next.Level].Placeholders
	for ; n < len(members) && members[n] == next && !placeholders.Has(next.Ordinal); n++ {
		next.Ordinal++
	}
	return max(n, 1)
}

// rename makes each name in a calculation the unique one of what it stands for.
func (s *speller) rename(uses []calcs.Use, own func(calcs.Object) (calcs.Object, bool)) {
	done := map[*syntax.Name]bool{}
	for _, use := range slices.Backward(uses) { // of a name that was bound twice, the last counts
		if use.Name == nil || done[use.Name] {
			continue
		}
		done[use.Name] = true
		object, _ := own(use.Object)
		if name := s.name(object); name != nil {
			use.Name.Segments = append(name.Segments, use.Name.Segments[use.Segments:]...)
		}
	}
}

// unavailable returns the formula of a cell that fails with a message.
func unavailable(format string, args ...any) syntax.Expr {
	return calcs.Unavailable(fmt.Sprintf(format, args...))
}
