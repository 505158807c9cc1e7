package xmlaserver

import (
	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
)

// openSchema starts an inline XML schema. It declares its own prefixes, so that
// it can be cut out and used alone.
func (w *writer) openSchema(space string) {
	w.Open("xsd:schema", "targetNamespace", space, "xmlns", space, "xmlns:xsd", soap.SchemaSpace,
		"xmlns:sql", soap.SQLSpace, "elementFormDefault", "qualified")
}

// element declares an element, of any type if typeName is "".
func (w *writer) element(name, typeName string, attrs ...string) {
	attrs = append([]string{"name", name}, attrs...)
	if typeName != "" {
		attrs = append(attrs, "type", typeName)
	}
	w.Empty("xsd:element", attrs...)
}

// sequence declares a type that holds what children declares, and has
// attributes of text. With no name it is the type of the open element.
func (w *writer) sequence(name string, children func(), attributes ...string) {
	if name == "" {
		w.Open("xsd:complexType")
	} else {
		w.Open("xsd:complexType", "name", name)
	}
	w.Open("xsd:sequence")
	children()
	w.Close()
	for _, attribute := range attributes {
		w.Empty("xsd:attribute", "name", attribute, "type", "xsd:string", "use", "required")
	}
	w.Close()
}

// repeated declares an element that may occur any number of times, with its type in place.
func (w *writer) repeated(name string, children func(), attributes ...string) {
	w.Open("xsd:element", "name", name, "minOccurs", "0", "maxOccurs", "unbounded")
	w.sequence("", children, attributes...)
	w.Close()
}

func (w *writer) anything(space string) {
	w.Empty("xsd:any", "namespace", space, "processContents", "skip", "minOccurs", "0", "maxOccurs", "unbounded")
}

func (w *writer) rowsetSchema(r *rows, elements []string) {
	w.openSchema(soap.RowsetSpace)
	w.Open("xsd:element", "name", "root")
	w.sequence("", func() {
		w.element("row", "row", "minOccurs", "0", "maxOccurs", "unbounded")
		if len(r.warnings) > 0 {
			w.anything(soap.ExceptionSpace)
		}
	})
	w.Close()

	w.Open("xsd:simpleType", "name", "uuid")
	w.Open("xsd:restriction", "base", "xsd:string")
	w.Empty("xsd:pattern", "value", "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
	w.Close()
	w.Close()

	w.sequence("row", func() {
		for i, column := range r.columns {
			w.columnSchema(column, elements[i])
		}
	})
	w.Close()
}

func (w *writer) columnSchema(column discover.Column, element string) {
	if column.Parts == nil {
		w.element(element, column.Type, "sql:field", column.Name, "minOccurs", "0")
		return
	}
	w.Open("xsd:element", "name", element, "sql:field", column.Name, "minOccurs", "0", "maxOccurs", "unbounded")
	w.sequence("", func() {
		for _, part := range column.Parts {
			w.element(part, "xsd:string", "sql:field", part, "minOccurs", "0")
		}
	})
	w.Close()
}

func (w *writer) datasetSchema(properties []discover.CellProperty) {
	const own = "##targetNamespace"
	ownElements := func() { w.anything(own) }
	w.openSchema(soap.DatasetSpace)
	w.sequence("MemberType", func() {
		w.element("UName", "xsd:string")
		w.element("Caption", "xsd:string")
		w.element("LName", "xsd:string")
		w.element("LNum", "xsd:int")
		w.element("DisplayInfo", "xsd:unsignedInt")
		w.anything(own)
	}, "Hierarchy")
	w.sequence("TupleType", func() { w.element("Member", "MemberType", "minOccurs", "0", "maxOccurs", "unbounded") })
	w.sequence("TuplesType", func() { w.element("Tuple", "TupleType", "minOccurs", "0", "maxOccurs", "unbounded") })
	w.sequence("OlapInfo", func() {
		w.repeated("CubeInfo", func() { w.repeated("Cube", func() { w.anything("##any") }) })
		w.repeated("AxesInfo", func() { w.repeated("AxisInfo", func() { w.repeated("HierarchyInfo", ownElements, "name") }, "name") })
		w.repeated("CellInfo", ownElements)
	})
	w.sequence("Axes", func() { w.repeated("Axis", func() { w.element("Tuples", "TuplesType") }, "name") })
	w.sequence("CellData", func() {
		w.repeated("Cell", func() {
			for _, p := range properties {
				w.element(p.Element, p.Type, "minOccurs", "0")
			}
		}, "CellOrdinal")
	})
	w.Open("xsd:element", "name", "root")
	w.sequence("", func() {
		w.anything(soap.SchemaSpace)
		for _, part := range []string{"OlapInfo", "Axes", "CellData"} {
			w.element(part, part, "minOccurs", "0")
		}
		w.anything(soap.ExceptionSpace)
	})
	w.Close()
	w.Close()
}
