package shell

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/pivotkit/pivotkit/internal/app/render"
	"github.com/pivotkit/pivotkit/internal/base/suggest"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

func (s *shell) listCubes(ctx context.Context, _ string) error {
	cubes, err := s.conn.Cubes(ctx)
	if err != nil {
		return err
	}
	var rows [][]olap.Value
	for _, cube := range cubes {
		if !cube.Hidden {
			rows = append(rows, []olap.Value{
				olap.TextValue(cube.Name), olap.IntValue(int64(len(cube.Dimensions) - 1)),
				olap.IntValue(int64(len(visibleMeasures(cube)))), olap.TextValue(cube.Description),
			})
		}
	}
	return s.list(ctx, rows, "Cube", "Dimensions", "Measures", "Description")
}

func (s *shell) use(ctx context.Context, name string) error {
	cube, err := s.conn.Cube(ctx, unquote(name))
	if err == nil {
		s.cube = cube.Name
		s.remark("The cube is %s.", syntax.Quote(s.cube))
	}
	return err
}

func visibleMeasures(cube *olap.CubeInfo) []olap.MeasureInfo {
	return slices.DeleteFunc(slices.Clone(cube.Measures), func(m olap.MeasureInfo) bool { return m.Hidden })
}

// rule says how a measure is computed, on one line.
func rule(m olap.MeasureInfo) string {
	if m.Formula != "" {
		return strings.Join(strings.Fields(m.Formula), " ")
	}
	if m.Group == "" {
		return "calculated"
	}
	return map[olap.Aggregator]string{
		olap.Sum: "sum", olap.Count: "count", olap.Min: "min", olap.Max: "max", olap.Avg: "avg", olap.DistinctCount: "distinct count",
	}[m.Aggregator] + map[olap.TimeRule]string{
		olap.FirstChild: ", first child in time", olap.LastChild: ", last child in time", olap.AverageOfChildren: ", average in time",
		olap.FirstNonEmpty: ", first non-empty in time", olap.LastNonEmpty: ", last non-empty in time",
	}[m.OverTime]
}

func (s *shell) listMeasures(ctx context.Context, _ string) error {
	cube, err := s.conn.Cube(ctx, s.cube)
	if err != nil {
		return err
	}
	var rows [][]olap.Value
	for _, m := range visibleMeasures(cube) {
		rows = append(rows, texts(m.Name, rule(m), m.Format, m.Description))
	}
	return s.list(ctx, rows, "Measure", "Computed as", "Format", "Description")
}

func (s *shell) listFunctions(ctx context.Context, text string) error {
	var rows [][]olap.Value
	for _, f := range s.functions {
		if strings.Contains(suggest.Fold(f.Signature+" "+f.Family+" "+f.Doc), suggest.Fold(text)) {
			rows = append(rows, texts(f.Family, f.Signature))
		}
	}
	if err := s.list(ctx, rows, "Family", "Function"); err != nil {
		return err
	}
	s.remark(`\help NAME explains one.`)
	return nil
}

// object is something in a cube's schema.
type object struct {
	olap.Named
	node      node
	hierarchy *olap.HierarchyInfo // its own, or a dimension's first; or nil
	level     bool
}

// objects lists a cube's parts, those first that a short name is most likely to mean.
func (s *shell) objects(cube *olap.CubeInfo) []object {
	var outer, inner []object
	for d, dimension := range cube.Dimensions {
		if d == 0 || len(dimension.Hierarchies) == 0 {
			continue
		}
		o := object{Named: dimension.Named, node: node{label: dimension.UniqueName}, hierarchy: &dimension.Hierarchies[0]}
		for h, hierarchy := range dimension.Hierarchies {
			n := hierarchyNode(hierarchy, true)
			o.node.children = append(o.node.children, n)
			inner = append(inner, object{Named: hierarchy.Named, node: n, hierarchy: &dimension.Hierarchies[h]})
			for _, level := range hierarchy.Levels {
				inner = append(inner, object{Named: level.Named, node: levelNode(level, true), level: true})
			}
		}
		if len(o.node.children) == 1 {
			o.node = o.node.children[0]
		}
		outer = append(outer, o)
	}
	for _, m := range cube.Measures {
		n := node{label: m.UniqueName, detail: strings.TrimSpace(rule(m) + "  " + m.Format), notes: described(m.Label)}
		if m.Formula != "" {
			n.detail = m.Format
			n.notes = append(n.notes, s.formula(m.Formula))
		}
		outer = append(outer, object{Named: m.Named, node: n})
	}
	for _, set := range cube.Sets {
		name := syntax.Quote(set.Name)
		n := node{label: name, detail: "set", notes: append(described(set.Label), s.formula(set.Formula))}
		outer = append(outer, object{Named: olap.Named{Label: set.Label, UniqueName: name}, node: n})
	}
	return append(outer, inner...)
}

// findObject takes a unique name or a short one, with or without brackets.
func (s *shell) findObject(cube *olap.CubeInfo, name string) (object, bool) {
	plain := func(name string) string { return suggest.Fold(strings.NewReplacer("[", "", "]", "").Replace(name)) }
	objects := s.objects(cube)
	name = plain(unquote(name))
	for _, key := range []func(object) string{func(o object) string { return o.UniqueName }, func(o object) string { return o.Name }} {
		if i := slices.IndexFunc(objects, func(o object) bool { return plain(key(o)) == name }); i >= 0 {
			return objects[i], true
		}
	}
	return object{}, false
}

func (s *shell) describe(ctx context.Context, name string) error {
	cube, err := s.conn.Cube(ctx, s.cube)
	if err != nil {
		return err
	}
	if name == "" {
		return s.showTree(ctx, cubeNode(cube))
	}
	if strings.EqualFold(strings.Trim(name, "[]"), "Measures") {
		return s.listMeasures(ctx, "")
	}
	if o, ok := s.findObject(cube, name); ok {
		return s.showTree(ctx, o.node)
	}
	if other, err := s.conn.Cube(ctx, unquote(name)); err == nil {
		return s.showTree(ctx, cubeNode(other))
	}
	member, err := s.findMember(ctx, name)
	if err != nil {
		return err
	}
	n := node{label: member.UniqueName, detail: "member of " + member.Level + children(member.ChildCount)}
	for _, property := range slices.Sorted(maps.Keys(member.Properties)) {
		n.children = append(n.children, node{label: property + ": " + member.Properties[property].String()})
	}
	return s.showTree(ctx, n)
}

func described(label olap.Label) []string {
	if label.Description == "" {
		return nil
	}
	return []string{render.Lines(label.Description)}
}

func cubeNode(cube *olap.CubeInfo) node {
	root := node{label: syntax.Quote(cube.Name), notes: described(cube.Label)}
	measures := node{label: "[Measures]"}
	for _, m := range visibleMeasures(cube) {
		measures.children = append(measures.children, node{label: m.Name, detail: rule(m)})
	}
	root.children = append(root.children, measures)
	for _, dimension := range cube.Dimensions[min(1, len(cube.Dimensions)):] {
		for _, hierarchy := range dimension.Hierarchies {
			if !dimension.Hidden && !hierarchy.Hidden {
				root.children = append(root.children, hierarchyNode(hierarchy, false))
			}
		}
	}
	for _, set := range cube.Sets {
		if !set.Hidden {
			root.children = append(root.children, node{label: syntax.Quote(set.Name), detail: "set"})
		}
	}
	for _, kpi := range cube.KPIs {
		if !kpi.Hidden {
			root.children = append(root.children, node{label: kpi.Name, detail: "KPI"})
		}
	}
	return root
}

// hierarchyNode lists levels: on one line, or in full.
func hierarchyNode(h olap.HierarchyInfo, full bool) node {
	n := node{label: h.UniqueName}
	var details []string
	for _, level := range h.Levels {
		if !level.All && !level.Hidden {
			details = append(details, level.Name)
			n.children = append(n.children, levelNode(level, false))
		}
	}
	n.detail = strings.Join(details, " › ")
	if !full {
		return node{label: n.label, detail: n.detail}
	}
	n.detail = "default " + cmp.Or(h.DefaultMember, h.AllMember)
	n.notes = described(h.Label)
	if h.ParentChild {
		n.detail = "parent-child, " + n.detail
	} else if h.Ragged {
		n.detail = "ragged, " + n.detail
	}
	return n
}

func levelNode(level olap.LevelInfo, alone bool) node {
	n := node{label: level.Name, detail: count(level.Count, "member"), notes: described(level.Label)}
	if alone {
		n.label = level.UniqueName
	}
	for _, property := range level.Properties {
		if !property.Hidden {
			n.children = append(n.children, node{label: property.Name, detail: "property, " + property.Type.String()})
		}
	}
	return n
}
