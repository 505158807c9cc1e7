package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/pivotkit/pivotkit/internal/engine/eval"
	"github.com/pivotkit/pivotkit/internal/engine/fault"
	"github.com/pivotkit/pivotkit/internal/engine/space"
	"github.com/pivotkit/pivotkit/internal/mdx/calcs"
	"github.com/pivotkit/pivotkit/internal/mdx/syntax"
	"github.com/pivotkit/pivotkit/olap"
)

// Cubes describes the cubes.
func (s *Session) Cubes(ctx context.Context, snap olap.Snapshot) (infos []*olap.CubeInfo, err error) {
	defer fault.Recover(&err)
	c := s.begin(ctx, asItIs(snap), nil)
	defer c.end()
	for _, cube := range snap.Schema().Cubes {
		r := c.open(calcs.Named(cube.Name), nil)
		info := &olap.CubeInfo{
			Named:    named(cube.Label, syntax.Quote(cube.Name)),
			Measures: r.measureInfos(),
			Groups:   r.groupInfos(),
			Sets:     r.binder.Sets(),
			KPIs:     r.binder.KPIs(),
		}
		for _, d := range r.Cube.Dimensions {
			dimension := olap.DimensionInfo{Named: named(d.Label, d.UniqueName), Time: d.Stored != nil && d.Stored.Time}
			for _, h := range d.Hierarchies {
				dimension.Hierarchies = append(dimension.Hierarchies, r.hierarchyInfo(h))
			}
			info.Dimensions = append(info.Dimensions, dimension)
		}
		infos = append(infos, info)
	}
	return infos, nil
}

func named(label olap.Label, uniqueName string) olap.Named {
	label.Caption = cmp.Or(label.Caption, label.Name)
	return olap.Named{Label: label, UniqueName: uniqueName}
}

func (r *run) hierarchyInfo(h *space.Hierarchy) olap.HierarchyInfo {
	info := olap.HierarchyInfo{Named: named(h.Label, h.UniqueName)}
	if m := r.Default(h); !m.IsNull() {
		info.DefaultMember = r.Reader.UniqueName(m)
	}
	if h.HasAll {
		info.AllMember = r.Reader.UniqueName(h.Top())
	}
	if h.Stored != nil {
		info.Attribute = h.Stored.Attribute
		info.ParentChild = h.Stored.ParentChild
	}
	for _, l := range h.Levels {
		level := olap.LevelInfo{
			Named: named(l.Label, l.UniqueName), All: l.Tiers[0].Kind == space.TopTier, Period: l.Period(), KeyType: olap.Text,
		}
		for _, t := range l.Tiers {
			level.Count += int(t.Count)
			if t.Stored != nil {
				level.Count -= t.Stored.Placeholders.Len()
				info.Ragged = info.Ragged || len(t.Stored.Placeholders) > 0 && !info.ParentChild
			}
		}
		if stored := l.Tiers[0].Stored; stored != nil {
			level.Properties = stored.Properties
			if len(stored.KeyTypes) == 1 {
				level.KeyType = stored.KeyTypes[0]
			}
		}
		info.Levels = append(info.Levels, level)
	}
	return info
}

func (r *run) measureInfos() (infos []olap.MeasureInfo) {
	h := r.Cube.Hierarchies[0]
	for m := range space.List(h.Shape(), append(h.Roots().AppendTo(r, nil), r.binder.AllCalculated(h)...)).Hierarchize(r, false).Members() {
		if m.IsCalculated() {
			f := r.FormulaOf(m)
			info := olap.MeasureInfo{Named: named(m.Calculated.Label, r.Reader.UniqueName(m)), Formula: f.Text()}
			if format := f.Properties[eval.FormatString]; format != nil && format.Constant {
				info.Format = format.Expr.(eval.ScalarExpr)(r.Eval).String()
			}
			infos = append(infos, info)
			continue
		}
		stored := m.Measure()
		info := olap.MeasureInfo{Named: named(stored.Label, r.Reader.UniqueName(m)), Group: r.Cube.Schema.Groups[stored.Group].Name,
			Aggregator: stored.Aggregator, OverTime: stored.OverTime, Type: stored.Type, Format: stored.Format}
		if stored.Aggregator == olap.DistinctCount {
			info.Type = olap.Integer
		} else if stored.Aggregator == olap.Avg || stored.OverTime == olap.AverageOfChildren {
			info.Type = olap.Float
		}
		infos = append(infos, info)
	}
	return infos
}

func (r *run) groupInfos() (infos []olap.GroupInfo) {
	schema := r.Cube.Schema
	for id, group := range schema.Groups {
		if !slices.ContainsFunc(r.Cube.Measures, func(m olap.MeasureID) bool { return int(schema.Measures[m].Group) == id }) {
			continue
		}
		info := olap.GroupInfo{Name: group.Name}
		for _, d := range r.Cube.Dimensions {
			if i := slices.IndexFunc(group.Links, func(l olap.Link) bool { return &schema.Dimensions[l.Dimension] == d.Stored }); i >= 0 {
				info.Dimensions = append(info.Dimensions, d.UniqueName)
				if group.Links[i].ManyToMany {
					info.ManyToMany = append(info.ManyToMany, d.UniqueName)
				}
			}
		}
		infos = append(infos, info)
	}
	return infos
}
