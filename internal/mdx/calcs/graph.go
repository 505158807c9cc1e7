package calcs

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Object is something of a cube that a formula can name. Its kind says which
// fields are set, and equal objects are the same thing.
type Object struct {
	Kind        ObjectKind
	Dimension   olap.DimensionID
	Hierarchy   olap.HierarchyID
	Level       olap.LevelID
	Ordinal     uint32
	Measure     olap.MeasureID
	Calculation *Calculation
}

// ObjectKind is what an [Object] is.
type ObjectKind uint8

// The kinds of object, each with its fields.
const (
	MeasuresObject     ObjectKind = iota // the dimension, hierarchy or level of the measures
	DimensionObject                      // Dimension
	HierarchyObject                      // Hierarchy; also its All level
	LevelObject                          // Hierarchy and Level
	AllObject                            // Hierarchy: its All member
	MemberObject                         // Hierarchy, Level and Ordinal
	MeasureObject                        // Measure: a stored one
	CalculatedObject                     // Calculation: a member, a set or a KPI
	RootObject                           // the top of every hierarchy at once, be it named or not
	CircumstanceObject                   // the user, the time or a parameter
)

// Use is an object that a calculation depends on.
type Use struct {
	Object
	// Name is where the formula names it, by so many of its first Segments. It is
	// nil where the formula only implies the object, as Ytd() does a hierarchy.
	Name     *syntax.Name
	Segments int
}

// Graph has what each calculation of a cube uses, in the order of its text. For
// an assignment that is what its value and its condition use: see [Region].
type Graph map[*Calculation][]Use

// Needed returns all that some calculations use, directly or through others.
func (g Graph) Needed(calculations ...*Calculation) (needed []Object) {
	waiting := slices.Clone(calculations)
	seen := map[Object]bool{}
	for ; len(waiting) > 0; waiting = waiting[1:] {
		for _, use := range g[waiting[0]] {
			if seen[use.Object] {
				continue
			}
			seen[use.Object] = true
			needed = append(needed, use.Object)
			if use.Kind == CalculatedObject {
				waiting = append(waiting, use.Calculation)
			}
		}
	}
	return needed
}

// Region is the cells of an assignment, once the SCOPE statements around it are
// worked out: those that lie in each of some sets.
type Region []Tuples

// Tuples is a set, written out.
type Tuples struct {
	Arity   int
	Members []Object    // the tuples, end to end
	Source  syntax.Expr // what gave just this set, or nil
	Uses    []Object    // all that it was computed from
}

// List returns the tuples one by one.
func (t Tuples) List() [][]Object {
	return slices.Collect(slices.Chunk(t.Members, max(t.Arity, 1)))
}

// Key returns a text that only an equal tuple has.
func Key(tuple []Object) string {
	var key []byte
	for _, m := range tuple {
		for _, n := range [...]uint32{uint32(m.Kind), uint32(m.Hierarchy), uint32(m.Level), m.Ordinal, uint32(m.Measure)} {
			key = binary.AppendUvarint(key, uint64(n))
		}
		if m.Calculation != nil {
			key = fmt.Appendf(key, "%p.", m.Calculation)
		}
	}
	return string(key)
}

// Keys returns the keys of the tuples.
func (t Tuples) Keys() map[string]bool {
	keys := map[string]bool{}
	for _, tuple := range t.List() {
		keys[Key(tuple)] = true
	}
	return keys
}
