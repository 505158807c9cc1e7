package subset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// assignment is one of the origin's on its way to the view.
type assignment struct {
	region  region
	spelt   map[int]bool // the sides that must be written out
	failure string       // why its cells fail, or ""
	idle    bool         // it has no cells in the view
	carried *calcs.Calculation
}

// canSpell reports whether a side is still as it was written, and could be written out instead.
func (a *assignment) canSpell(side int) bool {
	s := &a.region.sides[side]
	return !a.spelt[side] && s.Source != nil && !s.varies
}

// writeAssignments gives each assignment the form that the view has for it.
func (c *carrier) writeAssignments(spell *speller) {
	frozen := false
	for _, calc := range c.list {
		sides, inForce := c.whole.Regions[calc]
		if !inForce {
			continue
		}
		a := c.assignments[calc]
		if a == nil {
			a = &assignment{spelt: map[int]bool{}}
			c.assignments[calc] = a
		}
		a.region = c.regionOf(sides)
		if frozen && a.region.blur != nil && !a.region.isEmpty() {
			a.region.widen() // the origin may add up its totals past the frozen cells, where the view cannot
		}
		_, freezes := calc.Statement.(*syntax.Freeze)
		frozen = frozen || freezes
		switch lacking := c.absent(c.uses[calc]); {
		case a.region.isEmpty():
		case a.region.blur != nil && c.spec.Secret:
			a.failure = "the cube's script computes this cell from cells that the role hides"
		case a.region.blur != nil:
			a.failure = "the cube's script computes this cell from cells of " + c.lack(*a.region.blur)
		case lacking != nil:
			a.failure = "the cube's script computes this cell from " + c.lack(lacking.Object)
		case c.tells(calc):
			a.failure = "the cube's script computes this cell from something that the role hides"
		case slices.ContainsFunc(c.whole.Graph.Needed(calc), func(o calcs.Object) bool { return slices.Contains(c.altered, o) }):
			a.failure = "the cube's script computes this cell from a set that depends on what the role hides"
		}
		a.carried = c.write(spell, calc, a)
	}
}

// isStyle reports whether an assignment gives cells a property, and not a value.
func isStyle(calc *calcs.Calculation) bool {
	assign, _ := calc.Statement.(*syntax.Assign)
	if conditional, ok := calc.Statement.(*syntax.If); ok {
		assign = conditional.Then
	}
	return assign != nil && assign.Property != ""
}

// write returns an assignment as one SCOPE with one statement. One that has no
// cells here stays as an empty one, so that the passes keep their numbers.
func (c *carrier) write(spell *speller, calc *calcs.Calculation, a *assignment) *calcs.Calculation {
	var subcube []syntax.Expr
	var value syntax.Expr // or nil, for the assignment's own
	a.idle = a.region.isEmpty() || a.failure != "" && isStyle(calc)
	if a.idle {
		a.region.sides = nil
		subcube = []syntax.Expr{&syntax.Set{}}
		value = &syntax.Null{}
	} else if a.failure != "" {
		value = unavailable("%s", a.failure)
		c.notef("some cells fail, as %s", strings.Replace(a.failure, "this cell", "them", 1))
	}
	for i, s := range a.region.sides {
		set := s.Source
		if set == nil || a.spelt[i] {
			set = spell.set(s.Tuples)
		}
		subcube = append(subcube, set)
	}
	carried := *calc
	if def, ok := calc.Definition.(*syntax.CellDef); ok {
		carried.Definition = cellDefinition(*def, subcube, value)
		return &carried
	}
	carried.Scope = nil
	carried.Statement = statementOn(calc.Statement, value)
	if subcube != nil {
		carried.Scope = &calcs.Scope{Subcube: subcube}
	}
	return &carried
}

func this() syntax.Expr {
	return &syntax.Name{Segments: []syntax.Segment{{Kind: syntax.Bare, Text: "THIS"}}}
}

// statementOn returns a statement with THIS for its target, and with another value unless that is nil.
func statementOn(statement syntax.Statement, value syntax.Expr) syntax.Statement {
	if value != nil {
		return &syntax.Assign{Target: this(), Value: value}
	}
	switch s := statement.(type) {
	case *syntax.Assign:
		return &syntax.Assign{Property: s.Property, Target: this(), Value: s.Value}
	case *syntax.If:
		return &syntax.If{Condition: s.Condition, Then: &syntax.Assign{Property: s.Then.Property, Target: this(), Value: s.Then.Value}}
	}
	return &syntax.Freeze{}
}

// cellDefinition is statementOn for a cell calculation.
func cellDefinition(def syntax.CellDef, subcube []syntax.Expr, value syntax.Expr) *syntax.CellDef {
	def.Region = &syntax.Tuple{Items: subcube}
	if subcube == nil {
		def.Region = this()
	}
	if value != nil {
		def.Formula = value
		def.Properties = slices.DeleteFunc(slices.Clone(def.Properties), func(p *syntax.Property) bool {
			return !strings.EqualFold(p.Name, "SOLVE_ORDER") && !strings.EqualFold(p.Name, "CALCULATION_PASS_NUMBER")
		})
	}
	return &def
}

// mendAssignments reports whether some assignment did not mean what it does in the origin.
func (c *carrier) mendAssignments(spell *speller) (mended bool, err error) {
	for _, calc := range c.list {
		a := c.assignments[calc]
		if a == nil || a.idle {
			continue
		}
		works := spell.part.Problems[a.carried] == nil
		astray := a.region.astray(spell.part.Regions[a.carried])
		asWritten := a.failure == ""
		alike := !asWritten || c.bindsAlike(c.uses[calc], spell.part.Graph[a.carried])
		written := slices.DeleteFunc(slices.Clone(astray), func(i int) bool { return !a.canSpell(i) })
		switch {
		case works && alike && astray == nil:
			continue
		case (!works || !alike) && asWritten && !c.renamed[calc]:
			c.rename(spell, calc)
		case len(written) > 0:
			for _, i := range written {
				a.spelt[i] = true
			}
		case (!works || !alike) && asWritten:
			a.failure = "the cube's script computes this cell from a name that would stand for something else here"
		default:
			return false, &olap.Error{
				Kind:    olap.ErrUnsupported,
				Message: fmt.Sprintf("the cells that the script of cube %s assigns cannot be named in this part of it", c.from.Name),
			}
		}
		mended = true
		if c.FollowsFacts { // a later region may follow from this assignment
			break
		}
	}
	return mended, nil
}
