package xmlaserver

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// axis is an axis with the properties that each of its hierarchies declares.
// Excel discards a result in which a member has any other.
type axis struct {
	*olap.Axis
	name       string
	properties [][]memberProperty
}

type memberProperty struct {
	key        string // in Member.Properties
	element    string
	uniqueName string
	typeName   string
}

// standardProperties are those that every member has, in the order written.
func standardProperties() []memberProperty {
	return []memberProperty{
		{key: "MEMBER_UNIQUE_NAME", element: "UName", typeName: "xsd:string"},
		{key: "MEMBER_CAPTION", element: "Caption", typeName: "xsd:string"},
		{key: "LEVEL_UNIQUE_NAME", element: "LName", typeName: "xsd:string"},
		{key: "LEVEL_NUMBER", element: "LNum", typeName: "xsd:int"},
		{key: "DISPLAY_INFO", element: "DisplayInfo", typeName: "xsd:unsignedInt"},
	}
}

func (w *writer) layOut(d *dataset, name string, source *olap.Axis) *axis {
	a := &axis{source, name, make([][]memberProperty, len(source.Hierarchies))}
	for i, hierarchy := range source.Hierarchies {
		for n, key := range source.Properties {
			owner, ok := d.ownerOf(key, hierarchy)
			if !ok || slices.Contains(source.Properties[:n], key) {
				continue
			}
			t := commonType(func(yield func(olap.Value) bool) {
				for _, tuple := range source.Tuples {
					if w.gone() || !yield(tuple[i].Properties[key]) {
						return
					}
				}
			}, olap.Text)
			p := memberProperty{key, propertyElement(key), owner + "." + syntax.Quote(key), soap.TypeName(t)}
			a.properties[i] = append(a.properties[i], p)
		}
	}
	return a
}

// ownerOf returns the level of a hierarchy that has a property, or the hierarchy
// if all members have it. It reports false for another hierarchy's property.
func (d *dataset) ownerOf(property, hierarchy string) (owner string, ok bool) {
	if d.cube == nil {
		return hierarchy, true
	}
	intrinsic := true
	for _, dimension := range d.cube.Dimensions {
		for _, h := range dimension.Hierarchies {
			for _, level := range h.Levels {
				if !slices.ContainsFunc(level.Properties, func(p olap.Property) bool { return p.Name == property }) {
					continue
				}
				intrinsic = false
				if h.UniqueName == hierarchy {
					return level.UniqueName, true
				}
			}
		}
	}
	return hierarchy, intrinsic
}

// propertyElement keeps a property called, say, Caption apart from the standard element.
func propertyElement(name string) string {
	if name == soap.DetailProperty || slices.ContainsFunc(standardProperties(), func(p memberProperty) bool { return p.element == name }) {
		return fmt.Sprintf("_x%04X_%s", name[0], name[1:])
	}
	return soap.EncodeName(name)
}

func (w *writer) axisInfo(a *axis) {
	w.Open("AxisInfo", "name", a.name)
	for i, hierarchy := range a.Hierarchies {
		w.Open("HierarchyInfo", "name", hierarchy)
		for _, p := range slices.Concat(standardProperties(), a.properties[i]) {
			w.Empty(p.element, "name", cmp.Or(p.uniqueName, hierarchy+".["+p.key+"]"), "type", cmp.Or(p.typeName, "xsd:string"))
		}
		w.Close()
	}
	w.Close()
}

func (w *writer) axis(a *axis) {
	w.Open("Axis", "name", a.name)
	w.Open("Tuples")
	for t := 0; t < len(a.Tuples) && !w.gone(); t++ {
		w.Open("Tuple")
		for i, m := range a.Tuples[t] {
			w.Open("Member", "Hierarchy", a.Hierarchies[i])
			w.member(m, a.displayInfo(t, i), a.properties[i])
			w.Close()
		}
		w.Close()
	}
	w.Close()
	w.Close()
}

func (w *writer) member(m *olap.Member, displayInfo int, properties []memberProperty) {
	w.Leaf("UName", m.UniqueName)
	w.Leaf("Caption", m.Caption)
	w.Leaf("LName", m.Level)
	w.Leaf("LNum", strconv.Itoa(m.LevelNumber))
	w.Leaf("DisplayInfo", strconv.Itoa(displayInfo))
	for _, p := range properties {
		if v := m.Properties[p.key]; !v.IsEmpty() {
			w.value(p.element, v, p.typeName == "")
		}
	}
	if w.detailed {
		w.Empty(soap.DetailProperty, "Name", m.Name, "Parent", m.Parent, "Type", strconv.FormatInt(soap.MemberType(m.Kind), 10),
			"Depth", strconv.Itoa(m.Depth), "Ordinal", strconv.Itoa(m.Ordinal), "Children", strconv.Itoa(m.ChildCount))
	}
}

// displayInfo tells a pivot table whether the member at a position of a tuple
// can be expanded, and whether it is.
func (a *axis) displayInfo(tuple, position int) int {
	m := a.Tuples[tuple][position]
	info := min(m.ChildCount, soap.MaxChildCount)
	if tuple > 0 && m.Parent != "" && a.Tuples[tuple-1][position].Parent == m.Parent {
		info |= soap.SameParent
	}
	if tuple+1 < len(a.Tuples) && a.Tuples[tuple+1][position].Parent == m.UniqueName {
		info |= soap.DrilledDown
	}
	return info
}
