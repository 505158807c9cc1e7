package save

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Selection says what to save. The zero value is the whole database. Its JSON
// is part of the file format.
type Selection struct {
	Cube string `json:"cube,omitempty"` // may be "" where there is only one
	As   string `json:"as,omitempty"`   // the cube's name in the file
	// Measures, stored or calculated, and Dimensions, or hierarchies, are those to keep. None stands for all.
	Measures   []Choice `json:"measures,omitempty"`
	Dimensions []Choice `json:"dimensions,omitempty"`
	// Levels are kept with those above them. A hierarchy ends at the deepest that is named.
	Levels []Choice `json:"levels,omitempty"`
	// Where has sets in MDX. A fact must lie within every one.
	Where []string `json:"where,omitempty"`
}

// Choice names an object, in MDX or plainly, and says how to present it.
type Choice struct {
	Name   string `json:"name"`
	As     string `json:"as,omitempty"`
	Hidden bool   `json:"hidden,omitempty"`
	// Default is a hierarchy's default member, in MDX.
	Default string `json:"default,omitempty"`
	// Properties are those of a level to keep. None stands for all, unless NoProperties is set.
	Properties   []string `json:"properties,omitempty"`
	NoProperties bool     `json:"noProperties,omitempty"`
}

func (s *Selection) isPart() bool {
	return s.As != "" || len(s.Measures)+len(s.Dimensions)+len(s.Levels)+len(s.Where) > 0
}

// Covers says for people which part the selection is, and "" for all.
func (s *Selection) Covers() string {
	var parts []string
	add := func(intro string, choices []Choice) {
		if names := namesOf(choices); names != nil {
			parts = append(parts, intro+" "+strings.Join(names, ", "))
		}
	}
	if s.Cube != "" {
		parts = append(parts, "cube "+s.Cube)
	}
	add("measures", s.Measures)
	add("dimensions", s.Dimensions)
	add("down to", s.Levels)
	if s.Where != nil {
		parts = append(parts, "where "+strings.Join(s.Where, " and "))
	}
	return strings.Join(parts, "; ")
}

func namesOf(choices []Choice) (names []string) {
	for _, c := range choices {
		names = append(names, c.Name)
	}
	return names
}

// plain returns a name without its brackets: "Geo.City" for [Geo].[City].
func plain(name string) string {
	parsed, _ := mdxparse.ParseExpr(name) // what is not MDX is a plain name already
	n, ok := parsed.(*syntax.Name)
	if !ok {
		return strings.TrimSpace(name)
	}
	texts := make([]string, len(n.Segments))
	for i, s := range n.Segments {
		texts[i] = s.Text
	}
	return strings.Join(texts, ".")
}

// index finds objects by the names that they go by. The first to take a name has it.
type index[T any] struct {
	names   []string
	objects []T
}

func (x *index[T]) add(object T, names ...string) {
	for _, name := range names {
		x.names = append(x.names, name)
		x.objects = append(x.objects, object)
	}
}

// find returns the named object. What lacks it is said as in "cube Sales has no measure".
func (x *index[T]) find(lack, name string) (object T, err error) {
	for _, spelling := range []string{name, plain(name)} {
		if i := slices.IndexFunc(x.names, func(n string) bool { return strings.EqualFold(n, spelling) }); i >= 0 {
			return x.objects[i], nil
		}
	}
	return object, &olap.Error{
		Kind: olap.ErrUnknownName, Message: fmt.Sprintf("%s %q", lack, name),
		Suggestion: suggest.Nearest(plain(name), slices.Values(x.names)),
	}
}

// findCube returns the cube that a selection is of.
func findCube(s *olap.Schema, name string) (olap.Cube, error) {
	var cubes index[olap.Cube]
	for _, c := range s.Cubes {
		cubes.add(c, c.Name)
	}
	switch {
	case name == "" && len(s.Cubes) == 1:
		return s.Cubes[0], nil
	case name == "":
		return olap.Cube{}, &olap.Error{
			Kind:    olap.ErrBadRequest,
			Message: "a part is cut from one cube: name one of " + cmp.Or(strings.Join(cubes.names, ", "), "none"),
		}
	}
	return cubes.find("there is no cube", name)
}
