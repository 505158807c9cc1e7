package client

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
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

// style is shared by the cells that have the same properties. It shows each
// value as the server formatted it.
type style struct {
	olap.Style
	formatted map[olap.Value]string
}

func (d *datasetReader) style(cell *soap.Element, value olap.Value) *olap.Style {
	var key strings.Builder
	for _, p := range cell.Children {
		if p.Name != "Value" && p.Name != "FmtValue" {
			key.WriteString(p.Name + "\x00" + p.Text + "\x00")
		}
	}
	text := value.String()
	if formatted := cell.Child("FmtValue"); formatted != nil {
		text = formatted.Text
	}
	s := d.styles[key.String()]
	if s == nil || !s.shows(value, text) {
		s = d.newStyle(cell)
		d.styles[key.String()] = s
	}
	s.formatted[value] = text
	return &s.Style
}

// shows reports whether s can show value as text. Without the format string
// among the properties, equal values may be formatted differently.
func (s *style) shows(value olap.Value, text string) bool {
	earlier, seen := s.formatted[value]
	return !seen || earlier == text
}

func (d *datasetReader) newStyle(cell *soap.Element) *style {
	s := &style{formatted: map[olap.Value]string{}}
	s.Format = func(v olap.Value) string {
		if text, ok := s.formatted[v]; ok {
			return text
		}
		return v.String()
	}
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
	return s
}
