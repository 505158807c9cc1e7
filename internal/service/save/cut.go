package save

import (
	"context"
	"fmt"
	"slices"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/internal/cube/grain"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/olap"
)

// part is what a selection names of the origin. It is not to be closed.
type part struct {
	olap.Snapshot
	view      *subset.View
	originals map[string]string // the origin's names for the measures that have new ones
	warnings  []string

	hierarchies map[olap.HierarchyID]subset.Hierarchy
	untold      bool // it lacks facts that its hierarchies do not tell of
}

func (j *Job) cut(ctx context.Context, selection *Selection) (*part, error) {
	if j.Origin.Freshness().Offline {
		return nil, fmt.Errorf("the origin is %w", olap.ErrOffline)
	}
	schema := j.Origin.Schema()
	cubes := schema.Cubes
	if selection.Cube != "" || selection.isPart() {
		cube, err := findCube(schema, selection.Cube)
		if err != nil {
			return nil, err
		}
		cubes = []olap.Cube{cube}
		selection.Cube = cube.Name
	}
	if len(cubes) == 0 {
		return nil, fmt.Errorf("%w: there is no cube to save", olap.ErrDenied)
	}
	c := &cutter{shaper: newShaper(schema, cubes[0]), origin: j.Origin, kept: subset.Whole(schema, cubes...)}
	if selection.isPart() {
		if err := c.narrow(ctx, j, selection); err != nil {
			return nil, err
		}
	}
	view, err := subset.New(ctx, j.Origin, subset.Spec{Labels: c.labels, Parts: []subset.Part{c.kept}})
	if err != nil {
		return nil, err
	}
	if unknown := view.Schema.PassedOver; len(unknown) > 0 {
		c.warnf("the copy lacks %s, which the origin has from a later release of pivotkit; no answer depends on that",
			feature.List("field", unknown))
	}
	version, err := c.stamp(ctx, view)
	return &part{view.Open(j.Origin, version), view, c.originals, append(c.warnings, view.Notes...), c.kept.Hierarchies, c.untold}, err
}

// cutter works out the subset that a selection names.
type cutter struct {
	*shaper
	origin olap.Snapshot
	kept   subset.Part
	// selected has the filter that the selection's sets come to for each measure.
	selected map[olap.MeasureID]olap.Filter
	untold   bool
}

func (c *cutter) narrow(ctx context.Context, j *Job, selection *Selection) error {
	needs, err := newNeeds(ctx, c.origin, &c.cube)
	if err == nil {
		err = c.choose(selection, needs)
	}
	if err != nil {
		return err
	}
	extent, err := j.extent(ctx, selection)
	if err != nil {
		return err
	}
	c.kept = subset.Part{
		Cubes: []subset.Cube{{Cube: c.cube, From: selection.Cube}}, Properties: c.properties,
		Hierarchies: map[olap.HierarchyID]subset.Hierarchy{}, Rows: map[olap.DimensionID]olap.Filter{},
		Measures: map[olap.MeasureID]subset.Facts{},
	}
	for d := range olap.DimensionID(len(c.from.Dimensions)) {
		c.kept.Rows[d] = extent.rows(d)
	}
	for h := range olap.HierarchyID(len(c.depths)) {
		if c.depths[h] == 0 {
			continue
		}
		kept, err := extent.hierarchy(ctx, h, c.depths)
		if err != nil {
			return err
		}
		if len(kept.Members[0]) == 0 && !extent.filter.Everything() {
			return errNothing
		}
		c.kept.Hierarchies[h] = kept
	}
	c.untold = !extent.isTold(c.kept.Hierarchies)
	return c.addMeasures(ctx, extent)
}

func (c *cutter) addMeasures(ctx context.Context, extent *extent) error {
	c.selected = map[olap.MeasureID]olap.Filter{}
	for _, m := range c.cube.Measures {
		measure := &c.from.Measures[m]
		selected, err := extent.facts(ctx, measure)
		if err != nil {
			return err
		}
		facts := selected.And(underKept(c.from, measure.Group, c.kept.Hierarchies))
		c.kept.Measures[m] = subset.Facts{Counted: facts, Shown: facts, Whose: c.labels.Measures[m].Name}
		c.selected[m] = selected
		cuts, err := extent.cutsThrough(ctx, measure.Group)
		if err != nil {
			return err
		}
		c.warnOfCoarseFacts(measure, extent.filter, cuts)
	}
	return nil
}

// warnOfCoarseFacts names the facts that a filter cannot cut.
func (c *cutter) warnOfCoarseFacts(m *olap.Measure, filter olap.Filter, cutsThrough bool) {
	group := &c.from.Groups[m.Group]
	rule := grain.RuleOf(c.from, m)
	for _, l := range filter.Levels() {
		d := c.from.DimensionOf(l)
		dimension := c.from.Dimensions[d].Name
		level := c.from.Levels[l].Name
		switch related := group.Link(d) != nil; {
		case !related && rule.Unrelated:
			c.warnf("the facts of %s do not relate to %s, so its set leaves out none of them", group.Name, dimension)
		case !related:
			c.warnf("the facts of %s do not relate to %s, so none lies within its set", group.Name, dimension)
		case c.from.Reaches(m.Group, l) || !cutsThrough:
		case rule.BelowGrain:
			c.warnf("the facts of %s are not kept by %s: %s has all of them for each member of %s that lies partly within the subset",
				group.Name, level, syntax.Quote(m.Name), dimension)
		default:
			c.warnf("the facts of %s are not kept by %s: %s has none of them for a member of %s that lies only partly within the subset",
				group.Name, level, syntax.Quote(m.Name), dimension)
		}
	}
}

func (s *shaper) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}
