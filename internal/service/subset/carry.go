package subset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// carrier takes the calculations of a cube over to the view.
//
// They are bound once, against the origin, which tells what each name stands for
// and which cells each assignment covers. A member, a set or a KPI that needs what
// the view lacks is left out. An assignment never is, where it has cells in the
// view: those fail instead. What is left is then bound against the view, and is
// written out in full wherever it would mean something else there.
type carrier struct {
	*builder
	from, cube *olap.Cube
	whole      *engine.Inspection // of the origin
	list       []*calcs.Calculation

	lost    map[*calcs.Calculation]bool
	renamed map[*calcs.Calculation]bool
	altered []calcs.Object // the static sets that have other members under the role
	// uses is the origin's graph, but for the formulas that have been replaced.
	uses        calcs.Graph
	assignments map[*calcs.Calculation]*assignment

	secrets  *secrets // nil unless what is left out is secret
	mentions map[*calcs.Calculation][]mention
}

func (b *builder) carry(ctx context.Context, from, cube *olap.Cube) error {
	list := calcs.List(b.From, from)
	whole, err := engine.Inspect(ctx, b.origin, from.Name, list)
	if err != nil {
		return err
	}
	defer whole.Close()
	c := &carrier{
		builder: b, from: from, cube: cube, whole: whole, list: list, uses: calcs.Graph{},
		lost: map[*calcs.Calculation]bool{}, renamed: map[*calcs.Calculation]bool{}, assignments: map[*calcs.Calculation]*assignment{},
		mentions: map[*calcs.Calculation][]mention{},
	}
	b.FollowsFacts = b.FollowsFacts || whole.ReadFacts
	measures := map[*calcs.Calculation]bool{}
	for _, calc := range list {
		measures[calc] = whole.IsMeasure(calc)
		c.uses[calc] = whole.Graph[calc]
		if err := c.admit(calc, measures[calc]); err != nil {
			return err
		}
	}
	for _, step := range []func(context.Context) error{c.findSecrets, c.carryDefinitions, c.carryDefaults, c.settle} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	c.forgetLostMeasures(measures)
	calcs.Write(cube, c.kept())
	return nil
}

// admit leaves out a calculation that is denied, or that does not work in the origin.
func (c *carrier) admit(calc *calcs.Calculation, isMeasure bool) error {
	problem := c.whole.Problems[calc]
	switch {
	case problem != nil && calc.Kind == calcs.Assignment && c.spec.Secret:
		return &olap.Error{
			Kind: olap.ErrUnsupported, Message: fmt.Sprintf("the script of cube %s does not work, with or without a role", c.from.Name),
		}
	case problem != nil && calc.Kind == calcs.Assignment:
		return fmt.Errorf("the script of cube %s: %w", c.from.Name, problem)
	case problem != nil:
		c.lose(calc, cause(problem))
	case isDefinition(calc) && c.Denies != nil && c.Denies(calc, isMeasure):
		c.lose(calc, "it is denied")
	}
	return nil
}

// cause returns an error's message without its place in a formula or its
// suggestion, neither of which helps someone who has not written the formula.
func cause(err error) string {
	if mistake, ok := errors.AsType[*olap.Error](err); ok {
		return mistake.Message
	}
	return err.Error()
}

func (c *carrier) notef(format string, args ...any) {
	note := fmt.Sprintf(format, args...)
	if !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

func (c *carrier) lose(calc *calcs.Calculation, why string) {
	c.lost[calc] = true
	if calc.Kind != calcs.DefaultMember {
		c.notef("the %s %s is not saved: %s", calc.Kind, syntax.Quote(calc.Name), why)
	}
}

func isDefinition(calc *calcs.Calculation) bool {
	return calc.Kind != calcs.Assignment && calc.Kind != calcs.DefaultMember
}

// definitions returns the members, sets and KPIs that are not lost.
func (c *carrier) definitions() []*calcs.Calculation {
	return slices.DeleteFunc(slices.Clone(c.list), func(calc *calcs.Calculation) bool { return c.lost[calc] || !isDefinition(calc) })
}

// kept returns the calculations as the view has them, so far.
func (c *carrier) kept() (kept []*calcs.Calculation) {
	for _, calc := range c.list {
		switch a := c.assignments[calc]; {
		case a != nil:
			kept = append(kept, a.carried)
		case isDefinition(calc) && !c.lost[calc]:
			kept = append(kept, calc)
		}
	}
	for _, h := range c.hierarchies() {
		if text := c.Schema.Hierarchies[c.ownHierarchy[h]].DefaultMember; text != "" {
			kept = append(kept, calcs.Default(c.ownHierarchy[h], text))
		}
	}
	return kept
}

// inspect binds some calculations against the view.
func (c *carrier) inspect(ctx context.Context, list []*calcs.Calculation, use func(*speller) error) error {
	v := *c.View
	s := *c.Schema
	v.Schema = &s
	s.Cubes = []olap.Cube{*c.cube}
	part, err := engine.Inspect(ctx, v.Open(c.origin, c.origin.Version()), c.cube.Name, list)
	if err != nil {
		return err
	}
	defer part.Close()
	c.FollowsFacts = c.FollowsFacts || part.ReadFacts
	spell := &speller{View: c.View, part: part}
	return errors.Join(use(spell), spell.err)
}

// carryDefinitions gives members their new names, and deals with what a saved subset leaves out.
func (c *carrier) carryDefinitions(ctx context.Context) error {
	sets := map[*calcs.Calculation]calcs.Tuples{}
	for _, calc := range c.definitions() {
		switch def := calc.Definition.(type) {
		case *syntax.MemberDef:
			if !calc.Scripted {
				calc.Name = c.cube.Calculated[calc.Index].Name
				def.Name.Segments[len(def.Name.Segments)-1].Text = calc.Name
			}
			c.failOutside(calc, def)
		case *syntax.SetDef:
			if c.spec.Secret && !c.isAssignedFrom(calc) {
				continue
			}
			members, static, err := c.whole.StaticSet(calc)
			if err == nil && static {
				sets[calc] = members
			}
		}
	}
	return c.carrySets(ctx, sets)
}

// failOutside makes a member fail whose formula lacks only members outside a saved subset.
func (c *carrier) failOutside(calc *calcs.Calculation, def *syntax.MemberDef) {
	lacking := c.absent(c.uses[calc])
	if c.spec.Secret || lacking == nil {
		return
	}
	inFormula := map[*syntax.Name]bool{nil: true}
	syntax.Walk(def.Formula, func(node syntax.Node) bool {
		if name, ok := node.(*syntax.Name); ok {
			inFormula[name] = true
		}
		return true
	})
	others := slices.DeleteFunc(slices.Clone(c.uses[calc]), func(use calcs.Use) bool { return inFormula[use.Name] })
	if c.absent(others) != nil || !c.lacksOnlyMembers(c.uses[calc]) {
		return
	}
	def.Formula = unavailable("the formula needs %s", c.lack(lacking.Object))
	c.notef("the cells of the calculated member %s fail: it needs %s", syntax.Quote(calc.Name), c.lack(lacking.Object))
	c.uses[calc] = others
}

// loseDependents leaves out the definitions that need what the view lacks, and those that need them.
func (c *carrier) loseDependents() {
	for again := true; again; {
		again = false
		for _, calc := range c.definitions() {
			if lacking := c.absent(c.uses[calc]); lacking != nil {
				c.lose(calc, "it needs "+c.lack(lacking.Object))
				again = true
			} else if c.tells(calc) {
				c.lose(calc, "it names something that the role hides")
				again = true
			}
		}
	}
}

// settle binds the calculations against the view, and mends them until all mean what they do in the origin.
func (c *carrier) settle(ctx context.Context) error {
	for mended := true; mended; {
		mended = false
		c.loseDependents()
		err := c.inspect(ctx, c.definitions(), func(spell *speller) error {
			c.writeAssignments(spell)
			return nil
		})
		if err != nil {
			return err
		}
		err = c.inspect(ctx, c.kept(), func(spell *speller) (err error) {
			mended = c.mendDefinitions(spell)
			if !mended {
				mended, err = c.mendAssignments(spell)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// mendDefinitions reports whether some definition did not mean what it does in the origin.
func (c *carrier) mendDefinitions(spell *speller) bool {
	astray := slices.DeleteFunc(c.definitions(), func(calc *calcs.Calculation) bool {
		return spell.part.Problems[calc] == nil && c.bindsAlike(c.uses[calc], spell.part.Graph[calc])
	})
	// One may fail only because another does.
	if slices.ContainsFunc(astray, func(calc *calcs.Calculation) bool { return !c.renamed[calc] }) {
		for _, calc := range astray {
			c.rename(spell, calc)
		}
		return true
	}
	for _, calc := range astray {
		why := "a name in it would stand for something else"
		if problem := spell.part.Problems[calc]; problem != nil {
			why = cause(problem)
		}
		c.lose(calc, why)
	}
	return len(astray) > 0
}

func (c *carrier) rename(spell *speller, calc *calcs.Calculation) {
	if !c.renamed[calc] {
		spell.rename(c.uses[calc], c.own)
	}
	c.renamed[calc] = true
}

// forgetLostMeasures takes the measures that are gone out of the cube's order and default.
func (c *carrier) forgetLostMeasures(measures map[*calcs.Calculation]bool) {
	lost := func(name string) bool {
		stored := func(m olap.MeasureID) bool { return strings.EqualFold(c.Schema.Measures[m].Name, name) }
		calculated := func(calc *calcs.Calculation) bool { return measures[calc] && strings.EqualFold(calc.Name, name) }
		return !slices.ContainsFunc(c.cube.Measures, stored) && !slices.ContainsFunc(c.definitions(), calculated)
	}
	c.cube.MeasureOrder = slices.DeleteFunc(slices.Clone(c.cube.MeasureOrder), lost)
	if lost(c.cube.DefaultMeasure) {
		c.cube.DefaultMeasure = ""
	}
}
