// Package calcs lists the calculations of a cube, and what they depend on.
//
// A cube keeps its calculations in several places: lists of members, sets and
// KPIs, a script, and the default members of its hierarchies. [List] gives them
// as one list of syntax trees, and [Write] puts such a list back. The package
// knows only their text. The engine binds them, and reports what each name in
// them stands for as a [Graph].
package calcs

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// Kind is what a calculation is, in words for people.
type Kind string

// The kinds.
const (
	Member        Kind = "calculated member"
	Set           Kind = "set"
	KPI           Kind = "KPI"
	Assignment    Kind = "assignment" // also IF, FREEZE and a cell calculation
	DefaultMember Kind = "default member"
)

// Calculation is one formula of a cube, with what it defines or assigns.
type Calculation struct {
	Kind Kind
	Name string // of a member, a set, a KPI or a cell calculation
	// Scripted says that it stands in the script. Any other has an Index: its
	// place in the cube's list of its kind, or for a default member its hierarchy.
	Scripted bool
	Index    int

	Definition syntax.Definition // of a member, a set or a cell calculation
	Statement  syntax.Statement  // of any other assignment
	Scope      *Scope            // the innermost one around that statement, or nil
	Parts      []Part            // of a KPI, and the one of a default member

	Err *olap.Error // why it cannot be read, or nil
}

// Scope is a SCOPE statement.
type Scope struct {
	Outer   *Scope // or nil
	Subcube []syntax.Expr
}

// Part is a formula of a KPI, such as its "Goal".
type Part struct {
	Name    string
	Formula syntax.Expr
}

// CurrentTime names the part of a KPI that is a member, and no value.
const CurrentTime = "CurrentTimeMember"

// Incomplete is the property of a set of which a saved subset has only some members.
const Incomplete = "INCOMPLETE"

// KPIFormula returns the field that has a part of a KPI.
func KPIFormula(k *olap.KPI, part string) *string {
	return map[string]*string{
		"Value": &k.Value, "Goal": &k.Goal, "Status": &k.Status, "Trend": &k.Trend, "Weight": &k.Weight, CurrentTime: &k.CurrentTime,
	}[part]
}

// List parses the calculations of a cube, in the order in which they take effect.
func List(s *olap.Schema, cube *olap.Cube) (list []*Calculation) {
	for i, m := range cube.Calculated {
		c := &Calculation{Kind: Member, Name: m.Name, Index: i}
		c.Definition = c.memberDef(m)
		list = append(list, c)
	}
	for i, set := range cube.Sets {
		c := &Calculation{Kind: Set, Name: set.Name, Index: i}
		c.Definition = &syntax.SetDef{
			Name: Named(set.Name), Hidden: set.Hidden, Formula: c.parse(set.Formula), Properties: labelProperties(set.Label),
		}
		list = append(list, c)
	}
	script, err := mdxparse.ParseScript(cube.Script)
	if err != nil {
		list = append(list, &Calculation{Kind: Assignment, Scripted: true, Err: located(err)})
	}
	list = appendScript(list, script, nil)
	for i, kpi := range cube.KPIs {
		c := &Calculation{Kind: KPI, Name: kpi.Name, Index: i}
		for _, part := range []string{"Value", "Goal", "Status", "Trend", "Weight", CurrentTime} {
			if text := *KPIFormula(&kpi, part); text != "" {
				c.Parts = append(c.Parts, Part{part, c.parse(text)})
			}
		}
		list = append(list, c)
	}
	for _, d := range cube.Dimensions {
		for _, h := range s.Dimensions[d].Hierarchies {
			if text := s.Hierarchies[h].DefaultMember; text != "" {
				list = append(list, Default(h, text))
			}
		}
	}
	return list
}

// Default returns the calculation that gives a hierarchy its default member.
func Default(h olap.HierarchyID, text string) *Calculation {
	c := &Calculation{Kind: DefaultMember, Index: int(h)}
	c.Parts = []Part{{Formula: c.parse(text)}}
	return c
}

func appendScript(list []*Calculation, statements []syntax.Statement, scope *Scope) []*Calculation {
	for _, statement := range statements {
		switch s := statement.(type) {
		case *syntax.Calculate:
		case *syntax.Scope:
			list = appendScript(list, s.Body, &Scope{Outer: scope, Subcube: s.Subcube})
		case *syntax.Assign, *syntax.If, *syntax.Freeze:
			list = append(list, &Calculation{Kind: Assignment, Scripted: true, Statement: s, Scope: scope})
		case *syntax.Create:
			for _, def := range s.Definitions {
				if c := Defining(def); c != nil {
					list = append(list, c)
				}
			}
		default:
			err := errs.New(olap.ErrUnsupported, "a cube's script may hold only CALCULATE, CREATE, SCOPE, FREEZE, IF and assignments")
			err.Span = s.Pos()
			list = append(list, &Calculation{Kind: Assignment, Scripted: true, Err: err})
		}
	}
	return list
}

// Defining returns the calculation that CREATE or WITH defines, or nil if the definition is none.
func Defining(def syntax.Definition) *Calculation {
	c := &Calculation{Scripted: true, Definition: def}
	switch def := def.(type) {
	case *syntax.MemberDef:
		c.Kind = Member
		c.Name = def.Name.Last().Text
	case *syntax.SetDef:
		c.Kind = Set
		c.Name = def.Name.Last().Text
	case *syntax.CellDef:
		c.Kind = Assignment
		c.Name = def.Name.Last().Text
	default:
		return nil
	}
	return c
}

// parse reads a formula. If it cannot, it notes why and returns NULL.
func (c *Calculation) parse(text string) syntax.Expr {
	x, err := mdxparse.ParseExpr(text)
	if err != nil {
		c.Err = cmp.Or(c.Err, located(err))
		return &syntax.Null{}
	}
	return x
}

func located(err error) *olap.Error {
	found := &olap.Error{Kind: olap.ErrSyntax, Message: err.Error()}
	errors.As(err, &found)
	return found
}

// Named returns the name that has one segment.
func Named(name string) *syntax.Name {
	return &syntax.Name{Segments: []syntax.Segment{{Kind: syntax.Bracketed, Text: name}}}
}

func (c *Calculation) memberDef(m olap.CalculatedMember) *syntax.MemberDef {
	name, ok := c.parse(cmp.Or(m.Parent, "[Measures]") + "." + syntax.Quote(m.Name)).(*syntax.Name)
	if !ok {
		c.Err = cmp.Or(c.Err, errs.New(olap.ErrSyntax, "the parent %s is not the name of a hierarchy or a member", m.Parent))
		name = Named(m.Name)
	}
	def := &syntax.MemberDef{Name: name, Hidden: m.Hidden, Formula: c.parse(m.Formula), Properties: labelProperties(m.Label)}
	if m.Format != "" {
		def.Properties = append(def.Properties, &syntax.Property{Name: "FORMAT_STRING", Value: &syntax.String{Value: m.Format}})
	}
	if m.SolveOrder != 0 {
		def.Properties = append(def.Properties, &syntax.Property{Name: "SOLVE_ORDER", Value: c.parse(strconv.Itoa(m.SolveOrder))})
	}
	for _, p := range m.Properties {
		def.Properties = append(def.Properties, &syntax.Property{Name: p.Name, Value: c.parse(p.MDX)})
	}
	return def
}

func labelProperties(l olap.Label) (properties []*syntax.Property) {
	for _, p := range [][2]string{{"CAPTION", l.Caption}, {"DESCRIPTION", l.Description}, {"DISPLAY_FOLDER", l.Folder}} {
		if p[1] != "" {
			properties = append(properties, &syntax.Property{Name: p[0], Value: &syntax.String{Value: p[1]}})
		}
	}
	return properties
}

// Unavailable returns a formula that fails with a message, as an [olap.ErrMissing].
func Unavailable(message string) syntax.Expr {
	return &syntax.Call{
		Name: syntax.Segment{Kind: syntax.Bare, Text: "Unavailable"}, Args: []syntax.Expr{&syntax.String{Value: message}},
	}
}
