package xmlaserver

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// dataset is a multidimensional result, ready to write.
type dataset struct {
	olap.Cellset
	cube    *olap.CubeInfo // nil for our own client, which needs nothing from it
	updated time.Time
}

func (w *writer) dataset(d *dataset) {
	properties := cellProperties(d.CellProperties, w.detailed)
	var axes []*axis
	for i := range d.Axes {
		axes = append(axes, w.layOut(d, "Axis"+strconv.Itoa(i), &d.Axes[i]))
	}
	axes = append(axes, w.layOut(d, "SlicerAxis", &d.Slicer))

	w.openRoot(soap.DatasetSpace)
	if w.schema {
		w.datasetSchema(properties)
	}
	if w.data {
		w.olapInfo(d, axes, properties)
		w.Open("Axes")
		for _, a := range axes {
			w.axis(a)
		}
		w.Close()
		w.cells(d.Cells, properties)
	}
	if w.detailed {
		w.Remarks(&d.Cellset)
	}
	w.warnings(d.Warnings)
	w.Close()
}

func (w *writer) olapInfo(d *dataset, axes []*axis, properties []discover.CellProperty) {
	depth := w.Depth()
	w.Open("OlapInfo")
	w.Open("CubeInfo")
	w.Open("Cube")
	w.Leaf("CubeName", d.Cube)
	_, updated := soap.FormatValue(olap.DateValue(d.updated.UTC().Truncate(time.Millisecond)))
	w.Leaf("LastDataUpdate", updated, "xmlns", soap.EngineSpace)
	w.Leaf("LastSchemaUpdate", updated, "xmlns", soap.EngineSpace)
	w.CloseTo(depth + 1)

	w.Open("AxesInfo")
	for _, a := range axes {
		w.axisInfo(a)
	}
	w.Close()

	w.Open("CellInfo")
	for _, p := range properties {
		if p.Type == "" {
			w.Empty(p.Element, "name", p.Name)
		} else {
			w.Empty(p.Element, "name", p.Name, "type", p.Type)
		}
	}
	w.CloseTo(depth)
}

// cellProperties returns those that were asked for, each once. Our own client
// always gets the usual ones, as it would from a file.
func cellProperties(asked []string, detailed bool) (properties []discover.CellProperty) {
	if len(asked) == 0 || detailed {
		asked = append([]string{"VALUE", "FORMATTED_VALUE", "FORMAT_STRING"}, asked...)
	}
	if detailed {
		asked = append(asked, "LANGUAGE")
	}
	known := discover.CellProperties()
	for _, name := range asked {
		named := func(p discover.CellProperty) bool { return p.Name == name }
		if slices.ContainsFunc(properties, named) {
			continue
		}
		p := discover.CellProperty{Name: name, Element: soap.EncodeName(name), Type: "xsd:string"}
		if i := slices.IndexFunc(known, named); i >= 0 {
			p = known[i]
		}
		properties = append(properties, p)
	}
	return properties
}

// cells leaves out the empty ones, unless their format shows something.
func (w *writer) cells(cells []olap.Cell, properties []discover.CellProperty) {
	last := min(len(cells)-1, w.last)
	w.Open("CellData")
	for i := w.first; i <= last && !w.gone(); i++ {
		cell := cells[i]
		if cell.Value.IsEmpty() && cell.Formatted() == "" {
			continue
		}
		w.Open("Cell", "CellOrdinal", strconv.Itoa(i))
		for _, p := range properties {
			w.cellProperty(cell, p)
		}
		w.Close()
	}
	w.Close()
}

func (w *writer) cellProperty(cell olap.Cell, p discover.CellProperty) {
	style := cmp.Or(cell.Style, &olap.Style{})
	switch v := style.Properties[p.Name]; {
	case p.Name == "VALUE" && cell.Err != nil:
		w.Open(p.Element)
		w.Open("Error")
		w.Leaf("ErrorCode", soap.Code(cell.Err))
		w.Leaf("Description", cell.Err.Message)
		w.Close()
		w.Close()
	case p.Name == "VALUE" && !cell.Value.IsEmpty():
		w.value(p.Element, cell.Value, true)
	case p.Name == "FORMATTED_VALUE":
		w.Leaf(p.Element, cell.Formatted())
	case p.Name == "FORMAT_STRING" && style.FormatString != "":
		w.Leaf(p.Element, style.FormatString)
	case p.Name == "LANGUAGE" && style.Language > 0:
		w.Leaf(p.Element, strconv.Itoa(style.Language))
	case p.Type == "xsd:string" && !v.IsEmpty():
		w.Leaf(p.Element, v.String())
	case v.IsNumber() && v.Float() >= 0:
		w.Leaf(p.Element, strconv.FormatFloat(v.Float(), 'f', 0, 64))
	}
}
