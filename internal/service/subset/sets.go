package subset

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
)

// A static set is computed with no regard to a query's filters, so it has the same
// members under any subselect. A saved subset gets the origin's, as far as it has
// them. A role computes its own, since the origin's would tell of hidden facts, and
// an assignment that reads one fails where the two differ.

// isAssignedFrom reports whether the value of some assignment depends on a calculation.
func (c *carrier) isAssignedFrom(used *calcs.Calculation) bool {
	return slices.ContainsFunc(c.list, func(calc *calcs.Calculation) bool {
		return calc.Kind == calcs.Assignment && slices.Contains(c.whole.Graph.Needed(calc), objectOf(used))
	})
}

func objectOf(calc *calcs.Calculation) calcs.Object {
	return calcs.Object{Kind: calcs.CalculatedObject, Calculation: calc}
}

// lacksOnlyMembers reports whether all that the view lacks of some uses is members outside a filter.
func (c *carrier) lacksOnlyMembers(uses []calcs.Use) bool {
	return !slices.ContainsFunc(uses, func(use calcs.Use) bool { return !c.has(use.Object) && !c.isOutside(use.Object) })
}

// carrySets is given the members that some static sets have in the origin.
func (c *carrier) carrySets(ctx context.Context, sets map[*calcs.Calculation]calcs.Tuples) error {
	for calc, members := range sets {
		if !c.spec.Secret {
			c.excuseMembers(calc, members)
		}
	}
	c.loseDependents()
	if len(sets) == 0 {
		return nil
	}
	c.FollowsFacts = true
	return c.inspect(ctx, c.definitions(), func(spell *speller) error {
		for _, calc := range c.definitions() {
			members, static := sets[calc]
			switch {
			case !static:
			case !c.spec.Secret:
				c.pinSet(spell, calc, members)
			case len(c.present(members).Members) < len(members.Members) || !gives(spell, calc, c.present(members)):
				c.altered = append(c.altered, objectOf(calc))
			}
		}
		return nil
	})
}

// excuseMembers lets a set do without the members outside a subset. It needs all else that it names or has.
func (c *carrier) excuseMembers(calc *calcs.Calculation, members calcs.Tuples) {
	uses := slices.DeleteFunc(slices.Clone(c.uses[calc]), func(use calcs.Use) bool { return c.isOutside(use.Object) })
	if at := slices.IndexFunc(members.Members, func(m calcs.Object) bool { return !c.has(m) && !c.isOutside(m) }); at >= 0 {
		uses = append(uses, calcs.Use{Object: members.Members[at]})
	}
	c.uses[calc] = uses
}

// present returns the view's tuples for those of the origin's that it has.
func (c *carrier) present(members calcs.Tuples) calcs.Tuples {
	present := calcs.Tuples{Arity: members.Arity}
	for _, tuple := range members.List() {
		if slices.ContainsFunc(tuple, func(m calcs.Object) bool { return !c.has(m) }) {
			continue
		}
		for _, m := range tuple {
			own, _ := c.own(m)
			present.Members = append(present.Members, own)
		}
	}
	return present
}

// gives reports whether a set's formula comes to some tuples in the view.
func gives(spell *speller, calc *calcs.Calculation, tuples calcs.Tuples) bool {
	found, _, err := spell.part.StaticSet(calc)
	return err == nil && slices.Equal(found.Members, tuples.Members)
}

// pinSet writes a set out, unless its formula is sure to give the same.
func (c *carrier) pinSet(spell *speller, calc *calcs.Calculation, members calcs.Tuples) {
	def := calc.Definition.(*syntax.SetDef)
	present := c.present(members)
	if len(present.Members) < len(members.Members) {
		calc.Scripted = true // only a statement can have the property
		def.Properties = append(def.Properties, &syntax.Property{Name: calcs.Incomplete, Value: &syntax.Number{Text: "1"}})
	}
	namesOutside := len(c.uses[calc]) < len(c.whole.Graph[calc])
	onOthers := slices.ContainsFunc(c.uses[calc], func(use calcs.Use) bool { return use.Kind == calcs.CalculatedObject })
	varies := slices.Contains(c.whole.Graph.Needed(calc), calcs.Object{Kind: calcs.CircumstanceObject})
	if !namesOutside && (!onOthers || varies) && gives(spell, calc, present) {
		return
	}
	def.Formula = spell.set(present)
	c.uses[calc] = nil
	for _, m := range members.Members {
		if m.Kind == calcs.CalculatedObject {
			c.uses[calc] = append(c.uses[calc], calcs.Use{Object: m})
		}
	}
}
