package client

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	"github.com/pivotkit/pivotkit/internal/xmla/soap"
	"github.com/pivotkit/pivotkit/olap"
)

// cells places each cell by its ordinal. Those that the server leaves out are empty.
func (r *replyReader) cells() error {
	if r.Interrupted {
		return nil
	}
	declared := len(r.dataset.axes)
	if r.dataset.axes["SlicerAxis"] != nil {
		declared--
	}
	if r.dataset.axes == nil || declared != len(r.result.Axes) {
		return errors.New("its axes are not those that it declares")
	}
	count := 1
	for _, axis := range r.result.Axes {
		count = min(count*len(axis.Tuples), r.maxCells+1)
	}
	if count > r.maxCells {
		return tooManyCells(r.maxCells)
	}
	r.result.Cells = make([]olap.Cell, count)
	return r.Children(func(e *soap.Element) error {
		if err := r.Tree(e); err != nil || e.Name != "Cell" || r.Interrupted {
			return err
		}
		ordinal, err := strconv.Atoi(e.Attr("CellOrdinal"))
		switch {
		case ordinal == 0 && count == 0: // Mondrian always writes cell 0
			return nil
		case err != nil || ordinal < 0 || ordinal >= count:
			return fmt.Errorf("there is no cell %q among its %d", e.Attr("CellOrdinal"), count)
		}
		r.result.Cells[ordinal], err = r.dataset.cell(e)
		r.Recycle(e)
		return err
	})
}

func (d *datasetReader) cell(e *soap.Element) (olap.Cell, error) {
	if failed := e.Child("Value", "Error"); failed != nil {
		return olap.Cell{Err: classify(soap.ReadError(failed))}, nil
	}
	if failed := e.Child("FmtValue", "Error"); failed != nil {
		return olap.Cell{Err: classify(soap.ReadError(failed))}, nil
	}
	if message, failed := mondrianCellError(e); failed {
		return olap.Cell{Err: errs.New(olap.ErrEvaluation, "%s", message)}, nil
	}
	value, err := e.Child("Value").Typed(olap.Empty)
	if err != nil {
		return olap.Cell{}, err
	}
	return olap.Cell{Value: value, Style: d.style(e, value)}, nil
}

// mondrianCellError recognises a failed cell, which Mondrian sends as the text
// of a Java exception.
func mondrianCellError(e *soap.Element) (message string, failed bool) {
	text, marked := strings.CutPrefix(e.Value("FmtValue"), "#ERR: ")
	if !marked {
		text = e.Value("Value")
	}
	class, message, _ := strings.Cut(text, ": ")
	thrown := strings.HasPrefix(class, "mondrian.") && strings.HasSuffix(class, "Exception")
	if !thrown {
		return text, marked && text == e.Value("Value")
	}
	return message, true
}

// styles are those of the cells that have the same properties. Each shows a cell's value
// as the server formatted it. Where our own formatting agrees, the text need not be kept.
type styles struct {
	agreeing *olap.Style
	other    *olap.Style           // or nil
	texts    map[olap.Value]string // that other shows
}

func (d *datasetReader) style(cell *soap.Element, value olap.Value) *olap.Style {
	d.key = appendKey(d.key[:0], cell, "Value", "FmtValue")
	s := d.styles[string(d.key)]
	if s == nil {
		s = &styles{agreeing: d.newStyle(cell)}
		d.styles[string(d.key)] = s
	}
	formatted := cell.Child("FmtValue")
	if formatted == nil {
		return s.showing(value, value.String())
	}
	return s.showing(value, formatted.Text)
}

func (s *styles) showing(value olap.Value, text string) *olap.Style {
	if s.agreeing.Format(value) == text {
		return s.agreeing
	}
	// Without the format string among the properties, equal values may be formatted differently.
	if earlier, seen := s.texts[value]; s.other == nil || seen && earlier != text {
		texts := map[olap.Value]string{}
		s.texts = texts
		s.other = new(*s.agreeing)
		s.other.Format = func(v olap.Value) string {
			if text, ok := texts[v]; ok {
				return text
			}
			return v.String()
		}
	}
	s.texts[value] = text
	return s.other
}

// appendKey appends what tells an element from others: the names and texts of its children, but for some.
func appendKey(key []byte, e *soap.Element, except ...string) []byte {
	for _, child := range e.Children {
		if !slices.Contains(except, child.Name) {
			key = append(append(key, child.Name...), 0)
			key = append(append(key, child.Text...), 0)
		}
	}
	return key
}

func (d *datasetReader) newStyle(cell *soap.Element) *olap.Style {
	s := &olap.Style{}
	for _, p := range cell.Children {
		switch name := d.cellProperties[p.Name]; name {
		case "", "VALUE", "FORMATTED_VALUE", "CELL_ORDINAL":
		case "FORMAT_STRING":
			s.FormatString = p.Text
		case "LANGUAGE":
			s.Language = number(p.Text)
		default:
			if s.Properties == nil {
				s.Properties = map[string]olap.Value{}
			}
			s.Properties[name] = olap.TextValue(p.Text)
			if n, err := strconv.ParseInt(p.Text, 10, 64); err == nil {
				s.Properties[name] = olap.IntValue(n)
			}
		}
	}
	s.Format = numfmt.Compile(s.FormatString, s.Language).Format
	return s
}
