package save

import (
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// FromStatement returns the selection that a CREATE GLOBAL CUBE describes.
func FromStatement(tree *syntax.CreateGlobalCube) (Selection, error) {
	s := Selection{Cube: tree.From}
	if tree.Name != s.Cube {
		s.As = tree.Name
	}
	for _, m := range tree.Measures {
		s.Measures = append(s.Measures, Choice{Name: withinCube(s.Cube, m.Name), As: m.As, Hidden: m.Hidden})
	}
	for _, d := range tree.Dimensions {
		s.addDimension(d)
	}
	if len(s.Measures) == 0 || len(s.Dimensions) == 0 {
		return Selection{}, &olap.Error{
			Kind: olap.ErrBadRequest, Span: tree.Pos(), Message: "a global cube needs at least one MEASURE and one DIMENSION",
		}
	}
	return s, nil
}

func (s *Selection) addDimension(d *syntax.GlobalDimension) {
	choice := Choice{Name: withinCube(s.Cube, d.Name), As: d.As, Hidden: d.Hidden}
	if d.DefaultMember != nil {
		choice.Default = syntax.Print(d.DefaultMember)
	}
	s.Dimensions = append(s.Dimensions, choice)
	for _, l := range d.Levels {
		if name := l.Name.Last().Text; !strings.EqualFold(name, "(All)") {
			s.Levels = append(s.Levels, Choice{
				Name:         choice.Name + "." + syntax.Quote(name),
				As:           l.As,
				Properties:   l.Properties,
				NoProperties: l.NoProperties,
			})
		}
	}
	if len(d.Members) > 0 {
		members := &syntax.Set{}
		for _, m := range d.Members {
			members.Items = append(members.Items, m)
		}
		s.Where = append(s.Where, syntax.Print(members))
	}
}

// withinCube prints a name without the cube that it starts with.
func withinCube(cube string, name *syntax.Name) string {
	segments := name.Segments
	if len(segments) > 1 && (strings.EqualFold(segments[0].Text, cube) || segments[0].Is("CURRENTCUBE")) {
		segments = segments[1:]
	}
	return syntax.Print(&syntax.Name{Segments: segments})
}
