package save

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/cube/feature"
	"github.com/pivotkit/pivotkit/internal/cube/survey"
	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/service/subset"
	"github.com/pivotkit/pivotkit/internal/xmla/client"
	"github.com/pivotkit/pivotkit/localcube"
	"github.com/pivotkit/pivotkit/olap"
)

// record is what a file has as [localcube.Provenance.Selection].
type record struct {
	Selection
	Lacks *engine.Lacks `json:"lacks,omitempty"` // nil in a file of format 1
}

func (r record) String() string {
	text, _ := json.Marshal(r) // plain data
	return string(text)
}

// LacksOf returns what a file lacks of the cube that it was saved from.
func LacksOf(saved *localcube.Provenance) engine.Lacks {
	if saved == nil {
		return engine.Lacks{}
	}
	r, unknown, err := feature.Unmarshal[record]([]byte(saved.Selection))
	if unknown != nil { // a later release has left out something in a way that this one cannot tell
		return engine.Lacks{Untold: true, Cubes: true}
	}
	if err == nil && r.Lacks != nil {
		return *r.Lacks
	}
	whole := Selection{Cube: r.Cube}
	covers := strings.TrimSuffix(strings.TrimSuffix(saved.Covers, underRole), "; ")
	return engine.Lacks{Untold: covers != whole.Covers(), Cubes: r.Cube != ""}
}

// underRole ends the Covers of a file that lacks the facts which a role hides.
const underRole = "only the facts that the user's role shows"

func withUnderRole(covers string) string { return strings.TrimPrefix(covers+"; "+underRole, "; ") }

// IsUnderRole reports whether a role hid facts from the user who saved a file.
func IsUnderRole(saved *localcube.Provenance) bool { return strings.Contains(saved.Covers, underRole) }

// lacksOf works out what a part lacks of the origin, on top of what that lacks itself.
func (j *Job) lacksOf(ctx context.Context, p *part, selection *Selection) (engine.Lacks, error) {
	lacks := LacksOf(j.OriginSaved)
	merged := func(l olap.Level) bool { return len(l.Omissions.Merged) > 0 }
	lacks.Untold = lacks.Untold || p.untold || slices.ContainsFunc(p.Schema().Levels, merged)
	lacks.Cubes = lacks.Cubes || len(p.Schema().Cubes) < len(j.Origin.Schema().Cubes)
	if !selection.isPart() {
		return lacks, nil
	}
	origins, err := engine.NewSession(j.Options).Cubes(ctx, j.Origin)
	if err != nil {
		return lacks, err
	}
	copies, err := engine.NewSession(j.Options).Cubes(ctx, p)
	if err != nil || len(copies) == 0 {
		return lacks, err
	}
	at := slices.IndexFunc(origins, func(c *olap.CubeInfo) bool { return c.Name == selection.Cube })
	compareCubes(&lacks, origins[at], copies[0], func(a, b string) bool { return a == b })
	lacks.Calculations = lacks.Calculations || calculatedMembers(p.Schema(), 0) < calculatedMembers(j.Origin.Schema(), at)
	lacks.Detail = lacks.Detail || len(selection.Dimensions)+len(selection.Levels) > 0
	if len(selection.Where) == 0 {
		return lacks, nil
	}
	lacks.Facts = true
	lacks.Periods = lacks.Periods || roleSelectsPeriods(j.Origin.Schema())
	return lacks, findNamesakes(ctx, &lacks, j.Origin, p)
}

// roleSelectsPeriods reports whether a role has a rule on the members of a time hierarchy.
func roleSelectsPeriods(s *olap.Schema) bool {
	return slices.ContainsFunc(s.Hierarchies, func(h olap.Hierarchy) bool {
		return s.Dimensions[h.Dimension].Time && h.Cut.Filtered && !h.Cut.Sliced
	})
}

// calculatedMembers counts those of a cube, in any hierarchy.
func calculatedMembers(s *olap.Schema, cube int) int {
	return len(slices.DeleteFunc(calcs.List(s, &s.Cubes[cube]), func(c *calcs.Calculation) bool { return c.Kind != calcs.Member }))
}

// foreignLacks is [Job.lacksOf] for a copy from an XMLA server, whose facts are cells.
func foreignLacks(ctx context.Context, origin *olap.CubeInfo, file olap.Snapshot, selection *Selection) (*engine.Lacks, error) {
	copies, err := engine.NewSession(engine.Options{}).Cubes(ctx, file)
	if err != nil {
		return nil, err
	}
	sliced := len(selection.Where) > 0
	lacks := &engine.Lacks{Facts: sliced, AnyName: sliced, Detail: true, Cubes: true, Relations: true}
	compareCubes(lacks, origin, copies[0], func(a, b string) bool { return a == b || client.LastName(a) == client.LastName(b) })
	return lacks, nil
}

// compareCubes adds the measures and the default members that a copy lacks.
func compareCubes(lacks *engine.Lacks, origin, saved *olap.CubeInfo, sameMember func(a, b string) bool) {
	for _, m := range origin.Measures {
		alike := func(own olap.MeasureInfo) bool { return own.Name == m.Name && own.Hidden == m.Hidden }
		switch {
		case slices.ContainsFunc(saved.Measures, alike):
		case m.Group == "":
			lacks.Calculations = true
		default:
			lacks.Measures = true
		}
	}
	theirs := map[string]olap.HierarchyInfo{}
	for _, d := range origin.Dimensions {
		for _, h := range d.Hierarchies {
			theirs[h.UniqueName] = h
		}
	}
	for _, d := range saved.Dimensions {
		for _, own := range d.Hierarchies {
			h, known := theirs[own.UniqueName]
			bothAll := own.DefaultMember == own.AllMember && h.DefaultMember == h.AllMember
			if known && h.DefaultMember != "" && !bothAll && !sameMember(h.DefaultMember, own.DefaultMember) {
				lacks.Defaults = append(lacks.Defaults, own.UniqueName)
			}
		}
	}
}

// isTold reports whether the hierarchies that stay say which of their members an extent has whole.
func (s *extent) isTold(kept map[olap.HierarchyID]subset.Hierarchy) bool {
	return !slices.ContainsFunc(s.lists, func(l list) bool { return kept[l.hierarchy].Beyond == nil })
}

// Past these sizes of a level and of the list, namesakes are not looked for.
const mostNamesRead, mostNamesakes = 200_000, 1000

// findNamesakes lists the names and keys that a member outside the subset shares with one inside.
func findNamesakes(ctx context.Context, lacks *engine.Lacks, origin olap.Snapshot, p *part) error {
	inside := map[string]bool{}
	outside := map[string]bool{}
	for _, from := range p.view.Levels() {
		s := origin.Schema()
		level := &s.Levels[from]
		members := p.hierarchies[level.Hierarchy].Members
		if !slices.ContainsFunc(s.Hierarchies[level.Hierarchy].Levels[:len(members)], func(l olap.LevelID) bool {
			return members[s.Depth(l)].Len() < int(s.Levels[l].Count)
		}) {
			continue
		}
		if level.Count > mostNamesRead {
			lacks.AnyName = true
			return nil
		}
		for _, field := range []olap.Field{olap.NameField, olap.KeyField} {
			texts, err := survey.Pages(ctx, origin, from, field, survey.All(level))
			if err != nil {
				return err
			}
			for member := range survey.All(level).Minus(level.Placeholders).All() {
				text, _ := texts.At(member)
				if members[s.Depth(from)].Has(member) {
					inside[strings.ToLower(text)] = true
				} else {
					outside[strings.ToLower(text)] = true
				}
			}
		}
	}
	maps.DeleteFunc(inside, func(name string, _ bool) bool { return !outside[name] })
	if len(inside) > mostNamesakes {
		lacks.AnyName = true
		return nil
	}
	lacks.Namesakes = append(lacks.Namesakes, slices.Sorted(maps.Keys(inside))...)
	return nil
}
