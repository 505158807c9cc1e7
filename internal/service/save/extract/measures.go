package extract

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/errs"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/olap"
)

// measure is one that the copy has, or is still expected to.
type measure struct {
	*olap.MeasureInfo
	values numbers

	// A distinct count is kept as a count of the members at a depth of a hierarchy.
	counted *hierarchy
	depth   int
	several bool               // some fact has more than one value to count
	holders map[*node]struct{} // of the facts that have one
}

// group is the stored measures that share their dimensions.
type group struct {
	name       string
	dimensions []*dimension
	measures   []*measure // one for each column of values, even if it is left out later
	empty      bool       // the selection is known to have none of its facts
	facts      spool
}

func (g *group) hierarchies() (all []*hierarchy) {
	for _, d := range g.dimensions {
		all = append(all, d.hierarchies...)
	}
	return all
}

func (e *Extract) chooseMeasures(names []string) error {
	var known []string
	for i := range e.cube.Measures {
		m := &e.cube.Measures[i]
		known = append(known, m.Name)
		switch {
		case len(names) > 0 && !slices.ContainsFunc(names, isNamed(m)):
		case m.Formula == client.UnknownFormula:
			e.leaveOut("calculated measure", m.UniqueName, "the server does not give its formula")
		case m.Formula == "" && m.Aggregator == olap.Avg:
			e.leaveOut("measure", m.UniqueName, "an average cannot be rebuilt from averages")
		case m.Formula == "" && m.OverTime != olap.Additive:
			e.leaveOut("measure", m.UniqueName, "it is semi-additive, and the server does not say over which periods")
		default:
			e.measures = append(e.measures, &measure{MeasureInfo: m, holders: map[*node]struct{}{}})
		}
	}
	for _, name := range names {
		if !slices.ContainsFunc(e.cube.Measures, func(m olap.MeasureInfo) bool { return isNamed(&m)(name) }) {
			return e.unknown("measure", name, known)
		}
	}
	for _, set := range e.cube.Sets {
		if set.Formula == "" {
			e.leaveOut("named set", set.Name, "the server does not give its formula")
		} else {
			e.sets = append(e.sets, set)
		}
	}
	for _, kpi := range e.cube.KPIs {
		e.leaveOut("KPI", kpi.Name, "the server does not give its formulas")
	}
	return e.needStored()
}

func isNamed(m *olap.MeasureInfo) func(string) bool {
	return func(name string) bool { return sameName(name, m.Name) || sameName(name, m.UniqueName) }
}

func (e *Extract) stored() []*measure {
	return slices.DeleteFunc(slices.Clone(e.measures), func(m *measure) bool { return m.Formula != "" })
}

func (e *Extract) needStored() error {
	if len(e.stored()) > 0 {
		return nil
	}
	return errs.New(olap.ErrUnsupported, "%s", strings.Join(append([]string{"no stored measure can be saved exactly"}, e.LeftOut...), "\n"))
}

func (e *Extract) drop(m *measure, reason string) {
	e.measures = slices.DeleteFunc(e.measures, func(other *measure) bool { return other == m })
	e.leaveOut("measure", m.UniqueName, reason)
}

// formGroups sorts the stored measures by the dimensions that they relate to.
func (e *Extract) formGroups(ctx context.Context) error {
	stored := e.stored()
	related, err := e.relations(ctx, stored)
	if err != nil {
		return err
	}
	for i, m := range stored {
		g := &group{name: m.Group, dimensions: related[i]}
		if g.empty = e.server.Maker() == client.Mondrian && len(g.dimensions) == 0 && len(e.dimensions) > 0; g.empty {
			g.dimensions = e.dimensions
		}
		if len(g.dimensions) == 0 && len(e.dimensions) > 0 {
			e.drop(m, "it relates to none of the dimensions that are saved")
			continue
		}
		at := slices.IndexFunc(e.groups, func(other *group) bool {
			return other.measures[0].Group == m.Group && other.empty == g.empty && slices.Equal(other.dimensions, g.dimensions)
		})
		if at < 0 {
			if slices.ContainsFunc(e.groups, func(other *group) bool { return other.name == g.name }) {
				g.name = fmt.Sprintf("%s %d", g.name, len(e.groups)+1)
			}
			at = len(e.groups)
			e.groups = append(e.groups, g)
		}
		e.groups[at].measures = append(e.groups[at].measures, m)
	}
	return e.needStored()
}

// relations returns the dimensions of each measure. Mondrian does not list
// them, but there a measure is empty under every member of any other.
func (e *Extract) relations(ctx context.Context, measures []*measure) ([][]*dimension, error) {
	related := make([][]*dimension, len(measures))
	for _, d := range e.dimensions {
		has := make([]bool, len(measures))
		if e.server.Maker() == client.Mondrian {
			h := d.hierarchies[0]
			q := query{measures: measures, rows: h.membersAt(0), slicer: e.slicer(h)}
			err := e.each(ctx, q, len(h.nodes), func(_ olap.Tuple, cells []olap.Cell) error {
				for i, cell := range cells {
					has[i] = has[i] || !cell.Value.IsEmpty() || cell.Err != nil
				}
				return nil
			})
			if err != nil {
				return nil, err
			}
		}
		for i, m := range measures {
			g := slices.IndexFunc(e.cube.Groups, func(g olap.GroupInfo) bool { return g.Name == m.Group })
			if has[i] || e.server.Maker() != client.Mondrian && (g < 0 || slices.Contains(e.cube.Groups[g].Dimensions, d.UniqueName)) {
				related[i] = append(related[i], d)
			}
		}
	}
	return related, nil
}

// membersAt returns the set of the copy's members at a depth. In a parent-child
// tree they are the data members.
func (h *hierarchy) membersAt(depth int) string {
	if h.ParentChild {
		stored := fmt.Sprintf("Filter(%s, %s.CurrentMember.Level.Ordinal >= %d)", h.listing(), h.UniqueName, len(h.Levels)-len(h.levels))
		return fmt.Sprintf("Generate(%s, {%s.CurrentMember.DataMember})", stored, h.UniqueName)
	}
	if h.roots == nil {
		return h.levels[depth].UniqueName + ".Members"
	}
	return fmt.Sprintf("Filter(%s, %s.CurrentMember.Level IS %s)", h.listing(), h.UniqueName, h.levels[depth].UniqueName)
}
