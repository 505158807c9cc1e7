package soap

import (
	"strconv"

	"github.com/pivotkit/pivotkit/olap"
)

// RemarksElement follows a result for a client that has set [DetailProperty]:
//
//	<PivotkitRemarks Version="..." Volatile="false">
//	  <Filter>Jan 2025, Feb 2025</Filter>
//	  <Outline Axis="1" Level="[Geo].[City]"><Property>Size</Property></Outline>
//	</PivotkitRemarks>
const RemarksElement = "PivotkitRemarks"

// Remarks writes what XMLA has no place for in a result.
func (w *Writer) Remarks(result *olap.Cellset) {
	w.Open(RemarksElement, "Version", result.Version, "Volatile", strconv.FormatBool(result.Volatile))
	for _, filter := range result.Filters {
		w.Leaf("Filter", filter)
	}
	for number, axis := range result.Axes {
		for _, level := range axis.Outline {
			w.Open("Outline", "Axis", strconv.Itoa(number), "Level", level.UniqueName)
			for _, property := range level.Properties {
				w.Leaf("Property", property)
			}
			w.Close()
		}
	}
	w.Close()
}

// ReadRemarks adds what [Writer.Remarks] wrote to a result that has its axes.
func ReadRemarks(remarks *Element, result *olap.Cellset) {
	result.Version = remarks.Attr("Version")
	result.Volatile = remarks.Attr("Volatile") == "true"
	for _, remark := range remarks.Children {
		if remark.Name == "Filter" {
			result.Filters = append(result.Filters, remark.Text)
			continue
		}
		number, err := strconv.Atoi(remark.Attr("Axis"))
		if err != nil || number < 0 || number >= len(result.Axes) || len(result.Axes[number].Tuples) > 0 {
			continue
		}
		level := olap.OutlineLevel{UniqueName: remark.Attr("Level")}
		for _, property := range remark.Children {
			level.Properties = append(level.Properties, property.Text)
		}
		result.Axes[number].Outline = append(result.Axes[number].Outline, level)
	}
}
