package eval

import (
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/numfmt"
	"github.com/pivotkit/pivotkit/internal/engine/scalar"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/olap"
)

// The cell properties that decide how a value is shown.
const (
	FormatString = "FORMAT_STRING"
	Language     = "LANGUAGE"
)

// otherProperties lists the cell properties that are only passed on.
func otherProperties() []string {
	return []string{"BACK_COLOR", "FORE_COLOR", "FONT_NAME", "FONT_SIZE", "FONT_FLAGS"}
}

// IsCellProperty reports whether a formula can set a cell property of this upper-case name.
func IsCellProperty(name string) bool {
	return name == FormatString || name == Language || slices.Contains(otherProperties(), name)
}

// styles gives cells their properties.
type styles struct {
	e         *Eval
	byMeasure map[space.Member]*olap.Style // where nothing else decides it
	byKey     map[styleKey]*olap.Style
	last      space.Member
	lastStyle *olap.Style
}

type styleKey struct {
	format   string
	language int
	others   [5]olap.Value
}

// Style returns the properties of the current cell.
func (e *Eval) Style() *olap.Style {
	s := &e.styles
	measure := e.cur[0]
	if e.special > 0 || len(e.script.properties) > 0 {
		return e.styles.newStyle()
	}
	if s.last == measure {
		return s.lastStyle
	}
	style, ok := s.byMeasure[measure]
	if !ok {
		style = e.styles.newStyle()
		if measure.Kind == space.CalculatedTier && !e.FormulaOf(measure).constantStyle() {
			return style
		} else if s.byMeasure == nil {
			s.byMeasure = map[space.Member]*olap.Style{}
		}
		s.byMeasure[measure] = style
	}
	s.last = measure
	s.lastStyle = style
	return style
}

// commonStyle returns the properties of the current cell if they are those of any that differs from it in stored members, or else nil.
func (st *styles) commonStyle() (style *olap.Style) {
	e := st.e
	_ = e.Try(func() { // each cell reports a failure for itself
		assigned := slices.ContainsFunc(e.script.properties, func(a *Assignment) bool { return !a.Region.excludes(e) })
		computed := slices.ContainsFunc(e.cur, func(m space.Member) bool {
			return m.Kind == space.CalculatedTier && !e.FormulaOf(m).constantStyle()
		})
		if !assigned && !computed {
			style = e.Style()
		}
	})
	return style
}

func (f *Formula) constantStyle() bool {
	for _, n := range f.bound().Properties {
		if !n.Constant {
			return false
		}
	}
	return true
}

func (st *styles) newStyle() *olap.Style {
	e := st.e
	key := styleKey{format: e.Property(FormatString).String(), language: e.Settings.Language}
	if language := e.Property(Language); language.IsPresent() {
		if id, ok := numfmt.LanguageID(language.String()); ok {
			key.language = id
		}
	}
	for i, name := range otherProperties() {
		key.others[i] = e.Property(name).Export()
	}
	style := st.byKey[key]
	if style != nil {
		return style
	}
	style = &olap.Style{FormatString: key.format, Language: key.language, Format: st.formatter(key.format, key.language)}
	for i, name := range otherProperties() {
		if key.others[i].IsEmpty() {
			continue
		} else if style.Properties == nil {
			style.Properties = map[string]olap.Value{}
		}
		style.Properties[name] = key.others[i]
	}
	if st.byKey == nil {
		st.byKey = map[styleKey]*olap.Style{}
	}
	st.byKey[key] = style
	return style
}

func (st *styles) formatter(formatString string, language int) func(olap.Value) string {
	if formatString == "" && !st.e.Cube.Rules.GeneralFormat {
		return numfmt.Grouped(language).Format
	}
	return numfmt.Compile(formatString, language).Format
}

// Property returns a property of the current cell: from the last assignment to
// it, or the prevailing calculated member that has it, or the measure.
func (e *Eval) Property(name string) scalar.Value {
	e.reads |= readsContext &^ e.own
	f := e.rules.prevailing(func(f *Formula) bool { return f.bound().Properties[name] != nil })
	for _, a := range slices.Backward(e.script.properties) {
		if a.Property != name || !a.beats(f) {
			continue
		}
		place := a.Region.locate(e, func(space.Member) bool { return false })
		if place.inside() && (a.Condition == nil || e.styles.inStyle(a.Condition).Bool()) {
			return e.styles.inStyle(a.Value)
		}
	}
	switch measure := e.cur[0]; {
	case f != nil:
		return e.styles.inStyle(f.Properties[name])
	case name == FormatString && measure.Kind == space.MeasureTier:
		return scalar.Text(measure.Measure().Format)
	}
	return scalar.Empty()
}

func (st *styles) inStyle(n *Node) scalar.Value {
	e := st.e
	frame := e.frame
	e.descend(nil, n.stack)
	v := n.Expr.(ScalarExpr)(e)
	e.frame = frame
	return v
}

// FormulaProperty computes a property that a calculated member's definition
// gives it. The name is in upper case.
func (e *Eval) FormulaProperty(m space.Member, name string) (scalar.Value, bool) {
	if n := e.FormulaOf(m).bound().Properties[name]; n != nil {
		return e.styles.inStyle(n), true
	}
	return scalar.Value{}, false
}
