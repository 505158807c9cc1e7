package client

import (
	"io"
	"maps"
	"slices"

	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// field is a restriction or a property.
type field struct{ name, value string }

// request is a Discover if it names a rowset, and otherwise an Execute.
type request struct {
	rowset       string
	restrictions []field
	statement    string
	params       map[string]olap.Value
	properties   []field

	header     string // BeginSession, Session, EndSession or ""
	session    string
	repeatable bool // it changes nothing on the server
	packed     bool // it asks for a packed reply
	maxCells   int
}

func (r *request) method() string {
	if r.rowset != "" {
		return "Discover"
	}
	return "Execute"
}

func (r *request) write(out io.Writer) error {
	w := soap.NewWriter(out)
	w.Open("soap:Envelope", "xmlns:soap", soap.EnvelopeSpace, "xmlns:xsd", soap.SchemaSpace, "xmlns:xsi", soap.InstanceSpace)
	if r.header != "" {
		attrs := []string{"xmlns", soap.AnalysisSpace, "soap:mustUnderstand", "1"}
		if r.session != "" {
			attrs = append(attrs, "SessionId", r.session)
		}
		w.Open("soap:Header")
		w.Empty(r.header, attrs...)
		w.Close()
	}
	w.Open("soap:Body")
	w.Open(r.method(), "xmlns", soap.AnalysisSpace)
	if r.rowset != "" {
		w.Leaf("RequestType", r.rowset)
		writeFields(w, "Restrictions", "RestrictionList", r.restrictions)
	} else {
		w.Open("Command")
		w.Leaf("Statement", r.statement)
		w.Close()
	}
	writeFields(w, "Properties", "PropertyList", r.properties)
	if len(r.params) > 0 {
		writeParameters(w, r.params)
	}
	return w.Flush()
}

func writeFields(w *soap.Writer, outer, inner string, fields []field) {
	w.Open(outer)
	w.Open(inner)
	for _, f := range fields {
		w.Leaf(f.name, f.value)
	}
	w.Close()
	w.Close()
}

func writeParameters(w *soap.Writer, params map[string]olap.Value) {
	w.Open("Parameters")
	for _, name := range slices.Sorted(maps.Keys(params)) {
		w.Open("Parameter")
		w.Leaf("Name", name)
		if typeName, text := soap.FormatValue(params[name]); typeName == "" {
			w.Empty("Value", "xsi:nil", "true")
		} else {
			w.Leaf("Value", text, "xsi:type", typeName)
		}
		w.Close()
	}
	w.Close()
}
