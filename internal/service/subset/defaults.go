package subset

import (
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// hierarchies returns the origin's ids of those of the cube that stay.
func (c *carrier) hierarchies() (kept []olap.HierarchyID) {
	for _, d := range c.from.Dimensions {
		for _, h := range c.From.Dimensions[d].Hierarchies {
			if _, stays := c.ownHierarchy[h]; stays {
				kept = append(kept, h)
			}
		}
	}
	return kept
}

// carryDefaults gives the view's hierarchies the default members that it has.
func (c *carrier) carryDefaults(ctx context.Context) error {
	defaulted := slices.DeleteFunc(c.hierarchies(), func(h olap.HierarchyID) bool {
		return c.spec.Labels.Hierarchies[h].DefaultMember == ""
	})
	if len(defaulted) == 0 {
		return nil
	}
	return c.inspect(ctx, c.definitions(), func(spell *speller) error {
		for _, h := range defaulted {
			hierarchy := &c.Schema.Hierarchies[c.ownHierarchy[h]]
			text, err := c.defaultOf(spell, h, hierarchy.DefaultMember)
			if errs.IsMistake(err) {
				name, _ := c.whole.Name(calcs.Object{Kind: calcs.HierarchyObject, Hierarchy: h}) // it is read from the schema
				c.notef("the default member of %s is not saved: %s", name, cause(err))
			} else if err != nil {
				return err
			}
			hierarchy.DefaultMember = text
		}
		return nil
	})
}

// defaultOf returns the view's MDX for a default member. A formula stays one where
// it gives the origin's member, or the view lacks that member, or under a role.
func (c *carrier) defaultOf(spell *speller, h olap.HierarchyID, text string) (string, error) {
	formula, err := mdxparse.ParseExpr(text)
	if err != nil {
		return "", err
	}
	part, err := spell.part.Region(formula)
	whole, notOrigins := c.whole.Region(formula)
	if notOrigins == nil && len(whole.Members) == 1 {
		own, stays := c.own(whole.Members[0])
		lacking := slices.IndexFunc(whole.Uses, func(o calcs.Object) bool { return !c.has(o) })
		if c.tellsIn(formula, whole.Uses) {
			err = errs.New(olap.ErrUnknownName, "it names something that the role hides")
		}
		works := err == nil && len(part.Members) == 1 && lacking < 0
		switch {
		case stays && (!works || part.Members[0] != own && !c.spec.Secret):
			return syntax.Print(spell.member(own)), nil
		case lacking >= 0:
			err = errs.New(olap.ErrUnknownName, "it needs %s", c.lack(whole.Uses[lacking]))
		}
	}
	if err == nil &&
		(len(part.Members) != 1 || part.Members[0].Kind != calcs.CalculatedObject && part.Members[0].Hierarchy != c.ownHierarchy[h]) {
		err = errs.New(olap.ErrUnknownName, "it is no member of the hierarchy")
	}
	if err != nil {
		return "", err
	}
	return text, nil
}
