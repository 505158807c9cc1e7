package subset

import (
	"context"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// secrets tells which names stand only for what a role hides. Formulas go to the
// role's users as text, so one that mentions such a name needs what the view lacks.
type secrets struct {
	objects    visibility // all but members and properties
	properties visibility
	members    map[mention]*namesakes // by the names and keys that are mentioned
}

// visibility says, for a name in lower case, whether anything that has it shows.
type visibility map[string]bool

func (v visibility) note(name string, shows bool) {
	name = strings.ToLower(name)
	v[name] = v[name] || shows
}

func (v visibility) hides(name string) bool {
	shows, known := v[name]
	return known && !shows
}

// namesakes is the members that have one name, or one key.
type namesakes struct {
	shows    bool               // one of them does
	hiddenIn []olap.DimensionID // where the others are
}

// asMember returns what a mention is looked up by among members.
func (m mention) asMember() mention {
	if m.form == wholeString {
		m.form = inPath
	}
	return m
}

// findSecrets looks up all that the cube's calculations mention.
func (c *carrier) findSecrets(ctx context.Context) error {
	if !c.spec.Secret {
		return nil
	}
	c.secrets = &secrets{objects: visibility{}, properties: visibility{}, members: map[mention]*namesakes{}}
	c.noteObjects()
	for _, calc := range c.list {
		formulas := formulasOf(calc)
		c.mentions[calc] = mentionsIn(c.whole.Graph[calc], formulas...)
		for _, side := range c.whole.Regions[calc] {
			if side.Source != nil {
				formulas = append(formulas, side.Source)
			}
		}
		for _, m := range mentionsIn(c.whole.Graph[calc], formulas...) {
			if m.form != asProperty && m.text != "" {
				c.secrets.members[m.asMember()] = &namesakes{}
			}
		}
	}
	return c.noteMembers(ctx)
}

func (c *carrier) noteObjects() {
	objects := c.secrets.objects
	properties := c.secrets.properties
	for _, cube := range c.From.Cubes {
		objects.note(cube.Name, slices.ContainsFunc(c.spec.Parts, func(p Part) bool {
			return slices.ContainsFunc(p.Cubes, func(kept Cube) bool { return kept.From == cube.Name })
		}))
	}
	for _, m := range c.from.Measures {
		objects.note(c.From.Measures[m].Name, c.has(calcs.Object{Kind: calcs.MeasureObject, Measure: m}))
	}
	for _, d := range c.from.Dimensions {
		objects.note(c.From.Dimensions[d].Name, c.has(calcs.Object{Kind: calcs.DimensionObject, Dimension: d}))
		for _, h := range c.From.Dimensions[d].Hierarchies {
			_, stays := c.ownHierarchy[h]
			objects.note(c.From.Hierarchies[h].Name, stays)
			for _, l := range c.From.Hierarchies[h].Levels {
				objects.note(c.From.Levels[l].Name, c.hasLevel(l))
				properties.note(c.From.Levels[l].Name, c.hasLevel(l)) // an attribute serves as one
				for i, p := range c.From.Levels[l].Properties {
					properties.note(p.Name, c.hasLevel(l) && slices.Contains(c.tiers[c.ownLevel[l]].properties, i))
				}
			}
		}
	}
}

// noteMembers reads the levels that have hidden members, and the others only if one of those is mentioned.
func (c *carrier) noteMembers(ctx context.Context) error {
	var partial, whole []olap.LevelID
	for _, d := range c.from.Dimensions {
		for _, l := range survey.Levels(c.From, d) {
			if c.hasLevel(l) && c.tiers[c.ownLevel[l]].whole {
				whole = append(whole, l)
			} else {
				partial = append(partial, l)
			}
		}
	}
	for form, field := range map[form]olap.Field{inPath: olap.NameField, asKey: olap.KeyField} {
		mentioned := func(test func(*namesakes) bool) bool {
			for m, found := range c.secrets.members {
				if m.form == form && test(found) {
					return true
				}
			}
			return false
		}
		if !mentioned(func(*namesakes) bool { return true }) {
			continue
		}
		if err := c.noteField(ctx, partial, field, form); err != nil {
			return err
		}
		if !mentioned(func(found *namesakes) bool { return found.hiddenIn != nil && !found.shows }) {
			continue
		}
		if err := c.noteField(ctx, whole, field, form); err != nil {
			return err
		}
	}
	return nil
}

func (c *carrier) noteField(ctx context.Context, levels []olap.LevelID, field olap.Field, form form) error {
	for _, l := range levels {
		level := &c.From.Levels[l]
		d := c.From.DimensionOf(l)
		texts, err := survey.Pages(ctx, c.origin, l, field, survey.All(level))
		if err != nil {
			return err
		}
		for member := range level.Count {
			text, _ := texts.At(member)
			for part := range strings.SplitSeq(text, olap.KeySeparator) {
				switch found := c.secrets.members[mention{strings.ToLower(part), form}]; {
				case found == nil:
				case c.hasLevel(l) && (c.tiers[c.ownLevel[l]].whole || c.tiers[c.ownLevel[l]].shown.Has(member)):
					found.shows = true
				case !slices.Contains(found.hiddenIn, d):
					found.hiddenIn = append(found.hiddenIn, d)
				}
			}
		}
	}
	return nil
}

// tells reports whether the text of a calculation names something secret.
func (c *carrier) tells(calc *calcs.Calculation) bool {
	if len(c.mentions[calc]) == 0 {
		return false
	}
	used := c.whole.Graph.Needed(calc)
	return slices.ContainsFunc(c.mentions[calc], func(m mention) bool { return c.isSecret(m, used) })
}

// tellsIn is [carrier.tells] for a formula that uses some objects. It may be nil.
func (c *carrier) tellsIn(formula syntax.Expr, used []calcs.Object) bool {
	return c.secrets != nil && formula != nil &&
		slices.ContainsFunc(mentionsIn(nil, formula), func(m mention) bool { return c.isSecret(m, used) })
}

// isSecret reports whether only hidden things answer to a mention, in a formula that uses some objects.
func (c *carrier) isSecret(m mention, used []calcs.Object) bool {
	if m.form == asProperty {
		return c.secrets.properties.hides(m.text)
	}
	named := visibility{}
	if shows, known := c.secrets.objects[m.text]; known && m.form != asKey {
		named.note(m.text, shows)
	}
	for _, calc := range c.list {
		if m.form != asKey && isDefinition(calc) && strings.EqualFold(calc.Name, m.text) {
			named.note(m.text, !c.lost[calc])
		}
	}
	if found := c.secrets.members[m.asMember()]; found != nil {
		// A whole string is taken for a member's name only where the formula reads that member's dimension.
		meant := func(d olap.DimensionID) bool { return m.form != wholeString || c.readsDimension(used, d) }
		if found.shows || slices.ContainsFunc(found.hiddenIn, meant) {
			named.note(m.text, found.shows)
		}
	}
	return named.hides(m.text)
}

func (c *carrier) readsDimension(used []calcs.Object, d olap.DimensionID) bool {
	return slices.ContainsFunc(used, func(o calcs.Object) bool {
		if o.Kind == calcs.DimensionObject {
			return o.Dimension == d
		}
		return o.Kind >= calcs.HierarchyObject && o.Kind <= calcs.MemberObject && c.From.Hierarchies[o.Hierarchy].Dimension == d
	})
}
