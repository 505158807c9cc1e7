package client

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// datasetReader is what the head of a multidimensional result says of the rest.
type datasetReader struct {
	axes           map[string]*soap.Element // AxisInfo by name
	cellProperties map[string]string        // names by element
	styles         map[string]*styles       // by [appendKey]
	key            []byte                   // room for that
}

func (r *replyReader) describe(info *soap.Element) {
	r.result.Cube = info.Value("CubeInfo", "Cube", "CubeName")
	r.dataset = datasetReader{axes: map[string]*soap.Element{}, cellProperties: map[string]string{}, styles: map[string]*styles{}}
	for _, axis := range info.Child("AxesInfo").All() {
		r.dataset.axes[axis.Attr("name")] = axis
	}
	for _, property := range info.Child("CellInfo").All() {
		r.dataset.cellProperties[property.Name] = strings.ToUpper(property.Attr("name"))
	}
}

// hierarchyReader reads the members at one position of an axis's tuples.
type hierarchyReader struct {
	name    string
	types   map[string]olap.Type    // of the properties, by element
	members map[string]*olap.Member // by [appendKey]
	key     []byte                  // room for that
}

func (r *replyReader) axis(e *soap.Element) error {
	name := e.Attr("name")
	var axis olap.Axis
	var hierarchies []*hierarchyReader
	for _, info := range r.dataset.axes[name].All() {
		h := &hierarchyReader{name: uniqueName(info.Attr("name")), types: map[string]olap.Type{}, members: map[string]*olap.Member{}}
		for _, p := range info.Children {
			h.types[p.Name] = soap.TypeOf(p.Attr("type"))
			if name := soap.DecodeName(p.Name); isProperty(p) && !slices.Contains(axis.Properties, name) {
				axis.Properties = append(axis.Properties, name)
			}
		}
		hierarchies = append(hierarchies, h)
		axis.Hierarchies = append(axis.Hierarchies, h.name)
	}
	err := r.Children(func(list *soap.Element) (err error) {
		if list.Name == "Tuples" {
			axis.Tuples, err = r.tuples(hierarchies)
		} else if list.Space != soap.ExceptionSpace {
			err = fmt.Errorf("%s comes as %s, not as Tuples", name, list.Name)
		}
		return err
	})
	if name == "SlicerAxis" {
		axis.Name = "SLICER"
		r.result.Slicer = axis
	} else {
		axis.Name = axisName(len(r.result.Axes))
		r.result.Axes = append(r.result.Axes, axis)
	}
	return err
}

func (r *replyReader) tuples(hierarchies []*hierarchyReader) (tuples []olap.Tuple, err error) {
	err = r.Children(func(e *soap.Element) error {
		if err := r.Tree(e); err != nil || r.Interrupted {
			return err
		}
		if len(e.Children) != len(hierarchies) {
			return errors.New("a tuple does not match the hierarchies of its axis")
		}
		if len(tuples) >= r.maxCells {
			return tooManyCells(r.maxCells)
		}
		tuple := make(olap.Tuple, len(hierarchies))
		for i, h := range hierarchies {
			if tuple[i], err = h.member(e.Children[i]); err != nil {
				return err
			}
		}
		tuples = append(tuples, tuple)
		r.Recycle(e)
		return nil
	})
	return tuples, err
}

// isProperty reports whether a child of Member is one that the statement asked for.
func isProperty(e *soap.Element) bool {
	switch e.Name {
	case "UName", "Caption", "LName", "LNum", "DisplayInfo", soap.DetailProperty:
		return false
	}
	return true
}

func (h *hierarchyReader) member(e *soap.Element) (*olap.Member, error) {
	text := func(name string) string {
		if child := e.Child(name); child != nil {
			return child.Text
		}
		return ""
	}
	// VisualTotals can give one member two captions, and Mondrian two members one unique name.
	h.key = appendKey(h.key[:0], e, "DisplayInfo")
	if m := h.members[string(h.key)]; m != nil {
		return m, nil
	}
	m := &olap.Member{
		UniqueName: text("UName"), Caption: text("Caption"), Name: text("MEMBER_NAME"), Parent: text("PARENT_UNIQUE_NAME"),
		Hierarchy: h.name, Level: text("LName"), LevelNumber: number(text("LNum")),
		Depth: number(cmp.Or(text("DEPTH"), text("LNum"))), ChildCount: number(text("DisplayInfo")) & soap.MaxChildCount,
		Kind: soap.MemberKindOf(int64(number(text("MEMBER_TYPE")))),
	}
	if detail := e.Child(soap.DetailProperty); detail != nil {
		m.Name = detail.Attr("Name")
		m.Parent = detail.Attr("Parent")
		m.Kind = soap.MemberKindOf(int64(number(detail.Attr("Type"))))
		m.Depth = number(detail.Attr("Depth"))
		m.Ordinal = number(detail.Attr("Ordinal"))
		m.ChildCount = number(detail.Attr("Children"))
	} else {
		infer(m)
	}
	for _, p := range e.Children {
		if !isProperty(p) {
			continue
		}
		v, err := p.Typed(h.types[p.Name])
		if err != nil {
			v = olap.TextValue(p.Text) // servers declare a property's type once, though levels may differ in it
		}
		if m.Properties == nil {
			m.Properties = map[string]olap.Value{}
		}
		m.Properties[soap.DecodeName(p.Name)] = v
	}
	h.members[string(h.key)] = m
	return m, nil
}

// infer fills in what XMLA leaves out of a member, from its unique name.
func infer(m *olap.Member) {
	if m.Name == "" {
		m.Name = cmp.Or(LastName(m.UniqueName), m.Caption)
	}
	if m.Parent == "" && m.LevelNumber > 0 && !strings.Contains(m.UniqueName, "&[") { // it is a path of names
		parent, isPath := strings.CutSuffix(m.UniqueName, "."+syntax.Quote(m.Name))
		if isPath && parent != m.Hierarchy && parent != m.Level {
			m.Parent = parent
		}
	}
	switch {
	case m.Kind != olap.RegularMember:
	case m.Hierarchy == "[Measures]":
		m.Kind = olap.MeasureMember
	case strings.HasSuffix(m.Level, ".[(All)]"):
		m.Kind = olap.AllMember
	}
}

// LastName returns the last part of a unique name, or "" if that is a key.
func LastName(uniqueName string) string {
	parsed, _ := mdxparse.ParseExpr(uniqueName)
	if name, ok := parsed.(*syntax.Name); ok {
		return name.Last().Text
	}
	return ""
}

// uniqueName brackets a name that a server gave plain.
func uniqueName(name string) string {
	if strings.HasPrefix(name, "[") {
		return name
	}
	return syntax.Quote(name)
}

func axisName(n int) string {
	if names := [...]string{"COLUMNS", "ROWS", "PAGES", "SECTIONS", "CHAPTERS"}; n < len(names) {
		return names[n]
	}
	return "AXIS(" + strconv.Itoa(n) + ")"
}

func number(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}
