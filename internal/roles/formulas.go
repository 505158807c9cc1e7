package roles

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/engine"
	"github.com/pivotkit/pivotkit/internal/failure"
	"github.com/pivotkit/pivotkit/mdxparse"
	"github.com/pivotkit/pivotkit/olap"
)

// standAtDefault keeps a hidden hierarchy at its default member. Without that,
// hiding a hierarchy of actuals and forecasts would add the two up.
func (r *realm) standAtDefault(ctx context.Context, h olap.HierarchyID) error {
	hierarchy := &r.from.Hierarchies[h]
	if hierarchy.DefaultMember == "" {
		if top := hierarchy.Levels[0]; hierarchy.AllName == "" && r.from.Levels[top].Count > 0 {
			r.defaults = append(r.defaults, olap.Term{Level: top, Members: olap.SetOf(0)})
		}
		return nil
	}
	filter, err := locate(ctx, r.origin, r.cubes[0].Name, hierarchy.DefaultMember)
	if failure.IsMistake(err) || err == nil && len(filter.Products()) != 1 {
		return faulty("a hidden hierarchy's default member is not a stored member")
	} else if err != nil {
		return err
	}
	r.defaults = append(r.defaults, filter.Products()[0]...)
	return nil
}

// atDefaults admits a group's facts at the default members of the hidden hierarchies.
func (r *realm) atDefaults(g olap.GroupID) olap.Filter {
	var terms olap.Product
	for _, t := range r.defaults {
		levels := r.from.Hierarchies[r.from.Levels[t.Level].Hierarchy].Levels
		for _, l := range slices.Backward(levels[:r.from.Depth(t.Level)+1]) {
			if r.from.Reaches(g, l) {
				terms = append(terms, olap.Term{Level: l, Members: r.from.Ancestors(t.Level, t.Members, l)})
				break
			}
		}
	}
	return olap.AnyOf(terms)
}

// locate returns the filter for the facts under a member that is named in MDX.
func locate(ctx context.Context, in olap.Snapshot, cube, mdx string) (olap.Filter, error) {
	member, err := mdxparse.ParseExpr(mdx)
	if err != nil {
		return olap.Filter{}, err
	}
	return engine.NewSession(engine.Options{}).Filter(ctx, in, cube, []mdxparse.Expr{member})
}

// trial returns a snapshot of the view with one cube, whose formulas are being tried.
func (r *realm) trial(cube olap.Cube) olap.Snapshot {
	v, s := *r.view, *r.schema
	cube.DefaultMeasure, cube.MeasureOrder = "", nil
	s.Cubes, s.Hierarchies, v.schema = []olap.Cube{cube}, slices.Clone(s.Hierarchies), &s
	for h := range s.Hierarchies {
		s.Hierarchies[h].DefaultMember = ""
	}
	return &snapshot{Snapshot: r.origin, view: &v, version: v.versionOf(r.origin.Version())}
}

// dropLostFormulas takes out of a restricted cube the calculations that are
// denied, and those that refer to something hidden. Formulas are sent to
// clients, so they would give its name away, and they could not be evaluated.
func (r *realm) dropLostFormulas(ctx context.Context) error {
	cube := &r.schema.Cubes[slices.IndexFunc(r.schema.Cubes, func(c olap.Cube) bool { return c.Name == r.cubes[0].Name })]
	if len(cube.Measures) == 0 {
		return nil
	}
	script, err := mdxparse.ParseScript(cube.Script)
	if err != nil {
		return fmt.Errorf("cube %s: %w", cube.Name, faulty("its script cannot be read"))
	}
	f := &formulas{realm: r, cube: cube, script: script}
	f.drop(func(_ engine.Entry, measure string) bool {
		return measure != "" && !slices.ContainsFunc(r.grants, func(g *grant) bool { return g.allows(measure) })
	})
	if err := f.dropUnbound(ctx); err != nil {
		return err
	}
	lost := func(name string) bool { return !has(f.measureNames(), name) }
	if cube.MeasureOrder = slices.DeleteFunc(slices.Clone(cube.MeasureOrder), lost); lost(cube.DefaultMeasure) {
		cube.DefaultMeasure = ""
	}
	return r.dropLostDefaults(ctx, cube)
}

func (r *realm) dropLostDefaults(ctx context.Context, cube *olap.Cube) error {
	for _, d := range cube.Dimensions {
		for _, h := range r.schema.Dimensions[d].Hierarchies {
			hierarchy := &r.schema.Hierarchies[h]
			if hierarchy.DefaultMember == "" {
				continue
			}
			if _, err := locate(ctx, r.trial(*cube), cube.Name, hierarchy.DefaultMember); errors.Is(err, olap.ErrUnknownName) {
				hierarchy.DefaultMember = ""
			} else if err != nil && !failure.IsMistake(err) && !errors.Is(err, olap.ErrUnsupported) {
				return err
			}
		}
	}
	return nil
}

// formulas is a cube's calculations while they are being weeded.
type formulas struct {
	*realm
	cube   *olap.Cube
	script []mdxparse.Statement
}

func (f *formulas) dropUnbound(ctx context.Context) error {
	for len(f.cube.Calculated)+len(f.cube.Sets)+len(f.cube.KPIs)+len(f.script) > 0 {
		problems, err := engine.CheckPart(ctx, f.trial(*f.cube), f.origin, f.cube.Name)
		if err != nil || len(problems) == 0 {
			return err
		}
		if f.drop(func(entry engine.Entry, _ string) bool {
			return slices.ContainsFunc(problems, func(p engine.Problem) bool { return p.Entry == entry })
		}) {
			continue
		}
		if dropped, err := f.dropAimless(ctx); err != nil {
			return err
		} else if !dropped {
			// Leaving the statement out would change visible numbers.
			return fmt.Errorf("cube %s: %w", f.cube.Name, faulty("its script computes visible cells from something that is hidden"))
		}
	}
	return nil
}

// drop removes some calculations, and reports whether there were any. Those
// that are measures come with their names.
func (f *formulas) drop(lost func(entry engine.Entry, measure string) bool) (dropped bool) {
	goes := func(entry engine.Entry, measure string) bool {
		is := lost(entry, measure)
		dropped = dropped || is
		return is
	}
	members := f.cube.Calculated
	engine.Weed(f.cube, func(entry engine.Entry) bool {
		if entry.List == engine.Calculated && isMeasure(members[entry.Index]) {
			return goes(entry, members[entry.Index].Name)
		}
		return goes(entry, "")
	})
	var script []mdxparse.Statement
	next := engine.Entry{List: engine.Scripted}
	for _, statement := range f.script {
		if create, ok := statement.(*mdxparse.Create); ok {
			kept := *create
			kept.Definitions = nil
			for _, d := range create.Definitions {
				// Without a cell calculation, visible numbers would change.
				if _, assigns := d.(*mdxparse.CellDef); assigns || !goes(next, f.measureOf(d)) {
					kept.Definitions = append(kept.Definitions, d)
				}
				next.Index++
			}
			if statement = &kept; len(kept.Definitions) == 0 {
				continue
			}
		}
		script = append(script, statement)
	}
	f.setScript(script)
	return dropped
}

// setScript prints the script anew, which also rids it of its comments.
func (f *formulas) setScript(script []mdxparse.Statement) {
	var text strings.Builder
	for _, statement := range script {
		text.WriteString(mdxparse.Print(statement) + ";\n")
	}
	f.script, f.cube.Script = script, text.String()
}

func isMeasure(m olap.CalculatedMember) bool {
	return m.Parent == "" || strings.EqualFold(strings.Trim(m.Parent, "[]"), "Measures")
}

// measureOf returns the name of the measure that a script creates, or "" for anything else.
func (f *formulas) measureOf(d mdxparse.Definition) string {
	member, ok := d.(*mdxparse.MemberDef)
	if !ok {
		return ""
	}
	path := member.Name.Segments
	if len(path) > 1 && (path[0].Is("CURRENTCUBE") || strings.EqualFold(path[0].Text, f.cube.Name)) {
		path = path[1:]
	}
	if len(path) > 1 && !strings.EqualFold(path[0].Text, "Measures") {
		return ""
	}
	return member.Name.Last().Text
}

func (f *formulas) measureNames() (names []string) {
	for _, m := range f.cube.Measures {
		names = append(names, f.schema.Measures[m].Name)
	}
	for _, m := range f.cube.Calculated {
		if isMeasure(m) {
			names = append(names, m.Name)
		}
	}
	for _, statement := range f.script {
		if create, ok := statement.(*mdxparse.Create); ok {
			for _, d := range create.Definitions {
				if name := f.measureOf(d); name != "" {
					names = append(names, name)
				}
			}
		}
	}
	return names
}

// dropAimless removes the script's assignments to a member or measure that is
// hidden, and reports whether there were any.
func (f *formulas) dropAimless(ctx context.Context) (dropped bool, err error) {
	bare := *f.cube
	bare.Script = ""
	for _, statement := range f.script {
		if _, ok := statement.(*mdxparse.Create); ok {
			bare.Script += mdxparse.Print(statement) + ";\n"
		}
	}
	trial := f.trial(bare)
	var hidden func(mdxparse.Expr) bool
	hidden = func(target mdxparse.Expr) bool {
		switch target := target.(type) {
		case *mdxparse.Tuple:
			return slices.ContainsFunc(target.Items, hidden)
		case *mdxparse.Name:
			if len(target.Segments) > 1 {
				_, missing := locate(ctx, trial, bare.Name, mdxparse.Print(target))
				return errors.Is(missing, olap.ErrUnknownName)
			}
		}
		return false
	}
	var weed func([]mdxparse.Statement) []mdxparse.Statement
	weed = func(statements []mdxparse.Statement) (kept []mdxparse.Statement) {
		for _, statement := range statements {
			var targets []mdxparse.Expr
			switch s := statement.(type) {
			case *mdxparse.Scope:
				targets, statement = s.Subcube, &mdxparse.Scope{Subcube: s.Subcube, Body: weed(s.Body)}
			case *mdxparse.Assign:
				targets = []mdxparse.Expr{s.Target}
			case *mdxparse.Freeze:
				targets = s.Subcube
			}
			if slices.ContainsFunc(targets, hidden) {
				dropped = true
			} else {
				kept = append(kept, statement)
			}
		}
		return kept
	}
	f.setScript(weed(f.script))
	return dropped, ctx.Err()
}
