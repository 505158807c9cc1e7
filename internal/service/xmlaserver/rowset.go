package xmlaserver

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/xmla/discover"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// rows is a tabular result, ready to write.
type rows struct {
	columns  []discover.Column // a column with no Type holds values of any
	all      iter.Seq[[]olap.Value]
	warnings []string
	remarks  *olap.Cellset // what to tell our own client of the statement, or nil
}

func discovered(result *discover.Result) rows { return rows{columns: result.Columns, all: result.Rows} }

func (w *writer) tabulated(table *olap.Table, warnings []string) rows {
	r := rows{all: slices.Values(table.Rows), warnings: warnings}
	for i, column := range table.Columns {
		t := commonType(func(yield func(olap.Value) bool) {
			for _, row := range table.Rows {
				if w.gone() || !yield(row[i]) {
					return
				}
			}
		}, column.Type)
		r.columns = append(r.columns, discover.Column{Name: column.Name, Type: soap.TypeName(t)})
	}
	return r
}

// commonType returns the type that all the values have, or [olap.Empty] if they
// differ. If all are empty, it returns otherwise.
func commonType(values iter.Seq[olap.Value], otherwise olap.Type) olap.Type {
	common := olap.Empty
	for v := range values {
		t := v.Type()
		if common == olap.Empty {
			common = t
		} else if t != olap.Empty && t != common {
			return olap.Empty
		}
	}
	if common == olap.Empty {
		return otherwise
	}
	return common
}

// elements returns a different element name for each column.
func (r *rows) elements() []string {
	names := make([]string, len(r.columns))
	taken := map[string]bool{}
	for i, column := range r.columns {
		names[i] = soap.EncodeName(column.Name)
		for taken[names[i]] {
			names[i] += "." + strconv.Itoa(i)
		}
		taken[names[i]] = true
	}
	return names
}

func (w *writer) rowset(r rows) {
	elements := r.elements()
	w.openRoot(soap.RowsetSpace)
	if w.schema {
		w.rowsetSchema(&r, elements)
	}
	if w.data {
		for row := range r.all {
			if w.gone() {
				return
			}
			w.row(r.columns, elements, row)
		}
	}
	if r.remarks != nil && w.detailed {
		w.Remarks(r.remarks)
	}
	w.warnings(r.warnings)
	w.Close()
}

// row writes values in the schema's order, since Excel reads them by position.
func (w *writer) row(columns []discover.Column, elements []string, row []olap.Value) {
	w.Open("row")
	for i, v := range row {
		switch {
		case v.IsEmpty():
		case columns[i].Parts != nil:
			w.records(elements[i], columns[i].Parts, v.String())
		default:
			w.value(elements[i], v, columns[i].Type == "")
		}
	}
	w.Close()
}

func (w *writer) records(element string, parts []string, text string) {
	for record := range strings.SplitSeq(text, ", ") {
		w.Open(element)
		for i, field := range strings.SplitN(record, " ", len(parts)) {
			w.Leaf(parts[i], field)
		}
		w.Close()
	}
}
