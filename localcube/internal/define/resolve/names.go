package resolve

import (
	"errors"
	"strings"

	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/localcube/definition"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// checkExpr parses a formula. It returns nil for "".
func checkExpr(at definition.Place, what, mdx string) syntax.Expr {
	if mdx == "" {
		return nil
	}
	expr, err := mdxparse.ParseExpr(mdx)
	if err != nil {
		failSyntax(at, what, mdx, err)
	}
	return expr
}

func failSyntax(at definition.Place, what, mdx string, err error) {
	var mistake *olap.Error
	if lines := strings.Split(mdx, "\n"); errors.As(err, &mistake) && mistake.Span.Start.Line > 0 && mistake.Span.Start.Line <= len(lines) {
		fail(at, "%s is not valid MDX: %v, in %.120q", what, err, strings.TrimSpace(lines[mistake.Span.Start.Line-1]))
	}
	fail(at, "%s is not valid MDX: %v", what, err)
}

// segments splits a member's name in MDX into its names.
func segments(at definition.Place, mdx string) []string {
	name, ok := checkExpr(at, "the member", mdx).(*syntax.Name)
	if !ok {
		fail(at, "%q is not a member's name, such as [Geo].[FR].[Paris]", mdx)
	}
	return mapped(name.Segments, func(s syntax.Segment) string {
		if s.Kind == syntax.Key {
			fail(at, "%s names a member by its key: give the names on its path, such as [Geo].[FR].[Paris]", mdx)
		}
		return s.Text
	})
}

// member resolves a path that starts with one of dims, and perhaps its hierarchy.
func (r *resolver) member(at definition.Place, dims []olap.DimensionID, mdx string) Member {
	path := segments(at, mdx)
	for _, d := range dims {
		dimension := &r.db.Dimensions[d]
		m := Member{Dimension: d, Path: path[1:]}
		hierarchies := r.hierarchyNames(d)
		switch rest, found := cutPrefixFold(path[0], dimension.Name+"."); {
		case found && indexOf(hierarchies, rest) >= 0:
			m.Hierarchy = indexOf(hierarchies, rest)
		case !strings.EqualFold(path[0], dimension.Name):
			continue
		case len(path) > 2 && indexOf(hierarchies, path[1]) >= 0:
			m.Hierarchy = indexOf(hierarchies, path[1])
			m.Path = path[2:]
		}
		if len(m.Path) > 0 && strings.EqualFold(m.Path[0], dimension.Hierarchies[m.Hierarchy].AllName) {
			m.Path = m.Path[1:]
		}
		return m
	}
	pick(at, "in "+mdx+", there is no dimension", r.dimensionNames(dims), path[0])
	return Member{}
}

// levels lists the levels of some dimensions by every name that they go by:
// "Dimension.Level" and "Dimension.Hierarchy.Level".
func (r *resolver) levels(dims []olap.DimensionID) (names []string, refs []LevelRef) {
	for _, qualified := range []bool{false, true} {
		for _, d := range dims {
			dimension := &r.db.Dimensions[d]
			for h, hierarchy := range r.tableOf(d).Hierarchies {
				prefix := dimension.Name + "."
				if qualified {
					prefix += dimension.Hierarchies[h].Name + "."
				}
				for depth, l := range hierarchy.Levels {
					names = append(names, prefix+l.Name)
					refs = append(refs, LevelRef{Dimension: d, Hierarchy: h, Depth: depth})
				}
			}
		}
	}
	return names, refs
}

// level finds a level that a group's facts reach. Its name may be in brackets.
func (r *resolver) level(at definition.Place, g *Group, name string) LevelRef {
	name = unbracketed(at, name)
	names, refs := r.levels(g.dimensions())
	ref := refs[pick(at, "the facts of "+g.Name+" have no level", names, name)]
	if !r.db.Reaches(g.link(ref.Dimension), ref.Hierarchy, ref.Depth) {
		fail(at, "the facts of %s are coarser than the level %q", g.Name, name)
	}
	return ref
}

// unbracketed turns "[Date].[Month]" into "Date.Month".
func unbracketed(at definition.Place, name string) string {
	if strings.HasPrefix(name, "[") {
		return strings.Join(segments(at, name), ".")
	}
	return name
}

func (g *Group) dimensions() []olap.DimensionID {
	return mapped(g.Links, func(l Link) olap.DimensionID { return l.Dimension })
}

func (g *Group) link(d olap.DimensionID) *Link {
	for i := range g.Links {
		if g.Links[i].Dimension == d {
			return &g.Links[i]
		}
	}
	return nil
}
